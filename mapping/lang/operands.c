/* The grammar of what operators work on: literals, names, calls, `case` and parentheses. */
#include "mapping/base/duration.h"
#include "mapping/lang/date_parts.h"
#include "mapping/lang/functions.h"

static ts_status read_number(compiler *c, str written, value *out, number_unit *unit)
{
    const char *text = arena_copy(&c->owner->memory, written).data;
    if (!text[strspn(text, "0123456789")]) {
        gint64 n = 0;
        if (!g_ascii_string_to_signed(text, 10, 0, INT64_MAX, &n, NULL))
            return compiler_fail(c, written, "%.*s is too large for an integer", QUOTE(written));
        *out = value_integer(n);
        return TS_OK;
    }
    if (!text[strspn(text, "0123456789.eE+-")]) {
        char *end = NULL;
        *out = value_double(g_ascii_strtod(text, &end));
        if (*end || out->kind == VALUE_MISSING)
            return compiler_fail(c, written, "%.*s is not a number that a double holds", QUOTE(written));
        return TS_OK;
    }
    int64_t duration_us = 0;
    if (duration_parse(written, &duration_us, c->err) != TS_OK)
        return compiler_locate(c, written);
    *out = duration_us % SECOND_US ? value_double((double)duration_us / SECOND_US)
                                   : value_integer(duration_us / SECOND_US);
    *unit = UNIT_DURATION;
    return TS_OK;
}

/* 2026-09-01 without quotes would be a subtraction that gives 2016. */
static ts_status refuse_bare_date(compiler *c, str number)
{
    const size_t left = (size_t)(c->source.data + c->source.size - number.data);
    size_t size = number.size, dashes = 0;
    for (; size < left && (g_ascii_isdigit(number.data[size]) || number.data[size] == '-'); size++)
        dashes += number.data[size] == '-';
    if (number.size != 4 || dashes != 2 || size < 8 || size > 10 || number.data[4] != '-')
        return TS_OK;
    compiler_describe(c, number, "a date needs quotes");
    return compiler_hint(c, "write '%.*s', or put spaces around - to subtract", (int)size, number.data);
}

static ts_status parse_number(parser *p, term *out)
{
    const str text = parser_take(p).text;
    value number = value_missing();
    TRY(refuse_bare_date(p->c, text));
    number_unit unit = UNIT_UNKNOWN;
    TRY(read_number(p->c, text, &number, &unit));
    *out = build_literal(p->c, number, text);
    out->node->unit = unit;
    return TS_OK;
}

/* Double quotes hold text, as is handy in a shell, unless a name could have been meant. */
static ts_status parse_text(parser *p, term *out)
{
    const token quoted = parser_take(p);
    const str text = token_unquote(quoted, &p->c->owner->memory);
    if (quoted.kind == TOKEN_DOUBLE_QUOTED && p->c->knows(p->c, text)) {
        compiler_describe(p->c, quoted.text, "%.*s could be text or a name", QUOTE(quoted.text));
        return compiler_hint(p->c, "write '%.*s' for text, or `%.*s` for a name", QUOTE(text), QUOTE(text));
    }
    *out = build_literal(p->c, value_string(text), quoted.text);
    return TS_OK;
}

static ts_status parse_clock(parser *p, token word, term *out)
{
    compiler *c = p->c;
    if (!c->has_clock) {
        compiler_describe(c, word.text, "\"%.*s\" is only for audiences and reports", QUOTE(word.text));
        return compiler_hint(
            c, "give a measure a window, as in count() over 7d, or compare max(time) in an audience");
    }
    if (parser_accept(p, "("))
        TRY(parser_expect(p, ")"));
    const bool is_today = token_is(word, "today");
    int64_t seconds = floor_divide(c->now_us, SECOND_US);
    if (is_today)
        seconds = zone_to_epoch(c->zone, day_of(zone_to_local(c->zone, seconds)) * (DAY_US / SECOND_US));
    *out = build_literal(c, value_integer(seconds), parser_since(p, word.text));
    out->node->unit = UNIT_TIME;
    out->clock = is_today ? USES_TODAY : USES_NOW;
    return TS_OK;
}

/* Keys are text, also those of `by hour`. */
static ts_status parse_key(parser *p, value *key)
{
    const token written = p->next;
    const bool is_name = written.kind == TOKEN_WORD || written.kind == TOKEN_QUOTED_NAME;
    term constant = {0};
    if (!is_name)
        TRY(parse_nested(p, &constant));
    *key = !is_name && term_is_literal(&constant) ? constant.node->literal : value_missing();
    if (key->kind == VALUE_INTEGER) {
        g_autofree char *digits = g_strdup_printf("%" G_GINT64_FORMAT, key->integer);
        *key = value_string(arena_copy(&p->c->owner->memory, str_of(digits)));
    }
    if (key->kind == VALUE_STRING)
        return parser_expect(p, "]");
    compiler_describe(p->c, written.text, "a key is text in quotes, or an integer");
    return compiler_hint(p->c, "write ['%.*s']", QUOTE(written.text));
}

static ts_status parse_name(parser *p, term *out)
{
    const token word = parser_take(p);
    name_use use = {.name = word.text, .is_quoted = word.kind == TOKEN_QUOTED_NAME};
    if (use.is_quoted)
        use.name = token_unquote(word, &p->c->owner->memory);
    else if (token_is(word, "now") || token_is(word, "today"))
        return parse_clock(p, word, out);
    else if (parser_accept(p, "("))
        return parse_call(p, word, out);
    if (!use.name.size)
        return compiler_fail(p->c, word.text, "a name cannot be empty");

    value key;
    if (parser_accept(p, "[")) {
        TRY(parse_key(p, &key));
        use.key = &key;
    }
    use.text = parser_since(p, word.text);
    TRY(p->c->resolve(p->c, &use, out));
    out->text = use.text;
    if (use.key && out->node->op != EXPR_KEYED) {
        compiler_describe(p->c, word.text, "%.*s has no keys", QUOTE(word.text));
        return compiler_hint(p->c, "only a tag defined with \"by\" takes ['key']");
    }
    return TS_OK;
}

/* With a subject, as in `case app when 'a' then ...`, each `when` is compared with it. */
static ts_status parse_when(parser *p, const term *subject, GArray *parts)
{
    term branch[2];
    TRY(parse_nested(p, &branch[0]));
    if (subject->node) {
        term pair[] = {*subject, branch[0]};
        TRY(build_comparison(p->c, EXPR_EQUAL, pair, 2, pair[1].text, &branch[0]));
    }
    TRY(parser_expect(p, "then"));
    TRY(parse_nested(p, &branch[1]));
    g_array_append_vals(parts, branch, 2);
    return TS_OK;
}

static ts_status parse_case(parser *p, str start, term *out)
{
    g_autoptr(GArray) parts = term_array_new();
    term subject = {0};
    if (!token_is(p->next, "when"))
        TRY(parse_nested(p, &subject));
    TRY(parser_expect(p, "when"));
    do
        TRY(parse_when(p, &subject, parts));
    while (parser_accept(p, "when"));
    if (parser_accept(p, "else")) {
        term otherwise;
        TRY(parse_nested(p, &otherwise));
        g_array_append_val(parts, otherwise);
    }
    TRY(parser_expect(p, "end"));
    return build_choice(p->c, EXPR_CASE, term_array_data(parts), parts->len, parser_since(p, start), out);
}

ts_status parse_operand(parser *p, term *out)
{
    const token first = p->next;
    if (first.kind == TOKEN_NUMBER)
        return parse_number(p, out);
    if (first.kind == TOKEN_TEXT || first.kind == TOKEN_DOUBLE_QUOTED)
        return parse_text(p, out);
    if (first.kind == TOKEN_QUOTED_NAME || (first.kind == TOKEN_WORD && !word_is_reserved(first.text)))
        return parse_name(p, out);
    if (parser_accept(p, "case"))
        return parse_case(p, first.text, out);
    if (parser_accept(p, "(")) {
        TRY(parse_nested(p, out));
        TRY(parser_expect(p, ")"));
        out->text = parser_since(p, first.text);
    } else if (parser_accept(p, "null")) {
        *out = build_literal(p->c, value_missing(), first.text);
    } else if (parser_accept(p, "true") || parser_accept(p, "false")) {
        *out = build_literal(p->c, value_boolean(token_is(first, "true")), first.text);
    } else {
        return parser_unexpected(p, "a value or a name");
    }
    return TS_OK;
}
