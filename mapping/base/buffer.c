#include "mapping/base/buffer.h"

void buffer_grow(buffer *b, size_t more)
{
    b->capacity = MAX(b->size + more + 64, b->capacity + b->capacity / 2);
    b->data = g_realloc(b->data, b->capacity);
}

void buffer_free(buffer *b)
{
    g_free(b->data);
    *b = (buffer){0};
}
