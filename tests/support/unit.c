#include "tests/support/unit.h"

int run_cases(const char *group, const void *cases, size_t count, size_t row_size, CMUnitTestFunction test)
{
    g_autofree struct CMUnitTest *tests = g_new(struct CMUnitTest, count);
    for (size_t i = 0; i < count; i++) {
        char *row = (char *)cases + i * row_size;
        tests[i] = (struct CMUnitTest){.name = *(const char **)row, .test_func = test, .initial_state = row};
    }
    return _cmocka_run_group_tests(group, tests, count, NULL, NULL);
}
