/* The grammar of operators, by recursive descent. From the loosest binding to the tightest:
 *     or;  and;  not;  comparisons;  + and -;  * and /;  a leading minus */
#include "mapping/base/suggest.h"
#include "mapping/lang/grammar.h"

typedef struct {
    const char *spelling;
    expr_op op;
    bool is_negated;
} infix;

/* Each ends with an empty row. */
static const infix RELATIONS[] = {
    {"=", EXPR_EQUAL, false},   {"==", EXPR_EQUAL, false},         {"!=", EXPR_EQUAL, true},
    {"<>", EXPR_EQUAL, true},   {"<", EXPR_LESS, false},           {"<=", EXPR_LESS_EQUAL, false},
    {">", EXPR_GREATER, false}, {">=", EXPR_GREATER_EQUAL, false}, {0}};
static const infix NAMED_TESTS[] = {{"between", EXPR_BETWEEN, false},
                                    {"in", EXPR_IN, false},
                                    {"like", EXPR_LIKE, false},
                                    {"matches", EXPR_MATCHES, false},
                                    {0}};
static const infix SUMS[] = {{"+", EXPR_ADD, false}, {"-", EXPR_SUBTRACT, false}, {0}};
static const infix PRODUCTS[] = {{"*", EXPR_MULTIPLY, false}, {"/", EXPR_DIVIDE, false}, {0}};

token parser_take(parser *p)
{
    const token taken = p->next;
    p->taken_end = taken.text.data + taken.text.size;
    p->next = token_after(taken, p->c->source);
    return taken;
}

bool parser_accept(parser *p, const char *spelling)
{
    if (!token_is(p->next, spelling))
        return false;
    parser_take(p);
    return true;
}

static const infix *accept_operator(parser *p, const infix *table)
{
    while (table->spelling && !parser_accept(p, table->spelling))
        table++;
    return table->spelling ? table : NULL;
}

static void hint_at_next(const parser *p)
{
    static const struct {
        const char *typed, *hint;
    } HABITS[] = {
        {"&&", "write \"and\""},
        {"&", "write \"and\""},
        {"||", "write \"or\""},
        {"|", "write \"or\""},
        {"!", "write \"not\""},
        {"‘", "put text in straight quotes: 'text'"},
        {"“", "put text in straight quotes: 'text'"},
        {"over", "\"over\" goes inside the measure's parentheses, as in (count() over 7d) > 0"},
        {"contains", "write like '%text%'"},
        {"where", "\"where\" follows a measure, as in (count() where event = 'pay') > 0"},
    };
    static const char *const KEYWORDS[] = {"and",  "or",   "between", "like",  "matches", "when",
                                           "then", "else", "end",     "where", "over",    "null"};
    for (size_t i = 0; i < G_N_ELEMENTS(HABITS); i++) {
        if (token_is(p->next, HABITS[i].typed)) {
            error_hint(p->c->err, "%s", HABITS[i].hint);
            return;
        }
    }
    suggestion nearest = suggestion_for(p->next.text);
    for (size_t i = 0; i < G_N_ELEMENTS(KEYWORDS); i++)
        suggestion_offer(&nearest, KEYWORDS[i]);
    if (p->next.kind == TOKEN_WORD && !word_is_reserved(p->next.text) &&
        !(nearest.distance && suggestion_hint(&nearest, p->c->err)))
        error_hint(p->c->err, "put text in single quotes, and a name with spaces in backticks");
}

void parser_describe_unexpected(parser *p, const char *expected)
{
    if (p->next.kind == TOKEN_UNCLOSED) {
        compiler_describe(p->c, p->next.text, "this quote is never closed");
        error_hint(p->c->err, "write a quote inside quotes twice, as in 'it''s'");
    } else if (p->next.kind == TOKEN_END) {
        compiler_describe(p->c, p->next.text, "expected %s, but the text ends", expected);
    } else {
        compiler_describe(p->c, p->next.text, "expected %s, but found \"%.*s\"", expected,
                          QUOTE(p->next.text));
        hint_at_next(p);
    }
}

ts_status parser_expect(parser *p, const char *spelling)
{
    if (parser_accept(p, spelling))
        return TS_OK;
    g_autofree char *expected = g_strdup_printf("\"%s\"", spelling);
    return parser_unexpected(p, expected);
}

str parser_since(const parser *p, str start)
{
    return (str){start.data, (size_t)(p->taken_end - start.data)};
}

/* Every recursion of the grammar passes through here. */
static ts_status descend(parser *p, ts_status (*rule)(parser *, term *), term *out)
{
    if (p->c->nesting >= EXPR_MAX_NESTING)
        return compiler_fail(p->c, p->next.text, "the expression is nested more than %d deep",
                             EXPR_MAX_NESTING);
    p->c->nesting++;
    const ts_status status = rule(p, out);
    p->c->nesting--;
    return status;
}

static ts_status parse_signed(parser *p, term *out)
{
    const str start = p->next.text;
    if (!parser_accept(p, "-"))
        return parse_operand(p, out);
    term parts[2] = {build_literal(p->c, value_integer(0), start)};
    TRY(descend(p, parse_signed, &parts[1]));
    TRY(build_arithmetic(p->c, EXPR_SUBTRACT, parts, parser_since(p, start), out));
    out->is_computed = parts[1].is_computed; /* a change of sign is exact */
    return TS_OK;
}

static ts_status parse_chain(parser *p, const infix *table, ts_status (*rule)(parser *, term *), term *out)
{
    TRY(rule(p, out));
    for (const infix *found; (found = accept_operator(p, table));) {
        term parts[2] = {*out};
        TRY(rule(p, &parts[1]));
        TRY(build_arithmetic(p->c, found->op, parts, parser_since(p, parts[0].text), out));
    }
    return TS_OK;
}

static ts_status parse_product(parser *p, term *out)
{
    return parse_chain(p, PRODUCTS, parse_signed, out);
}

static ts_status parse_sum(parser *p, term *out)
{
    return parse_chain(p, SUMS, parse_product, out);
}

ts_status parse_list(parser *p, GArray *terms)
{
    do {
        term next;
        TRY(parse_nested(p, &next));
        g_array_append_val(terms, next);
    } while (parser_accept(p, ","));
    return parser_expect(p, ")");
}

static ts_status parse_choices(parser *p, term *subject)
{
    if (!parser_accept(p, "(")) {
        parser_describe_unexpected(p, "\"(\"");
        return compiler_hint(p->c, "write x in (a, b); to ask whether a list has a member, write list = a");
    }
    g_autoptr(GArray) parts = term_array_new();
    g_array_append_val(parts, *subject);
    TRY(parse_list(p, parts));
    return build_comparison(p->c, EXPR_IN, term_array_data(parts), parts->len, parser_since(p, subject->text),
                            subject);
}

/* Reads what follows the operator, and replaces `subject` with the whole test. */
static ts_status parse_test(parser *p, expr_op op, term *subject)
{
    if (op == EXPR_IN)
        return parse_choices(p, subject);
    term parts[3] = {*subject};
    size_t count = 1;
    TRY(op == EXPR_PRESENT ? parser_expect(p, "null") : parse_sum(p, &parts[count++]));
    if (op == EXPR_BETWEEN) {
        TRY(parser_expect(p, "and"));
        TRY(parse_sum(p, &parts[count++]));
    }
    const str text = parser_since(p, subject->text);
    if (op == EXPR_LIKE || op == EXPR_MATCHES)
        return build_match(p->c, op, parts, text, subject);
    return build_comparison(p->c, op, parts, count, text, subject);
}

static ts_status negate(parser *p, str start, term *t)
{
    term operand = *t;
    return build_logic(p->c, EXPR_NOT, &operand, 1, parser_since(p, start), t);
}

static ts_status parse_comparison(parser *p, term *out)
{
    TRY(parse_sum(p, out));
    infix test = {.op = EXPR_PRESENT};
    if (parser_accept(p, "is")) {
        test.is_negated = !parser_accept(p, "not");
    } else {
        const bool has_not = parser_accept(p, "not");
        const infix *found = accept_operator(p, NAMED_TESTS);
        if (!found && has_not)
            return parser_unexpected(p, "\"in\", \"between\", \"like\" or \"matches\"");
        if (!found && !(found = accept_operator(p, RELATIONS)))
            return TS_OK;
        test = (infix){.op = found->op, .is_negated = has_not || found->is_negated};
    }
    TRY(parse_test(p, test.op, out));
    const str after = p->next.text;
    if (accept_operator(p, RELATIONS)) {
        compiler_describe(p->c, after, "comparisons cannot be chained");
        return compiler_hint(p->c, "join them with \"and\", or write x between a and b");
    }
    return test.is_negated ? negate(p, out->text, out) : TS_OK;
}

static ts_status parse_negation(parser *p, term *out)
{
    const str start = p->next.text;
    if (!parser_accept(p, "not"))
        return parse_comparison(p, out);
    TRY(descend(p, parse_negation, out));
    return negate(p, start, out);
}

static ts_status parse_junction(parser *p, expr_op op, ts_status (*rule)(parser *, term *), term *out)
{
    const char *word = op == EXPR_AND ? "and" : "or";
    TRY(rule(p, out));
    if (!token_is(p->next, word))
        return TS_OK;
    g_autoptr(GArray) parts = term_array_new();
    g_array_append_val(parts, *out);
    while (parser_accept(p, word)) {
        term next;
        TRY(rule(p, &next));
        g_array_append_val(parts, next);
    }
    return build_logic(p->c, op, term_array_data(parts), parts->len, parser_since(p, out->text), out);
}

static ts_status parse_conjunction(parser *p, term *out)
{
    return parse_junction(p, EXPR_AND, parse_negation, out);
}

static ts_status parse_disjunction(parser *p, term *out)
{
    return parse_junction(p, EXPR_OR, parse_conjunction, out);
}

ts_status parse_nested(parser *p, term *out)
{
    return descend(p, parse_disjunction, out);
}

static ts_status run_on_source(compiler *c, ts_status (*rule)(parser *, void *), void *result)
{
    const char *invalid = NULL;
    if (c->source.size > EXPR_MAX_BYTES)
        return compiler_fail(c, c->source, "the expression is longer than %d MiB", EXPR_MAX_BYTES >> 20);
    if (!g_utf8_validate_len(c->source.data, c->source.size, &invalid))
        return compiler_fail(c, ((str){invalid, 0}), "the expression is not valid UTF-8");
    parser p = {c, token_first(c->source), c->source.data};
    TRY(rule(&p, result));
    return p.next.kind == TOKEN_END ? TS_OK : parser_unexpected(&p, "an operator or the end");
}

ts_status parser_run(compiler *c, str text, ts_status (*rule)(parser *, void *), void *result)
{
    const str outer = c->source;
    c->source = text;
    const ts_status status = run_on_source(c, rule, result);
    c->source = outer;
    return status;
}

typedef struct {
    wanted_result want;
    term *out;
} request;

static ts_status parse_wanted(parser *p, void *data)
{
    const request *r = data;
    TRY(parse_nested(p, r->out));
    if (r->want == WANT_ANY || p->next.kind != TOKEN_END)
        return TS_OK;
    if (r->want == WANT_CONDITION)
        return require_condition(p->c, r->out);
    if (r->out->node->type == VALUE_MISSING)
        return compiler_fail(p->c, r->out->text, "the expression never has a value");
    TRY(require_single(p->c, r->out));
    return condition_to_integer(p->c, r->out);
}

ts_status parse_expression(compiler *c, str text, wanted_result want, term *out)
{
    return parser_run(c, text, parse_wanted, &(request){want, out});
}
