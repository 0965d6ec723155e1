/* The engine's logic has two values as ours has: a leaf does not match a document that lacks its field, and
 * must_not is the complement. What needs care is at the leaves. The engine rounds a bound to its field's type
 * or refuses it, so bounds are moved here to the nearest value that the field can hold. */
#include "mapping/index/query.h"

#include <math.h>

typedef struct {
    const definitions *definitions;
    expr_context nobody; /* a user with no tags */
    size_t clauses;
    ts_error *err;
    bool has_failed;
} builder;

const tag *query_tag(const definitions *d, const expr *subject)
{
    static const tag USER_ID = {.name = "user_id", .type = VALUE_STRING};
    return subject->index == definitions_own_count(d) ? &USER_ID : &d->tags[subject->index];
}

static json_t *constant(bool holds)
{
    return json_pack("{s{}}", holds ? "match_all" : "match_none");
}

/* Keeps the first failure. Building goes on, to a result that is thrown away. */
static json_t *refuse(builder *b, const expr *at)
{
    if (!b->has_failed)
        error_describe(b->err, TS_ERR_REFUSED, "the engine cannot work out %.*s", QUOTE(at->text));
    b->has_failed = true;
    return constant(false);
}

/* The value of `type` nearest to `x` on its upper (side 1) or lower (side -1) side, `x` itself included.
 * Missing if the type has none there. */
static value nearest(value x, value_kind type, int side)
{
    if (x.kind == type || x.kind == VALUE_MISSING)
        return x;
    if (type == VALUE_DOUBLE) {
        const value rounded = value_double((double)x.integer);
        const bool is_wrong_side = value_compare(rounded, x) * side < 0;
        return is_wrong_side ? value_double(nextafter(rounded.real, side * HUGE_VAL)) : rounded;
    }
    if (x.real >= 0x1p63)
        return side > 0 ? value_missing() : value_integer(INT64_MAX);
    if (x.real < -0x1p63)
        return side > 0 ? value_integer(INT64_MIN) : value_missing();
    return value_integer((int64_t)(side > 0 ? ceil(x.real) : floor(x.real)));
}

/* Adds a lower (side 1) or upper (side -1) bound. False if no value of the type satisfies it. */
static bool add_bound(json_t *range, value_kind type, value bound, int side, bool is_strict)
{
    const value held = nearest(bound, type, side);
    if (held.kind == VALUE_MISSING)
        return false;
    const bool excludes = is_strict && value_compare(held, bound) == 0;
    if (excludes && type == VALUE_INTEGER && held.integer == (side > 0 ? INT64_MAX : INT64_MIN))
        return false;
    static const char *const NAMES[2][2] = {{"lte", "lt"}, {"gte", "gt"}};
    json_object_set_new(range, NAMES[side > 0][excludes], value_to_json(held));
    return true;
}

static json_t *range_leaf(const expr *e, const char *field, value_kind type)
{
    json_auto_t *range = json_object();
    const value first = e->operands[1]->literal;
    const int side = e->op == EXPR_LESS || e->op == EXPR_LESS_EQUAL ? -1 : 1;
    bool is_possible = add_bound(range, type, first, side, e->op == EXPR_LESS || e->op == EXPR_GREATER);
    if (e->op == EXPR_BETWEEN) {
        const value last = e->operands[2]->literal;
        is_possible = is_possible && add_bound(range, type, last, -1, false) &&
                      value_compare(nearest(first, type, 1), last) <= 0;
    }
    return is_possible ? json_pack("{s{sO}}", "range", field, range) : constant(false);
}

static json_t *terms_leaf(builder *b, const expr *e, const char *field, value_kind type)
{
    if (e->operand_count - 1 > QUERY_MAX_TERMS)
        return refuse(b, e);
    json_auto_t *choices = json_array();
    for (size_t i = 1; i < e->operand_count; i++) {
        const value choice = e->operands[i]->literal;
        const value held = nearest(choice, type, 1);
        if (held.kind != VALUE_MISSING && value_compare(held, choice) == 0)
            json_array_append_new(choices, value_to_json(held));
    }
    if (json_array_size(choices) == 1)
        return json_pack("{s{sO}}", "term", field, json_array_get(choices, 0));
    return json_array_size(choices) ? json_pack("{s{sO}}", "terms", field, choices) : constant(false);
}

static json_t *wildcard_leaf(str like, const char *field)
{
    g_auto(buffer) wildcard = {0};
    for (size_t i = 0; i < like.size; i++) {
        char c = like.data[i];
        if (c == '%' || c == '_') {
            buffer_add_byte(&wildcard, c == '%' ? '*' : '?');
            continue;
        }
        if (c == '\\' && i + 1 < like.size)
            c = like.data[++i];
        if (c == '*' || c == '?' || c == '\\')
            buffer_add_byte(&wildcard, '\\');
        buffer_add_byte(&wildcard, c);
    }
    json_t *pattern = value_to_json(value_string(buffer_str(&wildcard)));
    return like.size ? json_pack("{s{s{so}}}", "wildcard", field, "value", pattern)
                     : json_pack("{s{so}}", "term", field, pattern);
}

static json_t *leaf(builder *b, const expr *e, const char *field, value_kind type)
{
    b->clauses++;
    for (size_t i = 1; i < e->operand_count; i++) {
        const value_kind kind = e->operands[i]->literal.kind;
        const bool fits =
            kind == VALUE_MISSING || (type == VALUE_STRING ? kind == type : kind < VALUE_STRING);
        if (e->operands[i]->op != EXPR_LITERAL || !fits)
            return refuse(b, e);
    }
    switch (e->op) {
    case EXPR_PRESENT:
        return json_pack("{s{ss}}", "exists", "field", field);
    case EXPR_EQUAL:
    case EXPR_IN:
        return terms_leaf(b, e, field, type);
    case EXPR_LIKE:
        return e->operands[1]->literal.kind == VALUE_STRING
                   ? wildcard_leaf(value_str(e->operands[1]->literal), field)
                   : constant(false);
    default:
        return range_leaf(e, field, type);
    }
}

static json_t *nested(const tag *t, json_t *inner)
{
    return json_pack("{s{ss so}}", "nested", "path", t->name, "query", inner);
}

static json_t *complement(json_t *query)
{
    return json_pack("{s{s[o]}}", "bool", "must_not", query);
}

/* A key that the user lacks reads as the fallback. When that satisfies the comparison, the users wanted are
 * all but those who have the key with a value that does not. */
static json_t *keyed_comparison(builder *b, const expr *e, const tag *t)
{
    g_autofree char *key_field = g_strconcat(t->name, ".key", NULL);
    g_autofree char *value_field = g_strconcat(t->name, ".value", NULL);
    const expr *subject = e->operands[0];
    b->clauses++;
    if (subject->op == EXPR_TAG)
        return e->op == EXPR_PRESENT ? nested(t, leaf(b, e, key_field, VALUE_STRING)) : refuse(b, e);
    json_t *key = json_pack("{s{so}}", "term", key_field, value_to_json(subject->literal));
    json_t *test = leaf(b, e, value_field, t->type);
    if (!b->has_failed && expr_holds_tree(e, &b->nobody))
        return complement(nested(t, json_pack("{s{s[o] s[o]}}", "bool", "filter", key, "must_not", test)));
    return nested(t, json_pack("{s{s[oo]}}", "bool", "filter", key, test));
}

static json_t *comparison(builder *b, const expr *e)
{
    const expr *subject = e->operands[0];
    if ((subject->op != EXPR_TAG && subject->op != EXPR_KEYED) || subject->index > b->definitions->tag_count)
        return refuse(b, e);
    const tag *t = query_tag(b->definitions, subject);
    return t->shape == SHAPE_KEYED ? keyed_comparison(b, e, t) : leaf(b, e, t->name, t->type);
}

static json_t *translate(builder *b, const expr *e, bool is_negated);

/* Moves negations past any NOT at the top. */
static const expr *strip_not(const expr *e, bool *is_negated)
{
    for (; e->op == EXPR_NOT; e = e->operands[0])
        *is_negated = !*is_negated;
    return e;
}

static bool is_junction(const expr *e)
{
    return e->op == EXPR_AND || e->op == EXPR_OR;
}

/* Gathers the operands of a run of ANDs, or of ORs, into one bool query, since the engine limits nesting. */
static void gather(builder *b, const expr *e, bool is_negated, bool wants_all, json_t *clauses)
{
    e = strip_not(e, &is_negated);
    if (is_junction(e) && ((e->op == EXPR_AND) != is_negated) == wants_all) {
        for (size_t i = 0; i < e->operand_count; i++)
            gather(b, e->operands[i], is_negated, wants_all, clauses);
        return;
    }
    const bool forbids = wants_all && is_negated && !is_junction(e);
    const char *occurrence = forbids ? "must_not" : wants_all ? "filter" : "should";
    if (!json_object_get(clauses, occurrence))
        json_object_set_new(clauses, occurrence, json_array());
    json_array_append_new(json_object_get(clauses, occurrence), translate(b, e, is_negated && !forbids));
}

static json_t *translate(builder *b, const expr *e, bool is_negated)
{
    e = strip_not(e, &is_negated);
    if (e->op == EXPR_LITERAL)
        return constant(expr_holds_tree(e, &b->nobody) != is_negated);
    if (is_junction(e)) {
        const bool wants_all = (e->op == EXPR_AND) != is_negated;
        json_t *clauses = json_object();
        gather(b, e, is_negated, wants_all, clauses);
        if (!wants_all)
            json_object_set_new(clauses, "minimum_should_match", json_integer(1));
        return json_pack("{so}", "bool", clauses);
    }
    if (e->op < EXPR_EQUAL || e->op > EXPR_PRESENT || e->op == EXPR_MATCHES)
        return refuse(b, e);
    return is_negated ? complement(comparison(b, e)) : comparison(b, e);
}

/* Counts queries within queries, the leaf included. */
static size_t depth_of(const json_t *query)
{
    static const char *const OCCURRENCES[] = {"filter", "must_not", "should"};
    const json_t *inner = json_object_get(json_object_get(query, "nested"), "query");
    size_t deepest = inner ? depth_of(inner) : 0;
    for (size_t i = 0; i < G_N_ELEMENTS(OCCURRENCES); i++) {
        const json_t *list = json_object_get(json_object_get(query, "bool"), OCCURRENCES[i]);
        for (size_t j = 0; j < json_array_size(list); j++) {
            const size_t depth = depth_of(json_array_get(list, j));
            deepest = MAX(deepest, depth);
        }
    }
    return deepest + 1;
}

ts_status query_build(const definitions *d, const expr *condition, json_t **out, ts_error *err)
{
    g_auto(arena) scratch = {0};
    const value *no_tags = ARENA_NEW0(&scratch, value, d->tag_count + 1);
    builder b = {
        .definitions = d, .nobody = {.values = no_tags, .zone = d->zone, .scratch = &scratch}, .err = err};
    json_auto_t *query = condition ? translate(&b, condition, false) : constant(true);
    *out = NULL;
    if (b.has_failed)
        return TS_ERR_REFUSED;
    if (b.clauses > QUERY_MAX_CLAUSES)
        return error_set(err, TS_ERR_REFUSED, "the condition needs %zu clauses, and the engine takes %d",
                         b.clauses, QUERY_MAX_CLAUSES);
    if (depth_of(query) > QUERY_MAX_DEPTH)
        return error_set(err, TS_ERR_REFUSED, "the condition nests %zu levels deep, and the engine takes %d",
                         depth_of(query), QUERY_MAX_DEPTH);
    *out = g_steal_pointer(&query);
    return TS_OK;
}

static expr *new_condition(arena *memory, expr_op op, const expr *first, size_t operand_count)
{
    expr *e = ARENA_NEW(memory, expr, 1);
    *e = (expr){.op = op, .type = VALUE_BOOLEAN, .operand_count = operand_count};
    e->operands = ARENA_NEW(memory, expr *, operand_count);
    e->operands[0] = (expr *)first;
    return e;
}

const expr *condition_of(arena *memory, expr_op op, const expr *subject, const value *literals, size_t count)
{
    expr *e = new_condition(memory, op, subject, count + 1);
    for (size_t i = 0; i < count; i++) {
        e->operands[i + 1] = ARENA_NEW(memory, expr, 1);
        *e->operands[i + 1] = (expr){.op = EXPR_LITERAL, .type = literals[i].kind, .literal = literals[i]};
    }
    return e;
}

const expr *condition_join(arena *memory, expr_op op, const expr *a, const expr *b)
{
    if (!a || !b)
        return a ? a : b;
    expr *both = new_condition(memory, op, a, 2);
    both->operands[1] = (expr *)b;
    return both;
}
