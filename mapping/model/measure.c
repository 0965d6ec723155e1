/* The table of functions. compute/tags/measure.c has the code of their operations. */
#include "mapping/model/measure.h"

#include "mapping/base/suggest.h"
#include "mapping/lang/date_parts.h"

enum { MAX_LEADING = 1000 };

static const struct function FUNCTIONS[] = {
    {"count", "count()", OPERATION_COUNT, 0, 0, .zero_when_empty = true},
    {"distinct", "distinct(x)", OPERATION_DISTINCT, 1, 1, .zero_when_empty = true},
    {"sum", "sum(x)", OPERATION_SUM, 1, 1, .number_argument = 1, .result = GIVES_ARGUMENT,
     .zero_when_empty = true},
    {"avg", "avg(x)", OPERATION_MEAN, 1, 1, .number_argument = 1, .result = GIVES_DOUBLE},
    {"min", "min(x)", OPERATION_PICK, 1, 1, .result = GIVES_ARGUMENT, .direction = -1},
    {"max", "max(x)", OPERATION_PICK, 1, 1, .result = GIVES_ARGUMENT, .direction = 1},
    {"first", "first(x)", OPERATION_PICK, 1, 1, .result = GIVES_ARGUMENT, .direction = -1,
     .picks_by_time = true},
    {"last", "last(x)", OPERATION_PICK, 1, 1, .result = GIVES_ARGUMENT, .direction = 1,
     .picks_by_time = true},
    {"top", "top(x) or top(x, weight)", OPERATION_RANK, 1, 2, .number_argument = 2, .result = GIVES_ARGUMENT},
    {"session_seconds", "session_seconds()", OPERATION_SESSION_SECONDS, 0, 0, .zero_when_empty = true},
};

/* A function that ranks may have a number after its name: sets *digits to it. */
static const struct function *find_function(str name, str *digits)
{
    size_t letters = name.size;
    while (letters && g_ascii_isdigit(name.data[letters - 1]))
        letters--;
    *digits = (str){name.data + letters, name.size - letters};
    for (size_t i = 0; i < G_N_ELEMENTS(FUNCTIONS); i++) {
        const struct function *function = &FUNCTIONS[i];
        if (strlen(function->name) == letters && g_ascii_strncasecmp(function->name, name.data, letters) == 0)
            return digits->size == 0 || function->operation == OPERATION_RANK ? function : NULL;
    }
    return NULL;
}

bool measure_is_function(str name)
{
    str digits;
    return find_function(name, &digits) != NULL;
}

static ts_status refuse_unknown(str name, ts_error *err)
{
    error_describe(err, TS_ERR_CONFIG, "unknown function \"%.*s\"", STR_ARG(name));
    suggestion nearest = suggestion_for(name);
    for (size_t i = 0; i < G_N_ELEMENTS(FUNCTIONS); i++)
        suggestion_offer(&nearest, FUNCTIONS[i].name);
    return suggestion_or_list(&nearest, "functions", err);
}

static ts_status check_arguments(const measure *m, str name, ts_error *err)
{
    const struct function *function = m->function;
    if (m->argument_count < function->min_arguments || m->argument_count > function->max_arguments) {
        error_describe(err, TS_ERR_CONFIG, "wrong number of arguments for %.*s", STR_ARG(name));
        error_hint(err, "write %s", function->usage);
        return TS_ERR_CONFIG;
    }
    const size_t number = function->number_argument;
    if (number && number <= m->argument_count && m->arguments[number - 1]->type == VALUE_STRING) {
        error_describe(err, TS_ERR_CONFIG, "%.*s needs a number here, not text", STR_ARG(name));
        error_hint(err, "declare the field as integer or double in its source");
        return TS_ERR_CONFIG;
    }
    return TS_OK;
}

ts_status measure_bind(measure *m, str name, ts_error *err)
{
    str digits;
    m->function = find_function(name, &digits);
    if (!m->function)
        return refuse_unknown(name, err);
    m->is_list = digits.size > 0;
    m->leading = 0;
    for (size_t i = 0; i < digits.size && m->leading <= MAX_LEADING; i++)
        m->leading = m->leading * 10 + (size_t)(digits.data[i] - '0');
    if (m->is_list && (m->leading == 0 || m->leading > MAX_LEADING))
        return error_set(err, TS_ERR_CONFIG, "%.*s: a list takes from 1 to %d leading values", STR_ARG(name),
                         MAX_LEADING);
    TRY(check_arguments(m, name, err));

    m->type = m->function->result == GIVES_DOUBLE ? VALUE_DOUBLE : VALUE_INTEGER;
    if (m->function->result == GIVES_ARGUMENT)
        m->type = m->arguments[0]->type;
    return TS_OK;
}

number_unit measure_unit(const measure *m)
{
    const measure_operation operation = m->function->operation;
    if (operation == OPERATION_COUNT || operation == OPERATION_DISTINCT)
        return UNIT_COUNT;
    if (operation == OPERATION_SESSION_SECONDS)
        return UNIT_DURATION;
    const number_unit unit = m->arguments[0]->unit;
    return operation == OPERATION_SUM && unit == UNIT_TIME ? UNIT_UNKNOWN : unit;
}

expr_op measure_calendar(const measure *m)
{
    return m && m->type == VALUE_STRING && is_calendar_text(m->arguments[0]->op) ? m->arguments[0]->op
                                                                                 : EXPR_LITERAL;
}
