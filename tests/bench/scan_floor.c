/* Reads every timeline of ./tagsync.yaml from Redis and does nothing with it: the floor of any report. */
#include <stdio.h>

#include "sync/query/view.h"

int main(void)
{
    g_autoptr(workspace) w = NULL;
    g_autoptr(store_view) view = NULL;
    ts_error err;

    if (workspace_open("tagsync.yaml", NULL, &w, &err) == TS_OK && store_view_open(w, &view, &err) == TS_OK &&
        store_view_scan(view, &(scan_request){0}, NULL, NULL, &err) == TS_OK)
        return 0;
    fprintf(stderr, "%s: %s\n", err.message, err.cause);
    return 1;
}
