/* Virtual time and the event queue. Each device and each far end has one alarm, whose time is in
 * the arena. Few are armed at once, so the next is found by looking at all of those. */
#include "sim/core/attached.h"
#include "sim/core/clock.h"
#include "sim/core/nets.h"

enum {
    FIRST_FAR_END_SLOT = FIRST_LATE_ALARM,
    FIRST_DEVICE_SLOT = FIRST_FAR_END_SLOT + BOARD_MAX_UARTS,
    FIRST_LATE_SLOT = FIRST_DEVICE_SLOT + BOARD_MAX_DEVICES,
    /* An alarm may set itself for the present again and again: the run loop must get a turn. */
    MAX_ALARMS_PER_CALL = 256,
    /* No device does so this often, unless an edited snapshot has left it far behind its clock. */
    MAX_CALLS_PER_INSTANT = 1024,
};

uint64_t machine_time(struct machine *m)
{
    if (!m->executing) {
        return m->state->now_ps;
    }
    if (m->timed_tick != m->state->cpu_tick) {
        unsigned core = m->chip->core_clock;
        uint64_t time_ps = clock_time_of(m, core, m->state->cpu_tick);
        /* The present instruction may have stopped its own clock. */
        m->timed_ps = time_ps != NEVER ? time_ps : m->clocks.states[core].since_ps;
        m->timed_tick = m->state->cpu_tick;
    }
    return max_u64(m->timed_ps, m->state->now_ps);
}

uint64_t machine_now(struct machine *m)
{
    if (m->in_read_hook) {
        m->watch.changed = true;
    }
    return machine_time(m);
}

bool machine_has_reached(struct machine *m, uint64_t time_ps)
{
    if (machine_time(m) >= time_ps) {
        return true;
    }
    struct bus_watch *watch = &m->watch;
    if (m->in_read_hook && time_ps != NEVER) {
        watch->expiry_ps = watch->expiry_ps == 0 ? time_ps : min_u64(watch->expiry_ps, time_ps);
    }
    return false;
}

static bool is_device_slot(unsigned slot)
{
    return slot >= FIRST_DEVICE_SLOT && slot < FIRST_LATE_SLOT;
}

static bool is_far_end_slot(unsigned slot)
{
    return slot >= FIRST_FAR_END_SLOT && slot < FIRST_DEVICE_SLOT;
}

static enum own_alarm own_alarm_of(unsigned slot)
{
    return slot < FIRST_LATE_SLOT ? slot : slot - FIRST_LATE_SLOT + FIRST_LATE_ALARM;
}

static inline uint64_t *slot_time(struct machine *m, unsigned slot)
{
    if (is_device_slot(slot)) {
        return &m->devices[slot - FIRST_DEVICE_SLOT].outputs->alarm_ps;
    }
    if (is_far_end_slot(slot)) {
        return &m->far_ends.states[slot - FIRST_FAR_END_SLOT].arrival_ps;
    }
    return &m->own_alarms[own_alarm_of(slot)];
}

static inline void set_slot(struct machine *m, unsigned slot, uint64_t time_ps)
{
    *slot_time(m, slot) = time_ps;
    bitset_put(m->armed_alarms, slot, time_ps != NEVER);
    if (time_ps < m->next_alarm_ps) {
        m->next_alarm_ps = time_ps;
        m->next_alarm_slot = slot;
        m->next_alarm_is_known = true;
        m->attention = true;
    } else if (slot == m->next_alarm_slot || time_ps == m->next_alarm_ps) {
        m->next_alarm_is_known = false;
    }
}

void alarm_move(struct device *dev, uint64_t time_ps)
{
    struct machine *m = dev->machine;
    unsigned slot = FIRST_DEVICE_SLOT + (unsigned)(dev - m->devices);
    set_slot(m, slot, max_u64(time_ps, machine_time(m)));
}

uint64_t device_ticks(const struct device *dev)
{
    return clock_ticks(dev->machine, dev->config->clocks[0]);
}

void alarm_set_at_tick(struct device *dev, uint64_t tick)
{
    alarm_set(dev,
              tick != NEVER ? clock_time_of(dev->machine, dev->config->clocks[0], tick) : NEVER);
}

void alarm_set_far_end(struct machine *m, unsigned far_end, uint64_t time_ps)
{
    set_slot(m, FIRST_FAR_END_SLOT + far_end, time_ps);
}

void alarm_set_own(struct machine *m, enum own_alarm alarm, uint64_t time_ps)
{
    set_slot(m, alarm < FIRST_LATE_ALARM ? alarm : FIRST_LATE_SLOT + alarm - FIRST_LATE_ALARM,
             time_ps);
}

bool machine_has_outside_alarm(const struct machine *m)
{
    BITSET_FOR_EACH (slot, m->armed_alarms, ALARM_SLOTS) {
        if (!is_device_slot(slot)) {
            return true;
        }
    }
    return false;
}

/* Makes `next_alarm_ps` exact, and finds the first slot that has that time. */
static inline void find_next(struct machine *m)
{
    unsigned next = ALARM_SLOTS;
    uint64_t next_ps = NEVER;
    for (unsigned word = 0; word < COUNT_OF(m->armed_alarms); word++) {
        for (uint64_t armed = m->armed_alarms[word]; armed != 0; armed &= armed - 1) {
            unsigned slot = 64 * word + (unsigned)__builtin_ctzll(armed);
            uint64_t time_ps = *slot_time(m, slot);
            if (time_ps < next_ps) {
                next = slot;
                next_ps = time_ps;
            }
        }
    }
    m->next_alarm_ps = next_ps;
    m->next_alarm_slot = next;
    m->next_alarm_is_known = true;
}

void alarms_rebuild(struct machine *m)
{
    for (unsigned slot = FIRST_FAR_END_SLOT; slot < FIRST_FAR_END_SLOT + m->far_ends.count;
         slot++) {
        bitset_put(m->armed_alarms, slot, *slot_time(m, slot) != NEVER);
    }
    for (unsigned slot = FIRST_DEVICE_SLOT; slot < FIRST_DEVICE_SLOT + m->device_count; slot++) {
        bitset_put(m->armed_alarms, slot, *slot_time(m, slot) != NEVER);
    }
    find_next(m);
}

static void ring_own(struct machine *m, enum own_alarm alarm)
{
    switch (alarm) {
    case ALARM_STIMULUS:
        stimuli_ring(m);
        break;
    case ALARM_WIRED_FRAME:
        serial_wires_ring(m);
        break;
    case ALARM_SAMPLED_WORD:
        serial_samplers_ring(m);
        break;
    case ALARM_STALL:
        stalls_ring(m);
        break;
    case ALARM_FIGHT:
        fights_ring(m);
        break;
    default:
        waves_ring(m, alarm);
    }
}

static void ring(struct machine *m, unsigned slot)
{
    if (is_far_end_slot(slot)) {
        serial_frame_arrived(m, slot - FIRST_FAR_END_SLOT);
        return;
    }
    if (!is_device_slot(slot)) {
        ring_own(m, own_alarm_of(slot));
        return;
    }
    struct device *dev = &m->devices[slot - FIRST_DEVICE_SLOT];
    set_slot(m, slot, NEVER);
    m->ringing = dev;
    if (dev->model->alarm != NULL) {
        dev->model->alarm(dev);
    }
    device_update_data(dev);
    m->ringing = NULL;
}

OUT_OF_LINE static void ring_those_due(struct machine *m)
{
    m->state->now_ps = max_u64(m->state->now_ps, m->next_alarm_ps);
    for (unsigned rung = 0; rung < MAX_ALARMS_PER_CALL; rung++) {
        ring(m, m->next_alarm_slot);
        find_next(m);
        if (m->next_alarm_ps > m->state->now_ps || m->state->reset_requested) {
            m->run.calls_at_instant = 0;
            return;
        }
    }
    if (++m->run.calls_at_instant == MAX_CALLS_PER_INSTANT) {
        machine_request_stop(m, STOP_STUCK,
                             "time cannot pass: a device is in a state that no firmware can bring "
                             "about, as after an edited snapshot; a power cycle clears it");
    }
}

bool machine_ring_alarms(struct machine *m, uint64_t time_ps)
{
    if (!m->next_alarm_is_known) {
        find_next(m);
    }
    if (m->next_alarm_ps > time_ps || m->next_alarm_ps == NEVER) {
        return false;
    }
    ring_those_due(m);
    return true;
}
