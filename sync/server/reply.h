/* How a handler answers. Each call sets the response, and returns TS_OK for the handler to return. */
#pragma once

#include "sync/server/request.h"

#define TYPE_JSON "application/json"
#define TYPE_CSV "text/csv; charset=utf-8"
#define TYPE_JSON_LINES "application/x-ndjson"
#define TYPE_METRICS "text/plain; version=0.0.4; charset=utf-8"

/* The bytes must last until the reply has been sent, as the request's memory and the embedded files do. */
ts_status reply_bytes(request *r, const char *type, str body);
/* Takes the object, and adds the worker's notes to it. */
ts_status reply_json(request *r, json_t *object);
/* Has a browser save the reply rather than show it, and puts the notes in a header. Call it once there is a
 * response. */
void reply_as_file(request *r, const char *file_name);
/* Replaces any response. */
void reply_error(request *r, const ts_error *err);
/* Adds the headers that every reply has, and hands it to libmicrohttpd. */
enum MHD_Result reply_send(request *r);

/* The caller owns it. */
json_t *error_json(const ts_error *err);
