/* A row's inputs are gathered as strings, `where` is applied, and then each role is converted. `where` comes
 * first, so that it can pass over rows that would otherwise be rejected. A field that cannot be read costs
 * only its cell. Any other role, and `where`, decides whose event it is or whether it is one, and so costs
 * the row. */
#include "mapping/input/row_map.h"

#include "mapping/base/hash.h"
#include "mapping/base/json_writer.h"
#include "mapping/base/take.h"
#include "mapping/base/time_precision.h"
#include "mapping/input/row_values.h"
#include "mapping/model/alias.h"
#include "mapping/model/user_id.h"

static size_t slot_of(uint64_t path)
{
    return path % PATH_SLOTS;
}

void row_mapper_init(row_mapper *m, const row_plan *plan)
{
    const source_config *source = plan->source;
    *m = (row_mapper){.plan = plan};
    m->inputs = ARENA_NEW0(&m->memory, value, source->input_count);
    m->found = ARENA_NEW0(&m->memory, str, source->input_count);
    m->is_input_seen = ARENA_NEW0(&m->memory, bool, source->input_count);
    m->aliases = ARENA_NEW0(&m->memory, str, source->alias_count);
    m->bad_cells = ARENA_NEW(&m->memory, bad_cell, source->field_count);
    m->readable_cells = ARENA_NEW0(&m->memory, uint64_t, source->field_count);
    m->next_in_slot = ARENA_NEW0(&m->memory, uint16_t, source->input_count);
    for (size_t i = 0; i < source->input_count; i++) {
        if (source->inputs[i].is_file) {
            m->inputs[i] = value_string(str_of(plan->file));
        } else if (is_json(m)) {
            m->next_in_slot[i] = m->first_in_slot[slot_of(plan->names[i])];
            m->first_in_slot[slot_of(plan->names[i])] = (uint16_t)(i + 1);
        }
    }
    reserve_values(m, ROW_FIRST_FIELD + source->field_count);
    m->context = (expr_context){.values = m->inputs,
                                .zone = source->zone,
                                .scratch = &m->scratch,
                                .decimal = plan->numbers.decimal,
                                .decimal_is_stated = plan->numbers.is_stated,
                                .allows_placeholders = plan->numbers.allows_placeholders,
                                .failure = &m->problem,
                                .gave_up = &m->gave_up};
}

void row_mapper_free(row_mapper *m)
{
    g_free(m->values);
    g_free(m->tags);
    text_table_free(&m->known_paths);
    buffer_free(&m->path_tags);
    buffer_free(&m->text);
    arena_free(&m->scratch);
    arena_free(&m->memory);
}

static inline str input_text(const row_mapper *m, size_t input)
{
    const size_t column = m->plan->columns[input];
    return G_LIKELY(column < m->cell_count) ? m->cells[column] : STR("");
}

static void offer_to_expressions(row_mapper *m)
{
    for (size_t i = 0; i < m->plan->source->input_count; i++)
        if (m->plan->columns[i] != NO_COLUMN)
            set_text(&m->inputs[i], input_text(m, i));
}

static void gather_paths(row_mapper *m, const scanner *s)
{
    const uint64_t *paths = m->plan->names;
    const size_t count = m->plan->source->input_count;
    for (size_t i = 0; i < count; i++)
        m->found[i] = STR("");
    for (size_t at = 0; at < s->count; at++) {
        const uint64_t path = s->nodes[at].path;
        for (size_t next = m->first_in_slot[slot_of(path)]; next; next = m->next_in_slot[next - 1])
            if (paths[next - 1] == path) {
                m->found[next - 1] = s->cells[at];
                m->is_input_seen[next - 1] = true;
            }
    }
}

/* A sum, so that the order of the cells plays no part. */
__attribute__((flatten)) static uint64_t hash_cells(row_mapper *m, const scanner *s)
{
    const row_plan *plan = m->plan;
    uint64_t sum = 0;
    if (!is_json(m)) {
        const str *cells = s->cells;
        const size_t *at = plan->fingerprint_columns, *end = at + plan->fingerprint_column_count;
        while (G_UNLIKELY(at < end && end[-1] >= s->count))
            end--;
        for (; at < end; at++)
            if (cells[*at].size)
                sum += hash_seeded(cells[*at], plan->names[*at]);
        return sum;
    }

    for (size_t i = 0; i < s->count; i++)
        if (s->cells[i].size && s->nodes[i].kind < NODE_OBJECT) {
            const uint64_t path = s->nodes[i].path;
            if (path != plan->user_name && path != plan->time_name)
                sum += hash_seeded(s->cells[i], path);
        }

    return sum;
}

uint64_t row_values_hash(const input_row *row, uint64_t seed)
{
    uint64_t hash = hash_seeded(row->user, seed);
    for (size_t i = 0; i < row->value_count; i++) {
        const value *v = &row->values[i];
        const str number = {(const char *)&v->integer, v->kind == VALUE_MISSING ? 0 : sizeof v->integer};
        hash = hash_seeded(v->kind == VALUE_STRING ? value_str(*v) : number, hash);
    }
    return hash;
}

static ts_status evaluate(row_mapper *m, const expr *e, value *out)
{
    m->problem.status = TS_OK;
    *out = expr_eval(e, &m->context);
    return out->kind == VALUE_MISSING || m->gave_up ? m->problem.status : TS_OK;
}

static str text_of(row_mapper *m, value v)
{
    if (v.kind == VALUE_STRING || v.kind == VALUE_MISSING)
        return value_str(v);
    m->text.size = 0;
    json_write_value(&m->text, v);
    return arena_copy(&m->scratch, buffer_str(&m->text));
}

__attribute__((noinline)) static ts_status compute_text(row_mapper *m, const expr *e)
{
    value v;
    TRY(evaluate(m, e, &v));
    m->computed = text_of(m, v);
    return TS_OK;
}

/* Empty if it is missing or the source does not set it. */
static ALWAYS_INLINE ts_status read_text(row_mapper *m, const column_ref *ref, str *out)
{
    if (G_LIKELY(!ref->computed)) {
        *out = G_LIKELY(ref->is_set) ? input_text(m, ref->input) : STR("");
        return TS_OK;
    }
    TRY(compute_text(m, ref->computed));
    *out = m->computed;
    return TS_OK;
}

static bool is_json_container(str text)
{
    return text.size && (*text.data == '[' ||
                         (*text.data == '{' && (text.size == 2 || memchr(text.data, '"', text.size))));
}

static ts_status normalise_user(row_mapper *m, str text)
{
    str id;
    TRY(user_id_normalise(text, &id, &m->problem));
    if (G_UNLIKELY(is_json(m) && is_json_container(id)))
        return error_set(&m->problem, TS_ERR_DATA, "the user %.*s is not an id", QUOTED_ARG(id));
    if (m->plan->source->user_is_rowkey && id.size) {
        m->text.size = 0;
        if (!user_id_from_key(&m->text, id))
            return error_set(&m->problem, TS_ERR_DATA, "\"%.*s\" is not a row key, such as FF000000",
                             QUOTED_ARG(id));
        TRY(user_id_normalise(arena_copy(&m->scratch, buffer_str(&m->text)), &id, &m->problem));
    }
    m->row.user = id;
    if (G_UNLIKELY(name_is_alias(m->plan->source->alias_kinds, id)) && !m->plan->definitions->visitors) {
        error_describe(&m->problem, TS_ERR_DATA, "the user id \"%.*s\" reads as an alias", QUOTED_ARG(id));
        error_hint(&m->problem, "if users have such ids, give that kind of alias another name");
        m->row.user = STR("");
        return TS_ERR_DATA;
    }
    return m->plan->source->kind == SOURCE_TAGS ? row_check_user_of_tags(m, str_trim(text)) : TS_OK;
}

static ALWAYS_INLINE ts_status read_user_id(row_mapper *m)
{
    str text;
    m->row.user = STR("");
    TRY(read_text(m, &m->plan->source->user, &text));
    if (!user_id_is_plain(text) || m->plan->source->user_is_rowkey)
        return normalise_user(m, text);
    m->row.user = text;
    return TS_OK;
}

static ts_status read_alias(row_mapper *m, size_t index)
{
    const source_alias *alias = &m->plan->source->aliases[index];
    str text;
    m->aliases[index] = STR("");
    TRY(read_text(m, &alias->column, &text));
    if (is_json(m) && is_json_container(text))
        return error_set(&m->problem, TS_ERR_DATA, "%.*s is not an id", QUOTED_ARG(text));
    const bool takes_several = m->plan->source->kind == SOURCE_TAGS && m->row.user.size;
    return alias_normalise(alias->kind, text, takes_several, &m->scratch, &m->aliases[index], &m->problem);
}

/* The first alias stands in for a missing user, and so costs the row if it cannot be read. */
__attribute__((noinline)) static ts_status read_aliases(row_mapper *m)
{
    const source_config *source = m->plan->source;
    m->is_anonymous = !m->row.user.size || name_is_alias(source->alias_kinds, m->row.user);
    m->bad_aliases = 0;
    for (size_t i = 0; i < source->alias_count; i++) {
        const bool is_read = read_alias(m, i) == TS_OK;
        if (m->row.user.size) {
            m->bad_aliases |= (uint32_t)!is_read << i;
            m->gave_up = false;
        } else if (!is_read) {
            error_prefix(&m->problem, "%s: ", source->aliases[i].kind);
            return TS_ERR_DATA;
        } else if (m->aliases[i].size) {
            m->row.user = alias_name(source->aliases[i].kind, m->aliases[i], &m->scratch);
            m->aliases[i] = STR("");
        }
    }
    return TS_OK;
}

static ALWAYS_INLINE ts_status read_user(row_mapper *m)
{
    if (G_LIKELY(!m->plan->source->alias_count))
        return read_user_id(m);
    memset(m->aliases, 0, m->plan->source->alias_count * sizeof *m->aliases);
    TRY(read_user_id(m));
    return read_aliases(m);
}

static ts_status read_time(row_mapper *m)
{
    const source_config *source = m->plan->source;
    if (!source->time.is_set) {
        m->row.time_us = m->plan->undated_us;
        return TS_OK;
    }
    str text, clock;
    TRY(read_text(m, &source->time, &text));
    if (source->clock.is_set) {
        TRY(read_text(m, &source->clock, &clock));
        if (!text.size || !clock.size)
            return error_set(&m->problem, TS_ERR_DATA, "the %s is empty", text.size ? "time of day" : "date");
        m->text.size = 0;
        buffer_add_str(&m->text, text);
        buffer_add_byte(&m->text, ' ');
        buffer_add_str(&m->text, clock);
        text = buffer_str(&m->text);
    }
    m->time_text = text;
    if (!source->time_format && time_parse_usual(&m->last_date, text, source->zone, &m->row.time_us))
        return TS_OK;
    return time_parse(text, source->time_format, source->zone, &m->row.time_us, &m->problem);
}

bool row_time_is_precise(const row_mapper *m)
{
    const source_config *source = m->plan->source;
    return time_is_precise(m->time_text, source->time_format, source->zone, m->row.time_us);
}

/* An expression may pass over junk, as coalesce(amount, 0) does, but 1.234 is an amount that it would lose.
 */
__attribute__((noinline)) static ts_status compute_field(row_mapper *m, const source_field *field, value *out)
{
    value v;
    TRY(evaluate(m, field->column.computed, &v));
    if (m->problem.status != TS_OK && number_failed_on_its_mark(&m->problem))
        return TS_ERR_DATA;
    if (field->type == VALUE_STRING)
        return keep_string(text_of(m, v), out, &m->problem);
    if (v.kind == VALUE_BOOLEAN)
        v.kind = VALUE_INTEGER;
    const number_style style =
        v.kind == VALUE_STRING ? m->plan->numbers : (number_style){.decimal = '.', .is_stated = true};
    return number_parse_styled(text_of(m, v), field->type, style, out, &m->problem);
}

static inline ts_status read_field(row_mapper *m, const source_field *field, value *out)
{
    if (G_UNLIKELY(field->column.computed))
        return compute_field(m, field, out);
    const str text = input_text(m, field->column.input);
    if (!text.size) {
        *out = value_missing();
        return TS_OK;
    }
    if (field->type == VALUE_STRING)
        return keep_string(text, out, &m->problem);
    return number_parse_styled(text, field->type, m->plan->numbers, out, &m->problem);
}

/* A dataframe writes the id 123 as 123.0 once its column has a gap. */
static str without_zero_fraction(str id)
{
    const bool has_one = id.size > 2 && id.data[id.size - 1] == '0' && id.data[id.size - 2] == '.' &&
                         count_digits(id) == id.size - 2;
    return (str){id.data, id.size - (has_one ? 2 : 0)};
}

static ts_status hash_id(row_mapper *m)
{
    const source_config *source = m->plan->source;
    bool has_id = false;
    m->row.fingerprint = 0;
    for (size_t i = 0; i < source->id_count; i++) {
        str part;
        TRY(read_text(m, &source->id[i], &part));
        part = without_zero_fraction(str_trim(part));
        if (G_UNLIKELY(id_is_scientific(part))) {
            error_describe(&m->problem, TS_ERR_DATA,
                           "its %s \"%.*s\" has been stored as a rounded number and lost digits",
                           source->has_key ? "key" : "id", QUOTED_ARG(part));
            error_hint(&m->problem, "export it again with that column as text");
            return TS_ERR_DATA;
        }
        has_id |= !id_is_missing(part);
        m->row.fingerprint = hash_seeded(part, m->row.fingerprint);
    }
    if (has_id)
        return TS_OK;
    error_describe(&m->problem, TS_ERR_DATA, "its %s is empty", source->has_key ? "key" : "id");
    error_hint(&m->problem, "every row needs one once the source has `%s`", source->has_key ? "key" : "id");
    return TS_ERR_DATA;
}

static bool has_cell(const scanner *s, str name)
{
    for (size_t i = 0; i < s->count; i++)
        if (s->cells[i].size == name.size && name.size && column_names_match(s->cells[i], name))
            return true;
    return false;
}

/* Files joined with cat may not have their columns in one order. A header names the source's first input,
 * which is quick to rule out, and most of the columns. */
static bool looks_like_header(const row_mapper *m, const scanner *s)
{
    const layout *l = m->plan->layout;
    const size_t first = m->plan->source->input_count ? m->plan->columns[0] : NO_COLUMN;
    if (!l->header.size || first == NO_COLUMN || !has_cell(s, l->names[first]))
        return false;
    size_t found = 0;
    for (size_t i = 0; i < l->name_count; i++)
        found += has_cell(s, l->names[i]);
    return found >= 2 && found * 2 > l->name_count;
}

/* Fails only for a header, which gets this far when its time does not come from a cell. */
__attribute__((cold)) static ts_status reject_cell(row_mapper *m, const scanner *s, const source_field *field)
{
    const size_t number = (size_t)(field - m->plan->source->fields);
    error_prefix(&m->problem, "%s: ", field->name);
    m->bad_cells[m->cells_rejected++] = (bad_cell){number, m->problem};
    m->values[ROW_FIRST_FIELD + number] = value_missing();
    m->gave_up = false;
    return looks_like_header(m, s) ? TS_ERR_DATA : TS_OK;
}

__attribute__((noinline)) static ts_status keep_aliases(row_mapper *m, const scanner *s)
{
    const source_config *source = m->plan->source;
    for (size_t i = 0; i < source->alias_count; i++) {
        const size_t field = source_alias_field(source, i);
        set_text(&m->values[ROW_FIRST_FIELD + field], m->aliases[i]);
        m->readable_cells[field] += m->aliases[i].size > 0;
        if (m->bad_aliases >> i & 1 && read_alias(m, i) != TS_OK)
            TRY(reject_cell(m, s, &source->fields[field]));
    }
    return TS_OK;
}

static inline ts_status read_fields(row_mapper *m, const scanner *s)
{
    const source_config *source = m->plan->source;
    const source_field *field = source->fields, *end = field + source_alias_field(source, 0);
    uint64_t *readable = m->readable_cells;
    for (value *out = &m->values[ROW_FIRST_FIELD]; field < end; field++, out++, readable++)
        if (G_LIKELY(read_field(m, field, out) == TS_OK))
            *readable += out->kind != VALUE_MISSING;
        else
            TRY(reject_cell(m, s, field));
    return G_UNLIKELY(source->alias_count) ? keep_aliases(m, s) : TS_OK;
}

static ts_status read_tags(row_mapper *m, const scanner *s)
{
    TRY(row_read_tags(m, s));
    for (size_t i = 0; G_UNLIKELY(m->bad_aliases >> i) && !m->cells_rejected; i++) {
        if (m->bad_aliases >> i & 1 && read_alias(m, i) != TS_OK) {
            error_prefix(&m->problem, "%s: ", m->plan->source->aliases[i].kind);
            m->cells_rejected++;
        }
    }
    return TS_OK;
}

static ts_status read_event(row_mapper *m, const scanner *s)
{
    const source_config *source = m->plan->source;
    str text;
    TRY(read_text(m, &source->event, &text));
    TRY(keep_string(source->event.is_set ? text : str_of(source->name), &m->values[ROW_EVENT], &m->problem));
    TRY(read_text(m, &source->session, &text));
    TRY(keep_string(id_is_missing(text) ? STR("") : without_zero_fraction(text), &m->values[ROW_SESSION],
                    &m->problem));
    m->row.value_count = ROW_FIRST_FIELD + source->field_count;
    if (source->id_count)
        TRY(hash_id(m));
    TRY(read_fields(m, s));
    if (source->id_count)
        return TS_OK;
    /* What comes from the path is part of the row, as a Hive partition's columns are. */
    m->row.fingerprint =
        hash_cells(m, s) + (m->plan->uses_file ? row_values_hash(&m->row, (uint64_t)m->row.time_us) : 0);
    return TS_OK;
}

static row_outcome reject(row_mapper *m, const scanner *s)
{
    const layout *l = m->plan->layout;
    m->cells_rejected = 0;
    if (!looks_like_header(m, s))
        return ROW_REJECTED;
    bool is_same = s->count == l->name_count;
    for (size_t i = 0; i < s->count && is_same; i++)
        is_same = column_names_match(s->cells[i], l->names[i]);
    return is_same ? ROW_HEADER : ROW_OTHER_HEADER;
}

static ts_status check_shape(row_mapper *m, const scanner *s)
{
    if (G_LIKELY(!s->problem))
        return s->count == m->plan->layout->name_count ? TS_OK
                                                       : layout_check_width(m->plan->layout, s, &m->problem);
    error_describe(&m->problem, TS_ERR_DATA, "%s", s->problem);
    error_hint(&m->problem, "%s", s->is_bad_text ? ENCODING_HINT : "");
    return TS_ERR_DATA;
}

/* The user is read even from a broken row, so that erasing them also reaches the rejects. */
static row_outcome reject_before_user(row_mapper *m, const scanner *s)
{
    const ts_error cause = m->problem;
    if (s->is_bad_text && m->plan->source->user.computed)
        m->row.user = STR("");
    else
        (void)read_user(m);
    m->problem = cause;
    return reject(m, s);
}

row_outcome row_map(row_mapper *m, const scanner *s)
{
    const source_config *source = m->plan->source;
    if (G_UNLIKELY(m->scratch.at != NULL))
        arena_reset(&m->scratch);
    m->cells_rejected = 0;
    m->gave_up = m->is_anonymous = false;
    if (is_json(m))
        gather_paths(m, s);
    else if (layout_is_header(m->plan->layout, s))
        return ROW_HEADER;
    m->cells = is_json(m) ? m->found : s->cells;
    m->cell_count = is_json(m) ? source->input_count : s->count;
    if (m->plan->has_expressions)
        offer_to_expressions(m);
    if (check_shape(m, s) != TS_OK)
        return reject_before_user(m, s);
    m->problem.status = TS_OK;
    if (source->where && (!expr_holds(source->where, &m->context) || m->gave_up)) {
        if (m->problem.status != TS_OK)
            return reject_before_user(m, s);
        return reject(m, s) == ROW_OTHER_HEADER ? ROW_OTHER_HEADER : ROW_FILTERED;
    }
    /* With no time to fail on, a header would pass for a row. */
    if (read_user(m) != TS_OK || (!source->time.is_set && looks_like_header(m, s)))
        return reject(m, s);
    if (!m->row.user.size)
        return ROW_USERLESS;
    if (read_time(m) != TS_OK || (source->kind == SOURCE_TAGS ? read_tags(m, s) : read_event(m, s)) != TS_OK)
        return reject(m, s);
    return m->row.value_count ? ROW_KEPT : ROW_USERLESS; /* in a table of links alone */
}

bool row_map_retraction(row_mapper *m, input_row *out)
{
    if (read_user(m) != TS_OK || !m->row.user.size || hash_id(m) != TS_OK)
        return false;
    *out = (input_row){m->row.user, RETRACTION_US, m->row.fingerprint, .is_uncounted = true,
                       .values = m->values};
    while (out->value_count < ROW_FIRST_FIELD + m->plan->source->field_count)
        m->values[out->value_count++] = value_missing();
    return true;
}

/* A cell too many may stand before the user's. A lone cell may be a whole row with another delimiter. */
bool row_map_knows_user(const row_mapper *m, const scanner *s, bool is_tail)
{
    const source_config *source = m->plan->source;
    const column_ref *ref = &source->user;
    const str user = m->row.user;
    const size_t width = m->plan->layout->name_count;
    if (!user.size || user.size > USER_ID_MAX_BYTES || !g_utf8_validate_len(user.data, user.size, NULL))
        return false;

    if (m->is_anonymous) /* nearly any text passes for an alias, and the user may be in what is lost */
        return !s->problem && (is_json(m) || s->count == width);
    const bool breaks_off = is_tail && (s->problem || s->count < width);
    if (breaks_off && s->count && str_equal(s->cells[s->count - 1], user) &&
        s->raw.data[s->raw.size - 1] != '"')
        return false;
    if (is_json(m) || s->count == width)
        return true;
    if (s->count > width)
        return !ref->computed && m->plan->columns[ref->input] == 0;
    for (const char *mark = source->kind == SOURCE_EVENTS ? ",;|\t " : ",;|\t"; s->count == 1 && *mark;
         mark++)
        if (memchr(user.data, *mark, user.size))
            return false;
    return true;
}

int64_t row_map_time_of_rejected(row_mapper *m)
{
    const ts_error cause = m->problem;
    const bool is_read = !m->plan->source->time.computed && read_time(m) == TS_OK;
    m->problem = cause;
    return is_read ? MIN(m->row.time_us, m->plan->undated_us) : m->plan->undated_us;
}
