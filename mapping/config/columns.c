/* In an expression on a row, a name is a column, unless it is `file`, `event` or a declared field. Inside its
 * own definition a field's name is the column, so `amount: {type: double, expr: amount / 100}` works. */
#include "mapping/config/columns.h"

#include "mapping/config/aliases.h"
#include "mapping/lang/build.h"
#include "mapping/model/alias.h"
#include "mapping/model/names/event_scope.h"

enum { MAX_FIELDS = 1000, MAX_INPUTS = 4000 };

/* A column as the file gives it: a name, or an expression. */
typedef struct {
    named computed;     /* `name` is what expressions call it; `text` is NULL unless it is computed */
    const char *column; /* NULL if it is computed, or wrong */
    value_kind type;
} column_draft;

typedef struct {
    loader *l;
    compiler with;
    GArray *inputs;
    column_draft *fields, user, event;
    size_t field_count;
    const column_draft *defining; /* the innermost one that is being compiled */
    const char *time_column;      /* while `where` is compiled */
} row_scope;

static size_t find_input(row_scope *scope, str name, bool is_file)
{
    for (size_t i = 0; i < scope->inputs->len; i++) {
        const source_input *input = &g_array_index(scope->inputs, source_input, i);
        if (input->is_file == is_file && str_equal(str_of(input->name), name))
            return i;
    }
    const source_input added = {arena_copy(scope->l->memory, name).data, is_file};
    g_array_append_val(scope->inputs, added);
    return scope->inputs->len - 1;
}

static ts_status compile_draft(row_scope *scope, column_draft *draft, str use, term *out)
{
    const column_draft *outer = scope->defining;
    scope->defining = draft;
    scope->with.gives_user = draft == &scope->user;
    const ts_status status = named_compile(&scope->with, &draft->computed, WANT_VALUE, use, out);
    scope->defining = outer;
    scope->with.gives_user = outer == &scope->user;
    return status;
}

static ts_status resolve(compiler *c, const name_use *use, term *out)
{
    row_scope *scope = c->scope;
    if (scope->inputs->len >= MAX_INPUTS)
        return compiler_fail(c, use->text, "the source names more than %d columns", MAX_INPUTS);
    column_draft *draft = str_equal(use->name, STR("event"))
                              ? &scope->event
                              : FIND_BY_NAME(scope->fields, scope->field_count, use->name);
    if (draft && (draft == scope->defining || (!draft->column && !draft->computed.text)))
        draft = NULL;
    if (draft && draft->computed.text) {
        TRY(compile_draft(scope, draft, use->text, out));
    } else {
        const bool is_file = !draft && !use->is_quoted && str_equal(use->name, STR("file"));
        const str column = draft ? str_of(draft->column) : use->name;
        *out = build_leaf(c, EXPR_COLUMN, VALUE_STRING, find_input(scope, column, is_file), use->text);
        out->node->weight = (uint32_t)(column.size / EXPR_BYTES_PER_WEIGHT);
        out->loose = is_file ? LOOSE_NO : LOOSE_UNDECLARED;
    }
    if (draft && out->node->type == VALUE_STRING)
        out->loose = draft->type == VALUE_STRING ? LOOSE_TEXT : LOOSE_NUMBER;
    else if (!draft && scope->time_column && str_equal(use->name, str_of(scope->time_column)))
        out->loose = LOOSE_TIME;
    return TS_OK;
}

/* Any text may be a column's name. */
static bool knows(G_GNUC_UNUSED const compiler *c, G_GNUC_UNUSED str name)
{
    return true;
}

static void read_expression(loader *l, const entry *e, void *member)
{
    named *computed = member;
    computed->origin = e->value;
    read_text(l, e, (void *)&computed->text);
}

static void read_column(loader *l, const entry *e, void *member)
{
    static const setting COMPUTED[] = {
        {"expr", read_expression, offsetof(column_draft, computed), SETTING_REQUIRED}, {0}};
    column_draft *draft = member;
    if (e->value->kind == NODE_MAP)
        settings_read(l, e, COMPUTED, draft);
    else
        read_text(l, e, (void *)&draft->column);
}

static void read_type(loader *l, const entry *e, void *member)
{
    static const char *const NAMES[] = {"string", "integer", "double", NULL};
    static const value_kind TYPES[] = {VALUE_STRING, VALUE_INTEGER, VALUE_DOUBLE};
    *(value_kind *)member = TYPES[entry_choice(l, e, NAMES)];
}

static const setting FIELD_SETTINGS[] = {
    {"type", read_type, offsetof(column_draft, type), SETTING_REQUIRED},
    {"column", read_column, 0, 0},
    {"expr", read_expression, offsetof(column_draft, computed), 0},
    {0},
};

static column_draft read_field(loader *l, const entry *e)
{
    column_draft draft = {.computed.name = e->name, .type = VALUE_STRING};
    if (is_built_in_name(e->name)) {
        g_autofree char *hint =
            g_strdup_printf("rename it, as in my_%s: {type: string, column: %s}", e->name, e->name);
        loader_mistake(l, e->key, hint, "a field cannot take the built-in name \"%s\"", e->name);
    }
    if (e->value->kind == NODE_MAP)
        settings_read(l, e, FIELD_SETTINGS, &draft);
    else
        read_type(l, &(entry){"type", e->key, e->value}, &draft.type);
    if (entry_find(e->value, "column") && entry_find(e->value, "expr"))
        loader_mistake(l, e->key, NULL, "the field %s has both \"column\" and \"expr\"", e->name);
    if (!draft.column && !draft.computed.text)
        draft.column = e->name;
    return draft;
}

/* Signatures spell every expression out in full, so the limit on size holds for all of them together. */
static const expr *weigh(loader *l, const expr *e, const node *text)
{
    const bool was_within = l->row_weight <= EXPR_MAX_WEIGHT;
    l->row_weight += e ? e->weight : 0;
    if (was_within && l->row_weight > EXPR_MAX_WEIGHT)
        loader_mistake(l, text, NULL, "the expressions on rows have more than %d parts in all",
                       EXPR_MAX_WEIGHT);
    return e;
}

static column_ref finish_column(row_scope *scope, column_draft *draft)
{
    if (!draft->computed.text)
        return draft->column ? (column_ref){true, find_input(scope, str_of(draft->column), false), NULL}
                             : (column_ref){0};
    const node *text = draft->computed.origin;
    term t = {0};
    if (loader_can_compile(scope->l, text))
        loader_check(scope->l, compile_draft(scope, draft, str_of(text->text), &t), &scope->with, text);
    return (column_ref){.is_set = true, .computed = weigh(scope->l, t.node, text)};
}

static column_ref load_column(row_scope *scope, const entry *e)
{
    column_draft draft = {0};
    if (e)
        read_column(scope->l, e, &draft);
    return finish_column(scope, &draft);
}

static void load_time(row_scope *scope, const entry *e, source_config *source)
{
    const size_t count = entry_item_count(e);
    if (count != 1 && count != 2)
        loader_mistake(scope->l, e->value, NULL, "time takes one column, or [date, clock]");
    for (size_t i = 0; i < MIN(count, 2); i++) {
        const entry item = entry_item(e, i);
        *(i ? &source->clock : &source->time) = load_column(scope, &item);
    }
}

static void load_id(row_scope *scope, const entry *e, source_config *source)
{
    const size_t count = entry_item_count(e);
    if (count < 1 || count > MAX_FIELDS) {
        loader_mistake(scope->l, e->value, NULL, "%s takes from 1 to %d columns", e->name, MAX_FIELDS);
        return;
    }
    source->id = ARENA_NEW(scope->l->memory, column_ref, count);
    for (; source->id_count < count; source->id_count++) {
        const entry item = entry_item(e, source->id_count);
        source->id[source->id_count] = load_column(scope, &item);
    }
}

static void load_aliases(row_scope *scope, const entry *e, source_config *source)
{
    const entry *listed = aliases_in_order(scope->l, e, &source->alias_count);
    source->aliases = ARENA_NEW(scope->l->memory, source_alias, source->alias_count);
    for (size_t i = 0; i < source->alias_count; i++)
        source->aliases[i] = (source_alias){listed[i].name, load_column(scope, &listed[i])};
}

static void read_fields(row_scope *scope, const entry *e)
{
    const size_t count = entry_map_size(scope->l, e);
    if (count > MAX_FIELDS) {
        loader_mistake(scope->l, e->key, NULL, "a source has at most %d fields", MAX_FIELDS);
        return;
    }
    scope->fields = ARENA_NEW(scope->l->memory, column_draft, count);
    for (; scope->field_count < count; scope->field_count++)
        scope->fields[scope->field_count] = read_field(scope->l, &e->value->entries[scope->field_count]);
}

static void finish_fields(row_scope *scope, source_config *source)
{
    source->fields = ARENA_NEW(scope->l->memory, source_field, scope->field_count + source->alias_count);
    source->field_count = scope->field_count;
    for (size_t i = 0; i < scope->field_count; i++) {
        column_draft *draft = &scope->fields[i];
        source->fields[i] = (source_field){
            .name = draft->computed.name, .type = draft->type, .column = finish_column(scope, draft)};
    }
    for (size_t i = 0; source->kind == SOURCE_EVENTS && i < source->alias_count; i++) {
        const char *kind = source->aliases[i].kind;
        size_t number = 1;
        for (size_t k = 0; k < i; k++)
            number += g_str_equal(source->aliases[k].kind, kind);
        g_autofree char *name = number > 1 ? g_strdup_printf(ALIAS_FIELD ".%s.%zu", kind, number)
                                           : g_strconcat(ALIAS_FIELD ".", kind, NULL);
        source->fields[source->field_count++] =
            (source_field){arena_copy(scope->l->memory, str_of(name)).data, VALUE_STRING,
                           .column = source->aliases[i].column};
    }
}

void load_columns(loader *l, const column_settings *given, source_config *source)
{
    ts_error err;
    g_autoptr(GArray) inputs = g_array_new(FALSE, FALSE, sizeof(source_input));
    row_scope scope = {.l = l, .inputs = inputs, .event = {.computed.name = "event", .type = VALUE_STRING}};
    scope.with = (compiler){.subject = ON_ROWS,
                            .is_measure = measure_is_function,
                            .owner = &l->d->private->owner,
                            .zone = source->zone,
                            .time_format = source->time_format,
                            .resolve = resolve,
                            .knows = knows,
                            .scope = &scope,
                            .err = &err};
    if (given->fields)
        read_fields(&scope, given->fields);
    if (given->user)
        read_column(l, given->user, &scope.user);
    if (given->event)
        read_column(l, given->event, &scope.event);

    source->user = finish_column(&scope, &scope.user);
    if (given->time)
        load_time(&scope, given->time, source);
    source->event = finish_column(&scope, &scope.event);
    source->session = load_column(&scope, given->session);
    if (given->id || given->key)
        load_id(&scope, given->key ? given->key : given->id, source);
    source->has_key = given->key != NULL;
    if (given->aliases)
        load_aliases(&scope, given->aliases, source);
    finish_fields(&scope, source);
    if (source->time.is_set && !source->time.computed && !source->clock.is_set && inputs->len)
        scope.time_column = g_array_index(inputs, source_input, source->time.input).name;
    if (given->where)
        source->where = weigh(l, loader_compile(l, &scope.with, given->where->value, WANT_CONDITION),
                              given->where->value);

    source->input_count = inputs->len;
    source->inputs =
        (source_input *)arena_copy(l->memory, (str){inputs->data, inputs->len * sizeof(source_input)}).data;
}
