#include "mapping/base/time_parse.h"
#include "mapping/base/time_precision.h"
#include "tests/support/unit.h"

static const struct precision_case {
    const char *text, *format;
    bool is_precise;
} CASES[] = {{"2026-09-01 08:00:01", NULL, true},
             {"2026-09-01 08:00", NULL, true},
             {"2026-09-01 00:00:00.5", NULL, true},
             {"202609010830", NULL, true},
             {"1788220807", NULL, true},
             {"01/09/2026 08.30", "%d/%m/%Y %H.%M", true},
             {"2026-09-01", NULL, false},
             {"20260901", NULL, false},
             {"2026-09-01 08", NULL, false},
             {"2026090108", "%Y%m%d%H", false},
             {"2026-09-01 00:00:00", NULL, false},
             {"2026-09-01T00:00:00-05:00", NULL, false},
             {"1788220800", NULL, false}};

static void test_precision(void **state)
{
    const struct precision_case *c = *state;
    const time_zone *zone = NULL;
    ts_error err;
    assert_ok(zone_find("UTC", &zone, &err), &err);
    int64_t time_us = 0;
    assert_ok(time_parse(str_of(c->text), c->format, zone, &time_us, &err), &err);
    assert_int_equal(time_is_precise(str_of(c->text), c->format, zone, time_us), c->is_precise);
}

int main(void)
{
    return RUN_CASES(CASES, test_precision);
}
