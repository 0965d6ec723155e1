/* tagsync.yaml, checked and compiled. Threads may share one, as they may its definitions. */
#pragma once

#include "mapping/config/connections.h"
#include "mapping/model/definitions.h"

typedef struct config {
    const char *name;
    const char *directory; /* absolute; relative paths start here */
    redis_config redis;
    engine_config engine;
    const char *rejects; /* NULL for NAME.rejects */

    audience_set audiences;
    const char *suppress; /* a condition, or NULL */
    /* For the store: a JSON list of that, then the name and condition of each audience in it; or "". */
    const char *suppress_text;
    definitions *definitions; /* owned, and holds the memory of all the above */
} config;

/* `path` is for messages. On failure `err` is the first mistake, and `problems`, if not NULL, gets every one
 * as a ts_error element. */
ts_status config_parse(str yaml, const char *path, const char *directory, config **out, GArray *problems,
                       ts_error *err);
/* A new configuration with the name, connections, audiences and suppression of `local`, which must outlive
 * it, and the definitions that have this `text`. Readers use it, because the index holds what the last sync
 * defined. */
ts_status config_with_definitions(const config *local, const char *text, config **out, ts_error *err);
void config_free(config *c); /* accepts NULL */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(config, config_free)

/* A path of the configuration made absolute. The caller frees it with g_free. */
char *config_path(const config *c, const char *path);
