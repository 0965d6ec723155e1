#include "tests/support/unit.h"

#include "mapping/index/bulk_reply.h"

/* Replies are written with ' for ". */
#define GOOD "{'index':{'status':201}}"
#define REPLY(errors, items) "{'errors':" errors ",'items':[" items "]}"
#define FAILING(status, type, reason)                                                                        \
    REPLY("true", GOOD ",{'index':{'status':" status ",'error':{'type':'" type "','reason':'" reason "'}}}")

enum { ALL_WRITTEN = -1, UNREADABLE = -2 };

/* Each answers a request of two actions. */
static const struct reply_case {
    const char *name, *reply;
    int second;
    int64_t index_version;
} CASES[] = {
    {"plain success", REPLY("false", GOOD "," GOOD), ALL_WRITTEN, 0},
    {"a delete that found nothing", REPLY("false", GOOD ",{'delete':{'status':404}}"), ALL_WRITTEN, 0},
    {"another layout", "{'took':1, 'items':[" GOOD ", {'delete':{'status':404}}]}\n", ALL_WRITTEN, 0},
    {"an item short", REPLY("false", GOOD), UNREADABLE, 0},
    {"an item too many", REPLY("false", GOOD "," GOOD "," GOOD), UNREADABLE, 0},
    {"cut short", "{'errors':false,'items':[" GOOD "," GOOD, UNREADABLE, 0},
    {"an item with no status", REPLY("false", GOOD ",{'index':{}}"), UNREADABLE, 0},
    {"a page", "<html>OK</html>", UNREADABLE, 0},
    {"a failure that errors denies", REPLY("false", GOOD ",{'index':{'status':503}}"), ANSWER_BUSY, 0},
    {"busy", FAILING("429", "es_rejected_execution_exception", "queue"), ANSWER_BUSY, 0},
    {"disk full", FAILING("429", "cluster_block_exception", "flood-stage"), ANSWER_DISK_FULL, 0},
    {"a write block", FAILING("403", "cluster_block_exception", "index write"), ANSWER_BAD_INDEX, 0},
    {"no index", FAILING("404", "index_not_found_exception", "no such"), ANSWER_BAD_INDEX, 0},
    {"closed", FAILING("400", "index_closed_exception", "closed"), ANSWER_BAD_INDEX, 0},
    {"the field limit", FAILING("400", "document_parsing_exception", "Limit of total fields [1000]"),
     ANSWER_BAD_INDEX, 0},
    {"a bad value", FAILING("400", "mapper_parsing_exception", "failed"), ANSWER_BAD_DOCUMENT, 0},
    {"a bad value from 8.8", FAILING("400", "document_parsing_exception", "failed"), ANSWER_BAD_DOCUMENT, 0},
    {"a long keyword", FAILING("400", "illegal_argument_exception", "one immense term"), ANSWER_BAD_DOCUMENT,
     0},
    {"a later version",
     FAILING("409", "version_conflict_engine_exception",
             "[A]: version conflict, current version [1798765432123456] is higher than the one provided [5]"),
     ANSWER_CONFLICT, 1798765432123456},
};

static void test_reply(void **state)
{
    const struct reply_case *c = *state;
    g_autofree char *reply = g_strdelimit(g_strdup(c->reply), "'", '"');
    g_autoptr(GArray) failures = bulk_reply_read(str_of(reply), 2);
    if (c->second == UNREADABLE) {
        assert_null(failures);
        return;
    }
    assert_int_equal(failures->len, c->second != ALL_WRITTEN);
    for (size_t i = 0; i < failures->len; i++) {
        const bulk_failure *f = &g_array_index(failures, bulk_failure, i);
        assert_int_equal(f->position, 1);
        assert_int_equal(f->kind, c->second);
        assert_int_equal(f->index_version, c->index_version);
    }
}

int main(void)
{
    return RUN_CASES(CASES, test_reply);
}
