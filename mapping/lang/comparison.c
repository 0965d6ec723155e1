/* Builds comparisons. Most mistakes that would quietly select nobody, or everybody, are caught here.
 * When one side is constant, it ends up on the right. */
#include <stdlib.h>

#include "mapping/base/time_parse.h"
#include "mapping/lang/build.h"
#include "mapping/lang/date_parts.h"
#include "mapping/lang/units.h"

enum { FEW_CHOICES = 8 };

static bool is_text_literal(const term *t)
{
    return term_is_literal(t) && t->node->literal.kind == VALUE_STRING;
}

static bool is_missing_literal(const term *t)
{
    return term_is_literal(t) && t->node->literal.kind == VALUE_MISSING;
}

static bool all_literal(const term *parts, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (!term_is_literal(&parts[i]))
            return false;
    return true;
}

static expr_op mirrored(expr_op op)
{
    static const expr_op MIRRORS[] = {[EXPR_EQUAL] = EXPR_EQUAL,
                                      [EXPR_LESS] = EXPR_GREATER,
                                      [EXPR_LESS_EQUAL] = EXPR_GREATER_EQUAL,
                                      [EXPR_GREATER] = EXPR_LESS,
                                      [EXPR_GREATER_EQUAL] = EXPR_LESS_EQUAL};
    return MIRRORS[op];
}

static ts_status refuse_types(compiler *c, const term *a, const term *b)
{
    compiler_describe(c, b->text, "cannot compare %.*s, which is %s, with %.*s, which is %s", QUOTE(a->text),
                      type_description(a->node->type), QUOTE(b->text), type_description(b->node->type));
    if (is_calendar_text(a->node->op))
        error_hint(c->err, "put a date in quotes, as in '2026-09-01', or compare time instead");
    else if (a->node->type == VALUE_BOOLEAN)
        error_hint(c->err, "join conditions with \"and\", or write x between a and b");
    else if (a->node->type == VALUE_STRING && term_is_literal(b))
        error_hint(c->err, "put the value in quotes: '%.*s'", QUOTE(b->text));
    return TS_ERR_CONFIG;
}

/* Digits alone could be a date, an epoch or a count, so they are refused. */
static ts_status quoted_time_to_seconds(compiler *c, const term *number, term *t)
{
    const char *text = arena_copy(&c->owner->memory, value_str(t->node->literal)).data;
    const bool is_digits = *text && !text[strspn(text, "0123456789.") + (*text == '-')];
    int64_t time_us = 0;
    ts_error reason = {0};
    if (is_digits || time_parse(str_of(text), NULL, c->zone, &time_us, &reason) != TS_OK) {
        compiler_describe(c, t->text, "cannot compare the number %.*s with the text %.*s",
                          QUOTE(number->text), QUOTE(t->text));
        if (is_digits)
            return compiler_hint(c, "drop the quotes: %s; or write a date as '2026-09-01'", text);
        return compiler_hint(c, "only a date or a time, such as '2026-09-01 08:00', counts as a number");
    }
    *t = build_literal(c,
                       time_us % SECOND_US ? value_double((double)time_us / SECOND_US)
                                           : value_integer(time_us / SECOND_US),
                       t->text);
    t->node->unit = UNIT_TIME;
    return TS_OK;
}

static ts_status make_number(compiler *c, const term *number, term *t)
{
    if (is_text_literal(t) && !t->loose)
        return quoted_time_to_seconds(c, number, t);
    /* An imported flag is 0 or 1, and is naturally compared with true and false. */
    if (term_is_literal(t) && t->node->type == VALUE_BOOLEAN)
        return condition_to_integer(c, t);
    if (number->loose == LOOSE_TIME && t->loose == LOOSE_UNDECLARED)
        t->loose = LOOSE_TIME;
    if (!t->is_computed || t->node->type != VALUE_DOUBLE)
        return require_number(c, t);
    TRY(build_node(c, EXPR_ROUND, VALUE_DOUBLE, t, 1, t->text, t));
    t->is_computed = true;
    return TS_OK;
}

static bool can_be_number(const term *t)
{
    return type_is_number(t->node->type) || t->loose || term_is_literal(t);
}

static bool is_ordering(expr_op op)
{
    return op != EXPR_EQUAL && op != EXPR_IN && op != EXPR_PRESENT;
}

/* Gives all the operands one type. */
static ts_status unify(compiler *c, expr_op op, term *parts, size_t count)
{
    term number = {0};
    size_t undeclared = 0;
    for (size_t i = count; i--;) {
        const looseness loose = parts[i].loose;
        if (type_is_number(parts[i].node->type) || loose == LOOSE_NUMBER ||
            (loose == LOOSE_TIME && is_ordering(op)))
            number = parts[i];
        undeclared += loose == LOOSE_UNDECLARED;
    }
    if (undeclared == count && is_ordering(op)) {
        compiler_describe(c, parts[0].text, "cannot tell whether %.*s and %.*s are numbers or text",
                          QUOTE(parts[0].text), QUOTE(parts[1].text));
        return compiler_hint(c, "declare one of them under fields, or add + 0 to compare numbers");
    }
    for (size_t i = 0; i < count; i++) {
        if (number.node && !can_be_number(&parts[i]))
            return i ? refuse_types(c, &number, &parts[i]) : refuse_types(c, &parts[0], &number);
        if (number.node)
            TRY(make_number(c, &number, &parts[i]));
        else if (parts[i].node->type != parts[0].node->type)
            return refuse_types(c, &parts[0], &parts[i]);
    }
    return TS_OK;
}

/* `date`, `week` and `month` are text, so any other spelling would compare without complaint and be wrong. */
static ts_status check_date_spelling(compiler *c, expr_op op, const term *parts, size_t place)
{
    const term *subject = &parts[0], *t = &parts[place];
    const expr_op held = c->has_clock && subject->calendar ? subject->calendar : subject->node->op;
    const bool is_date = held != EXPR_MONTH;
    if (!is_calendar_text(held) || !is_text_literal(t))
        return TS_OK;
    const str example = is_date ? STR("2026-09-01") : STR("2026-09"), text = value_str(t->node->literal);
    int numbers[3] = {0, 0, !is_date};
    /* A year or a month alone sorts before all of its days, so it can only stand for where they start. */
    const bool is_start = op == EXPR_GREATER_EQUAL || op == EXPR_LESS || (op == EXPR_BETWEEN && place == 1);
    const bool is_prefix = is_start && text.size < example.size && example.data[text.size] == '-';
    bool fits = text.size == example.size || is_prefix;
    for (size_t i = 0, part = 0; fits && i < text.size; i++) {
        fits = example.data[i] == '-' ? text.data[i] == '-' : g_ascii_isdigit(text.data[i]);
        if (example.data[i] == '-')
            part++;
        else
            numbers[part] = numbers[part] * 10 + text.data[i] - '0';
    }
    const civil_date date = {numbers[0], numbers[1], numbers[2]};
    const bool is_week = held == EXPR_WEEK;
    if (fits &&
        (is_ordering(op) || (date_is_valid(date) && (!is_week || weekday_of(date_to_days(date)) == 1))))
        return TS_OK;
    compiler_describe(c, t->text, "%.*s is not a %s", QUOTE(t->text),
                      is_week   ? "week"
                      : is_date ? "date"
                                : "month");
    if (is_week)
        return compiler_hint(c, "write the date of its Monday, as in '2026-09-07'");
    return compiler_hint(c, "write it as '%s'", example.data);
}

/* A misspelt label would select nobody, or with != everybody. */
static ts_status check_choice(compiler *c, const term *subject, const term *t)
{
    if (!subject->choices || !is_text_literal(t))
        return TS_OK;
    for (const char *const *choice = subject->choices; *choice; choice++)
        if (str_equal(str_of(*choice), value_str(t->node->literal)))
            return TS_OK;
    g_autofree char *listed = g_strjoinv(", ", (char **)subject->choices);
    compiler_describe(c, t->text, "%.*s is never %.*s", QUOTE(subject->text), QUOTE(t->text));
    return compiler_hint(c, "its values are %s", listed);
}

ts_status check_letter_case(compiler *c, const term *subject, const term *t)
{
    const expr_op op = subject->node->op;
    if ((op != EXPR_LOWER && op != EXPR_UPPER) || !is_text_literal(t))
        return TS_OK;
    const str text = value_str(t->node->literal);
    g_autofree char *changed =
        (op == EXPR_LOWER ? g_utf8_strdown : g_utf8_strup)(text.data, (gssize)text.size);
    if (str_equal(text, str_of(changed)))
        return TS_OK;
    compiler_describe(c, t->text, "%.*s is never %.*s", QUOTE(subject->text), QUOTE(t->text));
    return compiler_hint(c, "write '%.*s'", QUOTE(str_of(changed)));
}

/* Other languages have a weekday 0, and some clocks an hour 24. */
static ts_status check_clock_part(compiler *c, const term *subject, const term *t)
{
    const bool is_hour = subject->node->op == EXPR_HOUR;
    const value v = t->node->literal;
    if ((!is_hour && subject->node->op != EXPR_WEEKDAY) || !term_is_literal(t) || v.kind != VALUE_INTEGER ||
        (is_hour ? v.integer >= 0 && v.integer <= 23 : v.integer >= 1 && v.integer <= 7))
        return TS_OK;
    compiler_describe(c, t->text, "%.*s is never %.*s", QUOTE(subject->text), QUOTE(t->text));
    return compiler_hint(c, is_hour ? "it goes from 0 to 23" : "it goes from 1 (Monday) to 7 (Sunday)");
}

static ts_status check_operand(compiler *c, expr_op op, const term *parts, size_t place)
{
    if (parts[place].node->type == VALUE_MISSING) {
        compiler_describe(c, parts[place].text, "a comparison with null never holds");
        return compiler_hint(c, "write %.*s is null, or is not null", QUOTE(parts[0].text));
    }
    if (!is_ordering(op)) {
        TRY(check_choice(c, &parts[0], &parts[place]));
        TRY(check_clock_part(c, &parts[0], &parts[place]));
        TRY(check_letter_case(c, &parts[0], &parts[place]));
    }
    return check_date_spelling(c, op, parts, place);
}

/* Bounds that move against each other with the clock may cross without anyone being at fault. */
static ts_status check_bounds(compiler *c, const term parts[3])
{
    TRY(require_single(c, &parts[1]));
    TRY(require_single(c, &parts[2]));
    if (!all_literal(parts + 1, 2) || is_missing_literal(&parts[2]) || parts[1].clock != parts[2].clock ||
        parts[1].clock & USES_EVERYONE || value_compare(parts[1].node->literal, parts[2].node->literal) <= 0)
        return TS_OK;
    const str subject = parts[0].text, low = parts[1].text, high = parts[2].text;
    compiler_describe(c, low, "nothing lies between %.*s and %.*s: the first bound is the greater",
                      QUOTE(low), QUOTE(high));
    return compiler_hint(c, "write %.*s >= %.*s or %.*s <= %.*s to wrap around, or between %.*s and %.*s",
                         QUOTE(subject), QUOTE(low), QUOTE(subject), QUOTE(high), QUOTE(high), QUOTE(low));
}

static int compare_literals(const void *a, const void *b)
{
    return value_compare((*(const expr *const *)a)->literal, (*(const expr *const *)b)->literal);
}

static bool is_integer_of_row(const expr *e)
{
    return e->type == VALUE_INTEGER &&
           (e->op == EXPR_SLOT || e->op == EXPR_TIME || e->op == EXPR_HOUR || e->op == EXPR_WEEKDAY);
}

static void choose_range(expr *e)
{
    const value first = e->operands[1]->literal, last = e->operands[e->operand_count - 1]->literal;
    if (first.kind != VALUE_INTEGER || last.kind != VALUE_INTEGER || first.integer == INT64_MAX)
        return;
    const bool has_low = e->op != EXPR_LESS && e->op != EXPR_LESS_EQUAL;
    const bool has_high = e->op != EXPR_GREATER && e->op != EXPR_GREATER_EQUAL;
    /* INT64_MIN is the missing cell, so no range may reach it. */
    const int64_t low = has_low ? first.integer + (e->op == EXPR_GREATER) : -INT64_MAX;
    const int64_t high = has_high ? last.integer - (e->op == EXPR_LESS) : INT64_MAX;
    if (low > high)
        return;
    e->shortcut = SHORTCUT_RANGE;
    e->literal = value_integer(low);
    e->fallback = value_integer(high);
}

/* For a new node whose operands after the first are literals. */
static void choose_shortcut(expr *e)
{
    const expr *subject = e->operands[0];
    const size_t choices = e->operand_count - 1;
    if (subject->op == EXPR_SLOT && subject->type == VALUE_STRING && !is_ordering(e->op) &&
        choices <= FEW_CHOICES) {
        e->shortcut = choices == 1 ? SHORTCUT_SLOT_IS : SHORTCUT_SLOT_IN;
        e->index = subject->index;
        e->literal = e->operands[1]->literal;
    } else if (e->op == EXPR_IN) {
        e->shortcut = SHORTCUT_SORTED_IN;
        qsort((void *)(e->operands + 1), choices, sizeof(expr *), compare_literals);
    } else if (is_integer_of_row(subject)) {
        choose_range(e);
    }
}

/* Drops constants that came out missing, as 1 / 0 does. Returns 0 if the comparison then cannot hold. */
static size_t drop_missing(expr_op op, term *parts, size_t count)
{
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        if (!is_missing_literal(&parts[i]))
            parts[kept++] = parts[i];
        else if (op != EXPR_IN || i == 0)
            return 0;
    }
    return op == EXPR_IN && kept == 1 ? 0 : kept;
}

ts_status build_comparison(compiler *c, expr_op op, term *parts, size_t count, str text, term *out)
{
    if (op <= EXPR_GREATER_EQUAL && term_is_literal(&parts[0]) && !term_is_literal(&parts[1])) {
        const term constant = parts[0];
        parts[0] = parts[1];
        parts[1] = constant;
        op = mirrored(op);
    }
    for (size_t i = 0; i < count && op != EXPR_PRESENT; i++)
        TRY(check_operand(c, op, parts, i));
    TRY(unify(c, op, parts, count));
    if (op == EXPR_BETWEEN)
        TRY(check_bounds(c, parts));
    for (size_t i = 1; c->has_clock && i < count; i++) /* what is stored must still open */
        TRY(units_check(c, &parts[0], &parts[i]));

    count = drop_missing(op, parts, count);
    if (!count) {
        *out = build_literal(c, value_boolean(false), text);
        return TS_OK;
    }
    TRY(build_node(c, op, VALUE_BOOLEAN, parts, count, text, out));
    if (!term_is_literal(out) && count > 1 && all_literal(parts + 1, count - 1))
        choose_shortcut(out->node);
    return TS_OK;
}
