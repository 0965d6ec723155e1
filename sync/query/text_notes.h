#pragma once

#include "sync/query/selection.h"

/* Tells the observer of each text that the condition compares a tag with and that no document has. A scan of
 * everyone finds the same by itself. Best effort. */
void text_notes_from_engine(const selection *s);
