#include "mapping/model/names/event_scope.h"

#include "mapping/base/suggest.h"
#include "mapping/lang/build.h"
#include "mapping/lang/lexer.h"
#include "mapping/model/tag_list.h"

static const struct built_in {
    const char *name;
    expr_op op;
    value_kind type;
    size_t slot;
} BUILT_INS[] = {
    /* Sorted by name. */
    {"date", EXPR_DATE, VALUE_STRING, 0},       {"event", EXPR_SLOT, VALUE_STRING, SLOT_EVENT},
    {"hour", EXPR_HOUR, VALUE_INTEGER, 0},      {"month", EXPR_MONTH, VALUE_STRING, 0},
    {"session", EXPR_SESSION, VALUE_STRING, 0}, {"source", EXPR_SLOT, VALUE_STRING, SLOT_SOURCE},
    {"time", EXPR_TIME, VALUE_INTEGER, 0},      {"weekday", EXPR_WEEKDAY, VALUE_INTEGER, 0},
};

/* Tables often have a column of this name, so a field or an action may take it. */
static const struct built_in WEEK = {"week", EXPR_WEEK, VALUE_STRING, 0};

static const struct built_in *find_built_in(str name)
{
    return FIND_BY_NAME(BUILT_INS, G_N_ELEMENTS(BUILT_INS), name);
}

bool is_built_in_name(const char *name)
{
    return find_built_in(str_of(name)) || !g_ascii_strcasecmp(name, "now") ||
           !g_ascii_strcasecmp(name, "today");
}

const event_slot *find_field(const definitions *d, str name)
{
    return FIND_BY_NAME(d->slots + SLOT_FIRST_FIELD, d->slot_count - SLOT_FIRST_FIELD, name);
}

static named *find_action(const definitions *d, str name)
{
    return FIND_BY_NAME(d->private->actions, d->private->action_count, name);
}

static bool knows(const compiler *c, str name)
{
    return find_built_in(name) || find_field(c->scope, name) || find_action(c->scope, name);
}

static ts_status refuse_unsynced(compiler *c, str name, str place)
{
    compiler_describe(c, place, "\"%.*s\" is defined but not synced yet", QUOTE(name));
    return compiler_hint(c, "run tagsync sync");
}

static ts_status refuse_unknown(compiler *c, const name_use *use)
{
    const definitions *known = c->scope, *local = known->private->local;
    if (local && (find_field(local, use->name) || find_action(local, use->name)))
        return refuse_unsynced(c, use->name, use->text);
    if (tag_list_find(known, use->name, &(size_t){0})) {
        compiler_describe(c, use->text,
                          "%.*s is a tag of users, and only the fields of events can be used here",
                          QUOTE(use->name));
        return compiler_hint(c, "compare the tag outside the measure, or choose users by it with --audience");
    }
    compiler_describe(c, use->text, "unknown field \"%.*s\"", QUOTE(use->name));
    suggestion nearest = suggestion_for(use->name);
    for (size_t i = SLOT_FIRST_FIELD; i < known->slot_count; i++)
        suggestion_offer(&nearest, known->slots[i].name);
    for (size_t i = 0; i < G_N_ELEMENTS(BUILT_INS); i++)
        suggestion_offer(&nearest, BUILT_INS[i].name);
    suggestion_offer(&nearest, WEEK.name);
    for (size_t i = 0; i < known->private->action_count; i++)
        suggestion_offer(&nearest, known->private->actions[i].name);
    if (!suggestion_hint(&nearest, c->err))
        error_hint(c->err, "declare it under a source's fields, or write '%.*s' if it is text",
                   QUOTE(use->name));
    return TS_ERR_CONFIG;
}

static const char *const *choices_of(const compiler *c, size_t slot)
{
    const definitions_private *known = ((const definitions *)c->scope)->private;
    return known->is_stored && !c->has_clock ? NULL : known->choices[slot];
}

static ts_status resolve(compiler *c, const name_use *use, term *out)
{
    const definitions *known = c->scope;
    const struct built_in *built_in = find_built_in(use->name);
    const event_slot *field = find_field(known, use->name);
    named *action = find_action(known, use->name);
    if (!field && !action && str_equal(use->name, str_of(WEEK.name)))
        built_in = &WEEK;
    if (built_in)
        *out = build_leaf(c, built_in->op, built_in->type, built_in->slot, use->text);
    else if (field)
        *out = build_leaf(c, EXPR_SLOT, field->type, (size_t)(field - known->slots), use->text);
    else
        return action ? named_compile(c, action, WANT_CONDITION, use->text, out) : refuse_unknown(c, use);
    out->node->unit = out->node->op == EXPR_TIME ? UNIT_TIME : UNIT_UNKNOWN;
    out->choices = built_in && built_in->op == EXPR_SLOT ? choices_of(c, built_in->slot) : NULL;
    return TS_OK;
}

compiler event_compiler(const definitions *d, compiled *owner, ts_error *err)
{
    return (compiler){.subject = ON_EVENTS,
                      .is_measure = measure_is_function,
                      .owner = owner,
                      .zone = d->zone,
                      .resolve = resolve,
                      .knows = knows,
                      .scope = (void *)d,
                      .err = err};
}

/* Events have names such as "Sign in" and "Search or browse", so a keyword counts only after a known name. */
bool looks_like_condition(const compiler *c, str text)
{
    if (!g_utf8_validate_len(text.data, text.size, NULL))
        return true; /* for the parser to refuse */
    for (size_t i = 0; i < text.size; i++)
        if (strchr("=<>('\"`", text.data[i]))
            return true;
    token first = token_first(text);
    const bool is_negated = token_is(first, "not");
    if (is_negated)
        first = token_after(first, text);
    const token second = token_after(first, text);
    if (second.kind == TOKEN_END)
        return is_negated ? knows(c, first.text) : str_equal(first.text, STR("true"));
    return knows(c, first.text) && word_is_reserved(second.text);
}

ts_status compile_step_name(compiler *c, str name, term *out)
{
    const definitions *known = c->scope, *local = known->private->local;
    c->source = name;
    named *action = find_action(known, name);
    if (action)
        return named_compile(c, action, WANT_CONDITION, name, out);
    if (c->has_clock && local && find_action(local, name))
        return refuse_unsynced(c, name, name);
    if (!name.size)
        return compiler_fail(c, name, "expected an event's name or a condition");
    term parts[] = {build_leaf(c, EXPR_SLOT, VALUE_STRING, SLOT_EVENT, name),
                    build_literal(c, value_string(arena_copy(&c->owner->memory, name)), name)};
    const char *const *choices = choices_of(c, SLOT_EVENT);
    if (choices && !g_strv_contains(choices, parts[1].node->literal.text)) {
        g_autofree char *listed = g_strjoinv(", ", (char **)choices);
        compiler_describe(c, name, "no event can be called \"%.*s\"", QUOTE(name));
        return compiler_hint(c, "no source has an `event` column, so the events are %s", listed);
    }
    return build_comparison(c, EXPR_EQUAL, parts, G_N_ELEMENTS(parts), name, out);
}

ts_status compile_step_text(compiler *c, str text, term *out)
{
    if (looks_like_condition(c, text))
        return parse_expression(c, text, WANT_CONDITION, out);
    return compile_step_name(c, str_trim(text), out);
}

ts_status compile_value_text(compiler *c, str text, term *out)
{
    c->source = text;
    if (find_field(c->scope, text))
        return resolve(c, &(name_use){.name = text, .text = text}, out);
    return parse_expression(c, text, WANT_VALUE, out);
}
