/* What the files of sim/core ask of each other. Nothing outside the folder includes this. */
#pragma once

#include "sim/core/machine.h"
#include "sim/core/recorder.h"
#include "sim/core/sampler.h"
#include "sim/core/serial.h"

/* machine.c */
extern const struct state_field machine_state_keys[];
/* Rebuilds everything that is derived from the arena. */
void machine_rebuild_caches(struct machine *m);

/* run.c */
/* Rings the next alarms, runs the CPU for a while, or ends the run. Returns the work done. */
uint64_t run_take_turn(struct machine *m, uint64_t work);

/* alarms.c */
/* machine_now, without telling the watch. */
uint64_t machine_time(struct machine *m);
void alarm_set_far_end(struct machine *m, unsigned far_end, uint64_t time_ps);
/* The alarm stays set while it rings: its owner sets it afresh. */
void alarm_set_own(struct machine *m, enum own_alarm alarm, uint64_t time_ps);
void alarms_rebuild(struct machine *m);

/* device.c */
extern const struct state_field device_output_keys[];
/* Gives registers and variables their reset values, and calls no hook. */
void device_reset_state(struct device *dev, enum reset_cause cause);
/* Turns the alarm off, lowers the interrupts and DMA requests, and stops listening to pins. */
void device_quieten(struct device *dev);
void device_rebuild_irqs(struct machine *m);
/* Notes that firmware has wired `dev` into a loop, and ends the chain of calls. */
void device_cut_chain(struct device *dev);

enum {
    CHAIN_MAX_DEPTH = 32
};

static inline void device_settle(struct device *dev)
{
    if (dev->model->settle != NULL) {
        dev->model->settle(dev);
    }
}

/* These bracket a call into a device that another device may have caused. If the first returns
 * false, neither the call nor the second is made. */
static inline bool device_enter(struct device *dev)
{
    struct call_chain *chain = &dev->machine->chain;
    if (chain->depth == CHAIN_MAX_DEPTH) {
        device_cut_chain(dev);
    }
    if (chain->cut) {
        return false;
    }
    chain->depth++;
    return true;
}

static inline void device_leave(struct device *dev)
{
    struct call_chain *chain = &dev->machine->chain;
    if (--chain->depth == 0) {
        *chain = (struct call_chain){0};
    }
}

/* clock.c */
extern const struct state_field clock_state_keys[];
void clock_set_power_on_state(struct machine *m);
void clock_rebuild_rates(struct machine *m);
/* The name of a clock whose state no machine could have reached, or NULL. */
const char *clock_find_invalid(const struct machine *m);

/* stimulus.c */
void stimuli_schedule(struct machine *m);
void stimuli_ring(struct machine *m);

/* serial.c */
extern const struct state_field far_end_state_keys[];
/* Starts a frame on every idle wire for which there is input that may go. */
void serial_send_input(struct machine *m);
void serial_frame_arrived(struct machine *m, unsigned far_end);
bool serial_is_listening(const struct device *uart);
/* Where input that names no UART goes at present; INPUT_ANY_UART if nowhere. */
unsigned serial_default_far_end(const struct machine *m);
bool serial_find_uart(const struct machine *m, const char *name, uint8_t *far_end,
                      struct sim_error *error);

/* device_update, for when no setting has changed. */
static inline void device_update_data(struct device *dev)
{
    const struct device_model *model = dev->model;
    if (model->update_data == NULL || dev->machine->resetting) {
        device_update(dev);
        return;
    }
    model->update_data(dev);
    if (model->serial != NULL && dev->machine->input.first != NULL) {
        serial_send_input(dev->machine);
    }
}

/* serial_wires.c */
void serial_log(struct machine *m, unsigned far_end, const uint8_t *bytes, size_t size);
/* Logs and records a frame that has been sent, and passes it to the UARTs on its net. */
void serial_pass_on(struct device *sender, unsigned far_end, uint8_t byte, uint16_t word);
/* Whether a UART is sending on the receiver's net. */
bool serial_wire_is_busy(const struct device *receiver);
/* For a frame from the far end. The caller has seen that there is a recorder. */
void serial_record_input(const struct device *uart, const struct far_end_state *far_end);
void serial_wires_schedule(struct machine *m);
void serial_wires_ring(struct machine *m);
/* The frame that carries `data` in a UART's format and at its rate, parity bit and all. */
struct line_frame serial_encode(struct serial_line line, uint16_t data);
/* Gives a UART a word that was sampled from its line. The caller updates it. */
void serial_deliver(struct device *uart, uint16_t word, bool framing_error);

/* serial_rate.c */
/* Gives one far end, or with INPUT_ANY_UART all, a rate of its own. The others adapt. */
void serial_set_far_rate(struct machine *m, unsigned far_end, uint32_t baud);
/* Raises `baud-mismatch` for a UART that has sent or received a frame. */
void serial_check_rate(struct machine *m, unsigned far_end);
/* Whether that is known to find nothing. */
bool serial_rate_has_passed(const struct machine *m, unsigned far_end);
/* For a frame that has just been sent. False if the far end adapts, and so samples nothing. */
bool serial_sample_sent(struct machine *m, unsigned far_end, uint16_t word);
/* Puts a byte on the wire at the far end's own rate. Returns how long its frame takes. */
uint64_t serial_start_far_frame(struct machine *m, unsigned far_end, uint8_t byte);
/* Whether the UART has yet to make a word of such a frame. */
bool serial_is_sampling(const struct far_end_state *state);
/* Whether a far end is in the middle of what it takes for a frame. */
bool serial_output_is_pending(const struct machine *m);
void serial_samplers_schedule(struct machine *m);
void serial_samplers_ring(struct machine *m);

/* console.c */
/* Takes output, and lifts the holds that it satisfies, but starts no frame. */
void console_record(struct machine *m, const uint8_t *bytes, size_t size);

/* memory.c */
/* MEMORY_PAGE_BYTES, or less for a memory's last page. */
uint32_t memory_page_size(const struct memory *memory, uint32_t page);
bool memory_page_is_blank(const struct memory *memory, uint32_t page);
uint64_t memory_page_hash(struct memory *memory, uint32_t page);
/* For a page that is written, or opened for writing. */
void memory_note_change(struct memory *memory, uint32_t page);
/* Makes the page the machine's own, and returns its bytes. */
uint8_t *memory_own_page(struct memory *memory, uint32_t page);

/* memory_marks.c: a memory's contents at a rewind's mark. */
enum {
    /* Above this, glibc copies with `rep movsb`, which on AMD's cores takes up to thrice as long.
     */
    REWIND_COPY_BYTES = 2048
};
struct marked_memory {
    const uint8_t **pages; /* each as in memory_page.bytes */
    uint8_t *copies;       /* of those that were the machine's own */
};
bool memory_take_mark(struct memory *memory, struct marked_memory *marked);
void memory_drop_mark(struct marked_memory *marked);
void memory_rewind(struct memory *memory, const struct marked_memory *marked);
/* Closes for writing the pages that are as they were marked, so that they cost a rewind nothing. */
void memory_close_unchanged(struct memory *memory, const struct marked_memory *marked);

/* space.c */
enum {
    /* In memory_page.open, each map has a bit for reading and the next for writing. */
    PAGE_OPEN_FOR_WRITING = 0xaa,
    PAGE_OPEN_AT_ALL = 0xff,
};
void space_close_page(struct memory *memory, uint32_t page, unsigned accesses);
