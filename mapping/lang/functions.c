#include "mapping/lang/functions.h"

#include "mapping/base/suggest.h"
#include "mapping/lang/build.h"

typedef ts_status (*call_builder)(compiler *c, expr_op op, term *parts, size_t count, str text, term *out);

static ts_status build_pattern_call(compiler *c, expr_op op, term *parts, size_t count G_GNUC_UNUSED,
                                    str text, term *out)
{
    return build_match(c, op, parts, text, out);
}

static ts_status build_text_call(compiler *c, expr_op op, term *parts, size_t count, str text, term *out)
{
    for (const term *t = parts; t < parts + count; t++) {
        const value_kind type = t->node->type;
        TRY(require_single(c, t));
        if (type == VALUE_BOOLEAN || (type_is_number(type) && op != EXPR_CONCAT))
            return compiler_fail(c, t->text, "%.*s is %s, where text is needed", QUOTE(t->text),
                                 type_description(type));
    }
    TRY(build_node(c, op, VALUE_STRING, parts, count, text, out));
    out->loose = c->subject == ON_ROWS ? LOOSE_TEXT : LOOSE_NO;
    return TS_OK;
}

static ts_status build_number_call(compiler *c, expr_op op, term *parts, size_t count, str text, term *out)
{
    for (size_t i = 0; i < count; i++) {
        TRY(require_single(c, &parts[i]));
        TRY(require_number(c, &parts[i]));
    }
    if (count == 2 && parts[1].node->type != VALUE_INTEGER)
        return compiler_fail(c, parts[1].text, "the number of decimals must be a whole number");
    const bool is_whole = (op != EXPR_ABS && count == 1) || parts[0].node->type != VALUE_DOUBLE;
    const bool is_computed = op == EXPR_ABS && parts[0].is_computed;
    TRY(build_node(c, op, is_whole ? VALUE_INTEGER : VALUE_DOUBLE, parts, count, text, out));
    out->is_computed = is_computed;
    return TS_OK;
}

static ts_status build_extreme(compiler *c, expr_op op, term *parts, size_t count, str text, term *out)
{
    /* Cells that nothing says are text are taken as numbers, so that 10 is greater than 9. */
    for (size_t i = 0; i < count; i++)
        if (parts[i].loose && parts[i].loose != LOOSE_TEXT)
            TRY(require_number(c, &parts[i]));
    TRY(build_choice(c, op, parts, count, text, out));
    return out->node->type == VALUE_BOOLEAN
               ? compiler_fail(c, text, "conditions have no order; join them with \"and\" or \"or\"")
               : TS_OK;
}

static ts_status build_percentile(compiler *c, expr_op op G_GNUC_UNUSED, term *parts,
                                  size_t count G_GNUC_UNUSED, str text, term *out)
{
    if (!c->find_percentile) {
        compiler_describe(c, text, "percentile() depends on all users, so it is only for selecting them");
        return compiler_hint(c, "a tag, a measure and `suppress` each depend on one user alone");
    }
    TRY(require_single(c, &parts[0]));
    TRY(require_number(c, &parts[0]));
    const value share = parts[1].node->literal;
    if (!term_is_literal(&parts[1]) || !type_is_number(share.kind) || value_real(share) < 0 ||
        value_real(share) > 100)
        return compiler_fail(c, parts[1].text, "a percentile is a constant from 0 to 100");
    if (value_real(share) > 0 && value_real(share) < 1) {
        compiler_describe(c, parts[1].text, "a percentile is in percent, so %.*s would be less than 1%%",
                          QUOTE(parts[1].text));
        return compiler_hint(c, "write %.15g", 100 * value_real(share));
    }
    value found = value_missing();
    TRY(c->find_percentile(c, &parts[0], value_real(share), &found));
    *out = build_literal(c, found, text);
    out->node->type = parts[0].node->type == VALUE_DOUBLE ? VALUE_DOUBLE : VALUE_INTEGER;
    out->node->unit = parts[0].node->unit;
    out->clock = USES_EVERYONE;
    return TS_OK;
}

static const struct call {
    const char *name, *usage;
    expr_op op;
    size_t min_arguments, max_arguments;
    call_builder build;
} CALLS[] = {
    {"abs", "abs(number)", EXPR_ABS, 1, 1, build_number_call},
    {"coalesce", "coalesce(a, b, ...)", EXPR_COALESCE, 1, SIZE_MAX, build_choice},
    {"concat", "concat(a, b, ...)", EXPR_CONCAT, 1, SIZE_MAX, build_text_call},
    {"extract", "extract(text, 'pattern')", EXPR_EXTRACT, 2, 2, build_pattern_call},
    {"floor", "floor(number)", EXPR_FLOOR, 1, 1, build_number_call},
    {"greatest", "greatest(a, b, ...)", EXPR_GREATEST, 2, SIZE_MAX, build_extreme},
    {"least", "least(a, b, ...)", EXPR_LEAST, 2, SIZE_MAX, build_extreme},
    {"lower", "lower(text)", EXPR_LOWER, 1, 1, build_text_call},
    {"matches", "text matches 'pattern'", EXPR_MATCHES, 2, 2, build_pattern_call},
    {"percentile", "percentile(value, 80)", EXPR_LITERAL, 2, 2, build_percentile},
    {"round", "round(number) or round(number, decimals)", EXPR_ROUND_TO, 1, 2, build_number_call},
    {"trim", "trim(text)", EXPR_TRIM, 1, 1, build_text_call},
    {"upper", "upper(text)", EXPR_UPPER, 1, 1, build_text_call},
};

static const struct call *find_call(token word)
{
    for (size_t i = 0; i < G_N_ELEMENTS(CALLS); i++)
        if (token_is(word, CALLS[i].name))
            return &CALLS[i];
    return NULL;
}

bool is_expression_call(token word)
{
    return find_call(word) || word_is_reserved(word.text);
}

static ts_status refuse_call(compiler *c, str name)
{
    if (c->is_measure(name)) {
        compiler_describe(c, name, "the measure %.*s() cannot be part of an expression", QUOTE(name));
        return compiler_hint(c, "define it as a tag of its own, and use that tag");
    }
    compiler_describe(c, name, "unknown function \"%.*s\"", QUOTE(name));
    suggestion nearest = suggestion_for(name);
    g_autoptr(GString) names = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(CALLS); i++) {
        suggestion_offer(&nearest, CALLS[i].name);
        g_string_append_printf(names, "%s%s", i ? ", " : "", CALLS[i].name);
    }
    if (!suggestion_hint(&nearest, c->err))
        error_hint(c->err, "expressions have %s", names->str);
    return TS_ERR_CONFIG;
}

ts_status parse_call(parser *p, token word, term *out)
{
    compiler *c = p->c;
    const struct call *call = find_call(word);
    if (!call && c->parse_measure && c->is_measure(word.text))
        return c->parse_measure(p, word.text, out);
    if (!call)
        return refuse_call(c, word.text);
    g_autoptr(GArray) arguments = term_array_new();
    TRY(parse_list(p, arguments));
    const str text = parser_since(p, word.text);
    if (arguments->len >= call->min_arguments && arguments->len <= call->max_arguments)
        return call->build(c, call->op, term_array_data(arguments), arguments->len, text, out);
    compiler_describe(c, text, "wrong number of arguments for %s", call->name);
    return compiler_hint(c, "write %s", call->usage);
}
