/* Finds an anonymous id beside that of a user who has logged in. */
#include "mapping/base/placeholder.h"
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

/* Those that have an id in either column. */
static size_t count_rows(const sample *s, const sample_column *a, const sample_column *b)
{
    size_t count = 0;
    for (size_t row = 0; row < s->row_count; row++)
        count += has_id(a, row) || has_id(b, row);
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
        if (score > best_score && count_rows(g->sample, c, c)) {
            best = c;
            best_score = score;
        }
    }
    return best;
}

/* Few devices have two users, whereas a model's name or a company's number has many. */
static bool is_device_of(const guess *g, const sample_column *c, const sample_column *person)
{
    if (c == person || !c->filled || c->values.count * 2 < person->values.count)
        return false;
    return guess_name_rank(c, DEVICE_NAMES) ||
           count_rows(g->sample, c, person) > count_rows(g->sample, person, person);
}

void guess_device(guess *g)
{
    const sample *s = g->sample;
    const bool is_settled = g->givens->user || (g->user && !rank_as_device(g->user));
    const sample_column *person = is_settled ? g->user : find_person(g), *device = NULL;
    size_t best_score = 0;
    for (const sample_column *c = s->columns;
         person && !rank_as_device(person) && c < s->columns + s->column_count; c++) {
        if (!rank_as_device(c) || !is_device_of(g, c, person))
            continue;
        /* The one that gives most rows an owner, and of those the best name. */
        const size_t score = count_rows(s, c, person) * 100 + rank_as_device(c) * 2 + !strchr(c->name, '.');
        device = score > best_score ? c : device;
        best_score = MAX(best_score, score);
    }
    if (!device)
        return;
    g->user = person;
    g->device = device;
}
