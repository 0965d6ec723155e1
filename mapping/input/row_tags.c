/* The cells of a row of imported tags. Each is judged alone, so that a bad one costs only itself. */
#include "mapping/base/take.h"
#include "mapping/input/row_values.h"
#include "mapping/model/alias.h"
#include "mapping/model/user_id.h"

static ts_status read_tag_cell(const row_plan *plan, value_kind type, str text, value *out, ts_error *err)
{
    if (type == VALUE_STRING)
        return keep_string(text, out, err);
    static const char *const TRUTHS[] = {"false", "true", "f", "t", "no", "yes", "n", "y"};
    for (size_t i = 0; type == VALUE_INTEGER && text.size && *text.data > '9' && i < G_N_ELEMENTS(TRUTHS);
         i++) {
        if (str_equal_any_case(text, str_of(TRUTHS[i]))) {
            *out = value_integer((int64_t)i % 2);
            return TS_OK;
        }
    }
    if (number_parse_styled(text, type, plan->numbers, out, err) == TS_OK)
        return TS_OK;
    /* What is a number, though not a whole one, is not tried as an epoch time. */
    ts_error as_other;
    int64_t time_us = 0;
    const source_config *source = plan->source;
    if (type != VALUE_INTEGER ||
        number_parse_styled(text, VALUE_DOUBLE, plan->numbers, out, &as_other) == TS_OK ||
        (time_parse(text, source->time_format, source->zone, &time_us, &as_other) != TS_OK &&
         time_parse(text, NULL, source->zone, &time_us, &as_other) != TS_OK))
        return TS_ERR_DATA;
    *out = value_integer(floor_divide(time_us, SECOND_US));
    return TS_OK;
}

static void add_tag(row_mapper *m, size_t index, str text, bool is_list)
{
    const tag *t = imported_tag(m->plan->imports, index);
    ts_error later;
    ts_error *err = m->cells_rejected ? &later : &m->problem;
    const ts_status status =
        is_list ? error_set(err, TS_ERR_DATA, "an imported tag is one value, not %.*s", QUOTED_ARG(text))
                : read_tag_cell(m->plan, t->type, text, &m->values[m->row.value_count], err);
    if (status != TS_OK) {
        error_prefix(err, "%s: ", t->name);
        m->cells_rejected++;
        m->values[m->row.value_count] = value_unreadable();
    }
    m->tags[m->row.value_count++] = index;
}

static ts_status find_path_tag(row_mapper *m, const scanner *s, size_t at, size_t *index)
{
    const str path = {(const char *)&s->nodes[at].path, sizeof s->nodes[at].path};
    const uint32_t known = text_table_find(&m->known_paths, path);
    if (known != TEXT_NONE) {
        memcpy(index, m->path_tags.data + known * sizeof *index, sizeof *index);
        return TS_OK;
    }
    m->text.size = 0;
    json_write_path(&m->text, s, at);
    *index = NO_TAG;
    if (!json_is_in_array(s, at))
        TRY(import_column(m->plan, buffer_str(&m->text), index, &m->problem));
    if (*index != NO_TAG) {
        text_table_append(&m->known_paths, arena_copy(&m->memory, path));
        buffer_add(&m->path_tags, index, sizeof *index);
    }
    return TS_OK;
}

/* With no time to fail on, a spreadsheet's last row would become a user. */
static bool is_row_of_totals(const row_mapper *m)
{
    static const char *const LABELS[] = {"Total", "TOTAL", "Totals", "Grand Total", "合计", "总计"};
    for (size_t i = 0; i < G_N_ELEMENTS(LABELS) && !is_json(m) && !m->plan->source->time.is_set; i++)
        if (str_equal(m->row.user, str_of(LABELS[i])))
            return true;
    return false;
}

/* As text it would be a new user, and the real one would miss their tags. The row becomes the real one's. */
ts_status row_check_user_of_tags(row_mapper *m, str text)
{
    if (is_json(m) || m->plan->source->user.computed)
        return TS_OK;
    m->text.size = 0;
    const size_t marks = id_without_thousands_marks(&m->text, text);
    if (!marks || id_marks_are_ambiguous(text, marks, m->plan->numbers.decimal))
        return TS_OK;
    error_describe(&m->problem, TS_ERR_DATA, "the user id \"%.*s\" has been formatted as an amount",
                   QUOTED_ARG(text));
    error_hint(&m->problem,
               "save the ids without separators; if they really have them, write user: {expr: COLUMN}");
    m->row.user = arena_copy(&m->scratch, buffer_str(&m->text));
    return TS_ERR_DATA;
}

/* Returns whether there was any. In a row with no user they link nothing, but hear what suppresses. */
static bool add_links(row_mapper *m, size_t *count)
{
    const source_config *source = m->plan->source;
    const size_t first = *count;
    for (size_t i = 0; i < source->alias_count; i++) {
        for (str rest = m->aliases[i]; rest.size;) {
            reserve_values(m, *count + 1);
            m->values[(*count)++] = value_string(alias_name(
                source->aliases[i].kind, alias_take_one(source->aliases[i].kind, &rest), &m->scratch));
        }
    }
    const bool has_any = *count > first;
    reserve_values(m, *count + 1);
    if (!has_any && source_gives_links(source) && !m->is_anonymous && !m->plan->lacks_links)
        m->values[(*count)++] = value_missing();
    for (size_t i = first; i < *count; i++)
        m->tags[i] = LINK_TAG;
    return has_any && !m->is_anonymous;
}

ts_status row_read_tags(row_mapper *m, const scanner *s)
{
    if (is_row_of_totals(m))
        return error_set(&m->problem, TS_ERR_DATA, "it is a row of totals, not a user");
    reserve_values(m, s->count);

    m->row.value_count = 0;
    for (size_t i = 0; i < m->plan->tag_count; i++)
        add_tag(m, m->plan->tags[i], s->cells[m->plan->tag_columns[i]], false);
    for (size_t at = 0; is_json(m) && at < s->count; at++) {
        size_t index = NO_TAG;
        TRY(find_path_tag(m, s, at, &index));
        if (index != NO_TAG)
            add_tag(m, index, s->cells[at], s->nodes[at].kind >= NODE_OBJECT);
    }
    const size_t tag_count = m->row.value_count;
    m->row.is_uncounted = tag_count && m->cells_rejected == tag_count;
    const bool has_links = m->plan->source->alias_count && add_links(m, &m->row.value_count);
    m->row.tags = m->tags;
    if (has_links || tag_count || !is_json(m) || (source_gives_links(m->plan->source) && !m->path_tags.size))
        return TS_OK;
    return error_set(&m->problem, TS_ERR_DATA, "no key is named like a tag, such as crm.age_i");
}

/* A last line that breaks off may yet be finished, and then it must clear every doubt that it has raised. */
bool row_map_stand_in(row_mapper *m, const scanner *s, bool is_tail, input_row *out)
{
    const str user = m->row.user;
    if (!user.size || !g_utf8_validate_len(user.data, user.size, NULL) ||
        ((is_tail || m->is_anonymous) && !row_map_knows_user(m, s, is_tail)))
        return false;
    reserve_values(m, MAX(s->count, m->plan->tag_count));
    *out = (input_row){user, m->plan->undated_us, .is_uncounted = true, .values = m->values, .tags = m->tags};
    if (is_json(m) && s->problem && !is_tail)
        return true;
    for (; out->value_count < m->plan->tag_count; out->value_count++)
        m->tags[out->value_count] = m->plan->tags[out->value_count];
    for (size_t at = 0, index = NO_TAG; is_json(m) && at < s->count; at++)
        if (find_path_tag(m, s, at, &index) == TS_OK && index != NO_TAG)
            m->tags[out->value_count++] = index;
    for (size_t i = 0; i < out->value_count; i++)
        m->values[i] = value_unreadable();
    const bool has_tags = out->value_count > 0;
    const bool has_links =
        !m->is_anonymous && row_map_knows_user(m, s, is_tail) && add_links(m, &out->value_count);
    out->values = m->values;
    out->tags = m->tags;
    return has_tags || has_links;
}
