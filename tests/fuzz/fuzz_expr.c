/* Any text compiles or is refused with a place inside it. What compiles gives a value of its type. */
#include "mapping/index/query.h"
#include "mapping/model/names/asked.h"
#include "tests/support/language_fixture.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static bool is_compiled(ts_status status, const ts_error *err, const char *text)
{
    if (status != TS_OK) {
        g_assert_true(status == TS_ERR_CONFIG && *err->message);
        g_assert_true(err->position >= 0 && (size_t)err->position <= strlen(text) + 1);
    }
    return status == TS_OK;
}

static void evaluate(const expr *e, const language_sample *s)
{
    if (!e)
        return;
    const value v = expr_eval(e, &s->context);
    g_assert_true(v.kind == e->type || v.kind == VALUE_LIST ||
                  (v.kind == VALUE_MISSING && e->type != VALUE_BOOLEAN));
    if (v.kind == VALUE_STRING)
        g_assert_true(g_utf8_validate_len(v.text, v.size, NULL));
    if (v.kind == VALUE_BOOLEAN)
        g_assert_true(expr_holds(e, &s->context) == v.integer);
}

/* The question's own tags have no values, so their definitions are evaluated too. */
static void evaluate_on_user(const expr *e, const language_sample *s, compiled *owner)
{
    const definitions *d = s->c->definitions, *asked = asked_definitions(d, owner);
    value *values = ARENA_NEW0(&owner->memory, value, asked->tag_count + 2);
    language_sample wider = *s;
    wider.context.values = memcpy(values, s->context.values, (d->tag_count + 1) * sizeof *values);
    evaluate(e, &wider);
    for (size_t i = d->tag_count; i < asked->tag_count; i++)
        evaluate(asked->tags[i].measure ? asked->tags[i].measure->where : asked->tags[i].derived, &wider);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const language_sample *s = language_sample_get();
    g_autofree char *text = g_strndup(size ? (const char *)data : "", size);
    g_auto(compiled) owner = {0};
    const expr *e = NULL;
    const measure *m = NULL;
    ts_error err;
    if (is_compiled(
            compile_audience(s->c->definitions, s->c->audiences, text, SAMPLE_NOW_US, &owner, &e, &err), &err,
            text)) {
        json_auto_t *query = NULL;
        g_assert_true(query_build(s->c->definitions, e, &query, &err) != TS_OK || is_audience_form(e));
        evaluate_on_user(e, s, &owner);
    }
    if (is_compiled(compile_user_value(s->c->definitions, s->c->audiences, text, 0, &owner, &e, &err), &err,
                    text))
        evaluate_on_user(e, s, &owner);
    if (is_compiled(compile_step(s->c->definitions, text, SAMPLE_NOW_US, &owner, &e, &err), &err, text))
        evaluate(e, s);
    if (is_compiled(compile_event_value(s->c->definitions, text, SAMPLE_NOW_US, &owner, &e, &err), &err,
                    text))
        evaluate(e, s);
    if (is_compiled(compile_measure(s->c->definitions, text, SAMPLE_NOW_US, &owner, &m, &err), &err, text)) {
        evaluate(m->arguments[0], s);
        evaluate(m->where, s);
        evaluate(m->by, s);
    }
    return 0;
}
