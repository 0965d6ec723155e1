#include "mapping/base/suggest.h"
#include "mapping/model/private.h"

/* For structs that start with their name. */
static ts_status refuse_unknown(const char *what, const char *name, const void *rows, size_t count,
                                size_t row_size, ts_error *err)
{
    suggestion nearest = suggestion_for(str_of(name ? name : ""));
    for (size_t i = 0; i < count; i++)
        suggestion_offer(&nearest, *(const char *const *)((const char *)rows + i * row_size));
    if (name)
        error_describe(err, TS_ERR_CONFIG, "unknown %s \"%s\"", what, name);
    else
        error_describe(err, TS_ERR_CONFIG, "there are %zu %ss, so one has to be named", count, what);
    if (!count)
        error_hint(err, "the configuration has no %ss", what);
    else
        suggestion_or_list(&nearest, "choices", err);
    return TS_ERR_CONFIG;
}

ts_status definitions_find_source(const definitions *d, const char *name, const source_config **out,
                                  ts_error *err)
{
    if (name)
        *out = FIND_BY_NAME(d->sources, d->source_count, str_of(name));
    else
        *out = d->source_count == 1 ? d->sources : NULL;
    return *out ? TS_OK
                : refuse_unknown("source", name, d->sources, d->source_count, sizeof *d->sources, err);
}

ts_status definitions_find_funnel(const definitions *d, const char *name, const funnel **out, ts_error *err)
{
    *out = FIND_BY_NAME(d->funnels, d->funnel_count, str_of(name));
    if (*out)
        return TS_OK;
    const definitions *local = d->private->local;
    if (!local || !FIND_BY_NAME(local->funnels, local->funnel_count, str_of(name)))
        return refuse_unknown("funnel", name, d->funnels, d->funnel_count, sizeof *d->funnels, err);
    error_describe(err, TS_ERR_CONFIG, "the funnel %s is defined but not synced yet", name);
    error_hint(err, "run tagsync sync");
    return TS_ERR_CONFIG;
}

str source_fixed_event(const source_config *source)
{
    const expr *e = source->event.computed;
    if (!source->event.is_set)
        return str_of(source->name);
    return e && e->op == EXPR_LITERAL && e->type == VALUE_STRING ? value_str(e->literal) : STR("");
}
