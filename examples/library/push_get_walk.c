/* Pushes two churn scores, prints one profile, and lists the users at risk. In this folder:
 *     cc push_get_walk.c $(pkg-config --cflags --libs tagsync) && ./a.out */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <tagsync/client.h>

static const char SCORES[] = "user_id,model.churn_d\n"
                             "1001,0.91\n"
                             "1002,0.12\n";

static bool print_member(void *stream, const char *user_id)
{
    return fprintf(stream, "at risk: %s\n", user_id) > 0;
}

int main(void)
{
    ts_client *client = NULL;
    char *profile = NULL;
    ts_error err;

    signal(SIGPIPE, SIG_IGN);
    ts_status status = ts_client_open("tagsync.yaml", &client, &err);
    if (status == TS_OK)
        status = ts_client_push(client, "scores", SCORES, strlen(SCORES), NULL, &err);
    if (status == TS_OK)
        status = ts_client_get(client, "1001", &profile, &err);
    if (status == TS_OK) {
        puts(profile);
        status = ts_client_walk(client, "model.churn_d > 0.8", print_member, stdout, &err);
    }
    if (status != TS_OK)
        fprintf(stderr, "error: %s\n%s\n%s\n", err.message, err.cause, err.hint);
    free(profile);
    ts_client_free(client);
    return status == TS_OK ? EXIT_SUCCESS : EXIT_FAILURE;
}
