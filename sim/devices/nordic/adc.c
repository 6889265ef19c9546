/* ADC, the nRF51's 10-bit converter. A pin is at ground or at the supply, as its level says. */
#include "sim/devices/nordic/peripheral.h"

enum {
    TASK_START = 0x000,
    TASK_STOP = 0x004,

    SUPPLY_MV = 3300,
    BAND_GAP_MV = 1200,

    RES_10_BITS = 2,
    INPSEL_SUPPLY = 4,    /* this bit chooses the supply in place of a pin */
    INPSEL_PRESCALER = 3, /* these take that many thirds off the input */
    REFSEL_BAND_GAP = 0,
    REFSEL_EXTERNAL = 1,
    REFSEL_HALF_SUPPLY = 2,
    EXTREFSEL_AREF0 = 1,
    EXTREFSEL_AREF1 = 2,

    PIN_AREF0 = 0,
    PIN_AREF1 = 6,
};

#define INTEN_FIELDS(FIELD) FIELD(INTEN, END, 0, 1)
FIELDS(INTEN);
#define CONFIG_FIELDS(FIELD)    \
    FIELD(CONFIG, RES, 0, 2)    \
    FIELD(CONFIG, INPSEL, 2, 3) \
    FIELD(CONFIG, REFSEL, 5, 2) \
    FIELD(CONFIG, PSEL, 8, 8)   \
    FIELD(CONFIG, EXTREFSEL, 16, 2)
FIELDS(CONFIG);

#define STATE(REG, REGS, VAR, VARS)                                            \
    REG(TASKS_START, TASK_START, NRF_TASK)                                     \
    REG(TASKS_STOP, TASK_STOP, NRF_TASK)                                       \
    REG(EVENTS_END, 0x100, NRF_EVENT)                                          \
    NRF_INTERRUPT_REGS(REG)                                                    \
    REG(BUSY, 0x400, .reset = 0)                                               \
    REG(ENABLE, 0x500, .rw = 0x3)                                              \
    REG(CONFIG, 0x504, .reset = 0x18, .rw = ALL_FIELDS(CONFIG), NAMED(CONFIG)) \
    REG(RESULT, 0x508, .outside = true)                                        \
    NRF_POWER_REG(REG)                                                         \
    VAR(uint64_t, done_tick)
DEVICE_STATE(state, STATE);

static unsigned resolution(const struct state *s)
{
    return (unsigned)min_u64(field_get(s->CONFIG, CONFIG_RES), RES_10_BITS);
}

static uint32_t pin_mv(const struct device *dev, unsigned pin)
{
    return pin_level(dev->machine, pin) ? SUPPLY_MV : 0;
}

static uint32_t input_mv(const struct device *dev)
{
    static const uint8_t analog_pins[] = {26, 27, 1, 2, 3, 4, 5, 6};
    const struct state *s = dev->state;
    uint32_t select = field_get(s->CONFIG, CONFIG_INPSEL);
    uint32_t inputs = field_get(s->CONFIG, CONFIG_PSEL);
    uint32_t mv = 0;
    if ((select & INPSEL_SUPPLY) != 0) {
        mv = SUPPLY_MV;
    } else if (inputs != 0) {
        mv = pin_mv(dev, analog_pins[__builtin_ctz(inputs)]);
    }
    return mv * (3 - (select & INPSEL_PRESCALER)) / 3;
}

static uint32_t reference_mv(const struct device *dev)
{
    const struct state *s = dev->state;
    uint32_t external = field_get(s->CONFIG, CONFIG_EXTREFSEL);
    switch (field_get(s->CONFIG, CONFIG_REFSEL)) {
    case REFSEL_BAND_GAP:
        return BAND_GAP_MV;
    case REFSEL_EXTERNAL:
        if (external != EXTREFSEL_AREF0 && external != EXTREFSEL_AREF1) {
            return 0;
        }
        return pin_mv(dev, external == EXTREFSEL_AREF0 ? PIN_AREF0 : PIN_AREF1);
    case REFSEL_HALF_SUPPLY:
        return SUPPLY_MV / 2;
    default:
        return SUPPLY_MV / 3;
    }
}

static void task(struct device *dev, unsigned offset)
{
    static const uint8_t conversion_us[] = {20, 36, 68};
    struct state *s = dev->state;
    if (offset == TASK_STOP) {
        s->BUSY = 0;
    } else if (s->ENABLE != 1) {
        nrf_report_disabled(dev, "TASKS_START");
    } else if (s->BUSY == 0) {
        s->BUSY = 1;
        s->done_tick =
            device_ticks(dev) + (uint64_t)conversion_us[resolution(s)] * NRF_TICKS_PER_US;
    }
}

static void finish(struct device *dev)
{
    struct state *s = dev->state;
    uint32_t full_scale = (256U << resolution(s)) - 1;
    uint32_t input = input_mv(dev);
    uint32_t reference = reference_mv(dev);
    s->RESULT = input >= reference ? full_scale : (input * full_scale + reference / 2) / reference;
    s->BUSY = 0;
    nrf_raise(dev, INTEN_END);
}

static void update(struct device *dev)
{
    const struct state *s = dev->state;
    alarm_set_at_tick(dev, s->BUSY != 0 ? s->done_tick : NEVER);
    nrf_update_irq(dev);
}

static const struct nrf_ops ops = {.task = task};

DEVICE_MODEL(nrf_adc, state, STATE, .update = update, .alarm = finish, .family_ops = &ops,
             .not_modelled = "voltages on a pin between ground and the 3.3 V supply");
