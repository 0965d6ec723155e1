/* Finds an anonymous id beside that of a user who has logged in. */
#include "mapping/base/placeholder.h"
#include "mapping/base/take.h"
#include "mapping/input/guess/guess.h"

static const char *const PERSON_NAMES[] = {"userid",   "uid",       "user",         "用户*id",  "customerid",
                                           "memberid", "accountid", "*userid",      "customer", "member",
                                           "playerid", "username",  "*customer*id", "loginid",  NULL};
static const char *const DEVICE_NAMES[] = {"anonymousid",   "anonid",   "userpseudoid",
                                           "domainuserid",  "deviceid", "visitorid",
                                           "networkuserid", "设备*id",  NULL};
/* These are a device only in some files. */
static const char *const LOOSE_NAMES[] = {"distinctid", "clientid",  "cookieid", "cookie",
                                          "guestid",    "browserid", NULL};

static bool has_id(const sample_column *c, size_t row)
{
    return !id_is_missing(str_trim(sample_text(c, row)));
}

/* The rows that have an id in `c`, and in neither of the others, which may be NULL. */
static size_t count_rows(const sample *s, const sample_column *c, const sample_column *but,
                         const sample_column *nor)
{
    size_t count = 0;
    for (size_t row = 0; row < s->row_count; row++)
        count += has_id(c, row) && !(but && has_id(but, row)) && !(nor && has_id(nor, row));
    return count;
}

static size_t rank_as_device(const sample_column *c)
{
    const size_t rank = guess_name_rank(c, DEVICE_NAMES);
    return rank ? rank + G_N_ELEMENTS(LOOSE_NAMES) : guess_name_rank(c, LOOSE_NAMES);
}

static const sample_column *find_person(const guess *g)
{
    const sample_column *best = NULL;
    size_t best_score = 0;
    for (const sample_column *c = g->sample->columns; c < g->sample->columns + g->sample->column_count; c++) {
        const size_t rank = rank_as_device(c) ? 0 : guess_name_rank(c, PERSON_NAMES);
        const size_t score = rank ? rank * 2 + !strchr(c->name, '.') : 0;
        if (score > best_score && count_rows(g->sample, c, NULL, NULL)) {
            best = c;
            best_score = score;
        }
    }
    return best;
}

/* Few devices have two users, whereas a model's name or a company's number has many. */
static bool is_device_of(const sample *s, const sample_column *c, const sample_column *person)
{
    if (!rank_as_device(c) || !c->filled || c->values.count * 2 < person->values.count)
        return false;
    if (guess_name_rank(c, DEVICE_NAMES))
        return true;
    /* A distinct_id that becomes the user's at the login joins nothing to them. */
    bool differs = false;
    for (size_t row = 0; row < s->row_count && !differs; row++)
        differs = has_id(c, row) && has_id(person, row) &&
                  !str_equal(sample_text(c, row), sample_text(person, row));
    return differs && count_rows(s, c, person, NULL);
}

static const char *quoted(guess *g, const sample_column *c)
{
    g_autoptr(GString) name = g_string_new(c->name);
    g_string_replace(name, "`", "``", 0);
    g_string_append_c(g_string_prepend_c(name, '`'), '`');
    return arena_copy(&g->memory, str_of(name->str)).data;
}

static void set_user_where(guess *g, const char *condition)
{
    g_autofree char *text = g_strdup_printf("case when %s then %s end", condition, quoted(g, g->user));
    g->user_expression = arena_copy(&g->memory, str_of(text)).data;
}

/* Before the login, PostHog's distinct_id is the device's, and Mixpanel's is that after "$device:". */
static void split_distinct_id(guess *g)
{
    const sample *s = g->sample;
    for (const sample_column *c = s->columns; c < s->columns + s->column_count && !g->device; c++) {
        size_t same = 0, other = 0;
        for (size_t row = 0; guess_name_rank(c, DEVICE_NAMES) && row < s->row_count; row++) {
            str id = sample_text(g->user, row);
            take(&id, STR("$device:"));
            *(str_equal(id, sample_text(c, row)) ? &same : &other) += id.size && has_id(c, row);
        }
        g->device = same && other ? c : NULL;
    }
    if (!g->device)
        return;
    const char *id = quoted(g, g->user);
    g_autofree char *condition =
        g_strdup_printf("%s != %s and %s not like '$device:%%'", id, quoted(g, g->device), id);
    set_user_where(g, condition);
}

/* Shops write 0 or "guest" for everyone who is logged out. */
static void find_guest(guess *g)
{
    enum { LEAST_DEVICES = 10 };
    for (const char *const *guest =
             (const char *const[]){"0", "-1", "guest", "Guest", "anonymous", "unknown", NULL};
         *guest; guest++) {
        g_auto(text_table) devices = {0};
        for (size_t row = 0; row < g->sample->row_count; row++)
            if (str_equal(sample_text(g->user, row), str_of(*guest)))
                text_table_add(&devices, sample_text(g->device, row));
        if (devices.count < LEAST_DEVICES)
            continue;
        g_autofree char *condition = g_strdup_printf("%s != '%s'", quoted(g, g->user), *guest);
        set_user_where(g, condition);
        return;
    }
}

void guess_device(guess *g)
{
    const sample *s = g->sample;
    const sample_column *person =
        g->givens->user || (g->user && !rank_as_device(g->user)) ? g->user : find_person(g);
    if (!person || rank_as_device(person)) {
        if (g->user && g_str_equal(g->user->key, "distinctid"))
            split_distinct_id(g);
        return;
    }
    size_t best_score = 0, most_rows = 0;
    for (const sample_column *c = s->columns; c < s->columns + s->column_count; c++) {
        const size_t score = is_device_of(s, c, person) ? rank_as_device(c) * 2 + !strchr(c->name, '.') : 0;
        g->device = score > best_score ? c : g->device;
        best_score = MAX(best_score, score);
    }
    for (const sample_column *c = s->columns; g->device && c < s->columns + s->column_count; c++) {
        const size_t rows = rank_as_device(c) ? count_rows(s, c, person, g->device) : 0;
        g->other_alias = rows > most_rows && c->values.count * 2 >= person->values.count ? c : g->other_alias;
        most_rows = MAX(most_rows, rows);
    }
    if (!g->device)
        return;
    g->user = person;
    find_guest(g);
}
