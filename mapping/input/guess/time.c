/* Finds the time column, and its format if it needs one. */
#include "mapping/input/guess/guess.h"

#include "mapping/base/time_parse.h"
#include "mapping/input/row_plan.h"

enum { TRIED_VALUES = 2000 };

static const char *const TIME_NAMES[] = {
    "derivedtstamp",   "timestamp",  "eventtime*", "time", "ts",          "datetime",
    "collectortstamp", "occurredat", "createdat",  "时间", "*timestamp*", "*time",
    "*tstamp",         "date",       "dt",         "day",  "*时间",       "*日期",
    "*date",           "*at",        "*ts",        NULL};
static const char *const DUMP_TIME_NAMES[] = {"updatedat", "asof", "timestamp", "time",
                                              "dt",        "date", "snapshot*", NULL};
static const char *const CLOCK_NAMES[] = {"time", "clock", "*time", "时间", NULL};
static const char *const HOUR_NAMES[] = {"hour", "hr", "hh", "eventhour", "hourofday", "小时", NULL};

/* Day first and month first come in pairs, so that a sample which fits both can be refused. */
static const char *const DATE_FORMATS[] = {"%d/%m/%Y", "%m/%d/%Y", "%d-%m-%Y",
                                           "%m-%d-%Y", "%d/%m/%y", "%m/%d/%y"};
static const char *const CLOCK_FORMATS[] = {" %H:%M:%S", " %H:%M",       "",   " %I:%M:%S %p",
                                            " %I:%M %p", " %H:%M:%S.%f", " %H"};

typedef struct {
    size_t tried, read, future, midnight;
} trial;

/* Tries values from all over the column, as a sorted log may need its later days to tell day from month. */
static trial try_format(const guess *g, const sample_column *c, const char *format)
{
    trial t = {0};
    const uint32_t stride = c->values.count / TRIED_VALUES + 1;
    for (uint32_t i = 0; i < c->values.count && (t.read || t.tried < 20); i += stride, t.tried++) {
        int64_t time_us = 0;
        ts_error ignored;
        if (time_parse(c->values.texts[i], format, g->givens->zone, &time_us, &ignored) != TS_OK)
            continue;
        t.read++;
        t.future += time_us > g->givens->now_us + DAY_US;
        t.midnight +=
            zone_to_local(g->givens->zone, floor_divide(time_us, SECOND_US)) % (DAY_US / SECOND_US) == 0;
    }
    return t;
}

static bool fits(trial t)
{
    return t.read && t.read * 10 >= t.tried * 9;
}

typedef struct {
    const sample_column *column;
    const char *format, *rival; /* `rival` fits just as well */
    size_t score;
    bool is_date;
} time_choice;

static bool find_ordered_format(guess *g, time_choice *choice, trial *best)
{
    for (size_t i = 0; i < G_N_ELEMENTS(DATE_FORMATS) * G_N_ELEMENTS(CLOCK_FORMATS); i++) {
        g_autofree char *format = g_strconcat(DATE_FORMATS[i % G_N_ELEMENTS(DATE_FORMATS)],
                                              CLOCK_FORMATS[i / G_N_ELEMENTS(DATE_FORMATS)], NULL);
        const trial t = try_format(g, choice->column, format);
        if (!fits(t) || (choice->format && t.read < best->read))
            continue;
        choice->rival = t.read == best->read ? choice->format : NULL;
        choice->format = arena_copy(&g->memory, str_of(format)).data;
        *best = t;
    }
    return choice->format;
}

/* As a sign-up date does: it is the same in all of a user's rows, though users have several. */
static bool describes_the_user(const guess *g, const sample_column *c)
{
    if (!g->user || g->is_tags || g->user->values.count == g->user->filled)
        return false;
    g_autofree uint32_t *seen = g_new0(uint32_t, g->user->values.count); /* a value's number plus one */
    for (size_t row = 0; row < g->sample->row_count; row++) {
        const uint32_t user = sample_cell(g->user, row), time = sample_cell(c, row);
        if (user == TEXT_NONE || time == TEXT_NONE)
            continue;
        if (seen[user] && seen[user] != time + 1)
            return false;
        seen[user] = time + 1;
    }
    return true;
}

static time_choice judge_column(guess *g, const sample_column *c)
{
    time_choice choice = {.column = c, .format = g->givens->time_format};
    trial t = try_format(g, c, choice.format);
    if (!choice.format && fits(t) && fits(try_format(g, c, "%Y%m%d%H")) && c->bytes == c->filled * 10) {
        choice.format = "%Y%m%d%H";
        t = try_format(g, c, choice.format);
    }
    if (!fits(t) && (choice.format || !find_ordered_format(g, &choice, &t)))
        return choice;
    choice.is_date = t.midnight == t.read;
    const size_t rank = guess_name_rank(c, TIME_NAMES);
    const bool is_named_as_id = g_str_has_suffix(c->key, "id");
    const bool is_full = c->filled * 10 >= g->sample->row_count * 9;
    choice.score = 1 + rank * 2 + !strchr(c->name, '.') + (choice.is_date ? 0 : 100) +
                   (describes_the_user(g, c) ? 0 : 200) + (is_named_as_id ? 0 : 400) +
                   (t.future * 2 > t.read ? 0 : 800) + (is_full ? 1600 : 0);
    return choice;
}

static bool has_only(const sample_column *c, const char *pattern)
{
    g_autoptr(GRegex) wanted = g_regex_new(pattern, G_REGEX_RAW, 0, NULL);
    for (uint32_t i = 0; i < MIN(c->values.count, TRIED_VALUES); i++)
        if (!g_regex_match(wanted, c->values.texts[i].data, 0, NULL))
            return false;
    return c->filled;
}

/* A column of durations looks the same, so it has to be named as a time, or come straight after the date. */
static const sample_column *find_clock_column(const guess *g)
{
    const sample *s = g->sample;
    const sample_column *hour = NULL;
    for (const sample_column *c = s->columns; c < s->columns + s->column_count; c++) {
        if ((s->has_no_header ? c == g->time + 1 : guess_name_rank(c, CLOCK_NAMES) > 0) &&
            has_only(c, "^([01]?\\d|2[0-3]):\\d\\d(:\\d\\d(\\.\\d+)?)?( ?[AP]M)?$"))
            return c;
        if (!hour && guess_name_rank(c, HOUR_NAMES) && has_only(c, "^([01]?\\d|2[0-3])(:00)?$"))
            hour = c;
    }
    return hour;
}

static bool reads_date_and_clock(const guess *g, const char *format)
{
    g_autofree char *text =
        g_strconcat(g->time->values.texts[0].data, " ", g->clock->values.texts[0].data, NULL);
    return time_parse(str_of(text), format, g->givens->zone, &(int64_t){0}, &(ts_error){0}) == TS_OK;
}

static bool extend_format(guess *g, const char *date_format)
{
    for (size_t i = 0; i < G_N_ELEMENTS(CLOCK_FORMATS); i++) {
        g_autofree char *format = g_strconcat(date_format, CLOCK_FORMATS[i], NULL);
        if (reads_date_and_clock(g, format)) {
            g->time_format = arena_copy(&g->memory, str_of(format)).data;
            return true;
        }
    }
    return false;
}

/* A bare hour may have one digit, which only a format reads. */
static void find_clock(guess *g)
{
    static const char *const PLAIN_DATES[] = {"%Y-%m-%d", "%Y/%m/%d", "%Y%m%d", "%d.%m.%Y"};
    g->clock = find_clock_column(g);
    if (!g->clock)
        return;
    bool is_read = g->time_format ? extend_format(g, g->time_format)
                                  : strchr(g->clock->values.texts[0].data, ':') != NULL;
    for (size_t i = 0; !is_read && !g->time_format && i < G_N_ELEMENTS(PLAIN_DATES); i++)
        is_read = extend_format(g, PLAIN_DATES[i]);
    g->clock = is_read || reads_date_and_clock(g, g->time_format) ? g->clock : NULL;
}

static void read_times(guess *g)
{
    g_auto(buffer) text = {0};
    g->times = ARENA_NEW(&g->memory, int64_t, g->sample->row_count);
    g->first_us = NEVER_US;
    g->last_us = INT64_MIN;
    for (size_t row = 0; row < g->sample->row_count; row++) {
        ts_error ignored;
        text.size = 0;
        buffer_add_str(&text, sample_text(g->time, row));
        buffer_add_byte(&text, ' ');
        buffer_add_str(&text, g->clock ? sample_text(g->clock, row) : STR(""));
        if (time_parse(buffer_str(&text), g->time_format, g->givens->zone, &g->times[row], &ignored) !=
            TS_OK) {
            g->times[row] = NEVER_US;
            continue;
        }
        g->first_us = MIN(g->first_us, g->times[row]);
        g->last_us = MAX(g->last_us, g->times[row]);
    }
}

static ts_status refuse(const guess *g, time_choice best, const sample_column *named, ts_error *err)
{
    int64_t time_us = 0;
    if (best.rival) {
        error_describe(err, TS_ERR_DATA, "times such as \"%s\" do not say which part is the month",
                       best.column->values.texts[0].data);
        error_hint(err, "add --time-format '%s' or --time-format '%s'", best.rival, best.format);
    } else if (named && named->filled &&
               time_parse(named->values.texts[0], g->givens->time_format, g->givens->zone, &time_us, err) !=
                   TS_OK) {
        error_prefix(err, "in the column %s, ", named->name);
        error_hint(err, "say how it is written with --time-format, or name another column with --time");
    } else {
        error_describe(err, TS_ERR_DATA, "no column looks like a time");
        error_hint(err, "name it with --time, and say how it is written with --time-format");
    }
    return TS_ERR_DATA;
}

ts_status guess_time(guess *g, ts_error *err)
{
    const sample *s = g->sample;
    const sample_column *given = NULL, *named = NULL;
    if (g->givens->time)
        TRY(guess_given_column(g, g->givens->time, &given, err));
    time_choice best = {0};
    for (const sample_column *c = s->columns; c < s->columns + s->column_count; c++) {
        g_auto(buffer) tag_name = {0};
        const bool may_be_time = *c->name && !guess_has_role(g, c) &&
                                 !tag_name_of_column(&tag_name, str_of(c->name)) &&
                                 (!g->is_tags || guess_name_rank(c, DUMP_TIME_NAMES));
        if (given ? c != given : !may_be_time)
            continue;
        if (given || guess_name_rank(c, TIME_NAMES) > (named ? guess_name_rank(named, TIME_NAMES) : 0))
            named = c;
        const time_choice choice = judge_column(g, c);
        if (choice.score > best.score)
            best = choice;
    }
    if (!best.score || best.rival)
        return g->is_tags && !given && !best.rival ? TS_OK : refuse(g, best, named, err);
    g->time = best.column;
    g->time_format = best.format;
    if (best.is_date)
        find_clock(g);
    read_times(g);
    return g->first_us == NEVER_US ? refuse(g, (time_choice){0}, NULL, err) : TS_OK;
}
