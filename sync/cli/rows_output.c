#include "sync/cli/rows_output.h"

#include <unistd.h>

#include "mapping/output/terminal.h"
#include "sync/cli/commands.h"

static ts_status print_lines(void *context G_GNUC_UNUSED, str lines, ts_error *err)
{
    g_auto(buffer) safe = {0};
    if (isatty(STDOUT_FILENO)) {
        console_clear();
        terminal_write_lines(&safe, lines);
        lines = buffer_str(&safe);
    }
    return fwrite(lines.data, lines.size, 1, stdout) == 1 ? TS_OK
                                                          : error_system(err, "cannot write the output");
}

ts_status rows_output_open(const cli *c, row_format usual, row_text *out, ts_error *err)
{
    static const char *const NAMES[] = {
        [ROWS_AS_TABLE] = "table", [ROWS_AS_CSV] = "csv", [ROWS_AS_JSON_LINES] = "jsonl"};
    const char *name = cli_text(c, "format");
    *out = (row_text){.format = c->json ? ROWS_AS_JSON_LINES : usual, .write = print_lines};
    if (!name)
        return TS_OK;
    if (c->json)
        return error_set(err, TS_ERR_CONFIG, "give --json or --format, not both");
    for (out->format = 0; out->format < G_N_ELEMENTS(NAMES); out->format++)
        if (g_str_equal(name, NAMES[out->format]))
            return TS_OK;
    return error_set(err, TS_ERR_CONFIG, "--format is table, csv or jsonl, not \"%s\"", name);
}
