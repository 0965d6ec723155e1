/* What every unit test includes: cmocka, and a way to run each row of a table as a test. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "mapping/base/error.h"
#include "mapping/base/str.h"

/* Runs `test` once for each row of `cases`, which it gets as *state. A row starts with `const char *name`.
 * Returns the number of failures. */
#define RUN_CASES(cases, test) run_cases(#cases, (cases), G_N_ELEMENTS(cases), sizeof *(cases), (test))
int run_cases(const char *group, const void *cases, size_t count, size_t row_size, CMUnitTestFunction test);

/* Fails with the error's text unless the call gives TS_OK. */
#define assert_ok(call, err)                                                                                 \
    do {                                                                                                     \
        if ((call) != TS_OK)                                                                                 \
            fail_msg("%s: %s (%s)", #call, (err)->message, (err)->cause);                                    \
    } while (0)

#define assert_str_equal(actual, expected)                                                                   \
    do {                                                                                                     \
        const str actual_str = (actual);                                                                     \
        if (!str_equal(actual_str, str_of(expected)))                                                        \
            fail_msg("\"%.*s\" is not \"%s\"", STR_ARG(actual_str), (expected));                             \
    } while (0)
