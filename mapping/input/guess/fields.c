/* Picks the columns worth keeping, since each costs memory for every event: amounts and durations first, then
 * categories. Personal details are left for the user to add. */
#include "mapping/input/guess/guess.h"

#include "mapping/base/number_parse.h"
#include "mapping/base/time_parse.h"
#include "mapping/lang/lexer.h"
#include "mapping/model/names/event_scope.h"

enum { LONGEST_USUAL_BYTES = 60, FEW_VALUES = 100 };

static const char *const MONEY[] = {"*amount*", "*price*", "*revenue*", "*total", "*cost*",
                                    "*spend*",  "value",   "*金额*",    NULL};
static const char *const COUNTS[] = {"*seconds*", "*duration*", "length", "quantity", "qty",
                                     "bytes",     "*minutes*",  "*时长*", NULL};
static const char *const THINGS[] = {"app*",  "item",     "itemid",    "product*", "sku",    "category*",
                                     "brand", "channel",  "*campaign", "*country", "*city",  "plan",
                                     "level", "platform", "device",    "*path",    "status", NULL};
static const char *const CODES[] = {"*id", "*code",    "*zip*",  "*number",  "*no", "item",
                                    "sku", "category", "status", "*version", NULL};
static const char *const PERSONAL[] = {
    "*firstname",  "*lastname",   "*fullname",  "name",     "username", "customername",
    "membername",  "contactname", "姓名",       "*email*",  "*phone*",  "*address*",
    "ip",          "*password*",  "*token*",    "*secret*", "*userid",  "user",
    "anonymousid", "*latitude",   "*longitude", "*agent",   "query",    NULL};

bool guess_is_personal(const sample_column *column)
{
    return guess_name_rank(column, PERSONAL) > 0;
}

static bool has_leading_zero(str text)
{
    return text.size > 1 && text.data[0] == '0' && g_ascii_isdigit(text.data[1]) &&
           !memchr(text.data, ':', text.size);
}

/* A few bad cells do not make a column of numbers text. */
static value_kind type_of(const sample_column *c, number_style style, bool *has_times, const time_zone *zone)
{
    size_t bad = 0, missing = 0, times = 0;
    value_kind type = VALUE_INTEGER;
    for (uint32_t i = 0; i < c->values.count; i++) {
        value number;
        ts_error ignored;
        int64_t time_us = 0;
        const str text = c->values.texts[i];
        times += i < FEW_VALUES && time_parse(text, NULL, zone, &time_us, &ignored) == TS_OK;
        if (has_leading_zero(text) ||
            number_parse_styled(text, VALUE_MISSING, style, &number, &ignored) != TS_OK)
            bad += sample_uses(c, i);
        else if (number.kind == VALUE_MISSING)
            missing += sample_uses(c, i);
        else if (number.kind == VALUE_DOUBLE)
            type = VALUE_DOUBLE;
        if (bad * 100 > c->filled && i >= FEW_VALUES)
            break;
    }
    *has_times = times == MIN(c->values.count, FEW_VALUES);
    return missing == c->filled || bad * 100 > c->filled - missing ? VALUE_STRING : type;
}

static bool is_taken(const guess *g, const char *name)
{
    for (size_t i = 0; i < g->field_count; i++)
        if (g_str_equal(g->fields[i].name, name))
            return true;
    return !g_ascii_isalpha(*name) || is_built_in_name(name) || word_is_reserved(str_of(name)) ||
           g_str_equal(name, "file");
}

static const char *field_name(guess *g, const sample_column *c)
{
    const char *last_part = strrchr(c->name, '.');
    const char *name = guess_word(&g->memory, str_of(last_part ? last_part : c->name));
    if (is_taken(g, name))
        name = guess_word(&g->memory, str_of(c->name));
    for (size_t number = (size_t)(c - g->sample->columns) + 1; is_taken(g, name); number++) {
        g_autofree char *other = g_ascii_isalpha(*name) && !strchr(name, '_')
                                     ? g_strconcat(name, "_value", NULL)
                                     : g_strdup_printf("column_%zu", number);
        name = arena_copy(&g->memory, str_of(other)).data;
    }
    return name;
}

/* Numbers that only the other decimal mark can read, or that a stated one makes clear, settle the mark. */
static value_kind settle_type(guess *g, const sample_column *c, bool *has_times)
{
    const char usual = g->sample->delimiter == ';' ? ',' : '.';
    const number_style style = {g->decimal ? g->decimal : usual, g->decimal != 0, true};
    const value_kind type = type_of(c, style, has_times, g->givens->zone);
    if (type != VALUE_STRING || g->decimal || !guess_name_rank(c, MONEY) || g->sample->format == FORMAT_JSONL)
        return type;
    const value_kind with_point = type_of(c, (number_style){'.', true, true}, has_times, g->givens->zone);
    const value_kind with_comma = type_of(c, (number_style){',', true, true}, has_times, g->givens->zone);
    if ((with_point == VALUE_STRING) == (with_comma == VALUE_STRING))
        return VALUE_STRING;
    g->decimal = with_point == VALUE_STRING ? ',' : '.';
    return VALUE_DOUBLE;
}

/* The higher, the more useful; 0 for a column to leave out. */
static int judge(guess *g, const sample_column *c, guessed_field *field)
{
    const sample *s = g->sample;
    if (!c->filled || guess_has_role(g, c) || c == g->id.column || guess_is_personal(c) ||
        c->bytes > c->filled * LONGEST_USUAL_BYTES || !sample_name_is_unique(s, c))
        return 0;
    bool has_times = false;
    *field = (guessed_field){.column = c, .type = settle_type(g, c, &has_times)};
    const bool is_money = guess_name_rank(c, MONEY), is_count = guess_name_rank(c, COUNTS);
    if (field->type != VALUE_STRING && (is_money || is_count)) {
        field->type = is_money ? VALUE_DOUBLE : field->type; /* the next price may have cents */
        field->is_measure = true;
        return 4;
    }
    if (field->type == VALUE_INTEGER && (s->has_no_header || guess_name_rank(c, CODES)))
        field->type = VALUE_STRING;
    const bool is_long = s->row_count > FEW_VALUES;
    if (has_times ||
        (is_long && (c->values.count == 1 || (c->values.count == c->filled && field->type == VALUE_STRING))))
        return 0;
    if (guess_name_rank(c, THINGS))
        return 3;
    return field->type == VALUE_STRING && c->values.count <= FEW_VALUES ? 2 : 1;
}

void guess_fields(guess *g)
{
    const size_t count = g->sample->column_count;
    guessed_field *fields = ARENA_NEW(&g->memory, guessed_field, count);
    int *worth = ARENA_NEW(&g->memory, int, count);
    for (size_t i = 0; i < count; i++)
        worth[i] = judge(g, &g->sample->columns[i], &fields[i]);
    for (int level = 4; level > 0; level--)
        for (size_t i = 0; i < count && g->field_count < GUESS_MAX_FIELDS; i++)
            if (worth[i] == level) {
                fields[i].name = field_name(g, fields[i].column);
                g->fields[g->field_count++] = fields[i];
            }
}
