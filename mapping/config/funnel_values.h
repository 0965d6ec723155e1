/* A funnel's label and step can take only a few values, so a misspelt one selects nobody, or with !=
 * everybody. */
#pragma once

#include "mapping/config/config.h"

/* Fails with TS_ERR_CONFIG, naming the values, if the audience compares such a tag with any other. */
ts_status funnel_values_check(const config *c, const expr *condition, ts_error *err);
