/*
 * What is the CPU waiting for? A trial finds the loop that it is in, or that the present handler
 * will return to. Following values through a turn shows which registers and variables steer the
 * loop and whether it has a count; and reading a register with bits inverted shows which it awaits.
 */
#include <string.h>

#include "sim/cpu/turn.h"

enum {
    MAX_SIGHTINGS = 32,
    /* Code that sleeps with interrupts masked unmasks them within this many instructions. */
    WAKING_STEPS = 16,
};

/* A read of a register, as one turn of a loop makes it. */
struct sighting {
    uint32_t pc;
    uint32_t stack_pointer;
    uint32_t address;
    uint64_t step;
};

/* What some code stores to, besides RAM and watchdogs. */
struct writes {
    unsigned count;
    const struct device *sole_device; /* NULL if they go to several, or to flash */
};

/* The search for a turn, since the trial's start or its last return from an exception. */
struct search {
    uint32_t first_pc;
    struct writes writes;
    uint64_t steps;
    unsigned sighting_count;
    struct sighting sightings[MAX_SIGHTINGS];
    struct trial_point anchor; /* for a loop that reads no register */
    uint64_t anchor_step;
};

static void note_writes(struct writes *writes, const struct trial_step *step)
{
    if (step->drives_a_device) {
        bool is_sole = writes->count++ == 0 || writes->sole_device == step->device;
        writes->sole_device = is_sole ? step->device : NULL;
    }
}

static void start_search(struct search *search, const struct trial *trial)
{
    search->first_pc = trial->executor->registers[IR_PC];
    search->writes = (struct writes){0};
    search->steps = 0;
    search->sighting_count = 0;
    search->anchor_step = 0;
    trial_mark(trial, &search->anchor);
}

/* If the last step read a register as an earlier one did, returns how many steps ago that was. */
static uint64_t note_sighting(struct search *search, const struct trial *trial)
{
    const struct trial_step *step = &trial->step;
    const struct trial_access *access = &step->accesses[0];
    if (step->access_count == 0 || access->write || access->target != TRIAL_REGISTER) {
        return 0;
    }
    struct sighting now = {step->instruction->pc, trial_stack_pointer(trial), access->address,
                           search->steps};
    for (unsigned i = 0; i < search->sighting_count; i++) {
        const struct sighting *seen = &search->sightings[i];
        if (seen->pc == now.pc && seen->stack_pointer == now.stack_pointer &&
            seen->address == now.address) {
            return now.step - seen->step;
        }
    }
    if (search->sighting_count < MAX_SIGHTINGS) {
        search->sightings[search->sighting_count++] = now;
    }
    return 0;
}

static bool has_read_since_anchor(const struct search *search)
{
    unsigned count = search->sighting_count;
    return count > 0 && search->sightings[count - 1].step > search->anchor_step;
}

/* Returns the length of a turn, or 0. The trial is left at a turn's start: before its read of a
 * register, if it has one. */
static uint64_t find_turn(struct trial *trial, struct search *search, uint64_t budget)
{
    start_search(search, trial);
    for (; budget > 0 && trial_step(trial); budget--) {
        if (trial->step.returned) {
            start_search(search, trial);
            continue;
        }
        search->steps++;
        note_writes(&search->writes, &trial->step);
        uint64_t length = note_sighting(search, trial);
        if (length != 0) {
            return trial_steps(trial, length - 1) ? length : 0;
        }
        if (!has_read_since_anchor(search) && trial_is_at(trial, &search->anchor)) {
            return search->steps - search->anchor_step;
        }
        /* The anchor may lie before the loop: move it on, ever more rarely (Brent's method). */
        if ((search->steps & (search->steps - 1)) == 0) {
            trial_mark(trial, &search->anchor);
            search->anchor_step = search->steps;
        }
    }
    return 0;
}

/* Runs a turn for its `dependence` to learn from. Returns whether it passes `pc`. */
static bool learn_turn(struct trial *trial, struct turn *turn, uint32_t pc)
{
    struct dependence *dependence = &turn->dependence;
    *dependence = (struct dependence){0};
    bool passed = false;
    for (uint64_t i = 0; i < turn->length; i++) {
        if (!trial_step(trial)) {
            return false;
        }
        dependence_note_stores(dependence, trial);
        passed |= trial->step.instruction->pc == pc;
    }
    dependence_note_counters(dependence, trial, &turn->start);
    return passed;
}

/* An interrupt is held only if it is so throughout the turn. */
static void look_at_interrupts(struct trial *trial, uint64_t length,
                               struct interrupt_outlook *outlook)
{
    const struct guest_trial *guest = trial->guest.trial;
    *outlook = guest->interrupts(trial->executor);
    if (length > TURN_MAX_DETAIL_STEPS) {
        *outlook = (struct interrupt_outlook){.open = true};
        return;
    }
    for (uint64_t i = 0; i < length && trial_step(trial); i++) {
        struct interrupt_outlook now = guest->interrupts(trial->executor);
        outlook->open |= now.open;
        outlook->held_for = now.held_for != NULL ? outlook->held_for : NULL;
    }
}

/* The first turn is for the values that it carries over to the second. */
static bool follow_two_turns(struct trial *trial, struct dependence *dependence, struct turn *turn,
                             struct writes writes, struct loop_report *report)
{
    unsigned earlier_writes = writes.count;
    *dependence = turn->dependence;
    report->counts = false;
    turn->decision_count = 0;
    for (uint64_t step = 1; step <= 2 * turn->length; step++) {
        if (!trial_step(trial)) {
            return false;
        }
        note_writes(&writes, &trial->step);
        source_set deciding = dependence_follow(dependence, trial);
        if (step <= turn->length) {
            continue;
        }
        report->counts |= (deciding & SOURCE_COUNTER) != 0;
        if (deciding == 0) {
            continue;
        }
        if (turn->decision_count == TURN_MAX_DECISIONS) {
            report->counts = true; /* nothing is known of so intricate a loop */
            continue;
        }
        const struct ir_instruction *instruction = trial->step.instruction;
        turn->decisions[turn->decision_count++] = (struct decision){
            step, instruction->pc, instruction->condition, trial->step.executed, deciding};
    }
    report->counts |= trial->executor->registers[IR_PC] != turn->start.cpu[IR_PC - IR_STATE];
    report->writes = writes.count != 0;
    report->sole_device = writes.count != earlier_writes ? writes.sole_device : NULL;
    return true;
}

static void take_view(const struct trial *trial, struct cpu_view *view)
{
    const struct machine *m = trial->executor->machine;
    const struct cpu_model *cpu = m->chip->cpu;
    view->pc = cpu->pc(m);
    for (unsigned i = 0; i < VIEW_MAX_REGISTERS; i++) {
        view->registers[i] = cpu->register_name(m, i) != NULL ? cpu->read_register(m, i) : 0;
    }
    view->word_count = trial->word_count;
    memcpy(view->words, trial->words, trial->word_count * sizeof(*view->words));
}

/* The last step at which an input steers the loop, or 0. */
static uint64_t last_steering(struct trial *trial, const struct turn *turn, unsigned number,
                              const struct loop_input *input)
{
    for (unsigned i = turn->decision_count; i-- > 0;) {
        const struct decision *decision = &turn->decisions[i];
        if ((decision->sources >> number & 1) != 0 &&
            (input->is_register || input->on_stack || !turn_ignores(trial, turn, decision))) {
            return decision->step;
        }
    }
    return 0;
}

static void list_inputs(struct trial *trial, const struct turn *turn,
                        const struct dependence *dependence, struct loop_report *report)
{
    report->input_count = 0;
    for (unsigned i = 0; i < dependence->input_count; i++) {
        struct loop_input input = dependence->inputs[i];
        uint64_t step = last_steering(trial, turn, i, &input);
        if (step == 0) {
            continue;
        }
        if (input.is_register) {
            /* The register that starts the turn steers that same turn. */
            uint64_t steps = step - (i == 0 ? turn->length : 0);
            input.bits = turn_find_awaited_bits(trial, turn, steps, &input);
        }
        report->inputs[report->input_count++] = input;
    }
}

static bool examine(struct trial *trial, struct loop_query query, struct turn *turn,
                    struct loop_report *report)
{
    struct search search;
    turn->length = find_turn(trial, &search, query.budget);
    report->is_abridged = query.ends_if_harmless && turn->length != 0 &&
                          search.sighting_count == 0 &&
                          trial->guest.trial->interrupts(trial->executor).held_for == NULL;
    if (turn->length == 0 || report->is_abridged) {
        return false;
    }
    trial_mark(trial, &turn->start);
    if (!learn_turn(trial, turn, search.first_pc)) {
        return false; /* the loop still lies ahead */
    }
    trial_mark(trial, &turn->start);
    take_view(trial, &report->view);
    struct dependence dependence;
    if (!follow_two_turns(trial, &dependence, turn, search.writes, report)) {
        return false;
    }
    report->repeats = trial_is_at(trial, &turn->start);
    look_at_interrupts(trial, turn->length, &report->interrupts);
    list_inputs(trial, turn, &dependence, report);
    return true;
}

/* From here on the trial leaves the loop whenever it comes to it, if there is just one way out. */
static bool force_way_out(struct trial *trial, const struct turn *turn)
{
    const struct decision *decision = &turn->decisions[0];
    if (turn->decision_count != 1 || decision->condition == IR_ALWAYS) {
        return false;
    }
    trial_go_back(trial, &turn->start);
    if (!trial_steps(trial, decision->step - 1)) {
        return false;
    }
    trial->forced.active = true;
    trial->forced.holds = !decision->held;
    trial->forced.pc = decision->pc;
    return true;
}

static bool is_served_on_waking(struct trial *trial)
{
    bool open = trial->guest.trial->interrupts(trial->executor).open;
    for (unsigned i = 0; !open && i < WAKING_STEPS && trial_step(trial); i++) {
        open = trial->guest.trial->interrupts(trial->executor).open;
    }
    return open;
}

bool executor_examine_loop(struct machine *m, struct loop_query query, struct loop_report *report)
{
    struct trial trial;
    struct turn turn;
    trial_begin(&trial, m->cpu);
    bool is_served = query.asleep && is_served_on_waking(&trial);
    report->is_abridged = is_served && query.ends_if_served;
    trial_go_back(&trial, &trial.start);
    bool found = !report->is_abridged && examine(&trial, query, &turn, report);
    if (found && query.outer) {
        found = force_way_out(&trial, &turn) && examine(&trial, query, &turn, report);
    }
    report->interrupts.open = is_served || (found && report->interrupts.open);
    trial_end(&trial);
    return found;
}
