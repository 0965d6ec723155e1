/* Finds, without changing anything, what would make a sync or an export fail. */
#include <unistd.h>

#include "mapping/model/names/compile.h"
#include "sync/admin/admin.h"
#include "sync/elastic/trial.h"
#include "sync/source/rejects.h"
#include "sync/source/source.h"
#include "sync/workspace/index_state.h"
#include "sync/workspace/spelling_notes.h"

static void collect(GArray *problems, ts_status status, const ts_error *err)
{
    if (status != TS_OK)
        g_array_append_vals(problems, err, 1);
}

/* Imported tags are known only from the inputs and the store, so loading the file could not check their
 * names. */
static void check_imported_names(config *c, catalog *stored, GArray *problems)
{
    ts_error err;
    if (stored)
        collect(problems, catalog_adopt(stored, c->definitions, &err), &err);
    for (size_t i = 0; i < c->definitions->source_count; i++)
        if (c->definitions->sources[i].kind == SOURCE_TAGS && !c->definitions->sources[i].files && !stored)
            return; /* its columns cannot be known yet */
    for (size_t i = 0; i < c->definitions->tag_count; i++)
        if (c->definitions->tags[i].origin == TAG_IMPORTED && !c->definitions->tags[i].is_seen)
            collect(problems,
                    error_set(&err, TS_ERR_CONFIG, "a derived tag reads %s, which no input has",
                              c->definitions->tags[i].name),
                    &err);
    for (size_t i = 0; i < c->audiences.count + (c->suppress != NULL); i++) {
        const audience named =
            i < c->audiences.count ? c->audiences.items[i] : (audience){"suppress", c->suppress};
        g_auto(compiled) owner = {0};
        const expr *unused = NULL;
        const ts_status status = compile_audience(c->definitions, c->audiences, named.condition,
                                                  g_get_real_time(), &owner, &unused, &err);
        if (status != TS_OK)
            error_prefix(&err, "%s: ", named.name);
        collect(problems, status, &err);
    }
}

/* A sync needs it only at the first bad row, which may be months away, and from then on fails. */
static ts_status check_rejects_file(const config *c, ts_error *err)
{
    g_autofree char *path = rejects_path(c);
    g_autofree char *folder = g_path_get_dirname(path);
    if (access(g_file_test(path, G_FILE_TEST_EXISTS) ? path : folder, W_OK) == 0)
        return TS_OK;
    error_describe_errno(err, "rejected rows could not be written to %s", path);
    error_hint(err, "set `rejects` to a path in a folder that can be written");
    return TS_ERR_SYSTEM;
}

static void check_servers(workspace *w, store_root *m, GArray *problems)
{
    ts_error err;
    index_info index;

    const ts_status found = index_find(w->engine, &index, &err);
    collect(problems, found == TS_OK ? trial_run(w->engine, &index, &err) : found, &err);
    const ts_status loaded = root_load(w->store, m, &err);
    collect(problems, loaded, &err);
    if (loaded == TS_OK) {
        collect(problems, store_check_safe(w->store, &err), &err);
        collect(problems, store_try_writing(w->store, &err), &err);
    }
    if (loaded == TS_OK && found == TS_OK)
        collect(problems, index_check_owner(w, m, &index, &err), &err);
}

void admin_check(const char *path, const observer *o, GArray *problems)
{
    ts_error err;
    g_autoptr(config) c = NULL;
    if (config_load(path, &c, problems, &err) != TS_OK)
        return;
    g_autoptr(workspace) w = NULL;
    g_auto(store_root) m = {0};
    g_autoptr(GArray) of_servers = g_array_new(FALSE, FALSE, sizeof(ts_error));
    collect(of_servers, workspace_open(path, o, &w, &err), &err);
    if (w)
        check_servers(w, &m, of_servers);

    g_autoptr(suppress_rule) rule = suppress_rule_of_text(c->definitions, c->suppress_text, 0);
    g_autoptr(spelling) names = spelling_of_root(&m, c->definitions, rule);
    for (size_t i = 0; i < c->definitions->source_count; i++)
        source_check(c, &c->definitions->sources[i], names, problems);
    const bool inputs_are_sound = !problems->len;
    /* Only the start of each file was read, so a name that it lacks says little by itself. */
    spelling_report(&m, names, m.catalog && g_str_equal(m.catalog->definitions, c->definitions->text), o);
    collect(problems, check_rejects_file(c, &err), &err);
    g_array_append_vals(problems, of_servers->data, of_servers->len);
    if (inputs_are_sound)
        check_imported_names(c, m.catalog, problems);
}
