/* Makes the public API's calls, all on one client, for test_library.py. Arguments are any series of
 *     push SOURCE ROWS     get USER     walk AUDIENCE     first AUDIENCE
 * Each call prints a line: what it gave, then its status. Notes and errors go to stderr. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <tagsync/client.h>

static void print_note(void *stream, const char *message)
{
    fprintf(stream, "note: %s\n", message);
}

static bool print_member(void *goes_on, const char *user_id)
{
    printf("%s ", user_id);
    return *(bool *)goes_on;
}

/* Moves `*words` past the call. */
static ts_status call(ts_client *client, char ***words, ts_error *err)
{
    const char *verb = *(*words)++, *subject = *(*words)++;
    ts_status status;

    if (strcmp(verb, "push") == 0) {
        const char *rows = *(*words)++;
        ts_push_result result;
        status = ts_client_push(client, subject, rows, strlen(rows), &result, err);
        printf("stored=%d written=%" PRIu64 " ", result.is_stored, result.documents_written);
    } else if (strcmp(verb, "get") == 0) {
        char *json;
        status = ts_client_get(client, subject, &json, err);
        printf("%s ", json ? json : "null");
        free(json);
    } else {
        bool goes_on = strcmp(verb, "walk") == 0;
        status = ts_client_walk(client, subject, print_member, &goes_on, err);
    }
    return status;
}

int main(int argc, char **argv)
{
    ts_client *client;
    ts_error err;

    if (ts_client_open("tagsync.yaml", &client, &err) != TS_OK) {
        fprintf(stderr, "error: %s\n", err.message);
        return client ? 1 : 2;
    }
    ts_client_on_note(client, print_note, stderr);
    for (char **words = argv + 1; words < argv + argc;) {
        const ts_status status = call(client, &words, &err);
        printf("-> %d\n", status);
        if (status != TS_OK)
            fprintf(stderr, "error: %s\n", err.message);
    }
    ts_client_free(client);
    return 0;
}
