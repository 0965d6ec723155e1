/* What a worker does with the letters of one user or alias (timeline/identity.h). */
#include "mapping/timeline/shares.h"
#include "sync/ingest/pass.h"

static void trim(worker *w, const time_list *links, pass_counts *counts)
{
    spared_data spared = suppress_rule_spares(w->pass->rule);
    spared.links = links;
    const int64_t trimmed_us = record_trim(w->record, w->pass->trim_until_us, &spared);
    pass_counts_add(counts, &(pass_counts){.has_trimmed = trimmed_us != INT64_MIN, .trimmed_us = trimmed_us});
}

static const str *letters_of(const spill_group *group, size_t *count)
{
    *count = group ? group->more : 0;
    return group ? group->payloads + group->count : NULL;
}

static void settle_user(worker *w, const holder_news *news, pass_counts *counts)
{
    record *r = w->record;
    size_t count = 0;
    const str *letters = letters_of(news->group, &count);
    shares_take(r, letters, count, news->may_be_old);
    for (size_t i = 0; news->writes_to_all && i < r->shares.count; i++)
        r->shares.items[i].is_owed = true;
    links_find(&w->links, r, news->erased.time_us);
    if (w->pass->trims) {
        trim(w, links_spared(&w->links, r, w->pass->trim_until_us), counts);
        links_find(&w->links, r, news->erased.time_us);
    }
    links_write(&w->links, r, news->erased.time_us, &w->mail);
}

static void name_placeholder(worker *w)
{
    const str alias = w->record->view.user;
    const uint64_t hash = hash_str(alias) | 1;
    for (size_t i = 0; i < G_N_ELEMENTS(w->stored->placeholders); i++) {
        uint64_t named = 0;
        if (atomic_compare_exchange_strong(&w->stored->placeholders[i], &named, hash))
            observer_note(
                worker_observer(w),
                "the alias %.*s is linked to more than %d users, so it is taken for a placeholder: its "
                "rows are nobody's",
                STR_ARG(alias), ALIAS_MAX_USERS);
        if (!named || named == hash)
            return;
    }
}

static void settle_alias(worker *w, const holder_news *news, pass_counts *counts)
{
    record *r = w->record;
    division *d = &w->division;
    size_t count = 0;
    const str *letters = letters_of(news->group, &count);
    division_make(d, r, letters, count, news->erased_links);
    for (size_t i = 0; news->writes_to_all && i < r->linked.count; i++)
        r->linked.items[i].is_owed = true;
    if (news->erased.suppressed_by && r->linked.count) /* it was erased as a visitor */
        erased_links_add_cause(&d->erased, news->erased.suppressed_by, news->erased.time_us);
    if (r->holder == HOLDER_PLACEHOLDER && news->group)
        name_placeholder(w);

    count = 0;
    const heard_value *heard = w->heard ? heard_find(w->heard, d, news->clock_us, &count) : NULL;
    const bool has_arrivals = news->group && news->group->count;
    if (w->heard && !w->pass->is_dry_run && (has_arrivals || d->is_asked || news->is_swept))
        heard_pass_on(w->heard, &w->mail);
    division_drop_erased(d);
    if (w->pass->trims)
        trim(w, NULL, counts);
    division_write(d, heard, count, &w->mail);
}

void worker_settle(worker *w, const holder_news *news, pass_counts *counts)
{
    if (w->record->holder != HOLDER_USER)
        settle_alias(w, news, counts);
    else if (w->stored->config->definitions->alias_kinds)
        settle_user(w, news, counts);
    else if (w->pass->trims)
        trim(w, NULL, counts);
}

static ts_status load_merged(worker *w, str packed, const spill_group *group, int64_t erased_us,
                             ts_error *err)
{
    TRY(record_load(w->record, group->user, packed, err));
    const bool is_excess =
        group->dropped ||
        (group->count && record_merge(w->record, group->payloads, group->count,
                                      batch_readings(w->pass->batch, &(size_t){0}), erased_us)
                             .excess_rows);
    if (is_excess)
        TRY(record_load(w->record, group->user, packed, err));
    if (erased_us != NOT_ERASED)
        record_erase(w->record, erased_us);

    return TS_OK;
}

/* The links that an erasure keeps out of the record still say which anonymous rows are the erased user's. */
ts_status worker_write_ahead(worker *w, str packed, const spill_group *group, int64_t erased_us,
                             bool is_leaving, ts_error *err)
{
    record *r = w->record;
    size_t count = 0;
    const str *letters = letters_of(group, &count);
    const ts_status loaded = load_merged(w, packed, group, erased_us, err);
    if (loaded != TS_OK) /* a damaged record is erased all the same */
        return is_leaving ? TS_OK : loaded;
    if (is_leaving) {
        links_find_to_erase(&w->links, r, erased_us);
        links_write_erased(&w->links, r, NEVER_US, &w->mail);
        w->links.found.count = 0;
    } else {
        shares_take(r, letters, count, false);
        links_find(&w->links, r, erased_us);
    }
    links_write(&w->links, r, erased_us, &w->mail);
    if (erased_us == NOT_ERASED || !group->count)
        return TS_OK;
    const int64_t until_us = record_is_empty(r) ? NEVER_US : erased_us;
    TRY(load_merged(w, packed, group, NOT_ERASED, err));
    links_find_to_erase(&w->links, r, NOT_ERASED);
    links_write_erased(&w->links, r, until_us, &w->mail);
    return TS_OK;
}
