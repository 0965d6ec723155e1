#include "mapping/lang/split.h"

char **split_at_commas(const char *text, arena *memory, size_t *count)
{
    char *copy = (char *)arena_copy(memory, str_of(text ? text : "")).data;
    char **items = ARENA_NEW0(memory, char *, strlen(copy) + 2);
    char quote = 0;
    int depth = 0;
    *count = 0;
    for (char *start = text ? copy : NULL, *at = copy; start; at++) {
        if (*at && (quote ? *at == quote : strchr("'\"`", *at) != NULL))
            quote = quote ? 0 : *at;
        depth += quote ? 0 : (*at == '(') - (*at == ')');
        if (*at && (quote || depth > 0 || *at != ','))
            continue;
        char *next = *at ? at + 1 : NULL;
        *at = '\0';
        items[(*count)++] = g_strstrip(start);
        start = next;
    }
    return items;
}
