/* The NVIC's registers (ARMv7-M Architecture Reference Manual, B3.4): views of the core's sets of
 * exceptions. */
#include "sim/core/registers.h"
#include "sim/cpu/arm/cpu.h"

#define NVIC_ISPR_ADDRESS 0xe000e200U

#define STATE(REG, REGS, VAR, VARS)                                                    \
    REGS(ISER, 0x000, 8, .peek = peek_enabled, .written = write_iser)                  \
    REGS(ICER, 0x080, 8, .peek = peek_enabled, .written = write_icer)                  \
    REGS(ISPR, 0x100, 8, .peek = peek_pending, .written = write_ispr, .outside = true) \
    REGS(ICPR, 0x180, 8, .peek = peek_pending, .written = write_icpr, .outside = true) \
    REGS(IABR, 0x200, 8, .peek = peek_active)                                          \
    REGS(IPR, 0x300, 60, .peek = peek_ipr, .written = write_ipr)
DEVICE_STATE(state, STATE);

static struct cortex_m *cpu_of(const struct device *dev)
{
    return dev->machine->cpu;
}

/* The bits of a write that name interrupts which the chip has. */
static uint32_t named_irqs(const struct device *dev, const struct reg_access *access)
{
    unsigned count = cpu_of(dev)->config->irq_count;
    unsigned first = 32 * access->index;
    if (count <= first) {
        return 0;
    }
    return count - first >= 32 ? access->value : access->value & ((1U << (count - first)) - 1);
}

static uint32_t peek_enabled(const struct device *dev, unsigned index)
{
    return cpu_of(dev)->core->enabled[1 + index];
}

static uint32_t peek_pending(const struct device *dev, unsigned index)
{
    return cpu_of(dev)->core->pending[1 + index];
}

static uint32_t peek_active(const struct device *dev, unsigned index)
{
    return arm_is_v6m(cpu_of(dev)) ? 0 : cpu_of(dev)->core->active[1 + index];
}

static uint32_t peek_ipr(const struct device *dev, unsigned index)
{
    return arm_read_priorities(cpu_of(dev), EXCEPTION_IRQ0 + 4 * index);
}

static void write_iser(struct device *dev, const struct reg_access *access)
{
    cpu_of(dev)->core->enabled[1 + access->index] |= named_irqs(dev, access);
}

static void write_icer(struct device *dev, const struct reg_access *access)
{
    cpu_of(dev)->core->enabled[1 + access->index] &= ~access->value;
}

static void write_ispr(struct device *dev, const struct reg_access *access)
{
    for (uint32_t irqs = named_irqs(dev, access); irqs != 0; irqs &= irqs - 1) {
        arm_set_pending(cpu_of(dev), EXCEPTION_IRQ0 + 32 * access->index + __builtin_ctz(irqs));
    }
}

/* A line that is still asserted keeps its interrupt pending, unless the handler is active. */
static void write_icpr(struct device *dev, const struct reg_access *access)
{
    struct core_state *core = cpu_of(dev)->core;
    unsigned word = 1 + access->index;
    uint32_t held = core->asserted[word] & ~core->active[word];
    core->pending[word] &= ~access->value | held;
}

static void write_ipr(struct device *dev, const struct reg_access *access)
{
    arm_write_priorities(dev, EXCEPTION_IRQ0 + 4 * access->index, access);
}

/* A store that makes one exception pending and does nothing else. */
struct pending_store {
    unsigned exception; /* EXCEPTION_NONE for any other store */
    const struct device *device;
    const uint32_t *storage;
};

static IN_LINE struct pending_store decode_store(const struct cortex_m *cpu, uint32_t address,
                                                 uint32_t value)
{
    const struct state *nvic = cpu->nvic_device->state;
    unsigned index = (address - NVIC_ISPR_ADDRESS) / sizeof(uint32_t);
    if (index < COUNT_OF(nvic->ISPR) && value != 0 && (value & (value - 1)) == 0) {
        unsigned irq = 32 * index + __builtin_ctz(value);
        if (irq < cpu->config->irq_count) {
            return (struct pending_store){EXCEPTION_IRQ0 + irq, cpu->nvic_device,
                                          &nvic->ISPR[index]};
        }
    }
    if (address == SCB_STIR_ADDRESS && !arm_is_v6m(cpu) && value < cpu->config->irq_count) {
        return (struct pending_store){EXCEPTION_IRQ0 + value, cpu->scb_device, &cpu->scb->STIR};
    }
    if (address == SCB_ICSR_ADDRESS && value == ICSR_PENDSVSET) {
        return (struct pending_store){EXCEPTION_PENDSV, cpu->scb_device, &cpu->scb->ICSR};
    }
    return (struct pending_store){.exception = EXCEPTION_NONE};
}

bool arm_store_to_core(struct cortex_m *cpu, uint32_t address, uint32_t value)
{
    struct pending_store store = decode_store(cpu, address, value);
    if (store.exception == EXCEPTION_NONE ||
        !register_take_over_write(store.device, store.storage, cpu->core->pc)) {
        return arm_store_anywhere(&cpu->executor, address, sizeof(value), value);
    }
    arm_pend_unrecorded(cpu, store.exception);
    return true;
}

DEVICE_MODEL(
    cortex_m_nvic, state, STATE, .update = arm_system_changed,
    .modelled =
        "enabling, pending and active state, priorities, preemption, level and pulse interrupts");
