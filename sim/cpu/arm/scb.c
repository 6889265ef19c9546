/* The system control block (ARMv7-M Architecture Reference Manual, B3.2). */
#include "sim/cpu/arm/scb.h"

#include "sim/core/rtt.h"
#include "sim/cpu/arm/cpu.h"

enum {
    ICSR_RETTOBASE = 1 << 11,
    ICSR_VECTPENDING = 0x1ff << 12,
    ICSR_ISRPENDING = 1 << 22,
    ICSR_PENDSTCLR = 1 << 25,
    ICSR_PENDSTSET = 1 << 26,
    ICSR_PENDSVCLR = 1 << 27,
    ICSR_NMIPENDSET = 0x80000000,

    AIRCR_VECTRESET = 1 << 0,
    AIRCR_SYSRESETREQ = 1 << 2,
    AIRCR_VECTKEY = 0x05fa,

    STIR_INTID = 0x1ff,
    FIRST_SHPR_EXCEPTION = EXCEPTION_MEM_MANAGE,
};

/* Each bit of SHCSR is one exception's place in one of the core's sets. */
static const struct {
    uint8_t bit;
    uint8_t exception;
    uint16_t set_offset;
} shcsr_bits[] = {
    {0, EXCEPTION_MEM_MANAGE, offsetof(struct core_state, active)},
    {1, EXCEPTION_BUS_FAULT, offsetof(struct core_state, active)},
    {3, EXCEPTION_USAGE_FAULT, offsetof(struct core_state, active)},
    {7, EXCEPTION_SVCALL, offsetof(struct core_state, active)},
    {8, EXCEPTION_DEBUG_MONITOR, offsetof(struct core_state, active)},
    {10, EXCEPTION_PENDSV, offsetof(struct core_state, active)},
    {11, EXCEPTION_SYSTICK, offsetof(struct core_state, active)},
    {12, EXCEPTION_USAGE_FAULT, offsetof(struct core_state, pending)},
    {13, EXCEPTION_MEM_MANAGE, offsetof(struct core_state, pending)},
    {14, EXCEPTION_BUS_FAULT, offsetof(struct core_state, pending)},
    {15, EXCEPTION_SVCALL, offsetof(struct core_state, pending)},
    {16, EXCEPTION_MEM_MANAGE, offsetof(struct core_state, enabled)},
    {17, EXCEPTION_BUS_FAULT, offsetof(struct core_state, enabled)},
    {18, EXCEPTION_USAGE_FAULT, offsetof(struct core_state, enabled)},
};

static struct cortex_m *cpu_of(const struct device *dev)
{
    return dev->machine->cpu;
}

static void keep_if(struct device *dev, const struct reg_access *access, bool implemented)
{
    if (!implemented) {
        *register_storage(dev, access->reg, 0) = access->old;
    }
}

static void keep_on_v7m(struct device *dev, const struct reg_access *access)
{
    keep_if(dev, access, !arm_is_v6m(cpu_of(dev)));
}

static void keep_with_fpu(struct device *dev, const struct reg_access *access)
{
    keep_if(dev, access, cpu_of(dev)->config->has_fpu);
}

static void write_vtor(struct device *dev, const struct reg_access *access)
{
    keep_if(dev, access, cpu_of(dev)->config->has_vtor);
    /* This is how a bootloader hands over. */
    rtt_expect_new_block(dev->machine);
}

static uint32_t peek_ictr(const struct device *dev, unsigned index)
{
    (void)index;
    return (cpu_of(dev)->config->irq_count - 1U) / 32;
}

static uint32_t peek_cpuid(const struct device *dev, unsigned index)
{
    (void)index;
    return cpu_of(dev)->config->cpuid;
}

/* ID_PFR0 to ID_ISAR4. */
static uint32_t peek_id(const struct device *dev, unsigned index)
{
    static const uint32_t ids[][13] = {
        [ARM_V7M] = {0x30, 0x200, 0x100000, 0, 0x100030, 0, 0x1000000, 0, 0x1100110, 0x2111000,
                     0x21112231, 0x1111110, 0x1310132},
        [ARM_V7EM] = {0x30, 0x200, 0x100000, 0, 0x100030, 0, 0x1000000, 0, 0x1101110, 0x2112000,
                      0x21232231, 0x1111131, 0x1310132},
    };
    return ids[cpu_of(dev)->config->architecture][index];
}

static uint32_t peek_mvfr(const struct device *dev, unsigned index)
{
    static const uint32_t fpv4_sp[] = {0x10110021, 0x11000011, 0};
    return cpu_of(dev)->config->has_fpu ? fpv4_sp[index] : 0;
}

static uint32_t peek_icsr(const struct device *dev, unsigned index)
{
    (void)index;
    const struct cortex_m *cpu = cpu_of(dev);
    const struct core_state *core = cpu->core;
    uint32_t value = field_put(core->ipsr, ICSR_VECTPENDING, arm_highest_pending(cpu));
    if (!arm_is_v6m(cpu) &&
        arm_active_count(cpu) <= set_has(core->active, core->ipsr % EXCEPTION_COUNT)) {
        value |= ICSR_RETTOBASE;
    }
    for (unsigned word = 1; word < EXCEPTION_SET_WORDS; word++) {
        value |= core->pending[word] != 0 ? ICSR_ISRPENDING : 0;
    }
    value |= set_has(core->pending, EXCEPTION_SYSTICK) ? ICSR_PENDSTSET : 0;
    value |= set_has(core->pending, EXCEPTION_PENDSV) ? ICSR_PENDSVSET : 0;
    value |= set_has(core->pending, EXCEPTION_NMI) ? ICSR_NMIPENDSET : 0;
    return value;
}

static void change_pending(struct cortex_m *cpu, unsigned exception, bool set, bool clear)
{
    if (set) {
        arm_set_pending(cpu, exception);
    } else if (clear) {
        set_put(cpu->core->pending, exception, false);
    }
}

static void write_icsr(struct device *dev, const struct reg_access *access)
{
    struct cortex_m *cpu = cpu_of(dev);
    uint32_t value = access->value;
    change_pending(cpu, EXCEPTION_NMI, value & ICSR_NMIPENDSET, false);
    change_pending(cpu, EXCEPTION_PENDSV, value & ICSR_PENDSVSET, value & ICSR_PENDSVCLR);
    change_pending(cpu, EXCEPTION_SYSTICK, value & ICSR_PENDSTSET, value & ICSR_PENDSTCLR);
}

static void write_aircr(struct device *dev, const struct reg_access *access)
{
    struct scb_state *scb = dev->state;
    if (access->value >> 16 != AIRCR_VECTKEY) {
        return;
    }
    if (!arm_is_v6m(cpu_of(dev))) {
        scb->AIRCR = (scb->AIRCR & ~AIRCR_PRIGROUP) | (access->value & AIRCR_PRIGROUP);
    }
    if ((access->value & AIRCR_SYSRESETREQ) != 0) {
        machine_request_reset(dev->machine, RESET_SOFTWARE);
    } else if ((access->value & AIRCR_VECTRESET) != 0 && !arm_is_v6m(cpu_of(dev))) {
        device_finding(dev, FINDING_UNMODELLED, SEVERITY_WARNING, "AIRCR.VECTRESET",
                       "a reset of the core alone is not simulated: use SYSRESETREQ");
    }
}

static uint32_t peek_shpr(const struct device *dev, unsigned index)
{
    return arm_read_priorities(cpu_of(dev), FIRST_SHPR_EXCEPTION + 4 * index);
}

static void write_shpr(struct device *dev, const struct reg_access *access)
{
    arm_write_priorities(dev, FIRST_SHPR_EXCEPTION + 4 * access->index, access);
}

static uint32_t *shcsr_set(const struct cortex_m *cpu, size_t entry)
{
    return (uint32_t *)((uint8_t *)cpu->core + shcsr_bits[entry].set_offset);
}

/* On ARMv6-M only a debugger can reach SHCSR. */
static uint32_t peek_shcsr(const struct device *dev, unsigned index)
{
    (void)index;
    const struct cortex_m *cpu = cpu_of(dev);
    uint32_t value = 0;
    for (size_t i = 0; i < COUNT_OF(shcsr_bits) && !arm_is_v6m(cpu); i++) {
        value |= (uint32_t)set_has(shcsr_set(cpu, i), shcsr_bits[i].exception) << shcsr_bits[i].bit;
    }
    return value;
}

static void write_shcsr(struct device *dev, const struct reg_access *access)
{
    const struct cortex_m *cpu = cpu_of(dev);
    for (size_t i = 0; i < COUNT_OF(shcsr_bits) && !arm_is_v6m(cpu); i++) {
        uint32_t bit = 1U << shcsr_bits[i].bit;
        if ((access->lanes & bit) != 0) {
            set_put(shcsr_set(cpu, i), shcsr_bits[i].exception, (access->value & bit) != 0);
        }
    }
}

static void write_stir(struct device *dev, const struct reg_access *access)
{
    struct cortex_m *cpu = cpu_of(dev);
    unsigned irq = access->value & STIR_INTID;
    if (!arm_is_v6m(cpu) && irq < cpu->config->irq_count) {
        arm_set_pending(cpu, EXCEPTION_IRQ0 + irq);
    }
}

static void reset(struct device *dev, enum reset_cause cause)
{
    (void)cause;
    const struct cortex_m_config *config = dev->config->parameters;
    struct scb_state *scb = dev->state;
    if (config->architecture == ARM_V6M) {
        scb->CCR |= CCR_UNALIGN_TRP;
    }
    if (config->has_fpu) {
        scb->FPCCR = FPCCR_ASPEN | FPCCR_LSPEN;
    }
}

DEVICE_MODEL(
    cortex_m_scb, scb_state, SCB_STATE, .reset = reset, .update = arm_system_changed,
    .modelled =
        "identification, the vector table, system exceptions and their priorities, system reset, "
        "sleep modes, traps, fault status, access to the FPU; each where the core has it");
