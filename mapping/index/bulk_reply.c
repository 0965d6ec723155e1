#include "mapping/index/bulk_reply.h"

#include "mapping/base/take.h"
#include "mapping/index/reply.h"

/* The first row that fits is taken. What no row knows is blamed on the index: that stops the run and parks
 * nothing. */
static const struct item_rule {
    int status;
    const char *text; /* anywhere in the error or its causes */
    answer_kind kind;
} RULES[] = {
    {429, "cluster_block_exception", ANSWER_DISK_FULL},
    {429, "", ANSWER_BUSY},
    {408, "", ANSWER_BUSY},
    {409, "current version [", ANSWER_CONFLICT},
    {404, "document_missing_exception", ANSWER_BAD_DOCUMENT},
    {400, "Limit of total fields", ANSWER_BAD_INDEX},
    {400, "Limit of nested fields", ANSWER_BAD_INDEX},
    {400, "mapper_parsing_exception", ANSWER_BAD_DOCUMENT},
    {400, "document_parsing_exception", ANSWER_BAD_DOCUMENT},
    {400, "immense term", ANSWER_BAD_DOCUMENT},
    {400, "number of nested documents", ANSWER_BAD_DOCUMENT},
};

/* The usual reply, byte for byte. Any other goes to jansson. */
static bool is_plain_success(str rest, size_t action_count)
{
    if (!take(&rest, STR("{\"errors\":false,\"items\":[")))
        return false;
    for (size_t i = 0; i < action_count; i++) {
        if (i && !take(&rest, STR(",")))
            return false;
        if (!take(&rest, STR("{\"index\":{\"status\":201}}")) &&
            !take(&rest, STR("{\"index\":{\"status\":200}}")) &&
            !take(&rest, STR("{\"delete\":{\"status\":200}}")) &&
            !take(&rest, STR("{\"delete\":{\"status\":404}}")))
            return false;
    }
    return str_equal(rest, STR("]}"));
}

static void classify(json_int_t status, bulk_failure *f)
{
    f->kind = status >= 500 ? ANSWER_BUSY : ANSWER_BAD_INDEX;
    for (const struct item_rule *rule = RULES; rule < RULES + G_N_ELEMENTS(RULES); rule++) {
        const char *found = rule->status == status ? strstr(f->reason, rule->text) : NULL;
        if (!found)
            continue;
        f->kind = rule->kind;
        if (rule->kind == ANSWER_CONFLICT)
            f->index_version = g_ascii_strtoll(found + strlen(rule->text), NULL, 10);
        return;
    }
}

static bool read_item(json_t *item, size_t position, GArray *failures)
{
    const json_t *answer = json_object_iter_value(json_object_iter(item));
    const json_t *error = json_object_get(answer, "error");
    const json_int_t status = json_integer_at(answer, "status");
    if (json_object_size(item) != 1 || !status)
        return false;
    if (!error && (status / 100 == 2 || (status == 404 && json_object_get(item, "delete"))))
        return true;
    bulk_failure failure = {.position = position, .reason = engine_error_text(error)};
    classify(status, &failure);
    g_array_append_val(failures, failure);
    return true;
}

static void clear_failure(void *failure)
{
    g_free(((bulk_failure *)failure)->reason);
}

GArray *bulk_reply_read(str reply, size_t action_count)
{
    g_autoptr(GArray) failures = g_array_new(FALSE, FALSE, sizeof(bulk_failure));
    g_array_set_clear_func(failures, clear_failure);
    if (is_plain_success(reply, action_count))
        return g_steal_pointer(&failures);
    json_auto_t *parsed = json_loadb(reply.data, reply.size, JSON_ALLOW_NUL, NULL);
    const json_t *items = json_object_get(parsed, "items");
    if (!json_is_array(items) || json_array_size(items) != action_count)
        return NULL;
    for (size_t i = 0; i < action_count; i++)
        if (!read_item(json_array_get(items, i), i, failures))
            return NULL;
    return g_steal_pointer(&failures);
}
