/* How every tagsync call reports a failure. */
#ifndef TAGSYNC_ERROR_H
#define TAGSYNC_ERROR_H

typedef enum {
    TS_OK,
    TS_ERR_CONFIG,      /* a mistake in the configuration, an argument or a condition */
    TS_ERR_DATA,        /* input that cannot be read */
    TS_ERR_NOT_FOUND,   /* no such user */
    TS_ERR_UNAVAILABLE, /* a server is down, busy or full: the only status worth a retry */
    TS_ERR_REFUSED,     /* a server or a safety guard said no; someone has to act */
    TS_ERR_STOPPED,     /* asked to stop, as by Ctrl-C */
    TS_ERR_SYSTEM       /* the operating system failed us, as with a full disk */
} ts_status;

/* Owned by the caller, so that reporting needs no allocation. Holds no secrets. */
typedef struct {
    ts_status status;
    int position;      /* for a mistake in a condition, its byte position counted from 1; else 0 */
    char message[512]; /* what could not be done, and where */
    char cause[512];   /* the reason, as the system or server gave it; may be empty */
    char hint[512];    /* the next step; empty when there is no known one */
} ts_error;

#endif
