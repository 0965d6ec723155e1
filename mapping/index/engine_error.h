/* The engine's error objects, in words. */
#pragma once

#include <jansson.h>

/* "type: reason", then each cause in turn, on one line. `error` may be an object, a string or NULL. The
 * caller frees the text with g_free. */
char *engine_error_text(const json_t *error);
