#include "sync/source/libarchive.h"

#include <dlfcn.h>
#include <pthread.h>

struct libarchive libarchive;
static ts_error failure;

static void *find(void *library, const char *name)
{
    void *function = library ? dlsym(library, name) : NULL;
    if (!function && failure.status == TS_OK) {
        error_describe(&failure, TS_ERR_SYSTEM, "cannot load libarchive");
        error_cause(&failure, "%s", dlerror());
        error_hint(&failure, "install it; Debian's package is libarchive13");
    }
    return function;
}

static void load(void)
{
    void *library = dlopen("libarchive.so.13", RTLD_LAZY);
#define FIND(name) libarchive.name = find(library, "archive_" #name);
    LIBARCHIVE_FUNCTIONS(FIND)
}

ts_status libarchive_load(ts_error *err)
{
    static pthread_once_t loaded = PTHREAD_ONCE_INIT;
    pthread_once(&loaded, load);
    if (failure.status != TS_OK)
        *err = failure;
    return failure.status;
}
