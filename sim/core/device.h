/*
 * Devices and the register engine. A model declares its state once:
 *
 *     #define CTRL_FIELDS(FIELD) FIELD(CTRL, EN, 0, 1) FIELD(CTRL, MODE, 4, 2)
 *     FIELDS(CTRL);                       // the masks CTRL_EN and CTRL_MODE, and their names
 *
 *     #define STATE(REG, REGS, VAR, VARS)                                    \
 *         REG(CTRL, 0x00, .rw = CTRL_EN, .written = start, NAMED(CTRL))      \
 *         REGS(CC, 0x10, 4, .rw = 0xffff)                                    \
 *         VAR(uint64_t, wrap_tick)                                           \
 *         VARS(uint8_t, fifo, 6)
 *     DEVICE_STATE(state, STATE);         // struct state
 *     ...
 *     DEVICE_MODEL(acme_timer, state, STATE, .alarm = wrap, .update = update);
 *
 * That yields the struct, the dispatch, the reset values and the snapshot keys. Variables are
 * integers, bools or arrays of them: no pointers and no structs. Their names are snapshot keys,
 * so a released name keeps its meaning. State changes only in an access, an alarm, an input or a
 * reset, never because a run ended or somebody looked, which keeps it independent of slicing.
 */
#pragma once

#include "sim/core/bitset.h"
#include "sim/core/board.h"

struct blame_log;
struct device;
struct device_outputs;
struct dma_controller_ops;
struct dma_wire;
struct machine;
struct memory;
struct part;
struct serial_ops;
struct wait;

/* Snapshots store these numbers: a new cause for the chip goes just before the last. */
enum reset_cause {
    RESET_POWER_ON,
    RESET_PIN,
    RESET_SOFTWARE,
    RESET_WATCHDOG,
    RESET_LOCKUP,
    RESET_WAKEUP,     /* from a sleep so deep that the core lost its power */
    RESET_PERIPHERAL, /* of one device, by its reset line */
};

struct reg_field {
    const char *name; /* NULL ends a list */
    uint32_t mask;
};

struct reg;

/* One access to a register. Narrow accesses are widened: `lanes` has the bits they touch. */
struct reg_access {
    const struct reg *reg;
    unsigned index; /* in an array of registers */
    uint32_t lanes;
    uint32_t value; /* as written (0 outside `lanes`), or as read */
    uint32_t old;   /* the stored value before a write */
};

struct reg {
    const char *name;
    uint32_t offset;
    uint16_t count;
    uint16_t stride; /* in bytes, between the registers of an array; 0 means 4 */
    uint32_t state_offset;
    uint32_t reset;
    uint32_t rw;         /* bits that a write replaces */
    uint32_t w1c;        /* bits that writing 1 clears */
    uint32_t w0c;        /* bits that writing 0 clears */
    uint32_t w1s;        /* bits that writing 1 sets */
    uint32_t unmodelled; /* bits that are stored, but raise a finding when written as 1 */
    bool retained;       /* only power-on resets it */
    bool outside;        /* input from outside the board can change it: polling it is no hang */
    bool quiet_read;     /* its `read` hook changes nothing that `update` looks at */
    bool is_data;        /* a write changes no setting */
    uint8_t variants;    /* unless 0, it exists only in a device with one of these variants */
    const struct reg_field *fields;
    /* Computes the value, in place of the stored one. Changes nothing. */
    uint32_t (*peek)(const struct device *dev, unsigned index);
    /* The side effect of a read by firmware or DMA, after the value was taken. */
    void (*read)(struct device *dev, const struct reg_access *access);
    /* The side effect of a write, after the masks were applied. */
    void (*written)(struct device *dev, const struct reg_access *access);
};

enum state_type {
    STATE_UNSIGNED,
    STATE_SIGNED,
    STATE_BOOL,
};

/* One named piece of state, register or variable, as snapshots see it. */
struct state_field {
    const char *name;
    uint32_t offset;
    uint16_t element_size;
    uint16_t count;
    uint8_t type;  /* an enum state_type */
    bool retained; /* for a variable: only power-on resets it */
};

/* What holds an interrupt output high. */
struct irq_cause {
    const uint32_t *flags; /* where the device stores their register */
    uint32_t bits;
    const char *remedy; /* "write 0 to it in the handler" */
};

struct device_model {
    const char *name;
    const char *modelled;     /* for users: what the model does, as a short list */
    const char *not_modelled; /* and what it leaves out, or NULL */
    /* A write that leaves its state as it was does nothing else either, whenever it comes. */
    bool plain_writes;
    bool is_watchdog; /* a loop that feeds it may still be hung */
    /* Whether a write would only put its alarm off, so that the next such write leaves no trace of
     * this one. It may be NULL. */
    bool (*only_refreshes)(const struct device *dev, const struct reg_access *access);
    size_t state_size;
    const struct reg *regs; /* a NULL name ends this list and the next */
    const struct state_field *fields;

    /* Runs after registers took their reset values and variables became 0. */
    void (*reset)(struct device *dev, enum reset_cause cause);
    /* Brings lazily computed state up to now. Runs before each write, and before each read of a
     * register that has a `read` hook. */
    void (*settle)(struct device *dev);
    /* Derives the interrupts, pins and alarm from state. Runs after each write, `read` hook,
     * alarm, input, reset and change of one of the device's clocks. */
    void (*update)(struct device *dev);
    /* If there is one, it runs in place of `update` after a `read` hook, a write of data, an alarm
     * and a frame from the far end. It does the same, less what follows from settings alone. */
    void (*update_data)(struct device *dev);
    /* The alarm's time has come; the alarm is now off. */
    void (*alarm)(struct device *dev);
    /* Another device drives input `line` (see device_send). */
    void (*input)(struct device *dev, unsigned line, uint32_t value);
    /* A pin that the device listens to (pin_listen) changed. Returns whether it needs an update. */
    bool (*pin_changed)(struct device *dev, unsigned pin, bool level);
    /* For a memory's controller: a store to one of its memories. `value` is 0 above its `size`
     * bytes, and `update` follows. False means a bus error. */
    bool (*memory_write)(struct device *dev, struct memory *memory, uint32_t offset, unsigned size,
                         uint32_t value);
    /* Whether the bus may make this access; false means a bus error. NULL allows all. */
    bool (*accepts)(const struct device *dev, uint32_t offset, unsigned size, bool write);
    /* A controller has served DMA request `line`, and has `items_left` of its transfer to go: 0
     * at the end, even of a circular one. `settle` runs before this, and `update` after. */
    void (*dma_acknowledged)(struct device *dev, unsigned line, uint32_t items_left);
    /* Firmware polls a register of the clocked device, and nothing is scheduled that would change
     * it. Says why, if it can (see wait.h), and changes nothing. */
    void (*explain_wait)(const struct device *dev, struct wait *wait);
    /* For a block that is several peripherals in one: which it is now, as "SPIM". May give NULL. */
    const char *(*acts_as)(const struct device *dev);
    /* For an output that is high. Changes nothing. */
    struct irq_cause (*irq_cause)(const struct device *dev, unsigned output);
    /* Why an output cannot rise, as in "CR1.CEN is 0"; NULL if it may. */
    const char *(*irq_obstacle)(const struct device *dev, unsigned output);
    const struct dma_controller_ops *dma;
    const struct serial_ops *serial;
    const void *family_ops; /* a typed port that a chip family defines among its own models */
};

struct device {
    void *state;
    struct machine *machine;
    const struct device_model *model;
    const struct device_config *config;
    struct device_outputs *outputs;
    struct device *links[DEVICE_MAX_LINKS];
    const bool *gate_open; /* the state of its clock's gate, or NULL if there is no gate */
    struct part *part;     /* NULL for a device of the chip */
    struct blame_log *blame;
    const struct dma_wire *dma_wires; /* the first of those that carry its requests */
};

/* A block that exists on the chip and is not simulated: it reads as 0, with a finding. */
extern const struct device_model unmodelled_block;

/* For irq_set and alarm_set below, which every `update` calls, and mostly in vain. */
void irq_toggle(struct device *dev, unsigned output);
void alarm_move(struct device *dev, uint64_t time_ps);

/* The ticks of the device's first clock. */
uint64_t device_ticks(const struct device *dev);

/* How a counter goes on from the value that it has now, if nothing happens to its device. */
struct counting {
    int direction; /* 1 or -1 */
    unsigned clock;
    uint64_t step_tick; /* at which it took this value, or would have */
    uint32_t ticks_per_step;
    uint32_t steps_left; /* before it does anything but count */
};

/* For the `peek` of a running counter. It lets a loop read the counter without the model. */
void register_counts(const struct device *dev, struct counting counting);

/* Sets the alarm for a tick of the device's first clock, or NEVER. */
void alarm_set_at_tick(struct device *dev, uint64_t tick);

/* Calls `input`, then `update`, of `target`; NULL is a wire to nowhere. Chains of calls that come
 * back on themselves (firmware can wire one) are cut at a fixed depth, with a finding. */
void device_send(struct device *target, unsigned line, uint32_t value);

/* The same without the `update`, for frequent news that seldom matters: if it does, `input` sees to
 * that. */
void device_notify(struct device *target, unsigned line, uint32_t value);

/* Of the devices that share the number, one that raises it comes first. NULL if there is none. */
const struct device *device_of_irq(const struct machine *m, unsigned number);

struct device_name {
    char text[32];
};

/* Its name in messages: "SPIM0" for the block SPI0_TWI0, while that is what it acts as. */
struct device_name device_name(const struct device *dev);

/* "the interrupt of USART2 (IRQ 38)" */
void device_name_irq(const struct machine *m, unsigned number, char *name, size_t size);

void device_update(struct device *dev);
void device_reset(struct device *dev, enum reset_cause cause);

/* Drives the device's reset line. While it is held, accesses are lost as if unclocked. */
void device_hold_in_reset(struct device *dev, bool held);

/* The `index`th number of a random stream that depends on the session's seed and the device's
 * name alone. The device keeps the index in its state. */
uint64_t device_random(const struct device *dev, uint64_t index);

/* Where the device stores a register, or the `index`th of an array of them. */
static inline uint32_t *register_storage(const struct device *dev, const struct reg *reg,
                                         unsigned index)
{
    return (uint32_t *)((uint8_t *)dev->state + reg->state_offset) + index;
}

/* `old`, with the bytes that a write covers replaced by those written. */
static inline uint32_t register_merge(uint32_t old, const struct reg_access *access)
{
    return (old & ~access->lanes) | access->value;
}

static inline uint32_t field_get(uint32_t value, uint32_t mask)
{
    return (value & mask) >> __builtin_ctz(mask);
}

static inline uint32_t field_put(uint32_t value, uint32_t mask, uint32_t field)
{
    return (value & ~mask) | ((field << __builtin_ctz(mask)) & mask);
}

#define FIELD_MASK_(reg, name, shift, width) \
    reg##_##name = (UINT32_MAX >> (32 - (width))) << (shift),
#define FIELD_NAME_(reg, name, shift, width) {#name, reg##_##name},
#define FIELDS(reg)               \
    enum {                        \
        reg##_FIELDS(FIELD_MASK_) \
    };                            \
    static const struct reg_field reg##_fields[] = {reg##_FIELDS(FIELD_NAME_){NULL, 0}}
#define NAMED(reg) .fields = reg##_fields

/* The mask of all the fields that a register declares. */
#define ALL_FIELDS(reg) (0U reg##_FIELDS(OR_FIELD_))
#define OR_FIELD_(reg, name, shift, width) | reg##_##name

#define STATE_SKIP_(...)
#define MEMBER_REG_(id, ...) uint32_t id;
#define MEMBER_REGS_(id, at, n, ...) uint32_t id[n];
#define MEMBER_VAR_(type, id, ...) type id;
#define MEMBER_VARS_(type, id, n, ...) type id[n];
#define DEVICE_STATE(tag, LIST)                                    \
    struct tag {                                                   \
        LIST(MEMBER_REG_, MEMBER_REGS_, MEMBER_VAR_, MEMBER_VARS_) \
    }

#define TABLE_REGS_(id, at, n, ...)             \
    {.name = #id,                               \
     .offset = (at),                            \
     .count = (n),                              \
     .state_offset = offsetof(model_state, id), \
     __VA_ARGS__},
#define TABLE_REG_(id, at, ...) TABLE_REGS_(id, at, 1, __VA_ARGS__)
/* clang-format off */
#define STATE_TYPE_OF_(c_type)                                              \
    _Generic((c_type)0, bool: STATE_BOOL, int8_t: STATE_SIGNED,             \
             int16_t: STATE_SIGNED, int32_t: STATE_SIGNED,                  \
             int64_t: STATE_SIGNED, default: STATE_UNSIGNED)
/* clang-format on */
#define KEY_VARS_(c_type, id, n, ...)     \
    {.name = #id,                         \
     .offset = offsetof(model_state, id), \
     .element_size = sizeof(c_type),      \
     .count = (n),                        \
     .type = STATE_TYPE_OF_(c_type),      \
     __VA_ARGS__},
#define KEY_VAR_(type, id, ...) KEY_VARS_(type, id, 1, __VA_ARGS__)
#define KEY_REG_(id, ...) KEY_VARS_(uint32_t, id, 1, .retained = true)
#define KEY_REGS_(id, at, n, ...) KEY_VARS_(uint32_t, id, n, .retained = true)

/* Defines the model `id`; one to a file. (Registers are keyed as retained because it is their
 * entry in `regs` that says how they reset.) */
#define DEVICE_MODEL(id, tag, LIST, ...)                                                           \
    typedef struct tag model_state;                                                                \
    const struct device_model id = {                                                               \
        .name = #id,                                                                               \
        .state_size = sizeof(model_state),                                                         \
        .regs = (const struct reg[]){LIST(TABLE_REG_, TABLE_REGS_, STATE_SKIP_, STATE_SKIP_){0}},  \
        .fields = (const struct state_field[]){LIST(KEY_REG_, KEY_REGS_, KEY_VAR_, KEY_VARS_){0}}, \
        __VA_ARGS__}

/* Defines the snapshot keys `id` of state that is no device's; one to a file. */
#define STATE_KEYS(id, tag, LIST)   \
    typedef struct tag model_state; \
    const struct state_field id[] = {LIST(KEY_REG_, KEY_REGS_, KEY_VAR_, KEY_VARS_){0}}

/* What the machine keeps for each device. It is part of the state. */
#define DEVICE_OUTPUTS(REG, REGS, VAR, VARS)                                          \
    VAR(uint64_t, alarm_ps)                                                           \
    VAR(uint32_t, triggers_chosen) /* the inputs that it listens to: see trigger.h */ \
    VAR(uint32_t, triggers_heard)  /* the outputs that others listen to */            \
    VAR(uint32_t, trigger_levels)                                                     \
    VAR(uint16_t, irq_levels)   /* a bit for each output */                           \
    VAR(uint16_t, dma_requests) /* and for each line */                               \
    VAR(bool, held_in_reset)                                                          \
    VAR(bool, hears_drivers) /* of its pins, and not just their levels */             \
    VARS(uint64_t, heard_pins, BITSET_WORDS(CHIP_MAX_PINS))
DEVICE_STATE(device_outputs, DEVICE_OUTPUTS);

/* Drives interrupt output `output`. Outputs that share a number are ORed. */
static inline void irq_set(struct device *dev, unsigned output, bool level)
{
    if ((dev->outputs->irq_levels >> output & 1) != level) {
        irq_toggle(dev, output);
    }
}

/* Sets the device's one alarm. NEVER turns it off; a time that has passed means now. */
static inline void alarm_set(struct device *dev, uint64_t time_ps)
{
    if (time_ps != dev->outputs->alarm_ps) {
        alarm_move(dev, time_ps);
    }
}

/* Whether the device's clock is gated off, even if a lenient machine lets it work. */
static inline bool device_is_gated(const struct device *dev)
{
    return dev->gate_open != NULL && !*dev->gate_open;
}
