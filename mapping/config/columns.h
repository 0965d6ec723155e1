/* The settings of a source that name or compute columns. */
#pragma once

#include "mapping/config/settings.h"

/* Each is NULL when not given. */
typedef struct {
    const entry *user, *time, *event, *session, *id, *key, *fields, *where, *aliases;
} column_settings;

/* Sets the inputs, the column_refs, the aliases, the fields but for their slots, and `where`. The rest must
 * be set. */
void load_columns(loader *l, const column_settings *given, source_config *source);
/* Sets the signatures of a source that has no mistake. */
void sign_source(source_config *source, const char *zone_name, arena *memory);
