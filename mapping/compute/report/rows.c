#include "mapping/compute/report/rows.h"

static ts_status collect_columns(void *context, const row_column *columns, size_t count,
                                 ts_error *err G_GNUC_UNUSED)
{
    row_collector *collector = context;
    collector->columns = columns;
    collector->column_count = count;
    json_t *names = json_array();
    for (size_t i = 0; i < count; i++)
        json_array_append_new(names, json_string(columns[i].name));
    json_object_set_new(collector->object, "columns", names);
    json_object_set_new(collector->object, "rows", json_array());
    return TS_OK;
}

static ts_status collect_row(void *context, const value *cells, ts_error *err)
{
    const row_collector *collector = context;
    json_t *rows = json_object_get(collector->object, "rows");
    if (json_array_size(rows) == collector->max_rows) {
        error_describe(err, TS_ERR_REFUSED, "the answer has more than %zu rows", collector->max_rows);
        error_hint(err, "ask for a shorter period, or for fewer users or groups");
        return TS_ERR_REFUSED;
    }
    json_t *row = json_object();
    for (size_t i = 0; i < collector->column_count; i++)
        json_object_set_new(row, collector->columns[i].name, value_to_json(cells[i]));
    json_array_append_new(rows, row);
    return TS_OK;
}

row_sink row_collector_sink(row_collector *collector)
{
    return (row_sink){collect_columns, collect_row, collector};
}
