/* Paths as a configuration writes them. */
#pragma once

#include <glib.h>

#include "mapping/base/str.h"

/* The part of an absolute path that starts at `directory` if it lies below it, and otherwise all of it. */
static inline const char *path_from(const char *directory, const char *path)
{
    const size_t base = strlen(directory);
    return g_str_has_prefix(path, directory) && path[base] == '/' ? path + base + 1 : path;
}

/* Appends a glob that matches just this text. */
static inline void glob_add_literal(GString *pattern, const char *text)
{
    for (; *text; text++) {
        if (strchr("*?[]{}\\", *text))
            g_string_append_c(pattern, '\\');
        g_string_append_c(pattern, *text);
    }
}

/* The reverse: `path` made absolute. The caller frees it with g_free. */
static inline char *path_in(const char *directory, const char *path)
{
    return g_path_is_absolute(path) ? g_strdup(path) : g_build_filename(directory, path, NULL);
}
