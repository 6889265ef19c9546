#include "sim/devices/nordic/serial_box.h"

static const struct box_personality *const personalities[] = {&nrf_twi_personality};

/* NULL while the block is disabled, or is something that is not modelled. */
static const struct box_personality *personality_of(const struct device *dev)
{
    const struct serial_box *s = dev->state;
    for (size_t i = 0; i < COUNT_OF(personalities); i++) {
        if (personalities[i]->enable == s->ENABLE) {
            return personalities[i];
        }
    }
    return NULL;
}

static void enable_written(struct device *dev, const struct reg_access *access)
{
    static const char *const names[16] = {
        [1] = "SPI", [2] = "SPIS", [6] = "TWIM", [7] = "SPIM", [9] = "TWIS"};
    struct serial_box *s = dev->state;
    if (s->ENABLE == access->old) {
        return;
    }
    s->phase = 0;
    s->requests = 0;
    s->txd_full = false;
    s->rxd_full = false;
    const char *name = names[s->ENABLE % COUNT_OF(names)];
    if (name != NULL && personality_of(dev) == NULL) {
        device_finding(dev, FINDING_UNMODELLED, SEVERITY_WARNING, "ENABLE",
                       "%s is not simulated: its transfers never end", name);
    }
}

static void rxd_read(struct device *dev, const struct reg_access *access)
{
    (void)access;
    struct serial_box *s = dev->state;
    s->rxd_full = false;
}

static void txd_written(struct device *dev, const struct reg_access *access)
{
    (void)access;
    struct serial_box *s = dev->state;
    /* While the bus is idle, TXD may hold a byte that a failed transfer left behind. */
    if (s->txd_full && s->phase != 0) {
        device_finding(dev, FINDING_TX_OVERWRITE, SEVERITY_ERROR, "TXD",
                       "a byte is lost: wait until the last one has been sent");
    }
    s->txd_full = true;
}

static void task(struct device *dev, unsigned offset)
{
    const struct serial_box *s = dev->state;
    const struct box_personality *personality = personality_of(dev);
    if (personality != NULL) {
        personality->task(dev, offset);
    } else if (s->ENABLE == 0 && (offset == TASK_STARTRX || offset == TASK_STARTTX)) {
        nrf_report_disabled(dev, offset == TASK_STARTRX ? "TASKS_STARTRX" : "TASKS_STARTTX");
    }
}

static void ring(struct device *dev)
{
    const struct box_personality *personality = personality_of(dev);
    if (personality != NULL) {
        personality->finish(dev);
    }
}

static void update(struct device *dev)
{
    struct serial_box *s = dev->state;
    const struct box_personality *personality = personality_of(dev);
    alarm_set_at_tick(dev, personality != NULL ? personality->proceed(dev) : NEVER);
    nrf_update_irq(dev);
    for (unsigned i = 0; i < BOX_PINS; i++) {
        bool used = personality != NULL && i < personality->pin_count;
        nrf_hold_pin(dev, &s->held_pins[i], used ? nrf_selected_pin(dev, s->PSEL[i]) : NO_PIN,
                     DRIVE_NONE);
    }
}

static const struct nrf_shortcut shortcuts[] = {
    {SHORTS_BB_SUSPEND, INTEN_BB, TASK_SUSPEND},
    {SHORTS_BB_STOP, INTEN_BB, TASK_STOP},
    {0},
};
static const struct nrf_ops ops = {task, shortcuts};

DEVICE_MODEL(nrf_serial_box, serial_box, SERIAL_BOX_STATE, .update = update, .alarm = ring,
             .family_ops = &ops,
             .not_modelled = "SPI, SPIM, SPIS, TWIM and TWIS; the bits of a transfer on the pins");
