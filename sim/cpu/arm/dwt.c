/*
 * The cycle counter of the Data Watchpoint and Trace unit (ARMv7-M Architecture Reference Manual,
 * C1.8). Like all debug logic, it is reset only at power-on. Not modelled: the comparators, the
 * profiling counters, PC sampling and trace packets.
 */
#include "sim/core/clock.h"
#include "sim/core/wait.h"
#include "sim/cpu/arm/cortex_m.h"
#include "sim/cpu/arm/trace.h"

#define CTRL_FIELDS(FIELD)          \
    FIELD(CTRL, CYCCNTENA, 0, 1)    \
    FIELD(CTRL, POSTPRESET, 1, 4)   \
    FIELD(CTRL, POSTINIT, 5, 4)     \
    FIELD(CTRL, CYCTAP, 9, 1)       \
    FIELD(CTRL, SYNCTAP, 10, 2)     \
    FIELD(CTRL, PCSAMPLENA, 12, 1)  \
    FIELD(CTRL, EXCTRCENA, 16, 1)   \
    FIELD(CTRL, CPIEVTENA, 17, 1)   \
    FIELD(CTRL, EXCEVTENA, 18, 1)   \
    FIELD(CTRL, SLEEPEVTENA, 19, 1) \
    FIELD(CTRL, LSUEVTENA, 20, 1)   \
    FIELD(CTRL, FOLDEVTENA, 21, 1)  \
    FIELD(CTRL, CYCEVTENA, 22, 1)
FIELDS(CTRL);

enum {
    CTRL_FOUR_COMPARATORS = 4 << 28,
    CTRL_TAPS = CTRL_POSTPRESET | CTRL_POSTINIT | CTRL_CYCTAP | CTRL_SYNCTAP,
    CTRL_TRACE_ENABLES = CTRL_PCSAMPLENA | CTRL_EXCTRCENA | CTRL_CPIEVTENA | CTRL_EXCEVTENA |
                         CTRL_SLEEPEVTENA | CTRL_LSUEVTENA | CTRL_FOLDEVTENA | CTRL_CYCEVTENA,
};

/* These cores have no software lock, but portable code opens it all the same. */
#define STATE(REG, REGS, VAR, VARS)                                                              \
    REG(CTRL, 0x000, .reset = CTRL_FOUR_COMPARATORS,                                             \
        .rw = CTRL_CYCCNTENA | CTRL_TAPS | CTRL_TRACE_ENABLES, .unmodelled = CTRL_TRACE_ENABLES, \
        .retained = true, NAMED(CTRL))                                                           \
    REG(CYCCNT, 0x004, .rw = UINT32_MAX, .retained = true, .peek = peek_cycles)                  \
    REG(LAR, 0xfb0, .rw = 0)                                                                     \
    REG(LSR, 0xfb4, .rw = 0)                                                                     \
    VAR(uint64_t, base_tick, .retained = true) /* when the counter held CYCCNT */                \
    VAR(bool, trace_enabled, .retained = true)
DEVICE_STATE(state, STATE);

static uint32_t peek_cycles(const struct device *dev, unsigned index)
{
    const struct state *s = dev->state;
    (void)index;
    if (!s->trace_enabled || !(s->CTRL & CTRL_CYCCNTENA)) {
        return s->CYCCNT;
    }
    uint64_t tick = device_ticks(dev);
    register_counts(dev, (struct counting){1, dev->config->clocks[0], tick, 1, UINT32_MAX});
    return s->CYCCNT + (uint32_t)(tick - s->base_tick);
}

static void settle(struct device *dev)
{
    struct state *s = dev->state;
    s->CYCCNT = peek_cycles(dev, 0);
    s->base_tick = device_ticks(dev);
}

static void input(struct device *dev, unsigned line, uint32_t value)
{
    struct state *s = dev->state;
    if (line == TRACE_INPUT_ENABLE) {
        settle(dev);
        s->trace_enabled = value != 0;
    }
}

static void explain_wait(const struct device *dev, struct wait *wait)
{
    const struct state *s = dev->state;
    if (!s->trace_enabled) {
        wait_hopeless(wait, "DEMCR.TRCENA is 0");
    } else if (!(s->CTRL & CTRL_CYCCNTENA)) {
        wait_hopeless(wait, "CTRL.CYCCNTENA is 0");
    }
}

DEVICE_MODEL(cortex_m_dwt, state, STATE, .explain_wait = explain_wait, .settle = settle,
             .input = input, .modelled = "the cycle counter",
             .not_modelled = "comparators, profiling counters, PC sampling and trace");
