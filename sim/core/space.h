/*
 * The address space: one reservation of host addresses, of which only touched pages cost memory.
 *
 *     | feedback | CPU scratch | state arena | access maps | the guest's 4 GiB |
 *                              ^ base
 *
 * Everything lies at a fixed distance from the base, so compiled code reaches all of it from one
 * host register. An access map has an entry for each 32-byte granule of guest addresses: how many
 * bytes from the granule's start may be read, and written, directly. Entries start at 0, so the
 * first access to a page goes the slow way, which opens the page. That one check stands for the
 * memory map, the MPU, copy-on-write, dirty marks and the watches on translated code and RTT.
 * What may be written may be read too, so one look can serve loads and stores alike.
 */
#pragma once

#include "sim/core/base.h"

struct machine;

enum {
    SPACE_CPU_SCRATCH_BYTES = 64 * KIB,
    SPACE_FEEDBACK_BYTES = 128 * KIB,
    SPACE_SCRATCH_BYTES = SPACE_FEEDBACK_BYTES + SPACE_CPU_SCRATCH_BYTES,
    SPACE_ARENA_BYTES = 256 * KIB,
    SPACE_GRANULE_SHIFT = 5,
    SPACE_GRANULE_BYTES = 1 << SPACE_GRANULE_SHIFT,
    SPACE_MAP_COUNT = 2, /* one for each privilege level */
    /* Zeros around each map, where a sum that leaves the 32 bits of an address is looked up. */
    SPACE_MAP_MARGIN_BYTES = 64 * KIB,
    SPACE_MAP_BYTES = (2 << (32 - SPACE_GRANULE_SHIFT)) + SPACE_MAP_MARGIN_BYTES,
    SPACE_MAPS_OFFSET = SPACE_ARENA_BYTES + SPACE_MAP_MARGIN_BYTES,
    SPACE_GUEST_OFFSET = SPACE_MAPS_OFFSET + SPACE_MAP_COUNT * SPACE_MAP_BYTES,
};

/* Reserves the space for the memories of `chip`, and returns its base, or NULL. The scratch area
 * and the arena start as zeros. */
struct chip;
uint8_t *space_create(const struct chip *chip);
void space_destroy(uint8_t *base);

/* Where the guest's bytes lie if they may be accessed directly, else NULL. */
static inline uint8_t *space_direct(uint8_t *base, unsigned map, bool write, uint32_t address,
                                    unsigned size)
{
    const uint8_t *entries = base + SPACE_MAPS_OFFSET + (size_t)map * SPACE_MAP_BYTES;
    unsigned reach = entries[(size_t)(address >> SPACE_GRANULE_SHIFT) * 2 + write];
    if (address % SPACE_GRANULE_BYTES + size > reach) {
        return NULL;
    }
    return base + SPACE_GUEST_OFFSET + address;
}

/* Opens the page of `address`, if it is memory, as far as the CPU's `may_access` allows. */
void space_open(struct machine *m, unsigned map, bool write, uint32_t address);

/* Closes every page that overlaps the addresses from `first` to `last`. */
void space_close(struct machine *m, uint32_t first, uint32_t last);
