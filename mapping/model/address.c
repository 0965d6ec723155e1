#include "mapping/model/address.h"

#include "mapping/base/buffer.h"
#include "mapping/base/take.h"

static bool is_separator(gunichar c)
{
    return c < 0x80 ? c <= ' ' || strchr("<>()[]\",;:|", (int)c) : g_unichar_isspace(c);
}

static bool is_plain(str text)
{
    for (size_t i = 0; i < text.size; i++)
        if (!g_ascii_islower(text.data[i]) && !g_ascii_isdigit(text.data[i]) &&
            (!i || i + 1 == text.size || !text.data[i] || !strchr("@.-_+", text.data[i])))
            return false;
    return true;
}

/* `found` has a space after each. */
static void add_word(buffer *found, buffer *word)
{
    str address = buffer_str(word);
    while (address.size && *address.data == '\'')
        address = str_after(address, 1);
    while (address.size && strchr("'.", address.data[address.size - 1]))
        address.size--;
    word->size = 0;
    if (!address.size || !memchr(address.data, '@', address.size))
        return;
    for (str rest = buffer_str(found); rest.size;) {
        const str known = str_between(rest.data, memchr(rest.data, ' ', rest.size));
        if (str_equal(known, address))
            return;
        rest = str_after(rest, known.size + 1);
    }
    buffer_add_str(found, address);
    buffer_add_byte(found, ' ');
}

str addresses_in(str text, arena *memory)
{
    if (is_plain(text))
        return text;
    g_autofree char *lower = g_utf8_strdown(text.data, (gssize)text.size);
    g_auto(buffer) found = {0}, word = {0};
    for (const char *at = lower; *at; at = g_utf8_next_char(at)) {
        const gunichar c = g_utf8_get_char(at);
        if (is_separator(c))
            add_word(&found, &word);
        else if (g_unichar_type(c) != G_UNICODE_FORMAT) /* which cannot be seen */
            buffer_add_str(&word, str_between(at, g_utf8_next_char(at)));
    }
    add_word(&found, &word);
    return arena_copy(memory,
                      found.size ? str_trim(buffer_str(&found)) : str_of(g_strdelimit(lower, " ", '?')));
}
