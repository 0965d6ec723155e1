/* The names that derived tags and audiences may use. */
#pragma once

#include "mapping/model/private.h"

/* Refers to definitions->tags[index], which `use` names. Checks that it has a key if it needs one. */
ts_status build_tag_use(compiler *c, const definitions *known, size_t index, const name_use *use, term *out);

typedef struct {
    const definitions *known;
    audience_set written;
    named *audiences;    /* the same, compiled for one clock */
    bool trusts_imports; /* while loading: nothing is known yet of what the input has */
    bool wants_value;    /* rather than a condition */
} audience_scope;

/* Fills in `scope`, which must last as long as the compiler. */
compiler audience_compiler(const definitions *d, audience_set audiences, audience_scope *scope,
                           int64_t now_us, compiled *owner, ts_error *err);
/* The same, without what depends on other users. */
compiler suppress_compiler(const definitions *d, audience_set audiences, audience_scope *scope,
                           int64_t now_us, compiled *owner, ts_error *err);
/* An audience's name, which may have a hyphen, or a condition. */
ts_status compile_audience_text(compiler *c, str text, term *out);
