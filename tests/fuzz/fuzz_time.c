/* The input is a time or a number, and may go on with a line that is a time_format. */
#include "mapping/base/number_parse.h"
#include "mapping/base/time_parse.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void check_time(str text, const char *format)
{
    const time_zone *zone = NULL, *utc = NULL;
    ts_error err;
    int64_t time_us = 0, again_us = 0;
    if (zone_find("America/New_York", &zone, &err) != TS_OK || zone_find("UTC", &utc, &err) != TS_OK)
        g_error("%s", err.message);
    date_memo none = {0};
    const bool is_usual = !format && time_parse_usual(&none, text, zone, &again_us);
    const bool is_time = time_parse(text, format, zone, &time_us, &err) == TS_OK;
    g_assert(!is_usual || (is_time && time_us == again_us));
    if (!is_time)
        return;
    const int year = date_from_days(floor_divide(time_us, DAY_US)).year;
    const time_text written = time_text_of(time_us, utc);
    const bool is_read_again = time_parse(str_of(written.text), NULL, zone, &again_us, &err) == TS_OK;
    g_assert(year < 1 || year > 9999 || (is_read_again && again_us == time_us));
}

static void check_number(str text, number_style style)
{
    value whole, real;
    ts_error err;
    const bool is_real = number_parse_styled(text, VALUE_DOUBLE, style, &real, &err) == TS_OK;
    if (number_parse_styled(text, VALUE_INTEGER, style, &whole, &err) == TS_OK && whole.kind != VALUE_MISSING)
        g_assert(is_real ? real.real == (double)whole.integer : !style.is_stated);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const char *bytes = (const char *)data, *line_end = size ? memchr(bytes, '\n', size) : NULL;
    const str text = {bytes, line_end ? (size_t)(line_end - bytes) : size};
    g_autofree char *format = line_end ? g_strndup(line_end + 1, size - text.size - 1) : NULL;
    ts_error err;
    if (!format || time_format_check(format, &err) == TS_OK)
        check_time(text, format);
    check_number(text, (number_style){size % 2 ? '.' : ',', size % 3 == 0, size % 5 < 2});
    return 0;
}
