/* Making a machine from a board's tables, resetting it, and hashing its state. */
#include "sim/core/machine.h"

#include "sim/core/arena.h"
#include "sim/core/attached.h"
#include "sim/core/clock.h"
#include "sim/core/coverage.h"
#include "sim/core/hash.h"
#include "sim/core/nets.h"
#include "sim/core/rtt.h"
#include "sim/core/snapshot_writer.h"
#include "sim/core/space.h"
#include "sim/core/verdict.h"

#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

STATE_KEYS(machine_state_keys, machine_state, MACHINE_STATE);

struct device *machine_find_device(struct machine *m, const char *name)
{
    for (unsigned i = 0; i < m->device_count; i++) {
        const char *candidate = m->devices[i].config->name;
        if (candidate[0] == name[0] && strcmp(candidate, name) == 0) {
            return &m->devices[i];
        }
    }
    return NULL;
}

static bool out_of_memory(struct sim_error *error)
{
    return sim_fail(error, "out of memory for a new machine");
}

static bool check_limits(const struct board *board, struct sim_error *error)
{
    const struct chip *chip = board->chip;
    if (chip->device_count + MACHINE_MAX_PARTS > BOARD_MAX_DEVICES ||
        chip->memory_count > CHIP_MAX_MEMORIES || chip->clock_count > CHIP_MAX_CLOCKS ||
        chip->pin_count > CHIP_MAX_PINS) {
        return sim_fail(error, "board %s has too many devices, memories, clocks or pins",
                        board->key);
    }
    return true;
}

static bool create_devices(struct machine *m, struct sim_error *error)
{
    const struct chip *chip = m->chip;
    unsigned first_part = chip->device_count;
    m->device_count = first_part + m->part_count;
    m->devices = calloc(m->device_count, sizeof(*m->devices));
    if (m->devices == NULL) {
        return out_of_memory(error);
    }
    size_t largest_state = 1;
    for (unsigned i = 0; i < m->device_count; i++) {
        struct device *dev = &m->devices[i];
        dev->machine = m;
        if (i >= first_part) {
            dev->part = &m->parts[i - first_part];
            dev->part->device = dev;
            dev->config = &dev->part->config;
        } else {
            dev->config = &chip->devices[i];
        }
        dev->model = dev->config->model;
        largest_state = max_u64(largest_state, dev->model->state_size);
        if (dev->model->serial == NULL) {
            continue;
        }
        if (m->far_ends.count == BOARD_MAX_UARTS) {
            return sim_fail(error, "board %s has too many UARTs", m->board->key);
        }
        m->far_ends.uarts[m->far_ends.count++] = dev;
    }
    m->watched_state = malloc(largest_state);
    return m->watched_state != NULL || out_of_memory(error);
}

/* Finds the device, if any, that the tables wire `owner` to. */
static bool resolve(struct machine *m, const char *owner, const char *name, struct device **target,
                    struct sim_error *error)
{
    if (name == NULL) {
        return true;
    }
    *target = machine_find_device(m, name);
    if (*target == NULL) {
        return sim_fail(error, "%s is wired to %s, which board %s does not have", owner, name,
                        m->board->key);
    }
    return true;
}

static bool connect_device(struct device *dev, struct sim_error *error)
{
    struct machine *m = dev->machine;
    const struct device_config *config = dev->config;
    if (m->chip->clocks[config->clocks[0]].gate != NULL) {
        dev->gate_open = &m->clocks.states[config->clocks[0]].enabled;
    }
    for (unsigned i = 0; i < DEVICE_MAX_IRQS; i++) {
        if (config->irqs[i] >= IRQ(CHIP_MAX_IRQS)) {
            return sim_fail(error, "%s has an interrupt number that is too high", config->name);
        }
    }
    for (unsigned i = 0; i < DEVICE_MAX_LINKS; i++) {
        if (!resolve(m, config->name, config->links[i], &dev->links[i], error)) {
            return false;
        }
    }
    return true;
}

static bool connect_dma(struct machine *m, struct sim_error *error)
{
    if (m->chip->dma_route_count == 0) {
        return true;
    }
    m->dma_wires = calloc(m->chip->dma_route_count, sizeof(*m->dma_wires));
    if (m->dma_wires == NULL) {
        return out_of_memory(error);
    }
    for (unsigned i = m->chip->dma_route_count; i-- > 0;) {
        const struct dma_route *route = &m->chip->dma_routes[i];
        struct dma_wire *wire = &m->dma_wires[i];
        wire->line = route->line;
        wire->input = route->input;
        if (!resolve(m, route->controller, route->source, &wire->source, error) ||
            !resolve(m, route->source, route->controller, &wire->controller, error)) {
            return false;
        }
        wire->next_of_source = wire->source->dma_wires;
        wire->source->dma_wires = wire;
        wire->next_of_input = m->dma_inputs[wire->input];
        m->dma_inputs[wire->input] = wire;
    }
    return true;
}

static bool connect_triggers(struct machine *m, struct sim_error *error)
{
    if (m->chip->trigger_route_count == 0) {
        return true;
    }
    m->trigger_wires = calloc(m->chip->trigger_route_count, sizeof(*m->trigger_wires));
    if (m->trigger_wires == NULL) {
        return out_of_memory(error);
    }
    for (unsigned i = 0; i < m->chip->trigger_route_count; i++) {
        const struct trigger_route *route = &m->chip->trigger_routes[i];
        struct trigger_wire *wire = &m->trigger_wires[i];
        wire->output = route->output;
        wire->input = route->input;
        if (!resolve(m, route->target, route->source, &wire->source, error) ||
            !resolve(m, route->source, route->target, &wire->target, error)) {
            return false;
        }
    }
    return true;
}

static bool create_memories(struct machine *m, struct sim_error *error)
{
    m->memories = calloc(m->chip->memory_count + m->part_count, sizeof(*m->memories));
    if (m->memories == NULL) {
        return out_of_memory(error);
    }
    m->memory_count = m->chip->memory_count;
    for (unsigned i = 0; i < m->chip->memory_count; i++) {
        const struct memory_config *config = &m->chip->memories[i];
        if (!memory_init(&m->memories[i], m, config)) {
            return out_of_memory(error);
        }
        if (!resolve(m, config->name, config->controller, &m->memories[i].controller, error)) {
            return false;
        }
    }
    return true;
}

static bool assemble(struct machine *m, const struct machine_options *options,
                     struct sim_error *error)
{
    m->space = space_create(m->chip);
    if (m->space == NULL) {
        return sim_fail(error, "cannot reserve a machine's address space: the host limits virtual "
                               "memory or mappings");
    }
    m->clocks.rates = calloc(m->chip->clock_count, sizeof(*m->clocks.rates));
    if (m->clocks.rates == NULL) {
        return out_of_memory(error);
    }
    if (!parts_create(m, options, error) || !create_devices(m, error) ||
        !parts_configure(m, error)) {
        return false;
    }
    if (!arena_lay_out(m)) {
        return sim_fail(error, "the state of board %s does not fit in the arena", m->board->key);
    }
    for (unsigned i = 0; i < m->device_count; i++) {
        if (!connect_device(&m->devices[i], error)) {
            return false;
        }
    }
    m->pins.awaited_pin = NO_PIN;
    m->pins.fight_pin = NO_PIN;
    arena_set_power_on_state(m);
    m->state->seed = options->seed;
    m->state->lenient = options->lenient;
    machine_rebuild_caches(m);
    return connect_dma(m, error) && connect_triggers(m, error) && create_memories(m, error) &&
           parts_create_memories(m, options, error) && snapshot_describe_parts(m, error) &&
           m->chip->cpu->create(m, options->engine, &options->code, error);
}

struct machine *machine_create(const struct board *board, const struct machine_options *options,
                               struct sim_error *error)
{
    if (!check_limits(board, error)) {
        return NULL;
    }
    struct machine *m = malloc(sizeof(*m));
    if (m == NULL) {
        out_of_memory(error);
        return NULL;
    }
    memset(m, 0, offsetof(struct machine, findings.list));
    m->board = board;
    m->chip = board->chip;
    if (!assemble(m, options, error)) {
        machine_destroy(m);
        return NULL;
    }
    return m;
}

void machine_destroy(struct machine *m)
{
    if (m == NULL) {
        return;
    }
    verdict_abandon(m);
    if (m->cpu != NULL) {
        m->chip->cpu->destroy(m);
    }
    for (unsigned i = 0; i < m->memory_count; i++) {
        memory_release(&m->memories[i]);
    }
    for (unsigned i = 0; i < m->far_ends.count; i++) {
        free(m->far_ends.logs[i].bytes);
    }
    blame_forget(m);
    parts_destroy(m);
    stimulus_queue_clear(&m->stimuli);
    input_queue_clear(&m->input);
    free(m->console.output);
    free(m->memories);
    free(m->dma_wires);
    free(m->trigger_wires);
    free(m->watched_state);
    free(m->devices);
    free(m->clocks.rates);
    space_destroy(m->space);
    free(m);
}

void machine_rebuild_caches(struct machine *m)
{
    blame_forget(m);
    memset(m->pins.vain_switches, 0, sizeof(m->pins.vain_switches));
    clock_rebuild_rates(m);
    nets_rebuild(m);
    serial_wires_schedule(m);
    serial_samplers_schedule(m);
    stimuli_schedule(m);
    alarms_rebuild(m);
    device_rebuild_irqs(m);
}

static void blank_ram(struct machine *m)
{
    for (unsigned i = 0; i < m->chip->memory_count; i++) {
        if (m->memories[i].config->kind == MEMORY_RAM) {
            memory_set_factory_contents(&m->memories[i]);
        }
    }
}

/* Each step is taken for every device before the next begins, so no hook sees stale state, and
 * parts hear only of the levels that the reset leaves. */
static void reset_devices(struct machine *m, enum reset_cause cause)
{
    unsigned count = cause == RESET_POWER_ON ? m->device_count : m->chip->device_count;
    m->resetting = true;
    for (unsigned i = 0; i < count; i++) {
        device_quieten(&m->devices[i]);
        m->devices[i].outputs->held_in_reset = false;
    }
    for (unsigned i = 0; i < count; i++) {
        device_reset_state(&m->devices[i], cause);
    }
    for (unsigned pin = 0; pin < m->chip->pin_count; pin++) {
        pin_give_back(m, pin);
        pin_remove_voltage(m, pin);
    }
    if (cause == RESET_POWER_ON) {
        parts_power_off(m);
    }
    for (unsigned i = 0; i < count; i++) {
        if (m->devices[i].model->reset != NULL) {
            m->devices[i].model->reset(&m->devices[i], cause);
        }
    }
    m->resetting = false;
    nets_refresh_all(m);
    if (cause == RESET_POWER_ON) {
        parts_power_on(m);
    }
    for (unsigned i = 0; i < m->device_count; i++) {
        device_update(&m->devices[i]);
    }
}

/* A core that was asleep starts on its clock's next edge. */
static void catch_up_core(struct machine *m)
{
    uint64_t now_ps = machine_time(m);
    uint64_t tick = clock_ticks_at(m, m->chip->core_clock, now_ps);
    if (clock_time_of(m, m->chip->core_clock, tick) < now_ps) {
        tick++;
    }
    m->state->cpu_tick = max_u64(m->state->cpu_tick, tick);
}

void machine_reset(struct machine *m, enum reset_cause cause)
{
    m->state->reset_requested = false;
    m->state->reset_cause = (uint8_t)cause;
    if (m->recorder != NULL) {
        record_cpu(m, (struct cpu_event){.kind = CPU_EVENT_RESET, .number = cause});
    }
    /* What the CPU may access is reset too. */
    space_close(m, 0, UINT32_MAX);
    if (cause == RESET_POWER_ON) {
        blank_ram(m);
    }
    reset_devices(m, cause);
    rtt_expect_new_block(m);
    catch_up_core(m);
    m->chip->cpu->boot(m);
}

void machine_forget_firmware(struct machine *m)
{
    m->stacks.count = 0;
    blame_forget(m);
    coverage_clear(m);
}

void machine_request_reset(struct machine *m, enum reset_cause cause)
{
    if (!m->state->reset_requested) {
        /* The reset comes at this instant, and not when the run loop last moved the time. */
        m->state->now_ps = machine_time(m);
        m->state->reset_requested = true;
        m->state->reset_cause = (uint8_t)cause;
    }
    m->attention = true;
}

uint64_t machine_state_hash(struct machine *m)
{
    uint64_t hashes[4 + CHIP_MAX_MEMORIES + MACHINE_MAX_PARTS];
    size_t count = 0;
    hashes[count++] = hash_bytes(m->space, m->arena_size);
    hashes[count++] = input_queue_hash(&m->input);
    hashes[count++] = stimulus_queue_hash(&m->stimuli);
    hashes[count++] = m->parts_hash;
    for (unsigned i = 0; i < m->memory_count; i++) {
        hashes[count++] = memory_hash(&m->memories[i]);
    }
    return XXH3_64bits(hashes, count * sizeof(hashes[0]));
}
