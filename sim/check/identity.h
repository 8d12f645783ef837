/* Which function a finding is in, beyond its name. */
#ifndef WK_CHECK_IDENTITY_H
#define WK_CHECK_IDENTITY_H

#include "machine/machine.h"

#include <walkcheck/result.h>

/* Fills in `origin`, `which`, `file`, `entry_size` and `bare_name`, from `address` and its place.
 */
void wk_identify(const struct wk_launch *launch, struct wk_machine *machine,
                 const struct wk_place *place, struct wk_finding *finding);

#endif
