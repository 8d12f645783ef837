/* What libFuzzer, and AFL++'s driver for it, call. */
#ifndef WK_TOOLS_FUZZ_TARGET_H
#define WK_TOOLS_FUZZ_TARGET_H

#include <stddef.h>
#include <stdint.h>

// NOLINTBEGIN(readability-identifier-naming)
__attribute__((visibility("default"))) int LLVMFuzzerInitialize(int *count, char ***arguments);
__attribute__((visibility("default"))) int LLVMFuzzerTestOneInput(const uint8_t *bytes,
                                                                  size_t size);
// NOLINTEND(readability-identifier-naming)

#endif
