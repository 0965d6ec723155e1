/* A question may use measures and computed values that no tag has. They become tags of its own, after those
 * of the definitions, so that the code that computes tags computes them too. The two indexes in between, of
 * the user's id and of an imported tag that no input has had, hold tags whose origin is TAG_PLACE. */
#pragma once

#include "mapping/model/definitions.h"

enum { ASKED_MAX_TAGS = 1000 };

/* The definitions with the tags of all that has been compiled into `owner`. Compiling more changes them. */
static inline const definitions *asked_definitions(const definitions *d, const compiled *owner)
{
    return owner->asked ? owner->asked : d;
}

/* Each adds a tag that is named by `text`, and gives its use. */
ts_status ask_measure(compiler *c, const definitions *d, const measure *m, str text, term *out);
/* A term that is a tag already stays as it is. */
ts_status ask_value(compiler *c, const definitions *d, term *t);
