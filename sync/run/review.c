#include "sync/run/review.h"

#include "mapping/model/alias.h"
#include "sync/ingest/compute.h"
#include "sync/query/changes.h"
#include "sync/query/list_check.h"
#include "sync/workspace/spelling_notes.h"

/* The rows that had a suspect text may have been mended or erased since. */
static ts_status look_again(loaded_store *ls, const suppress_rule *rule, ts_error *err)
{
    g_autoptr(spelling) fresh = spelling_of_root(&(store_root){0}, ls->config->definitions, rule);
    const store_view view = store_view_of(ls);
    TRY(spelling_survey(&view, fresh, err));
    TRY(spelling_notes_prune(ls->workspace->store, &ls->root, fresh, err));
    compute_watch_names(ls);
    return TS_OK;
}

static void add_line(void *text, const char *message)
{
    g_string_append_printf(text, "%s\n", message);
}

static void note_unlinked_kinds(const definitions *d, const observer *o)
{
    for (const char *const *kind = d->alias_kinds; kind && *kind && !d->visitors; kind++)
        if (!alias_sources(d, *kind, true))
            observer_note(o, "no source has both `user` and the alias %s, so its rows reach no user", *kind);
}

static void describe(const runner *r, const suppress_rule *rule, const observer *o)
{
    const loaded_store *ls = &r->stored;
    const definitions *d = ls->config->definitions;
    ts_error wait;
    for (size_t i = 0; i < d->tag_count; i++)
        if (d->tags[i].origin == TAG_IMPORTED && !d->tags[i].is_seen)
            observer_note(o, "a derived tag reads %s, which no input has had yet", d->tags[i].name);
    note_unlinked_kinds(d, o);
    spelling_report(&ls->root, ls->names, r->has_new_names, o);
    if (rule && !r->options->is_dry_run && r->ingest->failure.status == TS_OK &&
        (source_failures_check(&ls->root, rule, &wait) != TS_OK ||
         spelling_check(&ls->root, ls->names, &wait) != TS_OK))
        observer_note_error(o, &wait);
}

static void tell(runner *r, const suppress_rule *rule)
{
    g_autoptr(GString) text = g_string_new(NULL);
    describe(r, rule, &(observer){.note = add_line, .context = text});
    if (g_strcmp0(text->str, r->last_review) != 0)
        describe(r, rule, r->stored.workspace->observer);
    g_free(r->last_review);
    r->last_review = g_strdup(text->str);
}

ts_status review_run(runner *r, ts_error *err)
{
    loaded_store *ls = &r->stored;
    const bool writes = !r->options->is_dry_run;
    if (writes)
        TRY(loaded_store_reload(ls, err));
    g_autoptr(suppress_rule) rule =
        suppress_rule_of_text(ls->config->definitions, ls->root.catalog->suppress, ls->root.clock_us);
    if (writes && r->options->accepts)
        TRY(spelling_notes_settle(ls->workspace->store, &ls->root, ls->names, err));
    if (writes && spelling_check(&ls->root, ls->names, err) != TS_OK)
        TRY(look_again(ls, rule, err));
    tell(r, rule);
    return writes ? changes_drop_erased(ls->workspace, root_now_us(&ls->root), err) : TS_OK;
}
