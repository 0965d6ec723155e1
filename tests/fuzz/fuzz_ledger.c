/* Any bytes are refused as an entry of a ledger, or can be used, saved and loaded again. */
#include "sync/source/source.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void load_again(void *context, str key, str entry)
{
    ts_error err;
    g_assert_true(!entry.size || checkpoint_load(context, key, entry, &err) == TS_OK);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autoptr(checkpoint) loaded = checkpoint_new(0);
    g_autoptr(checkpoint) again = checkpoint_new(0);
    ts_error err;
    if (checkpoint_load(loaded, STR("1"), (str){(const char *)data, size}, &err) != TS_OK)
        return 0;
    g_auto(arena) names = {0};
    g_autoptr(GArray) users = checkpoint_tail_users(loaded, &names);
    if (users->len)
        checkpoint_forget_user(loaded, g_array_index(users, str, 0));
    checkpoint_doubt(loaded, 2);
    checkpoint_forbid_resuming(loaded);
    checkpoint_save(loaded, 3, load_again, again);
    return 0;
}
