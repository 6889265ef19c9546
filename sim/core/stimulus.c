/* Checks stimuli, and applies them at once or when their time comes. */
#include "sim/core/stimulus.h"

#include "sim/core/attached.h"
#include "sim/core/names.h"
#include "sim/core/nets.h"
#include "sim/core/probe.h"
#include "sim/core/stimulus_checked.h"
#include "sim/core/stimulus_steps.h"

#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

static bool check_button(const struct board *board, const struct stimulus *stimulus,
                         struct checked_stimulus *checked, struct sim_error *error)
{
    bool found = board_find_pin(board, stimulus->target, &checked->target, error);
    struct name_list buttons = {0};
    for (unsigned i = 0; i < board->pin_count; i++) {
        const struct board_pin *button = &board->pins[i];
        if (button->kind != BOARD_PIN_BUTTON) {
            continue;
        }
        if (found && button->pin == checked->target) {
            enum pin_drive active = button->active_low ? DRIVE_LOW : DRIVE_HIGH;
            checked->given.kind = STIMULUS_DRIVE;
            checked->given.target = pin_name(board->chip, button->pin);
            checked->given.drive = stimulus->pressed ? active : DRIVE_NONE;
            return true;
        }
        name_list_add(&buttons, button->label);
    }
    return sim_fail(error, "board %s has no button \"%.32s\"; it has %s", board->key,
                    stimulus->target != NULL ? stimulus->target : "", name_list_text(&buttons));
}

static bool check_pin(const struct board *board, const struct stimulus *stimulus,
                      struct checked_stimulus *checked, struct sim_error *error)
{
    if (!board_find_pin(board, stimulus->target, &checked->target, error)) {
        return false;
    }
    checked->given.target = pin_name(board->chip, checked->target);
    if (stimulus->kind == STIMULUS_DRIVE) {
        checked->given.drive = stimulus->drive;
        return stimulus->drive <= DRIVE_HIGH ||
               sim_fail(error, "a pin can be driven low or high, or released");
    }
    checked->given.microvolts = stimulus->microvolts;
    return stimulus->microvolts <= STIMULUS_MAX_UV ||
           sim_fail(error, "%s cannot be put at %g V: the most is %g V", checked->given.target,
                    stimulus->microvolts / 1e6, STIMULUS_MAX_UV / 1e6);
}

static bool check_fault(const struct part *part, const struct part_fault *fault,
                        struct part_fault *checked, struct sim_error *error)
{
    if (!part_can_have_fault(part, fault->kind)) {
        struct name_list names = {0};
        for (enum part_fault_kind kind = PART_FAULT_NONE; part_fault_name(kind) != NULL; kind++) {
            if (part_can_have_fault(part, kind)) {
                name_list_add(&names, part_fault_name(kind));
            }
        }
        return sim_fail(error, "part %s cannot have that fault; it can have %s", part->name,
                        names.text);
    }
    bool counts = fault->kind != PART_FAULT_NONE && fault->kind != PART_FAULT_VANISH;
    if (!counts && (fault->skip != 0 || fault->count != 0)) {
        return sim_fail(error,
                        "the fault %s takes no skip or count; give it, and then none, at a time",
                        part_fault_name(fault->kind));
    }
    if (fault->kind != PART_FAULT_STALL && fault->stall_ps != 0) {
        return sim_fail(error, "only a stall has a length");
    }
    *checked = *fault;
    return true;
}

static void take_bytes(const struct stimulus *stimulus, struct checked_stimulus *checked)
{
    checked->given.bytes = stimulus->size > 0 ? stimulus->bytes : NULL;
    checked->given.size = stimulus->size;
}

static bool check_part(const struct machine *m, const struct stimulus *stimulus,
                       struct checked_stimulus *checked, struct sim_error *error)
{
    if (!probe_find_part(m, stimulus->target, &checked->target, error)) {
        return false;
    }
    const struct part *part = &m->parts[checked->target];
    checked->given.target = part->name;
    if (stimulus->kind == STIMULUS_FAULT) {
        return check_fault(part, &stimulus->fault, &checked->given.fault, error);
    }
    if (stimulus->kind == STIMULUS_MEMORY) {
        checked->given.offset = stimulus->offset;
        take_bytes(stimulus, checked);
        return part_check_range(part, stimulus->offset, stimulus->size, error);
    }
    if (stimulus->kind == STIMULUS_REPLIES) {
        checked->target = part_input_number(part);
        take_bytes(stimulus, checked);
        return part->bus != PART_BUS_NONE ||
               sim_fail(error, "part %s is on neither I2C nor SPI, so it has no replies to feed",
                        part->name);
    }
    if (!part_check_value(part, stimulus->value_name, stimulus->value, &checked->value, error)) {
        return false;
    }
    checked->given.value_name = part->type->values[checked->value].name;
    checked->given.value = stimulus->value;
    return true;
}

static bool check_uart(const struct machine *m, const struct stimulus *stimulus,
                       struct checked_stimulus *checked, struct sim_error *error)
{
    uint8_t far_end = INPUT_ANY_UART;
    if (stimulus->target != NULL) {
        if (!serial_find_uart(m, stimulus->target, &far_end, error)) {
            return false;
        }
        checked->given.target = m->far_ends.uarts[far_end]->config->name;
    }
    checked->target = far_end;
    checked->given.pace = stimulus->pace;
    take_bytes(stimulus, checked);
    return stimulus->pace <= PACE_LINE || sim_fail(error, "the pace is neither ready nor line");
}

bool stimulus_check(const struct machine *m, const struct stimulus *stimulus,
                    struct checked_stimulus *checked, struct sim_error *error)
{
    *checked = (struct checked_stimulus){
        .given = {stimulus->kind, .timed = stimulus->timed, .time_ps = stimulus->time_ps}};
    if (stimulus->timed && stimulus->time_ps > TIME_MAX_PS) {
        return sim_fail(error, "a stimulus cannot come after 200 days of virtual time");
    }
    switch (stimulus->kind) {
    case STIMULUS_DRIVE:
    case STIMULUS_VOLTAGE:
        return check_pin(m->board, stimulus, checked, error);
    case STIMULUS_BUTTON:
        return check_button(m->board, stimulus, checked, error);
    case STIMULUS_VALUE:
    case STIMULUS_FAULT:
    case STIMULUS_MEMORY:
    case STIMULUS_REPLIES:
        return check_part(m, stimulus, checked, error);
    case STIMULUS_UART:
        return check_uart(m, stimulus, checked, error);
    case STIMULUS_LEVELS:
    case STIMULUS_VOLTAGES:
        take_bytes(stimulus, checked);
        return steps_check(m->board, stimulus, checked, error);
    default:
        return sim_fail(error, "there is no such kind of stimulus");
    }
}

static void change_part(struct part *part, const struct checked_stimulus *stimulus)
{
    const struct stimulus *given = &stimulus->given;
    device_settle(part->device);
    if (given->kind == STIMULUS_VALUE) {
        part->state->values[stimulus->value] = part_scale_value(given->value);
    } else {
        memory_write(part->memory, given->offset, given->bytes, given->size);
    }
    device_update(part->device);
}

static bool is_input(const struct stimulus *stimulus)
{
    return stimulus->kind == STIMULUS_UART || stimulus->kind == STIMULUS_REPLIES;
}

static bool queue_bytes(struct machine *m, const struct checked_stimulus *stimulus,
                        struct sim_error *error)
{
    const struct stimulus *given = &stimulus->given;
    struct console_input input = {.bytes = given->bytes, .size = given->size, .pace = given->pace};
    if (!input_queue_append(&m->input, (uint8_t)stimulus->target, &input, error)) {
        return false;
    }
    serial_send_input(m);
    return true;
}

static void send_bytes(struct machine *m, const struct checked_stimulus *stimulus)
{
    const char *name = stimulus->given.target;
    struct sim_error error;
    if (!queue_bytes(m, stimulus, &error)) {
        finding_raise(m, FINDING_RX_OVERRUN, SEVERITY_WARNING, name != NULL ? name : "console",
                      "the client's bytes were dropped when their time came: %s", error.message);
    }
}

static void apply(struct machine *m, const struct checked_stimulus *stimulus)
{
    const struct stimulus *given = &stimulus->given;
    if (given->kind == STIMULUS_DRIVE) {
        pin_set_outside(m, stimulus->target, given->drive, NO_VOLTAGE);
    } else if (given->kind == STIMULUS_VOLTAGE) {
        pin_set_outside(m, stimulus->target, DRIVE_NONE, given->microvolts);
    } else if (given->kind == STIMULUS_FAULT) {
        part_set_fault(&m->parts[stimulus->target], &given->fault);
    } else if (is_input(given)) {
        send_bytes(m, stimulus);
    } else if (stimulus_has_steps(given)) {
        steps_apply_first(m, stimulus);
    } else {
        change_part(&m->parts[stimulus->target], stimulus);
    }
}

bool stimulus_give_checked(struct machine *m, const struct checked_stimulus *stimulus,
                           struct sim_error *error)
{
    if (is_input(&stimulus->given)) {
        return queue_bytes(m, stimulus, error);
    }
    struct checked_stimulus rest = *stimulus;
    if (stimulus_has_steps(&rest.given) && steps_advance(&rest, m->state->now_ps)) {
        if (!stimulus_queue_add(&m->stimuli, &rest, error)) {
            return false;
        }
        stimuli_schedule(m);
    }
    apply(m, stimulus);
    return true;
}

static size_t count_unsent(const struct machine *m, unsigned number)
{
    size_t count = 0;
    for (const struct input_chunk *chunk = m->input.first; chunk != NULL; chunk = chunk->next) {
        count += chunk->uart == number ? chunk->end - chunk->start : 0;
    }
    for (unsigned i = 0; i < m->far_ends.count; i++) {
        bool is_on_wire = m->far_ends.states[i].arrival_ps != NEVER;
        count += is_on_wire && (number == i || number == INPUT_ANY_UART);
    }
    return count;
}

size_t stimulus_bytes_untouched(const struct machine *m, const struct checked_stimulus *stimulus)
{
    size_t count = 0;
    for (const struct input_chunk *chunk = m->input.first; chunk != NULL; chunk = chunk->next) {
        if (chunk->uart == stimulus->target) {
            count += chunk->end - chunk->start - (input_is_for_part(chunk->uart) && chunk->flowing);
        }
    }
    return count;
}

size_t stimulus_bytes_left(const struct machine *m, const struct checked_stimulus *stimulus)
{
    if (is_input(&stimulus->given)) {
        return count_unsent(m, stimulus->target);
    }
    size_t count = 0;
    for (size_t i = 0; i < m->stimuli.count; i++) {
        const struct checked_stimulus *pending = m->stimuli.entries[i];
        if (pending->given.kind == stimulus->given.kind &&
            memcmp(pending->pins, stimulus->pins, sizeof(pending->pins)) == 0) {
            count += pending->given.size;
        }
    }
    return count;
}

void stimuli_schedule(struct machine *m)
{
    alarm_set_own(m, ALARM_STIMULUS, stimulus_queue_next_ps(&m->stimuli));
}

void stimuli_ring(struct machine *m)
{
    while (stimulus_queue_next_ps(&m->stimuli) <= machine_time(m)) {
        struct checked_stimulus *stimulus = stimulus_queue_take(&m->stimuli);
        apply(m, stimulus);
        if (stimulus_has_steps(&stimulus->given) && steps_advance(stimulus, machine_time(m))) {
            stimulus_queue_put_back(&m->stimuli, stimulus);
        } else {
            free(stimulus);
        }
    }
    stimuli_schedule(m);
}

static bool waits(const struct machine *m, const struct stimulus *stimulus)
{
    return stimulus->timed && stimulus->time_ps > m->state->now_ps;
}

/* Cuts a stimulus down to what of it is for later. Returns whether anything is. */
static bool keep_later_part(const struct machine *m, struct checked_stimulus *stimulus)
{
    return waits(m, &stimulus->given) ||
           (stimulus_has_steps(&stimulus->given) && steps_advance(stimulus, m->state->now_ps));
}

/* The input queue as it will be once the stimuli so far are applied. */
struct input_tally {
    size_t bytes;
    size_t chunks;
    unsigned last_uart;
    unsigned last_pace;
};

static bool count_input(struct input_tally *tally, const struct checked_stimulus *stimulus,
                        struct sim_error *error)
{
    const struct stimulus *given = &stimulus->given;
    if (!is_input(given) || given->size == 0) {
        return true;
    }
    tally->chunks += tally->chunks == 0 || tally->last_uart != stimulus->target ||
                     tally->last_pace != given->pace;
    if (given->size > CONSOLE_INPUT_MAX - tally->bytes || tally->chunks > CONSOLE_CHUNKS_MAX) {
        return sim_fail(error,
                        "up to %d bytes of input, in %d separate pieces, can be queued; run the "
                        "machine so that the firmware takes some, or send less at once",
                        CONSOLE_INPUT_MAX, CONSOLE_CHUNKS_MAX);
    }
    *tally = (struct input_tally){tally->bytes + given->size, tally->chunks, stimulus->target,
                                  given->pace};
    return true;
}

/* Checks a stimulus, and queues it if it is for later. */
static enum batch_outcome accept(struct machine *m, const struct stimulus *stimulus,
                                 struct input_tally *tally, struct sim_error *error)
{
    struct checked_stimulus checked;
    if (stimulus->timed && stimulus->time_ps < m->state->now_ps) {
        sim_fail(error,
                 "the time %" PRIu64 " ns has passed: the session is at %" PRIu64
                 " ns since power-on; give a later time, or a delay",
                 stimulus->time_ps / PS_PER_NS, m->state->now_ps / PS_PER_NS);
        return BATCH_WRONG;
    }
    if (!stimulus_check(m, stimulus, &checked, error)) {
        return BATCH_WRONG;
    }
    bool fits = keep_later_part(m, &checked) ? stimulus_queue_add(&m->stimuli, &checked, error)
                                             : count_input(tally, &checked, error);
    return fits ? BATCH_GIVEN : BATCH_TOO_LARGE;
}

static struct input_tally start_tally(const struct machine *m, const struct console_input *first)
{
    const struct input_chunk *last = m->input.last;
    struct input_tally tally = {m->input.byte_count, m->input.chunk_count,
                                last != NULL ? last->uart : 0, last != NULL ? last->pace : 0};
    if (first != NULL && first->size > 0) {
        /* At worst it is a piece of its own, which the next cannot join. */
        tally = (struct input_tally){min_u64(tally.bytes + first->size, CONSOLE_INPUT_MAX),
                                     tally.chunks + 1, .last_uart = UINT_MAX};
    }
    return tally;
}

static enum batch_outcome queue_input(struct machine *m, const struct console_input *input,
                                      struct sim_error *error)
{
    if (console_queue_input(m, input, error)) {
        return BATCH_GIVEN;
    }
    return m->input.byte_count + input->size > CONSOLE_INPUT_MAX ? BATCH_TOO_LARGE : BATCH_WRONG;
}

/* Does the part of a batch that can fail, and undoes it if it does. */
static enum batch_outcome accept_batch(struct machine *m, const struct stimulus_batch *batch,
                                       struct sim_error *error)
{
    struct input_tally tally = start_tally(m, batch->input);
    enum batch_outcome outcome = BATCH_GIVEN;
    size_t accepted = 0;
    while (outcome == BATCH_GIVEN && accepted < batch->count) {
        outcome = accept(m, &batch->stimuli[accepted], &tally, error);
        accepted += outcome == BATCH_GIVEN;
    }
    if (outcome == BATCH_GIVEN && batch->input != NULL) {
        outcome = queue_input(m, batch->input, error);
    }
    while (outcome != BATCH_GIVEN && accepted-- > 0) {
        struct checked_stimulus checked;
        struct sim_error unused;
        if (stimulus_check(m, &batch->stimuli[accepted], &checked, &unused) &&
            keep_later_part(m, &checked)) {
            stimulus_queue_undo(&m->stimuli, checked.given.time_ps);
        }
    }
    return outcome;
}

enum batch_outcome stimuli_give_batch(struct machine *m, const struct stimulus_batch *batch,
                                      struct sim_error *error)
{
    struct stimulus_queue cancelled = {0};
    if (batch->cancel_pending) {
        cancelled = m->stimuli;
        m->stimuli = (struct stimulus_queue){0};
    }
    enum batch_outcome outcome = accept_batch(m, batch, error);
    if (outcome != BATCH_GIVEN) {
        if (batch->cancel_pending) {
            stimulus_queue_clear(&m->stimuli);
            m->stimuli = cancelled;
        }
        return outcome;
    }
    stimulus_queue_clear(&cancelled);
    stimuli_schedule(m);
    for (size_t i = 0; i < batch->count; i++) {
        const struct stimulus *stimulus = &batch->stimuli[i];
        struct checked_stimulus checked;
        if (!waits(m, stimulus) && stimulus_check(m, stimulus, &checked, error)) {
            apply(m, &checked);
        }
    }
    return BATCH_GIVEN;
}

bool stimuli_give(struct machine *m, const struct stimulus *stimuli, size_t count,
                  struct sim_error *error)
{
    struct stimulus_batch batch = {.stimuli = stimuli, .count = count};
    return stimuli_give_batch(m, &batch, error) == BATCH_GIVEN;
}

size_t stimuli_pending(const struct machine *m)
{
    return m->stimuli.count;
}
