/* The core's slow way to memory: alignment, protection, bit-banding and the bus. */
#include <assert.h>
#include <string.h>

#include "sim/core/bus.h"
#include "sim/core/routes.h"
#include "sim/core/space.h"
#include "sim/cpu/arm/status.h"

enum {
    BIT_BAND_ALIAS = 0x02000000,  /* from the start of the SRAM or the peripheral region */
    BIT_BAND_OFFSET = 0x01ffffff, /* in the alias: a word for each bit */
    ITM_BYTES = 0x1000,           /* at the start of the private bus, and open to all */
};

struct accessor arm_accessor(const struct cortex_m *cpu)
{
    return (struct accessor){arm_is_privileged(cpu), arm_is_above_faults(cpu)};
}

uint32_t arm_find_bit(const struct cortex_m *cpu, uint32_t *address, unsigned size)
{
    uint32_t region = *address & ~(uint32_t)BIT_BAND_OFFSET;
    if (!cpu->config->has_bit_band ||
        (region != 0x20000000 + BIT_BAND_ALIAS && region != 0x40000000 + BIT_BAND_ALIAS)) {
        return 0;
    }
    uint32_t bit_number = (*address & BIT_BAND_OFFSET) / 4;
    *address = region - BIT_BAND_ALIAS + ((bit_number / 8) & ~(size - 1));
    return 1U << bit_number % (8 * size);
}

static bool bus_access(struct cortex_m *cpu, bool write, uint32_t address, unsigned size,
                       uint32_t *value)
{
    if (!write) {
        return bus_read(cpu->machine, address, size, value);
    }
    executor_note_store(&cpu->executor, address);
    return bus_write(cpu->machine, address, size, *value & (UINT32_MAX >> (32 - 8 * size)));
}

/* The core reads the unit that holds the bit, at the size of the access, and writes it back. */
static bool bit_band_access(struct cortex_m *cpu, bool write, uint32_t address, unsigned size,
                            uint32_t bit, uint32_t *value)
{
    uint32_t unit = 0;
    if (!bus_access(cpu, false, address, size, &unit)) {
        return false;
    }
    if (!write) {
        *value = (unit & bit) != 0;
        return true;
    }
    unit = (*value & 1) != 0 ? unit | bit : unit & ~bit;
    return bus_access(cpu, true, address, size, &unit);
}

static bool is_privileged_only(const struct cortex_m *cpu, uint32_t address)
{
    if (address == SCB_STIR_ADDRESS && (cpu->scb->CCR & CCR_USERSETMPEND) != 0) {
        return false;
    }
    return arm_on_private_bus(address) && address >= PRIVATE_BUS_BASE + ITM_BYTES;
}

static bool is_permitted(const struct cortex_m *cpu, struct accessor who, bool write,
                         uint32_t address)
{
    return !mpu_is_on(cpu, who.above_faults) ||
           mpu_allows(cpu, true, who.privileged, write ? MPU_WRITE : MPU_READ, address);
}

static unsigned map_of(const struct cortex_m *cpu, struct accessor who)
{
    return arm_map(cpu, who.privileged);
}

static enum access_result aligned_access(struct cortex_m *cpu, struct accessor who, bool write,
                                         uint32_t address, unsigned size, uint32_t *value)
{
    if (!is_permitted(cpu, who, write, address)) {
        return ACCESS_DENIED;
    }
    if (!who.privileged && is_privileged_only(cpu, address)) {
        return ACCESS_BUS_ERROR;
    }
    uint32_t bit = arm_find_bit(cpu, &address, size);
    if (bit != 0) {
        return bit_band_access(cpu, write, address, size, bit, value) ? ACCESS_DONE
                                                                      : ACCESS_BUS_ERROR;
    }
    if (!bus_access(cpu, write, address, size, value)) {
        return ACCESS_BUS_ERROR;
    }
    space_open(cpu->machine, map_of(cpu, who), write, address);
    return ACCESS_DONE;
}

/* An unaligned access is made in aligned pieces. */
OUT_OF_LINE static bool instruction_access(struct cortex_m *cpu, bool write, uint32_t address,
                                           unsigned access, uint32_t *value)
{
    unsigned size = access & IR_ACCESS_SIZE;
    assert(size <= 4);
    if ((access & IR_ACCESS_MUST_ALIGN) != 0 && (address & (size - 1)) != 0) {
        return arm_fault(cpu, FAULT_UNALIGNED, address);
    }
    struct accessor who = arm_accessor(cpu);
    who.privileged &= (access & IR_ACCESS_INDIRECT) == 0;

    uint32_t loaded = 0;
    for (unsigned done = 0; done < size;) {
        unsigned piece_size = 4;
        while (piece_size > size - done || (address + done) % piece_size != 0) {
            piece_size /= 2;
        }
        uint32_t piece = *value >> 8 * done;
        enum access_result result =
            aligned_access(cpu, who, write, address + done, piece_size, &piece);
        if (result == ACCESS_DENIED) {
            stacks_note_fault(cpu->machine, cpu->core->r[13], address + done);
            return arm_fault(cpu, FAULT_DACCVIOL, address + done);
        }
        if (result == ACCESS_BUS_ERROR) {
            if (!who.above_faults || (cpu->scb->CCR & CCR_BFHFNMIGN) == 0) {
                return arm_fault(cpu, FAULT_PRECISERR, address);
            }
            arm_record_fault(cpu, FAULT_PRECISERR, address);
            piece = 0;
        }
        loaded |= piece << 8 * done;
        done += piece_size;
    }
    *value = loaded;
    return true;
}

/* Whether the access is one piece, and the core has no objection to it. */
static inline bool is_plain(const struct cortex_m *cpu, bool write, uint32_t address,
                            unsigned access)
{
    if ((address & ((access & IR_ACCESS_SIZE) - 1)) != 0 || (access & IR_ACCESS_INDIRECT) != 0 ||
        (!arm_is_privileged(cpu) && arm_on_private_bus(address))) {
        return false;
    }
    return !mpu_is_on(cpu, false) || is_permitted(cpu, arm_accessor(cpu), write, address);
}

/* Open memory comes here too, while the run loop looks for a loop. */
static inline uint8_t *open_bytes(const struct executor *x, bool write, uint32_t address,
                                  unsigned size)
{
    unsigned map = (x->context & IR_MODE_SECOND_MAP) != 0;
    return x->machine->watch.active ? space_direct(x->machine->space, map, write, address, size)
                                    : NULL;
}

OUT_OF_LINE static bool load_slowly(struct executor *x, uint32_t address, unsigned access,
                                    uint32_t *value)
{
    struct cortex_m *cpu = cortex_m_of(x);
    unsigned size = access & IR_ACCESS_SIZE;
    if (is_plain(cpu, false, address, access)) {
        const uint8_t *bytes = open_bytes(x, false, address & ~3U, sizeof(*value));
        if (bytes != NULL) {
            memcpy(value, bytes, sizeof(*value));
            *value = *value >> 8 * (address & 3) & UINT32_MAX >> (32 - 8 * size);
            return true;
        }
        if (bus_read_known_register(x->machine, address, size, value)) {
            return true;
        }
    }
    return instruction_access(cpu, false, address, access, value);
}

OUT_OF_LINE static bool store_slowly(struct executor *x, uint32_t address, unsigned access,
                                     uint32_t value)
{
    struct cortex_m *cpu = cortex_m_of(x);
    unsigned size = access & IR_ACCESS_SIZE;
    if (is_plain(cpu, true, address, access)) {
        uint8_t *bytes = open_bytes(x, true, address, size);
        if (bytes != NULL) {
            executor_note_store(x, address);
            memcpy(bytes, &value, size);
            return true;
        }
        if (bus_write_known_register(x->machine, address, size, value)) {
            return true;
        }
    }
    return instruction_access(cpu, true, address, access, &value);
}

/* Nearly every access to a register is an aligned word, with privilege. */
static inline bool is_privileged_word(const struct executor *x, uint32_t address, unsigned access)
{
    return (access & (IR_ACCESS_SIZE | IR_ACCESS_INDIRECT)) == sizeof(uint32_t) &&
           address % sizeof(uint32_t) == 0 && (x->context & MODE_UNPRIVILEGED) == 0;
}

/* As route_for_word, for such an access with the MPU off. */
static IN_LINE struct device *device_of_word(struct executor *x, uint32_t address, unsigned access,
                                             struct register_route *route)
{
    const struct cortex_m *cpu = cortex_m_of(x);
    if (!is_privileged_word(x, address, access) || mpu_is_on(cpu, false)) {
        return NULL;
    }
    return route_for_word(x->machine, address, route);
}

bool arm_load(struct executor *x, uint32_t address, unsigned access, uint32_t *value)
{
    struct register_route route;
    struct device *dev = device_of_word(x, address, access, &route);
    if (dev == NULL) {
        return load_slowly(x, address, access, value);
    }
    *value = register_read(dev, &route, UINT32_MAX);
    return true;
}

OUT_OF_LINE bool arm_store_anywhere(struct executor *x, uint32_t address, unsigned access,
                                    uint32_t value)
{
    struct register_route route;
    struct device *dev = device_of_word(x, address, access, &route);
    if (dev == NULL) {
        return store_slowly(x, address, access, value);
    }
    register_write(dev, &route, UINT32_MAX, value);
    return true;
}

bool arm_store(struct executor *x, uint32_t address, unsigned access, uint32_t value)
{
    /* Only with the JIT, so that whatever compares the engines compares the two ways. */
    if (arm_on_private_bus(address) && is_privileged_word(x, address, access) && x->jit != NULL) {
        return arm_store_to_core(cortex_m_of(x), address, value);
    }
    return arm_store_anywhere(x, address, access, value);
}

static enum access_result stack_access(struct cortex_m *cpu, struct accessor who, bool write,
                                       uint32_t address, uint32_t *word)
{
    uint32_t offset = 0;
    if (memory_find(cpu->machine, address, &offset) == NULL) {
        return is_permitted(cpu, who, write, address) ? ACCESS_BUS_ERROR : ACCESS_DENIED;
    }
    return aligned_access(cpu, who, write, address, 4, word);
}

enum access_result arm_stack_read(struct cortex_m *cpu, struct accessor who, uint32_t address,
                                  uint32_t *words, unsigned count)
{
    const uint8_t *bytes =
        space_direct(cpu->machine->space, map_of(cpu, who), false, address, 4 * count);
    if (bytes != NULL) {
        memcpy(words, bytes, count * sizeof(*words));
        return ACCESS_DONE;
    }
    enum access_result result = ACCESS_DONE;
    for (unsigned i = 0; i < count && result == ACCESS_DONE; i++) {
        result = stack_access(cpu, who, false, address + 4 * i, &words[i]);
    }
    return result;
}

enum access_result arm_stack_write(struct cortex_m *cpu, struct accessor who, uint32_t address,
                                   const uint32_t *words, unsigned count)
{
    uint8_t *bytes = space_direct(cpu->machine->space, map_of(cpu, who), true, address, 4 * count);
    if (bytes != NULL) {
        memcpy(bytes, words, count * sizeof(*words));
        return ACCESS_DONE;
    }
    enum access_result result = ACCESS_DONE;
    for (unsigned i = 0; i < count && result == ACCESS_DONE; i++) {
        uint32_t word = words[i];
        result = stack_access(cpu, who, true, address + 4 * i, &word);
    }
    return result;
}
