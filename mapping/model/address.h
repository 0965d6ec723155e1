/* Email addresses as people write them: Ann <ANN@example.com>, mailto:ann@example.com, 'ann@example.com'; */
#pragma once

#include "mapping/base/arena.h"

/* The distinct addresses in a text that is UTF-8, in lower case, with a space between them. A text with none,
 * such as the hash of one, is given whole, in lower case and with a ? for each space. */
str addresses_in(str text, arena *memory);
