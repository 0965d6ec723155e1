/* All that a connection is told. Its `name` and `directory` are those of the configuration. */
#pragma once

#include <stdbool.h>

/* Secrets are never here, only the names of their files. Paths are as written. NULL when not given. */
typedef struct {
    const char *name, *directory;
    const char *url;
    const char *user, *password_file, *ca_file, *cert_file, *key_file;
    bool is_volatile; /* `volatile: true`: the input can always be read again */
} redis_config;

typedef struct {
    const char *name, *directory;
    const char *const *urls; /* NULL-terminated, at least one */
    const char *user, *password_file, *api_key_file, *token_file, *ca_file, *cert_file, *key_file;
    const char *aws_region; /* requests are signed for it */
    int shards, replicas;   /* -1 leaves them to the engine */
} engine_config;
