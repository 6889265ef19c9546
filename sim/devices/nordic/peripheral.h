/*
 * What Nordic's blocks have in common: tasks, events, shortcuts, interrupt enables, the POWER
 * register and pin selection.
 *
 * The event at offset 0x100 + 4n is enabled by bit n of INTEN, so a model names an event by its
 * INTEN mask. It names a task by its offset.
 */
#pragma once

#include "sim/core/clock.h"
#include "sim/core/findings.h"
#include "sim/core/machine.h"
#include "sim/core/pins.h"
#include "sim/core/wait.h"
#include "sim/devices/nordic/nordic.h"

enum {
    NRF_EVENTS_OFFSET = 0x100, /* the tasks lie below */
    NRF_EVENTS_END = 0x180,
    NRF_SHORTS_OFFSET = 0x200,
    NRF_INTENSET_OFFSET = 0x304,
    NRF_POWER_OFFSET = 0xffc,

    NRF_TICKS_PER_US = 16, /* of the peripheral clock */
};

/* Inputs, for device_send. */
enum {
    NRF_INPUT_EVENT,  /* to PPI: the event at address `value` has happened */
    NRF_INPUT_SLEEP,  /* to WDT: whether the CPU sleeps; to an RTC: it sleeps without LFCLK */
    NRF_INPUT_RESET,  /* to POWER: whether the reset pin is low */
    NRF_INPUT_DETECT, /* plus the port's number, to GPIOTE and POWER: the level of its DETECT */
};

/* While `bit` is set in SHORTS, `event` triggers `task`. */
struct nrf_shortcut {
    uint32_t bit;
    uint32_t event;
    unsigned task;
};

/* A model's `family_ops`. */
struct nrf_ops {
    void (*task)(struct device *dev, unsigned task);
    const struct nrf_shortcut *shortcuts; /* NULL, or ended by a `bit` of 0 */
};

/* For a register that only one series has. */
#define NRF51_ONLY .variants = NRF51
#define NRF52_ONLY .variants = NRF52

static inline bool nrf_is_nrf52(const struct device *dev)
{
    return (dev->config->variant & NRF52) != 0;
}

/* The attributes of a task's register and of an event's. */
#define NRF_TASK .written = nrf_task_written
#define NRF_EVENT .rw = 1

/* INTENSET holds the enables; INTENCLR, and INTEN where a block has it, are views of it. The
 * model's INTEN_FIELDS names the bits. */
#define NRF_INTERRUPT_REGS(REG)                                                \
    REG(INTENSET, NRF_INTENSET_OFFSET, .w1s = ALL_FIELDS(INTEN), NAMED(INTEN)) \
    REG(INTENCLR, 0x308, .peek = nrf_peek_inten, .written = nrf_intenclr_written, NAMED(INTEN))
#define NRF_INTEN_REG(REG) \
    REG(INTEN, 0x300, .peek = nrf_peek_inten, .written = nrf_inten_written, NAMED(INTEN))

/* Switching a block off and on resets it. The nRF52's manual leaves the register out, but its
 * errata use it. */
#define NRF_POWER_REG(REG) \
    REG(POWER, NRF_POWER_OFFSET, .reset = 1, .rw = 1, .written = nrf_power_written)

/* The attributes of a PSEL register. */
#define NRF_PSEL \
    .reset = UINT32_MAX, .rw = UINT32_MAX, .written = nrf_psel_written, .fields = nrf_psel_fields
extern const struct reg_field nrf_psel_fields[];

void nrf_task_written(struct device *dev, const struct reg_access *access);
uint32_t nrf_peek_inten(const struct device *dev, unsigned index);
void nrf_inten_written(struct device *dev, const struct reg_access *access);
void nrf_intenclr_written(struct device *dev, const struct reg_access *access);
void nrf_psel_written(struct device *dev, const struct reg_access *access);
void nrf_power_written(struct device *dev, const struct reg_access *access);

/* Sets the event's register, tells PPI and takes the event's shortcuts. As those run the model's
 * tasks, its state must be consistent at the call. */
void nrf_raise(struct device *dev, uint32_t event);

/* Drives the interrupt line: any event that is both set and enabled. */
void nrf_update_irq(struct device *dev);
struct irq_cause nrf_irq_cause(const struct device *dev, unsigned output);
const char *nrf_irq_obstacle(const struct device *dev, unsigned output);

/* Whether an enabled PPI channel waits for the event. PPI settles a block that has a `settle`
 * before the answer changes, and updates it afterwards. */
bool nrf_event_is_routed(const struct device *dev, uint32_t event);

/* Whether an enabled PPI channel leads to the task at offset `task`. */
bool nrf_task_is_routed(const struct device *dev, unsigned task);

/* Whether the block's first clock has reached `tick`, which may be NEVER. */
bool nrf_tick_has_come(const struct device *dev, uint64_t tick);

/* The pin that a PSEL value selects, or NO_PIN. */
static inline unsigned nrf_selected_pin(const struct device *dev, uint32_t psel)
{
    const uint32_t disconnected = 1U << 31;
    const uint32_t pin_bits = nrf_is_nrf52(dev) ? 0x3f : 0x1f; /* the nRF52's include PORT */
    unsigned pin = psel & pin_bits;
    return (psel & disconnected) == 0 && pin < dev->machine->chip->pin_count ? pin : NO_PIN;
}

/* Takes `pin`, which may be NO_PIN, over from its GPIO port, and gives back the pin that was held
 * before. `*held` is a retained variable, so that a block that is reset lets go of its pins. */
void nrf_hold_pin(struct device *dev, uint8_t *held, unsigned pin, enum pin_drive drive);

/* The same for a pin that the caller drives in another way: it is not taken over. Returns whether
 * the pin is new to the block. */
bool nrf_claim_pin(struct device *dev, uint8_t *held, unsigned pin);

/* Warns if `pin` is one that UICR leaves to the NFC antenna. */
void nrf_check_nfc_pin(const struct device *dev, unsigned pin);

/* Raises `pin-not-routed`, and returns whether the signal is to be treated as connected anyway. */
bool nrf_report_unrouted(const struct device *dev, uint32_t blamed, const char *psel,
                         const char *consequence);

/* Raises `not-enabled` for a task or a register. */
void nrf_report_disabled(const struct device *dev, const char *part);

/* For a `written` hook: takes the write back, and reports it if it would have changed anything.
 * `remedy` completes "write ignored: ...". */
void nrf_refuse_write(struct device *dev, const struct reg_access *access, const char *remedy);

/* The event that a polling loop waits to see set, or 0. */
uint32_t nrf_awaited_event(const struct wait *wait);

/* Explains a wait that only the task at offset `task`, which has not been triggered, would end. If
 * PPI leads to the task, outside input may still do that. */
void nrf_explain_no_task(const struct device *dev, struct wait *wait, unsigned task);
