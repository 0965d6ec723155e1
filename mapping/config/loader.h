/* Reads a document into a configuration. A mistake is recorded and reading goes on, so every step must leave
 * the configuration safe for the next, if not complete. */
#pragma once

#include "mapping/config/config.h"
#include "mapping/config/document.h"
#include "mapping/model/private.h"

typedef struct {
    config *c;
    definitions *d; /* c->definitions */
    arena *memory;
    str yaml;
    const char *path;
    GArray *problems;
    size_t reported;   /* repeats too, so that it also bounds the work spent on a hopeless file */
    size_t row_weight; /* of all expressions on rows so far */
} loader;

void loader_init(loader *l, config *c, str yaml, const char *path);
/* Hands over the mistakes in the order of the file, and releases the loader. */
ts_status loader_finish(loader *l, GArray *problems, ts_error *err);

/* The tree of the loader's YAML, in its memory. NULL after a mistake that leaves no tree. */
const node *document_read(loader *l);

void loader_report(loader *l, location where, const ts_error *mistake);
/* `hint` may be NULL. */
void loader_mistake(loader *l, const node *at, const char *hint, const char *format, ...) G_GNUC_PRINTF(4, 5);
/* Reports that `at` is an unknown `what`, with the nearest of the NULL-terminated `words`, or all of them. */
void loader_unknown(loader *l, const node *at, const char *what, const char *const *words);
/* Whether `text` is worth compiling. Reports it if it is not text. */
bool loader_can_compile(loader *l, const node *text);
/* Reports the compiler's failure on `text`, or on the named expression that it blames. True for TS_OK. */
bool loader_check(loader *l, ts_status status, compiler *c, const node *text);
/* NULL after a mistake. */
const expr *loader_compile(loader *l, compiler *c, const node *text, wanted_result want);
