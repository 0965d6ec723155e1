/* Decides whether an input was misread as a whole, which stops it, or only has some bad rows.
 * New rows are judged together with the earlier ones of their file, as a reading from the start would. */
#include "sync/source/row_reader.h"

enum { MIN_UNREADABLE_CELLS = 20 }; /* fewer never stop a file */

static bool is_nearly_all(uint64_t part, uint64_t whole)
{
    return part && part * 10 >= whole * 9;
}

static ts_status refuse_unreadable(const row_reader *p, ts_error *err)
{
    const read_counts *t = &p->counts;
    error_describe(err, TS_ERR_DATA, "%" G_GUINT64_FORMAT " of %" G_GUINT64_FORMAT " rows cannot be read",
                   row_reader_whole_rows(p).rejected, row_total(row_reader_whole_rows(p)));
    error_cause(err, "line %" G_GUINT64_FORMAT ": %s", t->problem_line, t->problem.message);
    error_hint(err, "%s", t->problem.hint);
    return TS_ERR_DATA;
}

static ts_status refuse_userless(const row_reader *p, ts_error *err)
{
    const source_config *source = p->request->source;
    const column_ref *ref = source->user.is_set ? &source->user : &source->aliases->column;
    const char *setting = source->user.is_set ? "user" : "aliases";
    const char *column = ref->computed ? "COLUMN" : source->inputs[ref->input].name;
    error_describe(err, TS_ERR_DATA, "no row has a user%s", source->alias_count ? " or an alias" : "");
    if (ref->computed)
        error_cause(err, "the expression in `%s` is empty for every row", setting);
    else
        error_cause(err, row_reader_never_saw(p, ref->input) ? "no row has \"%s\"" : "\"%s\" is always empty",
                    column);
    error_hint(err, "check the source's `%s`; if such files are normal, add where: %s is not null", setting,
               column);
    return TS_ERR_DATA;
}

static ts_status refuse_future(const row_reader *p, ts_error *err)
{
    const time_text latest = time_text_of(p->counts.last_us, p->request->source->zone);
    error_describe(err, TS_ERR_DATA, "most of its times are in the future, up to %s", latest.text);
    error_hint(err, "if they are not epoch times, set time_format: 2018090412 needs \"%%Y%%m%%d%%H\"");
    return TS_ERR_DATA;
}

static ts_status refuse_column(const source_config *source, const source_field *field, const field_counts *f,
                               ts_error *err)
{
    const bool is_computed = field->column.computed != NULL;
    error_describe(err, TS_ERR_DATA,
                   "%" G_GUINT64_FORMAT " of %" G_GUINT64_FORMAT
                   " filled cells of the %s \"%s\" cannot be read",
                   f->unreadable, f->unreadable + f->readable, is_computed ? "field" : "column",
                   is_computed ? field->name : source->inputs[field->column.input].name);
    error_cause(err, "line %" G_GUINT64_FORMAT ": %s", f->problem_line, f->problem.message);
    if (*f->problem.hint)
        error_hint(err, "%s", f->problem.hint);
    else
        error_hint(
            err,
            "%s, keep a part of it with {expr: \"extract(COLUMN, 'PATTERN')\"}, or take it out of `fields`",
            field->type == VALUE_STRING ? "shorten it" : "declare the field as a string");
    return TS_ERR_DATA;
}

/* The ledger does not count cells, so each earlier event of the file is taken to have had a readable one: a
 * burst of junk must not hold up a long log. For the same reason, the start of a file must be nearly all bad.
 */
static ts_status judge_columns(const row_reader *p, uint64_t earlier_events, bool is_sample, ts_error *err)
{
    const source_config *source = p->request->source;
    for (size_t i = 0; i < source->field_count; i++) {
        const field_counts *f = &p->fields[i];
        const uint64_t filled = earlier_events + f->readable + f->unreadable;
        if (f->unreadable >= MIN_UNREADABLE_CELLS &&
            (is_sample ? is_nearly_all(f->unreadable, filled) : f->unreadable * 2 > filled))
            return refuse_column(source, &source->fields[i], f, err);
    }
    return TS_OK;
}

ts_status row_reader_judge(const row_reader *p, row_counts before, bool may_lack_users, ts_error *err)
{
    const read_counts *t = &p->counts;
    row_counts now = row_reader_whole_rows(p);
    now.kept += p->tail_rows.kept;
    const row_counts all = row_counts_add(before, now);

    if (t->bad_text > 1 && t->bad_text * 5 > row_total(all)) {
        refuse_unreadable(p, err);
        error_hint(err, ENCODING_HINT);
        return TS_ERR_DATA;
    }
    const bool has_nothing = !all.kept && !all.filtered;
    if (now.rejected && (is_nearly_all(all.rejected, row_total(all)) || (has_nothing && !may_lack_users)))
        return refuse_unreadable(p, err);
    if (now.userless && has_nothing && !may_lack_users)
        return refuse_userless(p, err);
    /* `check` has no batch, and excuses a lack of users when it has read only the start. */
    TRY(judge_columns(p, before.kept, !p->request->batch && may_lack_users, err));
    return t->future * 2 > all.kept ? refuse_future(p, err) : TS_OK;
}
