#include "sync/ingest/exchange.h"

#include "mapping/model/alias.h"

/* Letters settle in two or three. Beyond that, other processes keep disturbing them, and the next run goes
 * on. */
enum { MOST_ROUNDS = 8 };
#define LEASE "aliases"

ts_status exchange_open(exchange *x, pass *p, ts_error *err)
{
    x->pass = p;
    p->exchange = x;
    if (p->is_dry_run)
        return TS_OK;
    x->leases = leases_new(p->stored->workspace->store);
    x->takes_all = true;
    return p->is_brief ? leases_try(x->leases, LEASE, &x->takes_all, err)
                       : leases_wait(x->leases, LEASE, NEVER_US, err);
}

void exchange_clear(exchange *x)
{
    if (x->pass)
        x->pass->exchange = NULL;
    leases_free(x->leases);
    for (size_t i = 0; i < PARTITIONS; i++) {
        g_free(x->partitions[i].filed.items);
        g_free(x->partitions[i].delivered.items);
    }
}

bool exchange_begin_step(worker *w, int64_t version)
{
    struct exchange_partition *part = w->pass->exchange ? &w->pass->exchange->partitions[w->partition] : NULL;
    return part && !w->pass->is_dry_run && (part->is_disturbed |= version != part->version);
}

void exchange_file(worker *w, int64_t version)
{
    store_step_owe(&w->step, buffer_str(&w->mail));
    if (w->mail.size && w->pass->exchange)
        *VECTOR_PUSH(&w->pass->exchange->partitions[w->partition].filed) = version;
}

ts_status exchange_send(worker *w, int64_t version, ts_error *err)
{
    exchange *x = w->pass->exchange;
    if (x && version)
        x->partitions[w->partition].version = version;
    for (cursor from = cursor_of(buffer_str(&w->mail)); x && x->answers && cursor_left(&from);) {
        const str recipient = cursor_sized(&from);
        TRY(spill_add(x->answers, w->thread, recipient, cursor_sized(&from), err));
    }
    if (x && x->answers && version && w->mail.size)
        *VECTOR_PUSH(&x->partitions[w->partition].delivered) = version;
    w->mail.size = 0;
    return TS_OK;
}

/* The letters of one round. */
typedef struct {
    exchange *exchange;
    spill *requests; /* to users, for their letters */
    spill *to_aliases, *to_users;
    uint64_t owed[PARTITIONS];
} letter_round;

static void round_clear(letter_round *r)
{
    spill_free(r->requests);
    spill_free(r->to_aliases);
    spill_free(r->to_users);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(letter_round, round_clear)

static ts_status begin_round(exchange *x, letter_round *r, ts_error *err)
{
    loaded_store *ls = x->pass->stored;
    *r = (letter_round){x, spill_new(), spill_new(), .to_users = spill_new()};
    if (!x->pass->is_dry_run)
        TRY(states_load(ls->workspace->store, &ls->states, err));
    for (size_t i = 0; i < PARTITIONS; i++) {
        x->partitions[i].version = ls->states.of[i].version;
        x->partitions[i].is_disturbed = false;
        x->partitions[i].delivered.count = 0;
    }
    return TS_OK;
}

static ts_status run_plainly(pass *p, const stage *s, void *context G_GNUC_UNUSED, ts_error *err)
{
    return stage_run(p, s, err);
}

static bool brings_links(const pass *p)
{
    const definitions *d = p->stored->config->definitions;
    for (size_t i = 0; p->batch && i < d->source_count; i++)
        if (source_gives_links(&d->sources[i]) && p->shares[i].batch_number)
            return true;
    return false;
}

static ts_status ask_users(letter_round *r, step_kind kind, ts_error *err)
{
    pass *p = r->exchange->pass;
    const spill *rows = brings_links(p) ? batch_rows(p->batch, ROWS_OF_USERS) : NULL;
    r->exchange->answers = r->to_aliases;
    TRY(stage_run(p, &(stage){"finding links", kind, rows, .letters = r->requests}, err));
    g_clear_pointer(&r->requests, spill_free);
    return TS_OK;
}

static ts_status answer(letter_round *r, stage_runner run, void *context, ts_error *err)
{
    pass *p = r->exchange->pass;
    const spill *rows = p->batch ? batch_rows(p->batch, ROWS_OF_ALIASES) : NULL;
    r->exchange->answers = r->to_users;
    TRY(run(p, &(stage){"following links", STEP_COMPUTE, rows, .letters = r->to_aliases}, context, err));
    r->exchange->answers = NULL;
    g_clear_pointer(&r->to_aliases, spill_free);
    return TS_OK;
}

static ts_status end_round(letter_round *r, bool computes_rest, stage_runner run, void *context,
                           ts_error *err)
{
    exchange *x = r->exchange;
    pass *p = x->pass;
    const spill *rows = p->batch ? batch_rows(p->batch, ROWS_OF_USERS) : NULL;
    TRY(run(p, &(stage){"computing", STEP_COMPUTE, rows, r->to_users, computes_rest}, context, err));
    g_auto(operations) done = {0};
    for (unsigned i = 0; i < PARTITIONS; i++)
        for (size_t k = 0; k < x->partitions[i].delivered.count; k++)
            owed_acknowledge(&done, i, x->partitions[i].delivered.items[k]);
    return p->is_dry_run ? TS_OK : store_run(p->stored->workspace->store, &done, err);
}

ts_status exchange_batch(exchange *x, stage_runner run, void *context, ts_error *err)
{
    g_auto(letter_round) r = {0};
    run = run ? run : run_plainly;
    TRY(begin_round(x, &r, err));
    TRY(ask_users(&r, STEP_WRITE_AHEAD, err));
    TRY(answer(&r, run, context, err));
    return end_round(&r, true, run, context, err);
}

typedef struct {
    letter_round *round;
    worker *worker;
} owed_reader;

/* Asks each sender for the letter, in its recipient's name. */
static ts_status ask_for_group(void *context, int64_t version, const user_list *pairs, ts_error *err)
{
    const letter_round *r = ((owed_reader *)context)->round;
    worker *w = ((owed_reader *)context)->worker;
    struct exchange_partition *part = &r->exchange->partitions[w->partition];
    bool is_taken = r->exchange->takes_all;
    for (size_t i = 0; i < part->filed.count && !is_taken; i++)
        is_taken = part->filed.items[i] == version;
    if (!is_taken)
        return TS_OK;
    *VECTOR_PUSH(&part->delivered) = version;
    const char *const *kinds = w->stored->config->definitions->alias_kinds;
    for (size_t i = 0; i + 1 < pairs->count; i += 2) {
        const bool is_from_alias = name_is_alias(kinds, pairs->items[i]);
        w->packed.size = 0;
        buffer_add_sized(&w->packed, pairs->items[i + 1]);
        if (is_from_alias || name_is_alias(kinds, pairs->items[i + 1])) /* or else its kind is gone */
            TRY(spill_add(is_from_alias ? r->to_aliases : r->requests, w->thread, pairs->items[i],
                          buffer_str(&w->packed), err));
    }
    return TS_OK;
}

static ts_status ask_for_owed(worker *w, void *context, ts_error *err)
{
    letter_round *r = context;
    return r->owed[w->partition]
               ? owed_visit(w->store, w->partition, ask_for_group, &(owed_reader){r, w}, err)
               : TS_OK;
}

static ts_status deliver_owed(exchange *x, bool *has_any, ts_error *err)
{
    g_auto(letter_round) r = {0};
    uint64_t owed[PARTITIONS], total = 0;
    *has_any = false;
    TRY(store_count(x->pass->stored->workspace->store, SET_OWED, owed, &total, err));
    if (!total)
        return TS_OK;
    TRY(begin_round(x, &r, err));
    memcpy(r.owed, owed, sizeof owed);
    TRY(pass_run(x->pass, "finding links", ask_for_owed, &r, err));
    for (size_t i = 0; i < PARTITIONS; i++)
        *has_any |= x->partitions[i].delivered.count > 0;
    if (!*has_any)
        return TS_OK;
    TRY(ask_users(&r, STEP_WRITE_AHEAD, err));
    TRY(answer(&r, run_plainly, NULL, err));
    return end_round(&r, false, run_plainly, NULL, err);
}

ts_status exchange_finish(exchange *x, ts_error *err)
{
    const batch *applied = g_steal_pointer(&x->pass->batch);
    ts_status status = TS_OK;
    bool has_any = !x->pass->is_dry_run;
    for (size_t i = 0; i < MOST_ROUNDS && has_any && status == TS_OK; i++)
        status = deliver_owed(x, &has_any, err);
    x->pass->batch = applied;
    return status;
}

static ts_status list_recipients(const spill *letters, user_list *names, ts_error *err)
{
    g_auto(spill_slice) slice = {0};
    for (unsigned p = 0; p < PARTITIONS; p++) {
        for (size_t i = 0; i < spill_slice_count(letters, p); i++) {
            TRY(spill_load(letters, p, i, 1, &slice, err));
            for (size_t k = 0; k < slice.count; k++)
                user_list_add(names, slice.groups[k].user);
        }
    }
    return TS_OK;
}

/* The aliases come first: once a user is erased, nothing says which were theirs. */
ts_status exchange_leaving(exchange *x, const str *users, size_t count, partition_task erase, void *context,
                           user_list *aliases, ts_error *err)
{
    g_auto(letter_round) r = {0};
    TRY(begin_round(x, &r, err));
    for (size_t i = 0; i < count; i++)
        if (!name_is_alias(x->pass->stored->config->definitions->alias_kinds, users[i]))
            TRY(spill_add(r.requests, 0, users[i], STR(""), err));
    TRY(ask_users(&r, STEP_WRITE_LEAVING, err));
    TRY(list_recipients(r.to_aliases, aliases, err));
    TRY(answer(&r, run_plainly, NULL, err));
    TRY(pass_run(x->pass, "erasing", erase, context, err));
    return end_round(&r, false, run_plainly, NULL, err);
}
