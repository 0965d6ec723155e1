/* What the routes call. routes.c says what each one does. */
#pragma once

#include "sync/query/audience.h"
#include "sync/server/reply.h"
#include "sync/server/stream.h"

typedef ts_status handler(request *r, ts_error *err);

/* api_users.c */
handler handle_user, handle_users, handle_history, handle_events, handle_why, handle_stored, handle_forget;

/* api_audiences.c */
handler handle_count, handle_breakdown, handle_members, handle_export, handle_audiences, handle_tags;

/* api_reports.c */
handler handle_report;
/* Selects the users whom the report lists. The caller clears `*who`. */
ts_status choose_from_report(request *r, audience_selection *who, ts_error *err);

/* api_service.c */
handler handle_batch, handle_project, handle_status, handle_health, handle_metrics;

/* openapi.c */
handler handle_openapi;

/* page.c */
handler handle_page;
/* An embedded file, by its path below web/. Empty if there is none. */
str page_file(const char *name);
