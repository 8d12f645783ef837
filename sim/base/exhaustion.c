#include "base/exhaustion.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>
#include <walkcheck/walkcheck.h>

static void (*last_resort)(void);

struct wk_shortage wk_memory_shortage(void)
{
    struct rlimit space;
    struct rlimit data;
    getrlimit(RLIMIT_AS, &space);
    getrlimit(RLIMIT_DATA, &data);
    const bool is_data = data.rlim_cur < space.rlim_cur;
    const rlim_t limit = is_data ? data.rlim_cur : space.rlim_cur;
    struct wk_shortage shortage = {limit != RLIM_INFINITY, "out of memory"};
    if (shortage.is_limited)
        snprintf(shortage.text, sizeof shortage.text,
                 "out of address space under `ulimit -%c %" PRIu64
                 "`: the emulator reserves several GB, though it uses little of them; lift that "
                 "limit",
                 is_data ? 'd' : 'v', (uint64_t)limit / 1024);
    return shortage;
}

void wk_out_of_memory(void)
{
    if (last_resort)
        last_resort();
    fprintf(stderr, "walkcheck: %s\n", wk_memory_shortage().text);
    _exit(WK_STATUS_INCOMPLETE);
}

void wk_on_out_of_memory(void (*handler)(void))
{
    last_resort = handler;
}

void wk_require_address_space(size_t size)
{
    void *trial = mmap(NULL, size, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (trial == MAP_FAILED)
        wk_out_of_memory();
    munmap(trial, size);
}
