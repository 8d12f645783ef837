/* The loader of Mach-O files, and the reader of compact unwind. */
#include "foreign.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    read_foreign(bytes, size, &wk_compact_format);
    return 0;
}
