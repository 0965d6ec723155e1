/* Finds the column that identifies an event. Rows that share it replace one another, so a wrong guess loses
 * events quietly: both the name and the cells must say so, and otherwise the column is only suggested. */
#include "mapping/input/guess/guess.h"

#include "mapping/base/number_parse.h"
#include "mapping/model/user_id.h"

enum {
    ENOUGH_ROWS = 50,
    ENOUGH_REPEATS = 10, /* rows whose user had an earlier one */
    ENOUGH_CLASHES = 5,  /* that chance would have given */
    RANDOM_ID_BYTES = 16,
};

/* An order may have several events. A bare name may belong to anything, such as the user or the row. */
static const char *const EVENT_IDS[] = {"insertid", "eventuuid", "eventid", NULL};
static const char *const ORDER_IDS[] = {
    "messageid",     "transactionid", "transactionno", "paymentid", "orderid",
    "orderno",       "ordernumber",   "purchaseid",    "invoiceid", "invoiceno",
    "invoicenumber", "订单号",        "订单编号",      "订单id",    NULL};
static const char *const BARE_IDS[] = {"uuid", "guid", "id", NULL};
static const char *const ACTIONS[] = {"event", "eventname", "eventtype", "action", "actiontype", NULL};

static bool has_whole_ids(const guess *g, const sample_column *c)
{
    for (uint32_t i = 0; i < c->values.count; i++) {
        str id;
        ts_error ignored;
        if (user_id_normalise(c->values.texts[i], &id, &ignored) != TS_OK || !id.size)
            return false;
    }
    return c->filled == g->sample->row_count;
}

/* Under a bare name any numbers may be: a later part of an export does not start at 1. */
static bool may_be_row_numbers(const sample_column *c)
{
    int64_t least = INT64_MAX, most = 0;
    for (uint32_t i = 0; i < c->values.count; i++) {
        value number;
        ts_error ignored;
        if (number_parse(c->values.texts[i], VALUE_INTEGER, '.', &number, &ignored) != TS_OK)
            return false;
        least = MIN(least, number.integer);
        most = MAX(most, number.integer);
    }
    return guess_name_rank(c, BARE_IDS) || (least < ENOUGH_REPEATS && most < 10 * (int64_t)c->values.count);
}

/* Segment's messageId is an event, but a mailer's message_id is sent, opened and clicked. An event_id that is
 * short may be a concert's, or a kind of event's. */
static bool name_leaves_no_doubt(const sample_column *c)
{
    if (g_str_equal(c->key, "eventid"))
        return c->bytes >= c->filled * RANDOM_ID_BYTES;
    return guess_name_rank(c, EVENT_IDS) || g_str_equal(c->name, "messageId");
}

static size_t count_pairs(const guess *g, const sample_column *a, const sample_column *b)
{
    g_autofree uint64_t *pairs = g_new(uint64_t, g->sample->row_count);
    g_autoptr(GHashTable) seen = g_hash_table_new(g_int64_hash, g_int64_equal);
    for (size_t row = 0; row < g->sample->row_count; row++) {
        /* The multiplier only spreads the pairs, whose halves are often equal, over the table. */
        pairs[row] =
            ((uint64_t)sample_cell(a, row) << 32 | sample_cell(b, row)) * UINT64_C(0x9E3779B97F4A7C15);
        g_hash_table_add(seen, &pairs[row]);
    }
    return g_hash_table_size(seen);
}

/* The chance that two rows have the same cell. */
static double chance_of_same(const sample_column *c)
{
    double pairs = 0;
    for (uint32_t i = 0; i < c->values.count; i++)
        pairs += (double)sample_uses(c, i) * (double)(sample_uses(c, i) - 1);
    return pairs / ((double)c->filled * (double)c->filled);
}

/* No user has a value twice, though chance would often have given them one. */
static bool is_unique_within_users(const guess *g, const sample_column *c)
{
    const double rows = (double)g->sample->row_count;
    return count_pairs(g, c, g->user) == g->sample->row_count &&
           rows * rows / 2 * chance_of_same(c) * chance_of_same(g->user) >= ENOUGH_CLASHES;
}

/* What many users share, once each, may also be a campaign, a concert or the code of an event's name. */
static bool may_name_a_thing(const guess *g, const sample_column *c)
{
    if (g_str_equal(c->key, "eventid"))
        return !g->event || count_pairs(g, c, g->event) == c->values.count;
    return g_str_equal(c->key, "messageid") || guess_name_rank(c, BARE_IDS);
}

/* Each order is one user's, and has each event once. */
static bool is_unique_with_event(const guess *g, const sample_column *c)
{
    return count_pairs(g, c, g->event) == g->sample->row_count &&
           count_pairs(g, c, g->user) == c->values.count;
}

static guessed_id judge(const guess *g, const sample_column *c)
{
    guessed_id id = {.column = c};
    const bool is_unique = c->values.count == c->filled, is_bare = guess_name_rank(c, BARE_IDS);
    const bool is_sure = name_leaves_no_doubt(c);
    /* Even if no order comes twice in the sample, its refund must not replace its payment. */
    const bool needs_event = !is_sure && guess_name_rank(c, ORDER_IDS) && g->event &&
                             guess_name_rank(g->event, ACTIONS) && g->event->values.count > 1;
    if (!has_whole_ids(g, c))
        id.doubt = "some rows have none";
    else if (!is_sure && c->filled < ENOUGH_ROWS)
        id.doubt = is_unique ? "too few rows to tell" : "it repeats";
    else if (is_unique_within_users(g, c) && !may_name_a_thing(g, c))
        id.is_within_user = true;
    else if (needs_event ? !is_unique_with_event(g, c) : !is_unique)
        id.doubt = "it repeats";
    else if (may_be_row_numbers(c))
        id.doubt = "it may be a row number";
    else if (is_bare && g->user->filled < g->user->values.count + ENOUGH_REPEATS)
        id.doubt = "it may be the user's own id";
    id.has_event = needs_event;
    return id;
}

/* 0 for a name that is no event's, such as product.id. */
static size_t rank_of(const sample_column *c)
{
    if (guess_name_rank(c, EVENT_IDS))
        return 300 + guess_name_rank(c, EVENT_IDS);
    if (guess_name_rank(c, ORDER_IDS))
        return 200 + guess_name_rank(c, ORDER_IDS);
    return strchr(c->name, '.') ? 0 : guess_name_rank(c, BARE_IDS);
}

void guess_id(guess *g)
{
    size_t best = 0;
    for (const sample_column *c = g->sample->columns; c < g->sample->columns + g->sample->column_count; c++) {
        if (!c->filled || !rank_of(c) || guess_has_role(g, c) || !sample_name_is_unique(g->sample, c))
            continue;
        const guessed_id id = judge(g, c);
        const size_t score = rank_of(c) + (id.doubt ? 0 : id.is_within_user ? 1000 : 2000);
        if (score > best) {
            g->id = id;
            best = score;
        }
    }
}
