/* The common and combined log formats of nginx and Apache:
 *
 *   [host:port] address ident user [time] "method target protocol" status bytes ["referrer" "agent" ...]
 *
 * A "-" is an empty cell, and whatever follows the agent is passed over. */
#include "mapping/input/scan_formats.h"

enum { ADDRESS, USER, TIME, METHOD, PATH, QUERY, STATUS, BYTES, REFERRER, AGENT, COLUMN_COUNT };

const char *const ACCESS_LOG_COLUMNS[] = {"address", "user",  "time",     "method", "path", "query",
                                          "status",  "bytes", "referrer", "agent",  NULL};

/* The text before `mark`, which is passed too; all of it if there is none. */
static str take_until(str *s, char mark)
{
    const char *end = s->data + s->size, *found = find_either(s->data, end, mark, mark);
    const str before = str_between(s->data, found);
    *s = str_between(found + (found < end), end);
    return before;
}

/* Both servers escape quotes and bytes that are not ASCII. Those that are not text either stay escaped. */
static str unescape(arena *memory, str escaped)
{
    if (!memchr(escaped.data, '\\', escaped.size))
        return escaped;
    char *start = arena_alloc(memory, escaped.size), *out = start;
    for (str s = escaped; s.size;) {
        if (s.size >= 4 && s.data[0] == '\\' && s.data[1] == 'x' && g_ascii_isxdigit(s.data[2]) &&
            g_ascii_isxdigit(s.data[3])) {
            *out++ = (char)(g_ascii_xdigit_value(s.data[2]) * 16 + g_ascii_xdigit_value(s.data[3]));
            s = str_after(s, 4);
            continue;
        }
        if (s.size >= 2 && s.data[0] == '\\' && (s.data[1] == '"' || s.data[1] == '\\'))
            s = str_after(s, 1);
        *out++ = *s.data;
        s = str_after(s, 1);
    }
    return g_utf8_validate_len(start, (size_t)(out - start), NULL) ? str_between(start, out) : escaped;
}

static bool take_quoted(str *s, arena *memory, str *text)
{
    if (!take(s, STR("\"")))
        return false;
    const char *end = s->data + s->size, *at = find_either(s->data, end, '"', '\\');
    while (end - at >= 2 && *at == '\\')
        at = find_either(at + 2, end, '"', '\\');
    if (at == end || *at != '"')
        return false;
    *text = unescape(memory, str_between(s->data, at));
    *s = str_between(at + 1, end);
    return !s->size || take(s, STR(" "));
}

static bool split_client(str client, arena *memory, str *cells)
{
    cells[ADDRESS] = take_until(&client, ' ');
    const str second = take_until(&client, ' ');
    const bool has_host_first = memchr(cells[ADDRESS].data, ':', cells[ADDRESS].size) &&
                                !str_equal(second, STR("-")) && take(&client, STR("- "));
    if (has_host_first)
        cells[ADDRESS] = second;
    cells[USER] = str_equal(client, STR("\"\"")) ? STR("") : unescape(memory, client);
    return cells[ADDRESS].size && client.size;
}

/* Clients send anything, so a request that is not one leaves these cells empty. */
static void split_request(str request, str *cells)
{
    const str method = take_until(&request, ' ');
    const char *protocol = memrchr(request.data, ' ', request.size);
    str after = protocol ? str_between(protocol, request.data + request.size) : STR("");
    if (take(&after, STR(" HTTP/")))
        request = str_between(request.data, protocol);
    cells[METHOD] = request.size ? method : STR("");
    cells[PATH] = take_until(&request, '?');
    cells[QUERY] = request;
}

static bool is_count(str text)
{
    return str_equal(text, STR("-")) || (text.size && count_digits(text) == text.size);
}

static bool split_line(str line, arena *memory, str *cells)
{
    const char *bracket = memmem(line.data, line.size, " [", 2);
    if (!bracket || !split_client(str_between(line.data, bracket), memory, cells))
        return false;
    line = str_between(bracket + 2, line.data + line.size);
    cells[TIME] = take_until(&line, ']');
    str request;
    if (!take(&line, STR(" ")) || !take_quoted(&line, memory, &request))
        return false;
    split_request(request, cells);
    cells[STATUS] = take_until(&line, ' ');
    cells[BYTES] = take_until(&line, ' ');
    cells[REFERRER] = cells[AGENT] = STR("");
    const bool is_combined = line.size && *line.data == '"';
    if (is_combined &&
        !(take_quoted(&line, memory, &cells[REFERRER]) && take_quoted(&line, memory, &cells[AGENT])))
        return false;
    return is_count(cells[STATUS]) && is_count(cells[BYTES]);
}

const char *access_scan_row(scanner *s)
{
    const char *end = scanner_line_end(s);
    scanner_reserve(s, COLUMN_COUNT);
    if (!split_line(str_trim(str_between(s->at, end)), &s->decoded, s->cells)) {
        s->problem = "it is not in the common or combined log format";
        return end;
    }
    for (; s->count < COLUMN_COUNT; s->count++)
        if (str_equal(s->cells[s->count], STR("-")))
            s->cells[s->count].size = 0;
    return end;
}
