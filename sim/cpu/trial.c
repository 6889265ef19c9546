#include "sim/cpu/trial.h"

#include <string.h>

#include "sim/core/bus.h"
#include "sim/cpu/interpreter/interpreter.h"

enum {
    NZCV_VALUES = 16
};

static struct trial *trial_of(const struct executor *x)
{
    return (struct trial *)((const char *)x->guest - offsetof(struct trial, guest));
}

unsigned trial_find_word(const struct trial *trial, uint32_t address)
{
    unsigned place = 0;
    while (place < trial->word_count && trial->words[place].address != address) {
        place++;
    }
    return place;
}

/* Fills in what the access reaches, and gives the whole word. */
static bool read_word(struct trial *trial, struct trial_access *access, uint32_t *word)
{
    struct machine *m = trial->executor->machine;
    uint32_t offset = 0;
    const struct memory *memory = memory_find(m, access->address, &offset);
    if (memory != NULL) {
        access->target = memory->config->kind == MEMORY_RAM ? TRIAL_RAM : TRIAL_FLASH;
        trial->step.drives_a_device |= access->write && access->target == TRIAL_FLASH;
        unsigned place = trial_find_word(trial, access->address);
        if (place == trial->word_count) {
            return memory_read_word(m, access->address, word);
        }
        *word = trial->words[place].value;
        return true;
    }
    struct register_sight sight;
    if (!bus_look(m, access->address, &sight)) {
        return false;
    }
    access->target = TRIAL_REGISTER;
    if (access->write && !sight.device->model->is_watchdog) {
        trial->step.drives_a_device = true;
        trial->step.device = sight.device;
    }
    access->follows_time = sight.follows_time;
    *word = sight.value ^ (access->address == trial->flipped_address ? trial->flipped_bits : 0);
    return true;
}

static bool write_word(struct trial *trial, uint32_t address, uint32_t word)
{
    unsigned place = trial_find_word(trial, address);
    if (place == VIEW_MAX_WORDS) {
        return false;
    }
    trial->word_count += place == trial->word_count;
    trial->words[place] = (struct view_word){address, word};
    return true;
}

/* Makes and records an access. One that reaches into the next word is not tried. */
static bool access_word(struct executor *x, bool write, uint32_t address, unsigned size,
                        uint32_t *value)
{
    struct trial *trial = trial_of(x);
    struct trial_step *step = &trial->step;
    const struct guest_trial *guest = trial->guest.trial;
    uint32_t bit = guest->find_bit != NULL ? guest->find_bit(x, &address, size) : 0;
    if (address % 4 + size > 4 || step->access_count == COUNT_OF(step->accesses)) {
        return false;
    }
    uint32_t lanes = (bit != 0 ? bit : UINT32_MAX >> (32 - 8 * size)) << address % 4 * 8;
    struct trial_access *access = &step->accesses[step->access_count++];
    *access = (struct trial_access){.address = address & ~3U, .lanes = lanes, .write = write};
    uint32_t word = 0;
    if (!read_word(trial, access, &word)) {
        return false;
    }
    if (!write) {
        *value = field_get(word, lanes);
        return true;
    }
    return access->target != TRIAL_RAM ||
           write_word(trial, access->address, field_put(word, lanes, *value));
}

static bool load(struct executor *x, uint32_t address, unsigned access, uint32_t *value)
{
    return access_word(x, false, address, access & IR_ACCESS_SIZE, value);
}

static bool store(struct executor *x, uint32_t address, unsigned access, uint32_t value)
{
    return access_word(x, true, address, access & IR_ACCESS_SIZE, &value);
}

static void jump(struct executor *x, uint32_t target, unsigned kind)
{
    struct trial *trial = trial_of(x);
    enum trial_jump outcome = trial->guest.trial->jump(x, target, kind);
    trial->step.returned = outcome == TRIAL_RETURNED;
    trial->failed = outcome == TRIAL_FAILED;
}

void trial_mark(const struct trial *trial, struct trial_point *point)
{
    const struct machine *m = trial->executor->machine;
    memcpy(point->cpu, m->space, executor_state_size(m));
    point->word_count = trial->word_count;
    memcpy(point->words, trial->words, trial->word_count * sizeof(*trial->words));
}

void trial_go_back(struct trial *trial, const struct trial_point *point)
{
    struct machine *m = trial->executor->machine;
    memcpy(m->space, point->cpu, executor_state_size(m));
    trial->word_count = point->word_count;
    memcpy(trial->words, point->words, point->word_count * sizeof(*point->words));
    trial->block = NULL;
    trial->failed = false;
}

bool trial_is_at(const struct trial *trial, const struct trial_point *point)
{
    const struct executor *x = trial->executor;
    return x->registers[IR_PC] == point->cpu[IR_PC - IR_STATE] &&
           trial->word_count == point->word_count &&
           memcmp(point->cpu, x->machine->space, executor_state_size(x->machine)) == 0 &&
           memcmp(point->words, trial->words, trial->word_count * sizeof(*trial->words)) == 0;
}

void trial_begin(struct trial *trial, struct executor *x)
{
    struct machine *m = x->machine;
    executor_drop_if_stale(x);
    trial->executor = x;
    trial->word_count = 0;
    trial->flipped_bits = 0;
    trial->flipped_address = 0;
    trial->forced.active = false;
    trial->failed = false;
    trial->block = NULL;
    trial->start_tick = m->state->cpu_tick;
    trial->start_instructions = m->state->instructions;
    trial_mark(trial, &trial->start);

    trial->feedback = m->feedback;
    m->feedback = (struct feedback){.counting = m->feedback.counting, .muted = true};
    trial->real_guest = x->guest;
    trial->guest = *x->guest;
    trial->guest.load = load;
    trial->guest.store = store;
    trial->guest.jump = jump;
    trial->guest.helpers = x->guest->trial->helpers;
    x->guest = &trial->guest;
    m->watch.active = true; /* so that no access is made directly */
}

void trial_end(struct trial *trial)
{
    struct executor *x = trial->executor;
    trial_go_back(trial, &trial->start);
    x->machine->state->cpu_tick = trial->start_tick;
    x->machine->state->instructions = trial->start_instructions;
    x->machine->watch.active = false;
    x->machine->feedback = trial->feedback;
    x->guest = trial->real_guest;
    x->recheck = true;
}

static bool find_instruction(struct trial *trial)
{
    struct executor *x = trial->executor;
    uint32_t pc = x->registers[IR_PC];
    if (trial->block != NULL && trial->next <= block_last(trial->block) && trial->next->pc == pc &&
        !x->recheck) {
        return true;
    }
    x->context = trial->guest.trial->context(x);
    x->recheck = false;
    trial->block = executor_block(x, pc, x->context | x->registers[IR_SEQUENCE]);
    trial->next = trial->block != NULL ? trial->block->instructions : NULL;
    return trial->block != NULL;
}

void trial_invert_condition(struct trial *trial, enum ir_condition condition)
{
    uint32_t *registers = trial->executor->registers;
    bool held = interpreter_condition_holds(registers, condition);
    for (unsigned flags = 0; flags < NZCV_VALUES; flags++) {
        for (unsigned flag = IR_N; flag <= IR_V; flag++) {
            registers[flag] = flags >> (IR_V - flag) & 1;
        }
        if (interpreter_condition_holds(registers, condition) != held) {
            return;
        }
    }
}

bool trial_step(struct trial *trial)
{
    struct executor *x = trial->executor;
    if (trial->failed || !find_instruction(trial)) {
        trial->failed = true;
        return false;
    }
    struct trial_step *step = &trial->step;
    step->instruction = trial->next++;
    step->ops = &trial->block->ops[step->instruction->first_op];
    step->executed = interpreter_condition_holds(x->registers, step->instruction->condition);
    if (trial_step_is_forced(trial) && step->executed != trial->forced.holds) {
        trial_invert_condition(trial, step->instruction->condition);
        step->executed = interpreter_condition_holds(x->registers, step->instruction->condition);
    }
    step->returned = false;
    step->device = NULL;
    step->drives_a_device = false;
    step->access_count = 0;

    x->limit_instructions = x->machine->state->instructions + 1;
    interpreter_run_from(x, trial->block, step->instruction);
    trial->failed |= x->machine->state->instructions != x->limit_instructions;
    return !trial->failed;
}

bool trial_steps(struct trial *trial, uint64_t count)
{
    for (uint64_t i = 0; i < count; i++) {
        if (!trial_step(trial)) {
            return false;
        }
    }
    return true;
}
