#include "sync/elastic/bulk_group.h"

#include "mapping/base/json_writer.h"
#include "mapping/model/user_id.h"

bulk_group *bulk_group_new(unsigned partition, int64_t label)
{
    bulk_group *g = g_new0(bulk_group, 1);
    g->partition = partition;
    g->label = label;
    return g;
}

void bulk_group_free(bulk_group *g)
{
    if (!g)
        return;
    for (size_t i = 0; i < bulk_group_size(g); i++)
        g_free(g->entries.items[i].reason);
    buffer_free(&g->lines);
    buffer_free(&g->users);
    g_free(g->entries.items);
    g_free(g);
}

/* A key is hex digits and perhaps an "s", so it needs no escaping. */
void bulk_group_add(bulk_group *g, str user, int64_t version, str document)
{
    buffer_add_str(&g->lines, document.size ? STR("{\"index\":{\"_id\":\"") : STR("{\"delete\":{\"_id\":\""));
    user_id_write_key(&g->lines, user);
    buffer_add_str(&g->lines, STR("\",\"version_type\":\"external_gte\",\"version\":"));
    json_write_integer(&g->lines, version);
    buffer_add_str(&g->lines, STR("}}\n"));
    if (document.size) {
        buffer_add_str(&g->lines, document);
        buffer_add_byte(&g->lines, '\n');
    }
    buffer_add_str(&g->users, user);
    *VECTOR_PUSH(&g->entries) =
        (bulk_entry){.lines_end = g->lines.size, .user_end = g->users.size, .is_delete = !document.size};
}

size_t bulk_group_size(const bulk_group *g)
{
    return g->entries.count;
}

bulk_item bulk_group_item(const bulk_group *g, size_t index)
{
    const bulk_entry *entry = &g->entries.items[index];
    const size_t start = index ? entry[-1].user_end : 0;
    return (bulk_item){.user = {g->users.data + start, entry->user_end - start},
                       .outcome = entry->outcome,
                       .index_version = entry->index_version,
                       .reason = entry->reason};
}

unsigned bulk_group_partition(const bulk_group *g)
{
    return g->partition;
}

int64_t bulk_group_label(const bulk_group *g)
{
    return g->label;
}
