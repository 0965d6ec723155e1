#include "mapping/timeline/division.h"

#include "mapping/base/sort.h"
#include "mapping/model/alias.h"
#include "mapping/model/user_id.h"
#include "mapping/timeline/imports.h"
#include "mapping/timeline/parts.h"

void division_free(division *d)
{
    g_free(d->erased.users.items);
    g_free(d->links.items);
    g_free(d->unlinked.items);
    g_free(d->times.items);
    g_free(d->part.rows.items);
    g_free(d->part.entries.items);
    buffer_free(&d->body);
    g_free(d->heard.items);
}

static int by_user_then_place(const void *a, const void *b)
{
    const opened_letter *x = a, *y = b;
    const int order = user_id_order(x->sender, y->sender);
    return order ? order : COMPARE(x->place, y->place);
}

/* Sets *is_linked unless the letter leaves that as it was. */
static void take_letter(linked_user *u, cursor content, bool *is_linked)
{
    u->is_owed = true;
    const uint64_t kind = cursor_left(&content) ? cursor_varint(&content) : LETTER_ERASED;
    if (kind == LETTER_ERASED)
        return;
    *is_linked = kind != LETTER_UNLINKED;
    u->is_former = kind == LETTER_FORMER;
    u->erased_us = kind == LETTER_LINKED ? unzigzag(cursor_varint(&content) - 1) : NOT_ERASED;
    u->times = cursor_bytes(&content, cursor_left(&content));
}

static void take_links(division *d, const opened_letter *letters, size_t count)
{
    record *r = d->record;
    const size_t old_count = r->linked.count;
    linked_user *old = ARENA_NEW(&r->memory, linked_user, old_count);
    for (size_t i = 0; i < old_count; i++)
        old[i] = r->linked.items[i];
    r->linked.count = 0;
    for (size_t i = 0, k = 0; i < old_count || k < count;) {
        const bool is_old =
            k == count || (i < old_count && user_id_order(old[i].user, letters[k].sender) <= 0);
        const linked_user before = is_old ? old[i++] : (linked_user){.user = letters[k].sender};
        linked_user u = before;
        bool is_linked = is_old;
        for (; k < count && str_equal(letters[k].sender, u.user); k++)
            take_letter(&u, letters[k].content, &is_linked);
        r->is_changed |= is_linked != is_old || u.erased_us != before.erased_us;
        if (is_linked)
            *VECTOR_PUSH(&r->linked) = u;
        else
            *VECTOR_PUSH(&d->unlinked) = u.user;
    }
}

/* An erased user has no id left to break a tie with. So they keep only the times that they win, and win
 * those. */
static void take_erased(division *d, const opened_letter *letter)
{
    const record *r = d->record;
    cursor content = letter->content;
    if (!cursor_left(&content) || cursor_varint(&content) != LETTER_ERASED)
        return;
    time_list lost = {0};
    for (size_t i = 0; i < r->linked.count && user_id_order(r->linked.items[i].user, letter->sender) < 0; i++)
        times_unpack(&lost, r->linked.items[i].times);
    times_tidy(&lost);
    d->times.count = 0;
    times_unpack(&d->times, cursor_bytes(&content, cursor_left(&content)));
    size_t kept = 0;
    for (size_t i = 0; i < d->times.count; i++)
        if (!times_have(&lost, d->times.items[i]))
            d->times.items[kept++] = d->times.items[i];
    d->times.count = kept;
    g_free(lost.items);
    erased_links_add(&d->erased, letter->sender, &d->times, &d->record->memory);
}

/* One who has come back counts once. */
static size_t count_users(const division *d)
{
    const record *r = d->record;
    size_t count = d->erased.users.count;
    for (const linked_user *u = r->linked.items; u < VECTOR_END(&r->linked) && count <= ALIAS_MAX_USERS;
         u++) {
        bool is_counted = u->is_former;
        for (size_t i = 0; u->erased_us != NOT_ERASED && i < d->erased.users.count; i++)
            is_counted |= d->erased.users.items[i].user_hash == erased_user_hash(u->user);
        count += !is_counted;
    }
    return count;
}

static int by_time_then_owner(const void *a, const void *b)
{
    const owned_from *x = a, *y = b;
    return x->time_us != y->time_us ? COMPARE(x->time_us, y->time_us) : COMPARE(x->owner, y->owner);
}

static void add_links(division *d, str times, int32_t owner)
{
    d->times.count = 0;
    times_unpack(&d->times, times);
    for (size_t i = 0; i < d->times.count; i++)
        *VECTOR_PUSH(&d->links) = (owned_from){d->times.items[i], owner};
}

static void list_links(division *d)
{
    const record *r = d->record;
    for (const linked_user *u = r->linked.items; u < VECTOR_END(&r->linked); u++)
        if (!u->is_former && !u->times.size)
            return;
    for (size_t i = 0; i < r->linked.count; i++)
        add_links(d, r->linked.items[i].times, (int32_t)i);
    for (size_t i = 0; i < d->erased.users.count; i++)
        add_links(d, d->erased.users.items[i].times, OWNER_ERASED);
    sort_nearly_ordered(d->links.items, d->links.count, sizeof(owned_from), by_time_then_owner);
    size_t kept = 0;
    for (size_t i = 0; i < d->links.count; i++)
        if (!kept || d->links.items[kept - 1].time_us != d->links.items[i].time_us)
            d->links.items[kept++] = d->links.items[i];
    d->links.count = kept;
}

static void find_owners(division *d)
{
    record *r = d->record;
    const size_t users = count_users(d);
    const holder_kind holder = users > ALIAS_MAX_USERS ? HOLDER_PLACEHOLDER
                               : users                 ? HOLDER_LINKED
                                                       : HOLDER_VISITOR;
    d->is_shared = holder == HOLDER_LINKED && (users > 1 || d->erased.users.count);
    d->only_owner = OWNER_NOBODY;
    d->links.count = 0;
    d->has_erased = d->erased.users.count > 0;
    for (size_t i = 0; i < r->linked.count; i++)
        d->has_erased |= r->linked.items[i].erased_us != NOT_ERASED;
    if (d->is_shared)
        list_links(d);
    for (size_t i = 0; !d->is_shared && i < r->linked.count; i++) {
        r->linked.items[i].times.size = 0;
        if (holder == HOLDER_LINKED && !r->linked.items[i].is_former)
            d->only_owner = (int32_t)i;
    }
    const int32_t latest = division_owner(d, NEVER_US);
    const size_t latest_owner = latest < 0 ? 0 : (size_t)latest + 1;
    r->is_changed |= r->holder != holder || r->latest_owner != latest_owner;
    r->holder = holder;
    r->latest_owner = latest_owner;
}

/* Another alias passes on values that suppress. Returns how many letters are left, which are users'. */
static size_t take_passed_on(division *d, opened_letter *letters, size_t count)
{
    record *r = d->record;
    size_t left = 0;
    d->is_asked = false;
    for (size_t i = 0; i < count; i++) {
        if (!name_is_alias(r->catalog->adopted->alias_kinds, letters[i].sender)) {
            letters[left++] = letters[i];
            continue;
        }
        d->heard.count = 0;
        d->is_asked |= !cursor_left(&letters[i].content);
        kept_unpack(&d->heard, cursor_bytes(&letters[i].content, cursor_left(&letters[i].content)));
        for (size_t k = 0; k < d->heard.count; k++)
            r->is_changed |= kept_add_value(&r->kept, &d->heard.items[k]);
    }
    return left;
}

void division_make(division *d, record *r, const str *letters, size_t count, erasure erased)
{
    d->record = r;
    d->unlinked.count = 0;
    erased_links_load(&d->erased, erased);
    opened_letter *opened = letters_open(letters, count, &r->memory);
    count = take_passed_on(d, opened, count);
    sort_nearly_ordered(opened, count, sizeof *opened, by_user_then_place);
    if (count)
        take_links(d, opened, count);
    for (size_t i = 0; i < count; i++)
        take_erased(d, &opened[i]);
    find_owners(d);
}

/* There must be links. */
static const owned_from *deciding_link(const division *d, int64_t time_us)
{
    size_t low = 1, high = d->links.count;
    while (low < high) {
        const size_t middle = (low + high) / 2;
        if (d->links.items[middle].time_us <= time_us)
            low = middle + 1;
        else
            high = middle;
    }
    return &d->links.items[low - 1];
}

int32_t division_owner(const division *d, int64_t time_us)
{
    const int32_t owner = d->links.count ? deciding_link(d, time_us)->owner : d->only_owner;
    return owner >= 0 && time_us <= d->record->linked.items[owner].erased_us ? OWNER_ERASED : owner;
}

typedef struct {
    const division *division;
    int32_t owner;
    bool is_left_out; /* the rows of all others are wanted */
} row_choice;

static bool is_chosen(const void *context, int64_t time_us)
{
    const row_choice *c = context;
    return (division_owner(c->division, time_us) == c->owner) != c->is_left_out;
}

/* In each row's position, which merging is done with. */
static void mark_owners(const division *d)
{
    for (track *t = d->record->tracks; t < d->record->tracks + d->record->source_count; t++)
        for (event_row *row = t->rows.items; row < VECTOR_END(&t->rows); row++)
            row->position = (uint32_t)division_owner(d, row->time_us);
}

/* Into d->part, after mark_owners. */
static void choose(division *d, const track *t, row_choice choice)
{
    d->part.source = t->source;
    d->part.rows.count = d->part.entries.count = 0;
    for (const event_row *row = t->rows.items; row < VECTOR_END(&t->rows); row++)
        if ((row->position == (uint32_t)choice.owner) != choice.is_left_out)
            *VECTOR_PUSH(&d->part.rows) = *row;
    imports_select(t, &d->part, is_chosen, &choice);
}

static bool is_kept_erased(const kept_value *k, const void *d)
{
    return division_owner(d, k->time_us) == OWNER_ERASED;
}

void division_drop_erased(division *d)
{
    record *r = d->record;
    if (!d->has_erased)
        return;
    mark_owners(d);
    for (track *t = r->tracks; t < r->tracks + r->source_count; t++) {
        choose(d, t, (row_choice){d, OWNER_ERASED, .is_left_out = true});
        t->rows.count = t->entries.count = 0;
        for (size_t i = 0; i < d->part.rows.count; i++)
            *VECTOR_PUSH(&t->rows) = d->part.rows.items[i];
        for (size_t i = 0; i < d->part.entries.count; i++)
            *VECTOR_PUSH(&t->entries) = d->part.entries.items[i];
    }
    kept_remove_if(&r->kept, is_kept_erased, d);
    r->is_changed = true;
}

/* Of the rows in d->part. */
static void note_deciding(division *d)
{
    const track *t = &d->part;
    for (const event_row *row = t->rows.items; row < VECTOR_END(&t->rows); row++)
        *VECTOR_PUSH(&d->times) = deciding_link(d, row->time_us)->time_us;
    for (const import_entry *e = t->entries.items; e < VECTOR_END(&t->entries); e++)
        for (uint32_t i = 0; i < import_member_count(t, e); i++)
            *VECTOR_PUSH(&d->times) = deciding_link(d, import_member_time(t, e, i))->time_us;
}

static void pack_rows_of(division *d, int32_t owner)
{
    record *r = d->record;
    d->times.count = 0;
    for (const track *t = r->tracks; t < r->tracks + r->source_count; t++) {
        if (d->links.count)
            choose(d, t, (row_choice){d, .owner = owner});
        if (d->links.count && r->catalog->keep_us)
            note_deciding(d);
        track_pack(r, d->links.count ? &d->part : t, &d->body);
    }
    if (!d->times.count)
        return;
    times_tidy(&d->times);
    const size_t start = part_begin(&d->body, PART_DECIDING);
    times_pack(&d->body, d->times.items, d->times.count);
    part_end(&d->body, start);
}

static void pack_heard(division *d, int32_t user, const heard_value *heard, size_t count)
{
    d->heard.count = 0;
    for (size_t i = 0; i < count; i++)
        if (heard[i].owner != user)
            *VECTOR_PUSH(&d->heard) = heard[i].value;
    if (d->erased.suppressed_by)
        kept_add_doubt(&d->heard, (kept_value){d->erased.suppressed_by, .time_us = d->erased.suppressed_us});
    if (!d->heard.count)
        return;
    const size_t start = part_begin(&d->body, PART_HEARD);
    kept_pack(&d->heard, &d->body);
    part_end(&d->body, start);
}

static uint64_t known_of(const division *d, const linked_user *u)
{
    if (u->is_former || !d->is_shared)
        return u->is_former ? KNOWN_FORMER : KNOWN_LINKED;
    return u->times.size ? known_of_times(u->times) : KNOWN_TOO_LITTLE;
}

void division_write(division *d, const heard_value *heard, size_t count, mailbag *out)
{
    record *r = d->record;
    if (d->links.count)
        mark_owners(d);
    for (int32_t i = 0; i < (int32_t)r->linked.count; i++) {
        linked_user *u = &r->linked.items[i];
        d->body.size = 0;
        buffer_add_varint(&d->body, known_of(d, u));
        if (d->links.count ? !u->is_former : i == d->only_owner)
            pack_rows_of(d, i);
        pack_heard(d, i, heard, count);
        const uint64_t hash = hash_str(buffer_str(&d->body));
        if (u->is_owed || hash != u->sent)
            mailbag_add(out, u->user, r->view.user, buffer_str(&d->body));
        r->is_changed |= hash != u->sent;
        u->sent = hash;
    }
    for (size_t i = 0; i < d->unlinked.count; i++)
        mailbag_add(out, d->unlinked.items[i], r->view.user, (str){&(char){KNOWN_NONE}, 1});
}
