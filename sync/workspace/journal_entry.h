/* The engine's journal names an input by its source, a tab, and its mark. Format 1 had only its name. */
#pragma once

#include "sync/workspace/workspace.h"

/* The caller frees these with g_free. */
static inline char *journal_entry_of(const char *source, const char *mark)
{
    return g_strconcat(source, "\t", mark, NULL);
}

/* "" if it is not known. */
static inline char *journal_entry_source(const char *entry)
{
    return g_strndup(entry, strchr(entry, '\t') ? strcspn(entry, "\t") : 0);
}

static inline char *journal_entry_mark(const char *entry)
{
    return strchr(entry, '\t') ? g_strdup(strchr(entry, '\t') + 1) : g_strconcat("0 ", entry, NULL);
}
