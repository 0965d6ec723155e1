#include "mapping/output/terminal.h"

static bool acts_on_terminal(gunichar c)
{
    const bool reorders = (c >= 0x202A && c <= 0x202E) || (c >= 0x2066 && c <= 0x2069);
    return c < 0x20 || (c >= 0x7F && c < 0xA0) || reorders;
}

static void spell_out(buffer *out, gunichar c)
{
    char text[sizeof "\\uFFFF"];
    if (c == '\n' || c == '\t')
        g_strlcpy(text, c == '\n' ? "\\n" : "\\t", sizeof text);
    else
        g_snprintf(text, sizeof text, c > 0xFF ? "\\u%04x" : "\\x%02x", c);
    buffer_add_text(out, text);
}

static void write_safely(buffer *out, str text, bool keeps_lines)
{
    for (size_t at = 0, size = 0; at < text.size; at += size) {
        const uint8_t byte = (uint8_t)text.data[at];
        const gunichar c = g_utf8_get_char_validated(text.data + at, (gssize)(text.size - at));
        const bool is_valid = g_unichar_validate(c);
        size = is_valid ? (size_t)g_utf8_skip[byte] : 1;
        if (!is_valid)
            spell_out(out, byte);
        else if (acts_on_terminal(c) && !(keeps_lines && c == '\n'))
            spell_out(out, c);
        else
            buffer_add(out, text.data + at, size);
    }
}

void terminal_write(buffer *out, str text)
{
    write_safely(out, text, false);
}

void terminal_write_lines(buffer *out, str text)
{
    write_safely(out, text, true);
}

size_t terminal_width(str safe_text)
{
    size_t width = 0;
    for (size_t at = 0; at < safe_text.size; at += (size_t)g_utf8_skip[(uint8_t)safe_text.data[at]]) {
        const gunichar c = g_utf8_get_char(safe_text.data + at);
        if (!g_unichar_iszerowidth(c))
            width += g_unichar_iswide(c) ? 2 : 1;
    }
    return width;
}
