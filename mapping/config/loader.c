#include "mapping/config/loader.h"

#include "mapping/base/suggest.h"
#include "mapping/base/take.h"

enum { MAX_REPORTS = 200 };

typedef struct {
    location where;
    ts_error error;
} problem;

void loader_init(loader *l, config *c, str yaml, const char *path)
{
    take(&yaml, BYTE_ORDER_MARK);
    *l = (loader){c,    c->definitions, &c->definitions->private->owner.memory,
                  yaml, path,           .problems = g_array_new(FALSE, FALSE, sizeof(problem))};
}

static int compare_problems(const void *a, const void *b)
{
    const location x = ((const problem *)a)->where, y = ((const problem *)b)->where;
    return x.line != y.line ? COMPARE(x.line, y.line) : COMPARE(x.column, y.column);
}

ts_status loader_finish(loader *l, GArray *problems, ts_error *err)
{
    g_autoptr(GArray) found = g_steal_pointer(&l->problems);
    g_array_sort(found, compare_problems);
    for (size_t i = 0; problems && i < found->len; i++)
        g_array_append_val(problems, g_array_index(found, problem, i).error);
    return found->len ? error_copy(err, &g_array_index(found, problem, 0).error) : TS_OK;
}

void loader_report(loader *l, location where, const ts_error *mistake)
{
    if (l->reported++ >= MAX_REPORTS)
        return;
    problem p = {where, *mistake};
    p.error.status = TS_ERR_CONFIG;
    p.error.position = 0;
    if (where.line)
        error_prefix(&p.error, "%s:%d:%d: ", l->path, where.line, where.column);
    else
        error_prefix(&p.error, "%s: ", l->path);
    for (size_t i = 0; i < l->problems->len; i++)
        if (g_str_equal(g_array_index(l->problems, problem, i).error.message, p.error.message))
            return;
    g_array_append_val(l->problems, p);
}

void loader_mistake(loader *l, const node *at, const char *hint, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    ts_error err;
    error_describe(&err, TS_ERR_CONFIG, "%s", message);
    error_hint(&err, "%s", hint ? hint : "");
    loader_report(l, at->where, &err);
}

void loader_unknown(loader *l, const node *at, const char *what, const char *const *words)
{
    ts_error err;
    error_describe(&err, TS_ERR_CONFIG, "unknown %s \"%s\"", what, at->text);
    suggestion nearest = suggestion_for(str_of(at->text));
    for (size_t i = 0; words[i]; i++)
        suggestion_offer(&nearest, words[i]);
    suggestion_or_list(&nearest, "choices", &err);
    loader_report(l, at->where, &err);
}

bool loader_can_compile(loader *l, const node *text)
{
    if (!*text->text)
        loader_mistake(l, text, "put it in double quotes if it has \": \" in it, or starts with a bracket",
                       "expected an expression");
    return *text->text && l->reported < MAX_REPORTS;
}

bool loader_check(loader *l, ts_status status, compiler *c, const node *text)
{
    if (status == TS_OK)
        return true;
    const node *at = c->culprit ? c->culprit->origin : text;
    const bool has_position = at->where.line && c->err->position && l->reported < MAX_REPORTS;
    /* An empty one has been reported as such. */
    if (*at->text)
        loader_report(
            l, has_position ? document_locate(l->yaml, at, (size_t)c->err->position - 1) : at->where, c->err);
    c->culprit = NULL;
    return false;
}

const expr *loader_compile(loader *l, compiler *c, const node *text, wanted_result want)
{
    term t = {0};
    if (!loader_can_compile(l, text) ||
        !loader_check(l, parse_expression(c, str_of(text->text), want, &t), c, text))
        return NULL;
    return t.node;
}
