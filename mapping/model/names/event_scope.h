/* The names that an expression on events may use: built-ins, fields and actions. */
#pragma once

#include "mapping/model/private.h"

compiler event_compiler(const definitions *d, compiled *owner, ts_error *err);
/* Whether every event has a value of this name, or it is `now` or `today`. */
bool is_built_in_name(const char *name);
const event_slot *find_field(const definitions *d, str name);

/* Whether the text has the marks of a condition. If not, it is an action's or an event's name. */
bool looks_like_condition(const compiler *c, str text);
/* The action of this name, or else `event = name`. */
ts_status compile_step_name(compiler *c, str name, term *out);
/* A condition, an action's name or an event's name. */
ts_status compile_step_text(compiler *c, str text, term *out);
/* An expression, or a field's name alone, which then needs no backticks. */
ts_status compile_value_text(compiler *c, str text, term *out);
