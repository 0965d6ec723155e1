/* Every route. Parameters are spelled as the command line's options are, so its messages hold here too. */
#include "mapping/compute/report/request.h"
#include "sync/server/handlers.h"

/* clang-format off */
#define TEXT(name, help) {name, PARAMETER_TEXT, false, help}
#define NEEDED(name, help) {name, PARAMETER_TEXT, true, help}
#define NUMBER(name, help) {name, PARAMETER_NUMBER, false, help}
#define SWITCH(name, help) {name, PARAMETER_SWITCH, false, help}
#define LIST(name, help) {name, PARAMETER_LIST, false, help}
#define REPORT_PARAMETER(member, name, placeholder, reports, help) \
    {name, _Generic(placeholder, char *: PARAMETER_TEXT, default: PARAMETER_SWITCH), false, help},

#define SUPPRESSED SWITCH("include-suppressed", "keep the users whom `suppress` leaves out")
#define TAGS TEXT("tags", "tags, keys of `by` tags, patterns with * and NAME=EXPRESSION, with commas between")
#define FROM TEXT("from", "the first instant; or a duration before the clock, such as 7d")

static const parameter ALIAS[] = {TEXT("alias", "users are named by an alias of this kind, such as device"), {0}};
static const parameter USERS[] = {{"ids", PARAMETER_LIST, true, "up to 10,000 user ids"}, {0}};
static const parameter HISTORY[] = {
    NEEDED("tag", "a tag, or one key of a `by` tag"),
    FROM,
    TEXT("to", "the last instant; the clock by default"),
    TEXT("every", "a duration: sample the tag, rather than list its changes"),
    {0}};
static const parameter EVENTS[] = {
    FROM,
    TEXT("to", "where the period ends; this instant is left out"),
    TEXT("limit", "only this many of the latest"),
    SWITCH("newest-first", "reverse the order"),
    {0}};

static const parameter AUDIENCE[] = {
    TEXT("audience", "an audience's name or a condition; everyone by default"), SUPPRESSED, {0}};
static const parameter WHY[] = {NEEDED("audience", "an audience's name or a condition"), {0}};
static const parameter ID_LISTS[] = {
    LIST("ids", "only these users"),
    LIST("exclude-ids", "leave these users out"),
    SWITCH("trust-ids", "take exclude-ids as it is, even if its ids seem to be misspelt"),
    {0}};
static const parameter BREAKDOWN[] = {
    NEEDED("by", "a tag, one key of a `by` tag, or an expression"),
    TEXT("kind", "values, histogram or quantiles; by default whichever suits the tag"),
    NUMBER("buckets", "at most this many, up to 100"),
    {0}};
static const parameter PAGE[] = {
    TAGS,
    NUMBER("limit", "members on a page: 100 by default, 1,000 at most"),
    TEXT("after", "the `next` of the page before"),
    {0}};
static const parameter EXPORT[] = {
    TAGS,
    TEXT("format", "csv, the default, or jsonl"),
    TEXT("order-by", "such as: usage.spend_d desc"),
    TEXT("limit", "only the first of them, such as 10000 or 20%"),
    TEXT("holdout", "the share for a control group, such as 10%; needs a campaign"),
    TEXT("campaign", "the name that decides who is in the control group"),
    {0}};
static const parameter WITH_SUPPRESSED[] = {SUPPRESSED, {0}};
static const parameter CATALOGUE[] = {TAGS, {0}};
static const parameter REPORT[] = {
    TEXT("measure", "trend: what to add up, such as count()"),
    TEXT("funnel", "funnel: its name in the configuration"),
    LIST("ids", "only these users"),
    REPORT_OPTIONS(REPORT_PARAMETER)
    {0}};

#define ROWS "text/csv " TYPE_JSON_LINES
#define PAGE_FILES(path) {"GET", path, .access = ACCESS_PUBLIC, .handle = handle_page}

const route ROUTES[] = {
    {"GET", "/v1/users/{user}", "getUser", "A user's document",
     {ALIAS}, .schema = "Document", .handle = handle_user},
    {"GET", "/v1/users", "getUsers", "Many users' documents, in the order asked; null for one who has none",
     {USERS, ALIAS}, .also_posts = true,
     .schema = "Documents", .needs = USES_VIEW, .queue = QUEUE_LOOKUP, .handle = handle_users},
    {"GET", "/v1/users/{user}/history", "getHistory", "When one of a user's tags changed, and to what",
     {HISTORY, ALIAS}, .schema = "History", .needs = USES_VIEW, .queue = QUEUE_QUERY, .handle = handle_history},
    {"GET", "/v1/users/{user}/events", "getEvents", "A user's timeline",
     {EVENTS, ALIAS}, .schema = "Events", .needs = USES_VIEW, .queue = QUEUE_QUERY, .handle = handle_events},
    {"GET", "/v1/users/{user}/why", "explainMembership", "Why a user is in an audience, or is not",
     {WHY, ALIAS}, .also_posts = true, .schema = "Why", .needs = USES_VIEW, .queue = QUEUE_QUERY, .handle = handle_why},
    {"GET", "/v1/users/{user}/all", "getStored", "Everything that is stored about a user",
     {ALIAS}, .schema = "Stored", .needs = USES_VIEW, .queue = QUEUE_QUERY, .handle = handle_stored},
    {"DELETE", "/v1/users/{user}", "forgetUser", "Erases a user everywhere",
     {ALIAS}, .schema = "Forgotten", .access = ACCESS_WRITE, .needs = USES_WORKSPACE, .queue = QUEUE_WRITE,
     .handle = handle_forget},

    {"GET", "/v1/audience/count", "countAudience", "An audience's exact size",
     {AUDIENCE, ID_LISTS}, .also_posts = true,
     .schema = "Size", .needs = USES_VIEW, .queue = QUEUE_QUERY, .handle = handle_count},
    {"GET", "/v1/audience/breakdown", "breakDownAudience", "An audience by one tag's values or ranges",
     {AUDIENCE, BREAKDOWN}, .also_posts = true,
     .schema = "Breakdown", .needs = USES_VIEW, .queue = QUEUE_QUERY, .handle = handle_breakdown},
    {"GET", "/v1/audience/members", "getMembers", "One page of an audience's members",
     {AUDIENCE, PAGE}, .also_posts = true,
     .schema = "Members", .needs = USES_VIEW, .queue = QUEUE_QUERY, .handle = handle_members},
    {"GET", "/v1/audience/export", "exportAudience", "Every member, as a stream",
     {AUDIENCE, ID_LISTS, EXPORT}, .also_posts = true,
     .replies = ROWS, .needs = USES_VIEW, .queue = QUEUE_EXPORT, .handle = handle_export},
    {"GET", "/v1/audiences", "listAudiences", "The named audiences, with their sizes",
     {WITH_SUPPRESSED}, .schema = "Audiences", .needs = USES_VIEW, .queue = QUEUE_QUERY, .handle = handle_audiences},
    {"GET", "/v1/tags", "listTags", "The catalogue of tags",
     {CATALOGUE}, .schema = "Catalogue", .needs = USES_VIEW, .queue = QUEUE_QUERY, .handle = handle_tags},

    {"GET", "/v1/reports/{report}", "getReport", "The trend, funnel, retention or paths report",
     {REPORT}, .also_posts = true,
     .schema = "Report", .needs = USES_VIEW, .queue = QUEUE_REPORT, .handle = handle_report},
    {"GET", "/v1/reports/{report}/export", "exportReportUsers",
     "The users of a funnel step, a drop-off or a retention cell, as an export",
     {EXPORT, REPORT}, .also_posts = true,
     .replies = ROWS, .needs = USES_VIEW, .queue = QUEUE_EXPORT, .handle = handle_export},

    {"POST", "/v1/sources/{source}", "postBatch", "Adds a batch of events or tags; safe to send again",
     .accepts = ROWS, .schema = "Summary", .access = ACCESS_WRITE, .needs = USES_WORKSPACE, .queue = QUEUE_WRITE,
     .handle = handle_batch},
    {"GET", "/v1/project", "getProject", "The name, zone, clock, sources, funnels, tags and audiences",
     .schema = "Project", .needs = USES_VIEW, .queue = QUEUE_QUERY, .handle = handle_project},
    {"GET", "/v1/status", "getStatus", "Backlog and freshness",
     .schema = "Status", .needs = USES_WORKSPACE, .queue = QUEUE_MONITOR, .handle = handle_status},
    {"GET", "/metrics", "getMetrics", "Metrics for Prometheus",
     .replies = "text/plain", .needs = USES_WORKSPACE, .queue = QUEUE_MONITOR, .handle = handle_metrics},
    {"GET", "/healthz", "getHealth", "Whether Redis answers, which is all that look-ups and posts need",
     .schema = "Health", .access = ACCESS_PUBLIC, .needs = USES_WORKSPACE, .queue = QUEUE_LOOKUP,
     .handle = handle_health},
    {"GET", "/v1/openapi.json", "getOpenApi", "This document",
     .schema = "OpenApi", .access = ACCESS_PUBLIC, .handle = handle_openapi},

    PAGE_FILES("/"),
    PAGE_FILES("/lib/{file}"),
    PAGE_FILES("/views/{file}"),
    PAGE_FILES("/styles/{file}"),
    {0},
};
/* clang-format on */
