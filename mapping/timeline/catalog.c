#include "mapping/timeline/catalog.h"

#include "mapping/base/hash.h"
#include "mapping/input/row.h"

static void clear_column(void *item)
{
    stored_column *column = item;
    g_free(column->name);
    g_free(column->signature);
}

static void free_source(void *item)
{
    stored_source *source = item;
    g_free(source->name);
    g_free(source->signature);
    g_free(source->alias_signature);
    g_array_unref(source->columns);
    g_array_unref(source->dumps);
    g_array_unref(source->released);
    text_table_free(&source->words);
    arena_free(&source->spellings);
    g_array_unref(source->column_of_tag);
    g_free(source);
}

catalog *catalog_new(const char *store_id)
{
    catalog *c = g_new(catalog, 1);
    *c = (catalog){.store_id = g_strdup(store_id),
                   .definitions = g_strdup(""),
                   .sources = g_ptr_array_new_with_free_func(free_source)};
    return c;
}

void catalog_free(catalog *c)
{
    if (!c)
        return;
    g_free(c->store_id);
    g_free(c->definitions);
    g_free(c->suppress);
    g_ptr_array_unref(c->sources);
    g_free(c);
}

stored_source *catalog_append_source(catalog *c, const char *name, const char *signature, uint64_t number)
{
    stored_source *source = g_new(stored_source, 1);
    *source = (stored_source){.name = g_strdup(name),
                              .signature = g_strdup(signature),
                              .alias_signature = g_strdup(""),
                              .number = number,
                              .identity = number,
                              .released = g_array_new(FALSE, FALSE, sizeof(uint64_t)),
                              .columns = g_array_new(FALSE, FALSE, sizeof(stored_column)),
                              .dumps = g_array_new(FALSE, FALSE, sizeof(dump)),
                              .column_of_tag = g_array_new(FALSE, FALSE, sizeof(size_t))};
    g_array_set_clear_func(source->columns, clear_column);
    g_ptr_array_add(c->sources, source);
    return source;
}

void stored_source_append_column(stored_source *source, const char *name, const char *signature,
                                 value_kind type, bool is_dropped)
{
    const stored_column column = {g_strdup(name), g_strdup(signature), type, is_dropped, NO_SLOT, 0};
    g_array_append_val(source->columns, column);
}

void stored_source_append_word(stored_source *source, str word)
{
    text_table_append(&source->words, arena_copy(&source->spellings, word));
    text_table_share(&source->words);
}

void stored_source_append_dump(stored_source *source, int64_t time_us, dump_state state)
{
    const size_t count = source->dumps->len;
    const dump added = {time_us,
                        count ? MAX(time_us, source_dump(source, count - 1)->latest_yet_us) : time_us, state};
    g_array_append_val(source->dumps, added);
}

stored_source *catalog_find(const catalog *c, const char *name)
{
    for (size_t i = 0; i < c->sources->len; i++)
        if (g_str_equal(catalog_source(c, i)->name, name))
            return catalog_source(c, i);
    return NULL;
}

const stored_source *catalog_find_identity(const catalog *c, uint64_t identity)
{
    for (size_t i = 0; i < c->sources->len; i++)
        if (catalog_source(c, i)->identity == identity)
            return catalog_source(c, i);
    return NULL;
}

static stored_column *find_field(const stored_source *source, const char *name)
{
    for (size_t i = ROW_FIRST_FIELD; i < source->columns->len; i++)
        if (!source_column(source, i)->is_dropped && g_str_equal(source_column(source, i)->name, name))
            return source_column(source, i);
    return NULL;
}

source_change catalog_compare(const catalog *c, const definitions *next, const source_config *source)
{
    const stored_source *stored = catalog_find(c, source->name);
    if (!stored)
        return SOURCE_NEW;
    /* An alias before the others would take their rows, so only one at the end merely adds. */
    if (!g_str_equal(stored->signature, source->signature) ||
        !g_str_has_prefix(source->alias_signature, stored->alias_signature))
        return SOURCE_REPLACED;
    bool gains = c->keep_us && (!next->keep_us || next->keep_us > c->keep_us);
    gains |= !g_str_equal(stored->alias_signature, source->alias_signature);
    for (size_t i = 0; source->kind == SOURCE_EVENTS && i < source->field_count; i++) {
        const stored_column *column = find_field(stored, source->fields[i].name);
        if (column && !g_str_equal(column->signature, source->fields[i].signature))
            return SOURCE_REPLACED;
        gains |= !column;
    }
    return gains ? SOURCE_GAINS_DATA : SOURCE_SAME;
}

void catalog_demand_sweep(catalog *c)
{
    c->sweep = ++c->revision;
}

void catalog_set_suppress(catalog *c, const char *text)
{
    if (*text && g_strcmp0(c->suppress, text) != 0)
        catalog_demand_sweep(c);
    g_free(c->suppress);
    c->suppress = g_strdup(text);
}

static void renumber_source(catalog *c, stored_source *source)
{
    catalog_demand_sweep(c);
    source->number = c->revision;
    g_array_set_size(source->columns, 0);
    g_array_set_size(source->dumps, 0);
    text_table_clear(&source->words);
}

void catalog_empty_source(catalog *c, stored_source *source)
{
    renumber_source(c, source);
    source->identity = source->number;
    g_array_set_size(source->released, 0);
}

uint32_t input_token(const stored_source *source, uint64_t input_id)
{
    const uint64_t id = GUINT64_TO_LE(input_id);
    return (uint32_t)hash_seeded((str){(const char *)&id, sizeof id}, source->number) | 1;
}

static int by_number(const void *a, const void *b)
{
    return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

bool stored_source_has_released(const stored_source *source, uint32_t token, bool is_doubt)
{
    const uint64_t mended = (uint64_t)token << 1, withdrawn = mended | 1;
    return g_array_binary_search(source->released, &withdrawn, by_number, NULL) ||
           (is_doubt && g_array_binary_search(source->released, &mended, by_number, NULL));
}

void catalog_release_input(catalog *c, stored_source *source, uint64_t input_id, bool is_withdrawn)
{
    const uint32_t token = input_token(source, input_id);
    const uint64_t entry = (uint64_t)token << 1 | is_withdrawn;
    if (stored_source_has_released(source, token, !is_withdrawn))
        return;
    g_array_sort(g_array_append_val(source->released, entry), by_number);
    c->revision++;
}

/* No cell is an empty text. */
void catalog_blank_word(catalog *c, stored_source *source, uint32_t word)
{
    const uint32_t count = source->words.count;
    g_autofree str *words = g_memdup2(source->words.texts, count * sizeof *words);
    text_table_clear(&source->words);
    for (uint32_t i = 0; i < count; i++)
        stored_source_append_word(source, i == word ? STR("") : words[i]);
    c->revision++;
}

static void bind_fields(stored_source *stored)
{
    if (!stored->columns->len) {
        stored_source_append_column(stored, "event", "", VALUE_STRING, false);
        stored_source_append_column(stored, "session", "", VALUE_STRING, false);
    }
    for (size_t i = 0; i < stored->columns->len; i++)
        source_column(stored, i)->slot = i < ROW_FIRST_FIELD ? SLOT_EVENT + i : NO_SLOT;
    for (size_t i = 0; i < stored->config->field_count; i++) {
        const source_field *field = &stored->config->fields[i];
        if (!find_field(stored, field->name))
            stored_source_append_column(stored, field->name, field->signature, field->type, false);
        find_field(stored, field->name)->slot = field->slot;
    }
    for (size_t i = 0; i < stored->columns->len; i++)
        source_column(stored, i)->is_dropped = source_column(stored, i)->slot == NO_SLOT;
}

static void bind_tag(stored_source *stored, size_t column, size_t tag_index)
{
    for (const size_t none = NO_SLOT; stored->column_of_tag->len <= tag_index;)
        g_array_append_val(stored->column_of_tag, none);
    g_array_index(stored->column_of_tag, size_t, tag_index) = column;
    source_column(stored, column)->slot = tag_index;
}

static ts_status bind_tags(stored_source *stored, definitions *next, ts_error *err)
{
    g_array_set_size(stored->column_of_tag, 0);
    for (size_t i = 0; i < stored->columns->len; i++) {
        size_t index = 0;
        if (definitions_import_tag(next, str_of(source_column(stored, i)->name), &index, err) != TS_OK) {
            error_prefix(err, "source %s has already imported a tag that the configuration clashes with: ",
                         stored->name);
            error_hint(err, "rename the defined tag, or run: tagsync reset --yes --source %s", stored->name);
            return err->status = TS_ERR_CONFIG;
        }
        bind_tag(stored, i, index);
    }
    return TS_OK;
}

static void adopt_source(catalog *c, const definitions *next, const source_config *source)
{
    const source_change change = catalog_compare(c, next, source);
    stored_source *stored =
        change == SOURCE_NEW ? catalog_append_source(c, source->name, "", 0) : catalog_find(c, source->name);
    if (change == SOURCE_NEW || change == SOURCE_REPLACED) {
        (change == SOURCE_NEW ? catalog_empty_source : renumber_source)(c, stored);
        g_free(stored->signature);
        stored->signature = g_strdup(source->signature);
    }
    g_free(stored->alias_signature);
    stored->alias_signature = g_strdup(source->alias_signature);
    c->is_settling |= change == SOURCE_REPLACED;
    stored->config = source;
    stored->first_new_dump = stored->dumps->len;
}

static int by_config_order(const void *a, const void *b)
{
    const stored_source *const *left = a, *const *right = b;
    return COMPARE((*left)->config->index, (*right)->config->index);
}

ts_status catalog_adopt(catalog *c, definitions *next, ts_error *err)
{
    for (size_t i = 0; i < c->sources->len; i++)
        catalog_source(c, i)->config = NULL;
    for (size_t i = 0; i < next->source_count; i++)
        adopt_source(c, next, &next->sources[i]);
    for (guint i = c->sources->len; i--;)
        if (!catalog_source(c, i)->config)
            g_ptr_array_remove_index(c->sources, i);
    g_ptr_array_sort(c->sources, by_config_order);

    if (!g_str_equal(c->definitions, next->text)) {
        g_free(c->definitions);
        c->definitions = g_strdup(next->text);
        catalog_demand_sweep(c);
    }
    c->keep_us = next->keep_us;
    c->adopted = next;
    for (size_t i = 0; i < c->sources->len; i++) {
        if (next->sources[i].kind == SOURCE_EVENTS)
            bind_fields(catalog_source(c, i));
        else
            TRY(bind_tags(catalog_source(c, i), next, err));
    }
    return TS_OK;
}

ts_status catalog_add_tags(catalog *c, stored_source *source, const GArray *tags, imported_tags *names,
                           ts_error *err)
{
    for (size_t i = 0; i < tags->len; i++) {
        const met_tag met = g_array_index(tags, met_tag, i);
        const tag *added = imported_tag(names, met.number);
        size_t index = 0;
        TRY(definitions_import_tag(c->adopted, str_of(added->name), &index, err));
        if (stored_source_column_of(source, index) == NO_SLOT) {
            stored_source_append_column(source, added->name, "", added->type, false);
            bind_tag(source, source->columns->len - 1, index);
            c->revision++;
        }
        stored_column *column = source_column(source, stored_source_column_of(source, index));
        if (source->config->snapshot)
            column->latest_us = MAX(column->latest_us, met.latest_us);
    }
    imported_tags_bind(names, c->adopted);
    return TS_OK;
}

/* A line that is cut before its offset or its "PM" gives a time that is off by some hours. */
static bool has_dump_near(const stored_source *source, size_t position)
{
    const int64_t time_us = source_dump(source, position)->time_us;
    for (size_t i = 0; i < source->dumps->len; i++) {
        const int64_t other_us = source_dump(source, i)->time_us;
        if (other_us != time_us && other_us > time_us - 15 * HOUR_US && other_us < time_us + 15 * HOUR_US)
            return true;
    }
    return false;
}

void catalog_add_dumps(catalog *c, stored_source *source, const GArray *dumps)
{
    const size_t first = source->first_new_dump = source->dumps->len;
    const bool is_snapshot = source->config->snapshot;
    for (size_t i = 0; i < dumps->len; i++)
        stored_source_append_dump(source, g_array_index(dumps, new_dump, i).time_us,
                                  is_snapshot ? DUMP_ARRIVING : DUMP_COMPLETE);
    for (size_t i = 0; is_snapshot && i < dumps->len; i++)
        if (g_array_index(dumps, new_dump, i).is_from_tail && has_dump_near(source, first + i))
            source_dump(source, first + i)->state = DUMP_IGNORED;
    c->revision += dumps->len;
}

void catalog_advance_dumps(catalog *c, stored_source *source, dump_state from, dump_state to)
{
    for (size_t i = from == DUMP_HELD ? 0 : source->first_new_dump; i < source->dumps->len; i++) {
        if (source_dump(source, i)->state != from)
            continue;
        source_dump(source, i)->state = to;
        if (to == DUMP_COMPLETE)
            catalog_demand_sweep(c);
    }
}

int64_t stored_source_dump_time(const stored_source *source, int64_t clock_us, int64_t *next_us)
{
    int64_t newest_us = INT64_MIN;
    for (size_t i = source->config->snapshot ? source->dumps->len : 0; i--;) {
        const dump *d = source_dump(source, i);
        if (d->latest_yet_us <= newest_us)
            break;
        if (d->state == DUMP_COMPLETE && d->time_us > clock_us)
            *next_us = MIN(*next_us, d->time_us);
        else if (d->state == DUMP_COMPLETE)
            newest_us = MAX(newest_us, d->time_us);
    }
    return newest_us;
}

const stored_source *catalog_find_dropper(const catalog *c, size_t tag_index, int64_t clock_us)
{
    const stored_source *dropper = NULL;
    for (size_t i = 0; i < c->sources->len; i++) {
        const stored_source *source = catalog_source(c, i);
        const size_t column = stored_source_column_of(source, tag_index);
        if (column == NO_SLOT)
            continue;
        if (source_column(source, column)->latest_us >=
            stored_source_dump_time(source, clock_us, &(int64_t){NEVER_US}))
            return NULL;
        dropper = source;
    }
    return dropper;
}

bool stored_source_has_held_dump(const stored_source *source)
{
    for (size_t i = 0; i < source->dumps->len; i++)
        if (source_dump(source, i)->state == DUMP_HELD)
            return true;
    return false;
}

void catalog_skip_to(catalog *c, uint64_t revision)
{
    for (; c->revision < revision; c->revision++)
        for (size_t i = 0; i < c->sources->len; i++)
            stored_source_append_dump(catalog_source(c, i), INT64_MIN, DUMP_IGNORED);
    catalog_demand_sweep(c);
}
