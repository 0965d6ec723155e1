/* Finds the user, the event and the session. */
#include "mapping/input/guess/guess.h"

#include "mapping/input/row_plan.h"
#include "mapping/model/user_id.h"

enum { MAX_WORD_BYTES = 40, MAX_EVENT_NAMES = 50 };

/* For a sample in which guess_device finds no pair. */
static const char *const USER_NAMES[] = {
    "domainuserid", "userid",    "uid",       "user",       "用户*id",      "用户",
    "customerid",   "memberid",  "accountid", "distinctid", "*userid",      "userpseudoid",
    "visitorid",    "customer",  "member",    "clientid",   "playerid",     "anonymousid",
    "deviceid",     "username",  "imei",      "cookie*",    "*customer*id", "email",
    "rowkey",       "sessionid", "session",   "address",    "ip",           NULL};

static const char *const EVENT_NAMES[] = {
    "event",    "eventname", "eventtype", "action", "actiontype", "behavio*", "事件*", "行为*",
    "activity", "page",      "type",      "step",   "screen*",    "path",     "*url",  NULL};
static const char *const SESSION_NAMES[] = {"sessionid", "session", "*sessionid", "usersession",
                                            "sid",       "visitid", NULL};

size_t guess_name_rank(const sample_column *column, const char *const *patterns)
{
    for (; *patterns; patterns++)
        if (g_pattern_match_simple(*patterns, column->key))
            return g_strv_length((char **)patterns);
    return 0;
}

const char *guess_word(arena *memory, str text)
{
    char *word = arena_alloc(memory, MAX_WORD_BYTES + 2);
    size_t size = 0;
    for (size_t i = 0; i < text.size && size < MAX_WORD_BYTES; i++) {
        const char byte = text.data[i];
        const bool starts_hump = i && g_ascii_isupper(byte) && g_ascii_islower(text.data[i - 1]);
        if (size && word[size - 1] != '_' && (starts_hump || !g_ascii_isalnum(byte)))
            word[size++] = '_';
        if (g_ascii_isalnum(byte))
            word[size++] = g_ascii_tolower(byte);
    }
    word[size - (size && word[size - 1] == '_')] = '\0';
    return word;
}

bool guess_has_role(const guess *g, const sample_column *column)
{
    return column == g->user || column == g->time || column == g->clock || column == g->event ||
           column == g->session || column == g->device || column == g->other_alias;
}

const char *guess_column_name(const guess *g, const sample_column *column)
{
    if (!g->sample->has_no_header || !guess_has_role(g, column))
        return column->name;
    if (column == g->time)
        return g->clock ? "date" : "time";
    if (column == g->clock)
        return "clock";
    return column == g->user ? "user" : "event";
}

ts_status guess_given_column(const guess *g, const char *name, const sample_column **out, ts_error *err)
{
    const sample *s = g->sample;
    g_autofree str *names = g_new(str, s->column_count);
    for (size_t i = 0; i < s->column_count; i++)
        names[i] = str_of(s->columns[i].name);
    size_t index = 0;
    if (column_find(names, s->column_count, name, &index, err) != TS_OK)
        return err->status = TS_ERR_CONFIG;
    *out = &s->columns[index];
    return TS_OK;
}

/* A column that many rows have beats a better name that few have. */
static const sample_column *best_named(const guess *g, const char *const *patterns, size_t percent_filled)
{
    const sample_column *best = NULL;
    size_t best_score = 0;
    for (const sample_column *c = g->sample->columns; c < g->sample->columns + g->sample->column_count; c++) {
        const size_t rank = c->filled && !guess_has_role(g, c) ? guess_name_rank(c, patterns) : 0;
        const bool is_common = c->filled * 100 >= g->sample->row_count * percent_filled;
        const size_t score = rank ? rank * 2 + !strchr(c->name, '.') + (is_common ? 1000 : 0) : 0;
        if (score > best_score) {
            best = c;
            best_score = score;
        }
    }
    return best;
}

/* PostHog and Mixpanel fill distinct_id for everyone, and a user id among the properties only after login. */
static const sample_column *user_by_name(const guess *g)
{
    const sample_column *named = best_named(g, USER_NAMES, 20);
    const sample_column *distinct = best_named(g, (const char *const[]){"distinctid", NULL}, 20);
    return named && distinct && distinct->filled > named->filled ? distinct : named;
}

static bool is_nearly_full(const guess *g, const sample_column *c)
{
    return *c->name && !guess_has_role(g, c) && c->filled && c->filled * 10 >= g->sample->row_count * 9;
}

static bool has_only_ids(const sample_column *c)
{
    for (uint32_t i = 0; i < c->values.count; i++) {
        str id;
        ts_error ignored;
        if (user_id_normalise(c->values.texts[i], &id, &ignored) != TS_OK || memchr(id.data, ' ', id.size))
            return false;
    }
    return true;
}

/* Logs tend to start with their user, after a row number if they have one. */
static const sample_column *user_by_cells(const guess *g)
{
    const sample_column *unique = NULL;
    for (const sample_column *c = g->sample->columns; c < g->sample->columns + g->sample->column_count; c++) {
        if (!is_nearly_full(g, c) || !has_only_ids(c) ||
            (c->values.count == 1 && c->filled > MAX_EVENT_NAMES))
            continue;
        if (c->values.count < c->filled || g->is_tags)
            return c;
        unique = unique ? unique : c;
    }
    return unique;
}

static const sample_column *event_by_cells(const guess *g)
{
    for (const sample_column *c = g->sample->columns; c < g->sample->columns + g->sample->column_count; c++) {
        bool is_words = is_nearly_full(g, c) && !guess_is_personal(c) && !g_str_has_suffix(c->key, "id") &&
                        c->values.count > 1 && c->values.count <= MAX_EVENT_NAMES;
        for (uint32_t i = 0; is_words && i < c->values.count; i++)
            is_words =
                !g_ascii_isdigit(*c->values.texts[i].data) && c->values.texts[i].size <= MAX_WORD_BYTES;
        if (is_words)
            return c;
    }
    return NULL;
}

static bool has_tag_columns(const sample *s)
{
    g_auto(buffer) name = {0};
    for (size_t i = 0; i < s->column_count; i++)
        if (tag_name_of_column(&name, str_of(s->columns[i].name)))
            return true;
    return false;
}

static ts_status guess_user_and_time(guess *g, ts_error *err)
{
    if (g->givens->user)
        TRY(guess_given_column(g, g->givens->user, &g->user, err));
    else
        g->user = user_by_name(g);

    TRY(guess_time(g, err));
    if (!g->user)
        g->user = user_by_cells(g);
    if (g->user)
        return TS_OK;
    error_describe(err, TS_ERR_DATA, "no column looks like a user's id");
    error_hint(err, "name it with --user");
    return TS_ERR_DATA;
}

/* Many people have an events.csv, and on shared servers one name is one project. */
static const char *project_name(guess *g)
{
    g_autofree char *base = g_path_get_basename(g->givens->file);
    const char *word = guess_word(&g->memory, (str){base, strcspn(base, ".")});
    g_autofree char *name = g_strdup_printf("%s-%06x", *word ? word : "users", g->givens->random & 0xFFFFFF);
    return arena_copy(&g->memory, str_of(name)).data;
}

ts_status guess_from(const sample *s, const guess_givens *givens, guess *out, ts_error *err)
{
    *out = (guess){.sample = s, .givens = givens, .is_tags = has_tag_columns(s)};
    out->name = project_name(out);
    if (!s->row_count)
        return error_set(err, TS_ERR_DATA, "it has no row that can be read");
    if (givens->event)
        TRY(guess_given_column(out, givens->event, &out->event, err));
    TRY(guess_user_and_time(out, err));
    if (!out->is_tags) {
        guess_device(out);
        out->event = out->event ? out->event : best_named(out, EVENT_NAMES, 10);
        out->event = out->event ? out->event : event_by_cells(out);
        out->session = best_named(out, SESSION_NAMES, 10);
        guess_id(out);

        guess_fields(out);
        guess_funnel(out);
    }
    return TS_OK;
}

void guess_free(guess *g)
{
    arena_free(&g->memory);
}
