/* Ids are compared by what survives a trip through a spreadsheet or a database: letter case and leading zeros
 * do not, nor digits past the fifteenth. A list may also hold the documents' reversed hex ids. */
#include "sync/query/unknown_ids.h"

#include "mapping/model/user_id.h"

#include "mapping/base/take.h"
#include "sync/base/sorter.h"

enum { IDS_A_BATCH = 4096, SPREADSHEET_DIGITS = 15 };

#define HINT "write the ids as tagsync export does; if they are right as they are, add --trust-ids"

static str fold(str id, char room[USER_ID_MAX_BYTES])
{
    const bool is_number = count_digits(id) == id.size;
    while (is_number && id.size > 1 && id.data[0] == '0')
        id = (str){id.data + 1, id.size - 1};
    for (size_t i = 0; i < id.size; i++)
        room[i] = g_ascii_tolower(id.data[i]);
    return (str){room, id.size};
}

/* A row key of digits alone is far more likely the number that it looks like. */
static ts_status add_unknown(sorter *unknown, str id, ts_error *err)
{
    char room[USER_ID_MAX_BYTES];
    g_auto(buffer) meant = {0};
    if (count_digits(id) < id.size &&
        (user_id_from_key(&meant, id) || id_without_thousands_marks(&meant, id)))
        TRY(sorter_add(unknown, fold(buffer_str(&meant), room), STR(""), err));
    return sorter_add(unknown, fold(id, room), STR(""), err);
}

ts_status unknown_ids_find(store *s, const id_set *excluded, id_set **out, ts_error *err)
{
    g_autoptr(sorter) unknown = sorter_new(SORTER_MEMORY_BYTES);
    g_autofree str *ids = g_new(str, IDS_A_BATCH);
    bool is_known[IDS_A_BATCH];
    uint64_t found = 0;
    *out = NULL;
    for (size_t position = 0, count = IDS_A_BATCH; count == IDS_A_BATCH;) {
        for (count = 0; count < IDS_A_BATCH && id_set_next(excluded, &position, &ids[count]);)
            count++;
        TRY(store_has_users(s, ids, count, true, is_known, err));
        for (size_t i = 0; i < count; i++) {
            found += !is_known[i];
            if (!is_known[i])
                TRY(add_unknown(unknown, ids[i], err));
        }
    }
    if (!found)
        return TS_OK;
    if (found < id_set_size(excluded))
        return id_set_from_sorter(unknown, out, err);
    error_describe(err, TS_ERR_DATA, "no id in the list to exclude is a user's, so it would exclude nobody");
    error_cause(err, "it has ids such as \"%.*s\"", STR_ARG(ids[0]));
    error_hint(err, HINT);
    return TS_ERR_DATA;
}

ts_status unknown_ids_check(const id_set *unknown, str member, ts_error *err)
{
    char room[USER_ID_MAX_BYTES];
    const str folded = fold((str){member.data, MIN(member.size, sizeof room)}, room);
    bool is_meant = id_set_has(unknown, folded);
    if (!is_meant && folded.size > SPREADSHEET_DIGITS && count_digits(folded) == folded.size) {
        memset(room + SPREADSHEET_DIGITS, '0', folded.size - SPREADSHEET_DIGITS);
        is_meant = id_set_has(unknown, folded);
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
