/* The external interrupt and event controller of the STM32F1, F4, F7 and L0 (RM0090 section 12.2).
 * Bit n of each register belongs to line n. Edges are detected without a clock. */
#include "sim/core/cpu_lines.h"
#include "sim/devices/stm32/registers.h"
#include "sim/devices/stm32/stm32.h"

enum {
    LINK_CPU
};

#define STATE(REG, REGS, VAR, VARS)                                               \
    REG(IMR, 0x00, .rw = UINT32_MAX, .written = lines_written)                    \
    REG(EMR, 0x04, .rw = UINT32_MAX, .written = lines_written)                    \
    REG(RTSR, 0x08, .rw = UINT32_MAX, .written = lines_written)                   \
    REG(FTSR, 0x0c, .rw = UINT32_MAX, .written = lines_written)                   \
    REG(SWIER, 0x10, .rw = UINT32_MAX, .written = software_written)               \
    REG(PR, 0x14, .w1c = UINT32_MAX, .outside = true, .written = pending_written) \
    VAR(uint32_t, levels, .retained = true)
DEVICE_STATE(state, STATE);

static void trigger(struct device *dev, uint32_t lines)
{
    struct state *s = dev->state;
    s->PR |= lines & s->IMR;
    if (lines & s->EMR) {
        device_send(dev->links[LINK_CPU], CORTEX_M_INPUT_EVENT, 1);
    }
}

static void lines_written(struct device *dev, const struct reg_access *access)
{
    const struct stm32_exti_config *config = dev->config->parameters;
    stm32_undo_write(dev, access);
    stm32_redo_write(dev, access, config->lines);
}

static void software_written(struct device *dev, const struct reg_access *access)
{
    const struct state *s = dev->state;
    lines_written(dev, access);
    trigger(dev, s->SWIER & ~access->old);
}

static void pending_written(struct device *dev, const struct reg_access *access)
{
    struct state *s = dev->state;
    s->SWIER &= ~access->value;
}

static void input(struct device *dev, unsigned line, uint32_t value)
{
    struct state *s = dev->state;
    uint32_t old = s->levels;
    s->levels = field_put(old, 1U << line, value != 0);
    trigger(dev, (s->levels & ~old & s->RTSR) | (old & ~s->levels & s->FTSR));
}

static void update(struct device *dev)
{
    const struct state *s = dev->state;
    const struct stm32_exti_config *config = dev->config->parameters;
    for (unsigned i = 0; i < DEVICE_MAX_IRQS && config->output_lines[i] != 0; i++) {
        irq_set(dev, i, s->PR & s->IMR & config->output_lines[i]);
    }
}

DEVICE_MODEL(stm32_exti_v1, state, STATE, .update = update, .input = input);
