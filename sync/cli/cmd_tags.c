#include "mapping/base/json_writer.h"
#include "sync/cli/output.h"

/* --json has all of them, whole. */
enum { VALUES_SHOWN = 3, VALUE_LETTERS = 16 };

static void write_values(buffer *out, const json_t *entry)
{
    const json_t *top = json_object_get(entry, "top");
    for (size_t i = 0; i < MIN(json_array_size(top), VALUES_SHOWN); i++) {
        const char *text = json_text_at(json_array_get(top, i), "value");
        g_autofree char *start = g_utf8_substring(text, 0, MIN(g_utf8_strlen(text, -1), VALUE_LETTERS));
        buffer_add_text(out, i ? ", " : "");
        buffer_add_text(out, start);
        buffer_add_text(out, strcmp(start, text) != 0 ? "…" : "");
    }
    buffer_add_text(out, json_array_size(top) > VALUES_SHOWN ? ", …" : "");
    if (json_is_number(json_object_get(entry, "min"))) {
        json_write_value(out, cli_value_of(json_object_get(entry, "min")));
        buffer_add_text(out, " to ");
        json_write_value(out, cli_value_of(json_object_get(entry, "max")));
    }
}

static void add_row(table *t, const json_t *entry)
{
    const char *shape = json_text_at(entry, "shape");
    const char *suffix = strcmp(shape, "list") == 0 ? " list" : strcmp(shape, "keyed") == 0 ? " by key" : "";
    g_autofree char *type = g_strconcat(json_text_at(entry, "type"), suffix, NULL);
    g_auto(buffer) values = {0};
    write_values(&values, entry);
    table_add_text(t, str_of(json_text_at(entry, "name")));
    table_add_text(t, str_of(type));
    table_add_value(t, cli_value_of(json_object_get(entry, "users")));
    table_add_text(t, buffer_str(&values));
    table_add_prose(t, json_text_at(entry, "definition"));
    table_end_row(t);
}

static ts_status run(cli *c, ts_error *err)
{
    g_autofree char *patterns = c->argument_count ? g_strjoinv(",", (char **)c->arguments) : NULL;
    json_auto_t *catalogue = NULL;
    TRY(audience_catalogue(c->view, patterns, &catalogue, err));
    if (c->json) {
        cli_print_json(json_incref(catalogue));
        return TS_OK;
    }
    const json_t *tags = json_object_get(catalogue, "tags");
    g_autoptr(table) t = table_new();
    table_add_headings(t, (const char *[]){"tag", "type", "users", "values", "definition", NULL});
    for (size_t i = 0; i < json_array_size(tags); i++)
        add_row(t, json_array_get(tags, i));
    cli_print_table(t);
    return TS_OK;
}

const command tags_command = {
    .name = "tags",
    .usage = "[PATTERN...]",
    .summary = "list the tags: type, how many users have each, range or top values, and definition",
    .example = "tagsync tags 'usage.*'",
    .details = "The figures cover the whole index, suppressed users included. A `by` tag shows its top keys.",
    .max_arguments = ANY_NUMBER,
    .needs = NEEDS_VIEW,
    .run = run,
};
