/* Reads a track of imported values at a clock, drops what is no longer wanted, and packs it. */
#include "mapping/timeline/imports.h"
#include "mapping/model/user_id.h"

#include <math.h>

static void offer(dated_value *best, dated_value found, int64_t clock_us, int64_t *next_us)
{
    if (found.time_us > clock_us)
        *next_us = MIN(*next_us, found.time_us);
    else if (!best->entry || found.time_us > best->time_us ||
             (found.time_us == best->time_us && found.order >= best->order))
        *best = found;
}

static void offer_entry(const track *t, const import_entry *e, dated_value *best, int64_t clock_us,
                        int64_t *next_us)
{
    if (e->is_withdrawn)
        return;
    if (!e->dump_count)
        offer(best, (dated_value){e, e->time_us, 2 * (uint64_t)e->first_dump}, clock_us, next_us);
    /* A record may name dumps that a restored catalog lacks. */
    for (uint64_t i = MIN(e->dump_count, t->source->dumps->len); i--;) {
        const uint64_t position = e->first_dump + i * e->dump_stride;
        if (position >= t->source->dumps->len || source_dump(t->source, position)->time_us == INT64_MIN)
            continue;
        const dump *d = source_dump(t->source, position);
        if (best->entry && d->latest_yet_us < best->time_us)
            break; /* dumps mostly come in order, which ends this loop at once */
        offer(best, (dated_value){e, d->time_us, 2 * position + 1}, clock_us, next_us);
    }
}

dated_value import_given_by(const track *t, const import_entry *e, int64_t clock_us)
{
    dated_value last = {.time_us = INT64_MIN};
    offer_entry(t, e, &last, clock_us, &(int64_t){NEVER_US});
    return last;
}

/* Whether each whole dump after `from_us`, up to `to_us`, had the user with an unreadable cell. */
static bool stayed_in_dumps(const track *t, size_t first, size_t end, int64_t from_us, int64_t to_us)
{
    for (size_t i = t->source->dumps->len; i-- && source_dump(t->source, i)->latest_yet_us > from_us;) {
        const dump *d = source_dump(t->source, i);
        if (d->state != DUMP_COMPLETE || d->time_us <= from_us || d->time_us > to_us)
            continue;
        dated_value seen = {0};
        for (size_t k = first; k < end; k++)
            if (!import_is_standing_doubt(&t->entries.items[k]))
                offer_entry(t, &t->entries.items[k], &seen, d->time_us, &(int64_t){NEVER_US});
        if (seen.time_us != d->time_us)
            return false;
    }
    return true;
}

dated_value imports_winner(const track *t, size_t *at, int64_t clock_us, int64_t *next_us)
{
    const size_t first = *at;
    dated_value best = {0}, unreadable = {0};
    for (; *at < t->entries.count && t->entries.items[*at].column == t->entries.items[first].column; ++*at) {
        const import_entry *e = &t->entries.items[*at];
        if (!import_is_standing_doubt(e))
            offer_entry(t, e, value_is_unreadable(e->value) ? &unreadable : &best, clock_us, next_us);
    }
    if (best.entry && unreadable.entry && unreadable.time_us > best.time_us && t->source->config->snapshot &&
        stayed_in_dumps(t, first, *at, best.time_us, unreadable.time_us))
        best.time_us = unreadable.time_us;
    return best;
}

dated_value imports_last_word(const track *t, size_t first, int64_t clock_us)
{
    dated_value last = {0};
    const import_entry *entries = t->entries.items;
    for (size_t i = first; i < t->entries.count && entries[i].column == entries[first].column; i++)
        if (!import_is_standing_doubt(&entries[i]))
            offer_entry(t, &entries[i], &last, clock_us, &(int64_t){NEVER_US});
    return last;
}

typedef struct {
    size_t tag;
    dated_value seen;
} current_value;

static int by_tag_then_time(const void *a, const void *b)
{
    const current_value *x = a, *y = b;
    if (x->tag != y->tag)
        return COMPARE(x->tag, y->tag);
    return x->seen.time_us != y->seen.time_us ? COMPARE(x->seen.time_us, y->seen.time_us)
                                              : COMPARE(x->seen.order, y->seen.order);
}

bool timeline_imported_values(const timeline *t, int64_t clock_us, value *values, int64_t *due_us)
{
    if (!t->has_imports)
        return false;
    size_t room = 0, count = 0, sources = 0;
    for (size_t i = 0; i < t->record->track_count; i++)
        room += MIN(t->record->tracks[i].entries.count, t->record->tracks[i].source->columns->len);
    current_value *current = ARENA_NEW(t->scratch, current_value, room);
    for (size_t i = 0; i < t->record->track_count; i++) {
        const track *from = &t->record->tracks[i];
        const int64_t dump_us =
            from->entries.count ? stored_source_dump_time(from->source, clock_us, due_us) : 0;
        sources += from->entries.count > 0;
        for (size_t at = 0; at < from->entries.count;) {
            dated_value seen = imports_winner(from, &at, clock_us, due_us);
            /* In a tie the later source wins, and in one source the user's own row. */
            seen.order = 2 * from->source->config->index + (i < t->record->source_count);
            if (seen.entry && seen.time_us >= dump_us && seen.entry->column < from->source->columns->len)
                current[count++] =
                    (current_value){source_column(from->source, seen.entry->column)->slot, seen};
        }
    }
    if (sources > 1)
        qsort(current, count, sizeof *current, by_tag_then_time);
    bool has_any = false;
    for (size_t i = 0; i < count; i++) {
        const value v = current[i].seen.entry->value;
        if (v.kind != VALUE_MISSING && (i + 1 == count || current[i + 1].tag != current[i].tag)) {
            values[current[i].tag] = v;
            has_any = true;
        }
    }
    return has_any;
}

static bool is_seen_after(const track *t, const import_entry *e, int64_t time_us)
{
    dated_value unused = {0};
    int64_t next_us = NEVER_US;
    offer_entry(t, e, &unused, time_us, &next_us);
    return next_us != NEVER_US;
}

void imports_withdraw_tail(track *t, uint64_t input_id)
{
    for (size_t i = 0; input_id && i < t->entries.count; i++)
        t->entries.items[i].is_withdrawn |= t->entries.items[i].tail_input_id == input_id;
}

bool imports_erase(track *t, int64_t erased_us)
{
    size_t kept = 0;
    for (size_t i = 0; i < t->entries.count; i++)
        if (is_seen_after(t, &t->entries.items[i], erased_us))
            t->entries.items[kept++] = t->entries.items[i];
    const bool drops = kept < t->entries.count;
    t->entries.count = kept;
    return drops;
}

int64_t imports_trim(track *t, int64_t until_us, const bool *spared_tags)
{
    size_t kept = 0;
    int64_t lost_us = INT64_MIN, unused_us = NEVER_US;
    for (size_t i = 0, end = 0; i < t->entries.count;) {
        const dated_value winner = imports_winner(t, &end, until_us, &unused_us);
        const uint32_t column = t->entries.items[i].column;
        const bool keeps_all = !winner.entry || column == LINK_COLUMN ||
                               winner.entry->tail_input_id || /* a tail may be withdrawn */
                               (spared_tags && column < t->source->columns->len &&
                                spared_tags[source_column(t->source, column)->slot]);
        for (; i < end; i++) {
            if (keeps_all || &t->entries.items[i] == winner.entry ||
                value_is_unreadable(t->entries.items[i].value) ||
                is_seen_after(t, &t->entries.items[i], until_us))
                t->entries.items[kept++] = t->entries.items[i];
            else
                lost_us = MAX(lost_us, winner.time_us);
        }
    }
    t->entries.count = kept;
    return lost_us;
}

void imports_select(const track *from, track *to, bool (*is_wanted)(const void *context, int64_t time_us),
                    const void *context)
{
    for (const import_entry *e = from->entries.items; e < VECTOR_END(&from->entries); e++) {
        import_entry *run = NULL;
        for (uint32_t i = 0; i < import_member_count(from, e); i++) {
            if (!is_wanted(context, import_member_time(from, e, i))) {
                run = NULL;
            } else if (run) {
                run->dump_count++;
            } else {
                *(run = VECTOR_PUSH(&to->entries)) = *e;
                run->first_dump += i * e->dump_stride;
                run->dump_count = MIN(e->dump_count, 1);
                run->is_echo = i ? e->run_echoes : e->is_echo;
            }
        }
    }
}

enum { IS_UNDATED = 1, HAS_TAIL = 2, REPEATS_WHEN = 4, IS_ECHO = 8, RUN_ECHOES = 16, IS_MENDED = 32 };
enum { FLAG_BITS = 6, FLAG_BITS_OF_FORMAT_1 = 3 };

/* To format 1, this would be a tail of the input 0. */
static const char FORMAT_2[] = {HAS_TAIL | REPEATS_WHEN, 0};

static bool is_given_alike(const import_entry *a, const import_entry *b)
{
    return a->first_dump == b->first_dump && a->dump_count == b->dump_count &&
           a->dump_stride == b->dump_stride && a->time_us == b->time_us && a->origin == b->origin;
}

void imports_pack(const track *t, buffer *out)
{
    const import_entry *previous = &(import_entry){0};
    buffer_add(out, FORMAT_2, sizeof FORMAT_2);
    for (const import_entry *e = t->entries.items; e < VECTOR_END(&t->entries); previous = e++) {
        const bool repeats = is_given_alike(e, previous);
        buffer_add_varint(out, (uint64_t)(e->column - previous->column) << FLAG_BITS |
                                   (repeats ? REPEATS_WHEN : 0) | (e->tail_input_id ? HAS_TAIL : 0) |
                                   (e->is_undated ? IS_UNDATED : 0) | (e->is_echo ? IS_ECHO : 0) |
                                   (e->run_echoes ? RUN_ECHOES : 0) | (e->is_mended ? IS_MENDED : 0));
        if (!repeats) {
            buffer_add_varint(out, e->first_dump);
            buffer_add_varint(out, e->dump_count);
            buffer_add_varint(out, e->dump_count ? e->dump_stride : zigzag(e->time_us));
            buffer_add_fixed(out, e->origin, sizeof e->origin);
        }
        if (e->tail_input_id)
            buffer_add_varint(out, e->tail_input_id);
        buffer_end_at(out, value_put(buffer_reserve(out, value_room(&e->value)), &e->value));
    }
}

static bool fits_column(const track *t, const import_entry *e)
{
    if (e->column == LINK_COLUMN)
        return e->value.kind == VALUE_STRING && e->value.size <= USER_ID_MAX_BYTES;
    if (e->value.kind == VALUE_MISSING || value_is_unreadable(e->value) ||
        e->column >= t->source->columns->len)
        return true;
    return e->value.kind == source_column(t->source, e->column)->type &&
           (e->value.kind != VALUE_DOUBLE || isfinite(e->value.real));
}

bool imports_unpack(track *t, str packed)
{
    cursor from = cursor_of(packed);
    const bool is_format_2 =
        packed.size >= sizeof FORMAT_2 && memcmp(packed.data, FORMAT_2, sizeof FORMAT_2) == 0;
    const unsigned flag_bits = is_format_2 ? FLAG_BITS : FLAG_BITS_OF_FORMAT_1;
    cursor_bytes(&from, is_format_2 ? sizeof FORMAT_2 : 0);
    for (import_entry e = {0}; cursor_left(&from); *VECTOR_PUSH(&t->entries) = e) {
        const uint64_t both = cursor_varint(&from), head = both & ((1U << flag_bits) - 1);
        const bool wraps = __builtin_add_overflow(e.column, both >> flag_bits, &e.column);
        e.is_undated = head & IS_UNDATED;
        e.is_echo = head & IS_ECHO;
        e.run_echoes = head & RUN_ECHOES;
        e.is_mended = head & IS_MENDED;
        if (!(head & REPEATS_WHEN)) {
            e.first_dump = (uint32_t)cursor_varint(&from);
            e.dump_count = (uint32_t)cursor_varint(&from);
            const uint64_t last = cursor_varint(&from);
            e.dump_stride = e.dump_count ? (uint32_t)last : 0;
            e.time_us = e.dump_count ? 0 : unzigzag(last);
            e.origin = is_format_2 ? (uint32_t)cursor_fixed(&from, sizeof e.origin) : 0;
        }
        e.tail_input_id = head & HAS_TAIL ? cursor_varint(&from) : 0;
        e.value = value_unpack(&from);
        if (wraps || !time_is_possible(e.time_us) || !fits_column(t, &e))
            return false;
    }
    return !from.failed;
}
