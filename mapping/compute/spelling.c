#include "mapping/compute/spelling.h"

#include "mapping/base/lock.h"
#include "mapping/base/suggest.h"
#include "mapping/base/take.h"
#include "mapping/compute/tags/profile.h"

enum { LONGEST_NAME = 100, MOST_REMEMBERED = 4096, MOST_ASKED = 32 };

typedef enum { FOR_TAGS, FOR_SUPPRESS, FOR_QUESTION } name_purpose;

/* A slot of events, or an imported tag. */
typedef struct {
    bool is_tag;
    size_t index;
    GPtrArray *names;
    atomic_size_t watched; /* how many of them further data could say something about */
} place;

struct spelling {
    const definitions *definitions;
    GPtrArray *names, *places;
    arena memory;
    pthread_mutex_t lock; /* guards changes to the names */
    atomic_bool has_news;
};

/* Lower-case letters and digits, with a space between words. */
static char *fold(str text)
{
    GString *folded = g_string_new(NULL);
    for (size_t i = 0; i < text.size; i++) {
        const char c = text.data[i];
        const bool is_mark = g_ascii_ispunct(c) || g_ascii_isspace(c);
        if (folded->len && !is_mark &&
            (g_ascii_ispunct(text.data[i - 1]) || g_ascii_isspace(text.data[i - 1])))
            g_string_append_c(folded, ' ');
        if (!is_mark)
            g_string_append_c(folded, g_ascii_tolower(c));
    }
    return g_string_free(folded, FALSE);
}

/* The same letters, but for case, marks and an ending such as "ed". */
static bool is_variant(const char *a, const char *b)
{
    enum { LEAST_STEM = 3 };
    static const char *const ENDINGS[] = {"", "s", "d", "ed", "es", "led", "ing", NULL};
    size_t stem = 0;
    for (; *a && *b; a++, b++, stem++) {
        a += *a == ' ';
        b += *b == ' ';
        if (*a != *b)
            return false;
    }
    return (!*a && !*b) || (stem >= LEAST_STEM && g_strv_contains(ENDINGS, *a ? a : b));
}

/* A short part must be a whole word. */
static bool starts_word_of(const char *whole, const char *part)
{
    enum { SHORT_PART = 3 };
    g_autofree char *words = g_strconcat(" ", whole, " ", NULL);
    g_autofree char *word = g_strconcat(" ", part, strlen(part) > SHORT_PART ? "" : " ", NULL);
    return strlen(part) >= SHORT_PART && strstr(words, word);
}

/* The first letter must agree, so that "subscribe" and "resubscribe" are not taken for "unsubscribe". Names
 * with numbers, such as step2 and step3, are close on purpose. */
static bool is_slip(const char *a, const char *b)
{
    return is_variant(a, b) ||
           (*a == *b && !strpbrk(a, "0123456789") && edit_distance(str_of(a), str_of(b)) * 4 <= strlen(a));
}

bool names_are_alike(str a, str b)
{
    g_autofree char *x = fold(a), *y = fold(b);
    if (!*x || !*y || MAX(a.size, b.size) > LONGEST_NAME)
        return false;
    return is_slip(x, y) || starts_word_of(x, y) || starts_word_of(y, x);
}

static bool is_variant_of(const named_text *name, str text)
{
    g_autofree char *x = fold(str_of(name->text)), *y = fold(text);
    return *x && is_variant(x, y);
}

bool spelling_is_suspect(const named_text *name, const char *near)
{
    if (!name->is_read_by_suppress)
        return false;
    return name->is_seen ? is_variant_of(name, str_of(near))
                         : names_are_alike(str_of(name->text), str_of(near));
}

static void free_place(void *item)
{
    g_ptr_array_unref(((place *)item)->names);
    g_free(item);
}

spelling *spelling_new(const definitions *d)
{
    spelling *s = g_new(spelling, 1);
    *s = (spelling){d, g_ptr_array_new_with_free_func(g_free), g_ptr_array_new_with_free_func(free_place),
                    .lock = PTHREAD_MUTEX_INITIALIZER};
    return s;
}

void spelling_free(spelling *s)
{
    if (!s)
        return;
    g_ptr_array_unref(s->names);
    g_ptr_array_unref(s->places);
    arena_free(&s->memory);
    g_free(s);
}

const GPtrArray *spelling_names(const spelling *s)
{
    return s->names;
}

static place *find_place(const spelling *s, bool is_tag, size_t index)
{
    for (size_t i = 0; i < s->places->len; i++) {
        place *p = g_ptr_array_index(s->places, i);
        if (p->is_tag == is_tag && p->index == index)
            return p;
    }
    return NULL;
}

static named_text *find_name(const place *p, str text)
{
    for (size_t i = 0; i < p->names->len; i++)
        if (str_equal(str_of(((named_text *)g_ptr_array_index(p->names, i))->text), text))
            return g_ptr_array_index(p->names, i);
    return NULL;
}

/* Addresses and ids have near neighbours that mean someone else. */
static bool is_words(str text)
{
    for (size_t i = 0; i < text.size; i++)
        if (g_ascii_isdigit(text.data[i]) || strchr("@/.", text.data[i]))
            return false;
    return true;
}

/* `holder` is the slot or the tag that is expected to have the text. */
static void add_name(spelling *s, const expr *holder, value text, name_purpose purpose)
{
    const definitions *d = s->definitions;
    const bool is_tag = holder->op == EXPR_TAG,
               is_event = holder->op == EXPR_SLOT && holder->index == SLOT_EVENT;
    const bool is_other = is_tag || (holder->op == EXPR_SLOT && holder->index >= SLOT_FIRST_FIELD);
    if (text.kind != VALUE_STRING || !text.size || text.size > LONGEST_NAME || holder->type != VALUE_STRING)
        return;
    const bool is_wanted = purpose == FOR_QUESTION ? (is_event || is_other) && s->names->len < MOST_ASKED
                                                   : is_event || (purpose == FOR_SUPPRESS && is_other &&
                                                                  is_words(value_str(text)));
    if (!is_wanted)
        return;
    place *p = find_place(s, is_tag, holder->index);
    if (!p) {
        p = g_new(place, 1);
        *p = (place){is_tag, holder->index, .names = g_ptr_array_new()};
        g_ptr_array_add(s->places, p);
    }
    named_text *name = find_name(p, value_str(text));
    if (!name) {
        name = g_new(named_text, 1);
        *name = (named_text){is_tag ? d->tags[holder->index].name : d->slots[holder->index].name,
                             .text = arena_copy(&s->memory, value_str(text)).data, .holder = holder,
                             .is_asked = purpose == FOR_QUESTION};
        g_ptr_array_add(s->names, name);
        g_ptr_array_add(p->names, name);
        p->watched++;
    }
    name->is_read_by_suppress |= purpose == FOR_SUPPRESS;
}

/* What has the text that `e` gives: itself, or for a tag such as last(status) the field. */
static const expr *holder_of(const definitions *d, const expr *e, name_purpose purpose)
{
    if (e->op == EXPR_TRIM)
        return holder_of(d, e->operands[0], purpose);
    if (e->op != EXPR_TAG)
        return e;
    const tag *t = definitions_has_tag(d, e) ? &d->tags[e->index] : NULL;
    if (t && (t->origin == TAG_IMPORTED || (purpose == FOR_QUESTION && !t->choices)))
        return e;
    return t && t->measure && t->measure->argument_count ? t->measure->arguments[0] : NULL;
}

static void add_expression(spelling *s, const expr *e, name_purpose purpose)
{
    if (!e)
        return;
    const definitions *d = s->definitions;
    const expr *holder =
        e->op == EXPR_EQUAL || e->op == EXPR_IN ? holder_of(d, e->operands[0], purpose) : NULL;
    if (purpose == FOR_QUESTION && e->op == EXPR_TAG && e->index > definitions_own_count(d)) {
        const tag *asked = &d->tags[e->index];
        add_expression(s, asked->measure ? asked->measure->where : asked->derived, purpose);
    }
    if (e->op == EXPR_KEYED && d->tags[e->index].measure && purpose != FOR_QUESTION)
        add_name(s, d->tags[e->index].measure->by, e->literal, purpose);
    for (size_t i = 0; i < e->operand_count; i++) {
        if (holder && e->operands[i]->op == EXPR_LITERAL)
            add_name(s, holder, e->operands[i]->literal, purpose);
        add_expression(s, e->operands[i], purpose);
    }
}

/* `wanted` is NULL for all of them. */
static void add_tags(spelling *s, const bool *wanted)
{
    const definitions *d = s->definitions;
    const name_purpose purpose = wanted ? FOR_SUPPRESS : FOR_TAGS;
    for (size_t i = 0; i < d->tag_count; i++) {
        const measure *m = d->tags[i].measure;
        if (wanted && !wanted[i])
            continue;
        add_expression(s, m ? m->where : d->tags[i].derived, purpose);
        for (size_t k = 0; m && k < m->argument_count; k++)
            add_expression(s, m->arguments[k], purpose);
    }
    for (const funnel *f = d->funnels; f < d->funnels + d->funnel_count; f++) {
        if (wanted && !profile_wants_funnel(f, wanted))
            continue;
        add_expression(s, f->exclude, purpose);
        for (size_t i = 0; i < f->step_count; i++)
            add_expression(s, f->steps[i].condition, purpose);
    }
}

void spelling_add_question(spelling *s, const expr *e)
{
    add_expression(s, e, FOR_QUESTION);
}

void spelling_add_definitions(spelling *s)
{
    add_tags(s, NULL);
}

void spelling_add_rule(spelling *s, const suppress_rule *rule)
{
    if (!rule)
        return;
    const definitions *own = s->definitions;
    s->definitions = rule->definitions;
    add_expression(s, rule->condition, FOR_SUPPRESS);
    add_tags(s, rule->wanted);
    s->definitions = own;
}

/* Returns whether that is news. When there is no room, a likelier text takes the last place. */
static bool record_finding(spelling *s, named_text *name, const str *near)
{
    if (!near) {
        const bool was_seen = atomic_exchange(&name->is_seen, true);
        for (size_t i = 0; !was_seen && !name->is_read_by_suppress && i < s->places->len; i++) {
            place *p = g_ptr_array_index(s->places, i);
            p->watched -= g_ptr_array_find(p->names, name, NULL);
        }
        return !was_seen;
    }
    size_t count = 0;
    for (; name->near[count]; count++)
        if (str_equal(str_of(name->near[count]), *near))
            return false;
    if (count == SPELLING_MAX_NEAR && !is_variant_of(name, *near))
        return false;
    name->near[MIN(count, SPELLING_MAX_NEAR - 1)] = (char *)arena_copy(&s->memory, *near).data;
    return true;
}

void spelling_recall(spelling *s, named_text *name, const char *near)
{
    const str text = str_of(near ? near : "");
    record_finding(s, name, near ? &text : NULL);
}

/* A text that the definitions name too is meant as another thing, unless it is all but the same. */
static bool is_near(const named_text *name, str text, const named_text *named_too)
{
    if (named_too && named_too->is_read_by_suppress && name->is_read_by_suppress)
        return false;
    if (name->is_seen)
        return name->is_read_by_suppress && is_variant_of(name, text);
    if (named_too) {
        g_autofree char *x = fold(str_of(name->text)), *y = fold(text);
        return *x && is_slip(x, y);
    }
    g_autofree char *word = g_strndup(text.data, text.size);
    suggestion nearest = suggestion_for(str_of(name->text));
    suggestion_offer(&nearest, word);
    return names_are_alike(str_of(name->text), text) || (nearest.best && !name->is_read_by_suppress);
}

static bool was_met(spelling_memory *m, const place *p, str text)
{
    m->key.size = 0;
    buffer_add_varint(&m->key, p->index << 1 | p->is_tag);
    buffer_add_str(&m->key, text);
    if (text_table_find(&m->met, buffer_str(&m->key)) != TEXT_NONE)
        return true;
    if (m->met.count < MOST_REMEMBERED)
        text_table_add(&m->met, arena_copy(&m->texts, buffer_str(&m->key)));
    return false;
}

/* Among very many texts, a question looks only for another letter case, so as not to slow down. */
static bool is_too_many(const spelling_memory *m, const place *p, str text)
{
    bool is_ignored = m->met.count >= MOST_REMEMBERED;
    for (size_t i = 0; is_ignored && i < p->names->len; i++) {
        const named_text *name = g_ptr_array_index(p->names, i);
        is_ignored = name->is_asked && !str_equal_any_case(str_of(name->text), text);
    }
    return is_ignored;
}

static void meet(spelling *s, spelling_memory *m, const place *p, str text)
{
    if (text.size > LONGEST_NAME || is_too_many(m, p, text) || was_met(m, p, text))
        return;
    const named_text *same = find_name(p, text);
    for (size_t i = 0; i < p->names->len; i++) {
        named_text *name = g_ptr_array_index(p->names, i);
        if (name != same && !is_near(name, text, same))
            continue;
        HOLD_LOCK(&s->lock);
        if (record_finding(s, name, name == same ? NULL : &text))
            s->has_news = true;
    }
}

void spelling_meet_event(spelling *s, spelling_memory *m, str event_name)
{
    const place *p = find_place(s, false, SLOT_EVENT);
    if (p && p->watched)
        meet(s, m, p, event_name);
}

void spelling_meet_text(spelling *s, spelling_memory *m, const named_text *name, str text)
{
    meet(s, m, find_place(s, name->holder->op == EXPR_TAG, name->holder->index), text);
}

static void meet_value(spelling *s, spelling_memory *m, const place *p, value v)
{
    if (v.kind == VALUE_STRING)
        meet(s, m, p, value_str(v));
    for (size_t i = 0; v.kind == VALUE_LIST && i < v.size; i++)
        meet_value(s, m, p, v.members[i]);
}

void spelling_meet_tags(spelling *s, spelling_memory *m, const value *values)
{
    for (size_t i = 0; i < s->places->len; i++) {
        const place *p = g_ptr_array_index(s->places, i);
        if (p->is_tag && p->watched)
            meet_value(s, m, p, values[p->index]);
    }
}

void spelling_meet_block(spelling *s, spelling_memory *m, const timeline_block *b)
{
    for (size_t i = 0; i < s->places->len; i++) {
        const place *p = g_ptr_array_index(s->places, i);
        const block_column *column = p->is_tag ? NULL : &b->columns[p->index];
        for (size_t k = 0; column && p->watched && k < column->entry_count; k++)
            if (column->entries[k] != CELL_MISSING)
                meet(s, m, p, b->texts.texts[column->entries[k]]);
    }
}

void spelling_meet_user(spelling *s, spelling_memory *m, const timeline *t, const value *values)
{
    if (values)
        spelling_meet_tags(s, m, values);
    for (size_t i = 0; i < s->places->len; i++) {
        const place *p = g_ptr_array_index(s->places, i);

        uint64_t done = 0; /* a bit for each of the user's first texts */
        for (size_t k = p->is_tag || !p->watched ? 0 : t->event_count; k--;) {
            const cell c = t->events[k].cells[p->index];
            if (c == CELL_MISSING || (c < 64 && done >> c & 1))
                continue;
            done |= c < 64 ? UINT64_C(1) << c : 0;
            meet(s, m, p, t->texts->texts[c]);
        }
    }
}

void spelling_memory_free(spelling_memory *m)
{
    text_table_free(&m->met);
    arena_free(&m->texts);
    buffer_free(&m->key);
}

ts_status spelling_tell_news(spelling *s, ts_status (*tell)(void *context, ts_error *err), void *context,
                             ts_error *err)
{
    if (!s->has_news)
        return TS_OK;
    HOLD_LOCK(&s->lock);
    if (s->has_news)
        TRY(tell(context, err));
    s->has_news = false;
    return TS_OK;
}

char *spelling_describe(const named_text *name, const char *near)
{
    g_autofree char *what =
        g_str_equal(name->place, "event") ? g_strdup("the event") : g_strconcat(name->place, " =", NULL);
    if (name->is_asked && !g_str_equal(name->place, "event"))
        return g_strdup_printf("no %s has %s \"%s\"%s%s%s", name->holder->op == EXPR_TAG ? "user" : "event",
                               what, name->text, near ? "; did you mean \"" : "", near ? near : "",
                               near ? "\"?" : "");
    if (name->is_seen)
        return g_strdup_printf("the input has %s \"%s\" as well as \"%s\"", what, near, name->text);
    return near ? g_strdup_printf("no input has had %s \"%s\"; did you mean \"%s\"?", what, name->text, near)
                : g_strdup_printf("no input has had %s \"%s\" yet", what, name->text);
}
