/* Writes cells of RFC 4180 CSV that a spreadsheet shows rather than runs. Callers add commas and line ends.
 *
 * Text that a spreadsheet would take for a formula gets an apostrophe in front: the guard. Text that looks
 * guarded already gets one more, so that csv_unguard always gives the original back. */
#pragma once

#include "mapping/base/buffer.h"
#include "mapping/base/value.h"

void csv_write_text(buffer *out, str text);
/* A missing value is an empty cell, numbers are bare, and lists and maps are JSON. */
void csv_write_value(buffer *out, value v);
/* A cell of someone else's table: as it came, unless it would run. Numbers such as -12.50 stay numbers. */
void csv_copy_cell(buffer *out, str cell);
/* The text that csv_write_text was given, from the content of its cell. */
str csv_unguard(str cell);
