/* Merges the rows of a source with no `id`. A stored row lists the inputs that gave it, and how often each
 * did. Take one user's rows at 10:00, as three inputs arrive:
 *
 *     monday   pay 500, pay 7, pay 7     pay 500 {monday 1}              1 event
 *                                        pay 7   {monday 2}              2 events
 *     backup   pay 7                     pay 7   {monday 2, backup 1}    2: as in the input that has it most
 *     tuesday  pay 50, pay 7, pay 7      pay 500 {monday 1}              0: tuesday is a re-export of monday,
 *                                        pay 50  {tuesday 1}             1     with this time and event
 *                                        pay 7   {monday 2, backup 1, tuesday 2}
 *
 * The payment of 500 stays, with no copies, and counts again if tuesday is withdrawn. Tuesday's `pay 7` joins
 * the stored row even if a column that is not kept differs, so a daily re-export takes hardly any room.
 *
 * Rows of different times have nothing to do with each other, so each time is settled by itself:
 *   1. withdrawn inputs, and those that start over, leave the stored rows;
 *   2. each reading's rows join a stored row that is the same, or become new ones;
 *   3. each row's copies are worked out from its inputs, and from who re-exports whom (inputs.h). */
#include "mapping/base/sort.h"
#include "mapping/timeline/rows.h"

enum { REPLACED_ROWS_KEPT = 4 }; /* for each that counts: enough to take a few re-exports back */
#define NO_ROW UINT32_MAX

typedef struct {
    event_row row;
    uint32_t most;     /* that any input has ever given */
    uint32_t expected; /* its copies, if nothing were replaced or withdrawn */
    uint32_t given;    /* by the reading at hand */
    bool gives_tail;
    uint32_t next;          /* in its bucket */
    const known_input *own; /* its latest input; NULL if it has none left */
    uint64_t first_owner;   /* to whose account a loss goes */
} merging_row;

/* The rows of one time. */
typedef struct {
    record *r;
    const track *t;
    reading *const *readings;
    const input_table *table;
    const uint64_t *restarted; /* input ids, in order */
    size_t restarted_count;

    merging_row *rows;
    uint32_t count, *buckets, bucket_mask;
    uint32_t *touched, touched_count; /* those that the reading at hand has given */
    bool has_orphans;
} moment;

static int by_number(const void *a, const void *b)
{
    return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

static merging_row *add_row(moment *m, const event_row *row)
{
    uint32_t *bucket = &m->buckets[row->fingerprint & m->bucket_mask];
    m->rows[m->count] = (merging_row){.row = *row, .expected = row->copies, .next = *bucket};
    *bucket = m->count;
    return &m->rows[m->count++];
}

static void note_input(const moment *m, merging_row *row, uint64_t input_id)
{
    const known_input *input = input_table_find(m->table, input_id);
    if (!row->own || input->rank >= row->own->rank)
        row->own = input;
}

static void add_stored(moment *m, const event_row *stored)
{
    merging_row *row = add_row(m, stored);
    count_in_input given;
    row_inputs_begin(m->r, stored->copies, false);
    for (row_input_reader each = row_inputs_open(m->r, m->t, stored); row_inputs_next(&each, &given);) {
        row->most = MAX(row->most, given.count);
        row->first_owner = given.input_id;
        if (!input_gives(input_table_find(m->table, given.input_id), stored->time_us) ||
            bsearch(&given.input_id, m->restarted, m->restarted_count, sizeof(uint64_t), by_number))
            continue;
        row_inputs_add(m->r, m->t, given);
        note_input(m, row, given.input_id);
    }
    row_inputs_end(m->r, &row->row);
    m->has_orphans |= !row->own;
}

static void give(moment *m, merging_row *row, const event_row *arrived)
{
    if (!row->given++)
        m->touched[m->touched_count++] = (uint32_t)(row - m->rows);
    row->gives_tail |= arrived->is_tail;
}

static merging_row *find_identical(const moment *m, const event_row *arrived)
{
    for (uint32_t i = m->buckets[arrived->fingerprint & m->bucket_mask]; i != NO_ROW; i = m->rows[i].next) {
        const event_row *row = &m->rows[i].row;
        const uint64_t differing = row->fingerprint ^ arrived->fingerprint;
        if (!(row->fingerprint >> 32 ? differing : (uint32_t)differing) && rows_agree(m->r, row, arrived))
            return &m->rows[i];
    }
    return NULL;
}

/* Joins those that a row equals in every cell to it. Returns how many are left, at the start of `arrived`. */
static size_t join_identical(moment *m, event_row *arrived, size_t count)
{
    size_t left = 0;
    for (size_t i = 0; i < count; i++) {
        merging_row *same = find_identical(m, &arrived[i]);
        if (!same) {
            arrived[left++] = arrived[i];
            continue;
        }
        m->r->is_changed |= same->row.fingerprint != arrived[i].fingerprint && m->count > 1;
        same->row.fingerprint = arrived[i].fingerprint;
        rows_fill_in(m->r, &same->row, &arrived[i]);
        give(m, same, &arrived[i]);
    }
    return left;
}

typedef struct {
    const cell *cells;
    size_t size;
    unsigned preference;
    uint32_t index;
} by_cells;

static int compare_cells(const void *a, const void *b)
{
    const by_cells *x = a, *y = b;
    const int order = memcmp(x->cells, y->cells, x->size);
    return order ? order : COMPARE(x->preference, y->preference);
}

/* How surely a row with the same kept values is the same event: 0 is surest, and 3 is not at all. */
static unsigned preference_for(const moment *m, const merging_row *row, const known_input *input)
{
    if (!row->own)
        return 0;
    if (input_replaces(m->table, input, row->own) || input_replaces(m->table, row->own, input))
        return 1;
    return input->replaces && row->own->rank < input->rank ? 2 : 3;
}

/* The same for rows that are equal in what is kept, where one input says again what another said. */
static size_t join_equal(moment *m, const known_input *input, event_row *arrived, size_t count)
{
    const size_t size = m->r->catalog->adopted->slot_count * sizeof(cell);
    by_cells *stored = ARENA_NEW(&m->r->merge_memory, by_cells, m->count + count), *fresh = stored + m->count;
    size_t stored_count = 0, left = 0;
    for (uint32_t i = 0; i < m->count; i++) {
        stored[stored_count] =
            (by_cells){m->rows[i].row.cells, size, preference_for(m, &m->rows[i], input), i};
        stored_count += stored[stored_count].preference < 3;
    }
    for (uint32_t i = 0; i < count; i++)
        fresh[i] = (by_cells){arrived[i].cells, size, i, i};
    sort_nearly_ordered(stored, stored_count, sizeof *stored, compare_cells);
    sort_nearly_ordered(fresh, count, sizeof *fresh, compare_cells);

    for (size_t i = 0, k = 0; i < stored_count && k < count;) {
        merging_row *row = &m->rows[stored[i].index];
        const int order = row->given < row->most ? memcmp(stored[i].cells, fresh[k].cells, size) : -1;
        event_row *joining = &arrived[fresh[k].index];
        i += order < 0;
        k += order >= 0;
        if (order)
            continue;
        /* The latest input's, which is the one that a copy, or `preview`, is likeliest to have. */
        if (!row->own || row->own->rank < input->rank)
            row->row.fingerprint = joining->fingerprint;
        m->r->is_changed = true;
        give(m, row, joining);
        joining->cells = NULL;
    }
    for (size_t i = 0; i < count; i++)
        if (arrived[i].cells)
            arrived[left++] = arrived[i];
    return left;
}

/* Adds what the reading has given to the row's inputs, which stay in order of id. */
static void write_given(moment *m, merging_row *row, const reading *from)
{
    count_in_input all[SNAPSHOT_ROW_MAX_INPUTS + 2] = {{0}}, given; /* the first is the input 0 */
    count_in_input own = {from->input_id, .count = row->given, .has_tail = row->gives_tail};
    const size_t most = m->t->source->config->snapshot ? SNAPSHOT_ROW_MAX_INPUTS : ROW_MAX_INPUTS;
    size_t count = 1;
    for (row_input_reader each = row_inputs_open(m->r, m->t, &row->row); row_inputs_next(&each, &given);) {
        if (given.input_id == own.input_id) {
            own.count = from->is_request ? MAX(own.count, given.count) : own.count + given.count;
            own.has_tail |= given.has_tail;
            continue;
        }
        if (count == most) {
            all[0].count = m->t->source->config->snapshot ? 0 : MAX(all[0].count, all[2].count);
            memmove(&all[2], &all[3], (--count - 2) * sizeof *all);
        }
        all[given.input_id ? count++ : 0] = given;
    }
    size_t place = count++;
    for (; place > 1 && all[place - 1].input_id > own.input_id; place--)
        all[place] = all[place - 1];
    all[place] = own;

    row_inputs_begin(m->r, row->row.copies, false);
    for (size_t i = !all[0].count; i < count; i++)
        row_inputs_add(m->r, m->t, all[i]);
    row_inputs_end(m->r, &row->row);
    note_input(m, row, own.input_id);

    const uint32_t added = own.count - MIN(own.count, row->most);
    record_count(m->r, m->t, own.input_id, added, 0);
    row->first_owner = row->most ? row->first_owner : own.input_id;
    row->most += added;
    row->expected += added;
    row->given = row->gives_tail = 0;
}

static void add_reading(moment *m, event_row *arrived, size_t count)
{
    const reading *from = m->readings[arrived->arrived_in - 1];
    const known_input *input = input_table_find(m->table, from->input_id);
    m->touched_count = 0;
    const bool adds_all = m->t->source->config->overlap == OVERLAP_ADD && !from->is_request;
    if (!adds_all)
        count = join_identical(m, arrived, count);
    if (count && (input->family || m->has_orphans))
        count = join_equal(m, input, arrived, count);
    for (size_t i = 0; i < count; i++) {
        merging_row *same =
            find_identical(m, &arrived[i]); /* the newest, and so one of this reading if any is */
        give(m, same && (same->given || !adds_all) ? same : add_row(m, &arrived[i]), &arrived[i]);
    }
    for (size_t i = 0; i < m->touched_count; i++)
        write_given(m, &m->rows[m->touched[i]], from);
}

/* An input of a family that has rows of one event at this time. */
typedef struct {
    const known_input *input;
    cell event;
    uint32_t unmatched; /* how many of them no other input gave */
} replacer;

static size_t find_replacers(const moment *m, replacer **out)
{
    size_t count = 0, room = 0;
    for (const merging_row *row = m->rows; row < m->rows + m->count; row++) {
        count_in_input given;
        size_t inputs = 0;
        for (row_input_reader each = row_inputs_open(m->r, m->t, &row->row); row_inputs_next(&each, &given);)
            inputs++;
        for (row_input_reader each = row_inputs_open(m->r, m->t, &row->row);
             row_inputs_next(&each, &given);) {
            const replacer found = {input_table_find(m->table, given.input_id), row->row.cells[SLOT_EVENT],
                                    0};
            size_t i = count;
            while (i && ((*out)[i - 1].input != found.input || (*out)[i - 1].event != found.event))
                i--;
            if (!found.input->family)
                continue;
            if (!i && count == room) {
                replacer *more = ARENA_NEW(&m->r->merge_memory, replacer, room = 2 * room + ROW_MAX_INPUTS);
                *out = count ? memcpy(more, *out, count * sizeof *more) : more;
            }
            if (!i)
                (*out)[(i = ++count) - 1] = found;
            (*out)[i - 1].unmatched += inputs == 1 ? given.count : 0;
        }
    }
    return count;
}

/* An export that is cut off in the middle of a second has only some of that second's rows. */
static bool may_be_cut(const known_input *later, const known_input *earlier, int64_t time_us)
{
    return later->span.first_us < later->span.last_us &&
           ((time_us == later->span.first_us && earlier->span.first_us < time_us) ||
            (time_us == later->span.last_us && earlier->span.last_us > time_us));
}

/* The greatest count among the row's inputs, apart from those that a re-export has counted anew. */
static uint32_t most_given(const moment *m, const event_row *row)
{
    const known_input *inputs[SNAPSHOT_ROW_MAX_INPUTS + 2];
    uint32_t counts[G_N_ELEMENTS(inputs)], most = 0;
    size_t count = 0;
    count_in_input given;
    for (row_input_reader each = row_inputs_open(m->r, m->t, row);
         count < G_N_ELEMENTS(inputs) && row_inputs_next(&each, &given); count++) {
        inputs[count] = input_table_find(m->table, given.input_id);
        counts[count] = given.count;
    }
    for (size_t i = count; i--;) {
        bool stands = counts[i] > most;
        for (size_t k = count; stands && k--;)
            stands = !inputs[k]->replaces || inputs[k]->rank <= inputs[i]->rank ||
                     may_be_cut(inputs[k], inputs[i], row->time_us);
        most = stands ? counts[i] : most;
    }
    return most;
}

static uint32_t copies_of(const moment *m, const merging_row *row, replacer *replacers, size_t replacer_count)
{
    const known_input *own = row->own;
    /* What replaced it may be too old to be known any more. */
    if (!row->expected && row->most && m->table &&
        (!own->id || (own->replaced_by && !input_table_find(m->table, own->replaced_by)->id)))
        return 0;

    uint32_t copies = most_given(m, &row->row);
    for (replacer *by = replacers; by < replacers + replacer_count; by++) {
        if (by->event != row->row.cells[SLOT_EVENT] || !input_replaces(m->table, by->input, own))
            continue;
        if (!may_be_cut(by->input, own, row->row.time_us))
            return 0;
        const uint32_t replaced = MIN(copies, by->unmatched);
        by->unmatched -= replaced;
        copies -= replaced;
    }
    return copies;
}

static void set_copies(record *r, const track *t, event_row *row, uint32_t copies)
{
    const row_input_reader each = row_inputs_open(r, t, row);
    row_inputs_begin(r, copies, false);
    buffer_add(&r->scratch, each.from.at, cursor_left(&each.from));
    row_inputs_end(r, row);
}

static int latest_first(const void *a, const void *b)
{
    return COMPARE(((const merging_row *)b)->own->rank, ((const merging_row *)a)->own->rank);
}

/* Writes the rows that stay to `out`, and returns their number. */
static size_t finish(moment *m, event_row *out)
{
    replacer *replacers = NULL;
    const size_t replacer_count = m->table && m->table->has_families ? find_replacers(m, &replacers) : 0;
    size_t counting = 0, replaced = 0;
    for (const merging_row *each = m->rows; each < m->rows + m->count; each++) {
        merging_row row = *each;
        const uint32_t copies = row.own ? copies_of(m, &row, replacers, replacer_count) : 0;
        if (row.expected > copies)
            record_count(m->r, m->t, row.first_owner, 0, row.expected - copies);
        if (!row.own)
            continue;
        if (copies != row.row.copies)
            set_copies(m->r, m->t, &row.row, copies);
        if (copies)
            out[counting++] = row.row;
        else
            m->rows[replaced++] = row;
    }
    const size_t kept = MIN(replaced, REPLACED_ROWS_KEPT * MAX(counting, 1));
    if (kept < replaced)
        qsort(m->rows, replaced, sizeof *m->rows, latest_first);
    for (size_t i = 0; i < kept; i++)
        out[counting++] = m->rows[i].row;
    for (size_t i = 0; i < counting; i++)
        out[i].arrived_in = 0;
    sort_nearly_ordered(out, counting, sizeof *out, rows_by_time);
    m->r->is_changed |= counting < m->count;
    return counting;
}

static int by_reading(const void *a, const void *b)
{
    const event_row *x = a, *y = b;
    return x->arrived_in != y->arrived_in ? COMPARE(x->arrived_in, y->arrived_in) : rows_by_time_and_id(a, b);
}

/* `out` may be at or before `rows`. */
__attribute__((noinline)) static size_t merge_moment(moment *m, event_row *rows, size_t count, event_row *out)
{
    arena *memory = &m->r->merge_memory;
    arena_reset(memory);
    m->count = 0;
    m->has_orphans = false;
    m->bucket_mask = (1U << g_bit_storage(count)) - 1;
    m->rows = ARENA_NEW(memory, merging_row, count);
    m->touched = ARENA_NEW(memory, uint32_t, count);
    m->buckets = memset(ARENA_NEW(memory, uint32_t, m->bucket_mask + 1), 0xFF,
                        (m->bucket_mask + 1) * sizeof(uint32_t));

    sort_nearly_ordered(rows, count, sizeof *rows, by_reading);
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && rows[end].arrived_in == rows[first].arrived_in)
            end++;
        for (size_t i = first; !rows[first].arrived_in && i < end; i++)
            add_stored(m, &rows[i]);
        if (rows[first].arrived_in)
            add_reading(m, rows + first, end - first);
    }
    return finish(m, out);
}

/* Salts the fingerprints that have arrived, and lists the inputs that start over. */
static void prepare(moment *m, event_row *rows, size_t count)
{
    uint64_t *restarted = ARENA_NEW(&m->r->memory, uint64_t, m->t->needs_review ? count : 0);
    for (event_row *row = rows; row < rows + count; row++) {
        if (!row->arrived_in)
            continue;
        const reading *from = m->readings[row->arrived_in - 1];
        row->fingerprint = (row->fingerprint ^ from->salt) | UINT64_C(1) << 32;
        if (from->starts_over && (!m->restarted_count || restarted[m->restarted_count - 1] != from->input_id))
            restarted[m->restarted_count++] = from->input_id;
    }
    qsort(restarted, m->restarted_count, sizeof *restarted, by_number);
    m->restarted = restarted;
}

void rows_merge_by_content(record *r, track *t, reading *const *readings)
{
    event_row *rows = t->rows.items;
    const size_t count = t->rows.count;
    moment m = {r, t, readings, .table = t->arrived_from->inputs};
    prepare(&m, rows, count);
    sort_nearly_ordered(rows, count, sizeof *rows, rows_by_time);

    size_t merged = 0;
    event_row lone = {0}; /* nearly every new row is alone, and then has the inputs of the last such */
    for (size_t first = 0, end = 0; first < count; first = end) {
        uint32_t arrived_in = 0;
        for (; end < count && rows[end].time_us == rows[first].time_us; end++)
            arrived_in |= rows[end].arrived_in;
        if (arrived_in && end == first + 1 && !rows[first].is_tail) {
            rows_keep_lone(r, t, readings, &rows[first], &lone);
        } else if (arrived_in || t->needs_review) {
            merged += merge_moment(&m, rows + first, end - first, rows + merged);
            continue;
        }
        if (merged != first)
            memmove(rows + merged, rows + first, (end - first) * sizeof *rows);
        merged += end - first;
    }
    t->rows.count = merged;
}
