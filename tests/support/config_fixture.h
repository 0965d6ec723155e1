/* Configurations for unit tests. Each call fails the running test on a mistake. */
#pragma once

#include "mapping/config/config.h"
#include "mapping/model/names/compile.h"

/* Parses YAML as "tagsync.yaml" in the directory "/". The caller frees it, as with g_autoptr(config). */
config *config_fixture(const char *yaml);
/* The index of a tag in c->definitions->tags. */
size_t config_fixture_tag(const config *c, const char *name);
/* Fails unless the error's message and hint contain these. */
void assert_error_says(const ts_error *err, const char *message, const char *hint);
/* Aborts, also in a fuzzer, unless c->definitions give the same definitions, signatures and tags again. */
void assert_definitions_rebuild(const config *c);
