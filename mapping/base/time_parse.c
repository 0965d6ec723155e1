/* Every spelling is read into the same parts, which are checked and converted in one place. The whole text
 * must be understood, and a spelling that could mean two times is refused. strptime is no help: it has no
 * fractions, and passes over zone names. */
#include "mapping/base/time_parse.h"

#include "mapping/base/buffer.h"
#include "mapping/base/take.h"

#define EARLIEST_EPOCH INT64_C(315532800) /* 1980 */
#define LATEST_EPOCH INT64_C(4133980800)  /* the end of 2100 */

enum { MICRO_DIGITS = 6, SPREADSHEET_DIGITS = 6, FIRST_SHORT_YEAR = 69 };

typedef struct {
    int64_t year, month, day, hour, minute, second, micros;
    int64_t day_of_year, offset_seconds;
    bool has_offset, is_am, is_pm;
    bool is_epoch; /* `second` counts from 1970 */
} parts;

static const char *const MONTHS[] = {"January",  "February", "March",  "April",     "May",
                                     "June",     "July",     "August", "September", "October",
                                     "November", "December", NULL};
static const char *const WEEKDAYS[] = {"Monday", "Tuesday",  "Wednesday", "Thursday",
                                       "Friday", "Saturday", "Sunday",    NULL};

static bool take_one_of(str *s, const char *bytes)
{
    if (!s->size || !*s->data || !strchr(bytes, *s->data))
        return false;
    *s = str_after(*s, 1);
    return true;
}

static bool take_spaces(str *s)
{
    const size_t before = s->size;
    while (take(s, STR(" ")) || take(s, STR("\u00A0")) || take(s, STR("\u202F")))
        continue;
    return s->size < before;
}

/* A name in full or its first three letters; `number` counts from 1. */
static bool take_name(str *s, const char *const *names, int64_t *number)
{
    for (int i = 0; names[i]; i++)
        if (take_any_case(s, str_of(names[i])) || take_any_case(s, (str){names[i], 3})) {
            *number = i + 1;
            return true;
        }
    return false;
}

static bool take_fraction(str *s, int64_t *micros)
{
    const int count = take_digits(s, MICRO_DIGITS, micros);
    for (int i = count; i < MICRO_DIGITS; i++)
        *micros *= 10;
    *s = str_after(*s, count_digits(*s));
    return count > 0;
}

static bool take_half_day(str *s, parts *p)
{
    p->is_am = take_any_case(s, STR("AM")) || take_any_case(s, STR("a.m."));
    p->is_pm = !p->is_am && (take_any_case(s, STR("PM")) || take_any_case(s, STR("p.m.")));
    return p->is_am || p->is_pm;
}

/* Z, UTC, +08, +0800, +08:00 or GMT+8. Other names, such as CST, mean different zones in different places. */
static bool take_offset(str *s, parts *p)
{
    p->has_offset = take_any_case(s, STR("UTC")) || take_any_case(s, STR("GMT")) || take_one_of(s, "Zz");
    const bool is_west = take(s, STR("-"));
    if (!is_west && !take(s, STR("+")))
        return p->has_offset;
    int64_t hours = 0, minutes = 0;
    const int hour_digits = take_digits(s, 2, &hours);
    const bool has_minutes = take(s, STR(":")) || count_digits(*s);
    if (!hour_digits || (has_minutes && take_digits(s, 2, &minutes) != 2) || hours > 18 || minutes > 59)
        return false;
    p->offset_seconds = (hours * 3600 + minutes * 60) * (is_west ? -1 : 1);
    p->has_offset = true;
    return true;
}

static bool take_clock(str *s, parts *p)
{
    const size_t run = count_digits(*s);
    if (run == 4 || run == 6) {
        take_digits(s, 2, &p->hour);
        take_digits(s, 2, &p->minute);
        if (!take_digits(s, 2, &p->second))
            return true;
    } else {
        if (run > 2 || !take_digits(s, 2, &p->hour))
            return false;
        if (!take(s, STR(":")))
            return true;
        if (!take_digits(s, 2, &p->minute))
            return false;
        if (!take(s, STR(":")))
            return true;
        if (!take_digits(s, 2, &p->second))
            return false;
    }
    return !take_one_of(s, ".,") || take_fraction(s, &p->micros);
}

/* What may follow a clock. Go and Java add the zone's name to its offset, which says it all. */
static bool take_clock_suffix(str *s, parts *p)
{
    take_spaces(s);
    if (take_half_day(s, p))
        take_spaces(s);
    if (!s->size || g_ascii_isdigit(*s->data))
        return true;
    if (!take_offset(s, p))
        return false;
    const bool is_spaced = take_spaces(s);
    if (s->size && (*s->data == '[' || *s->data == '(') && strchr("])", s->data[s->size - 1]))
        *s = str_after(*s, s->size);
    else if (is_spaced && s->size >= 3)
        while (take_one_of(s, "ABCDEFGHIJKLMNOPQRSTUVWXYZ"))
            continue;
    return true;
}

static bool take_year(str *s, parts *p)
{
    return take_digits(s, 4, &p->year) == 4;
}

static bool take_gap(str *s)
{
    const bool has_mark = take_one_of(s, "-/.,");
    return take_spaces(s) || has_mark;
}

/* 2018-09-04, 2018/9/4, 2018.09.04, 2018-Sep-04, and the same with the Chinese and Japanese signs. */
static bool take_year_first(str *s, parts *p)
{
    if (!take_year(s, p))
        return false;
    if (take(s, STR("年")))
        return take_digits(s, 2, &p->month) && take(s, STR("月")) && take_digits(s, 2, &p->day) &&
               take(s, STR("日"));
    return take_one_of(s, "-/.") && (take_digits(s, 2, &p->month) || take_name(s, MONTHS, &p->month)) &&
           take_one_of(s, "-/.") && take_digits(s, 2, &p->day);
}

/* 04/Sep/2018, 4 September 2018, and 04.09.2018: those who write points put the day first. */
static bool take_day_first(str *s, parts *p)
{
    take_digits(s, 2, &p->day);
    str dotted = *s;
    if (take(&dotted, STR(".")) && take_digits(&dotted, 2, &p->month) && take(&dotted, STR("."))) {
        *s = dotted;
        return take_year(s, p);
    }
    take_gap(s);
    if (!take_name(s, MONTHS, &p->month))
        return false;
    take_gap(s);
    return take_year(s, p);
}

static bool read_spelling(str s, parts *p)
{
    int64_t weekday = 0;
    if (!g_ascii_isdigit(*s.data) && take_name(&s, WEEKDAYS, &weekday))
        take_gap(&s);
    const size_t run = count_digits(s);
    bool has_date = false;
    if (run == 4) {
        has_date = take_year_first(&s, p);
    } else if (run == 8 || run == 12 || run == 14) {
        has_date = take_year(&s, p) && take_digits(&s, 2, &p->month) && take_digits(&s, 2, &p->day);
    } else if (run == 1 || run == 2) {
        has_date = take_day_first(&s, p);
    } else if (take_name(&s, MONTHS, &p->month) && take_gap(&s) && take_digits(&s, 2, &p->day) &&
               take_gap(&s)) {
        if (count_digits(s) != 4) /* as `date` prints it, with the year last */
            return take_clock(&s, p) && take_clock_suffix(&s, p) && take_year(&s, p) && !s.size;
        has_date = take_year(&s, p);
    }
    if (!has_date || !s.size)
        return has_date;
    const bool has_mark = take_one_of(&s, "Tt_:,");
    if (!take_spaces(&s) && !has_mark && run <= 8)
        return false;
    take(&s, STR("at "));
    return take_clock(&s, p) && take_clock_suffix(&s, p) && !s.size;
}

/* Digits with an optional fraction and exponent, in whichever unit lands in the range. */
static bool read_epoch(str s, int64_t *time_us)
{
    const str whole = {s.data, count_digits(s)};
    str fraction = {"", 0};
    s = str_after(s, whole.size);
    if (s.size && take_one_of(&s, ".,")) {
        fraction = (str){s.data, count_digits(s)};
        s = str_after(s, fraction.size);
    }
    int64_t exponent = 0;
    if (s.size && take_one_of(&s, "Ee")) {
        const bool is_rounded = take(&s, STR("+")) && whole.size + fraction.size <= SPREADSHEET_DIGITS;
        if (is_rounded || !take_digits(&s, 2, &exponent))
            return false;
    }
    const size_t length = whole.size + (size_t)exponent;
    if (s.size || !whole.size || *whole.data == '0' || length < 9 || length > 19 || length % 3 == 2)
        return false;
    /* The units differ by three digits, so the length tells how many of them are whole seconds. */
    const size_t wanted = (length % 3 == 0 ? 9 : 10) + MICRO_DIGITS;
    *time_us = 0;
    for (size_t i = 0; i < wanted; i++) {
        *time_us *= 10;
        if (i < whole.size)
            *time_us += whole.data[i] - '0';
        else if (i - whole.size < fraction.size)
            *time_us += fraction.data[i - whole.size] - '0';
    }
    return *time_us >= EARLIEST_EPOCH * SECOND_US && *time_us < LATEST_EPOCH * SECOND_US;
}

static const char DIRECTIVES[] = "YymdejHkIlMSfpzZbBhaAsFTR%";

static bool take_hour_and_minute(str *s, parts *p)
{
    return take_digits(s, 2, &p->hour) && take(s, STR(":")) && take_digits(s, 2, &p->minute);
}

static bool take_directive(str *s, char directive, parts *p)
{
    int64_t weekday = 0;
    if (strchr("ekl", directive))
        take_spaces(s);
    switch (directive) {
    case 'Y':
        return take_year(s, p);
    case 'y':
        if (take_digits(s, 2, &p->year) != 2)
            return false;
        p->year += p->year < FIRST_SHORT_YEAR ? 2000 : 1900;
        return true;
    case 'm':
        return take_digits(s, 2, &p->month);
    case 'd':
    case 'e':
        return take_digits(s, 2, &p->day);
    case 'j':
        return take_digits(s, 3, &p->day_of_year) && p->day_of_year;
    case 'H':
    case 'k':
    case 'I':
    case 'l':
        return take_digits(s, 2, &p->hour);
    case 'M':
        return take_digits(s, 2, &p->minute);
    case 'S':
        return take_digits(s, 2, &p->second);
    case 'f':
        return take_fraction(s, &p->micros);
    case 'p':
        return take_half_day(s, p);
    case 'z':
    case 'Z':
        return take_offset(s, p);
    case 'b':
    case 'B':
    case 'h':
        return take_name(s, MONTHS, &p->month);
    case 'a':
    case 'A':
        return take_name(s, WEEKDAYS, &weekday);
    case 's':
        p->is_epoch = true;
        return take_digits(s, 11, &p->second);
    case 'F':
        return take_year_first(s, p);
    case 'T':
        return take_hour_and_minute(s, p) && take(s, STR(":")) && take_digits(s, 2, &p->second);
    case 'R':
        return take_hour_and_minute(s, p);
    default:
        return directive == '%' && take(s, STR("%"));
    }
}

/* The letter of the directive at `*format`, which it moves to. Flags, as in %-d and %:z, are ignored. */
static char next_directive(const char **format)
{
    *format += 1 + strspn(*format + 1, "-:");
    return **format;
}

static bool read_formatted(str s, const char *format, parts *p)
{
    for (; *format; format++) {
        if (*format == '%') {
            const char directive = next_directive(&format);
            if (!directive || !take_directive(&s, directive, p))
                return false;
        } else if (*format == ' ') {
            take_spaces(&s);
        } else if (!take(&s, (str){format, 1})) {
            return false;
        }
    }
    return !s.size;
}

ts_status time_format_check(const char *format, ts_error *err)
{
    bool has_year = false, has_short_hour = false, has_half_day = false;
    for (const char *at = strchr(format, '%'); at; at = strchr(at + 1, '%')) {
        const char directive = next_directive(&at);
        if (!directive || !strchr(DIRECTIVES, directive)) {
            error_describe(err, TS_ERR_CONFIG, "time_format \"%s\" has an unknown directive", format);
            error_hint(err, "after %% put one of the letters %s", DIRECTIVES);
            return TS_ERR_CONFIG;
        }
        has_year |= strchr("YyFs", directive) != NULL;
        has_short_hour |= directive == 'I' || directive == 'l';
        has_half_day |= directive == 'p';
    }
    if (has_year && (has_half_day || !has_short_hour))
        return TS_OK;
    error_describe(err, TS_ERR_CONFIG, "time_format \"%s\" %s", format,
                   has_year ? "has a 12-hour clock but no %p" : "has no year");
    error_hint(err, "write it as for strftime, such as \"%%d/%%m/%%Y %%H:%%M:%%S\"");
    return TS_ERR_CONFIG;
}

static bool convert(const parts *p, const time_zone *zone, int64_t *time_us)
{
    if (p->is_epoch) {
        *time_us = p->second * SECOND_US + p->micros;
        return true;
    }
    const civil_date date = {(int)p->year, (int)p->month, (int)p->day};
    const bool is_half_day = p->is_am || p->is_pm;
    const bool is_day_end = p->hour == 24 && !p->minute && !p->second && !p->micros;
    if (!date_is_valid(date) || (p->hour > 23 && !is_day_end) || p->minute > 59 || p->second > 60 ||
        (is_half_day && p->hour > 12))
        return false;
    const int64_t days = date_to_days(date) + MAX(p->day_of_year - 1, 0);
    if (p->day_of_year && date_from_days(days).year != date.year)
        return false;
    const int64_t hour = is_half_day ? p->hour % 12 + (p->is_pm ? 12 : 0) : p->hour;
    const int64_t local = ((days * 24 + hour) * 60 + p->minute) * 60 + p->second;
    *time_us =
        (p->has_offset ? local - p->offset_seconds : zone_to_epoch(zone, local)) * SECOND_US + p->micros;
    return true;
}

static inline int two_digits(const char *at, bool *is_bad)
{
    const unsigned tens = (unsigned)(at[0] - '0'), ones = (unsigned)(at[1] - '0');
    *is_bad |= (tens > 9) | (ones > 9);
    return (uint8_t)tens * 10 + (uint8_t)ones;
}

static bool remember_date(date_memo *last, const char *t)
{
    bool is_bad = t[4] != '-' || t[7] != '-';
    const int century = two_digits(t, &is_bad), year = two_digits(t + 2, &is_bad);
    const int month = two_digits(t + 5, &is_bad), day = two_digits(t + 8, &is_bad);
    const civil_date date = {century * 100 + year, month, day};
    if (is_bad || !date_is_valid(date))
        return false;
    memcpy(last->text, t, sizeof last->text);
    last->seconds = date_to_days(date) * (DAY_US / SECOND_US);
    return true;
}

/* HH:MM:SS, all eight bytes at once. */
static inline bool read_clock(const char *at, int64_t *seconds)
{
    const uint64_t digits = fixed_at(at, 8) ^ 0x30303A30303A3030;
    const uint64_t pairs = digits * 10 + (digits >> 8);
    const uint64_t hour = pairs & 0xFF;
    *seconds = (int64_t)((hour * 60 + (pairs >> 24 & 0xFF)) * 60 + (pairs >> 48 & 0xFF));
    /* Adding these carries into a byte's upper half if it is above 9, above 5 for tens, or not the colon. */
    return !((digits | (digits + 0x060A0F060A0F0606)) & 0xF0F0F0F0F0F0F0F0) && hour <= 23;
}

bool time_parse_usual(date_memo *last, str text, const time_zone *zone, int64_t *time_us)
{
    const char *t = text.data;
    int64_t seconds = 0, micros = 0;
    if (text.size < 19 || (t[10] != ' ' && t[10] != 'T') || !read_clock(t + 11, &seconds) || !*t ||
        (memcmp(t, last->text, sizeof last->text) != 0 && !remember_date(last, t)))
        return false;
    bool is_utc = false;
    text = str_after(text, 19);
    if (text.size) {
        if (take(&text, STR(".")) && !take_fraction(&text, &micros))
            return false;
        is_utc = take(&text, STR("Z"));
    }
    const int64_t local = last->seconds + seconds;
    *time_us = (is_utc ? local : zone_to_epoch(zone, local)) * SECOND_US + micros;
    return !text.size;
}

static ts_status refuse(str text, const char *format, ts_error *err)
{
    str rest = text;
    int64_t part = 0;
    const bool has_two_orders = take_digits(&rest, 2, &part) && take_one_of(&rest, "/-.") &&
                                take_digits(&rest, 2, &part) && take_one_of(&rest, "/-.");
    if (format) {
        error_describe(err, TS_ERR_DATA, "\"%.*s\" does not fit time_format \"%s\"", QUOTED_ARG(text),
                       format);
    } else if (has_two_orders) {
        error_describe(err, TS_ERR_DATA, "\"%.*s\" does not say which part is the month", QUOTED_ARG(text));
        error_hint(err, "set time_format, such as \"%%d/%%m/%%Y %%H:%%M\" or \"%%m/%%d/%%Y %%H:%%M\"");
    } else {
        error_describe(err, TS_ERR_DATA, "\"%.*s\" is not a time", QUOTED_ARG(text));
        error_hint(err, "write it as 2026-09-01 08:00:00 or as a whole epoch time, or set time_format");
    }
    return TS_ERR_DATA;
}

ts_status time_parse(str text, const char *format, const time_zone *zone, int64_t *time_us, ts_error *err)
{
    text = str_trim(text);
    if (!text.size)
        return error_set(err, TS_ERR_DATA, "the time is empty");
    if (!format && read_epoch(text, time_us))
        return TS_OK;
    parts p = {.month = 1, .day = 1};
    if (!(format ? read_formatted(text, format, &p) : read_spelling(text, &p)))
        return refuse(text, format, err);
    if (!convert(&p, zone, time_us))
        return error_set(err, TS_ERR_DATA, "\"%.*s\" is not a time that exists", QUOTED_ARG(text));
    return TS_OK;
}
