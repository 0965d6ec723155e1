#include "mapping/lang/lexer.h"

/* `$` and `@` because trackers name their columns so. */
static bool is_word_character(const char *at)
{
    const gunichar c = g_utf8_get_char(at);
    return g_unichar_isalnum(c) || g_unichar_ismark(c) || c == '_' || c == '.' || c == '$' || c == '@';
}

static const char *word_end(const char *at, const char *end)
{
    while (at < end && is_word_character(at))
        at = g_utf8_next_char(at);
    return at;
}

static const char *number_end(const char *at, const char *end)
{
    at = word_end(at, end);
    const bool has_signed_exponent = end - at >= 2 && g_ascii_tolower(at[-1]) == 'e' &&
                                     (*at == '-' || *at == '+') && g_ascii_isdigit(at[1]);
    return has_signed_exponent ? word_end(at + 1, end) : at;
}

static token between(token_kind kind, const char *start, const char *end)
{
    return (token){kind, {start, (size_t)(end - start)}};
}

static token quoted(token_kind kind, const char *start, const char *end)
{
    for (const char *at = start + 1; at < end; at++) {
        if (*at != *start)
            continue;
        if (++at == end || *at != *start)
            return between(kind, start, at);
    }
    return between(TOKEN_UNCLOSED, start, end);
}

static token symbol(const char *start, const char *end)
{
    static const char *const PAIRS[] = {"<=", ">=", "!=", "<>", "==", "&&", "||"};
    for (size_t i = 0; end - start >= 2 && i < G_N_ELEMENTS(PAIRS); i++)
        if (memcmp(start, PAIRS[i], 2) == 0)
            return between(TOKEN_SYMBOL, start, start + 2);
    return between(TOKEN_SYMBOL, start, g_utf8_next_char(start));
}

static token scan(const char *at, const char *end)
{
    while (at < end && g_unichar_isspace(g_utf8_get_char(at)))
        at = g_utf8_next_char(at);
    if (at == end)
        return between(TOKEN_END, at, at);
    if (*at == '\'' || *at == '"' || *at == '`')
        return quoted(*at == '\''  ? TOKEN_TEXT
                      : *at == '"' ? TOKEN_DOUBLE_QUOTED
                                   : TOKEN_QUOTED_NAME,
                      at, end);
    if (g_ascii_isdigit(*at) || (*at == '.' && end - at >= 2 && g_ascii_isdigit(at[1])))
        return between(TOKEN_NUMBER, at, number_end(at, end));
    return is_word_character(at) ? between(TOKEN_WORD, at, word_end(at, end)) : symbol(at, end);
}

token token_first(str source)
{
    return scan(source.data, source.data + source.size);
}

token token_after(token previous, str source)
{
    return scan(previous.text.data + previous.text.size, source.data + source.size);
}

bool token_is(token t, const char *spelling)
{
    return (t.kind == TOKEN_WORD || t.kind == TOKEN_SYMBOL) && t.text.size == strlen(spelling) &&
           g_ascii_strncasecmp(t.text.data, spelling, t.text.size) == 0;
}

str token_unquote(token t, arena *memory)
{
    char *text = arena_alloc(memory, t.text.size);
    size_t size = 0;
    for (size_t i = 1; i + 1 < t.text.size; i += t.text.data[i] == t.text.data[0] ? 2 : 1)
        text[size++] = t.text.data[i];
    text[size] = '\0';
    return (str){text, size};
}

bool word_is_reserved(str word)
{
    static const char *const RESERVED[] = {"and",  "or",   "not",  "in",   "is",   "between", "case",
                                           "when", "then", "else", "null", "true", "false",   "where"};
    for (size_t i = 0; i < G_N_ELEMENTS(RESERVED); i++)
        if (token_is((token){TOKEN_WORD, word}, RESERVED[i]))
            return true;
    return false;
}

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
