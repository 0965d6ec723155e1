/* Works out which entry each of a source's files is, so that only new bytes are read.
 *
 * 1. A file whose stamp has not changed claims its entry.
 * 2. A changed file claims the entry of its path or inode, if it still starts as that did. This comes before
 * any reading, so that a copy cannot take an entry from the file that it was copied from.
 * 3. Oldest first, each changed file is read: from where its entry ends, or from where any unclaimed entry
 * that it starts with ends, or from the start. One that equals a claimed entry is a copy, and is not read.
 *
 * No entry is deleted until all that is done. */
#include "sync/source/read_file.h"

/* A follower compares all that it has read of a growing log only so often: a gigabyte every 20 seconds. */
enum { VERIFIED_BYTES_A_US = 50, ALWAYS_VERIFIED_BYTES = 4 << 20 };

typedef struct {
    const listed_file *file;
    recognition known; /* from step 2 */
    file_stamp stamp;  /* at which that was so */
} changed_file;

typedef struct {
    intake *in;
    ledger *ledger;
    bool names_matter;
    GArray *changed;
    GHashTable *index; /* made only if a file has changed */
    /* Entries that changed files had, with a tail and no row: their head is no guide. */
    GPtrArray *only_tails;
} survey;

static bool may_go_unverified(const ledger_entry *e, bool is_following)
{
    return is_following && e->prefix.size > ALWAYS_VERIFIED_BYTES && e->verified_us &&
           g_get_monotonic_time() - e->verified_us < (int64_t)(e->prefix.size / VERIFIED_BYTES_A_US);
}

bool file_is_settled(const ledger_entry *e, const listed_file *file, bool is_following)
{
    return e && memcmp(&e->stamp, &file->stamp, sizeof e->stamp) == 0 && !entry_needs_reading_again(e) &&
           !entry_is_withdrawn(e) && (!e->is_unverified || may_go_unverified(e, is_following)) &&
           (!e->is_waiting || (is_following && file_is_fresh(file->stamp)));
}

static bool may_be(const survey *s, const ledger_entry *e, const char *name)
{
    const source_config *source = s->in->request->source;
    const bool has_same_name = (s->names_matter || e->is_replaced) && g_str_equal(e->name, name);
    if (e->kind != ENTRY_FILE || e->input.is_withdrawn || (!row_total(e->rows) && !e->tail_size) ||
        (s->names_matter && !has_same_name))
        return false;
    /* An export that goes back to what it said two exports ago is a correction like any other. */
    if (source->id_count && e->is_replaced && has_same_name)
        return false;
    return !e->is_claimed || (source->time.is_set && (e->is_found || !entry_needs_reading_again(e)));
}

static void keep_possible(const survey *s, GPtrArray *candidates, const char *name, bool only_unclaimed)
{
    for (unsigned i = candidates->len; i--;) {
        const ledger_entry *e = g_ptr_array_index(candidates, i);
        if (!e || !may_be(s, e, name) || (only_unclaimed && (e->is_claimed || e->is_replaced)))
            g_ptr_array_remove_index_fast(candidates, i);
    }
}

static ts_status open_file(const survey *s, const listed_file *file, feed *f, ts_error *err)
{
    const stream_origin origin = {.path = file->path, .observer = s->in->request->observer};
    return source_open_feed(s->in->request->source, origin, f, err);
}

/* With `id`, and in a table of tags, an edit in the middle is a correction, so the whole prefix is always
 * compared. */
static ledger_entry *only_grown(const survey *s, const GPtrArray *candidates, file_stamp now)
{
    const source_request *request = s->in->request;
    for (unsigned i = 0; i < candidates->len && !order_of_rows_matters(request->source); i++) {
        ledger_entry *e = g_ptr_array_index(candidates, i);
        const bool has_grown = now.size > e->stamp.size ||
                               (now.size == e->stamp.size && now.modified_ns == e->stamp.modified_ns);
        if (now.inode == e->stamp.inode && has_grown && row_total(e->rows) &&
            may_go_unverified(e, request->is_following))
            return e;
    }
    return NULL;
}

static ts_status claim_own_entry(survey *s, changed_file *c, ts_error *err)
{
    const listed_file *file = c->file;
    g_autoptr(GPtrArray) candidates = entry_index_find(s->index, 0, file->stamp.inode);
    ledger_entry *named = g_hash_table_lookup(s->ledger->by_name, file->name);
    g_ptr_array_add(candidates, named);
    keep_possible(s, candidates, file->name, true);
    if (!candidates->len)
        return TS_OK;
    if (named && named->tail_size && !row_total(named->rows))
        g_ptr_array_add(s->only_tails, named);
    g_auto(feed) f = {0};
    TRY(open_file(s, file, &f, err));
    c->stamp = stream_stamp(f.stream);
    ledger_entry *grown = only_grown(s, candidates, c->stamp);
    TRY(grown ? recognise_grown(&f, file->name, grown, &c->known, err)
              : recognise(&f, file->name, candidates, &c->known, err));
    ledger_entry *e = c->known.entry;
    if (e) {
        e->is_claimed = e->is_found = true;
        e->is_unverified = grown != NULL;
        e->verified_us = grown ? e->verified_us : g_get_monotonic_time();
    }
    return TS_OK;
}

/* An entry with no rows, for a copy or a file that has none yet, so that it costs one stat from now on. */
static ledger_entry *place_unread(const survey *s, const listed_file *file, const feed *f)
{
    ledger_entry *e = g_hash_table_lookup(s->ledger->by_name, file->name);
    if (!e || e->kind != ENTRY_COPY) {
        const uint64_t before = e ? e->key : 0;
        e = ledger_add(s->ledger, ENTRY_COPY);
        /* By its key. An export that is emptied and then filled is rewritten. */
        e->input.predecessor = before;
    }
    ledger_place(s->ledger, e, file->name, stream_stamp(f->stream));
    e->original = 0;
    e->head = f->head;
    e->prefix = prefix_mark_of(&f->passed);
    return e;
}

static void skip_copy(const survey *s, const listed_file *file, const feed *f, const ledger_entry *original)
{
    const ledger_entry *before = g_hash_table_lookup(s->ledger->by_name, file->name);
    const bool is_known_copy = before && before->original == original->key;
    ledger_entry *copy = place_unread(s, file, f);
    copy->original = original->key;
    copy->read_us = (uint64_t)g_get_real_time();
    const bool is_whole = copy->prefix.size == original->prefix.size + original->tail_size;
    if (!is_known_copy)
        s->in->totals->rows_repeated += is_whole ? row_total(original->rows) + row_total(original->tail_rows)
                                                 : f->lines + 1 - f->layout.body_line;
}

static ts_status read_changed(survey *s, const changed_file *c, ts_error *err)
{
    const listed_file *file = c->file;
    const ts_error *refusal =
        s->in->request->refused ? g_hash_table_lookup(s->in->request->refused, file->name) : NULL;
    if (refusal)
        return (*err = *refusal).status;
    g_auto(feed) f = {0};
    const ts_status opened = open_file(s, file, &f, err);
    if (opened == TS_ERR_NOT_FOUND) /* rotated away since it was listed */
        return TS_OK;
    if (f.layout.is_header_unended || (opened == TS_OK && f.layout.is_empty)) {
        if (f.layout.is_header_unended && !s->in->request->is_following)
            observer_note(s->in->request->observer, "%s has no whole line yet, and so no rows", file->name);
        place_unread(s, file, &f);
        return TS_OK;
    }
    TRY(opened);
    recognition known = c->known;
    const file_stamp stamp = stream_stamp(f.stream);
    if (known.entry && stamp.inode != c->stamp.inode) /* likewise, since it was recognised */
        return TS_OK;
    known.is_same &= memcmp(&stamp, &c->stamp, sizeof stamp) == 0;
    if (!known.entry) {
        g_autoptr(GPtrArray) candidates = entry_index_find(s->index, f.head, 0);
        g_ptr_array_extend(candidates, s->only_tails, NULL, NULL);
        keep_possible(s, candidates, file->name, false);
        TRY(recognise(&f, file->name, candidates, &known, err));
    }
    if (known.is_copy) {
        skip_copy(s, file, &f, known.entry);
        return TS_OK;
    }
    ledger_entry *e = NULL;
    TRY(read_file(s->in, file, &f, known, s->index, &e, err));
    if (e)
        entry_index_add(s->index, e);
    return TS_OK;
}

static void make_index(survey *s)
{
    s->index = entry_index_new();
    ledger_entry *e = NULL;
    for (GHashTableIter at = entry_walk(s->ledger); entry_next(&at, &e);)
        if (e->kind == ENTRY_FILE)
            entry_index_add(s->index, e);
}

static void add_changed(survey *s, const listed_file *file)
{
    const changed_file c = {.file = file};
    g_array_append_val(s->changed, c);
}

/* A correction that `where` skips is not stored unless it has something to take back. So when an older file
 * comes late, the later ones are read again. */
static void add_overtaken(survey *s)
{
    int64_t earliest_us = NEVER_US;
    for (unsigned i = 0; i < s->changed->len; i++) {
        const changed_file *c = &g_array_index(s->changed, changed_file, i);
        earliest_us =
            c->known.entry ? earliest_us : MIN(earliest_us, (int64_t)(c->file->stamp.modified_ns / 1000));
    }
    for (unsigned i = 0; i < s->in->files->len; i++) {
        const listed_file *file = &g_array_index(s->in->files, listed_file, i);
        ledger_entry *e = g_hash_table_lookup(s->ledger->by_name, file->name);
        if (!file_is_settled(e, file, false) || !e->gave_stand_ins || e->input.in_batch ||
            (int64_t)(e->stamp.modified_ns / 1000) <= earliest_us)
            continue;
        e->is_doubted = true;
        const changed_file c = {file, {e, .has_same_tail = true, .is_same = true}, file->stamp};
        g_array_append_val(s->changed, c);
    }
}

/* Emptying a file that failed does not mend it. */
static bool has_rows(const survey *s, const listed_file *file)
{
    const ledger_entry *e = g_hash_table_lookup(s->ledger->by_name, file->name);
    return e && e->is_claimed && (e->kind == ENTRY_FILE || e->original);
}

static ts_status read_all_changed(survey *s, ts_error *err)
{
    intake *in = s->in;
    if (s->changed->len && !s->index)
        make_index(s);
    for (unsigned i = 0; i < s->changed->len; i++) {
        changed_file *c = &g_array_index(s->changed, changed_file, i);
        in->total_bytes += c->file->stamp.size;
        if (claim_own_entry(s, c, err) != TS_OK) /* reading it will say why */
            c->known = (recognition){0};
    }
    if (in->request->source->id_count && s->changed->len)
        add_overtaken(s);
    for (unsigned i = 0; i < s->changed->len; i++) {
        const changed_file *c = &g_array_index(s->changed, changed_file, i);
        TRY(observer_check(in->request->observer, err));
        const ts_status status = read_changed(s, c, err);
        g_hash_table_remove(s->ledger->failed, c->file->name);
        if (status != TS_OK)
            g_hash_table_insert(s->ledger->failed, g_strdup(c->file->name),
                                g_memdup2(&c->file->stamp, sizeof(file_stamp)));
        TRY(intake_absorb(in, c->file->name, status, err));
        if (status != TS_OK)
            ledger_note_failure(s->ledger, c->file->name, c->file->stamp);
        else if (has_rows(s, c->file))
            ledger_end_failure(s->ledger, c->file->name, c->file->stamp, in->request->is_following);
        in->done_bytes += c->file->stamp.size;
    }
    g_array_set_size(s->changed, 0);
    return TS_OK;
}

static void claim_settled(survey *s)
{
    const source_request *request = s->in->request;
    g_autoptr(GHashTable) listed = g_hash_table_new(NULL, NULL);
    for (unsigned i = 0; i < s->in->files->len; i++) {
        const listed_file *file = &g_array_index(s->in->files, listed_file, i);
        ledger_entry *e = g_hash_table_lookup(s->ledger->by_name, file->name);
        g_hash_table_add(listed, e);
        if (file_is_settled(e, file, request->is_following))
            e->is_claimed = e->is_found = true;
        else if (!file->is_stream)
            add_changed(s, file);
    }
    /* A file that this run was not asked to read keeps its entry while it is there. */
    ledger_entry *e = NULL;
    for (GHashTableIter at = entry_walk(s->ledger); entry_next(&at, &e);)
        if (!g_hash_table_contains(listed, e))
            e->is_claimed = entry_is_on_disk(e, request->config);
}

/* Once a log has been compressed and removed, its copy takes its entry over. */
static void add_orphaned_copies(survey *s)
{
    for (unsigned i = 0; i < s->in->files->len; i++) {
        const listed_file *file = &g_array_index(s->in->files, listed_file, i);
        const ledger_entry *copy = g_hash_table_lookup(s->ledger->by_name, file->name);
        if (!copy || !copy->is_claimed || !copy->original)
            continue;
        const ledger_entry *original = ledger_by_key(s->ledger, copy->original);
        if (!original || entry_is_withdrawn(original) ||
            (!original->is_claimed &&
             (original->tail_hash == copy->prefix.hash || entry_needs_reading_again(original))))
            add_changed(s, file);
    }
}

static void mark_given(const survey *s)
{
    for (unsigned i = 0; i < s->in->files->len; i++) {
        ledger_entry *e =
            g_hash_table_lookup(s->ledger->by_name, g_array_index(s->in->files, listed_file, i).name);
        e = e && e->original ? ledger_by_key(s->ledger, e->original) : e;
        if (e)
            e->input.is_given = true;
    }
}

ts_status intake_read_files(intake *in, ts_error *err)
{
    survey s = {.in = in,
                .ledger = in->request->checkpoint,
                .names_matter = source_uses_file(in->request->source),
                .changed = g_array_new(false, false, sizeof(changed_file)),
                .only_tails = g_ptr_array_new()};
    claim_settled(&s);
    ts_status status = read_all_changed(&s, err);
    if (status == TS_OK) {
        add_orphaned_copies(&s);
        status = read_all_changed(&s, err);
    }
    mark_given(&s);
    g_array_unref(s.changed);
    g_ptr_array_unref(s.only_tails);
    g_clear_pointer(&s.index, g_hash_table_unref);
    return status;
}
