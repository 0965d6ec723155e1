#include "sync/elastic/bulk_queue.h"

/* require_alias does not cover deletes: a request of nothing else creates a missing index, with guessed
 * mappings. One action that it does cover prevents that. This one changes nothing, since no user has this
 * key. */
static const char ALIAS_PROBE[] = "{\"update\":{\"_id\":\"-\"}}\n{\"doc\":{}}\n";

typedef struct {
    bulk_group *group;
    size_t first, end;
} item_run;

static item_run *new_run(bulk_group *g, size_t first, size_t end)
{
    return g_memdup2(&(item_run){g, first, end}, sizeof(item_run));
}

static str lines_of(const item_run *run)
{
    return bulk_group_lines(run->group, run->first, run->end);
}

static void release(bulk_queue *q, bulk_group *g, size_t settled)
{
    g->unsettled -= settled;
    if (g->unsettled)
        return;
    buffer_free(&g->lines);
    g_queue_push_tail(&q->finished, g);
    q->open_groups--;
}

void bulk_queue_add(bulk_queue *q, bulk_group *g)
{
    g->unsettled = bulk_group_size(g);
    q->open_groups++;
    q->waiting_bytes += g->lines.size;
    if (g->unsettled)
        g_queue_push_tail(&q->waiting, new_run(g, 0, g->unsettled));
    else
        release(q, g, 0);
}

void bulk_queue_take(bulk_queue *q, size_t limit_bytes, bulk_load *load)
{
    for (item_run *run; (run = g_queue_peek_head(&q->waiting));) {
        size_t end = run->first + (load->item_count == 0);
        while (end < run->end &&
               load->byte_count + bulk_group_lines(run->group, run->first, end + 1).size <= limit_bytes)
            end++;
        if (end == run->first)
            break;
        item_run *taken = new_run(run->group, run->first, end);
        g_queue_push_tail(&load->runs, taken);
        load->item_count += end - run->first;
        load->byte_count += lines_of(taken).size;
        run->first = end;
        if (end == run->end)
            g_free(g_queue_pop_head(&q->waiting));
    }
    q->waiting_bytes -= load->byte_count;
}

size_t bulk_load_write(const bulk_load *load, buffer *body)
{
    bool only_deletes = true;
    body->size = 0;
    buffer_reserve(body, load->byte_count);
    for (const GList *link = load->runs.head; link; link = link->next) {
        const item_run *run = link->data;
        buffer_add_str(body, lines_of(run));
        for (size_t i = run->first; i < run->end && only_deletes; i++)
            only_deletes = run->group->entries.items[i].is_delete;
    }
    if (only_deletes)
        buffer_add_text(body, ALIAS_PROBE);
    return load->item_count + only_deletes;
}

/* False if the item must be sent again. */
static bool record(bulk_entry *entry, const bulk_failure *failure)
{
    if (!failure) {
        entry->outcome = BULK_WRITTEN;
    } else if (failure->kind == ANSWER_CONFLICT) {
        entry->outcome = BULK_CONFLICT;
        entry->index_version = failure->index_version;
    } else if (failure->kind == ANSWER_BAD_DOCUMENT) {
        entry->outcome = BULK_REFUSED;
        entry->reason = g_strdup(failure->reason);
    }
    return entry->outcome != BULK_UNSENT;
}

static void keep_item(bulk_load *again, bulk_group *g, size_t index)
{
    item_run *last = g_queue_peek_tail(&again->runs);
    if (last && last->group == g && last->end == index)
        last->end++;
    else
        g_queue_push_tail(&again->runs, new_run(g, index, index + 1));
    again->item_count++;
    again->byte_count += bulk_group_lines(g, index, index + 1).size;
}

size_t bulk_queue_settle(bulk_queue *q, bulk_load *load, const bulk_failure *failures, size_t failure_count)
{
    bulk_load again = {0};
    size_t position = 0, next = 0;
    for (item_run *run; (run = g_queue_pop_head(&load->runs)); g_free(run)) {
        size_t settled = 0;
        for (size_t i = run->first; i < run->end; i++, position++) {
            const bool failed = next < failure_count && failures[next].position == position;
            if (record(&run->group->entries.items[i], failed ? &failures[next++] : NULL))
                settled++;
            else
                keep_item(&again, run->group, i);
        }
        release(q, run->group, settled);
    }
    *load = again;
    bulk_queue_put_back(q, load);
    return position - again.item_count;
}

void bulk_queue_put_back(bulk_queue *q, bulk_load *load)
{
    for (item_run *run; (run = g_queue_pop_tail(&load->runs));)
        g_queue_push_head(&q->waiting, run);
    q->waiting_bytes += load->byte_count;
    *load = (bulk_load){0};
}

void bulk_queue_abandon(bulk_queue *q)
{
    for (item_run *run; (run = g_queue_pop_head(&q->waiting)); g_free(run))
        release(q, run->group, run->end - run->first);
    q->waiting_bytes = 0;
}
