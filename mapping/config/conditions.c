/* The sections of named conditions: `actions` on events, and `audiences` and `suppress` on tags. */
#include "mapping/config/sections.h"
#include "mapping/lang/lexer.h"
#include "mapping/model/names/event_scope.h"
#include "mapping/model/names/tag_scope.h"

static void check_name(loader *l, const entry *e, const char *what, bool is_taken)
{
    if (entry_has_plain_name(l, e, what) && (is_taken || word_is_reserved(str_of(e->name))))
        loader_mistake(l, e->key, NULL,
                       "\"%s\" cannot be the name of %s: it already has a meaning in conditions", e->name,
                       what);
}

static void compile_all(loader *l, compiler *with, named *conditions, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const node *text = conditions[i].origin;
        term t;
        if (loader_can_compile(l, text))
            loader_check(l, named_compile(with, &conditions[i], WANT_CONDITION, str_of(text->text), &t), with,
                         text);
    }
}

void load_actions(loader *l, const entry *section)
{
    definitions_private *private = l->d->private;
    private->action_count = section_size(l, section);
    private->actions = ARENA_NEW(l->memory, named, private->action_count);
    for (size_t i = 0; section && i < private->action_count; i++) {
        const entry *e = &section->value->entries[i];
        check_name(l, e, "an action", is_built_in_name(e->name) || find_field(l->d, str_of(e->name)));
        private->actions[i] = (named){.name = e->name, .text = e->value->text, .origin = e->value};
    }
    ts_error err;
    compiler with = event_compiler(l->d, &private->owner, &err);
    compile_all(l, &with, private->actions, private->action_count);
}

/* With a compiler of its own, so that the audiences that it compiles are those that it uses. */
static void load_suppress(loader *l, const node *text, const audience_scope *checked)
{
    config *c = l->c;
    g_auto(compiled) scratch = {0};
    ts_error err;
    audience_scope scope;
    compiler with = suppress_compiler(l->d, c->audiences, &scope, 0, &scratch, &err);
    scope.trusts_imports = true;
    for (size_t i = 0; i < c->audiences.count; i++)
        scope.audiences[i].origin = checked->audiences[i].origin;
    c->suppress = text->text;
    loader_check(l, compile_audience_text(&with, str_of(c->suppress), &(term){0}), &with, text);

    json_auto_t *list = json_pack("[s]", c->suppress);
    for (const named *a = scope.audiences; a < scope.audiences + c->audiences.count; a++) {
        if (!a->result.node)
            continue;
        json_array_append_new(list, json_string(a->name));
        json_array_append_new(list, json_string(a->text));
    }
    g_autofree char *dumped = json_dumps(list, JSON_COMPACT);
    c->suppress_text = arena_copy(l->memory, str_of(dumped ? dumped : "")).data;
}

/* Audiences depend on the clock and on what has been imported, so here they are only checked. */
void load_audiences(loader *l, const entry *section, const entry *suppress)
{
    config *c = l->c;
    c->audiences.count = section_size(l, section);
    c->audiences.items = ARENA_NEW(l->memory, audience, c->audiences.count);
    for (size_t i = 0; section && i < c->audiences.count; i++) {
        const entry *e = &section->value->entries[i];
        const char *const taken[] = {"user_id", "now", "today", NULL};
        check_name(l, e, "an audience", g_strv_contains(taken, e->name));
        c->audiences.items[i] = (audience){e->name, e->value->text};
    }

    g_auto(compiled) scratch = {0};
    ts_error err;
    audience_scope scope;
    compiler with = audience_compiler(l->d, c->audiences, &scope, 0, &scratch, &err);
    scope.trusts_imports = true;
    for (size_t i = 0; section && i < c->audiences.count; i++)
        scope.audiences[i].origin = section->value->entries[i].value;
    compile_all(l, &with, scope.audiences, c->audiences.count);

    if (suppress && loader_can_compile(l, suppress->value))
        load_suppress(l, suppress->value, &scope);
}
