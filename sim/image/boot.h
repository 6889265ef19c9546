/* Where a chip starts, given what its images hold. */
#pragma once

#include "sim/image/image.h"
#include "sim/image/plan.h"

/* Sets the machine's boot address if the chip's own is left blank, and says so in `notice`. The
 * plan has been finished and programmed, RAM included. */
void boot_choose_address(const struct plan *plan, struct image_notice *notice);
