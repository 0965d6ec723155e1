/* What each source has read. */
#include "sync/admin/admin.h"
#include "sync/ingest/progress.h"
#include "sync/workspace/loaded_store.h"

static const row_column COLUMNS[] = {
    {.name = "source"}, {.name = "input"},    {.name = "read"},     {.name = "from"},     {.name = "to"},
    {.name = "new"},    {.name = "repeated"}, {.name = "replaced"}, {.name = "rejected"}, {.name = "state"}};

typedef struct {
    const source_config *source;
    const row_sink *sink;
} listing;

static value time_value(bool is_known, int64_t time_us, const time_zone *zone, time_text *room)
{
    if (!is_known)
        return value_missing();
    *room = time_text_of(floor_divide(time_us, SECOND_US) * SECOND_US, zone);
    return value_string(str_of(room->text));
}

static value count_value(bool is_known, uint64_t count)
{
    return is_known ? value_integer((int64_t)count) : value_missing();
}

static ts_status write_input(void *context, const listed_input *listed, ts_error *err)
{
    const listing *l = context;
    const known_input *input = listed->input;
    const time_zone *zone = l->source->zone;
    const bool has_span = !span_is_empty(input->span), has_counts = listed->read_us != 0;
    time_text read, from, to;
    const value cells[] = {value_string(str_of(l->source->name)),
                           value_string(str_of(listed->name)),
                           time_value(listed->read_us != 0, listed->read_us, zone, &read),
                           time_value(has_span, input->span.first_us, zone, &from),
                           time_value(has_span, input->span.last_us, zone, &to),
                           count_value(has_counts, input->new_rows),
                           count_value(has_counts, listed->repeated_rows),
                           count_value(true, input->replaced_rows),
                           count_value(true, listed->rejected_rows),
                           value_string(str_of(listed->state))};
    return l->sink->row(l->sink->context, cells, err);
}

ts_status admin_list_inputs(workspace *w, const char *source, const row_sink *sink, ts_error *err)
{
    g_auto(loaded_store) ls = {.workspace = w};
    const source_config *only = NULL;
    TRY(root_load(w->store, &ls.root, err));
    TRY(workspace_stored_config(w, &ls.root, &ls.config, err));
    if (source)
        TRY(definitions_find_source(ls.config->definitions, source, &only, err));
    TRY(sink->begin(sink->context, COLUMNS, G_N_ELEMENTS(COLUMNS), err));
    for (size_t i = 0; i < ls.root.catalog->sources->len; i++) {
        const stored_source *stored = catalog_source(ls.root.catalog, i);
        g_auto(source_progress) progress = {0};
        if (only && stored->config != only)
            continue;
        TRY(progress_load(w->store, stored->number, &progress, err));
        TRY(checkpoint_list(progress.checkpoint, ls.config, write_input, &(listing){stored->config, sink},
                            err));
    }
    return TS_OK;
}
