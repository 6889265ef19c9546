/* A part as the machine holds it, and what the files behind part.h ask of each other. */
#pragma once

#include "sim/core/internal.h"
#include "sim/core/part.h"
#include "sim/core/probe.h"

/* The bus's terminals come first, and the type's own after them. */
enum {
    TERMINAL_SCL = 0,
    TERMINAL_SDA = 1,
    TERMINAL_SCK = 0,
    TERMINAL_MOSI = 1,
    TERMINAL_MISO = 2,
    TERMINAL_CS = 3,
    BUS_TERMINALS = 4,
    ALL_TERMINALS = BUS_TERMINALS + PART_MAX_TERMINALS,
};

/* Snapshots store these numbers. */
enum front_end_phase {
    PHASE_IDLE,
    PHASE_ADDRESS,
    PHASE_WRITE,
    PHASE_READ,
    PHASE_SELECTED,
    PHASE_IGNORING, /* selected, but the model knows nothing of it */
};

/* What the machine keeps for each part, besides its model's state. */
#define PART_STATE(REG, REGS, VAR, VARS)                                        \
    VARS(int64_t, values, PART_MAX_STORED_VALUES)                               \
    VARS(uint8_t, drives, ALL_TERMINALS) /* as asked for, whatever the fault */ \
    VAR(uint8_t, fault)                                                         \
    VAR(uint32_t, fault_skip)                                                   \
    VAR(uint32_t, fault_count)                                                  \
    VAR(uint64_t, fault_stall_ps)                                               \
    VAR(bool, upset) /* a fault has struck since the power came on */           \
    VAR(bool, stalled)                                                          \
    VAR(uint64_t, stall_end_ps)                                                 \
    VAR(uint8_t, phase)                                                         \
    VAR(uint8_t, clocks) /* of the present byte */                              \
    VAR(uint8_t, byte_in)                                                       \
    VAR(int16_t, byte_out) /* or SPI_FLOAT */                                   \
    VAR(bool, addressed)   /* the model is owed an `end` */                     \
    VAR(bool, acknowledged)
DEVICE_STATE(part_state, PART_STATE);

struct option_value {
    int64_t number;
    struct part_register *registers; /* its own copy */
    size_t count;
};

struct part {
    struct part_state *state;
    struct device *device;
    const struct part_type *type;
    enum part_bus bus;
    uint8_t address;
    bool no_pull_ups;
    bool fitted;
    uint8_t pins[ALL_TERMINALS];
    uint8_t applied_drives[ALL_TERMINALS]; /* what the nets know of */
    struct part_traits traits;
    struct memory *memory;
    char name[PART_NAME_MAX + 1];
    struct device_config config;
    struct memory_config memory_config;
    struct option_value options[PART_MAX_OPTIONS];
    int64_t first_values[PART_MAX_STORED_VALUES];
    uint8_t *description; /* the payload of its record in snapshots */
    size_t description_size;
};

static inline bool part_has_vanished(const struct part *part)
{
    return part->state->fault == PART_FAULT_VANISH;
}

/* part_attach.c, in the order in which a machine is made. */
bool parts_create(struct machine *m, const struct machine_options *options,
                  struct sim_error *error);
/* Needs the devices. */
bool parts_configure(struct machine *m, struct sim_error *error);
bool parts_create_memories(struct machine *m, const struct machine_options *options,
                           struct sim_error *error);
void parts_destroy(struct machine *m);
/* NULL if the part has no such terminal. */
const char *part_terminal_name(const struct part *part, unsigned terminal);

/* part_settings.c */
bool part_take_settings(struct part *part, const struct part_spec *spec, struct sim_error *error);
/* Finds a value that can be set, and checks the number against its range. */
bool part_check_value(const struct part *part, const char *name, double number, unsigned *value,
                      struct sim_error *error);
int64_t part_scale_value(double number);
/* How many of the type's values can be set. */
unsigned part_stored_value_count(const struct part_type *type);

/* probe.c */
/* Whether the range lies in the part's memory. */
bool part_check_range(const struct part *part, uint64_t offset, size_t size,
                      struct sim_error *error);

/* part.c */
extern const struct state_field part_state_keys[];
void parts_set_power_on_state(struct machine *m);
/* The name of a part whose state makes no sense, or NULL. */
const char *parts_find_invalid(const struct machine *m);
/* Derives what the nets know of the parts, and the alarm for their stalls. */
void parts_rebuild(struct machine *m);
/* At a power cycle: before the models are reset, and once the machine runs again. */
void parts_power_off(struct machine *m);
void parts_power_on(struct machine *m);
void part_hear(struct part *part, unsigned pin, bool level);
/* `terminal` counts from the bus's. */
void part_set_drive(struct part *part, unsigned terminal, enum pin_drive drive);
void part_apply_drives(struct part *part);
bool part_drives_pin(const struct part *part, unsigned pin, unsigned drive);

/* part_faults.c */
bool part_can_have_fault(const struct part *part, enum part_fault_kind kind);
void part_set_fault(struct part *part, const struct part_fault *fault);
/* Gives the part's fault, if it is of this kind, a chance. Returns whether it strikes. */
bool part_fault_strikes(struct part *part, enum part_fault_kind kind);
/* Begins a stall, if the fault is one and strikes. */
void part_may_stall(struct part *part);
void stalls_schedule(struct machine *m);
void stalls_ring(struct machine *m);

/* part_replies.c */
/* What its replies have for `uart` in the queue of input. */
uint8_t part_input_number(const struct part *part);
/* The byte to send in place of the model's, which it is if no reply is queued or it is SPI_FLOAT.
 */
int part_offer_reply(struct part *part, int own_byte);
/* Ends the offer. A reply that was not read is offered again. */
void part_end_reply(struct part *part, bool was_read);

/* part_i2c.c and part_spi.c. To abandon a transfer is to end it as if it had been cut short. */
void part_i2c_hear(struct part *part, unsigned pin, bool level);
void part_i2c_abandon(struct part *part);
bool part_i2c_has_address(const struct part *part, uint8_t address);
/* The part that holds this net low as SDA in the course of a transfer, or NULL. */
const struct part *part_i2c_find_sender(const struct machine *m, unsigned pin);
void part_spi_hear(struct part *part, unsigned pin, bool level);
void part_spi_abandon(struct part *part);
/* Takes the first seven bits of a byte at once, as if they had been clocked. Returns the byte that
 * the part is sending, or SPI_FLOAT. Both bytes have their first bit highest. */
int part_spi_skip_bits(struct part *part, uint8_t byte);
/* Whether the part is selected, and its SCK is on the net of `pin`. */
bool part_spi_is_clocked_by(const struct part *part, unsigned pin);
