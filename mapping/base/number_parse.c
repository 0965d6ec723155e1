/* A number is split into digits, marks and an exponent; then the marks are given their meaning. Text that
 * could mean two numbers is refused. */
#include "mapping/base/number_parse.h"

#include <math.h>

#include "mapping/base/take.h"

enum { MAX_DIGITS = 400, MAX_EXPONENT = 9999, SAFE_DIGITS = 15 };

typedef enum {
    FINE,
    NOT_A_NUMBER,
    HAS_CURRENCY,
    TWO_MEANINGS,
    OTHER_DECIMAL,
    NOT_WHOLE,
    OUT_OF_RANGE,
    ROUNDED
} verdict;

static const struct {
    const char *text, *hint;
} COMPLAINTS[] = {
    [NOT_A_NUMBER] = {"is not a number", ""},
    [HAS_CURRENCY] = {"is not a number", "if every row is in one currency, read the column as {expr: "
                                         "\"extract(COLUMN, '[0-9][0-9.,]*')\"}, which drops any sign"},
    [TWO_MEANINGS] = {"could have a decimal mark or a thousands mark",
                      "set the source's `decimal` to \".\" or \",\""},
    [OTHER_DECIMAL] = {"has an unexpected decimal mark", "set the source's `decimal` to that mark"},
    [NOT_WHOLE] = {"is not a whole number", "declare it as a double"},
    [OUT_OF_RANGE] = {"is out of range", ""},
    [ROUNDED] = {"has lost digits", "export the column as text"},
};

typedef struct {
    char digits[MAX_DIGITS + sizeof "e-99999"];
    int count;
    int scale; /* the number is digits * 10^scale */
    bool is_negative, has_point, has_exponent;
    char last_mark, group_mark; /* group_mark is any mark before the last */
    int marks, last_mark_at;
} numeral;

bool is_null_spelling(str text)
{
    if (text.size > 4)
        return str_equal(text, STR("undefined"));
    return str_equal(text, STR("NA")) || str_equal(text, STR("NULL")) || str_equal(text, STR("null")) ||
           str_equal(text, STR("\\N"));
}

/* What dataframes, databases, statistics packages, spreadsheets and printf write for a missing number. */
static bool is_number_placeholder(str text)
{
    static const char *const SPELLINGS[] = {
        "nan",     "na",       "n/a",         "-",         "null",    "none",     "#n/a",
        "<na>",    "nil",      "<nil>",       "-nan",      "+nan",    "nat",      "n.a.",
        "#na",     "#n/a n/a", "(null)",      "<null>",    "[null]",  "\\n",      "undefined",
        "missing", "na_real_", "na_integer_", "(not set)", "(blank)", "--",       "\u2013",
        "\u2014",  ".",        "1.#ind",      "-1.#ind",   "1.#qnan", "-1.#qnan", "-nan(ind)"};
    for (size_t i = 0; i < G_N_ELEMENTS(SPELLINGS); i++)
        if (str_equal_any_case(text, str_of(SPELLINGS[i])))
            return true;
    return false;
}

bool number_failed_on_its_mark(const ts_error *err)
{
    return g_str_equal(err->hint, COMPLAINTS[TWO_MEANINGS].hint) ||
           g_str_equal(err->hint, COMPLAINTS[OTHER_DECIMAL].hint);
}

static bool take_sign(str *s)
{
    return !take(s, STR("+")) && (take(s, STR("-")) || take(s, STR("\u2212")));
}

/* Spaces of any width and apostrophes only ever group digits, and all come back as a space. */
static char take_mark(str *s)
{
    if (take(s, STR(".")))
        return '.';
    if (take(s, STR(",")))
        return ',';
    const bool groups = take(s, STR(" ")) || take(s, STR("'")) || take(s, STR("\u00A0")) ||
                        take(s, STR("\u202F")) || take(s, STR("\u2019"));
    return groups ? ' ' : 0;
}

/* Whether the last mark stands where a thousands mark could. */
static bool last_mark_can_group(const numeral *n)
{
    return n->count - n->last_mark_at == 3 &&
           (n->marks > 1 || (n->last_mark_at >= 1 && n->last_mark_at <= 3 && n->digits[0] != '0'));
}

static bool split(str s, numeral *n)
{
    while (s.size && *s.data != 'e' && *s.data != 'E') {
        if (g_ascii_isdigit(*s.data) && n->count < MAX_DIGITS) {
            n->digits[n->count++] = *s.data++;
            s.size--;
            continue;
        }
        const char mark = take_mark(&s);
        if (!mark || (n->marks && !last_mark_can_group(n)) || (n->marks > 1 && n->group_mark != n->last_mark))
            return false;
        n->group_mark = n->last_mark;
        n->last_mark = mark;
        n->last_mark_at = n->count;
        n->marks++;
    }
    n->has_exponent = take(&s, STR("e")) || take(&s, STR("E"));
    if (n->has_exponent) {
        const bool is_negative = take_sign(&s);
        int64_t exponent = 0;
        if (!take_digits(&s, 9, &exponent))
            return false;
        n->scale = (int)MIN(exponent, MAX_EXPONENT) * (is_negative ? -1 : 1);
    }
    return n->count && !s.size;
}

static verdict place_point(numeral *n, value_kind type, number_style style)
{
    if (!n->marks)
        return FINE;
    if (n->last_mark == ' ' || n->last_mark == n->group_mark)
        return last_mark_can_group(n) ? FINE : NOT_A_NUMBER;
    const bool could_group = n->marks == 1 && !n->has_exponent && last_mark_can_group(n);
    if (n->last_mark != style.decimal) {
        if (could_group) /* where points are usual, a whole number has no decimals to mistake them for */
            return style.is_stated || (type == VALUE_INTEGER && style.decimal == '.') ? FINE : TWO_MEANINGS;
        /* Semicolon files often have points; elsewhere 1,2 may well be a list. */
        if (style.is_stated || (n->last_mark == ',' && n->marks == 1))
            return OTHER_DECIMAL;
    } else if (could_group && type == VALUE_INTEGER && style.decimal == ',' && !style.is_stated) {
        return TWO_MEANINGS;
    }
    n->has_point = true;
    n->scale -= n->count - n->last_mark_at;
    return FINE;
}

static verdict to_integer(const numeral *n, value *out)
{
    int64_t whole = 0;
    for (int i = 0; i < n->count + MAX(n->scale, 0); i++) {
        const int digit = i < n->count ? n->digits[i] - '0' : 0;
        if (i >= n->count + n->scale) {
            if (digit)
                return NOT_WHOLE;
        } else if (__builtin_mul_overflow(whole, 10, &whole) ||
                   __builtin_add_overflow(whole, digit, &whole)) {
            return OUT_OF_RANGE;
        }
    }
    if (n->scale > 0 && whole > INT64_C(1) << 53)
        return ROUNDED;
    *out = value_integer(n->is_negative ? -whole : whole);
    return FINE;
}

static verdict to_double(numeral *n, value *out)
{
    g_snprintf(n->digits + n->count, sizeof n->digits - (size_t)n->count, "e%d", n->scale);
    const double x = g_ascii_strtod(n->digits, NULL);
    *out = value_double(n->is_negative ? -x : x);
    return isfinite(x) ? FINE : OUT_OF_RANGE;
}

/* Rewrites H:MM:SS as its seconds, keeping a fraction. */
static bool split_duration(str s, numeral *n)
{
    int64_t hours = 0, minutes = 0, seconds = 0, fraction = 0;
    if (!take_digits(&s, 9, &hours) || !take(&s, STR(":")) || take_digits(&s, 2, &minutes) != 2 ||
        !take(&s, STR(":")) || take_digits(&s, 2, &seconds) != 2 || minutes > 59 || seconds > 59)
        return false;
    n->has_point = take(&s, STR(".")) || take(&s, STR(","));
    const int decimals = n->has_point ? take_digits(&s, 9, &fraction) : 0;
    n->count = g_snprintf(n->digits, MAX_DIGITS, "%" G_GINT64_FORMAT "%.*" G_GINT64_FORMAT,
                          hours * 3600 + minutes * 60 + seconds, decimals, fraction);
    n->scale = -decimals;
    return !s.size;
}

static verdict parse_any(str s, value_kind type, number_style style, value *out)
{
    numeral n = {.is_negative = take_sign(&s)};
    const bool is_duration = memchr(s.data, ':', s.size);
    if (!(is_duration ? split_duration(s, &n) : split(s, &n)))
        return NOT_A_NUMBER;
    const verdict placed = place_point(&n, type, style);
    if (placed != FINE)
        return placed;
    if (type == VALUE_INTEGER)
        return to_integer(&n, out);
    if (type == VALUE_MISSING && !n.has_point && !n.has_exponent && to_integer(&n, out) == FINE)
        return FINE;
    return to_double(&n, out);
}

/* Nearly every cell: a few digits, perhaps with the decimal mark. Both parts of the division are exact, so
 * its result is correctly rounded. */
static bool parse_plain(str s, value_kind type, char decimal, value *out)
{
    static const double TENS[] = {1,   1e1, 1e2,  1e3,  1e4,  1e5,  1e6, 1e7,
                                  1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14};
    if (s.size > SAFE_DIGITS)
        return false;
    int64_t digits = 0;
    size_t decimals = 0;
    for (size_t i = 0; i < s.size; i++) {
        const unsigned digit = (unsigned)(s.data[i] - '0');
        if (digit <= 9)
            digits = digits * 10 + digit;
        else if (s.data[i] == decimal && !decimals && i + 1 < s.size && type != VALUE_INTEGER)
            decimals = s.size - i - 1;
        else
            return false;
    }
    *out = decimals || type == VALUE_DOUBLE ? value_double((double)digits / TENS[decimals])
                                            : value_integer(digits);
    return true;
}

ts_status number_parse_styled(str text, value_kind type, number_style style, value *out, ts_error *err)
{
    if (text.size && parse_plain(text, type, style.decimal, out))
        return TS_OK;
    text = str_trim(text);
    *out = value_missing();
    if (!text.size || is_null_spelling(text))
        return TS_OK;
    verdict v = parse_any(text, type, style, out);
    if (v == FINE || (v == NOT_A_NUMBER && style.allows_placeholders && is_number_placeholder(text)))
        return TS_OK;
    if (g_unichar_type(g_utf8_get_char_validated(text.data, (gssize)text.size)) == G_UNICODE_CURRENCY_SYMBOL)
        v = HAS_CURRENCY;
    error_describe(err, TS_ERR_DATA, "\"%.*s\" %s", QUOTED_ARG(text), COMPLAINTS[v].text);
    error_hint(err, "%s", COMPLAINTS[v].hint);
    return TS_ERR_DATA;
}

ts_status number_parse(str text, value_kind type, char decimal, value *out, ts_error *err)
{
    return number_parse_styled(text, type, (number_style){.decimal = decimal}, out, err);
}
