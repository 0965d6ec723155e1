#include "mapping/model/names/tag_scope.h"

#include "mapping/base/take.h"
#include "mapping/lang/build.h"
#include "mapping/lang/grammar.h"
#include "mapping/model/names/asked.h"
#include "mapping/model/names/event_scope.h"
#include "mapping/model/tag_list.h"

ts_status build_tag_use(compiler *c, const definitions *known, size_t index, const name_use *use, term *out)
{
    const tag *t = &known->tags[index];
    if (t->shape == SHAPE_KEYED && !use->key) {
        compiler_describe(c, use->text, "%s has a value for each key, so it needs one", t->name);
        return compiler_hint(c, "write %s['key']", t->name);
    }
    /* A measure with a mistake of its own may be used either way, so that only that mistake is reported. */
    const bool is_broken = t->origin == TAG_MEASURE && !t->measure;
    const bool is_keyed = use->key && (t->shape == SHAPE_KEYED || is_broken);
    *out = build_leaf(c, is_keyed ? EXPR_KEYED : EXPR_TAG, t->type, index, use->text);
    out->is_list = t->shape == SHAPE_LIST || (t->measure && t->measure->is_list);
    out->choices = t->choices;
    out->calendar = measure_calendar(t->measure);
    out->node->unit = t->unit;
    if (is_keyed)
        out->node->literal = *use->key;
    if (is_keyed && t->measure && t->measure->function->zero_when_empty)
        out->node->fallback = t->type == VALUE_DOUBLE ? value_double(0) : value_integer(0);
    return TS_OK;
}

static named *find_audience(const audience_scope *scope, str name)
{
    return FIND_BY_NAME(scope->audiences, scope->written.count, name);
}

static bool knows(const compiler *c, str name)
{
    size_t index = 0;
    const audience_scope *scope = c->scope;
    return tag_list_find(scope->known, name, &index) || str_equal(name, STR("user_id"));
}

static ts_status resolve(compiler *c, const name_use *use, term *out)
{
    const audience_scope *scope = c->scope;
    const definitions *known = scope->known;
    named *found = find_audience(scope, use->name);
    if (found)
        return named_compile(c, found, WANT_CONDITION, use->text, out);
    if (str_equal(use->name, STR("user_id"))) {
        *out = build_leaf(c, EXPR_TAG, VALUE_STRING, known->tag_count, use->text);
        return TS_OK;
    }
    size_t index = 0;
    const bool is_listed = tag_list_find(known, use->name, &index);
    if (is_listed &&
        (scope->trusts_imports || definitions_find_tag(known, use->name, &index, c->err) == TS_OK))
        return build_tag_use(c, known, index, use, out);
    if (scope->trusts_imports && tag_list_may_import(known, use->name)) {
        *out = build_leaf(c, EXPR_TAG, suffix_type(use->name), known->tag_count + 1, use->text);
        return TS_OK;
    }
    tag_list_describe_unknown(known, use->name, &scope->written, c->err);
    if (find_field(known, use->name) || str_equal(use->name, STR("event")))
        error_hint(c->err, "events are read through a measure, as in (count() where %.*s = ...) > 0",
                   QUOTE(use->name));
    return compiler_locate(c, use->text);
}

static bool follows_parenthesis(const compiler *c, str word)
{
    const str before = str_trim(str_between(c->source.data, word.data));
    return before.size && before.data[before.size - 1] == '(';
}

static ts_status check_measure(compiler *c, const definitions *d, const measure *m, str text)
{
    if (m->by) {
        compiler_describe(c, text, "a measure with \"by\" has many values, and only one can be used here");
        return compiler_hint(c, "pick one with \"where\", as in (count() where item = 'lamp')");
    }
    if (d->keep_us && m->over_us > d->keep_us)
        return compiler_fail(c, text, "the window is longer than `keep`, so the events for it are gone");
    return TS_OK;
}

static ts_status parse_asked_measure(parser *p, str name, term *out)
{
    compiler *c = p->c;
    const audience_scope *scope = c->scope;
    compiler on_events = event_compiler(scope->known, c->owner, c->err);
    on_events.has_clock = c->find_percentile != NULL; /* `suppress` must mean the same at any time */
    on_events.now_us = c->now_us;
    on_events.source = c->source;
    on_events.nesting = c->nesting;
    measure *m = ARENA_NEW(&c->owner->memory, measure, 1);
    p->c = &on_events;
    const ts_status status = parse_inner_measure(p, name, m);
    p->c = c;
    const str text = parser_since(p, name);
    const bool has_where = g_strstr_len(text.data, (gssize)text.size, " where ") != NULL;
    const bool is_whole = str_equal(text, str_trim(c->source)) && scope->wants_value;
    if (has_where && !is_whole && !follows_parenthesis(c, name) &&
        (status != TS_OK || !token_is(p->next, ","))) {
        if (status == TS_OK)
            compiler_describe(c, name, "it is not clear where the measure ends");
        if (status == TS_OK || !scope->wants_value)
            return compiler_hint(c,
                                 "put the measure in parentheses, as in (count() where event = 'pay') > 0");
    }
    TRY(status);
    TRY(check_measure(c, scope->known, m, text));
    return ask_measure(c, scope->known, m, text, out);
}

static ts_status find_percentile(compiler *c, const term *subject, double percent, value *out)
{
    const audience_scope *scope = c->scope;
    term asked = *subject;
    TRY(ask_value(c, scope->known, &asked));
    *out = subject->node->type == VALUE_DOUBLE ? value_double(G_MAXINT32) : value_integer(G_MAXINT32);
    return scope->written.find_percentile ? scope->written.find_percentile(scope->written.context, c->owner,
                                                                           asked.node, percent, out, c->err)
                                          : TS_OK;
}

compiler audience_compiler(const definitions *d, audience_set audiences, audience_scope *scope,
                           int64_t now_us, compiled *owner, ts_error *err)
{
    *scope = (audience_scope){
        .known = d, .written = audiences, .audiences = ARENA_NEW(&owner->memory, named, audiences.count)};
    for (size_t i = 0; i < audiences.count; i++)
        scope->audiences[i] = (named){.name = audiences.items[i].name, .text = audiences.items[i].condition};
    return (compiler){.subject = ON_AUDIENCE,
                      .is_measure = measure_is_function,
                      .owner = owner,
                      .zone = d->zone,
                      .has_clock = true,
                      .now_us = now_us,
                      .resolve = resolve,
                      .knows = knows,
                      .parse_measure = parse_asked_measure,
                      .find_percentile = find_percentile,
                      .scope = scope,
                      .err = err};
}

compiler suppress_compiler(const definitions *d, audience_set audiences, audience_scope *scope,
                           int64_t now_us, compiled *owner, ts_error *err)
{
    compiler with = audience_compiler(d, audiences, scope, now_us, owner, err);
    with.find_percentile = NULL;
    return with;
}

ts_status compile_audience_text(compiler *c, str text, term *out)
{
    named *found = find_audience(c->scope, str_trim(text));
    return found ? named_compile(c, found, WANT_CONDITION, text, out)
                 : parse_expression(c, text, WANT_CONDITION, out);
}
