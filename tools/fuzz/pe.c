/* The loader of PE files and COFF objects, and the reader of .pdata. */
#include "foreign.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    read_foreign(bytes, size, &wk_pdata_format);
    return 0;
}
