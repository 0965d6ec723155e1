/* Has hiredis build its replies in an arena, and says what an error reply means. */
#include "sync/redis/node.h"

/* Far above any reply that is asked for, so that a server that is not Redis cannot exhaust memory. */
enum { MAX_ELEMENTS = 1 << 26 };

#if HIREDIS_MAJOR >= 1
typedef size_t element_count;
#else
typedef int element_count;
#endif

static redisReply *make_reply(const redisReadTask *task, int type)
{
    redisReply *reply = ARENA_NEW0(task->privdata, redisReply, 1);
    reply->type = type;
    if (task->parent)
        ((redisReply *)task->parent->obj)->element[task->idx] = reply;
    return reply;
}

// NOLINTNEXTLINE(readability-non-const-parameter): hiredis sets the signature
static void *make_string(const redisReadTask *task, char *data, size_t size)
{
    redisReply *reply = make_reply(task, task->type);
    reply->str = (char *)arena_copy(task->privdata, (str){data, size}).data;
    reply->len = size;
    return reply;
}

static void *make_array(const redisReadTask *task, element_count count)
{
    if (count > MAX_ELEMENTS)
        return NULL;
    redisReply *reply = make_reply(task, REDIS_REPLY_ARRAY);
    reply->elements = (size_t)count;
    reply->element = ARENA_NEW(task->privdata, redisReply *, reply->elements);
    return reply;
}

static void *make_integer(const redisReadTask *task, long long n)
{
    redisReply *reply = make_reply(task, REDIS_REPLY_INTEGER);
    reply->integer = n;
    return reply;
}

static void *make_nil(const redisReadTask *task)
{
    return make_reply(task, REDIS_REPLY_NIL);
}

#if HIREDIS_MAJOR >= 1
static void *make_double(const redisReadTask *task, G_GNUC_UNUSED double x, char *data, size_t size)
{
    return make_string(task, data, size);
}

static void *make_boolean(const redisReadTask *task, int holds)
{
    return make_integer(task, holds);
}
#endif

static void leave_to_arena(G_GNUC_UNUSED void *reply)
{
}

void replies_use_arena(redisReader *reader)
{
    static redisReplyObjectFunctions functions = {
        .createString = make_string,
        .createArray = make_array,
        .createInteger = make_integer,
        .createNil = make_nil,
        .freeObject = leave_to_arena,
#if HIREDIS_MAJOR >= 1
        .createDouble = make_double,
        .createBool = make_boolean,
#endif
    };
    reader->fn = &functions;
}

#define LOG_IN_HINT "give the password in TAGSYNC_REDIS_PASSWORD or password_file, and any ACL user as user"
#define MIGRATION_HINT "if no slot is being moved, run: redis-cli --cluster fix"

/* The first row whose prefix fits is taken. */
static const struct error_kind {
    const char *prefix;
    remedy remedy;
    ts_status status;
    const char *problem, *hint;
} ERRORS[] = {
    {"MOVED ", REMEDY_MOVED, TS_ERR_UNAVAILABLE, "keeps redirecting", MIGRATION_HINT},
    {"ASK ", REMEDY_ASK, TS_ERR_UNAVAILABLE, "is still moving a slot", MIGRATION_HINT},
    {"TRYAGAIN", REMEDY_WAIT, TS_ERR_UNAVAILABLE, "is still moving a slot", MIGRATION_HINT},
    {"CLUSTERDOWN", REMEDY_WAIT, TS_ERR_UNAVAILABLE, "has slots with no master", ""},
    {"LOADING", REMEDY_WAIT, TS_ERR_UNAVAILABLE, "is still loading its data", ""},
    {"BUSY ", REMEDY_WAIT, TS_ERR_UNAVAILABLE, "is busy with a script", ""},
    {"NOREPLICAS", REMEDY_WAIT, TS_ERR_UNAVAILABLE, "has too few replicas to take writes", ""},
    {"READONLY", REMEDY_RECONNECT, TS_ERR_UNAVAILABLE, "is a replica", "name the master in the URL"},
    {"MASTERDOWN", REMEDY_RECONNECT, TS_ERR_UNAVAILABLE, "is a replica", "name the master in the URL"},
    {"ERR max number of clients", REMEDY_RECONNECT, TS_ERR_UNAVAILABLE, "has too many clients", ""},
    {"OOM", REMEDY_NONE, TS_ERR_UNAVAILABLE, "is out of memory",
     "raise its maxmemory, or keep fewer events with `keep`; then run again"},
    {"MISCONF", REMEDY_NONE, TS_ERR_UNAVAILABLE, "cannot write to its disk", "see the server's log"},
    {"NOAUTH", REMEDY_NONE, TS_ERR_REFUSED, "wants a password", LOG_IN_HINT},
    {"WRONGPASS", REMEDY_NONE, TS_ERR_REFUSED, "refused the user or password", LOG_IN_HINT},
    {"NOPERM", REMEDY_NONE, TS_ERR_REFUSED, "denied a command to this user",
     "grant it: ~NAME:* +@all -@dangerous +info"},
    {"", REMEDY_NONE, TS_ERR_REFUSED, "refused a command", ""},
};

/* The error of the command itself, where a transaction, or a script in Redis 6, has wrapped it. */
static const char *innermost(const char *text)
{
    static const char ABORTED[] = "EXECABORT Transaction discarded because of: ", IN_SCRIPT[] = ": -";
    if (g_str_has_prefix(text, ABORTED))
        return text + strlen(ABORTED);
    const char *inner = g_str_has_prefix(text, "ERR Error running script") ? strstr(text, IN_SCRIPT) : NULL;
    return inner ? inner + strlen(IN_SCRIPT) : text;
}

remedy replies_explain(const redisReply *reply, const redis_settings *s, ts_error *err)
{
    const char *text = innermost(reply->str);
    const struct error_kind *kind = ERRORS;
    while (!g_str_has_prefix(text, kind->prefix))
        kind++;
    error_describe(err, kind->status, "Redis at %s %s", s->address, kind->problem);
    error_cause(err, "%s", text);
    error_hint(err, "%s", kind->hint);
    credentials_hide(s->password, err);
    return kind->remedy;
}
