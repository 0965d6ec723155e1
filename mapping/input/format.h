/* The formats of input. scan.c describes each. */
#pragma once

#include "mapping/model/definitions.h"

/* The format's word in the configuration. */
const char *format_name(input_format format);
/* NULL-terminated, or NULL if each file names its own. */
const char *const *format_columns(input_format format);
