#include "mapping/model/user_id.h"

#include "mapping/base/json_writer.h"
#include "mapping/base/take.h"

static const char HEX_DIGITS[] = "0123456789ABCDEF";

/* No sign, no leading zero, and below 2^64. */
static bool read_integer(str s, uint64_t *out)
{
    if (!s.size || count_digits(s) != s.size || (s.data[0] == '0' && s.size > 1))
        return false;
    *out = 0;
    for (size_t i = 0; i < s.size; i++)
        if (__builtin_mul_overflow(*out, 10, out) || __builtin_add_overflow(*out, s.data[i] - '0', out))
            return false;
    return true;
}

bool id_is_scientific(str s)
{
    if (s.size < 4 || count_digits(s) != 1)
        return false;
    const bool has_point = s.data[1] == '.' || s.data[1] == ',';
    size_t at = has_point ? 2 + count_digits(str_after(s, 2)) : 1;
    if (at + 1 >= s.size || g_ascii_toupper(s.data[at++]) != 'E')
        return false;
    const bool has_sign = s.data[at] == '+';
    at += has_sign;
    return (has_point || has_sign) && at < s.size && at + count_digits(str_after(s, at)) == s.size;
}

/* The digits of 123.0 or 123.00, or nothing. */
static str whole_part(str s)
{
    const str digits = {s.data, count_digits(s)};
    if (digits.size + 1 >= s.size || s.data[digits.size] != '.' || (s.data[0] == '0' && digits.size > 1))
        return (str){0};
    for (size_t i = digits.size + 1; i < s.size; i++)
        if (s.data[i] != '0')
            return (str){0};
    return digits;
}

static ts_status refuse_rounded(str text, ts_error *err)
{
    error_describe(err, TS_ERR_DATA,
                   "the user id \"%.*s\" has been stored as a rounded number and lost digits", STR_ARG(text));
    error_hint(err, "export it again with the id column as text");
    return TS_ERR_DATA;
}

ts_status user_id_normalise(str text, str *id, ts_error *err)
{
    text = str_trim(text);
    *id = text;
    if (text.size > USER_ID_MAX_BYTES)
        return error_set(err, TS_ERR_DATA, "a user id of %zu bytes is over the limit of %d", text.size,
                         USER_ID_MAX_BYTES);
    if (count_digits(text) == text.size)
        return TS_OK;
    if (id_is_missing(text)) {
        id->size = 0;
        return TS_OK;
    }
    if (id_is_scientific(text))
        return refuse_rounded(text, err);
    const str whole = whole_part(text);
    if (whole.size) {
        uint64_t number = 0;
        *id = whole;
        return read_integer(whole, &number) && number < UINT64_C(1) << 53 ? TS_OK : refuse_rounded(text, err);
    }
    if (!g_utf8_validate_len(text.data, text.size, NULL))
        return error_set(err, TS_ERR_DATA, "the user id is not UTF-8 text");
    return TS_OK;
}

/* The mark that `text` starts with, or nothing. */
static str thousands_mark(str text)
{
    static const char *const MARKS[] = {",", ".", "'", "\u2019", "\u00A0", "\u202F"};
    for (size_t i = 0; i < G_N_ELEMENTS(MARKS); i++)
        if (take(&text, str_of(MARKS[i])))
            return str_of(MARKS[i]);
    return (str){0};
}

size_t id_without_thousands_marks(buffer *out, str text)
{
    const size_t first = count_digits(text);
    if (!first || first > 3 || first == text.size || text.data[0] == '0')
        return 0;
    const str mark = thousands_mark((str){text.data + first, text.size - first});
    const size_t stride = mark.size + 3;
    if (!mark.size || (text.size - first) % stride)
        return 0;
    for (size_t at = first; at < text.size; at += stride)
        if (memcmp(text.data + at, mark.data, mark.size) != 0 ||
            count_digits(str_after(text, at + mark.size)) != 3)
            return 0;
    buffer_add(out, text.data, first);
    for (size_t at = first; at < text.size; at += stride)
        buffer_add(out, text.data + at + mark.size, 3);
    return (text.size - first) / stride;
}

bool id_marks_are_ambiguous(str text, size_t marks, char decimal)
{
    if (!memchr(text.data, '.', text.size))
        return false;
    if (marks != 3)
        return marks == 1 && decimal != ',';
    for (size_t at = count_digits(text) == 3 ? 0 : count_digits(text) + 1; at < text.size; at += 4)
        if (memcmp(text.data + at, "255", 3) > 0)
            return false;
    return true;
}

int user_id_order(str a, str b)
{
    const size_t x = count_digits(a) == a.size ? a.size : SIZE_MAX,
                 y = count_digits(b) == b.size ? b.size : SIZE_MAX;
    return x != y ? COMPARE(x, y) : str_compare(a, b);
}

void user_id_write_key(buffer *out, str id)
{
    char *at = buffer_reserve(out, 2 * id.size + 16);
    uint64_t number = 0;
    if (read_integer(id, &number)) {
        for (int digits = number >> 32 ? 16 : 8; digits; digits--, number >>= 4)
            *at++ = HEX_DIGITS[number & 15];
    } else {
        for (size_t i = id.size; i--;) {
            *at++ = HEX_DIGITS[id.data[i] & 15];
            *at++ = HEX_DIGITS[(uint8_t)id.data[i] >> 4];
        }
        *at++ = 's';
    }
    buffer_end_at(out, at);
}

static bool read_reversed_hex(str digits, uint64_t *out)
{
    *out = 0;
    for (size_t i = digits.size; i--;) {
        const int digit = g_ascii_xdigit_value(digits.data[i]);
        if (digit < 0)
            return false;
        *out = *out << 4 | (uint64_t)digit;
    }
    return true;
}

static bool text_from_key(buffer *out, str digits)
{
    char text[USER_ID_MAX_BYTES];
    const size_t size = digits.size / 2;
    if (!size || digits.size % 2 || size > sizeof text)
        return false;
    for (size_t i = 0; i < size; i++) {
        uint64_t byte = 0;
        if (!read_reversed_hex((str){digits.data + digits.size - 2 * i - 2, 2}, &byte))
            return false;
        text[i] = (char)byte;
    }
    uint64_t number = 0;
    if (!g_utf8_validate_len(text, size, NULL) || read_integer((str){text, size}, &number))
        return false;
    buffer_add(out, text, size);
    return true;
}

bool user_id_from_key(buffer *out, str key)
{
    if (key.size && key.data[key.size - 1] == 's')
        return text_from_key(out, (str){key.data, key.size - 1});
    uint64_t number = 0;
    if (!read_reversed_hex(key, &number) || key.size != (number >> 32 ? 16U : 8U))
        return false;
    if (number > INT64_MAX) {
        json_write_integer(out, (int64_t)(number / 10));
        number %= 10;
    }
    json_write_integer(out, (int64_t)number);
    return true;
}
