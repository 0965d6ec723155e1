#include "mapping/lang/date_parts.h"

#include <pthread.h>

enum { DATE_SIZE = 10, MONTH_SIZE = 7, TABLED_DAYS = 48000 };

static char *write_date(char *text, int64_t day)
{
    const civil_date date = date_from_days(day);
    unsigned digits = (unsigned)date.year * 10000 + (unsigned)(date.month * 100 + date.day);
    for (int i = DATE_SIZE - 1; i >= 0; i--) {
        const bool is_dash = i == 4 || i == MONTH_SIZE;
        text[i] = (char)(is_dash ? '-' : '0' + digits % 10);
        digits /= is_dash ? 1 : 10;
    }
    return text;
}

/* Dates in the usual range are written once, so that asking for one costs neither time nor scratch memory. */
static char dates[TABLED_DAYS][DATE_SIZE];

static void write_dates(void)
{
    for (int i = 0; i < TABLED_DAYS; i++)
        write_date(dates[i], i);
}

value date_value(int64_t day, expr_op part, arena *memory)
{
    static pthread_once_t written = PTHREAD_ONCE_INIT;
    const size_t size = part == EXPR_MONTH ? MONTH_SIZE : DATE_SIZE;
    day = part == EXPR_WEEK ? monday_of(day) : day;
    if (day < 0 || day >= TABLED_DAYS)
        return value_string((str){write_date(arena_alloc(memory, DATE_SIZE), day), size});
    pthread_once(&written, write_dates);
    return value_string((str){dates[day], size});
}
