/* FUNCTION(arguments) and its clauses, which may come in any order. */
#include "mapping/base/duration.h"
#include "mapping/lang/grammar.h"
#include "mapping/model/measure.h"

bool looks_like_measure(str text)
{
    if (!g_utf8_validate_len(text.data, text.size, NULL))
        return false;
    const token first = token_first(text);
    return first.kind == TOKEN_WORD && !is_expression_call(first) && token_is(token_after(first, text), "(");
}

static ts_status parse_value(parser *p, const expr **out)
{
    term t;
    TRY(parse_nested(p, &t));
    if (t.node->type == VALUE_MISSING)
        return compiler_fail(p->c, t.text, "%.*s never has a value", QUOTE(t.text));
    TRY(condition_to_integer(p->c, &t));
    *out = t.node;
    return TS_OK;
}

static ts_status parse_arguments(parser *p, token function, measure *m)
{
    if (token_is(p->next, ")") || (token_is(function, "count") && parser_accept(p, "*")))
        return parser_expect(p, ")");
    if (token_is(p->next, "distinct") && !p->c->knows(p->c, p->next.text)) {
        compiler_describe(p->c, p->next.text, "\"distinct\" is a function of its own");
        return compiler_hint(p->c, "write distinct(x)");
    }
    do {
        if (m->argument_count == MEASURE_MAX_ARGUMENTS)
            return compiler_fail(p->c, p->next.text, "%.*s has too many arguments", QUOTE(function.text));
        TRY(parse_value(p, &m->arguments[m->argument_count++]));
    } while (parser_accept(p, ","));
    return parser_expect(p, ")");
}

static ts_status parse_where(parser *p, measure *m)
{
    term condition;
    TRY(parse_nested(p, &condition));
    m->where = condition.node;
    return require_condition(p->c, &condition);
}

static ts_status parse_window(parser *p, measure *m)
{
    if (p->next.kind != TOKEN_NUMBER)
        return parser_unexpected(p, "a duration such as 7d");
    const str text = parser_take(p).text;
    if (duration_parse(text, &m->over_us, p->c->err) != TS_OK)
        return compiler_locate(p->c, text);
    return m->over_us ? TS_OK : compiler_fail(p->c, text, "a window of %.*s holds no event", QUOTE(text));
}

static ts_status parse_clause(parser *p, measure *m)
{
    const token word = p->next;
    if (!m->where && parser_accept(p, "where"))
        return parse_where(p, m);
    if (!m->by && parser_accept(p, "by"))
        return parse_value(p, &m->by);
    if (!m->over_us && parser_accept(p, "over"))
        return parse_window(p, m);
    if (token_is(word, "where") || token_is(word, "by") || token_is(word, "over"))
        return compiler_fail(p->c, word.text, "a measure has only one \"%.*s\"", QUOTE(word.text));
    parser_describe_unexpected(p, "\"where\", \"by\", \"over\" or the end");
    if (word.kind == TOKEN_SYMBOL && strchr("+-*/<>=", word.text.data[0]))
        error_hint(p->c->err,
                   "define each measure as a tag of its own, and compute with them in a derived tag");
    return TS_ERR_CONFIG;
}

static ts_status parse_whole_measure(parser *p, void *result)
{
    measure *m = result;
    if (p->next.kind != TOKEN_WORD)
        return parser_unexpected(p, "a measure such as count() or sum(amount)");
    const token function = parser_take(p);
    /* An unknown function is the first mistake, and binding is what names it. */
    if (measure_is_function(function.text)) {
        TRY(parser_expect(p, "("));
        TRY(parse_arguments(p, function, m));
        while (p->next.kind != TOKEN_END)
            TRY(parse_clause(p, m));
    }
    if (measure_bind(m, function.text, p->c->err) == TS_OK)
        return TS_OK;
    return compiler_locate(p->c, function.text);
}

ts_status parse_measure(compiler *c, str text, measure *out)
{
    *out = (measure){0};
    return parser_run(c, text, parse_whole_measure, out);
}

ts_status parse_inner_measure(parser *p, str name, measure *out)
{
    *out = (measure){0};
    TRY(parse_arguments(p, (token){TOKEN_WORD, name}, out));
    while (token_is(p->next, "where") || token_is(p->next, "by") || token_is(p->next, "over"))
        TRY(parse_clause(p, out));
    return measure_bind(out, name, p->c->err) == TS_OK ? TS_OK : compiler_locate(p->c, name);
}
