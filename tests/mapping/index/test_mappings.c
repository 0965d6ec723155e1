#include "tests/support/unit.h"

#include "mapping/index/mappings.h"

static const tag EXISTING[] = {
    {.name = "usage.orders_i", .type = VALUE_INTEGER},
    {.name = "usage.app_time_i", .type = VALUE_INTEGER, .shape = SHAPE_KEYED},
    {.name = "funnel.buy_s.step_s", .type = VALUE_STRING},
};

static const struct fit_case {
    const char *name;
    tag wanted;
    mappings_fit fit;
} CASES[] = {
    {"a known tag", {.name = "usage.orders_i", .type = VALUE_INTEGER}, MAPPINGS_COMPLETE},
    {"a value becomes a list",
     {.name = "funnel.buy_s.step_s", .type = VALUE_STRING, .shape = SHAPE_LIST},
     MAPPINGS_COMPLETE},
    {"a new tag", {.name = "usage.spend_d", .type = VALUE_DOUBLE}, MAPPINGS_LACKING},
    {"a new namespace", {.name = "crm.age_i", .type = VALUE_INTEGER}, MAPPINGS_LACKING},
    {"a value gains keys",
     {.name = "usage.orders_i", .type = VALUE_INTEGER, .shape = SHAPE_KEYED},
     MAPPINGS_CLASHING},
    {"a value loses its keys", {.name = "usage.app_time_i", .type = VALUE_INTEGER}, MAPPINGS_CLASHING},
    {"a parent becomes a value", {.name = "funnel.buy_s", .type = VALUE_STRING}, MAPPINGS_CLASHING},
    {"a value becomes a parent", {.name = "usage.orders_i.paid_i", .type = VALUE_INTEGER}, MAPPINGS_CLASHING},
};

static void test_fit(void **state)
{
    const struct fit_case *c = *state;
    json_auto_t *existing = mappings_of_tags(EXISTING, G_N_ELEMENTS(EXISTING));
    json_auto_t *wanted = mappings_of_tags(&c->wanted, 1);
    assert_int_equal(mappings_compare(existing, wanted), c->fit);
}

static void the_mark_belongs_to_one_name(G_GNUC_UNUSED void **state)
{
    json_auto_t *mappings = mappings_initial("shop", "store-1");
    assert_string_equal(mappings_store_id(mappings, "shop"), "store-1");
    assert_null(mappings_store_id(mappings, "other"));
    assert_null(mappings_store_id(NULL, "shop"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_mark_belongs_to_one_name)};
    return RUN_CASES(CASES, test_fit) + cmocka_run_group_tests(tests, NULL, NULL);
}
