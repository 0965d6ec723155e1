#include "sync/workspace/notes.h"

/* Part of the stored format. */
static const char *const NAMES[] = {
    [NOTE_INDEX] = "index",
    [NOTE_PREPARED] = "index_prepared",
    [NOTE_DELIVERED] = "index_definitions",
    [NOTE_SPARE] = "spare_index",
    [NOTE_FOREIGN] = "foreign_documents",
    [NOTE_RUN_ID] = "redis_run_id",
    [NOTE_JOURNAL] = "journal_time",
    [NOTE_UNJOURNALLED] = "journal_owed",
    [NOTE_UNSAVED] = "erasures_unsaved",
    [NOTE_RESTORING] = "erasures_restoring",
    [NOTE_TRIMMED] = "trimmed_until",
    [NOTE_WORDS_UNCHECKED] = "words_unchecked",
    [NOTE_LAST_POST] = "last_post",
    [NOTE_LAST_SUCCESS] = "last_success",
    [NOTE_LAST_ERROR] = "last_error",
};

/* A transition that casts doubt is recorded before the act, and one that ends doubt after it, so a run that
 * dies in between only leaves work for the next. PUT_IF_EQUAL spares a doubt that another process has cast
 * since. */
static const struct {
    note note;
    put_condition when;
    const char *text; /* NULL for the caller's; "" clears the note */
} TRANSITIONS[] = {
    /* An index follows the store once it is first created, or reconciled. Any other text sets that off. */
    [ON_INDEX_FOLLOWING] = {NOTE_INDEX, PUT_ALWAYS, NULL},
    [ON_INDEX_GONE] = {NOTE_INDEX, PUT_ALWAYS, "gone"},
    [ON_INDEX_AHEAD] = {NOTE_INDEX, PUT_ALWAYS, "ahead"},
    [ON_FOREIGN_COUNTED] = {NOTE_FOREIGN, PUT_ALWAYS, NULL},
    [ON_REDIS_RUN_TRUSTED] = {NOTE_RUN_ID, PUT_ALWAYS, NULL},

    /* New definitions: changed, prepared, and delivered once everyone is computed and sent. */
    [ON_INDEX_CREATING] = {NOTE_PREPARED, PUT_ALWAYS, ""},
    [ON_DEFINITIONS_CHANGED] = {NOTE_DELIVERED, PUT_ALWAYS, ""},
    [ON_MAPPINGS_PREPARED] = {NOTE_PREPARED, PUT_ALWAYS, NULL},
    [ON_DEFINITIONS_DELIVERED] = {NOTE_DELIVERED, PUT_ALWAYS, NULL},

    /* A rebuild: begun, created, then ON_INDEX_FOLLOWING, and dropped once nothing reads the old index. */
    [ON_REBUILD_BEGUN] = {NOTE_SPARE, PUT_ALWAYS, "unnamed"},
    [ON_SPARE_CREATED] = {NOTE_SPARE, PUT_ALWAYS, NULL},
    [ON_SPARE_DROPPED] = {NOTE_SPARE, PUT_ALWAYS, ""},

    /* The time goes up before the journal is written, so a journal that is later means lost writes. */
    [ON_JOURNAL_ADVANCING] = {NOTE_JOURNAL, PUT_IF_GREATER, NULL},
    [ON_JOURNAL_POSTPONED] = {NOTE_UNJOURNALLED, PUT_ALWAYS, NULL},
    [ON_JOURNAL_CAUGHT_UP] = {NOTE_UNJOURNALLED, PUT_IF_EQUAL, ""},

    /* Erasures go to the engine, and come back from it after a restore. */
    [ON_ERASURES_UNSAVED] = {NOTE_UNSAVED, PUT_ALWAYS, NULL},
    [ON_ERASURES_SAVED] = {NOTE_UNSAVED, PUT_IF_EQUAL, ""},
    [ON_ERASURES_RESTORING] = {NOTE_RESTORING, PUT_ALWAYS, "yes"},
    [ON_ERASURES_RESTORED] = {NOTE_RESTORING, PUT_ALWAYS, ""},

    /* What `keep` may drop, then what it did drop. */
    [ON_TRIM_PLANNED] = {NOTE_TRIMMED, PUT_IF_GREATER, NULL},
    [ON_TRIM_FINISHED] = {NOTE_TRIMMED, PUT_ALWAYS, NULL},

    /* Before an erasure, and once the words that it left unused are blank. */
    [ON_WORDS_IN_DOUBT] = {NOTE_WORDS_UNCHECKED, PUT_ALWAYS, NULL},
    [ON_WORDS_CHECKED] = {NOTE_WORDS_UNCHECKED, PUT_IF_EQUAL, ""},

    /* With the failure's message, or "". */
    [ON_RUN_ENDED] = {NOTE_LAST_ERROR, PUT_ALWAYS, NULL},
    [ON_RUN_SUCCEEDED] = {NOTE_LAST_SUCCESS, PUT_ALWAYS, NULL},
    [ON_POST_SUCCEEDED] = {NOTE_LAST_POST, PUT_ALWAYS, NULL},
};

const char *note_text(const store_root *root, note n)
{
    return root_note(root, NAMES[n]);
}

int64_t note_number(const store_root *root, note n, int64_t absent)
{
    return *note_text(root, n) ? g_ascii_strtoll(note_text(root, n), NULL, 10) : absent;
}

ts_status notes_record(store *s, store_root *root, transition t, const char *text, ts_error *err)
{
    g_assert(!text != !TRANSITIONS[t].text);
    return root_put_note(s, root, NAMES[TRANSITIONS[t].note], text ? text : TRANSITIONS[t].text,
                         TRANSITIONS[t].when, err);
}

ts_status notes_record_number(store *s, store_root *root, transition t, int64_t number, ts_error *err)
{
    g_autofree char *text = g_strdup_printf("%" G_GINT64_FORMAT, number);
    return notes_record(s, root, t, text, err);
}
