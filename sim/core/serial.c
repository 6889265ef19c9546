/* The far ends of the UARTs' wires: each sends queued input, one frame at a time. */
#include "sim/core/serial.h"

#include "sim/core/internal.h"
#include "sim/core/names.h"

#include <assert.h>

STATE_KEYS(far_end_state_keys, far_end_state, FAR_END_STATE);

static unsigned far_end_of(const struct device *dev)
{
    const struct far_ends *ends = &dev->machine->far_ends;
    unsigned number = 0;
    while (number < ends->count && ends->uarts[number] != dev) {
        number++;
    }
    assert(number < ends->count);
    return number;
}

bool serial_is_listening(const struct device *uart)
{
    return !uart->outputs->held_in_reset && uart->model->serial->listening(uart);
}

bool serial_find_uart(const struct machine *m, const char *name, uint8_t *far_end,
                      struct sim_error *error)
{
    struct name_list names = {0};
    for (unsigned i = 0; i < m->far_ends.count; i++) {
        if (names_match(name, m->far_ends.uarts[i]->config->name)) {
            *far_end = (uint8_t)i;
            return true;
        }
        name_list_add(&names, m->far_ends.uarts[i]->config->name);
    }
    return sim_fail(error, "board %s has no UART named \"%.48s\"; it has %s", m->board->key, name,
                    name_list_text(&names));
}

unsigned serial_default_far_end(const struct machine *m)
{
    const struct far_ends *ends = &m->far_ends;
    for (unsigned i = 0; i < ends->count; i++) {
        if (ends->states[i].transmitted_last) {
            return i;
        }
    }
    for (unsigned i = 0; i < ends->count; i++) {
        if (serial_is_listening(ends->uarts[i])) {
            return i;
        }
    }
    return INPUT_ANY_UART;
}

static bool may_send(const struct device *uart, const struct input_chunk *chunk)
{
    const struct serial_ops *ops = uart->model->serial;
    if (chunk->hold != NULL || (ops->holds_off != NULL && ops->holds_off(uart))) {
        return false;
    }
    if (chunk->pace == PACE_LINE) {
        return chunk->flowing || serial_is_listening(uart);
    }
    return ops->has_room(uart) && serial_is_listening(uart);
}

OUT_OF_LINE static void send_if_it_may(struct machine *m, unsigned far_end,
                                       struct input_chunk *chunk)
{
    const struct device *uart = m->far_ends.uarts[far_end];
    struct far_end_state *state = &m->far_ends.states[far_end];
    if (!may_send(uart, chunk)) {
        return;
    }
    uint64_t now_ps = machine_time(m);
    uint64_t frame_ps = max_u64(uart->model->serial->frame_ps(uart), 1);
    if (frame_ps >= NEVER - now_ps) {
        return;
    }
    chunk->flowing = chunk->pace == PACE_LINE;
    state->byte = input_queue_take(&m->input, chunk);
    state->is_sampled = state->baud != 0 && serial_has_rate(uart->model->serial->line(uart));
    if (state->is_sampled) {
        frame_ps = serial_start_far_frame(m, far_end, state->byte);
    }
    alarm_set_far_end(m, far_end, now_ps + frame_ps);
    m->watch.changed |= m->watch.active;
}

static void try_to_send(struct machine *m, unsigned far_end, struct input_chunk *chunk)
{
    if (m->far_ends.states[far_end].arrival_ps == NEVER) {
        send_if_it_may(m, far_end, chunk);
    }
}

static unsigned far_end_for(const struct machine *m, const struct input_chunk *chunk)
{
    return chunk->uart != INPUT_ANY_UART ? chunk->uart : serial_default_far_end(m);
}

OUT_OF_LINE static void send_to_each_wire(struct machine *m)
{
    /* Only the first chunk for a wire may use it. Unnamed input keeps its order too. */
    uint64_t served[BITSET_WORDS(INPUT_ANY_UART + 1)] = {0};
    struct input_chunk *next = NULL;
    for (struct input_chunk *chunk = m->input.first; chunk != NULL; chunk = next) {
        next = chunk->next;
        if (input_is_for_part(chunk->uart) || bitset_has(served, chunk->uart)) {
            continue;
        }
        unsigned far_end = far_end_for(m, chunk);
        bool is_first = far_end != INPUT_ANY_UART && !bitset_has(served, far_end);
        bitset_put(served, chunk->uart, true);
        bitset_put(served, far_end, true);
        if (is_first) {
            try_to_send(m, far_end, chunk);
        }
    }
}

void serial_send_input(struct machine *m)
{
    struct input_chunk *chunk = m->input.first;
    if (chunk == NULL || chunk->next != NULL || input_is_for_part(chunk->uart)) {
        send_to_each_wire(m);
        return;
    }
    unsigned far_end = far_end_for(m, chunk);
    if (far_end != INPUT_ANY_UART) {
        try_to_send(m, far_end, chunk);
    }
}

void serial_frame_arrived(struct machine *m, unsigned far_end)
{
    struct device *uart = m->far_ends.uarts[far_end];
    struct far_end_state *state = &m->far_ends.states[far_end];
    if (!serial_rate_has_passed(m, far_end) && serial_is_listening(uart)) {
        serial_check_rate(m, far_end);
    }
    if (m->recorder != NULL) {
        serial_record_input(uart, state);
    }
    /* The wire counts as busy until the UART has the byte, so `has_room` is not asked too soon. */
    if (!state->is_sampled) {
        uart->model->serial->receive(uart, state->byte);
    }
    state->byte = 0;
    state->is_sampled = false;
    alarm_set_far_end(m, far_end, NEVER);
    device_update_data(uart);
}

bool serial_is_receiving(const struct device *dev)
{
    const struct far_end_state *state = &dev->machine->far_ends.states[far_end_of(dev)];
    return state->arrival_ps != NEVER || state->has_wired_word || serial_is_sampling(state) ||
           serial_wire_is_busy(dev);
}

/* Input that this frees goes after the UART's `update`, when its state is whole again. */
void serial_transmitted_word(struct device *dev, uint8_t byte, uint16_t word)
{
    struct far_ends *ends = &dev->machine->far_ends;
    for (unsigned i = 0; i < ends->count; i++) {
        ends->states[i].transmitted_last = ends->uarts[i] == dev;
    }
    unsigned far_end = far_end_of(dev);
    if (!serial_rate_has_passed(dev->machine, far_end)) {
        serial_check_rate(dev->machine, far_end);
    }
    serial_pass_on(dev, far_end, byte, word);
    if (!serial_sample_sent(dev->machine, far_end, word)) {
        console_record(dev->machine, &byte, 1);
    }
}

void serial_transmitted(struct device *dev, uint8_t byte)
{
    serial_transmitted_word(dev, byte, byte);
}
