/* The members of struct machine that only sim/core uses. Those declared with DEVICE_STATE lie in
 * the arena; the others can be derived from it, or are no part of the state. */
#pragma once

#include "sim/core/bitset.h"
#include "sim/core/device.h"
#include "sim/core/input_queue.h"
#include "sim/core/stimulus_queue.h"

/* The alarms that are no device's and no far end's. */
enum own_alarm {
    ALARM_STIMULUS,
    ALARM_WIRED_FRAME,
    ALARM_SAMPLED_WORD,
    FIRST_LATE_ALARM,
    ALARM_STALL = FIRST_LATE_ALARM,
    ALARM_HEARD_EDGE,
    ALARM_AWAITED_EDGE,
    ALARM_FIGHT,
    OWN_ALARMS,
};

/* Alarms of one instant ring in the order of their slots: the machine's early ones, the far ends',
 * the devices', and the machine's late ones. */
enum {
    ALARM_SLOTS = OWN_ALARMS + BOARD_MAX_UARTS + BOARD_MAX_DEVICES
};

/* The address space in coarse regions, most of which hold no memory. */
enum {
    REGION_SHIFT = 24,
    REGION_COUNT = 1 << (32 - REGION_SHIFT),
};

/* The calls from device to device that are under way. */
struct call_chain {
    unsigned depth;
    unsigned sends; /* since the outermost call began */
    bool cut;       /* no further call is made until the outermost one has returned */
};

#define CLOCK_STATE(REG, REGS, VAR, VARS)                                     \
    VAR(uint64_t, since_ps) /* when the rate last changed */                  \
    VAR(uint64_t, ticks)    /* counted by then */                             \
    VAR(uint64_t, fraction) /* of the next tick by then, in units of 2^-64 */ \
    VAR(uint32_t, multiplier)                                                 \
    VAR(uint32_t, divider)                                                    \
    VAR(uint8_t, parent)                                                      \
    VAR(bool, enabled)
DEVICE_STATE(clock_state, CLOCK_STATE);

/* A clock makes `ticks` ticks in `ps` picoseconds, in lowest terms. */
struct clock_rate {
    uint64_t ticks; /* 0 if it is stopped */
    uint64_t ps;
};

struct clock_tree {
    struct clock_state *states;
    struct clock_rate *rates;
};

enum {
    MAX_WAVES = 64
};

#define PIN_STATE(REG, REGS, VAR, VARS)                                                \
    VARS(uint8_t, port_drive, CHIP_MAX_PINS)                                           \
    VARS(uint8_t, pull, CHIP_MAX_PINS)                                                 \
    VARS(uint8_t, function, CHIP_MAX_PINS)                                             \
    VARS(bool, taken_over, CHIP_MAX_PINS)                                              \
    VARS(uint8_t, peripheral_drive, CHIP_MAX_PINS)                                     \
    VARS(uint8_t, outside_drive, CHIP_MAX_PINS)                                        \
    VARS(uint8_t, floating_drives, CHIP_MAX_PINS) /* those that the pad cannot make */ \
    VARS(bool, heard_level, CHIP_MAX_PINS)        /* as listeners were last told */    \
    VARS(uint8_t, fight, CHIP_MAX_PINS)                                                \
    VARS(uint32_t, outside_uv, CHIP_MAX_PINS)                                          \
    VARS(uint32_t, dac_uv, CHIP_MAX_PINS)                                              \
    VARS(uint8_t, wave_pin, MAX_WAVES) /* NO_PIN in a free slot */                     \
    VARS(uint8_t, wave_clock, MAX_WAVES)                                               \
    VARS(uint64_t, wave_rise_tick, MAX_WAVES)                                          \
    VARS(uint64_t, wave_period_ticks, MAX_WAVES)                                       \
    VARS(uint64_t, wave_high_ticks, MAX_WAVES)                                         \
    VAR(uint64_t, edge_ps)  /* the next that is heard */                               \
    VAR(uint64_t, fight_ps) /* when the timed fights will have lasted */
DEVICE_STATE(pin_state, PIN_STATE);

/* Arrays go by pin. */
struct pins {
    struct pin_state *state;
    uint8_t levels[CHIP_MAX_PINS];
    uint8_t nets[CHIP_MAX_PINS];        /* the net's first pin */
    uint8_t next_in_net[CHIP_MAX_PINS]; /* NO_PIN after its last */
    uint8_t resistors[CHIP_MAX_PINS];   /* each an enum pin_pull */
    uint8_t wave_slots[CHIP_MAX_PINS];
    uint64_t used_waves[BITSET_WORDS(MAX_WAVES)];
    uint16_t part_drives[CHIP_MAX_PINS][DRIVE_HIGH + 1]; /* how many terminals make each */

    uint8_t listener_counts[CHIP_MAX_PINS];
    uint32_t front_ends[CHIP_MAX_PINS]; /* a bit for each part whose bus listens */
    uint64_t listeners[BITSET_WORDS(BOARD_MAX_DEVICES)];
    uint64_t driver_listeners[BITSET_WORDS(BOARD_MAX_DEVICES)];
    unsigned driver_listener_count;
    bool hushed[CHIP_MAX_PINS]; /* for a net's first pin: its changes will be announced later */
    struct device *speaker;     /* the controller whose step is being played */
    uint64_t lag_ps;            /* how long ago the edge that is being played really was */

    bool watched; /* by a recorder or a run */
    uint8_t awaited_pin;
    bool awaits_activity; /* of an LED or a button, in place of the level */
    bool awaited_reading;
    bool stops_at[2]; /* by reading */
    uint8_t recorded_levels[CHIP_MAX_PINS];
    uint64_t recorded_fall_ps; /* the latest outside a transfer: it may be of a chip select */
    uint8_t fight_pin;         /* where the latest fight began, and at which instruction */
    uint32_t fight_address;
    uint8_t vain_switches[CHIP_MAX_PINS]; /* of its output bit, since the pin was last an output */
};

#define FAR_END_STATE(REG, REGS, VAR, VARS)                                                 \
    VAR(uint64_t, arrival_ps) /* of the frame on the wire, or NEVER */                      \
    VAR(uint8_t, byte)                                                                      \
    VAR(bool, transmitted_last) /* no other UART has transmitted since this one did */      \
    VAR(bool, has_wired_word)   /* a UART's frame has just ended on this one's line */      \
    VAR(uint16_t, wired_word)                                                               \
    VAR(bool, wired_framing_error)                                                          \
    VAR(uint64_t, sent_bytes)                                                               \
    VAR(uint32_t, baud)   /* 0 if it adapts to the UART's; the rest is for serial_rate.c */ \
    VAR(bool, is_sampled) /* the frame on the wire has the far end's own rate */            \
    VAR(uint64_t, far_start_ps)                                                             \
    VAR(uint8_t, far_byte)                                                                  \
    VAR(uint64_t, far_send_bit_ps)                                                          \
    VAR(uint64_t, far_receive_bit_ps)                                                       \
    VARS(uint64_t, sample_ps, 2)                                                            \
    VARS(uint16_t, sampled_word, 2)                                                         \
    VARS(uint8_t, sampled_bit, 2)                                                           \
    VARS(uint64_t, word_due_ps, 2) /* or 0 */
DEVICE_STATE(far_end_state, FAR_END_STATE);

/* The last bytes that a UART sent. */
struct uart_log {
    uint8_t *bytes;
    size_t size;
    size_t capacity;
};

/* The other ends of the UARTs' wires, in the order of the devices. */
struct far_ends {
    struct far_end_state *states;
    struct device *uarts[BOARD_MAX_UARTS];
    struct uart_log logs[BOARD_MAX_UARTS];
    uint64_t standard_bit_ps[BOARD_MAX_UARTS]; /* the last that was found to be a standard one */
    unsigned count;
};

struct console {
    uint8_t *output;
    size_t size;
    size_t capacity;
    struct matcher until;
};

enum {
    REGISTER_ROUTE_BITS = 8,
    REGISTER_ROUTES = 1 << REGISTER_ROUTE_BITS,
};

/* Where a word of a device's range leads. The machine caches those used lately. */
struct register_route {
    uint32_t last_byte; /* the address of the word's last byte, so 0 in an empty entry */
    uint16_t device;
    uint16_t index;
    const struct reg *reg; /* NULL if the model declares no register there */
};

enum {
    REGISTER_PLACES = 128
};

/* What register_locate found lately. */
struct register_place {
    const struct device_model *model; /* NULL in an empty entry */
    uint32_t offset;
    int32_t state_offset; /* negative if there is no such register */
};

/* A `dma_route`, with its devices found. */
struct dma_wire {
    struct device *source;
    struct device *controller;
    uint8_t line;
    uint8_t input;
    /* Two lists, in the order of the routes, so that a transfer need not search them all. */
    const struct dma_wire *next_of_source;
    const struct dma_wire *next_of_input; /* of any controller */
};

/* A `trigger_route`, with its devices found. */
struct trigger_wire {
    struct device *source;
    struct device *target;
    uint8_t output;
    uint8_t input;
};
