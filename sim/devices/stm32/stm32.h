/* The device models of ST's STM32 families. */
#pragma once

#include "sim/core/device.h"
