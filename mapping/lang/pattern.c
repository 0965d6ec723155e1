#include "mapping/lang/pattern.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

enum {
    MAX_GROUPS = 99,
    MATCH_STEPS = 1000000,
    FIRST_STACK_BYTES = 32 << 10,
    MAX_STACK_BYTES = 16 << 20,
};

bool like_is_valid(str like)
{
    size_t at = 0;
    while (at < like.size)
        at += like.data[at] == '\\' ? 2 : 1;
    return at == like.size;
}

static size_t after_character(str text, size_t at)
{
    return at + (size_t)g_utf8_skip[(uint8_t)text.data[at]];
}

/* On a mismatch only the latest % takes one more character: it can take all that an earlier one could. */
bool like_matches(str text, str like)
{
    size_t at = 0, next = 0, retry_at = 0, retry_next = 0;
    while (at < text.size) {
        const bool has_next = next < like.size;
        const size_t literal = next + (has_next && like.data[next] == '\\');
        if (has_next && like.data[next] == '%') {
            retry_next = ++next;
            retry_at = at;
        } else if (has_next && like.data[next] == '_') {
            at = after_character(text, at);
            next++;
        } else if (has_next && like.data[literal] == text.data[at]) {
            at++;
            next = literal + 1;
        } else if (retry_next) {
            at = retry_at = after_character(text, retry_at);
            next = retry_next;
        } else {
            return false;
        }
    }
    while (next < like.size && like.data[next] == '%')
        next++;
    return next == like.size;
}

struct pattern {
    pcre2_code *code;
    uint32_t group_count;
};

/* What one thread needs to search with any pattern. */
typedef struct {
    pcre2_match_data *found;
    pcre2_match_context *limits;
    pcre2_jit_stack *stack;
} searcher;

static void searcher_free(void *data)
{
    searcher *s = data;
    pcre2_match_data_free(s->found);
    pcre2_match_context_free(s->limits);
    pcre2_jit_stack_free(s->stack);
    g_free(s);
}

static const searcher *thread_searcher(void)
{
    static GPrivate key = G_PRIVATE_INIT(searcher_free);
    searcher *s = g_private_get(&key);
    if (s)
        return s;
    s = g_new(searcher, 1);
    *s = (searcher){pcre2_match_data_create(MAX_GROUPS + 1, NULL), pcre2_match_context_create(NULL),
                    pcre2_jit_stack_create(FIRST_STACK_BYTES, MAX_STACK_BYTES, NULL)};
    pcre2_set_match_limit(s->limits, MATCH_STEPS);
    pcre2_set_heap_limit(s->limits, MAX_STACK_BYTES >> 10);
    pcre2_jit_stack_assign(s->limits, NULL, s->stack);
    g_private_set(&key, s);
    return s;
}

ts_status pattern_compile(str source, compiled *owner, const pattern **out, ts_error *err)
{
    int problem = 0;
    PCRE2_SIZE offset = 0;
    pcre2_code *code = pcre2_compile((PCRE2_SPTR)source.data, source.size,
                                     PCRE2_UTF | PCRE2_NEVER_BACKSLASH_C, &problem, &offset, NULL);
    if (!code) {
        error_describe(err, TS_ERR_CONFIG, "the regular expression is not valid after %zu bytes", offset);
        PCRE2_UCHAR reason[256];
        pcre2_get_error_message(problem, reason, sizeof reason);
        error_cause(err, "%s", (const char *)reason);
        return TS_ERR_CONFIG;
    }
    if (!owner->patterns)
        owner->patterns = g_ptr_array_new_with_free_func((GDestroyNotify)pcre2_code_free);
    g_ptr_array_add(owner->patterns, code);

    pattern *p = ARENA_NEW(&owner->memory, pattern, 1);
    *p = (pattern){.code = code};
    pcre2_pattern_info(code, PCRE2_INFO_CAPTURECOUNT, &p->group_count);
    if (p->group_count > MAX_GROUPS)
        return error_set(err, TS_ERR_CONFIG, "the regular expression has more than %d groups", MAX_GROUPS);
    pcre2_jit_compile(code, PCRE2_JIT_COMPLETE); /* where it is not available, PCRE2 interprets */
    *out = p;
    return TS_OK;
}

pattern_outcome pattern_find(const pattern *p, str text, str *part)
{
    const searcher *s = thread_searcher();
    const char *start = text.size ? text.data : "";
    const int groups = pcre2_match(p->code, (PCRE2_SPTR)start, text.size, 0, 0, s->found, s->limits);
    if (groups < 0)
        return groups == PCRE2_ERROR_NOMATCH ? PATTERN_ABSENT : PATTERN_GAVE_UP;
    const PCRE2_SIZE *edges = pcre2_get_ovector_pointer(s->found);
    *part = (str){start, 0};
    for (size_t i = p->group_count ? 1 : 0; i < (size_t)groups && !part->size; i++)
        if (edges[2 * i] < edges[2 * i + 1])
            *part = (str){start + edges[2 * i], edges[2 * i + 1] - edges[2 * i]};
    return PATTERN_FOUND;
}

ts_status pattern_refuse(str user, ts_error *err)
{
    error_describe(err, TS_ERR_REFUSED, "user %.*s: " PATTERN_GAVE_UP_MESSAGE, STR_ARG(user));
    error_hint(err, PATTERN_GAVE_UP_HINT);
    return TS_ERR_REFUSED;
}
