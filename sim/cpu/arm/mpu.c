/* The MPU (ARMv7-M Architecture Reference Manual, B3.5). Memory types and caching are stored but
 * have no effect. */
#include "sim/cpu/arm/mpu.h"

#include "sim/core/space.h"

#include <string.h>

enum {
    CTRL_ENABLE = 1 << 0,
    CTRL_HFNMIENA = 1 << 1,
    CTRL_PRIVDEFENA = 1 << 2,

    RBAR_REGION = 0xf,
    RBAR_VALID = 1 << 4,
    RBAR_ADDR = 0xffffffe0,

    RASR_ENABLE = 1 << 0,
    RASR_SIZE = 0x1f << 1,
    RASR_SRD = 0xff << 8,
    RASR_AP = 7 << 24,
    RASR_XN = 1 << 28,
    RASR_WRITABLE = 0x173fff3f,

    MIN_SIZE_LOG2 = 5,
    MIN_SUBREGION_SIZE_LOG2 = 8, /* of a region that has subregions */
};

/* RBAR and RASR each have three aliases. */
#define STATE(REG, REGS, VAR, VARS)                                            \
    REG(TYPE, 0x00, .peek = peek_type)                                         \
    REG(CTRL, 0x04, .written = write_ctrl)                                     \
    REG(RNR, 0x08, .written = write_rnr)                                       \
    REGS(RBAR, 0x0c, 4, .stride = 8, .peek = peek_rbar, .written = write_rbar) \
    REGS(RASR, 0x10, 4, .stride = 8, .peek = peek_rasr, .written = write_rasr) \
    VARS(uint32_t, bases, MPU_MAX_REGIONS)                                     \
    VARS(uint32_t, attributes, MPU_MAX_REGIONS)
DEVICE_STATE(mpu_state, STATE);

/* Regions below the smallest size are unpredictable; here they have the smallest. */
static unsigned size_log2(uint32_t attributes)
{
    unsigned size = field_get(attributes, RASR_SIZE) + 1;
    return size < MIN_SIZE_LOG2 ? MIN_SIZE_LOG2 : size;
}

static uint32_t offset_mask(uint32_t attributes)
{
    return UINT32_MAX >> (32 - size_log2(attributes));
}

static bool region_holds(uint32_t base, uint32_t attributes, uint32_t address)
{
    if ((attributes & RASR_ENABLE) == 0 || ((address ^ base) & ~offset_mask(attributes)) != 0) {
        return false;
    }
    unsigned size = size_log2(attributes);
    unsigned subregion = address >> (size - 3) & 7;
    return size < MIN_SUBREGION_SIZE_LOG2 ||
           (field_get(attributes, RASR_SRD) >> subregion & 1) == 0;
}

static bool region_allows(uint32_t attributes, bool privileged, enum mpu_right right)
{
    /* A bit for each value of AP that grants the access. */
    enum {
        PRIVILEGED_READ = 0xee,
        PRIVILEGED_WRITE = 0x0e,
        USER_READ = 0xcc,
        USER_WRITE = 0x08,
    };
    unsigned readers = privileged ? PRIVILEGED_READ : USER_READ;
    unsigned writers = privileged ? PRIVILEGED_WRITE : USER_WRITE;
    unsigned granted = right == MPU_WRITE ? writers : readers;
    if (right == MPU_EXECUTE && (attributes & RASR_XN) != 0) {
        return false;
    }
    return (granted >> field_get(attributes, RASR_AP) & 1) != 0;
}

static bool default_map_allows(enum mpu_right right, uint32_t address)
{
    bool is_peripheral = (address >= 0x40000000 && address < 0x60000000) || address >= 0xa0000000;
    return right != MPU_EXECUTE || !is_peripheral;
}

_Static_assert(CTRL_ENABLE == (int)MPU_ENABLED && CTRL_HFNMIENA == (int)MPU_ENABLED_ABOVE_FAULTS,
               "mpu.h names the same bits");

const uint32_t *mpu_control_of(const struct mpu_state *mpu)
{
    return &mpu->CTRL;
}

bool mpu_allows(const struct cortex_m *cpu, bool on, bool privileged, enum mpu_right right,
                uint32_t address)
{
    const struct mpu_state *mpu = cpu->mpu;
    bool system_fetch = right == MPU_EXECUTE && address >= PRIVATE_BUS_BASE;
    if (!on || arm_on_private_bus(address) || system_fetch) {
        return default_map_allows(right, address);
    }
    for (unsigned region = MPU_MAX_REGIONS; region-- > 0;) {
        if (region_holds(mpu->bases[region], mpu->attributes[region], address)) {
            return region_allows(mpu->attributes[region], privileged, right);
        }
    }
    return privileged && (mpu->CTRL & CTRL_PRIVDEFENA) != 0 && default_map_allows(right, address);
}

static unsigned region_count(const struct device *dev)
{
    const struct cortex_m_config *config = dev->config->parameters;
    return config->mpu_regions;
}

static void check_code(struct cortex_m *cpu)
{
    struct address_span *span = &cpu->unchecked_code;
    if ((cpu->mpu->CTRL & CTRL_ENABLE) != 0 && span->is_set) {
        span->is_set = false;
        executor_protection_changed(&cpu->executor, span->first, span->last);
    }
}

/* Code is translated apart for a disabled MPU. The rest waits to be checked until it is enabled, by
 * when firmware that starts again has given it its rights back. */
void mpu_doubt_code(struct cortex_m *cpu, uint32_t first, uint32_t last)
{
    struct address_span *span = &cpu->unchecked_code;
    span->first = span->is_set && span->first < first ? span->first : first;
    span->last = span->is_set && span->last > last ? span->last : last;
    span->is_set = true;
    cpu->executor.recheck = true;
    check_code(cpu);
}

/* What was derived from the rights of a region's addresses no longer holds. */
static void forget_region(struct device *dev, uint32_t base, uint32_t attributes)
{
    if ((attributes & RASR_ENABLE) != 0) {
        uint32_t first = base & ~offset_mask(attributes);
        uint32_t last = base | offset_mask(attributes);
        space_close(dev->machine, first, last);
        mpu_doubt_code(dev->machine->cpu, first, last);
    }
}

void mpu_before_restore(struct cortex_m *cpu)
{
    struct mpu_settings *old = &cpu->replaced_mpu;
    old->control = cpu->mpu->CTRL;
    memcpy(old->bases, cpu->mpu->bases, sizeof(old->bases));
    memcpy(old->attributes, cpu->mpu->attributes, sizeof(old->attributes));
}

void mpu_restored(struct cortex_m *cpu)
{
    const struct mpu_settings *old = &cpu->replaced_mpu;
    const struct mpu_state *mpu = cpu->mpu;
    if (mpu->CTRL != old->control) {
        space_close(cpu->machine, 0, UINT32_MAX);
        mpu_doubt_code(cpu, 0, UINT32_MAX);
        return;
    }
    for (unsigned i = 0; i < MPU_MAX_REGIONS; i++) {
        if (mpu->bases[i] != old->bases[i] || mpu->attributes[i] != old->attributes[i]) {
            forget_region(cpu->device, old->bases[i], old->attributes[i]);
            forget_region(cpu->device, mpu->bases[i], mpu->attributes[i]);
        }
    }
}

static void set_region(struct device *dev, uint32_t base, uint32_t attributes)
{
    struct mpu_state *mpu = dev->state;
    unsigned region = mpu->RNR % MPU_MAX_REGIONS;
    uint32_t old_base = mpu->bases[region];
    uint32_t old_attributes = mpu->attributes[region];
    if (region_count(dev) == 0 || (base == old_base && attributes == old_attributes)) {
        return;
    }
    mpu->bases[region] = base;
    mpu->attributes[region] = attributes;
    forget_region(dev, old_base, old_attributes);
    forget_region(dev, base, attributes);
}

static uint32_t peek_type(const struct device *dev, unsigned index)
{
    (void)index;
    return region_count(dev) << 8;
}

static void write_ctrl(struct device *dev, const struct reg_access *access)
{
    struct mpu_state *mpu = dev->state;
    if (region_count(dev) == 0) {
        return;
    }
    mpu->CTRL = register_merge(mpu->CTRL, access) & (CTRL_ENABLE | CTRL_HFNMIENA | CTRL_PRIVDEFENA);
    if ((mpu->CTRL & CTRL_ENABLE) != 0 && mpu->CTRL != access->old) {
        space_close(dev->machine, 0, UINT32_MAX);
    }
    /* Without the background region, code may lose its rights. */
    if ((mpu->CTRL & (CTRL_ENABLE | CTRL_PRIVDEFENA)) == CTRL_ENABLE) {
        mpu_doubt_code(dev->machine->cpu, 0, UINT32_MAX);
    }
    check_code(dev->machine->cpu);
}

static void write_rnr(struct device *dev, const struct reg_access *access)
{
    struct mpu_state *mpu = dev->state;
    uint32_t region = register_merge(mpu->RNR, access) & 0xff;
    if (region < region_count(dev)) {
        mpu->RNR = region;
    }
}

static uint32_t peek_rbar(const struct device *dev, unsigned index)
{
    (void)index;
    const struct mpu_state *mpu = dev->state;
    return mpu->bases[mpu->RNR % MPU_MAX_REGIONS] | mpu->RNR;
}

static uint32_t peek_rasr(const struct device *dev, unsigned index)
{
    (void)index;
    const struct mpu_state *mpu = dev->state;
    return mpu->attributes[mpu->RNR % MPU_MAX_REGIONS];
}

static void write_rbar(struct device *dev, const struct reg_access *access)
{
    struct mpu_state *mpu = dev->state;
    if ((access->value & RBAR_VALID) != 0) {
        if ((access->value & RBAR_REGION) >= region_count(dev)) {
            return;
        }
        mpu->RNR = access->value & RBAR_REGION;
    }
    set_region(dev, register_merge(peek_rbar(dev, 0), access) & RBAR_ADDR, peek_rasr(dev, 0));
}

static void write_rasr(struct device *dev, const struct reg_access *access)
{
    set_region(dev, peek_rbar(dev, 0) & RBAR_ADDR,
               register_merge(peek_rasr(dev, 0), access) & RASR_WRITABLE);
}

DEVICE_MODEL(cortex_m_mpu, mpu_state, STATE, .update = arm_system_changed,
             .modelled = "where the core has one: regions, subregions, access permissions, "
                         "execute-never, the background region",
             .not_modelled = "memory types and caching, which are stored but have no effect");
