/* Ids are compared by what survives a trip through a spreadsheet or a database: letter case and leading zeros
 * do not, nor digits past the fifteenth. A list may also hold the documents' reversed hex ids. */
#include "sync/audience/strangers.h"

#include "mapping/model/user_id.h"
#include "sync/audience/known.h"
#include "sync/audience/sorter.h"

enum { IDS_A_BATCH = 4096, SPREADSHEET_DIGITS = 15 };

#define HINT "write the ids as tagsync export does; if they are right as they are, add --trust-ids"

static bool is_all_digits(str id)
{
    for (size_t i = 0; i < id.size; i++)
        if (!g_ascii_isdigit(id.data[i]))
            return false;
    return true;
}

static str fold(str id, char room[USER_ID_MAX_BYTES])
{
    const bool is_number = is_all_digits(id);
    while (is_number && id.size > 1 && id.data[0] == '0')
        id = (str){id.data + 1, id.size - 1};
    for (size_t i = 0; i < id.size; i++)
        room[i] = g_ascii_tolower(id.data[i]);
    return (str){room, id.size};
}

/* A row key of digits alone is far more likely the number that it looks like. */
static ts_status add_stranger(sorter *strangers, str id, ts_error *err)
{
    char room[USER_ID_MAX_BYTES];
    g_auto(buffer) meant = {0};
    if (!is_all_digits(id) && (user_id_from_key(&meant, id) || id_without_thousands_marks(&meant, id)))
        TRY(sorter_add(strangers, fold(buffer_str(&meant), room), STR(""), err));
    return sorter_add(strangers, fold(id, room), STR(""), err);
}

ts_status strangers_find(workspace *w, const id_set *excluded, id_set **out, ts_error *err)
{
    g_autoptr(sorter) strangers = sorter_new(SORTER_MEMORY_BYTES);
    g_autofree str *ids = g_new(str, IDS_A_BATCH);
    bool is_known[IDS_A_BATCH];
    uint64_t found = 0;
    *out = NULL;
    for (size_t position = 0, count = IDS_A_BATCH; count == IDS_A_BATCH;) {
        for (count = 0; count < IDS_A_BATCH && id_set_next(excluded, &position, &ids[count]);)
            count++;
        TRY(users_are_known(w, ids, count, is_known, err));
        for (size_t i = 0; i < count; i++) {
            found += !is_known[i];
            if (!is_known[i])
                TRY(add_stranger(strangers, ids[i], err));
        }
    }
    if (!found)
        return TS_OK;
    if (found < id_set_size(excluded))
        return id_set_from_sorter(strangers, out, err);
    error_describe(err, TS_ERR_DATA, "no id in the list to exclude is a user's, so it would exclude nobody");
    error_cause(err, "it has ids such as \"%.*s\"", STR_ARG(ids[0]));
    error_hint(err, HINT);
    return TS_ERR_DATA;
}

ts_status strangers_check(const id_set *strangers, str member, ts_error *err)
{
    char room[USER_ID_MAX_BYTES];
    const str folded = fold((str){member.data, MIN(member.size, sizeof room)}, room);
    bool is_meant = id_set_has(strangers, folded);
    if (!is_meant && folded.size > SPREADSHEET_DIGITS && is_all_digits(folded)) {
        memset(room + SPREADSHEET_DIGITS, '0', folded.size - SPREADSHEET_DIGITS);
        is_meant = id_set_has(strangers, folded);
    }
    if (!is_meant)
        return TS_OK;
    error_describe(err, TS_ERR_DATA,
                   "the list to exclude seems to mean user \"%.*s\", but spells the id otherwise",
                   STR_ARG(member));
    error_cause(
        err, "it differs in letter case, leading zeros, thousands marks or its last digits, or is a row key");
    error_hint(err, HINT);
    return TS_ERR_DATA;
}
