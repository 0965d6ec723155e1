#include "mapping/base/json_writer.h"

#include <math.h>

/* C1 controls and DEL are legal in JSON, but terminals act on them. Returns the code to escape, or -1. */
static int control_at(str s, size_t i)
{
    const uint8_t byte = (uint8_t)s.data[i];
    if (byte < 0x20 || byte == 0x7F)
        return byte;
    return byte == 0xC2 && i + 1 < s.size && (uint8_t)s.data[i + 1] < 0xA0 ? (uint8_t)s.data[i + 1] : -1;
}

void json_write_string(buffer *out, str s)
{
    char *at = buffer_reserve(out, s.size * 6 + 3);
    *at++ = '"';
    for (size_t i = 0; i < s.size; i++) {
        const uint8_t byte = (uint8_t)s.data[i];
        if (G_LIKELY(byte > '"' && byte < 0x7F && byte != '\\')) {
            *at++ = (char)byte;
            continue;
        }
        const int control = control_at(s, i);
        if (G_UNLIKELY(control >= 0)) {
            at += g_snprintf(at, 7, "\\u%04x", control);
            i += control >= 0x80;
            continue;
        }
        if (s.data[i] == '"' || s.data[i] == '\\')
            *at++ = '\\';
        *at++ = s.data[i];
    }
    *at++ = '"';
    buffer_end_at(out, at);
}

enum { EIGHT_DIGITS = 100000000, NUMBER_ROOM = 32 };

/* A number below EIGHT_DIGITS as one digit a byte, the first in the lowest. It is halved three times, each
 * half in a lane of its own, so that neither a loop nor a branch depends on its length. */
static inline uint64_t spread_digits(uint64_t n)
{
    const uint64_t fours = n / 10000 | n % 10000 << 32;
    const uint64_t hundreds = fours * 10486 >> 20 & 0x0000007F0000007F;
    const uint64_t twos = hundreds | (fours - hundreds * 100) << 16;
    const uint64_t tens = twos * 103 >> 10 & 0x000F000F000F000F;
    return tens | (twos - tens * 10) << 8;
}

/* The last `count` of eight digits. */
static inline char *put_digits(char *at, uint64_t digits, unsigned count)
{
    return fixed_put(at, (digits | 0x3030303030303030) >> 8 * (8 - count), count);
}

static char *put_number(char *at, uint64_t n)
{
    if (n >= EIGHT_DIGITS)
        return put_digits(put_number(at, n / EIGHT_DIGITS), spread_digits(n % EIGHT_DIGITS), 8);
    const uint64_t digits = spread_digits(n);
    return put_digits(at, digits, 8 - (unsigned)__builtin_ctzll(digits | UINT64_C(1) << 56) / 8);
}

/* Leaves room for the rest of the number. */
static char *put_sign(buffer *out, bool is_negative)
{
    char *at = buffer_reserve(out, NUMBER_ROOM);
    *at = '-';
    return at + is_negative;
}

void json_write_integer(buffer *out, int64_t n)
{
    buffer_end_at(out, put_number(put_sign(out, n < 0), n < 0 ? 0 - (uint64_t)n : (uint64_t)n));
}

enum { SHORT_DECIMALS = 6, MILLION = 1000000 };

/* Money and most measurements have few decimals. For them, finds the millionths without printf. Half a unit
 * in the 15th digit is at least 5e-16 of x, so anything this close to a short decimal rounds to it. */
static bool find_millionths(double x, int64_t *millionths)
{
    if (fabs(x) >= 1e8)
        return false;
    *millionths = (int64_t)(x * 1e6 + copysign(0.5, x));
    return fabs((double)*millionths / 1e6 - x) <= fabs(x) * 3e-16;
}

void json_write_double(buffer *out, double x)
{
    int64_t scaled = 0;
    if (find_millionths(x, &scaled)) {
        char *at = put_number(put_sign(out, scaled < 0), (uint64_t)ABS(scaled) / MILLION);
        *at++ = '.';
        char *end = put_digits(at, spread_digits((uint64_t)ABS(scaled) % MILLION), SHORT_DECIMALS);
        while (end > at + 1 && end[-1] == '0')
            end--;
        buffer_end_at(out, end);
        return;
    }
    char text[G_ASCII_DTOSTR_BUF_SIZE];
    /* The greatest doubles would round up to infinity. */
    const double finite = CLAMP(x, -1.79769313486231e308, 1.79769313486231e308);
    buffer_add_text(out, g_ascii_formatd(text, sizeof text, "%.15g", finite));
    if (!strpbrk(text, ".e"))
        buffer_add_text(out, ".0");
}

double round_to_15_digits(double x)
{
    int64_t millionths = 0;
    if (find_millionths(x, &millionths))
        return (double)millionths / 1e6;
    char text[G_ASCII_DTOSTR_BUF_SIZE];
    return g_ascii_strtod(g_ascii_formatd(text, sizeof text, "%.15g", x), NULL);
}

static void write_members(buffer *out, value v)
{
    buffer_add_byte(out, '[');
    for (size_t i = 0; i < v.size; i++) {
        if (i)
            buffer_add_byte(out, ',');
        if (v.kind == VALUE_LIST) {
            json_write_value(out, v.members[i]);
            continue;
        }
        buffer_add_text(out, "{\"key\":");
        json_write_value(out, v.members[2 * i]);
        buffer_add_text(out, ",\"value\":");
        json_write_value(out, v.members[2 * i + 1]);
        buffer_add_byte(out, '}');
    }
    buffer_add_byte(out, ']');
}

void json_write_value(buffer *out, value v)
{
    switch (v.kind) {
    case VALUE_INTEGER:
        json_write_integer(out, v.integer);
        break;
    case VALUE_DOUBLE:
        json_write_double(out, v.real);
        break;
    case VALUE_STRING:
        json_write_string(out, value_str(v));
        break;
    case VALUE_BOOLEAN:
        buffer_add_text(out, v.integer ? "true" : "false");
        break;
    case VALUE_LIST:
    case VALUE_MAP:
        write_members(out, v);
        break;
    case VALUE_MISSING:
        buffer_add_text(out, "null");
        break;
    }
}
