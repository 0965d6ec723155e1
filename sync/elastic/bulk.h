/* Writes documents with several bulk requests in flight, on a thread of its own, and reads every item's
 * answer. Small groups share a request and large ones are split. Any thread may submit and collect. */
#pragma once

#include "sync/elastic/engine.h"

typedef enum {
    BULK_UNSENT,   /* the writer failed first: the outcome is unknown */
    BULK_WRITTEN,  /* also a delete that found nothing */
    BULK_CONFLICT, /* the index holds `index_version`, which is later */
    BULK_REFUSED   /* this document is at fault, for `reason` */
} bulk_outcome;

typedef struct {
    str user;
    bulk_outcome outcome;
    int64_t index_version;
    const char *reason;
} bulk_item;

/* Documents that are acknowledged together. */
typedef struct bulk_group bulk_group;

/* `partition` and `label` are the caller's, and come back with the answers. */
bulk_group *bulk_group_new(unsigned partition, int64_t label);
void bulk_group_free(bulk_group *g); /* accepts NULL */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(bulk_group, bulk_group_free)
/* Copies its arguments. An empty document is a delete. Versions are external_gte. */
void bulk_group_add(bulk_group *g, str user, int64_t version, str document);
size_t bulk_group_size(const bulk_group *g);
bulk_item bulk_group_item(const bulk_group *g, size_t index);
unsigned bulk_group_partition(const bulk_group *g);
int64_t bulk_group_label(const bulk_group *g);

typedef struct bulk_writer bulk_writer;

/* Writes to `alias`, and never creates an index. Makes its own connections with the settings of `like`, which
 * must outlive it. */
ts_status bulk_writer_new(engine *like, const char *alias, bulk_writer **out, ts_error *err);
/* Takes the group. Blocks while some tens of megabytes are waiting. Once the writer has failed or been told
 * to stop, groups come straight back with their items unsent. */
void bulk_submit(bulk_writer *w, bulk_group *g);
/* A group whose items all have their outcome, for the caller to free; NULL if there is none just now. */
bulk_group *bulk_collect(bulk_writer *w);
/* Sends what is waiting, and returns when every group can be collected. Gives the writer's failure, if any:
 * TS_ERR_UNAVAILABLE, or TS_ERR_REFUSED when the index is at fault. The failure is then
 * cleared, and more may be submitted. */
ts_status bulk_drain(bulk_writer *w, ts_error *err);
void bulk_writer_free(bulk_writer *w); /* accepts NULL; abandons what is unsent */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(bulk_writer, bulk_writer_free)
