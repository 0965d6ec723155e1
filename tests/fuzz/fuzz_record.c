/* Any bytes are refused as a record, or give a profile and a verdict, and pack to bytes that give the same
 * one. */
#include "mapping/compute/suppress/heard.h"
#include "mapping/compute/tags/profile.h"
#include "mapping/timeline/links.h"
#include "tests/support/config_fixture.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* The sources get the numbers 1 to 4, in this order. */
static const char YAML[] =
    "name: fuzz\n"
    "sources:\n"
    "  app: {user: u, time: t, event: e, fields: {amount: double, item: string, n: integer},\n"
    "        aliases: {device: d}}\n"
    "  club: {user: u, time: t, kind: tags, aliases: {device: d}}\n"
    "  crm: {user: u, time: t, kind: tags, snapshot: true}\n"
    "  orders: {user: u, time: t, id: k, fields: {amount: double}}\n"
    "funnels: {buy: {steps: [view, pay], within: 1d}}\n"
    "tags:\n"
    "  a.n_i: sum(n) over 30d\n"
    "  a.spend_d: sum(amount) by date\n"
    "  a.item_s: top2(item)\n"
    "  a.seconds_i: session_seconds()\n"
    "  a.both_d: crm.age_i + crm.score_d\n"
    "  a.pro_i: crm.plan_s like 'p%'\n"
    "suppress: crm.plan_s = 'out' or crm.age_i < 18 or a.n_i > 0\n";

static record *bench;
static profiler *tagger;
static suppress_judge *judge;
static heard_finder *heard;

static void start(void)
{
    static config *c;
    ts_error err;
    catalog *stored = catalog_new("id");
    if (config_parse(str_of(YAML), "f", "/", &c, NULL, &err) != TS_OK ||
        catalog_adopt(stored, c->definitions, &err) != TS_OK)
        g_error("%s", err.message);
    stored_source_append_word(catalog_source(stored, 0), STR("view"));
    for (size_t i = 1; i <= 2; i++) {
        stored_source *source = catalog_source(stored, i);
        stored_source_append_column(source, "crm.age_i", "", VALUE_INTEGER, false);
        stored_source_append_column(source, "crm.score_d", "", VALUE_DOUBLE, false);
        stored_source_append_column(source, "crm.plan_s", "", VALUE_STRING, false);
        for (int day = 0; day < 4; day++)
            stored_source_append_dump(source, day * DAY_US, day == 3 ? DUMP_HELD : DUMP_COMPLETE);
    }
    g_assert_true(catalog_adopt(stored, c->definitions, &err) == TS_OK);
    bench = record_new(stored);
    tagger = profiler_new(c->definitions);
    const suppress_rule *rule = suppress_rule_of_text(c->definitions, c->suppress_text, 0);
    judge = judge_new(rule);
    heard = heard_finder_new(rule, judge);
}

static void write_document(buffer *out)
{
    profile user;
    timeline *t = record_timeline(bench);

    profile_compute(tagger, t, 5 * DAY_US, &user);
    if (user.exists)
        profile_write(tagger, &user, out);
}

static void write_letters(void)
{
    static user_links links;
    static division owners;
    g_auto(buffer) mail = {0};
    size_t count = 0;
    if (bench->holder == HOLDER_USER) {
        links_find(&links, bench, NOT_ERASED);
        links_write(&links, bench, NOT_ERASED, &mail);
        return;
    }
    division_make(&owners, bench, NULL, 0, (erasure){0});
    const heard_value *values = heard_find(heard, &owners, 5 * DAY_US, &count);
    division_drop_erased(&owners);
    division_write(&owners, values, count, &mail);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (!bench)
        start();
    ts_error err;
    const str given = {(const char *)data, size};
    const str name = record_holder_of(given) == HOLDER_USER ? STR("7") : STR("device:d");
    record_latest_owner_of(given);
    if (record_load(bench, name, given, &err) != TS_OK)
        return 0;
    g_auto(buffer) packed = {0};
    g_auto(buffer) first = {0};
    g_auto(buffer) second = {0};
    judge_and_keep(judge, record_timeline(bench), NULL, 5 * DAY_US, (erasure){.time_us = NOT_ERASED});
    record_header_pack(&packed, (record_header){0});
    record_pack(bench, &packed);
    write_document(&first);
    g_assert_true(record_load(bench, name, buffer_str(&packed), &err) == TS_OK);
    write_document(&second);
    g_assert_true(str_equal(buffer_str(&first), buffer_str(&second)));
    write_letters();
    record_trim(bench, DAY_US, &(spared_data){0});
    record_erase(bench, 2 * DAY_US);
    return 0;
}
