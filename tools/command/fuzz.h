#ifndef WK_COMMAND_FUZZ_H
#define WK_COMMAND_FUZZ_H

#include "command.h"

/* `merge`, for reports of `fuzz`. `shards` is from wk_load_shards. */
enum wk_status fuzz_merge(const struct invocation *invocation, const json_t *shards);

#endif
