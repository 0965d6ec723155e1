#include "mapping/input/row_plan.h"

#include "mapping/base/take.h"

bool source_uses_file(const source_config *source)
{
    for (size_t i = 0; i < source->input_count; i++)
        if (source->inputs[i].is_file)
            return true;
    return false;
}

/* In place of an input: every expression reads it, and no plain column does. */
#define ANY_EXPRESSION SIZE_MAX

static bool expr_reads(const expr *e, size_t input)
{
    if (!e || input == ANY_EXPRESSION)
        return e != NULL;
    for (size_t i = 0; i < e->operand_count; i++)
        if (expr_reads(e->operands[i], input))
            return true;
    return e->op == EXPR_COLUMN && e->index == input;
}

static bool ref_reads(const column_ref *ref, size_t input)
{
    return ref->is_set && (ref->computed ? expr_reads(ref->computed, input) : ref->input == input);
}

bool source_input_is_optional(const source_config *source, size_t input)
{
    const column_ref *roles[] = {&source->user, &source->time, &source->clock, &source->event,
                                 &source->session};
    for (size_t i = 0; i < G_N_ELEMENTS(roles); i++)
        if (ref_reads(roles[i], input))
            return false;
    for (size_t i = 0; i < source->id_count; i++)
        if (ref_reads(&source->id[i], input))
            return false;
    for (size_t i = 0; !source->user.is_set && i < source->alias_count; i++)
        if (ref_reads(&source->aliases[i].column, input))
            return false;
    return !expr_reads(source->where, input);
}

static bool names_the_event(const source_config *source, size_t input)
{
    for (size_t i = 0; i < source->id_count; i++)
        if (!source->id[i].computed && source->id[i].input == input)
            return true;
    return source->user.is_set && !source->user.computed && source->user.input == input;
}

static bool can_skip_corrections(const source_config *source)
{
    for (size_t i = 0; source->id_count && i < source->input_count; i++)
        if (expr_reads(source->where, i) && !names_the_event(source, i))
            return true;
    return false;
}

bool tag_name_of_column(buffer *out, str column)
{
    const char *family_end = column.size ? memchr(column.data, ':', column.size) : NULL;
    const str name = family_end ? str_between(family_end + 1, column.data + column.size) : column;
    if (name.size < sizeof "a.bi" - 1 || !memchr(name.data, '.', name.size))
        return false;
    const char type = name.data[name.size - 1];
    const bool has_underscore = name.data[name.size - 2] == '_';
    if (!type || !strchr("idsIDS", type) || (!has_underscore && !family_end))
        return false;
    /* A header that some tool put in capitals names the same tags. */
    const bool is_recased = g_ascii_isupper(type) || g_ascii_isupper(*name.data);
    for (size_t i = 0; i + 1 + has_underscore < name.size; i++)
        buffer_add_byte(out, is_recased ? g_ascii_tolower(name.data[i]) : name.data[i]);
    buffer_add_byte(out, '_');
    buffer_add_byte(out, g_ascii_tolower(type));
    return true;
}

ts_status import_column(const row_plan *plan, str column, size_t *number, ts_error *err)
{
    g_auto(buffer) name = {0};
    *number = NO_TAG;
    if (!tag_name_of_column(&name, column))
        return TS_OK;
    return imported_tags_add(plan->imports, plan->definitions, buffer_str(&name), number, err);
}

static bool is_input(const row_plan *plan, size_t column)
{
    for (size_t i = 0; i < plan->source->input_count; i++)
        if (plan->columns[i] == column)
            return true;
    return false;
}

static ts_status bind_tags(row_plan *plan, ts_error *err)
{
    const layout *l = plan->layout;
    plan->tag_columns = ARENA_NEW(&plan->memory, size_t, l->name_count);
    plan->tags = ARENA_NEW(&plan->memory, size_t, l->name_count);
    for (size_t column = 0; column < l->name_count; column++) {
        size_t index = NO_TAG;
        TRY(import_column(plan, l->names[column], &index, err));
        if (index == NO_TAG) {
            if (l->names[column].size && !is_input(plan, column))
                plan->ignored_column = MIN(plan->ignored_column, column);
            continue;
        }
        for (size_t i = 0; i < plan->tag_count; i++)
            if (plan->tags[i] == index)
                return error_set(err, TS_ERR_DATA, "two columns set the tag %s",
                                 imported_tag(plan->imports, index)->name);
        plan->tag_columns[plan->tag_count] = column;
        plan->tags[plan->tag_count++] = index;
    }
    if (plan->tag_count || source_gives_links(plan->source))
        return TS_OK;
    error_describe(err, TS_ERR_DATA, "no column is named like a tag");
    error_hint(err,
               "a tag's column is namespace.name and a type, as in crm.age_i, crm.spend_d or crm.city_s");
    return TS_ERR_DATA;
}

/* Columns that share a name get different hashes, so that swapping their cells makes another row. */
static void hash_names(row_plan *plan)
{
    const layout *l = plan->layout;
    g_auto(text_table) seen = {0};
    plan->names = ARENA_NEW0(&plan->memory, uint64_t, l->name_count);
    uint64_t *repeats = ARENA_NEW0(&plan->memory, uint64_t, l->name_count);
    for (size_t i = 0; i < l->name_count; i++) {
        if (!l->names[i].size)
            continue;
        g_autofree char *folded = g_utf8_casefold(l->names[i].data, (gssize)l->names[i].size);
        const str name = arena_copy(&plan->memory, str_of(g_strdelimit(folded, " ", '_')));
        plan->names[i] = path_hash(name, repeats[text_table_add(&seen, name)]++);
    }
}

static bool only_links(const source_config *source, size_t input)
{
    return source->kind == SOURCE_TAGS && source_input_is_optional(source, input);
}

/* A table may have any few tags, and no links. But a column that it does not use may be the alias's, renamed.
 */
static ts_status check_links(row_plan *plan, const bool *excused, ts_error *err)
{
    const layout *l = plan->layout;
    for (size_t i = 0; i < plan->source->input_count; i++) {
        if (plan->columns[i] != NO_COLUMN || plan->source->inputs[i].is_file)
            continue;
        plan->lacks_links = true;
        if (!(excused && excused[i]) && (plan->ignored_column != NO_COLUMN || !plan->tag_count))
            TRY(column_find(l->names, l->name_count, plan->source->inputs[i].name, &(size_t){0}, err));
    }
    return TS_OK;
}

static ts_status bind_columns(row_plan *plan, const bool *excused, ts_error *err)
{
    const layout *l = plan->layout;
    for (size_t i = 0; i < plan->source->input_count; i++) {
        const source_input *input = &plan->source->inputs[i];
        if (input->is_file ||
            column_find(l->names, l->name_count, input->name, &plan->columns[i], err) == TS_OK)
            continue;
        if (((excused && excused[i]) || only_links(plan->source, i)) && plan->columns[i] == NO_COLUMN)
            continue;
        if (!*err->hint && l->header.size)
            error_hint(err, "if the file has no header, list its columns in the source's `columns`");
        return TS_ERR_DATA;
    }
    hash_names(plan);
    if (plan->source->kind != SOURCE_TAGS)
        return TS_OK;
    TRY(bind_tags(plan, err));
    return check_links(plan, excused, err);
}

static uint64_t name_of(const row_plan *plan, const column_ref *ref)
{
    if (!ref->is_set || ref->computed)
        return 0;
    return plan->names[plan->layout->dialect.format == FORMAT_JSONL ? ref->input : plan->columns[ref->input]];
}

static void choose_fingerprint_columns(row_plan *plan)
{
    plan->user_name = name_of(plan, &plan->source->user);
    plan->time_name = name_of(plan, &plan->source->time);
    plan->fingerprint_columns = ARENA_NEW(&plan->memory, size_t, plan->layout->name_count);
    for (size_t i = 0; i < plan->layout->name_count; i++)
        if (plan->names[i] && plan->names[i] != plan->user_name && plan->names[i] != plan->time_name)
            plan->fingerprint_columns[plan->fingerprint_column_count++] = i;
}

static void bind_paths(row_plan *plan)
{
    const source_config *source = plan->source;
    plan->names = ARENA_NEW0(&plan->memory, uint64_t, source->input_count);
    for (size_t i = 0; i < source->input_count; i++) {
        if (!source->inputs[i].is_file) {
            plan->names[i] = path_hash(str_of(source->inputs[i].name), 0);
            plan->columns[i] = i;
        }
    }
}

static number_style style_of(const source_config *source, dialect d)
{
    if (d.format == FORMAT_JSONL)
        return (number_style){.decimal = '.', .is_stated = source->decimal == '.'};
    if (source->decimal)
        return (number_style){.decimal = source->decimal, .is_stated = true};
    return (number_style){.decimal = d.delimiter == ';' ? ',' : '.'};
}

ts_status row_plan_bind(row_plan *plan, const bool *excused, ts_error *err)
{
    const source_config *source = plan->source;
    plan->numbers = style_of(source, plan->layout->dialect);
    /* A missing value clears an imported tag, so there a NaN could lift an unsubscription. */
    plan->numbers.allows_placeholders = source->kind == SOURCE_EVENTS;
    plan->uses_file = source_uses_file(source);
    plan->retracts = can_skip_corrections(source);
    plan->has_expressions = !source_input_is_optional(source, ANY_EXPRESSION);
    for (size_t i = 0; i < source->field_count; i++)
        plan->has_expressions |= source->fields[i].column.computed != NULL;
    for (size_t i = 0; i < source->alias_count; i++)
        plan->has_expressions |= source->aliases[i].column.computed != NULL;
    plan->ignored_column = NO_COLUMN;
    plan->tag_count = 0;
    plan->columns = ARENA_NEW(&plan->memory, size_t, source->input_count);
    for (size_t i = 0; i < source->input_count; i++)
        plan->columns[i] = NO_COLUMN;
    if (plan->layout->dialect.format == FORMAT_JSONL)
        bind_paths(plan);
    else
        TRY(bind_columns(plan, excused, err));
    choose_fingerprint_columns(plan);
    return TS_OK;
}

void row_plan_free(row_plan *plan)
{
    arena_free(&plan->memory);
}
