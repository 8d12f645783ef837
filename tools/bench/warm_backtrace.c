/* The first call of backtrace loads libgcc_s, which a linked-in walker must not do in each walk. */
#include <execinfo.h>

__attribute__((constructor)) static void warm_up(void)
{
    void *pcs[4];
    backtrace(pcs, 4);
}
