#include "mapping/model/names/tag_scope.h"

#include "mapping/lang/build.h"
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
    return compiler_locate(c, use->text);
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
                      .scope = scope,
                      .err = err};
}

ts_status compile_audience_text(compiler *c, str text, term *out)
{
    named *found = find_audience(c->scope, str_trim(text));
    return found ? named_compile(c, found, WANT_CONDITION, text, out)
                 : parse_expression(c, text, WANT_CONDITION, out);
}
