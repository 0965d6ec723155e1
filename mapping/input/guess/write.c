/* Writes a guess as tagsync.yaml. libyaml's emitter cannot write comments, so this is by hand; every text
 * from the file goes through `scalar`, in comments too. */
#include "mapping/input/guess/guess.h"

#include <stdarg.h>

#include "mapping/base/path.h"

enum { COMMENT_COLUMN = 36, TOP_TAGS = 3 };

typedef struct {
    buffer *out;
    const guess *g;
    arena memory;
} writer;

static const char *G_GNUC_PRINTF(2, 3) text(writer *w, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *made = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return arena_copy(&w->memory, str_of(made)).data;
}

/* Plain if YAML would read it back so in any place, and otherwise in double quotes. */
static const char *scalar(writer *w, const char *content)
{
    if (g_regex_match_simple("^(?!(?i:null|true|false)$)[\\pL_/][\\pL\\pN_./-]*\\z", content, 0, 0))
        return content;
    g_autoptr(GString) quoted = g_string_new("\"");
    for (const char *at = content; *at; at = g_utf8_next_char(at)) {
        const gunichar character = g_utf8_get_char(at);
        if (character == '"' || character == '\\')
            g_string_append_c(quoted, '\\');
        if (character == ' ' || (g_unichar_isgraph(character) && !g_unichar_isspace(character)))
            g_string_append_unichar(quoted, character);
        else
            g_string_append_printf(quoted, "\\U%08X", character);
    }
    return text(w, "%s\"", quoted->str);
}

static const char *column(writer *w, const sample_column *c)
{
    return scalar(w, guess_column_name(w->g, c));
}

static void line(writer *w, const char *content, const char *comment)
{
    const int width = comment ? COMMENT_COLUMN - 1 : 0;
    buffer_add_text(w->out,
                    text(w, "%-*s%s%s\n", width, content, comment ? " # " : "", comment ? comment : ""));
}

static const char *list(writer *w, const char *so_far, const char *item)
{
    return so_far ? text(w, "%s, %s", so_far, item) : item;
}

static const char *as_glob(writer *w, const char *path)
{
    g_autoptr(GString) pattern = g_string_new("");
    glob_add_literal(pattern, path);
    return text(w, "%s", pattern->str);
}

static void write_heading(writer *w)
{
    const guess_givens *givens = w->g->givens;
    g_autofree char *base = g_path_get_basename(givens->file);
    line(w,
         text(w,
              "# Guessed by `tagsync init` from %s%zu rows of %s. Check the source, then make the tags your "
              "own.",
              w->g->sample->is_whole ? "" : "the first ", w->g->sample->row_count, scalar(w, base)),
         NULL);
    line(w, text(w, "name: %s", w->g->name), "the index and the Redis keys; copies of this file share them");
    line(w, text(w, "timezone: %s", scalar(w, givens->zone_name ? givens->zone_name : "UTC")),
         "for dates, hours, and times that carry no offset");
    line(w, "# redis: redis://127.0.0.1:6379", NULL);
    line(w, "# elasticsearch: http://127.0.0.1:9200", NULL);
}

static void write_reading(writer *w)
{
    const guess *g = w->g;
    const sample *s = g->sample;
    line(w, text(w, "    files: %s", scalar(w, as_glob(w, g->givens->file))),
         "a glob, such as logs/*.csv, or a list");
    line(w, text(w, "    format: %s", format_name(s->format)), NULL);
    if (g->givens->encoding)
        line(w, text(w, "    encoding: %s", scalar(w, g->givens->encoding)), NULL);
    if (g->decimal)
        line(w, text(w, "    decimal: %s", g->decimal == ',' ? "comma" : "point"), NULL);
    if (!s->has_no_header)
        return;
    const char *names = NULL;
    for (size_t i = 0; i < s->column_count; i++)
        names = list(w, names, column(w, &s->columns[i]));
    line(w, text(w, "    columns: [%s]", names), "no header: name them before the first sync");
}

static void write_id(writer *w)
{
    const guessed_id *id = &w->g->id;
    const char *name = column(w, id->column);
    if (id->doubt)
        line(w, text(w, "    # key: %s", name),
             text(w, "not set, as %s; with it, a later row replaces an earlier one", id->doubt));
    else
        line(w,
             text(w, "    %s: %s", id->is_within_user ? "id" : "key",
                  id->has_event ? text(w, "[%s, %s]", name, column(w, w->g->event)) : name),
             id->is_within_user ? "unique within a user: their later row with it replaces the earlier one"
                                : "never repeated: a later row with it replaces the earlier one");
}

static void write_roles(writer *w)
{
    const guess *g = w->g;
    if (g->user_expression)
        line(w, text(w, "    user: {expr: %s}", scalar(w, g->user_expression)),
             "its other values are visitors");
    else
        line(w, text(w, "    user: %s", column(w, g->user)), text(w, "%u different", g->user->values.count));
    if (g->device)
        line(w,
             text(w, "    aliases: {device: %s%s%s}", column(w, g->device), g->other_alias ? ", other: " : "",
                  g->other_alias ? column(w, g->other_alias) : ""),
             "a row with no user goes to who logs in on its device");
    if (g->is_tags && g_str_equal(g->user->key, "rowkey"))
        line(w, "    user_format: rowkey", "ids that are already reversed hex");
    if (g->time)
        line(w,
             g->clock ? text(w, "    time: [%s, %s]", column(w, g->time), column(w, g->clock))
                      : text(w, "    time: %s", column(w, g->time)),
             text(w, "%s to %s", time_text_of(g->first_us, g->givens->zone).text,
                  time_text_of(g->last_us, g->givens->zone).text));
    if (g->time_format)
        line(w, text(w, "    time_format: %s", scalar(w, g->time_format)), NULL);
    if (g->event)
        line(w, text(w, "    event: %s", column(w, g->event)),
             text(w, "%u different", g->event->values.count));
    if (g->session)
        line(w, text(w, "    session: %s", column(w, g->session)), NULL);
    if (g->id.column)
        write_id(w);
}

static void write_fields(writer *w)
{
    static const char *const TYPES[] = {
        [VALUE_INTEGER] = "integer", [VALUE_DOUBLE] = "double", [VALUE_STRING] = "string"};
    if (w->g->field_count)
        line(w, "    fields:", "the other columns to keep");
    for (const guessed_field *f = w->g->fields; f < w->g->fields + w->g->field_count; f++)
        line(w,
             g_str_equal(f->name, f->column->name)
                 ? text(w, "      %s: %s", f->name, TYPES[f->type])
                 : text(w, "      %s: {type: %s, column: %s}", f->name, TYPES[f->type], column(w, f->column)),
             NULL);
}

static void write_funnel(writer *w)
{
    const char *steps = NULL;
    for (size_t i = 0; i < w->g->step_count; i++)
        steps = list(w, steps, scalar(w, w->g->steps[i].data));
    if (!steps)
        return;
    line(w, "\nfunnels:", NULL);
    line(w, "  main:", "the commonest order of events");
    line(w, text(w, "    steps: [%s]\n    within: 1d", steps), NULL);
}

static void write_tag(writer *w, const char *name, const char *definition)
{
    const bool is_plain = g_regex_match_simple("^[\\pL\\pN_ ()=',./-]*\\z", definition, 0, 0);
    line(w, text(w, "  %-28s %s", text(w, "%s:", name), is_plain ? definition : scalar(w, definition)), NULL);
}

static void write_event_counts(writer *w)
{
    g_auto(text_table) words = {0};
    for (size_t i = 0; i < w->g->event_count; i++) {
        const char *word = guess_word(&w->memory, w->g->events[i]);
        if (!g_ascii_isalpha(*word) || text_table_find(&words, str_of(word)) != TEXT_NONE)
            word = text(w, "event%zu%s%s", i + 1, *word ? "_" : "", word);
        text_table_add(&words, str_of(word));
        g_autoptr(GString) literal = g_string_new(w->g->events[i].data);
        g_string_replace(literal, "'", "''", 0);
        write_tag(w, text(w, "events.%s_i", word), text(w, "count() where event = '%s'", literal->str));
    }
}

static void write_tags(writer *w)
{
    const guess *g = w->g;
    line(w, "\ntags:", NULL);
    write_tag(w, "usage.events_i", "count()");
    write_tag(w, "usage.events_30d_i", "count() over 30d");
    write_tag(w, "usage.sessions_i", "distinct(session)");
    write_tag(w, "usage.active_days_i", "distinct(date)");
    write_tag(w, "usage.first_seen_i", "min(time)");
    write_tag(w, "usage.last_seen_i", "max(time)");
    if (g->event)
        write_tag(w, "usage.last_event_s", "last(event)");
    write_event_counts(w);
    size_t tops = 0;
    for (const guessed_field *f = g->fields; f < g->fields + g->field_count; f++)
        if (f->is_measure)
            write_tag(w, text(w, "total.%s_%c", f->name, f->type == VALUE_DOUBLE ? 'd' : 'i'),
                      text(w, "sum(%s)", f->name));
        else if (f->type == VALUE_STRING && tops++ < TOP_TAGS)
            write_tag(w, text(w, "top.%s_s", f->name), text(w, "top(%s)", f->name));
}

static void write_audiences(writer *w)
{
    line(w, "\naudiences:", NULL);
    line(w, "  returning: usage.sessions_i >= 2", NULL);
    line(w, "  lapsed: usage.last_seen_i < now - 30d", NULL);
    if (w->g->step_count)
        line(w, "  dropped_off: funnel.main.label_s = 'dropped'", NULL);
}

void guess_write(buffer *out, const guess *g)
{
    writer w = {.out = out, .g = g};
    write_heading(&w);
    line(&w, g->is_tags ? "\nsources:\n  imported:\n    kind: tags" : "\nsources:\n  events:", NULL);
    write_reading(&w);
    write_roles(&w);
    if (!g->is_tags) {
        write_fields(&w);
        write_funnel(&w);
        write_tags(&w);
        write_audiences(&w);
    }
    arena_free(&w.memory);
}
