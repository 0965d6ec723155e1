/* A member's row passes through the stages that the request needs:
 *
 *     members --> ranking (order, limit) --> last list (changes) --> changed (sorted again) --> output
 *
 * Between stages a row is its user and its cells so far. `group` and `change` are added on the way out. */
#include "sync/query/export.h"

#include "mapping/base/json_writer.h"
#include "mapping/base/number_parse.h"
#include "mapping/output/csv.h"
#include "sync/base/sorter.h"
#include "sync/query/changes.h"
#include "sync/query/members.h"
#include "sync/store/store.h"

/* Shares are kept in millionths, so that 7% of 100 is 7 and not a hair less. */
enum { WHOLE = 1000000, NAME_MAX_BYTES = 200 };

typedef struct {
    const export_request *request;
    selection selection;
    column_list columns, order;
    uint64_t limit_rows, limit_share, holdout_share;
    sorter *ranking, *changed;
    member_list *last_list;
    GChecksum *checksum;
    buffer key, row, scratch;
    line_writer out;
    export_totals *totals;
} exporter;

static void exporter_free(exporter *x)
{
    selection_free(&x->selection);
    sorter_free(x->ranking);
    sorter_free(x->changed);
    member_list_free(x->last_list);
    g_checksum_free(x->checksum);
    buffer_free(&x->key);
    buffer_free(&x->row);
    buffer_free(&x->scratch);
    buffer_free(&x->out.pending);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(exporter, exporter_free)

static bool read_share(const char *text, uint64_t *share)
{
    const str typed = str_trim(str_of(text));
    value percent;
    ts_error ignored;
    if (!typed.size || typed.data[typed.size - 1] != '%' || strchr(text, ',') ||
        number_parse((str){typed.data, typed.size - 1}, VALUE_DOUBLE, '.', &percent, &ignored) != TS_OK ||
        percent.kind == VALUE_MISSING || percent.real < 0 || percent.real > 100)
        return false;
    *share = (uint64_t)(percent.real * (WHOLE / 100.0) + 0.5);
    return true;
}

static ts_status check_name(const char *what, const char *name, ts_error *err)
{
    if (!name || (*name && strlen(name) <= NAME_MAX_BYTES && g_utf8_validate(name, -1, NULL)))
        return TS_OK;
    return error_set(err, TS_ERR_CONFIG, "the name for %s must be text of 1 to %d bytes", what,
                     NAME_MAX_BYTES);
}

static ts_status read_options(exporter *x, ts_error *err)
{
    const export_request *r = x->request;
    guint64 rows = UINT64_MAX;
    x->limit_share = WHOLE;
    if (r->limit && !read_share(r->limit, &x->limit_share) &&
        !g_ascii_string_to_unsigned(r->limit, 10, 0, UINT64_MAX, &rows, NULL))
        return error_set(err, TS_ERR_CONFIG,
                         "the limit must be a number such as 10000 or a share such as 20%%, "
                         "not \"%s\"",
                         r->limit);
    x->limit_rows = rows;
    if (r->holdout && !read_share(r->holdout, &x->holdout_share))
        return error_set(err, TS_ERR_CONFIG, "the holdout must be a share such as 10%%, not \"%s\"",
                         r->holdout);
    if (!r->holdout != !r->campaign) {
        error_describe(err, TS_ERR_CONFIG, "a holdout and a campaign's name go together");
        error_hint(err, "as in: --holdout 10%% --campaign spring-sale");
        return TS_ERR_CONFIG;
    }
    TRY(check_name("the campaign", r->campaign, err));
    return check_name("changes", r->changes, err);
}

/* SHA-256 of "CAMPAIGN:USER", so that an analyst can work the groups out again in SQL. */
static bool is_control(exporter *x, str user)
{
    guint8 digest[32];
    gsize size = sizeof digest;
    g_checksum_reset(x->checksum);
    g_checksum_update(x->checksum, (const guchar *)x->request->campaign, -1);
    g_checksum_update(x->checksum, (const guchar *)":", 1);
    g_checksum_update(x->checksum, (const guchar *)user.data, (gssize)user.size);
    g_checksum_get_digest(x->checksum, digest, &size);
    uint32_t draw = 0;
    memcpy(&draw, digest, sizeof draw);
    return (uint64_t)GUINT32_FROM_BE(draw) * WHOLE < x->holdout_share << 32;
}

static void write_header(exporter *x)
{
    buffer *out = &x->out.pending;
    buffer_add_text(out, "user_id");
    columns_write_names(out, &x->columns);
    buffer_add_text(out, x->request->holdout ? ",group" : "");
    buffer_add_text(out, x->request->changes ? ",change\n" : "\n");
}

static ts_status write_row(exporter *x, str user, str cells, const char *change, ts_error *err)
{
    buffer *out = &x->out.pending;
    const output_format format = x->out.format;
    if (format == OUTPUT_CSV) {
        csv_write_text(out, user);
    } else {
        buffer_add_text(out, "{\"user_id\":");
        json_write_string(out, user);
    }
    buffer_add_str(out, cells);
    if (x->request->holdout) {
        const bool control = is_control(x, user);
        x->totals->control += control;
        cell_write(out, format, "group", value_string(control ? STR("control") : STR("treatment")));
    }
    if (change)
        cell_write(out, format, "change", value_string(str_of(change)));
    x->totals->rows++;
    return line_end(&x->out, err);
}

/* In a sorter, the key is the order's key and then the user; the payload is the user again and the cells. */
static ts_status sort_row(exporter *x, sorter *into, str user, str cells, ts_error *err)
{
    buffer_add_str(&x->key, user);
    x->scratch.size = 0;
    buffer_add_sized(&x->scratch, user);
    buffer_add_str(&x->scratch, cells);
    return sorter_add(into, buffer_str(&x->key), buffer_str(&x->scratch), err);
}

/* Splits a payload into its sized first part and the rest. */
static str split_payload(str payload, str *rest)
{
    cursor c = cursor_of(payload);
    const str first = cursor_sized(&c);
    *rest = (str){c.at, cursor_left(&c)};
    return first;
}

static ts_status take_chosen(exporter *x, str order_key, str user, str cells, ts_error *err)
{
    if (!x->last_list)
        return write_row(x, user, cells, NULL, err);
    x->scratch.size = 0;
    buffer_add_sized(&x->scratch, order_key);
    buffer_add_str(&x->scratch, cells);
    return member_list_add(x->last_list, user, buffer_str(&x->scratch), err);
}

static ts_status take_member(void *context, str user, const value *values, ts_error *err)
{
    exporter *x = context;
    x->row.size = x->key.size = 0;
    columns_write(&x->row, x->out.format, &x->columns, values);
    if (!x->ranking)
        return take_chosen(x, STR(""), user, buffer_str(&x->row), err);
    order_write_key(&x->key, &x->order, values);
    return sort_row(x, x->ranking, user, buffer_str(&x->row), err);
}

static ts_status take_ranked(void *context, str key, str payload, ts_error *err)
{
    exporter *x = context;
    str cells;
    const str user = split_payload(payload, &cells);
    TRY(observer_check(x->selection.view->workspace->observer, err));
    return take_chosen(x, (str){key.data, key.size - user.size}, user, cells, err);
}

static ts_status take_change(void *context, str user, bool entered, str payload, ts_error *err)
{
    exporter *x = context;
    str cells;
    x->row.size = x->key.size = 0;
    buffer_add_byte(&x->key, !entered);
    if (entered) {
        buffer_add_str(&x->key, split_payload(payload, &cells));
    } else {
        columns_write(&x->row, x->out.format, &x->columns, NULL);
        cells = buffer_str(&x->row);
    }
    ++*(entered ? &x->totals->entered : &x->totals->left);
    return sort_row(x, x->changed, user, cells, err);
}

static ts_status write_change(void *context, str key, str payload, ts_error *err)
{
    str cells;
    const str user = split_payload(payload, &cells);
    return write_row(context, user, cells, key.data[0] ? "left" : "entered", err);
}

static ts_status prepare(exporter *x, store_view *v, ts_error *err)
{
    const export_request *r = x->request;
    TRY(read_options(x, err));
    TRY(selection_compile_for_list(v, &r->who, &x->selection, err));
    TRY(columns_parse(v, r->tags, &x->selection.owner, &x->columns, err));
    TRY(order_parse(v, r->order_by, &x->columns, &x->selection.owner, &x->order, err));
    if ((r->holdout && columns_find(&x->columns, "group")) ||
        (r->changes && columns_find(&x->columns, "change")))
        return error_set(err, TS_ERR_CONFIG, "the export adds a column \"%s\" itself; name yours otherwise",
                         r->holdout && columns_find(&x->columns, "group") ? "group" : "change");
    x->checksum = g_checksum_new(G_CHECKSUM_SHA256);
    if (r->order_by || r->limit)
        x->ranking = sorter_new(SORTER_MEMORY_BYTES);
    if (!r->changes)
        return TS_OK;
    TRY(workspace_refuse_if_local(v->workspace, "remember a list for --changes", err));
    x->changed = sorter_new(SORTER_MEMORY_BYTES);
    return member_list_begin(v->workspace->store, r->changes, &x->last_list, err);
}

ts_status audience_export(store_view *v, const export_request *request, const output_sink *sink,
                          export_totals *totals, ts_error *err)
{
    *totals = (export_totals){0};
    g_auto(exporter)
        x = {.request = request, .out = {.sink = sink, .format = request->format}, .totals = totals};
    TRY(prepare(&x, v, err));
    if (x.out.format == OUTPUT_CSV)
        write_header(&x);
    index_standing index;
    TRY(members_check_index(&x.selection, &index, err));
    TRY(members_list_with(&x.selection, index, (member_sink){take_member, &x, {x.columns, x.order}},
                          &totals->size, err));
    if (x.ranking) {
        const uint64_t share_rows = totals->size.members * x.limit_share / WHOLE;
        TRY(sorter_drain(x.ranking, MIN(x.limit_rows, share_rows), take_ranked, &x, err));
    }
    if (x.last_list) {
        if (index != INDEX_OUT_OF_REACH)
            TRY(changes_recall(v->workspace, request->changes, x.last_list, err));
        TRY(member_list_compare(x.last_list, take_change, &x, err));
        TRY(sorter_drain(x.changed, UINT64_MAX, write_change, &x, err));
    }
    TRY(lines_finish(&x.out, err));
    /* Last of all. Failing here repeats the changes next time; the other order could lose them. */
    return x.last_list
               ? changes_commit(v->workspace, request->changes, x.last_list, index != INDEX_OUT_OF_REACH, err)
               : TS_OK;
}

json_t *export_totals_json(const export_totals *t)
{
    return json_pack("{sI sI sI sI sI sI}", "rows", (json_int_t)t->rows, "count", (json_int_t)t->size.members,
                     "suppressed", (json_int_t)t->size.suppressed, "control", (json_int_t)t->control,
                     "entered", (json_int_t)t->entered, "left", (json_int_t)t->left);
}
