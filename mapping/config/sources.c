/* The `sources` section, and the slots that its fields share. */
#include <stdlib.h>

#include "mapping/base/time_parse.h"
#include "mapping/config/aliases.h"
#include "mapping/config/columns.h"
#include "mapping/config/sections.h"
#include "mapping/input/format.h"
#include "mapping/model/alias.h"
#include "mapping/model/names/event_scope.h"

enum { MAX_SOURCES = 250, MAX_SLOTS = 1000 };

typedef struct {
    source_config source;
    named_zone zone;
    column_settings given;
} source_draft;

static void read_kind(loader *l, const entry *e, void *member)
{
    *(source_kind *)member = (source_kind)entry_choice(l, e, (const char *const[]){"events", "tags", NULL});
}

static void read_format(loader *l, const entry *e, void *member)
{
    const char *names[FORMAT_COUNT + 1] = {0};
    for (input_format format = FORMAT_CSV; format < FORMAT_COUNT; format++)
        names[format] = format_name(format);
    if (g_ascii_strcasecmp(e->value->text, "tsv") == 0)
        loader_mistake(l, e->value, "write format: csv and delimiter: tab", "unknown format value \"tsv\"");
    else
        *(input_format *)member = (input_format)(FORMAT_CSV + entry_choice(l, e, names + FORMAT_CSV));
}

static void read_overlap(loader *l, const entry *e, void *member)
{
    *(overlap_answer *)member =
        (overlap_answer)(OVERLAP_REPLACE + entry_choice(l, e, (const char *const[]){"replace", "add", NULL}));
}

static void read_user_format(loader *l, const entry *e, void *member)
{
    *(bool *)member = entry_choice(l, e, (const char *const[]){"id", "rowkey", NULL});
}

/* One character, as itself or by a name. 0 if it is neither. */
static char spelled_character(const char *text)
{
    static const struct {
        const char *spelling;
        char character;
    } SPELLINGS[] = {{"tab", '\t'},     {"\\t", '\t'},  {"comma", ','},  {"semicolon", ';'},
                     {"pipe", '|'},     {"space", ' '}, {"\\x01", '\1'}, {"\\001", '\1'},
                     {"\\u0001", '\1'}, {"^A", '\1'},   {"point", '.'},  {"dot", '.'}};
    for (size_t i = 0; i < G_N_ELEMENTS(SPELLINGS); i++)
        if (g_ascii_strcasecmp(text, SPELLINGS[i].spelling) == 0)
            return SPELLINGS[i].character;
    if (strlen(text) == 1)
        return text[0];
    return '\0';
}

static void read_delimiter(loader *l, const entry *e, void *member)
{
    const char delimiter = spelled_character(e->value->text);
    if (!delimiter || g_ascii_isalnum(delimiter) || strchr("\"\r\n", delimiter))
        loader_mistake(
            l, e->value, "write comma, tab, semicolon, pipe, space, \"\\x01\", or one character in quotes",
            "delimiter must be one ASCII character, and not a letter, a digit, a quote or a line end");
    *(char *)member = delimiter;
}

static void read_decimal(loader *l, const entry *e, void *member)
{
    const char decimal = spelled_character(e->value->text);
    if (decimal != '.' && decimal != ',')
        loader_mistake(l, e->value, NULL, "decimal must be point or comma");
    *(char *)member = decimal;
}

static void read_encoding(loader *l, const entry *e, void *member)
{
    read_text(l, e, member);
    g_autofree char *converted = g_convert("", 0, "UTF-8", e->value->text, NULL, NULL, NULL);
    if (*e->value->text && !converted)
        loader_mistake(l, e->value, "write a name that iconv -l lists, such as GBK, UTF-16 or Windows-1252",
                       "unknown encoding \"%s\"", e->value->text);
}

static void read_time_format(loader *l, const entry *e, void *member)
{
    ts_error err;
    read_text(l, e, member);
    if (*e->value->text && time_format_check(e->value->text, &err) != TS_OK)
        loader_report(l, e->value->where, &err);
}

static void read_command(loader *l, const entry *e, void *member)
{
    if (e->value->kind != NODE_LIST)
        loader_mistake(l, e->value,
                       "write command: [psql, -c, \"select ...\"], or [sh, -c, \"...\"] for a pipeline",
                       "command takes a list: the program, then each argument");
    else if (e->value->count && node_is_empty(e->value->items[0]))
        loader_mistake(l, e->value, NULL, "command needs a program");
    else
        read_list(l, e, member);
}

#define IN_SOURCE(member) offsetof(source_draft, source.member)
#define IN_COLUMNS(member) offsetof(source_draft, given.member)
enum { FOR_EVENTS = SETTING_FIRST_KIND };

static const setting SOURCE_SETTINGS[] = {
    {"kind", read_kind, IN_SOURCE(kind), 0},
    {"files", read_texts, IN_SOURCE(files), SETTING_LOCAL},
    {"command", read_command, IN_SOURCE(command), SETTING_LOCAL},
    {"format", read_format, IN_SOURCE(format), 0},
    {"delimiter", read_delimiter, IN_SOURCE(delimiter), 0},
    {"decimal", read_decimal, IN_SOURCE(decimal), 0},
    {"columns", read_list, IN_SOURCE(columns), 0},
    {"encoding", read_encoding, IN_SOURCE(encoding), 0},
    {"time_format", read_time_format, IN_SOURCE(time_format), 0},
    {"timezone", read_zone, offsetof(source_draft, zone), 0},
    {"user_format", read_user_format, IN_SOURCE(user_is_rowkey), 0},
    {"snapshot", read_boolean, IN_SOURCE(snapshot), 0},
    {"blocklist", read_boolean, IN_SOURCE(blocklist), 0},
    {"overlap", read_overlap, IN_SOURCE(overlap), FOR_EVENTS},
    {"user", read_later, IN_COLUMNS(user), 0},
    {"aliases", read_later, IN_COLUMNS(aliases), 0},
    {"time", read_later, IN_COLUMNS(time), 0},
    {"event", read_later, IN_COLUMNS(event), FOR_EVENTS},
    {"session", read_later, IN_COLUMNS(session), FOR_EVENTS},
    {"id", read_later, IN_COLUMNS(id), FOR_EVENTS},
    {"key", read_later, IN_COLUMNS(key), FOR_EVENTS},
    {"fields", read_later, IN_COLUMNS(fields), FOR_EVENTS},
    {"where", read_later, IN_COLUMNS(where), 0},
    {0},
};

static void check_combination(loader *l, const entry *e, const source_draft *draft)
{
    const source_config *s = &draft->source;
    if (s->kind == SOURCE_TAGS)
        settings_refuse(l, e->value, SOURCE_SETTINGS, FOR_EVENTS, "a source of events");

    if (!draft->given.user && (!draft->given.aliases || !draft->given.aliases->value->count))
        loader_mistake(l, e->key, NULL, "%s needs \"user\"", e->name);
    if (!draft->given.time && (s->kind == SOURCE_EVENTS || s->snapshot))
        loader_mistake(l, e->key,
                       s->kind == SOURCE_TAGS ? "the rows with the newest time make the snapshot" : NULL,
                       "%s needs \"time\"", e->name);
    if (draft->given.id && draft->given.key)
        loader_mistake(l, e->key, "keep \"key\" if it is unique in the whole source, and else \"id\"",
                       "%s has both \"id\" and \"key\"", e->name);
    if (s->overlap && (draft->given.id || draft->given.key))
        loader_mistake(l, e->key, "remove it: rows with one id are one event, and all others add up",
                       "\"overlap\" is only for a source with no \"id\" or \"key\"");
    if (s->blocklist && !s->snapshot)
        loader_mistake(l, e->key, "add snapshot: true, if each file is the whole list",
                       "\"blocklist\" is only for a snapshot");
    if (s->files && s->command)
        loader_mistake(l, e->key, "make them two sources", "%s has both \"files\" and \"command\"", e->name);
    if ((s->delimiter || s->columns) && s->format != FORMAT_DETECT && s->format != FORMAT_CSV)
        loader_mistake(l, e->key, NULL, "\"delimiter\" and \"columns\" are only for format: csv");
}

static source_config load_source(loader *l, const entry *e, size_t index, named_zone zone)
{
    source_draft draft = {.source = {.name = e->name, .index = index}, .zone = zone};
    entry_has_plain_name(l, e, "a source");
    const size_t reported = l->reported;
    settings_read(l, e, SOURCE_SETTINGS, &draft);
    if (l->reported == reported)
        check_combination(l, e, &draft);
    draft.source.zone = draft.zone.zone;
    load_columns(l, &draft.given, &draft.source);
    if (!l->reported)
        sign_source(&draft.source, draft.zone.name, l->memory);
    return draft.source;
}

static int compare_slots(const void *a, const void *b)
{
    return strcmp(((const event_slot *)a)->name, ((const event_slot *)b)->name);
}

/* Adds the fields of a source to the slots, which stay sorted after the built-in ones. */
static void add_slots(loader *l, const source_config *source, const entry *e)
{
    definitions *d = l->d;
    size_t count = d->slot_count;
    for (size_t i = 0; i < source->field_count; i++) {
        const source_field *field = &source->fields[i];
        const event_slot *same = find_field(d, str_of(field->name));
        const bool is_alias = i + source->alias_count >= source->field_count && source->kind == SOURCE_EVENTS;
        const node *at = is_alias ? e->key : entry_find(e->value, "fields")->value->entries[i].key;
        if (!is_alias && d->alias_kinds && g_str_has_prefix(field->name, ALIAS_FIELD) &&
            strchr(".", field->name[strlen(ALIAS_FIELD)]))
            loader_mistake(l, at, "rename it with {type: ..., column: ...}",
                           "with `aliases`, the field name \"%s\" is taken", field->name);
        else if (same && same->type != field->type)
            loader_mistake(l, at, "give it one type, or rename it here with {type: ..., column: ...}",
                           "the field %s has another type in another source", field->name);
        else if (!same && count >= SLOT_FIRST_FIELD + MAX_SLOTS)
            loader_mistake(l, e->key, NULL, "the sources have more than %d different fields", MAX_SLOTS);
        else if (!same)
            d->slots[count++] = (event_slot){field->name, field->type};
    }
    d->slot_count = count;
    qsort(d->slots + SLOT_FIRST_FIELD, count - SLOT_FIRST_FIELD, sizeof(event_slot), compare_slots);
}

static void assign_slots(const definitions *d, source_config *source)
{
    for (size_t i = 0; i < source->field_count; i++) {
        const event_slot *slot = find_field(d, str_of(source->fields[i].name));
        source->fields[i].slot = slot ? (size_t)(slot - d->slots) : 0;
    }
}

/* The values of `source`, and of `event` if no source takes that from its rows. */
static void list_choices(loader *l)
{
    const definitions *d = l->d;
    const char **sources = ARENA_NEW0(l->memory, const char *, d->source_count + 1);
    const char **events = ARENA_NEW0(l->memory, const char *, d->source_count + 1);
    size_t count = 0;
    bool are_events_known = true;
    for (const source_config *s = d->sources; s < d->sources + d->source_count; s++) {
        if (s->kind != SOURCE_EVENTS)
            continue;
        const str name = source_fixed_event(s);
        are_events_known &= name.size > 0;
        events[count] = arena_copy(l->memory, name).data;
        sources[count++] = s->name;
    }
    d->private->choices[SLOT_SOURCE] = count ? sources : NULL;
    d->private->choices[SLOT_EVENT] = count && are_events_known ? events : NULL;
}

void load_sources(loader *l, const entry *section, named_zone zone)
{
    definitions *d = l->d;
    d->slots = ARENA_NEW(l->memory, event_slot, SLOT_FIRST_FIELD + MAX_SLOTS);
    d->slots[SLOT_SOURCE] = (event_slot){"source", VALUE_STRING};
    d->slots[SLOT_EVENT] = (event_slot){"event", VALUE_STRING};
    d->slots[SLOT_SESSION] = (event_slot){"session", VALUE_STRING};
    d->slot_count = SLOT_FIRST_FIELD;

    const size_t count = section_size(l, section);
    if (count > MAX_SOURCES) {
        loader_mistake(l, section->key, NULL, "there are more than %d sources", MAX_SOURCES);
        return;
    }
    d->sources = ARENA_NEW(l->memory, source_config, count);
    d->source_count = count;
    bool has_anonymous_events = false;
    for (size_t i = 0; i < count; i++) {
        d->sources[i] = load_source(l, &section->value->entries[i], i, zone);
        has_anonymous_events |= d->sources[i].kind == SOURCE_EVENTS && d->sources[i].alias_count;
    }
    aliases_list_kinds(l);
    if (count)
        aliases_check_kinds(l, section->value);
    if (has_anonymous_events)
        d->slots[d->slot_count++] = (event_slot){ALIAS_FIELD, VALUE_STRING};
    for (size_t i = 0; i < count; i++)
        add_slots(l, &d->sources[i], &section->value->entries[i]);
    for (size_t i = 0; i < count; i++)
        assign_slots(d, &d->sources[i]);
    d->alias_slot = has_anonymous_events ? (size_t)(find_field(d, STR(ALIAS_FIELD)) - d->slots) : 0;
    if (!l->reported)
        list_choices(l);
}

void sources_drop_local(json_t *sources)
{
    for (void *at = json_object_iter(sources); at; at = json_object_iter_next(sources, at))
        settings_drop_local(json_object_iter_value(at), SOURCE_SETTINGS);
}
