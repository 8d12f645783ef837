#ifndef WK_BASE_FILE_H
#define WK_BASE_FILE_H

#include "base/error.h"

#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

/* The caller frees the result, which has a NUL after its `*size` bytes. NULL on failure, as for a
 * file of more than `limit` bytes. */
uint8_t *wk_read_file(const char *path, size_t limit, size_t *size, struct wk_error *error);

/* Replaces the file whole or not at all, and keeps its mode. `mode` is for a new one, as in
 * open(2). A device, a pipe, or a name for an open descriptor such as /dev/stdout, is written in
 * place. */
bool wk_write_file(const char *path, const void *bytes, size_t size, mode_t mode,
                   struct wk_error *error);

/* Writes everything, through interruptions. False leaves the cause in errno. */
bool wk_write_all(int descriptor, const void *bytes, size_t size);

#endif
