/* An ELF's DWARF, read through libdw from memory alone. */
#pragma once

#include "sim/debug/symbols.h"

struct debug_info;

/* Returns NULL if the ELF has no DWARF that can be used. The bytes are as for symbols_open. */
struct debug_info *debug_info_open(const uint8_t *bytes, size_t size);
void debug_info_close(struct debug_info *info);

/* Fills in what it knows of the innermost function, inlined or not, and of the line. */
void debug_info_locate(struct debug_info *info, uint32_t address, struct source_location *location);
