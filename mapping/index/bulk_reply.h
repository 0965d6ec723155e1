/* Reads the answer to a bulk request, whose status is 200 even when items fail. */
#pragma once

#include <glib.h>

#include "mapping/base/str.h"

/* The filter_path that the request must carry. */
#define BULK_REPLY_FILTER "errors,error,items.*.status,items.*.error"

/* From the mildest to the gravest. A delete that found nothing is no failure. */
typedef enum {
    ANSWER_CONFLICT,     /* the index holds a later version */
    ANSWER_BAD_DOCUMENT, /* others can go on */
    ANSWER_BUSY,         /* send it again */
    ANSWER_DISK_FULL,    /* send it again, slowly */
    ANSWER_BAD_INDEX     /* no document is to blame */
} answer_kind;

typedef struct {
    size_t position; /* in the request */
    answer_kind kind;
    int64_t index_version; /* ANSWER_CONFLICT */
    char *reason;
} bulk_failure;

/* The items that were not written, in order, as a bulk_failure array for the caller to unref. NULL unless the
 * reply is whole and has exactly `action_count` items. */
GArray *bulk_reply_read(str reply, size_t action_count);
