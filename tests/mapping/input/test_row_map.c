/* From text to rows: layout, binding and mapping together. */
#include "mapping/base/json_writer.h"
#include "mapping/base/take.h"
#include "mapping/input/row_map.h"
#include "tests/support/config_fixture.h"
#include "tests/support/unit.h"

#define EVENTS "user: u, time: t"
#define AMOUNT EVENTS ", fields: {n: double}"
#define TAGS "kind: tags, user: u"
#define T "1000000000"
#define ROW "7@" T " \"app\" null"

/* A row is "USER@SECONDS values", a skipped one "-", and a rejected one or a refused file "!CAUSE". */
static const struct map_case {
    const char *name, *source, *text, *rows;
} CASES[] = {
    {"names in any case and order", EVENTS, "\xEF\xBB\xBF T , U \r\n" T ",7\r\n", ROW},
    {"a title above the header", EVENTS, "Report, September\n,,\nsep=;\nu;t\n7;" T "\n", ROW},
    {"pipes", EVENTS, "x,y|u|t\n1,2|7|" T, ROW},
    {"lone carriage returns", EVENTS, "u,t\r7," T "\r", ROW},
    {"no header", EVENTS ", columns: [t, u]", T "\t7\n", ROW},
    {"the given columns as a header after all", EVENTS ", columns: [t, u]", "U,T\n7," T "\n", ROW},
    {"the header again", EVENTS, "u,t\n\xEF\xBB\xBFu,t\nU,T\n7," T "\n", ROW},
    {"another header", EVENTS, "u,t\nt,u\n", "header"},
    {"a delimiter at the end", EVENTS, "u,t,\n7," T "\n7," T ",,\n", ROW "; " ROW},
    {"short and long rows", AMOUNT, "u,t,n\n7," T "\n7," T ",1,5\n",
     "!it has 2 cells for 3 columns; !it has 4 cells for 3 columns"},
    {"a missing column", EVENTS, "u,time\n", "!there is no column \"t\""},
    {"a column twice", EVENTS, "u,t,u\n", "!2 columns are named \"u\""},
    {"no user", EVENTS, "u,t\n," T "\nNULL,x\n\\N," T, "-; -; -"},
    {"a dataframe's id", EVENTS, "u,t\n7.0," T, ROW},
    {"a row key", EVENTS ", user_format: rowkey", "u,t\n70000000," T "\n7," T,
     ROW "; !\"7\" is not a row key, such as FF000000"},
    {"decimal commas", AMOUNT, "u;t;n\n7;" T ";1,5\n7;" T ";NA\n", ROW " 1.5; " ROW " null"},
    {"a bad field", AMOUNT, "u,t,n\n7," T ",x\n7," T ",2\n",
     ROW " null !n: \"x\" is not a number; " ROW " 2.0"},
    {"two bad fields around a good one", EVENTS ", fields: {a: integer, b: integer, c: double}",
     "u,t,a,b,c\n7," T ",1.5,2,inf\n",
     ROW " null 2 null !a: \"1.5\" is not a whole number !c: \"inf\" is not a number"},
    {"a placeholder is missing only in a number", EVENTS ", fields: {n: double, s: string}",
     "u,t,n,s\n7," T ",n/a,n/a\n", ROW " null \"n/a\""},
    {"an ambiguous amount", AMOUNT, "u;t;n\n7;" T ";1.234\n",
     ROW " null !n: \"1.234\" could have a decimal mark or a thousands mark"},
    {"a computed field that fails", EVENTS ", fields: {n: {type: double, expr: a * 2}}",
     "u,t,a\n7," T ",x\n7," T ",NaN\n", ROW " null !n: \"x\" is not a number; " ROW " null"},
    {"a fallback hides junk, but no ambiguous amount",
     EVENTS ", fields: {n: {type: double, expr: 'coalesce(a * 2, 0)'}}", "u;t;a\n7;" T ";x\n7;" T ";1.234\n",
     ROW " 0.0; " ROW " null !n: \"1.234\" could have a decimal mark or a thousands mark"},
    {"a bad field in a row with no id", AMOUNT ", id: i", "u,t,n,i\n7," T ",x,\n", "!its id is empty"},
    {"headers where the time is no cell", "user: u, time: {expr: \"'" T "'\"}, fields: {n: double}",
     "u,n\nU,N\n7,1\nn,u\n", ROW " 1.0; header"},
    {"where on a placeholder", AMOUNT ", where: n > 1", "u,t,n\n7," T ",NaN\n", "-"},
    {"where that holds despite a bad cell", AMOUNT ", where: not n > 1", "u,t,n\n7," T ",x\n",
     ROW " null !n: \"x\" is not a number"},
    {"a placeholder clears no imported tag", TAGS, "u,crm.out_i\n7,NaN\n",
     "7@0 crm.out_i=? !crm.out_i: \"NaN\" is not a number"},
    {"a placeholder skips no imported row", TAGS ", where: n > 1", "u,n,crm.out_i\n7,-,1\n",
     "!\"-\" is not a number"},
    {"date and clock", "user: u, time: [d, c]", "u,d,c\n7,2001-09-09,1:46:40\n7,2001-09-09,\n",
     ROW "; !the time of day is empty"},
    {"event and session", EVENTS ", event: e, session: s", "u,t,e,s\n7," T ", pay ,5.0\n7," T ",,NULL\n",
     "7@" T " \"pay\" \"5\"; 7@" T " null null"},
    {"where", AMOUNT ", where: n > 1", "u,t,n\n7," T ",2\n7,never,1\n7," T ",x\n",
     ROW " 2.0; -; !\"x\" is not a number"},
    {"a pattern that gives up keeps no row", EVENTS ", where: \"not a matches '^(a+)+$|z'\"",
     "u,t,a\n7," T ",aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa!z\n",
     "!a regular expression ran past its limit of steps"},
    {"an empty id", EVENTS ", id: i", "u,t,i\n7," T ",\n", "!its id is empty"},
    {"computed columns",
     "user: {expr: 'coalesce(u, d)'}, time: {expr: \"extract(file, 'dt=([^/]*)')\"}, fields: {n: {type: "
     "integer, expr: ms / 1000}}",
     "u,d,ms\n,x,2000\n", "x@999993600 \"app\" null 2"},
    {"JSON paths", "user: a.u, time: t, fields: {n: {type: double, column: l.1.n}}",
     "{\"a\":{\"u\":1234567890123456789},\"t\":" T ",\"l\":[0,{\"n\":\"2\"}]}\n{\"a.u\":7,\"t\":" T "}\n{}",
     "1234567890123456789@" T " \"app\" null 2.0; " ROW " null; -"},
    {"a user that is an object", EVENTS, "{\"u\":{\"id\":7},\"t\":" T "}",
     "!the user {\"id\":7} is not an id"},
    {"a JSON array", EVENTS, "[\n {\"u\":7}]", "!it is JSON, but not one object a line"},
    {"UTF-16", EVENTS, "\xFF\xFEu", "!it is in UTF-16"},
    {"an access log that starts in mid-line", "user: address, time: time",
     "1.1\" 200 5\n7 - - [09/Sep/2001:01:46:40 +0000] \"GET / HTTP/1.1\" 200 5\n",
     "!it is not in the common or combined log format; " ROW},
    {"imported tags", TAGS, "u,cf:crm.agei,CRM.CITY_S,note,crm.x_d\n7,TRUE,Köln,hi,\n7,2001-09-09,,,x\n",
     "7@0 crm.age_i=1 crm.city_s=\"Köln\" crm.x_d=null; 7@0 crm.age_i=999993600 crm.city_s=null crm.x_d=? "
     "!crm.x_d: "
     "\"x\" is not a number"},
    {"a fraction is no epoch", TAGS, "u,crm.n_i\n7," T ".5\n",
     "7@0 crm.n_i=? !crm.n_i: \"" T ".5\" is not a whole number"},
    {"imported tags in JSON", TAGS, "{\"u\":7,\"crm\":{\"age_i\":3,\"city_s\":null,\"l_s\":[1]}}",
     "7@0 crm.age_i=3 crm.city_s=null crm.l_s=? !crm.l_s: an imported tag is one value, not [1]"},
    {"another header among tags", TAGS, "u,crm.a_s\ncrm.a_s,u\n", "header"},
    {"cells that only happen to be names", EVENTS, "u,t,a,b\nu,t,1,2\n", "!\"t\" is not a time"},
    {"a row of totals", TAGS, "u,crm.n_i\nTotal,3\n", "!it is a row of totals, not a user"},
    {"names as words", "user: user_id, time: größe", "User ID,GRÖßE\n7," T, ROW},
    {"no tag columns", TAGS, "u,age\n", "!no column is named like a tag"},
    {"one tag twice", TAGS, "u,crm.age_i,cf:crm.agei\n", "!two columns set the tag crm.age_i"},
};

static void spell_row(GString *out, const row_mapper *m, row_outcome outcome)
{
    g_string_append(out, out->len ? "; " : "");
    if (outcome != ROW_KEPT) {
        g_string_append(out, outcome == ROW_OTHER_HEADER ? "header" : outcome == ROW_REJECTED ? "!" : "-");
        g_string_append(out, outcome == ROW_REJECTED ? m->problem.message : "");
        return;
    }
    g_string_append_printf(out, "%.*s@%" G_GINT64_FORMAT, STR_ARG(m->row.user), m->row.time_us / SECOND_US);
    for (size_t i = 0; i < m->row.value_count; i++) {
        g_auto(buffer) text = {0};
        json_write_value(&text, m->row.values[i]);
        g_string_append_printf(
            out, " %s%s%s", m->row.tags ? imported_tag(m->plan->imports, m->row.tags[i])->name : "",
            m->row.tags ? "=" : "", value_is_unreadable(m->row.values[i]) ? "?" : buffer_text(&text));
    }
    if (m->cells_rejected && m->row.tags)
        g_string_append_printf(out, " !%s", m->problem.message);
    for (size_t i = 0; i < m->cells_rejected && !m->row.tags; i++)
        g_string_append_printf(out, " !%s", m->bad_cells[i].why.message);
}

/* Returns the last row's fingerprint. */
static uint64_t map(const char *source, const char *text, GString *out)
{
    g_autofree char *yaml = g_strdup_printf("name: t\nsources:\n  app: {%s}\n", source);
    g_autoptr(config) c = config_fixture(yaml);
    const layout_hints hints = layout_hints_of(c->definitions->sources);
    g_auto(layout) l = {0};
    g_auto(imported_tags) imports = {0};
    g_auto(row_plan) plan = {.definitions = c->definitions,
                             .imports = &imports,
                             .source = c->definitions->sources,
                             .layout = &l,
                             .file = "dt=2001-09-09/a.csv"};
    ts_error err;
    if (layout_detect(str_of(text), true, &hints, &l, &err) != TS_OK ||
        row_plan_bind(&plan, NULL, &err) != TS_OK) {
        g_string_append_printf(out, "!%s", err.message);
        return 0;
    }
    g_auto(scanner) s = {.trims = true};
    g_auto(row_mapper) m = {0};
    row_mapper_init(&m, &plan);
    for (scanner_start(&s, l.dialect, str_after(str_of(text), l.body_offset), l.body_line);
         scanner_next(&s);) {
        const row_outcome outcome = row_map(&m, &s);
        if (outcome != ROW_HEADER)
            spell_row(out, &m, outcome);
    }
    return m.row.fingerprint;
}

static void test_case(void **state)
{
    const struct map_case *c = *state;
    g_autoptr(GString) rows = g_string_new("");
    map(c->source, c->text, rows);
    assert_string_equal(rows->str, c->rows);
}

static const struct same_case {
    const char *name, *text;
    bool is_same;
} SAME_CASES[] = {
    {"another order, delimiter and case", "B;T;A;U\r\n\"y\";" T "; x;7\r\n", true},
    {"an index column with no name", ",u,t,a,b\n0,7," T ",x,y\n", true},
    {"an empty column", "u,t,a,b,c\n7," T ",x,y,\n", true},
    {"JSON", "{\"b\":\"\\u0079\",\"u\":7,\"t\":" T ",\"a\":\"x\",\"c\":null}", true},
    {"a cell that is not kept", "u,t,a,b\n7," T ",x,z\n", false},
    {"cells swapped", "u,t,a,b\n7," T ",y,x\n", false},
};

static void test_same_row(void **state)
{
    const struct same_case *c = *state;
    g_autoptr(GString) rows = g_string_new("");
    const uint64_t original = map(EVENTS, "u,t,a,b\n7," T ",x,y\n", rows);
    assert_int_equal(map(EVENTS, c->text, rows) == original, c->is_same);
    assert_string_equal(rows->str, ROW "; " ROW);
}

int main(void)
{
    return RUN_CASES(CASES, test_case) + RUN_CASES(SAME_CASES, test_same_row);
}
