/* Reads a record from the stored format. Damaged bytes are refused, and never read out of bounds. */
#include <math.h>

#include "mapping/base/take.h"
#include "mapping/model/alias.h"
#include "mapping/model/user_id.h"
#include "mapping/timeline/columns.h"
#include "mapping/timeline/imports.h"
#include "mapping/timeline/parts.h"
#include "mapping/timeline/rows.h"
#include "mapping/timeline/shares.h"

record_header record_header_of(str packed)
{
    if (packed.size < RECORD_HEADER_BYTES)
        return (record_header){.due_us = NEVER_US};
    cursor from = cursor_of(packed);
    record_header header;
    header.version = (int64_t)cursor_fixed(&from, 8);
    header.digest = cursor_fixed(&from, 8);
    header.due_us = (int64_t)cursor_fixed(&from, 8);
    return header;
}

typedef struct {
    record *r;
    const text_table *words;
    cursor from;
    size_t rows;
    const uint8_t *mask; /* of the column at hand */
    cell *values;        /* missing, then the cell of each row whose bit is set */
    size_t value_count;
    cell *by_code;
    bool is_format_1;
} unpacker;

static inline str unpack_text(const unpacker *u, cursor *from, str last)
{
    const uint64_t token = cursor_varint(from), number = token >> 1;
    if (token & 1 ? number >= u->words->count : number > last.size) {
        cursor_fail(from);
        return last;
    }
    if (token & 1)
        return u->words->texts[number];
    const str rest = cursor_sized(from);
    if (!number)
        return rest;
    char *joined = arena_alloc(&u->r->memory, number + rest.size);
    str_put(str_put(joined, (str){last.data, number}), rest);
    return (str){joined, number + rest.size};
}

static size_t unpack_texts(unpacker *u, cursor *from)
{
    const size_t count = cursor_varint(from);
    str last = {"", 0};
    u->by_code[0] = CELL_MISSING;
    for (size_t code = 1; code <= count; code++) {
        last = unpack_text(u, from, last);
        if (code > u->rows || from->failed) {
            cursor_fail(from);
            return 0;
        }
        u->by_code[code] = text_table_add(&u->r->texts, last);
    }
    return count;
}

static cell read_double(cursor *from)
{
    const uint64_t token = column_read_number(from);
    if (token & 1)
        return (cell)value_double((double)unzigzag(token >> 1) / 100).integer;
    const value full = {.integer = (int64_t)(token ? cursor_fixed(from, 8) : CELL_MISSING)};
    from->failed |= !isfinite(full.real);
    return (cell)full.integer;
}

/* Reads the next column's mask and values. False if it has none, being all missing or damaged. */
static bool unpack_column(unpacker *u, value_kind type)
{
    const str packed = cursor_sized(&u->from);
    if (!packed.size)
        return false;
    /* It reaches to the end of the track, so that column_read_number can load whole words. */
    cursor from = {packed.data, u->from.end, false};
    const char *const end = packed.data + packed.size;
    u->mask = (const uint8_t *)cursor_bytes(&from, column_mask_bytes(u->rows)).data;
    const size_t texts = type == VALUE_STRING ? unpack_texts(u, &from) : 0;
    size_t count = 1;
    while (from.at < end && count <= u->rows) {
        if (type == VALUE_STRING) {
            const uint64_t code = cursor_varint(&from);
            from.failed |= code > texts;
            u->values[count++] = u->by_code[code <= texts ? code : 0];
        } else {
            u->values[count++] =
                type == VALUE_INTEGER ? (cell)unzigzag(column_read_number(&from) - 1) : read_double(&from);
        }
    }
    u->value_count = count;
    if (from.failed || from.at != end)
        cursor_fail(&u->from);
    return !u->from.failed;
}

static inline size_t changes_at(const unpacker *u, size_t row)
{
    return u->mask[row / 8] >> row % 8 & 1;
}

static void spread_column(unpacker *u, cell *to, size_t stride)
{
    size_t at = 0;
    for (size_t i = 0; i < u->rows; i++) {
        at += changes_at(u, i);
        to[i * stride] = u->values[MIN(at, u->value_count - 1)];
    }
    if (at + 1 != u->value_count)
        cursor_fail(&u->from);
}

static bool changes_only_at_first(const unpacker *u)
{
    unsigned others = u->mask[0] ^ 1;
    for (size_t i = 1; i < column_mask_bytes(u->rows); i++)
        others |= u->mask[i];
    return !others;
}

static bool unpack_inputs(unpacker *u, const track *t, event_row *rows)
{
    if (!unpack_column(u, VALUE_STRING) || !changes_at(u, 0))
        return false;
    /* Nearly always one file holds every row once, and then the mask need not be read bit by bit. */
    const bool is_constant = changes_only_at_first(u);
    size_t at = 0, events = 0;
    uint32_t text = 0, copies = 0;
    for (size_t i = 0; i < u->rows; i++) {
        if (!i || (!is_constant && changes_at(u, i))) {
            if (++at >= u->value_count || u->values[at] == CELL_MISSING)
                return false;
            rows[i].inputs = (uint32_t)u->values[at];
            if (G_UNLIKELY(u->is_format_1))
                row_inputs_upgrade(u->r, t, &rows[i]);
            text = rows[i].inputs;
            copies = row_inputs_copies(u->r->texts.texts[text]);
        }
        rows[i].inputs = text;
        events += rows[i].copies = copies;
    }
    return at + 1 == u->value_count && events <= USER_MAX_EVENTS;
}

/* Only a retraction, which stands for no event, may lie beyond the times that can be computed with. */
static bool has_possible_times(const event_row *rows, size_t count)
{
    while (count && !rows[count - 1].copies)
        count--;
    return !count || (time_is_possible(rows[0].time_us) && time_is_possible(rows[count - 1].time_us));
}

static void unpack_times(unpacker *u, event_row *rows, cell *cells, size_t slots)
{
    cursor from = u->from;
    uint64_t time_us = (uint64_t)unzigzag(cursor_varint(&from)) * SECOND_US;
    for (size_t i = 0; i < u->rows; i++) {
        const uint64_t gap = column_read_number(&from);
        const int64_t before_us = (int64_t)time_us;
        time_us += (gap >> 1) * (gap & 1 ? 1 : SECOND_US);
        from.failed |= (int64_t)time_us < before_us;
        rows[i] = (event_row){.time_us = (int64_t)time_us, .cells = cells + i * slots};
    }
    u->from = from;
}

static void unpack_columns(unpacker *u, const track *t, size_t columns, cell *cells)
{
    record *r = u->r;
    for (size_t k = 0; k < columns; k++) {
        const stored_column *column = source_column(t->source, k);
        if (column->slot == NO_SLOT)
            r->is_changed |= cursor_sized(&u->from).size > 0;
        else if (r->wanted_slots && !r->wanted_slots[column->slot])
            cursor_sized(&u->from);
        else if (unpack_column(u, column->type))
            spread_column(u, cells + column->slot, r->catalog->adopted->slot_count);
    }
}

static bool unpack_rows(record *r, track *t, str packed)
{
    unpacker u = {.r = r, .words = &t->source->words, .from = cursor_of(packed)};
    u.is_format_1 = packed.size && packed.data[0] != TRACK_OF_FORMAT_2;
    cursor_bytes(&u.from, !u.is_format_1);
    const size_t columns = cursor_varint(&u.from), slots = r->catalog->adopted->slot_count;
    u.rows = cursor_varint(&u.from);
    if (columns > t->source->columns->len || u.rows > packed.size || !u.rows)
        return false;
    u.values = ARENA_NEW(&r->memory, cell, u.rows + 1);
    u.by_code = ARENA_NEW(&r->memory, cell, u.rows + 1);
    u.values[0] = CELL_MISSING;
    VECTOR_RESERVE(&t->rows, t->rows.count + u.rows);
    event_row *rows = t->rows.items + t->rows.count;
    cell *cells = record_new_cells(r, t, u.rows);
    unpack_times(&u, rows, cells, slots);
    if (!unpack_inputs(&u, t, rows) || !has_possible_times(rows, u.rows))
        return false;
    unpack_columns(&u, t, columns, cells);
    t->rows.count += u.rows;
    /* Fingerprints are only for merging, and for share_repeats.c. */
    if (r->wanted_slots && !(t->source->config->id_count && t->source->config->alias_count))
        return !u.from.failed && cursor_left(&u.from) >= u.rows * 4;
    for (size_t i = 0; i < u.rows; i++) {
        const bool is_whole =
            u.is_format_1 ? t->source->config->id_count > 0 : fingerprint_bytes(t, rows, i, u.rows) == 8;
        rows[i].fingerprint = is_whole ? cursor_fixed(&u.from, 8) : cursor_fixed(&u.from, 4);
    }
    return !u.from.failed && !cursor_left(&u.from);
}

bool track_unpack(record *r, track *t, str packed)
{
    return t->source->config->kind == SOURCE_TAGS ? imports_unpack(t, packed) : unpack_rows(r, t, packed);
}

track *track_of_number(const record *r, uint64_t number)
{
    for (track *t = r->tracks; t < r->tracks + r->source_count; t++)
        if (t->source->number == number)
            return t;
    return NULL;
}

/* What follows the part's first byte; nothing in a user's record. */
static cursor alias_part_of(str packed)
{
    if (packed.size <= RECORD_HEADER_BYTES || packed.data[RECORD_HEADER_BYTES] != PART_NUMBER)
        return (cursor){0};
    cursor rest = cursor_of(str_after(packed, RECORD_HEADER_BYTES + 1)),
           part = cursor_of(cursor_sized(&rest));
    return cursor_varint(&part) == PART_ALIAS ? part : (cursor){0};
}

holder_kind record_holder_of(str packed)
{
    cursor from = alias_part_of(packed);
    const uint64_t holder = cursor_left(&from) ? cursor_varint(&from) : HOLDER_USER;
    return holder <= HOLDER_PLACEHOLDER ? (holder_kind)holder : HOLDER_USER;
}

linked_user record_next_user(cursor *from)
{
    linked_user u = {.user = cursor_sized(from)};
    const uint64_t flags = cursor_varint(from);
    u.is_former = flags & 1;
    u.erased_us = flags & 2 ? unzigzag(cursor_varint(from)) : NOT_ERASED;
    u.sent = cursor_fixed(from, sizeof u.sent);
    u.times = cursor_sized(from);
    return u;
}

str record_latest_owner_of(str packed)
{
    cursor from = alias_part_of(packed);
    str user = {0};
    cursor_varint(&from);
    for (uint64_t left = cursor_varint(&from); left && cursor_left(&from); left--)
        user = record_next_user(&from).user;
    return user;
}

cursor record_users_of(str packed)
{
    cursor from = alias_part_of(packed);
    cursor_varint(&from);
    cursor_varint(&from);
    return from;
}

static bool unpack_alias(record *r, cursor from)
{
    cursor_varint(&from); /* the holder */
    r->latest_owner = cursor_varint(&from);
    while (cursor_left(&from))
        *VECTOR_PUSH(&r->linked) = record_next_user(&from);
    return !from.failed && r->holder != HOLDER_USER && r->latest_owner <= r->linked.count;
}

static bool unpack_part(record *r, cursor from)
{
    const uint64_t part = cursor_varint(&from);
    if (part == PART_ALIAS)
        return unpack_alias(r, from);
    if (part == PART_SHARE) {
        alias_share s = {.alias = cursor_sized(&from)};
        s.known = cursor_varint(&from);
        s.body = cursor_bytes(&from, cursor_left(&from));
        if (name_is_alias(r->catalog->adopted->alias_kinds, s.alias))
            *VECTOR_PUSH(&r->shares) = s;
        else
            r->is_changed = true; /* its kind is gone */
        return !from.failed && r->holder == HOLDER_USER && s.alias.size <= USER_ID_MAX_BYTES;
    }
    const bool is_sound = part == PART_KEPT && kept_unpack(&r->kept, cursor_bytes(&from, cursor_left(&from)));
    r->is_changed |= kept_drop_released(&r->kept, r->catalog);
    return is_sound;
}

static bool unpack_piece(record *r, uint64_t number, str packed)
{
    if (number == PART_NUMBER)
        return unpack_part(r, cursor_of(packed));
    track *t = track_of_number(r, number);
    r->is_changed |= !t;
    return !t || (!t->rows.count && !t->entries.count && track_unpack(r, t, packed));
}

/* An alias of a kind that the configuration no longer has is dropped. */
static ts_status load_other_holder(record *r, ts_error *err)
{
    r->is_changed = true;
    if (r->holder == HOLDER_USER)
        return TS_OK;
    error_describe(err, TS_ERR_CONFIG, "the stored user %.*s has an id that reads as an alias",
                   STR_ARG(r->view.user));
    error_hint(err, "give that kind of alias another name");
    return TS_ERR_CONFIG;
}

static ts_status load_whole(record *r, str user, str packed, ts_error *err)
{
    const bool *wanted = g_steal_pointer(&r->wanted_slots);
    const ts_status status = record_load(r, user, packed, err);
    r->wanted_slots = wanted;
    return status;
}

ts_status record_load(record *r, str user, str packed, ts_error *err)
{
    record_clear(r, user);
    if (!packed.size)
        return TS_OK;
    const holder_kind holder = record_holder_of(packed);
    if (G_UNLIKELY((holder == HOLDER_USER) != (r->holder == HOLDER_USER)))
        return load_other_holder(r, err);
    r->holder = holder;
    cursor from = cursor_of(packed);
    cursor_bytes(&from, RECORD_HEADER_BYTES);
    while (cursor_left(&from)) {
        const uint64_t number = cursor_varint(&from);
        if (!unpack_piece(r, number, cursor_sized(&from)))
            cursor_fail(&from);
    }
    if (!from.failed && G_LIKELY(!r->shares.count))
        return TS_OK;
    if (!from.failed && shares_open(r))
        return r->wanted_slots && shares_may_repeat(r) ? load_whole(r, user, packed, err) : TS_OK;
    error_describe(err, TS_ERR_REFUSED, "the stored timeline of user %.*s is damaged", STR_ARG(user));
    error_hint(err, "restore Redis from a backup, or read everything again after: tagsync reset --yes");
    return TS_ERR_REFUSED;
}
