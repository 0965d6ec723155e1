#include "mapping/lang/compiler.h"

ts_status compiler_locate(compiler *c, str place)
{
    c->err->position = (int)(place.data - c->source.data) + 1;
    return c->err->status = TS_ERR_CONFIG;
}

void compiler_describe(compiler *c, str place, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    error_describe(c->err, TS_ERR_CONFIG, "%s", message);
    compiler_locate(c, place);
}

void compiled_free(compiled *owner)
{
    if (owner->patterns)
        g_ptr_array_unref(owner->patterns);
    arena_free(&owner->memory);
    *owner = (compiled){0};
}
