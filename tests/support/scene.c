#include "tests/support/scene.h"

#include <math.h>
#include <stdlib.h>

#include "tests/support/config_fixture.h"
#include "tests/support/unit.h"

int64_t scene_time(double seconds)
{
    return SCENE_EPOCH_SECONDS * SECOND_US + llround(seconds * 1e6);
}

void scene_open(scene *s, const char *text)
{
    g_autofree char *yaml =
        g_strconcat("name: scene\n"
                    "sources:\n"
                    "  log: {user: u, time: t, event: e, session: s,\n"
                    "        fields: {app: string, item: string, seconds: integer, amount: double}}\n",
                    text, NULL);
    *s = (scene){.config = config_fixture(yaml)};
    s->profiler = profiler_new(s->config->definitions);
}

static cell read_cell(scene *s, value_kind type, const char *text)
{
    if (type == VALUE_STRING)
        return text_table_add(&s->texts, str_of(text));
    if (type == VALUE_INTEGER)
        return (cell)g_ascii_strtoll(text, NULL, 10);
    return (cell)value_double(g_ascii_strtod(text, NULL)).integer;
}

static event read_event(scene *s, char *line)
{
    const config *c = s->config;
    cell *cells = ARENA_NEW(&s->memory, cell, c->definitions->slot_count);
    for (size_t slot = 0; slot < c->definitions->slot_count; slot++)
        cells[slot] = CELL_MISSING;
    char *rest = NULL;
    const int64_t time_us = scene_time(g_ascii_strtod(strtok_r(line, " ", &rest), NULL));
    cells[SLOT_SOURCE] = read_cell(s, VALUE_STRING, "log");
    cells[SLOT_EVENT] = read_cell(s, VALUE_STRING, strtok_r(NULL, " ", &rest));
    for (char *word = NULL; (word = strtok_r(NULL, " ", &rest));) {
        const char *name = strsep(&word, "=");
        size_t slot = 0;
        while (!g_str_equal(c->definitions->slots[slot].name, name))
            assert_in_range(++slot, 0, c->definitions->slot_count - 1);
        cells[slot] = read_cell(s, c->definitions->slots[slot].type, word);
    }
    return (event){time_us, cells, cells[SLOT_SESSION]};
}

timeline *scene_play(scene *s, const char *user, const char *events)
{
    arena_reset(&s->memory);
    arena_reset(&s->scratch);
    text_table_clear(&s->texts);
    size_t most = 1;
    for (const char *at = events; *at; at++)
        most += *at == ';';
    timeline *t = &s->timeline;
    *t = (timeline){str_of(user), ARENA_NEW(&s->memory, event, most), 0, &s->texts, .scratch = &s->scratch};
    for (const char *at = events; *at;) {
        const size_t size = (size_t)(strchrnul(at, ';') - at);
        event *e = &t->events[t->event_count++];
        *e = read_event(s, (char *)arena_copy(&s->memory, (str){at, size}).data);
        assert_true(e == t->events || e[-1].time_us <= e->time_us);
        at += size + (at[size] == ';');
    }
    return t;
}

const char *scene_document(scene *s, int64_t clock_us, profile *out)
{
    profile_compute(s->profiler, &s->timeline, clock_us, out);
    s->text.size = 0;
    if (out->exists)
        profile_write(s->profiler, out, &s->text);
    buffer_text(&s->text);
    return g_strdelimit(s->text.data, "\"", '\'');
}

void scene_close(scene *s)
{
    profiler_free(s->profiler);
    config_free(s->config);
    text_table_free(&s->texts);
    arena_free(&s->memory);
    arena_free(&s->scratch);
    buffer_free(&s->text);
}

static ts_status keep_lines(void *text, str lines, ts_error *err G_GNUC_UNUSED)
{
    buffer_add_str(text, lines);
    return TS_OK;
}

row_text scene_rows(scene *s, row_format format)
{
    s->text.size = 0;
    return (row_text){.format = format, .write = keep_lines, .context = &s->text};
}

void scene_expect(scene *s, ts_status status, const ts_error *err, ts_status expected_status,
                  const char *expected)
{
    g_autofree char *said = g_strjoin("; ", err->message, err->cause, err->hint, NULL);
    if (status != expected_status || (status != TS_OK && !strstr(said, expected)))
        fail_msg("status %d: %s", status, said);
    if (status == TS_OK)
        assert_string_equal(buffer_text(&s->text), expected);
}
