/* What the store asks of Redis or memory: named hashes of fields, and a few operations on them. Everything in
 * store.h is written once, on top of these. Private to this folder. */
#pragma once

#include "mapping/timeline/record.h"
#include "sync/store/store.h"

enum { ROOT = PARTITIONS };

typedef struct {
    unsigned partition; /* or ROOT */
    const char *name;   /* a literal */
    uint64_t number;    /* tells hashes of one name apart; 0 if there is just one */
} hash_id;

static inline hash_id hash_in(unsigned partition, const char *name)
{
    return (hash_id){partition, name, 0};
}

typedef enum {
    OP_GET,     /* fields -> values, of which a missing one has NULL data */
    OP_GET_ALL, /* -> field, value, field, value, ... */
    OP_FIELDS,  /* -> fields */
    OP_COUNT,   /* -> number */
    OP_HAS,     /* field -> number */
    OP_TIME,    /* -> number, in microseconds */
    OP_SET,     /* field, value, field, value, ... */
    OP_DELETE,  /* fields */
    OP_DROP,    /* the whole hash */
    OP_PUT      /* see ops_put -> the value before */
} operation_kind;

enum { PUT_FIELD, PUT_VALUE, PUT_EXPECTED, PUT_NEEDED, PUT_ARGUMENTS };

typedef struct operation {
    operation_kind kind;
    put_condition when;
    hash_id hash;
    size_t first, count; /* of its arguments */

    /* The reply. */
    const str *values;
    size_t value_count;
    int64_t number;
} operation;

typedef struct {
    hash_id hash;
    const char *field;
    str expected; /* empty: the field must not exist */
    bool even_when_full;
} store_guard;

/* A backend's own struct starts with this one. */
struct store {
    const struct backend *backend;
    const char *name, *address;
    const observer *observer;
    uint64_t dials; /* for store_dials; `run` keeps it up */
};

typedef struct backend {
    /* After a lost connection any operation may be repeated. */
    ts_status (*run)(store *s, operations *ops, ts_error *err);
    /* OP_SET, OP_DELETE and OP_DROP in the guard's partition, atomically, if the guard holds. False may also
     * mean that the reply was lost. */
    ts_status (*run_if)(store *s, const store_guard *guard, operations *ops, bool *committed, ts_error *err);
    ts_status (*inspect)(store *s, bool must_be_safe, store_health *out, ts_error *err);
    ts_status (*clone)(const store *parent, const observer *o, store **out, ts_error *err);
    void (*free)(store *s);
} backend;

/* Each copies its arguments. Those that give an index give that of the operation, for ops_reply. */
size_t ops_add(operations *ops, operation_kind kind, hash_id hash, const str *arguments, size_t count);
void ops_argument(operations *ops, str argument); /* one more for the last operation */
size_t ops_get(operations *ops, hash_id hash, str field);
/* These four join the last operation where they can. */
void ops_join(operations *ops, operation_kind kind, hash_id hash, str field);
void ops_set(operations *ops, hash_id hash, str field, str content);
void ops_delete(operations *ops, hash_id hash, str field);
void ops_set_or_delete(operations *ops, hash_id hash, str field, str content); /* deletes if that is empty */
/* Sets a field, or with empty content deletes it, if the condition holds and the hash has the field `needed`,
 * which may be empty. A missing field equals "" and is less than any number. Works in a full store. */
size_t ops_put(operations *ops, hash_id hash, str field, str content, put_condition when, str expected,
               str needed);
void ops_clear(operations *ops);
/* Runs this one operation in place of what `ops` had. Its reply is number 0. */
ts_status store_ask(store *s, operations *ops, operation_kind kind, hash_id hash, const str *field,
                    ts_error *err);

static inline const operation *ops_reply(const operations *ops, size_t index)
{
    return &ops->list.items[index];
}

static inline str ops_value(const operations *ops, size_t index)
{
    return ops->list.items[index].values[0];
}

str ops_number(operations *ops, int64_t number); /* in decimal; lasts until the list is cleared */
int64_t decimal_value(str text, int64_t absent); /* of the number that it starts with */

/* Between the files of this folder. */
size_t state_request(operations *ops, unsigned partition);
partition_state state_unpack(str packed); /* that of no bytes is an empty partition's */
void state_pack(buffer *out, const partition_state *state, const catalog *c, const uint64_t *marks);
str erasure_format(operations *ops, erasure erased);
