#include "mapping/lang/compiled.h"

void compiled_free(compiled *owner)
{
    if (owner->patterns)
        g_ptr_array_unref(owner->patterns);
    arena_free(&owner->memory);
    *owner = (compiled){0};
}
