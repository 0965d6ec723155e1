/* What each source has lately given, for `status`. A note in the store's root. */
#pragma once

#include "sync/store/store.h"

typedef struct {
    char input[256];                              /* the latest that had rows */
    int64_t read_us;                              /* 0 if there has been none */
    uint64_t rows, rows_rejected, cells_rejected; /* of the last run that had rows */
    uint64_t rejected_in_a_row; /* by the last runs, as long as each rejected most of its rows */
    char missing_folder[256];   /* as the last sync found */
    uint64_t place;             /* of that sync: see activity_place */
} source_activity;

/* Stands for this host and the configuration's folder, where the same paths lead to the same files. */
uint64_t activity_place(const config *c);

source_activity activity_of(const store_root *root, const char *source);
ts_status activity_save(store *s, store_root *root, const char *source, const source_activity *a,
                        ts_error *err);
void activity_drop(const char *source, operations *along);
