/* Signatures tell the store whether a source is still read as it was. They are made from what was compiled,
 * so respelling a setting changes nothing, and a change to a field reaches every expression that uses it. */
#include "mapping/base/json_writer.h"
#include "mapping/config/columns.h"
#include "mapping/lang/expr_write.h"

static void write_input(buffer *out, const source_input *input)
{
    buffer_add_text(out, input->is_file ? "path:" : "column:");
    json_write_string(out, str_of(input->name));
}

static void write_leaf(buffer *out, const expr *leaf, const void *source)
{
    write_input(out, &((const source_config *)source)->inputs[leaf->index]);
}

static void write_label(buffer *out, const char *label)
{
    buffer_add_byte(out, ' ');
    buffer_add_text(out, label);
    buffer_add_byte(out, '=');
}

/* What is not set is left out, so that a setting added later leaves old signatures as they are. */
static void write_column(buffer *out, const char *label, column_ref column, const source_config *source)
{
    if (!column.is_set)
        return;
    write_label(out, label);
    if (column.computed)
        expr_write(out, column.computed, write_leaf, source);
    else
        write_input(out, &source->inputs[column.input]);
}

static void write_text(buffer *out, const char *label, const char *text)
{
    if (!text)
        return;
    write_label(out, label);
    json_write_string(out, str_of(text));
}

static void write_number(buffer *out, const char *label, int n)
{
    if (!n)
        return;
    write_label(out, label);
    json_write_integer(out, n);
}

static const char *take_text(buffer *out, arena *memory)
{
    const char *text = arena_copy(memory, str_trim(buffer_str(out))).data;
    out->size = 0;
    return text;
}

void sign_source(source_config *source, const char *zone_name, arena *memory)
{
    g_auto(buffer) out = {0};
    write_number(&out, "kind", (int)source->kind);
    write_number(&out, "format", (int)source->format);
    write_number(&out, "delimiter", source->delimiter);
    write_number(&out, "decimal", source->decimal);
    write_number(&out, "rowkey", source->user_is_rowkey);
    write_number(&out, "snapshot", source->snapshot);
    for (size_t i = 0; source->columns && source->columns[i]; i++)
        write_text(&out, "columns", source->columns[i]);
    write_text(&out, "encoding", source->encoding);
    write_text(&out, "time_format", source->time_format);
    write_text(&out, "timezone", zone_name);
    write_column(&out, "user", source->user, source);
    write_column(&out, "time", source->time, source);
    write_column(&out, "clock", source->clock, source);
    write_column(&out, "event", source->event, source);
    write_column(&out, "session", source->session, source);
    for (size_t i = 0; i < source->id_count; i++)
        write_column(&out, source->has_key ? "key" : "id", source->id[i], source);
    write_column(&out, "where", (column_ref){.is_set = source->where != NULL, .computed = source->where},
                 source);
    source->signature = take_text(&out, memory);

    for (size_t i = 0; i < source->alias_count; i++) {
        write_column(&out, source->aliases[i].kind, source->aliases[i].column, source);
        buffer_add_byte(&out, ';');
    }
    source->alias_signature = take_text(&out, memory);

    for (size_t i = 0; i < source->field_count; i++) {
        write_number(&out, "type", (int)source->fields[i].type);
        write_column(&out, "value", source->fields[i].column, source);
        source->fields[i].signature = take_text(&out, memory);
    }
}
