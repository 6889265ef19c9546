/*
 * Finds the vector table of a Cortex-M application that was linked to follow a bootloader, or to
 * run from RAM, and was loaded alone. The table need not come first (a signed image begins with a
 * header), and HEX has no symbols, so it is recognised by its first two words.
 */
#include "sim/image/boot.h"

#include <inttypes.h>
#include <stdio.h>

#include "sim/core/machine.h"

enum {
    TABLE_ALIGNMENT = 128, /* the least that VTOR allows */
    THUMB_BIT = 1,
    WORD_BYTES = 4,
};

static bool is_stack_top(struct machine *m, uint32_t address)
{
    uint32_t offset = 0;
    const struct memory *memory = memory_find(m, address - WORD_BYTES, &offset);
    return memory && memory->config->kind == MEMORY_RAM;
}

static bool is_handler(struct machine *m, uint32_t address)
{
    uint32_t offset = 0;
    const struct memory *memory = memory_find(m, address, &offset);
    return (address & THUMB_BIT) && memory && !memory->config->no_execute;
}

static bool holds_table(struct memory *memory, uint32_t offset)
{
    struct {
        uint32_t stack;
        uint32_t reset;
    } table;
    if (offset + sizeof(table) > memory->config->size) {
        return false;
    }
    memory_read(memory, offset, &table, sizeof(table));
    return is_stack_top(memory->machine, table.stack) && is_handler(memory->machine, table.reset);
}

/* The first table in the boot flash, or else in RAM. */
static bool find_table(const struct plan *plan, uint32_t *address)
{
    for (size_t i = 0; i < plan->count; i++) {
        const struct piece *piece = &plan->pieces[i];
        const struct memory_config *config = piece->memory->config;
        if (piece->memory != plan->machine->memories && config->kind != MEMORY_RAM) {
            continue;
        }
        uint32_t offset = (piece->offset + TABLE_ALIGNMENT - 1) / TABLE_ALIGNMENT * TABLE_ALIGNMENT;
        for (; offset < piece->offset + piece->size; offset += TABLE_ALIGNMENT) {
            if (holds_table(piece->memory, offset)) {
                *address = config->base + offset;
                return true;
            }
        }
    }
    return false;
}

/* An image that was padded from the flash's base with erased bytes leaves it just as blank. */
static bool is_blank(const struct memory *flash)
{
    uint8_t vectors[2 * WORD_BYTES];
    memory_read(flash, 0, vectors, sizeof(vectors));
    for (size_t i = 0; i < sizeof(vectors); i++) {
        if (vectors[i] != flash->config->blank) {
            return false;
        }
    }
    return true;
}

void boot_choose_address(const struct plan *plan, struct image_notice *notice)
{
    struct machine *m = plan->machine;
    const struct memory *flash = &m->memories[0];
    if (!is_blank(flash)) {
        return;
    }
    uint32_t address = 0;
    if (!find_table(plan, &address)) {
        snprintf(notice->message, sizeof(notice->message),
                 "nothing is programmed at 0x%08" PRIx32 ", where the chip boots, and no vector "
                 "table was found elsewhere: the chip will fault at once",
                 flash->config->base);
        return;
    }
    m->state->has_boot_address = true;
    m->state->boot_address = address;
    snprintf(notice->message, sizeof(notice->message),
             "starting from the vector table at 0x%08" PRIx32 ", as nothing is programmed at "
             "0x%08" PRIx32 "; a real board needs a bootloader or a debugger to get there",
             address, flash->config->base);
}
