/* Reads a page of search results. jansson is too slow for each hit, so it gets
 * only the envelope, and the scanner of JSON Lines gets the hits. */
#pragma once

#include "mapping/input/scan.h"

typedef struct {
    str key;          /* the _id, unless users were asked for */
    str user;         /* if users were asked for */
    int64_t version;  /* if asked for */
    str source;       /* the document's JSON, if asked for */
    int64_t position; /* the first sort value */
    int64_t tiebreak; /* the second, if it is a number */
} search_hit;

/* A zeroed one is ready, and keeps its memory from page to page. */
typedef struct {
    json_t *envelope; /* the reply with no hits in it */
    size_t hit_count;
    buffer spans, scratch;
    scanner scan;
} reply_page;

/* False unless `body` is a whole JSON object with a list of hits. Borrows it until the next call. */
bool reply_page_split(reply_page *page, str body);
/* The hit is valid until the next call. False if it is not JSON, or lacks a number to continue from. */
bool reply_page_hit(reply_page *page, size_t index, search_hit *hit);
void reply_page_free(reply_page *page);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(reply_page, reply_page_free)

/* One of the engine's error objects in words: "type: reason", then each cause in turn, on one line. `error`
 * may be an object, a string or NULL. The caller frees the text with g_free. */
char *engine_error_text(const json_t *error);
