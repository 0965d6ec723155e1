#include "mapping/base/time_parse.h"
#include "tests/support/unit.h"

/* Text with no offset is in Shanghai, eight hours ahead. `utc` is NULL if the text is refused. */
static const struct time_case {
    const char *text, *format, *utc, *complaint;
} CASES[] = {
#define READS(text, utc)                                                                                     \
    {                                                                                                        \
        text, NULL, utc, NULL                                                                                \
    }
#define REFUSED(text, complaint)                                                                             \
    {                                                                                                        \
        text, NULL, NULL, complaint                                                                          \
    }
    READS("2018-09-04 12:30:45", "2018-09-04T04:30:45Z"),
    READS("2018-09-04T12:30:45Z", "2018-09-04T12:30:45Z"),
    READS("2018-09-04T12:30:45.123456789Z", "2018-09-04T12:30:45.123456Z"),
    READS("2018-09-04 12:30:45,5", "2018-09-04T04:30:45.500Z"),
    READS("2018-09-04T12:30:45-05:30", "2018-09-04T18:00:45Z"),
    READS("2018-09-04 12:30:45+00", "2018-09-04T12:30:45Z"),
    READS("2018-09-04 12:30:45.000 UTC", "2018-09-04T12:30:45Z"),
    READS("2018-09-04 12:30:45 +0200 CEST", "2018-09-04T10:30:45Z"),
    READS("2018-09-04T12:30+02:00[Europe/Paris]", "2018-09-04T10:30:00Z"),
    READS("2018-09-04 12:30 GMT+9", "2018-09-04T03:30:00Z"),
    READS(" 2018/9/4 9:05 ", "2018-09-04T01:05:00Z"),
    READS("2018-09-04 12:05 AM", "2018-09-03T16:05:00Z"),
    READS("2018-09-04 1:05:00 pm", "2018-09-04T05:05:00Z"),
    READS("2014-12-06 02", "2014-12-05T18:00:00Z"),
    READS("2018-09-04", "2018-09-03T16:00:00Z"),
    READS("2018-09-04T24:00:00Z", "2018-09-05T00:00:00Z"),
    READS("2016-12-31T23:59:60Z", "2017-01-01T00:00:00Z"),
    READS("1961-04-12T06:07:00Z", "1961-04-12T06:07:00Z"),
    READS("20180904", "2018-09-03T16:00:00Z"),
    READS("20180904T123045Z", "2018-09-04T12:30:45Z"),
    READS("201809041230", "2018-09-04T04:30:00Z"),
    READS("20180904123045", "2018-09-04T04:30:45Z"),
    READS("2018年9月4日 12:30", "2018-09-04T04:30:00Z"),
    READS("04.09.2018 12:30", "2018-09-04T04:30:00Z"),
    READS("04/Sep/2018:12:30:45 -0700", "2018-09-04T19:30:45Z"),
    READS("Tue, 04 Sep 2018 12:30:45 GMT", "2018-09-04T12:30:45Z"),
    READS("September 4, 2018 12:30 PM", "2018-09-04T04:30:00Z"),
    READS("Tue Sep  4 12:30:45 UTC 2018", "2018-09-04T12:30:45Z"),
    READS("Tue Sep 04 2018 12:30:45 GMT+0200 (Central European Summer Time)", "2018-09-04T10:30:45Z"),
    READS("1536064245", "2018-09-04T12:30:45Z"),
    READS("1536064245.25", "2018-09-04T12:30:45.250Z"),
    READS("1536064245123", "2018-09-04T12:30:45.123Z"),
    READS("1536064245123.0", "2018-09-04T12:30:45.123Z"),
    READS("1536064245123456", "2018-09-04T12:30:45.123456Z"),
    READS("1536064245123456789", "2018-09-04T12:30:45.123456Z"),
    READS("1.536064245E9", "2018-09-04T12:30:45Z"),
    READS("315532800", "1980-01-01T00:00:00Z"),
    READS("946684800000", "2000-01-01T00:00:00Z"),
    REFUSED("315532799", "not a time"),
    REFUSED("4133980800", "not a time"),
    REFUSED("1.53606E+09", "not a time"),
    REFUSED("43347.5", "not a time"),
    REFUSED("0", "not a time"),
    REFUSED("-1536064245", "not a time"),
    REFUSED("03/04/2026", "which part is the month"),
    REFUSED("25/04/2026 10:00", "which part is the month"),
    REFUSED("2018-09-04 12:30:45 CST", "not a time"),
    REFUSED("2018-09-04 12:30:45 and more", "not a time"),
    REFUSED("2018-09-04 12:30:45+25:00", "not a time"),
    REFUSED("2018-09-04 12:", "not a time"),
    REFUSED("2018-02-29 00:00:00", "exists"),
    REFUSED("2018-09-04 24:00:01", "exists"),
    REFUSED("2018-09-04 13:00 PM", "exists"),
    REFUSED("0000-00-00 00:00:00", "exists"),
    REFUSED(" ", "empty"),
    {"03/04/2026 7:05", "%d/%m/%Y %H:%M", "2026-04-02T23:05:00Z", NULL},
    {"3/4/26 07:05:01.25 PM", "%-m/%-d/%y %I:%M:%S.%f %p", "2026-03-04T11:05:01.250Z", NULL},
    {"2018090412", "%Y%m%d%H", "2018-09-04T04:00:00Z", NULL},
    {"2018-247 12:30:45 +01:00", "%Y-%j %T %z", "2018-09-04T11:30:45Z", NULL},
    {"86400", "%s", "1970-01-02T00:00:00Z", NULL},
    {"2018-366", "%Y-%j", NULL, "exists"},
    {"03/04/2026 7:05:09", "%d/%m/%Y %H:%M", NULL, "does not fit"},
    {"2018-09-04 12:30 EST", "%F %R %Z", NULL, "does not fit"},
};

static const time_zone *zone_named(const char *name)
{
    const time_zone *zone = NULL;
    ts_error err;
    assert_ok(zone_find(name, &zone, &err), &err);
    return zone;
}

static void test_spelling(void **state)
{
    const struct time_case *c = *state;
    ts_error err = {0};
    int64_t time_us = 0;
    const ts_status status =
        time_parse(str_of(c->text), c->format, zone_named("Asia/Shanghai"), &time_us, &err);
    assert_int_equal(status, c->utc ? TS_OK : TS_ERR_DATA);
    static date_memo last;
    int64_t quick_us = 0;
    if (time_parse_usual(&last, str_of(c->text), zone_named("Asia/Shanghai"), &quick_us) && !c->format)
        assert_true(c->utc && quick_us == time_us);
    if (c->utc)
        assert_string_equal(time_text_of(time_us, zone_named("UTC")).text, c->utc);
    else
        assert_non_null(strstr(err.message, c->complaint));
}

static void test_the_quick_way_agrees_on_every_damaged_clock(void **state)
{
    (void)state;
    const time_zone *zone = zone_named("UTC");
    date_memo last = {0};
    size_t agreed = 0;
    for (size_t at = 11; at < 19; at++)
        for (int byte = 0; byte < 256; byte++) {
            char text[] = "2026-09-01 23:59:59";
            text[at] = (char)byte;
            int64_t quick_us = 0, time_us = 0;
            if (!time_parse_usual(&last, (str){text, 19}, zone, &quick_us))
                continue;
            assert_int_equal(time_parse((str){text, 19}, NULL, zone, &time_us, &(ts_error){0}), TS_OK);
            assert_int_equal(quick_us, time_us);
            agreed++;
        }
    assert_int_equal(agreed, 3 + 4 + 1 + 6 + 10 + 1 + 6 + 10);
}

static void test_reads_what_glib_writes(void **state)
{
    (void)state;
    static const char *const FORMATS[] = {
        "%FT%T%:z", "%d/%b/%Y:%T %z", "%Y/%-m/%-d %-I:%M:%S %p %z", "%Y%m%dT%H%M%S%z", "%a, %d %B %Y %T %z",
        "%s",       "%s000"};
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    g_autoptr(GTimeZone) rules = g_time_zone_new_identifier("America/St_Johns");
    for (size_t i = 0; i < 5000; i++) {
        const int64_t seconds = g_rand_int_range(random, 315532800, INT32_MAX);
        g_autoptr(GDateTime) utc = g_date_time_new_from_unix_utc(seconds);
        g_autoptr(GDateTime) local = g_date_time_to_timezone(utc, rules);
        g_autofree char *text = g_date_time_format(local, FORMATS[i % G_N_ELEMENTS(FORMATS)]);
        ts_error err;
        int64_t time_us = 0;
        assert_ok(time_parse(str_of(text), NULL, zone_named("UTC"), &time_us, &err), &err);
        assert_int_equal(time_us, seconds * SECOND_US);
    }
}

static void test_formats_that_cannot_work_are_refused(void **state)
{
    (void)state;
    ts_error err;
    assert_ok(time_format_check("%d/%m/%Y %I:%M %p", &err), &err);
    const char *const bad[] = {"%Y %Q", "%Y%", "dd/MM/yyyy", "%d/%m", "%F %I:%M"};
    for (size_t i = 0; i < G_N_ELEMENTS(bad); i++)
        assert_int_equal(time_format_check(bad[i], &err), TS_ERR_CONFIG);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_reads_what_glib_writes),
                                       cmocka_unit_test(test_the_quick_way_agrees_on_every_damaged_clock),
                                       cmocka_unit_test(test_formats_that_cannot_work_are_refused)};
    return RUN_CASES(CASES, test_spelling) + cmocka_run_group_tests(tests, NULL, NULL);
}
