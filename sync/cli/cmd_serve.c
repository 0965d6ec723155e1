#include <inttypes.h>

#include "sync/base/memory.h"
#include "sync/cli/cli.h"
#include "sync/server/server.h"

enum { DEFAULT_BODY_MIB = 16, MOST_BODY_MIB = 1024, DEFAULT_CONNECTIONS = 256, MOST_CONNECTIONS = 4096 };
#define DEFAULT_TIMEOUT_US (30 * SECOND_US)
#define DEFAULT_WORK_TIMEOUT_US HOUR_US

static void tell_round(void *context, const sync_summary *summary)
{
    const cli *c = context;
    observer_note(c->observer,
                  "synced %" PRIu64 " new rows (%" PRIu64 " rejected) and wrote %" PRIu64 " documents",
                  summary->rows_new, summary->rows_rejected, summary->documents_written);
}

static ts_status read_limits(const cli *c, server_options *options, ts_error *err)
{
    int64_t body_mib = DEFAULT_BODY_MIB;
    int64_t connections = DEFAULT_CONNECTIONS;
    TRY(cli_number(c, "max-body", 1, MOST_BODY_MIB, &body_mib, err));
    TRY(cli_number(c, "max-connections", 1, MOST_CONNECTIONS, &connections, err));
    options->cache_bytes = machine_memory_bytes() / 4;
    TRY(cli_size(c, "cache", &options->cache_bytes, err));
    TRY(cli_duration(c, "timeout", &options->timeout_us, err));
    TRY(cli_duration(c, "work-timeout", &options->work_timeout_us, err));
    if (MIN(options->timeout_us, options->work_timeout_us) < SECOND_US ||
        MAX(options->timeout_us, options->work_timeout_us) > DAY_US)
        return error_set(err, TS_ERR_CONFIG, "--timeout and --work-timeout must be from 1s to 1d");
    options->max_body_bytes = (size_t)body_mib << 20;
    options->max_connections = (size_t)connections;
    return TS_OK;
}

static ts_status serve(cli *c, ts_error *err)
{
    const char *address = cli_text(c, "listen");
    server_options options = {
        .config_path = c->config_path,
        .address = address ? address : SERVER_DEFAULT_ADDRESS,
        .guard = {cli_text(c, "read-token-file"), cli_text(c, "write-token-file"), cli_text(c, "allow-host")},
        .timeout_us = DEFAULT_TIMEOUT_US,
        .work_timeout_us = DEFAULT_WORK_TIMEOUT_US,
        .sync = {.has_clock = cli_text(c, "as-of") != NULL},
        .watches = cli_switch(c, "watch"),
        .on_round = tell_round,
        .context = c,
        .observer = c->observer,
    };
    TRY(read_limits(c, &options, err));
    TRY(cli_time(c, "as-of", &options.sync.clock_us, err));

    local_options local;
    TRY(cli_local_options(c, &local, err));
    options.local = cli_switch(c, "local") ? &local : NULL;
    if (options.local && options.watches)
        return error_set(err, TS_ERR_CONFIG, "--local reads the input once, so it does not go with --watch");
    g_autoptr(server) s = NULL;
    TRY(server_start(&options, &s, err));
    if (c->json)
        cli_print_json(json_pack("{ss}", "url", server_url(s)));
    else
        cli_print(stdout, "Serving %s at %s (Ctrl-C stops it)\n", c->workspace->config->name, server_url(s));
    fflush(stdout);
    return server_run(s, err);
}

static const option OPTIONS[] = {
    {"listen", 0, "HOST:PORT",
     "the address; " SERVER_DEFAULT_ADDRESS " by default, and port 0 takes a free one"},
    {"watch", 0, NULL, "also keep syncing the sources, as sync --watch does"},
    LOCAL_OPTIONS,
    {"as-of", 0, "TIME", "the clock for posts, --watch and --local, in place of the wall clock"},
    {"read-token-file", 0, "FILE", "the token for reading, in place of " READ_TOKEN_VARIABLE},
    {"write-token-file", 0, "FILE", "the token for posting and erasing, in place of " WRITE_TOKEN_VARIABLE},
    {"allow-host", 0, "NAME,...", "host names that clients reach the server by; needs a read token"},
    {"cache", 0, "SIZE",
     "memory for timelines, to answer faster; a quarter of the memory by default, 0 for none"},
    {"max-body", 0, "MIB", "the largest request body; 16 by default"},
    {"max-connections", 0, "N", "the most connections at a time; 256 by default"},
    {"timeout", 0, "DURATION", "how long a client may take to send or to receive; 30s by default"},
    {"work-timeout", 0, "DURATION", "how long one report, download or other reply may take; 1h by default"},
    {0},
};

const command serve_command = {
    .name = "serve",
    .usage = "",
    .summary = "serve the REST API and the web page",
    .example = "tagsync serve --watch",
    .details = "Any address but loopback needs a read token. Posting and erasing always need a write token, "
               "which must be a different one.",
    .options = OPTIONS,
    .needs = NEEDS_WORKSPACE,
    .run = serve,
};
