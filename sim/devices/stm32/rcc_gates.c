#include "sim/devices/stm32/rcc_gates.h"

#include "sim/core/clock.h"
#include "sim/core/machine.h"

void stm32_gates_enable(struct device *rcc, enum stm32_bus bus, uint32_t enable_register)
{
    const struct stm32_rcc_config *config = rcc->config->parameters;
    for (unsigned i = 0; i < config->gate_count; i++) {
        const struct stm32_gate *gate = &config->gates[i];
        if (gate->bus == bus) {
            clock_set_enabled(rcc->machine, gate->clock, (enable_register >> gate->enable_bit) & 1);
        }
    }
}

static void hold_devices_on(struct machine *m, unsigned clock, bool held)
{
    for (unsigned i = 0; i < m->device_count; i++) {
        if (m->devices[i].config->clocks[0] == clock) {
            device_hold_in_reset(&m->devices[i], held);
        }
    }
}

void stm32_gates_hold(struct device *rcc, enum stm32_bus bus, uint32_t reset_register,
                      uint32_t changed)
{
    const struct stm32_rcc_config *config = rcc->config->parameters;
    for (unsigned i = 0; i < config->gate_count; i++) {
        const struct stm32_gate *gate = &config->gates[i];
        if (gate->bus == bus && ((changed >> gate->reset_bit) & 1)) {
            hold_devices_on(rcc->machine, gate->clock, (reset_register >> gate->reset_bit) & 1);
        }
    }
}

void stm32_gates_power_down(struct device *rcc, const struct device *survivor)
{
    const struct stm32_rcc_config *config = rcc->config->parameters;
    for (unsigned i = 0; i < config->gate_count; i++) {
        unsigned clock = config->gates[i].clock;
        if (clock != survivor->config->clocks[0]) {
            hold_devices_on(rcc->machine, clock, true);
        }
    }
}
