/* Makes any bytes safe to show on a terminal. */
#pragma once

#include "mapping/base/buffer.h"

/* Appends `text` with control characters, the marks that reorder text, and bytes that are not UTF-8 spelled
 * out, as in \n, \x1b and \u202e. The result is valid UTF-8 on one line. */
void terminal_write(buffer *out, str text);
/* The same, but line feeds stay. */
void terminal_write_lines(buffer *out, str text);
/* How many columns the result of terminal_write takes. */
size_t terminal_width(str safe_text);
