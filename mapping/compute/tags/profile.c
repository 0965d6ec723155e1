#include "mapping/compute/tags/profile.h"

#include "mapping/compute/funnel/funnel_plan.h"
#include "mapping/compute/tags/document.h"
#include "mapping/compute/tags/measure_plan.h"

typedef struct {
    size_t tag;
    value_kind type;
    measure_plan plan;
} measured_tag;

struct profiler {
    frame frame;
    document_layout layout;
    size_t tag_count;
    value *values;
    measured_tag *measured;
    size_t measured_count;
    funnel_plan *funnels;
    size_t funnel_count;
    size_t *derived;
    size_t derived_count;
    bool reads_imports;
    size_t run; /* of the block's frame: the first that has not been shown */
    event_span counted;
    str gave_up_on;
};

void profile_mark_tags(const definitions *d, const expr *e, bool *wanted)
{
    if (definitions_has_tag(d, e) && !wanted[e->index]) {
        wanted[e->index] = true;
        if (d->tags[e->index].origin == TAG_DERIVED)
            profile_mark_tags(d, d->tags[e->index].derived, wanted);
    }
    for (size_t i = 0; i < e->operand_count; i++)
        profile_mark_tags(d, e->operands[i], wanted);
}

bool profile_wants_funnel(const funnel *f, const bool *wanted)
{
    const funnel_output *outputs = NULL;
    return memchr(wanted + f->first_tag, true, funnel_outputs(f, &outputs)) != NULL;
}

/* `by` tags share the room in a document, so what one keeps depends on all of them. */
static const bool *widen_wanted(profiler *p, const bool *wanted)
{
    bool *wide = ARENA_NEW(&p->frame.plans, bool, p->tag_count);
    for (size_t i = 0; i < p->tag_count; i++)
        wide[i] = !wanted || wanted[i];
    bool wants_keys = false;
    for (size_t i = 0; i < p->layout.keyed_count; i++)
        wants_keys |= wide[p->layout.keyed[i]];
    for (size_t i = 0; wants_keys && i < p->layout.keyed_count; i++)
        profile_mark_tags(p->frame.definitions, &(expr){.op = EXPR_TAG, .index = p->layout.keyed[i]}, wide);
    return wide;
}

profiler *profiler_new_for(const definitions *d, const bool *wanted)
{
    profiler *p = g_new0(profiler, 1);
    frame_init(&p->frame, d);
    arena *plans = &p->frame.plans;
    p->layout = document_lay_out(d, plans);
    p->tag_count = d->tag_count;
    p->values = ARENA_NEW0(plans, value, d->tag_count + 2);
    p->measured = ARENA_NEW(plans, measured_tag, d->tag_count);
    p->funnels = ARENA_NEW(plans, funnel_plan, d->funnel_count);
    p->derived = ARENA_NEW(plans, size_t, d->derived_count);

    wanted = widen_wanted(p, wanted);
    for (size_t i = 0; i < d->tag_count; i++) {
        p->reads_imports |= wanted[i] && d->tags[i].origin == TAG_IMPORTED;
        if (d->tags[i].origin != TAG_MEASURE || !wanted[i])
            continue;
        measured_tag *measured = &p->measured[p->measured_count++];
        *measured = (measured_tag){.tag = i, .type = d->tags[i].type};
        measure_prepare(&measured->plan, &p->frame, d->tags[i].measure);
    }
    for (size_t i = 0; i < d->funnel_count; i++)
        if (profile_wants_funnel(&d->funnels[i], wanted))
            funnel_prepare(&p->funnels[p->funnel_count++], &p->frame, &d->funnels[i]);
    for (size_t i = 0; i < d->derived_count; i++)
        if (wanted[d->derived_order[i]])
            p->derived[p->derived_count++] = d->derived_order[i];
    return p;
}

profiler *profiler_new(const definitions *d)
{
    return profiler_new_for(d, NULL);
}

const bool *profiler_slots(profiler *p)
{
    return frame_slots(&p->frame);
}

void profiler_free(profiler *p)
{
    if (p)
        frame_free(&p->frame);
    g_free(p);
}

/* Gives a result the type of its tag, and the very number that the engine reads from the document. */
static value conform(value v, value_kind type, arena *memory)
{
    if (v.kind == VALUE_BOOLEAN)
        v.kind = VALUE_INTEGER;
    if (type != VALUE_DOUBLE || v.kind == VALUE_MISSING || v.kind == VALUE_STRING)
        return v;
    if (v.kind != VALUE_LIST && v.kind != VALUE_MAP)
        return rounded_value(value_real(v));
    const size_t count = v.kind == VALUE_MAP ? 2 * (size_t)v.size : v.size;
    value *members = ARENA_NEW(memory, value, count);
    for (size_t i = 0; i < count; i++)
        members[i] = conform(v.members[i], type, memory);
    v.members = members;
    return v;
}

void profile_derive(profiler *p, value *values, arena *memory)
{
    frame *f = &p->frame;
    const expr_context context = {
        .values = values, .zone = f->definitions->zone, .scratch = memory, .gave_up = &f->gave_up};
    for (size_t i = 0; i < p->derived_count; i++) {
        const tag *derived = &f->definitions->tags[p->derived[i]];
        values[p->derived[i]] = conform(expr_eval_tree(derived->derived, &context), derived->type, memory);
    }
}

static void compute_tags(profiler *p, profile *out)
{
    frame *f = &p->frame;
    int64_t *due_us = &out->due_us;
    for (size_t i = 0; i < p->measured_count; i++) {
        const measured_tag *measured = &p->measured[i];
        p->values[measured->tag] =
            conform(measure_evaluate(&measured->plan, due_us), measured->type, &f->results);
        frame_relieve(f);
    }
    for (size_t i = 0; i < p->funnel_count; i++) {
        funnel_evaluate(&p->funnels[i], p->values + p->funnels[i].funnel->first_tag, due_us);
        frame_relieve(f);
    }
    if (f->gave_up)
        p->gave_up_on = frame_gave_up_on(f);
    profile_derive(p, p->values, &f->results);
    out->gave_up = f->gave_up;
    out->exists = !f->gave_up;
    out->keys_dropped = document_limit_keys(&p->layout, p->values, &f->results);
}

/* When the clock reaches the next event, or `keep` lets go of the oldest. */
static int64_t next_change_of_events(const frame *f)
{
    const timeline *t = f->timeline;
    if (t->event_count == 0)
        return NEVER_US;
    const event *next = f->events + f->count;
    int64_t due_us = next < t->events + t->event_count ? next->time_us : NEVER_US;
    if (f->definitions->keep_us && f->count)
        due_by(&due_us, time_after(f->times_us[0], f->definitions->keep_us));
    return due_us;
}

void profile_compute(profiler *p, timeline *t, int64_t clock_us, profile *out)
{
    frame *f = &p->frame;
    frame_load(f, t, clock_us, ALL_TIME);
    p->gave_up_on = t->user;
    memset(p->values, 0, p->tag_count * sizeof *p->values);
    p->values[definitions_own_count(f->definitions)] = value_string(t->user);
    *out = (profile){
        .user = t->user, .exists = f->count > 0, .values = p->values, .due_us = next_change_of_events(f)};
    if (t->has_imports && timeline_imported_values(t, clock_us, p->values, &out->due_us)) {
        out->exists = true;
        for (size_t i = 0; i < p->tag_count; i++)
            if (p->values[i].kind == VALUE_DOUBLE)
                p->values[i] = rounded_value(p->values[i].real);
    }
    if (!out->exists)
        return;
    compute_tags(p, out);
}

bool profiler_takes_blocks(const profiler *p)
{
    return !p->frame.names_sessions;
}

void profiler_load_block(profiler *p, block_view view, int64_t clock_us)
{
    frame_load_block(&p->frame, view, clock_us, ALL_TIME);
    p->counted = frame_counted_span(&p->frame, clock_us);
    p->run = 0;
}

static void skip_to(profiler *p, size_t user)
{
    const frame *f = &p->frame;
    while (p->run < f->run_count && f->owners[f->runs[p->run]] < user)
        p->run++;
}

size_t profiler_next_busy_user(profiler *p, size_t user)
{
    const frame *f = &p->frame;
    if (p->reads_imports && f->block->imports)
        return user;
    skip_to(p, user);
    return p->run < f->run_count ? f->owners[f->runs[p->run]] : f->block->user_count;
}

static void start_in_block(profiler *p, str user, size_t first, size_t end, profile *out)
{
    frame_show(&p->frame, first, end);
    memset(p->values, 0, p->tag_count * sizeof *p->values);
    p->values[definitions_own_count(p->frame.definitions)] = value_string(user);
    *out = (profile){.user = user, .exists = true, .values = p->values, .due_us = NEVER_US};
}

void profile_compute_idle(profiler *p, profile *out)
{
    start_in_block(p, STR(""), 0, 0, out);
    compute_tags(p, out);
}

void profile_compute_in_block(profiler *p, size_t user, profile *out)
{
    const frame *f = &p->frame;
    const timeline_block *b = f->block;
    skip_to(p, user);
    const size_t first = f->runs[p->run];
    const bool is_busy = p->run < f->run_count && f->owners[first] == user;
    start_in_block(p, block_user(b, user), first, f->runs[p->run + is_busy], out);
    const size_t first_import = b->imports ? b->import_ends[user] : 0,
                 end = b->imports ? b->import_ends[user + 1] : 0;
    for (size_t i = first_import; i < end; i++) {
        const value v = b->imports[i].value;
        p->values[b->imports[i].tag] = v.kind == VALUE_DOUBLE ? rounded_value(v.real) : v;
    }
    out->exists =
        is_busy || first_import < end || block_user_has_events(b, user, p->counted.from_us, p->counted.to_us);
    p->gave_up_on = out->user;
    if (out->exists)
        compute_tags(p, out);
}

str profiler_gave_up_on(const profiler *p)
{
    return p->gave_up_on;
}

void profile_write(const profiler *p, const profile *user, buffer *out)
{
    document_write(&p->layout, user, out);
}
