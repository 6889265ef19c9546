/* What the other blocks ask of PPI. */
#pragma once

#include "sim/core/device.h"

/* A bit for each enabled channel that waits for the event at `address`. */
uint32_t nrf_ppi_channels(const struct device *ppi, uint32_t address);
