/* Lengths of time, as settings and expressions write them. */
#pragma once

#include "mapping/base/calendar.h"

/* 45s, 30m, 2h, 7d or 2w, from zero to 100,000 days. Fails with TS_ERR_CONFIG. */
ts_status duration_parse(str text, int64_t *duration_us, ts_error *err);
