/* Writes the table of commands as terminal help, as the manual page and as docs/commands.md. */
#include "sync/cli/commands.h"

static const char ABOUT[] = "turns behaviour logs into user tags, and keeps them searchable in Elasticsearch";
static const char EXIT_CODES[] =
    "Exit codes: 0 on success, 1 on failure, 2 for bad usage or configuration, and "
    "3 when the run finished but rejected rows or documents.";
enum { WRAP_COLUMN = 100 };

static char *synopsis(const command *cmd)
{
    return g_strchomp(g_strdup_printf("tagsync %s %s", cmd->name, cmd->usage ? cmd->usage : ""));
}

static void print_options(const option *options, void (*print)(const char *written, const char *help))
{
    for (const option *o = options; o && o->name; o++) {
        const char letter[] = {o->letter ? '-' : '\0', o->letter, ',', ' ', '\0'};
        g_autofree char *written =
            g_strchomp(g_strdup_printf("%s--%s %s", letter, o->name, o->placeholder ? o->placeholder : ""));
        print(written, o->help);
    }
}

static void print_wrapped(const char *text)
{
    g_autofree char *copy = g_strdup(text);
    char *line = copy, *space = NULL;
    for (char *at = copy; *at; at++) {
        if (*at == ' ')
            space = at;
        if (at - line > WRAP_COLUMN && space && space > line) {
            *space = '\n';
            line = space + 1;
        }
    }
    printf("%s\n\n", g_strchomp(copy));
}

static void print_plain_row(const char *written, const char *help)
{
    printf("  %-24s %s\n", written, help);
}

void help_print_overview(void)
{
    printf("tagsync %s.\n\nExample:\n  tagsync init events.csv\n  tagsync sync\n"
           "  tagsync count \"usage.events_i > 10\"\n\nCommands:\n",
           ABOUT);
    for (size_t i = 0; COMMANDS[i]; i++)
        printf("  %-9s %s\n", COMMANDS[i]->name, COMMANDS[i]->summary);
    puts("\nOptions of every command:");
    print_options(COMMON_OPTIONS, print_plain_row);
    putchar('\n');
    print_wrapped(EXIT_CODES);
}

void help_print_command(const command *cmd)
{
    g_autofree char *usage = synopsis(cmd);
    printf("Example: %s\n\nUsage: %s\n  %s\n\n", cmd->example, usage, cmd->summary);
    if (cmd->details)
        print_wrapped(cmd->details);
    puts("Options:");
    print_options(cmd->options, print_plain_row);
    print_options(cmd->needs == NEEDS_VIEW ? VIEW_OPTIONS : NULL, print_plain_row);
    print_options(COMMON_OPTIONS, print_plain_row);
}

static char *replaced(const char *text, const char *from, const char *to)
{
    GString *result = g_string_new(text);
    g_string_replace(result, from, to, 0);
    return g_string_free(result, FALSE);
}

static void print_markdown_row(const char *written, const char *help)
{
    g_autofree char *left = replaced(written, "|", "\\|");
    g_autofree char *right = replaced(help, "|", "\\|");
    printf("| `%s` | %s |\n", left, right);
}

static void print_markdown_options(const option *options)
{
    if (!options)
        return;
    puts("| Option | Meaning |\n|---|---|");
    print_options(options, print_markdown_row);
    putchar('\n');
}

void help_print_markdown(void)
{
    puts("# Commands\n\n<!-- Written by `tagsync help --markdown` from sync/cli/cmd_*.c. -->\n\n"
         "Results go to stdout; progress, notes and errors go to stderr. Every command takes these "
         "options:\n");
    print_markdown_options(COMMON_OPTIONS);
    g_autoptr(GString) readers = g_string_new("These commands only read, and also take the options below:");
    for (size_t i = 0, count = 0; COMMANDS[i]; i++)
        if (COMMANDS[i]->needs == NEEDS_VIEW)
            g_string_append_printf(readers, "%s `%s`", count++ ? "," : "", COMMANDS[i]->name);
    print_wrapped(g_string_append_c(readers, '.')->str);
    print_markdown_options(VIEW_OPTIONS);
    print_wrapped(EXIT_CODES);
    for (size_t i = 0; COMMANDS[i]; i++) {
        const command *cmd = COMMANDS[i];
        g_autofree char *usage = synopsis(cmd);
        printf("## %s\n\n`%s`: %s\n\n    %s\n\n", cmd->name, usage, cmd->summary, cmd->example);
        if (cmd->details)
            print_wrapped(cmd->details);
        print_markdown_options(cmd->options);
    }
}

/* A line of text in which roff sees no request. */
static void print_roff(const char *text)
{
    g_autofree char *unslashed = replaced(text, "\\", "\\e");
    g_autofree char *dashed = replaced(unslashed, "-", "\\-");
    printf("\\&%s\n", dashed);
}

static void print_manual_row(const char *written, const char *help)
{
    puts(".TP\n.B");
    print_roff(written);
    print_roff(help);
}

void help_print_manual(void)
{
    printf(".TH TAGSYNC 1 \"\" \"tagsync " TAGSYNC_VERSION "\"\n.SH NAME\ntagsync \\- %s\n"
           ".SH SYNOPSIS\n.B tagsync\nCOMMAND [OPTION...] [ARGUMENT...]\n.SH OPTIONS\n",
           ABOUT);
    print_options(COMMON_OPTIONS, print_manual_row);
    puts(".SH COMMANDS");
    for (size_t i = 0; COMMANDS[i]; i++) {
        const command *cmd = COMMANDS[i];
        g_autofree char *usage = synopsis(cmd);
        const char *const paragraphs[] = {usage, cmd->summary, cmd->example, cmd->details};
        for (size_t k = 0; k < G_N_ELEMENTS(paragraphs) && paragraphs[k]; k++) {
            puts(k ? ".PP" : ".SS");
            print_roff(paragraphs[k]);
        }
        print_options(cmd->options, print_manual_row);
        print_options(cmd->needs == NEEDS_VIEW ? VIEW_OPTIONS : NULL, print_manual_row);
    }
    puts(".SH EXIT STATUS");
    print_roff(EXIT_CODES);
    puts(".SH SEE ALSO");
    print_roff("The manual and examples, in share/doc/tagsync under the installation's prefix, such as /usr. "
               "docs/configuration.md describes tagsync.yaml, and docs/connections.md the environment.");
}
