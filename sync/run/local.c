#include "sync/run/local.h"

#include "sync/ingest/compute.h"
#include "sync/ingest/ingest.h"
#include "sync/workspace/notes.h"
#include "sync/workspace/spelling_notes.h"

static ts_status apply(loaded_store *ls, ingest *in, ts_error *err)
{
    TRY(ingest_choose_sources(in, err));
    TRY(ingest_read(in, true, err));
    TRY(error_copy(err, &in->failure));
    TRY(ingest_record(in, err));
    pass p = {.stored = ls, .batch = in->batch, .shares = in->shares};
    TRY(ingest_note_outcomes(in, false, err));
    TRY(compute_all(&p, err));
    TRY(ingest_confirm(in, err));
    TRY(ingest_note_outcomes(in, true, err));
    TRY(error_copy(err, &in->failure));
    ingest_end(in);
    p.batch = NULL;
    return compute_what_is_owed(&p, err);
}

ts_status local_load(workspace *w, const local_options *options, ts_error *err)
{
    g_clear_pointer(&w->engine, engine_free);
    store_free(w->store);
    w->store = store_open_memory(w->config->name, options->max_bytes, w->observer);
    w->is_local = true;
    g_auto(loaded_store) ls = {.workspace = w};
    TRY(loaded_store_define(&ls, w->config->definitions->text, err));
    g_autoptr(ingest) in = ingest_new(&ls, &options->sync);
    TRY(apply(&ls, in, err));
    spelling_report(&ls.root, ls.names, false, w->observer);
    observer_note(w->observer, "--local reads the input alone, so it knows no erasures or kept suppressions");
    return record_number(&ls, ON_RUN_SUCCEEDED, root_now_us(&ls.root), err);
}
