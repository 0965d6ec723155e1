/* Every builder but that of comparisons. */
#include "mapping/lang/build.h"

#include "mapping/lang/pattern.h"
#include "mapping/lang/units.h"

const char *type_description(value_kind type)
{
    if (type_is_number(type))
        return "a number";
    return type == VALUE_STRING ? "text" : type == VALUE_BOOLEAN ? "a condition" : "null";
}

term build_leaf(compiler *c, expr_op op, value_kind type, size_t index, str text)
{
    expr *node = ARENA_NEW(&c->owner->memory, expr, 1);
    *node = (expr){.op = op,
                   .type = type,
                   .index = index,
                   .position = (int)(text.data - c->source.data) + 1,
                   .text = text};
    return (term){.node = node, .text = text};
}

static void set_literal(expr *node, value v)
{
    *node = (expr){.op = EXPR_LITERAL,
                   .type = node->type,
                   .unit = node->unit,
                   .position = node->position,
                   .text = node->text,
                   .literal = v,
                   .weight = v.size / EXPR_BYTES_PER_WEIGHT};
}

term build_literal(compiler *c, value v, str text)
{
    const term t = build_leaf(c, EXPR_LITERAL, v.kind, 0, text);
    set_literal(t.node, v);
    return t;
}

static ts_status assemble(compiler *c, expr_op op, value_kind type, const term *parts, size_t count, str text,
                          term *out)
{
    term whole = build_leaf(c, op, type, 0, text);
    expr *node = whole.node;
    node->operands = ARENA_NEW(&c->owner->memory, expr *, count);
    node->operand_count = count;
    for (size_t i = 0; i < count && node->weight <= EXPR_MAX_WEIGHT; i++) {
        node->operands[i] = parts[i].node;
        node->weight += parts[i].node->weight + 1;
        node->height = MAX(node->height, parts[i].node->height + 1);
        whole.clock |= parts[i].clock;
    }
    if (node->weight > EXPR_MAX_WEIGHT)
        return compiler_fail(c, text, "the expression has more than %d parts, with those that it names",
                             EXPR_MAX_WEIGHT);
    if (node->height > EXPR_MAX_HEIGHT)
        return compiler_fail(c, text, "the expression is more than %d operators deep", EXPR_MAX_HEIGHT);
    node->unit = unit_of_operation(node);
    *out = whole;
    return TS_OK;
}

/* `t` must be new, and so not yet shared. */
static void fold(const compiler *c, term *t)
{
    expr *node = t->node;
    for (size_t i = 0; i < node->operand_count; i++)
        if (node->operands[i]->op != EXPR_LITERAL)
            return;
    bool gave_up = false;
    const value result = expr_eval_tree(
        node, &(expr_context){.zone = c->zone, .scratch = &c->owner->memory, .gave_up = &gave_up});
    if (!gave_up)
        set_literal(node, result);
}

ts_status build_node(compiler *c, expr_op op, value_kind type, const term *parts, size_t count, str text,
                     term *out)
{
    TRY(assemble(c, op, type, parts, count, text, out));
    fold(c, out);
    return TS_OK;
}

ts_status require_single(compiler *c, const term *t)
{
    if (!t->is_list)
        return TS_OK;
    compiler_describe(c, t->text, "%.*s is a list, which can only be compared", QUOTE(t->text));
    return compiler_hint(c, "a comparison on a list holds if it holds for any member");
}

ts_status require_condition(compiler *c, const term *t)
{
    const value_kind type = t->node->type;
    if (type == VALUE_BOOLEAN)
        return TS_OK;
    compiler_describe(c, t->text, "%.*s is %s, not a condition", QUOTE(t->text), type_description(type));
    if (term_is_literal(t))
        return compiler_hint(c, "compare something with it; for several choices, write x in (a, b)");
    return compiler_hint(c, "compare it, as in %.*s %s", QUOTE(t->text),
                         type == VALUE_STRING ? "= 'a'" : "> 0");
}

static ts_status convert_to_number(compiler *c, term *t)
{
    const bool is_time = t->loose == LOOSE_TIME;
    TRY(assemble(c, is_time ? EXPR_ROW_TIME : EXPR_NUMBER, is_time ? VALUE_INTEGER : VALUE_DOUBLE, t, 1,
                 t->text, t));
    /* On rows the text decides, so that an id of 19 digits keeps them all. */
    t->node->index = c->subject == ON_ROWS ? VALUE_MISSING : VALUE_DOUBLE;
    if (is_time && c->time_format)
        t->node->literal = value_string(str_of(c->time_format));
    fold(c, t);
    return TS_OK;
}

ts_status require_number(compiler *c, term *t)
{
    if (t->loose)
        return convert_to_number(c, t);
    if (type_is_number(t->node->type) || t->node->type == VALUE_MISSING)
        return TS_OK;
    compiler_describe(c, t->text, "%.*s is %s, where a number is needed", QUOTE(t->text),
                      type_description(t->node->type));
    if (t->node->type == VALUE_BOOLEAN)
        error_hint(c->err, "write case when %.*s then 1 else 0 end", QUOTE(t->text));
    return TS_ERR_CONFIG;
}

ts_status condition_to_integer(compiler *c, term *t)
{
    if (t->node->type != VALUE_BOOLEAN)
        return TS_OK;
    const term parts[] = {*t, build_literal(c, value_integer(1), t->text),
                          build_literal(c, value_integer(0), t->text)};
    return build_node(c, EXPR_CASE, VALUE_INTEGER, parts, G_N_ELEMENTS(parts), t->text, t);
}

static bool is_true(const term *literal)
{
    return literal->node->literal.kind == VALUE_BOOLEAN && literal->node->literal.integer;
}

ts_status build_logic(compiler *c, expr_op op, term *parts, size_t count, str text, term *out)
{
    for (size_t i = 0; i < count; i++)
        TRY(require_condition(c, &parts[i]));
    if (op == EXPR_NOT && parts[0].node->op == EXPR_NOT) {
        *out = build_leaf(c, EXPR_NOT, VALUE_BOOLEAN, 0, text);
        *out->node = *parts[0].node->operands[0];
        out->node->text = text;
        return TS_OK;
    }
    if (op == EXPR_NOT)
        return build_node(c, op, VALUE_BOOLEAN, parts, 1, text, out);

    const bool deciding = op == EXPR_OR;
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        if (!term_is_literal(&parts[i])) {
            parts[kept++] = parts[i];
        } else if (is_true(&parts[i]) == deciding) {
            *out = build_literal(c, value_boolean(deciding), text);
            return TS_OK;
        }
    }
    TRY(merge_choices(c, op, parts, &kept));
    if (kept != 1)
        return build_node(c, op, VALUE_BOOLEAN, parts, kept, text, out);
    *out = (term){.node = parts[0].node, .text = text};
    return TS_OK;
}

ts_status build_arithmetic(compiler *c, expr_op op, term parts[2], str text, term *out)
{
    value_kind type = op == EXPR_DIVIDE ? VALUE_DOUBLE : VALUE_INTEGER;
    for (size_t i = 0; i < 2; i++) {
        TRY(require_single(c, &parts[i]));
        TRY(require_number(c, &parts[i]));
        if (parts[i].node->type == VALUE_DOUBLE)
            type = VALUE_DOUBLE;
    }
    TRY(build_node(c, op, type, parts, 2, text, out));
    out->is_computed = true;
    return TS_OK;
}

static bool is_result(expr_op op, size_t i, size_t count)
{
    return op != EXPR_CASE || i % 2 == 1 || i + 1 == count;
}

/* The one type of all the results. Loose text goes with anything, and an integer goes with a double. */
static ts_status result_type(compiler *c, expr_op op, const term *parts, size_t count, value_kind *type)
{
    bool has_loose = false;
    *type = VALUE_MISSING;
    for (size_t i = 0; i < count; i++) {
        TRY(is_result(op, i, count) ? require_single(c, &parts[i]) : require_condition(c, &parts[i]));
        const value_kind kind = parts[i].node->type;
        if (!is_result(op, i, count) || kind == VALUE_MISSING)
            continue;
        if (parts[i].loose)
            has_loose = true;
        else if (*type == VALUE_MISSING || kind == *type)
            *type = kind;
        else if (type_is_number(kind) && type_is_number(*type))
            *type = VALUE_DOUBLE;
        else
            return compiler_fail(c, parts[i].text, "%.*s is %s, but an earlier result is %s",
                                 QUOTE(parts[i].text), type_description(kind), type_description(*type));
    }
    if (has_loose && *type == VALUE_BOOLEAN)
        return compiler_fail(c, parts[0].text, "some results are conditions and some are text");
    if (has_loose)
        *type = type_is_number(*type) ? VALUE_DOUBLE : VALUE_STRING;
    return TS_OK;
}

/* What a choice among these results is: declared only if all of them are declared alike. */
static looseness joint_looseness(expr_op op, const term *parts, size_t count)
{
    looseness joint = LOOSE_NO;
    for (size_t i = 0; i < count; i++) {
        if (!is_result(op, i, count) || parts[i].node->type != VALUE_STRING)
            continue;
        const looseness loose = parts[i].loose ? parts[i].loose : LOOSE_TEXT;
        joint = !joint || joint == loose ? loose : LOOSE_UNDECLARED;
    }
    return joint;
}

static ts_status prepare_result(compiler *c, expr_op op, value_kind type, term *t)
{
    const bool widens = t->node->type == VALUE_INTEGER && c->subject != ON_ROWS;
    if (type == VALUE_DOUBLE && (t->loose || widens))
        return convert_to_number(c, t);
    /* An id written as NULL or undefined is no id, so coalesce(uid, device) has to pass over it. */
    if (op == EXPR_COALESCE && c->gives_user && t->loose)
        return build_node(c, EXPR_USER_ID, VALUE_STRING, t, 1, t->text, t);
    return TS_OK;
}

ts_status build_choice(compiler *c, expr_op op, term *parts, size_t count, str text, term *out)
{
    value_kind type = VALUE_MISSING;
    TRY(result_type(c, op, parts, count, &type));
    const looseness joint = type == VALUE_STRING ? joint_looseness(op, parts, count) : LOOSE_NO;
    bool has_loose = false, is_computed = false;
    for (size_t i = 0; i < count; i++) {
        if (!is_result(op, i, count))
            continue;
        has_loose |= parts[i].loose != LOOSE_NO;
        is_computed |= parts[i].is_computed;
        TRY(prepare_result(c, op, type, &parts[i]));
    }
    TRY(build_node(c, op, type, parts, count, text, out));
    out->loose = has_loose ? joint : LOOSE_NO;
    out->is_computed = is_computed;
    return TS_OK;
}

ts_status build_match(compiler *c, expr_op op, term parts[2], str text, term *out)
{
    if (parts[0].node->type != VALUE_STRING)
        return compiler_fail(c, parts[0].text, "%.*s is %s, but a pattern needs text", QUOTE(parts[0].text),
                             type_description(parts[0].node->type));
    if (!term_is_literal(&parts[1]) || parts[1].node->literal.kind != VALUE_STRING)
        return compiler_fail(c, parts[1].text, "a pattern must be text in quotes");
    if (op == EXPR_EXTRACT)
        TRY(require_single(c, &parts[0]));
    if (op == EXPR_LIKE)
        TRY(check_letter_case(c, &parts[0], &parts[1]));
    const str source = value_str(parts[1].node->literal);
    if (op == EXPR_LIKE && !like_is_valid(source)) {
        compiler_describe(c, parts[1].text, "the pattern ends in a backslash that escapes nothing");
        return compiler_hint(c, "write \\\\ for a backslash");
    }
    TRY(assemble(c, op, op == EXPR_EXTRACT ? VALUE_STRING : VALUE_BOOLEAN, parts, 2, text, out));
    if (op != EXPR_LIKE && pattern_compile(source, c->owner, &out->node->pattern, c->err) != TS_OK)
        return compiler_locate(c, parts[1].text);
    fold(c, out);
    out->loose = op == EXPR_EXTRACT ? LOOSE_TEXT : LOOSE_NO;
    return TS_OK;
}
