#include "mapping/model/names/compile.h"

#include "mapping/model/names/asked.h"
#include "mapping/model/names/event_scope.h"
#include "mapping/model/names/tag_scope.h"
#include "mapping/model/tag_list.h"

/* A position means one in the caller's own text, so a mistake in a named audience has none. */
static ts_status finish(const compiler *c, ts_status status, const term *t, const expr **out)
{
    *out = status == TS_OK ? t->node : NULL;
    if (c->culprit) {
        error_prefix(c->err, "in the audience %s: ", c->culprit->name);
        c->err->position = 0;
    }
    return status;
}

ts_status compile_audience(const definitions *d, audience_set audiences, const char *text, int64_t now_us,
                           compiled *owner, const expr **out, ts_error *err)
{
    audience_scope scope;
    compiler with = audience_compiler(d, audiences, &scope, now_us, owner, err);
    term t = {0};
    return finish(&with, compile_audience_text(&with, str_of(text), &t), &t, out);
}

ts_status compile_suppress_text(const definitions *d, const char *text, int64_t now_us, compiled *owner,
                                const expr **out, ts_error *err)
{
    json_auto_t *list = json_loads(text, 0, NULL);
    const char **parts = ARENA_NEW(&owner->memory, const char *, json_array_size(list));
    for (size_t i = 0; i < json_array_size(list); i++) {
        const json_t *part = json_array_get(list, i);
        parts[i] = arena_copy(&owner->memory, (str){json_string_value(part), json_string_length(part)}).data;
    }
    if (json_array_size(list) % 2 == 0)
        return error_set(err, TS_ERR_CONFIG, "the stored `suppress` is damaged");
    audience_set used = {ARENA_NEW(&owner->memory, audience, json_array_size(list) / 2),
                         .count = json_array_size(list) / 2};
    for (size_t i = 0; i < used.count; i++)
        used.items[i] = (audience){parts[2 * i + 1], parts[2 * i + 2]};
    audience_scope scope;
    compiler with = suppress_compiler(d, used, &scope, now_us, owner, err);
    scope.trusts_imports = true;
    term t = {0};
    return finish(&with, compile_audience_text(&with, str_of(parts[0]), &t), &t, out);
}

ts_status compile_user_value(const definitions *d, audience_set audiences, const char *text, int64_t now_us,
                             compiled *owner, const expr **out, ts_error *err)
{
    audience_scope scope;
    compiler with = audience_compiler(d, audiences, &scope, now_us, owner, err);
    scope.wants_value = true;
    with.source = str_of(text);
    const name_use whole = {.name = str_trim(with.source), .text = with.source};
    size_t index = 0;
    term t = {0};
    /* A name alone needs no backticks, even with a hyphen in it. */
    ts_status status = tag_list_find(d, whole.name, &index)
                           ? with.resolve(&with, &whole, &t)
                           : parse_expression(&with, with.source, WANT_ANY, &t);
    if (status == TS_OK)
        status = ask_value(&with, d, &t);
    return finish(&with, status, &t, out);
}

static compiler report_compiler(const definitions *d, int64_t now_us, compiled *owner, ts_error *err)
{
    compiler with = event_compiler(d, owner, err);
    with.has_clock = true;
    with.now_us = now_us;
    return with;
}

ts_status compile_step(const definitions *d, const char *text, int64_t now_us, compiled *owner,
                       const expr **out, ts_error *err)
{
    compiler with = report_compiler(d, now_us, owner, err);
    term t = {0};
    return finish(&with, compile_step_text(&with, str_of(text), &t), &t, out);
}

ts_status compile_event_value(const definitions *d, const char *text, int64_t now_us, compiled *owner,
                              const expr **out, ts_error *err)
{
    compiler with = report_compiler(d, now_us, owner, err);
    term t = {0};
    return finish(&with, compile_value_text(&with, str_of(text), &t), &t, out);
}

ts_status compile_measure(const definitions *d, const char *text, int64_t now_us, compiled *owner,
                          const measure **out, ts_error *err)
{
    compiler with = report_compiler(d, now_us, owner, err);
    measure *m = ARENA_NEW(&owner->memory, measure, 1);
    const ts_status status = parse_measure(&with, str_of(text), m);
    *out = status == TS_OK ? m : NULL;
    return status;
}
