#include "mapping/base/calendar.h"
#include "tests/support/unit.h"

static void test_dates_agree_with_glib(void **state)
{
    (void)state;
    enum { JULIAN_DAY_OF_1970 = 719163 };
    for (int64_t days = -150000; days < 160000; days++) {
        GDate expected;
        g_date_clear(&expected, 1);
        g_date_set_julian(&expected, (guint32)(days + JULIAN_DAY_OF_1970));
        const civil_date date = date_from_days(days);
        assert_int_equal(date.year * 10000 + date.month * 100 + date.day,
                         g_date_get_year(&expected) * 10000 + g_date_get_month(&expected) * 100 +
                             g_date_get_day(&expected));
        assert_int_equal(date_to_days(date), days);
    }
}

static const struct local_case {
    const char *name, *zone;
    civil_date date;
    int64_t minutes;
    const char *expected;
} LOCAL_CASES[] = {
    {"UTC", "UTC", {2026, 9, 1}, 0, "2026-09-01T00:00:00Z"},
    {"an offset", "-03:30", {1969, 12, 31}, 90, "1969-12-31T01:30:00-03:30"},
    {"a skipped time moves on", "Europe/Berlin", {2026, 3, 29}, 150, "2026-03-29T03:30:00+02:00"},
    {"just after the gap", "Europe/Berlin", {2026, 3, 29}, 180, "2026-03-29T03:00:00+02:00"},
    {"a repeated time is its first", "Europe/Berlin", {2026, 10, 25}, 150, "2026-10-25T02:30:00+02:00"},
    {"just after the repeat", "America/New_York", {2026, 11, 1}, 120, "2026-11-01T02:00:00-05:00"},
};

static void test_local_time(void **state)
{
    const struct local_case *c = *state;
    const time_zone *zone = NULL;
    ts_error err = {0};
    assert_ok(zone_find(c->zone, &zone, &err), &err);
    const int64_t seconds = zone_to_epoch(zone, date_to_days(c->date) * 86400 + c->minutes * 60);
    const time_text written = time_text_of(seconds * SECOND_US, zone);
    assert_string_equal(written.text, c->expected);
}

static const char *const NOT_ZONES[] = {"UTC+8", "Asia/Shangai", "/etc/localtime", "../UTC", ""};

static void test_not_a_zone(void **state)
{
    const time_zone *zone = NULL;
    ts_error err = {0};
    assert_int_equal(zone_find(*(const char **)*state, &zone, &err), TS_ERR_CONFIG);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_dates_agree_with_glib)};
    return cmocka_run_group_tests(tests, NULL, NULL) + RUN_CASES(LOCAL_CASES, test_local_time) +
           RUN_CASES(NOT_ZONES, test_not_a_zone);
}
