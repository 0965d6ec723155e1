#include "sync/base/memory.h"

#include <glib.h>
#include <unistd.h>

uint64_t machine_memory_bytes(void)
{
    static const char *const LIMITS[] = {"/sys/fs/cgroup/memory.max",
                                         "/sys/fs/cgroup/memory/memory.limit_in_bytes"};
    uint64_t bytes = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE);
    for (size_t i = 0; i < G_N_ELEMENTS(LIMITS); i++) {
        g_autofree char *text = NULL;
        const uint64_t limit =
            g_file_get_contents(LIMITS[i], &text, NULL, NULL) ? g_ascii_strtoull(text, NULL, 10) : 0;
        bytes = limit ? MIN(bytes, limit) : bytes;
    }
    return bytes;
}
