/* The `funnels` section, in both modes, and the tags that each funnel gives. */
#include "mapping/config/sections.h"
#include "mapping/model/names/event_scope.h"
#include "mapping/model/tag_list.h"

enum { FOR_ORDERED = SETTING_FIRST_KIND, FOR_LAST_VISIT = SETTING_SECOND_KIND };

static void read_condition(loader *l, const entry *e, void *member)
{
    ts_error err;
    compiler with = event_compiler(l->d, &l->d->private->owner, &err);
    *(const expr **)member = loader_compile(l, &with, e->value, WANT_CONDITION);
}

static const expr *compile_by(loader *l, const node *text, ts_status (*rule)(compiler *, str, term *))
{
    ts_error err;
    compiler with = event_compiler(l->d, &l->d->private->owner, &err);
    term t = {0};
    const bool is_ok =
        loader_can_compile(l, text) && loader_check(l, rule(&with, str_of(text->text), &t), &with, text);
    return is_ok ? t.node : NULL;
}

static void read_exclude(loader *l, const entry *e, void *member)
{
    *(const expr **)member = compile_by(l, e->value, compile_step_text);
}

static void read_same(loader *l, const entry *e, void *member)
{
    *(const expr **)member = compile_by(l, e->value, compile_value_text);
}

static const setting STEP_SETTINGS[] = {
    {"name", read_text, offsetof(funnel_step, name), SETTING_REQUIRED},
    {"where", read_condition, offsetof(funnel_step, condition), 0},
    {"min_gap", read_duration, offsetof(funnel_step, min_gap_us), FOR_ORDERED},
    {"max_gap", read_duration, offsetof(funnel_step, max_gap_us), FOR_ORDERED},
    {0},
};

/* Any text is an event's name, except a valid condition, which as a name would match nothing. */
static const expr *named_step(loader *l, const node *at, const char *name)
{
    ts_error err;
    compiler with = event_compiler(l->d, &l->d->private->owner, &err);
    term t = {0};
    if (looks_like_condition(&with, str_of(name)) && !g_str_equal(name, "true") &&
        parse_expression(&with, str_of(name), WANT_CONDITION, &t) == TS_OK) {
        g_autofree char *hint = g_strdup_printf("write {name: NAME, where: \"%s\"}", name);
        loader_mistake(l, at, hint, "a step that is a condition needs a name");
    }
    with.culprit = NULL;
    return loader_check(l, compile_step_name(&with, str_of(name), &t), &with, at) ? t.node : NULL;
}

static funnel_step load_step(loader *l, const node *n, funnel_mode mode, bool is_first)
{
    const entry e = {"a step", n, n};
    funnel_step step = {.name = "", .max_gap_us = NEVER_US};
    if (n->kind == NODE_MAP)
        settings_read(l, &e, STEP_SETTINGS, &step);
    else if (n->kind == NODE_LIST)
        loader_mistake(l, n, "write {name: NAME, where: \"event in ('a', 'b')\"}", "a step cannot be a list");
    else
        read_text(l, &e, (void *)&step.name);
    if (*step.name && !entry_find(n, "where"))
        step.condition = named_step(l, n, step.name);

    if (mode != FUNNEL_ORDERED)
        settings_refuse(l, n, STEP_SETTINGS, FOR_ORDERED, "mode: ordered");
    else if (is_first)
        settings_refuse(l, n, STEP_SETTINGS, FOR_ORDERED, "a step that has one before it");
    if (step.min_gap_us > step.max_gap_us)
        loader_mistake(l, n, NULL, "min_gap is longer than max_gap");
    return step;
}

static void read_steps(loader *l, const entry *e, void *member)
{
    funnel *f = member;
    const node *list = e->value;
    if (list->kind != NODE_LIST || list->count < 1 || list->count > FUNNEL_MAX_STEPS) {
        loader_mistake(l, list, "write steps: [first, second, ...]", "steps takes a list of 1 to %d steps",
                       FUNNEL_MAX_STEPS);
        return;
    }
    f->steps = ARENA_NEW(l->memory, funnel_step, list->count);
    f->step_count = list->count;
    for (size_t i = 0; i < list->count; i++)
        f->steps[i] = load_step(l, list->items[i], f->mode, i == 0);
}

/* NULL-terminated. */
static const char *const *step_names(loader *l, const funnel *f)
{
    const char **names = ARENA_NEW0(l->memory, const char *, f->step_count + 1);
    for (size_t i = 0; i < f->step_count; i++)
        names[i] = f->steps[i].name;
    return names;
}

static bool find_step(loader *l, const funnel *f, const entry *e, size_t *index)
{
    const char *const *names = step_names(l, f);
    size_t matches = 0;
    for (size_t i = 0; i < f->step_count; i++) {
        if (g_str_equal(names[i], e->value->text)) {
            *index = i;
            matches++;
        }
    }
    if (matches > 1)
        loader_mistake(l, e->value, "give them different names with {name: ..., where: ...}",
                       "more than one step is called \"%s\"", e->value->text);
    else if (!matches && f->step_count)
        loader_unknown(l, e->value, "step", names);
    return matches == 1;
}

typedef struct {
    const entry *from, *to;
    int64_t over_us;
} interval_draft;

static const setting INTERVAL_SETTINGS[] = {
    {"from", read_later, offsetof(interval_draft, from), SETTING_REQUIRED},
    {"to", read_later, offsetof(interval_draft, to), SETTING_REQUIRED},
    {"over", read_duration, offsetof(interval_draft, over_us), SETTING_REQUIRED},
    {0},
};

static void read_interval(loader *l, const entry *e, void *member)
{
    funnel *f = member;
    interval_draft draft = {0};
    settings_read(l, e, INTERVAL_SETTINGS, &draft);
    f->has_interval = true;
    f->interval_over_us = draft.over_us;
    const bool has_from = draft.from && find_step(l, f, draft.from, &f->interval_from);
    const bool has_to = draft.to && find_step(l, f, draft.to, &f->interval_to);
    if (has_from && has_to && f->interval_from >= f->interval_to)
        loader_mistake(l, e->value, NULL, "an interval's \"from\" must be an earlier step than its \"to\"");
}

static void read_mode(loader *l, const entry *e, void *member)
{
    *(funnel_mode *)member = (funnel_mode)entry_choice(l, e, FUNNEL_MODES);
}

static void read_scope(loader *l, const entry *e, void *member)
{
    *(bool *)member = entry_choice(l, e, (const char *const[]){"user", "session", NULL});
}

static void read_over(loader *l, const entry *e, void *member)
{
    read_period(l, e, member);
    check_fits_keep(l, e->value, e->name, *(int64_t *)member);
}

static void read_within(loader *l, const entry *e, void *member)
{
    *(int64_t *)member = 0;
    read_duration(l, e, member);
    check_fits_keep(l, e->value, e->name, *(int64_t *)member);
}

static const setting FUNNEL_SETTINGS[] = {
    {"mode", read_mode, offsetof(funnel, mode), 0},
    {"steps", read_steps, 0, SETTING_REQUIRED},
    {"over", read_over, offsetof(funnel, over_us), 0},
    {"strict", read_boolean, offsetof(funnel, strict), 0},
    {"within", read_within, offsetof(funnel, within_us), FOR_ORDERED},
    {"scope", read_scope, offsetof(funnel, in_one_session), FOR_ORDERED},
    {"same", read_same, offsetof(funnel, same), FOR_ORDERED},
    {"exclude", read_exclude, offsetof(funnel, exclude), FOR_ORDERED},
    {"interval", read_interval, 0, FOR_LAST_VISIT},
    {0},
};

static const char *const *output_choices(loader *l, const funnel *f, const funnel_output *output)
{
    if (output->holds == HOLDS_LABEL || output->holds == HOLDS_LABELS)
        return FUNNEL_LABELS[f->mode];
    return output->holds == HOLDS_STEP && f->step_count ? step_names(l, f) : NULL;
}

static void add_outputs(loader *l, const entry *e, funnel *f)
{
    const funnel_output *outputs = NULL;
    const size_t count = funnel_outputs(f, &outputs);
    f->first_tag = l->d->tag_count;
    for (size_t i = 0; i < count; i++) {
        g_autofree char *name = g_strjoin(".", "funnel", f->name, outputs[i].name, NULL);
        const tag t = {.shape = outputs[i].holds == HOLDS_LABELS ? SHAPE_LIST : SHAPE_SCALAR,
                       .unit = outputs[i].unit,
                       .origin = TAG_FUNNEL,
                       .definition = outputs[i].meaning,
                       .choices = output_choices(l, f, &outputs[i])};
        size_t index = 0;
        ts_error err;
        if (tag_list_add(l->d, str_of(name), t, &index, &err) != TS_OK) {
            loader_report(l, e->key->where, &err);
            return;
        }
    }
}

void load_funnels(loader *l, const entry *section)
{
    const size_t count = section_size(l, section);
    l->d->funnels = ARENA_NEW(l->memory, funnel, count);
    l->d->funnel_count = count;
    for (size_t i = 0; i < count; i++) {
        const entry *e = &section->value->entries[i];
        funnel *f = &l->d->funnels[i];
        *f = (funnel){.name = e->name, .within_us = NEVER_US};
        settings_read(l, e, FUNNEL_SETTINGS, f);
        if (f->mode == FUNNEL_ORDERED)
            settings_refuse(l, e->value, FUNNEL_SETTINGS, FOR_LAST_VISIT, "mode: last_visit");
        else
            settings_refuse(l, e->value, FUNNEL_SETTINGS, FOR_ORDERED, "mode: ordered");
        if (entry_has_plain_name(l, e, "a funnel"))
            add_outputs(l, e, f);
    }
}
