/* Whether a row of one source that could not be read may have been an unsubscription. */
#pragma once

#include "mapping/compute/suppress/rule.h"

/* Threads may share one. */
typedef struct row_clues row_clues;

/* For a source of events. NULL if `suppress` cannot depend on it. Borrows the rule, which may be NULL. */
row_clues *row_clues_new(const suppress_rule *rule, const source_config *source);
void row_clues_free(row_clues *clues); /* accepts NULL */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(row_clues, row_clues_free)

/* The subjects that the row may have set: those whose names its text has, and those that name nothing. */
subject_set row_clues_match(const row_clues *clues, str text);
/* The subjects that read one of the source's fields. */
subject_set row_clues_readers(const row_clues *clues, size_t field);
