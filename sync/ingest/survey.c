#include "sync/ingest/survey.h"

#include "mapping/timeline/row_inputs.h"

enum { SAMPLED_PARTITIONS = 16 };

typedef struct {
    const survey_scope *scope;
    const input_census *wanted;
    const reading *reviewing;
    const bool *no_slots;
    struct census_part {
        input_census *inputs;
        source_census total;
    } parts[PARALLEL_MAX_THREADS];
} census;

typedef struct {
    census *census;
    worker *worker;
} census_taker;

static ts_status count_record(void *context, str user, str packed, const partition_state *state G_GNUC_UNUSED,
                              ts_error *err)
{
    census *c = ((census_taker *)context)->census;
    worker *w = ((census_taker *)context)->worker;
    struct census_part *part = &c->parts[w->thread];
    const track *t = &w->record->tracks[c->scope->source->index];
    bool reviews = false;
    TRY(record_load(w->record, user, packed, err));
    for (const event_row *row = t->rows.items; row < t->rows.items + t->rows.count; row++) {
        bool is_given = false;
        const input_census *counted = NULL;
        count_in_input given;
        for (row_input_reader each = row_inputs_open(w->record, t, row); row_inputs_next(&each, &given);) {
            const known_input *input = input_table_find(c->scope->inputs, given.input_id);
            input_census *found = &part->inputs[input->rank];
            is_given |= input_gives(input, row->time_us);
            if (found->counts_as && input_gives(input, row->time_us))
                found = &part->inputs[found->counts_as->rank];
            if (!found->is_wanted || row->time_us < found->from_us || found == counted)
                continue;
            counted = found;
            found->rows += given.count;
            found->span = span_join(found->span, (time_span){row->time_us, row->time_us});
            reviews |= found->reviews;
        }
        part->total.events += row->copies;
        part->total.lost_events += is_given ? 0 : row->copies;
    }
    return reviews ? batch_withdraw_tail(c->scope->batch, w->thread, c->reviewing, user, 0, err) : TS_OK;
}

static ts_status count_partition(worker *w, void *context, ts_error *err)
{
    census *c = context;
    if (!c->parts[w->thread].inputs)
        c->parts[w->thread].inputs =
            g_memdup2(c->wanted, c->scope->inputs->in_order.count * sizeof *c->wanted);
    w->record->wanted_slots = c->no_slots;
    return store_scan(w->store, w->partition, &w->state, count_record, &(census_taker){c, w}, err);
}

ts_status survey_store(const survey_scope *scope, input_census *inputs, source_census *total, ts_error *err)
{
    const size_t count = scope->inputs->in_order.count;
    g_autofree bool *no_slots = g_new0(bool, scope->stored->config->definitions->slot_count);
    census c = {scope, inputs, batch_begin_reading(scope->batch, scope->source), .no_slots = no_slots};
    for (size_t i = 0; i < count; i++)
        inputs[i].span = NO_SPAN;
    const ts_status status =
        scope->has_stored_rows
            ? pass_run(&(pass){.stored = scope->stored}, "finding stored rows", count_partition, &c, err)
            : TS_OK;
    *total = (source_census){0};
    for (const struct census_part *part = c.parts; part < c.parts + PARALLEL_MAX_THREADS; part++) {
        for (size_t i = 0; part->inputs && i < count; i++) {
            inputs[i].rows += part->inputs[i].rows;
            inputs[i].span = span_join(inputs[i].span, part->inputs[i].span);
        }
        total->events += part->total.events;
        total->lost_events += part->total.lost_events;
        g_free(part->inputs);
    }
    return status;
}

typedef struct {
    const survey_scope *scope;
    overlap_question question;
    bool is_sample;
    overlap_survey *parts[PARALLEL_MAX_THREADS];
} comparing;

typedef struct {
    const comparing *all;
    worker *worker;
} comparer;

static ts_status compare_user(void *context, str user, str packed, const partition_state *state G_GNUC_UNUSED,
                              ts_error *err)
{
    const comparing *all = ((comparer *)context)->all;
    worker *w = ((comparer *)context)->worker;
    const spill_group *arrived = spill_find(&w->slice, user);
    TRY(record_load(w->record, user, packed, err));
    record_add_arrivals(w->record, all->scope->source, arrived->payloads, arrived->count,
                        all->question.readings);
    overlap_survey_add(all->parts[w->thread], w->record);
    return TS_OK;
}

static ts_status compare_rows(worker *w, comparing *all, const spill *rows, ts_error *err)
{
    for (size_t slice = 0; slice < spill_slice_count(rows, w->partition); slice++) {
        g_auto(user_list) users = {0};
        comparer c = {all, w};
        TRY(observer_check(worker_observer(w), err));
        TRY(spill_load(rows, w->partition, slice, USER_MAX_ROWS_A_RUN, &w->slice, err));
        for (const spill_group *user = w->slice.groups; user < w->slice.groups + w->slice.count; user++)
            if (overlap_survey_needs(all->parts[w->thread], user->payloads, user->count))
                user_list_borrow(&users, user->user);
        if (all->scope->has_stored_rows)
            TRY(store_fetch(w->store, w->partition, &w->state, users.items, users.count, compare_user, &c,
                            err));
        for (size_t i = 0; !all->scope->has_stored_rows && i < users.count; i++)
            TRY(compare_user(&c, users.items[i], (str){0}, NULL, err));
    }
    return TS_OK;
}

static ts_status compare_partition(worker *w, void *context, ts_error *err)
{
    comparing *all = context;
    if ((w->partition < SAMPLED_PARTITIONS) != all->is_sample)
        return TS_OK;
    if (!all->parts[w->thread])
        all->parts[w->thread] = overlap_survey_new(&all->question);
    for (row_holders holders = 0; holders < ROW_HOLDERS; holders++)
        TRY(compare_rows(w, all, batch_rows(all->scope->batch, holders), err));
    return TS_OK;
}

static ts_status compare(comparing *all, bool is_sample, ts_error *err)
{
    all->is_sample = is_sample;
    const ts_status status =
        pass_run(&(pass){.stored = all->scope->stored}, "comparing inputs", compare_partition, all, err);
    for (size_t i = 0; i < PARALLEL_MAX_THREADS; i++)
        g_clear_pointer(&all->parts[i], overlap_survey_end);
    return status;
}

ts_status survey_batch(const survey_scope *scope, bool is_of_arrivals, overlap_subject *subjects,
                       size_t count, ts_error *err)
{
    if (!count)
        return TS_OK;
    comparing all = {.scope = scope,
                     .question = {scope->source, scope->inputs, batch_readings(scope->batch, &(size_t){0}),
                                  is_of_arrivals, subjects, count}};
    TRY(compare(&all, true, err));
    for (size_t i = 0; i < count; i++)
        if (subjects[i].shared_rows < OVERLAP_SAMPLE_ROWS || !overlap_is_slight(&subjects[i]))
            return compare(&all, false, err);
    return TS_OK;
}
