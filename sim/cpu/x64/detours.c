/*
 * Detours: where compiled code often meets an instruction that it cannot run, such as an access to
 * a peripheral, that one instruction is run from here and compiled code goes on after it.
 *
 * A load whose register is steady (sim/core/steady_read.h) does not even leave: its exit is linked
 * to code that asks `repeat_read`. What is known holds for one epoch, which ends whenever C code
 * may have changed the machine.
 */
#include "sim/core/steady_read.h"
#include "sim/cpu/interpreter/interpreter.h"
#include "sim/cpu/x64/compiler.h"

/* It lies in the cache of blocks, with the block that starts at its load. */
struct known_load {
    uint64_t epoch; /* in which `read` holds */
    uint32_t address;
    struct steady_read read;
    struct jit *jit;
    struct machine *machine;
};

/* Called from compiled code, with its counter. Returns the value, or -1 if it is not known. */
static int64_t repeat_read(const struct known_load *known, uint32_t address, uint64_t counter)
{
    const struct jit *jit = known->jit;
    uint64_t tick = jit->end_tick - (counter >> COUNTER_SHIFT);
    if (known->epoch != jit->epoch || known->address != address || tick >= known->read.end_tick) {
        return -1;
    }
    return steady_read_repeat(known->machine, &known->read, tick);
}

/* Leaves what `repeat_read` returns in RAX. The pushes also align the stack for the call. */
static void compile_question(struct compiler *c, const struct known_load *known,
                             const struct ir_op *load)
{
    static const uint8_t caller_saved[] = {RCX, RSI, RDI, R8, R9, R10, R11};
    struct assembler *as = c->as;
    for (size_t i = 0; i < COUNT_OF(caller_saved); i++) {
        x64_push(as, caller_saved[i]);
    }
    enum x64_register base = in_register(c, locate(c, load->a, 0), RAX); /* 0 for a constant */
    x64_op(as, X64_LEA, RSI, x64_memory(base, (int32_t)load->constant));
    x64_op(as, WIDE | X64_LEA, RDX, x64_memory(R15, c->pending));
    x64_move_pointer(as, RDI, (uintptr_t)known);
    x64_move_pointer(as, RAX, (uintptr_t)repeat_read);
    x64_call_indirect(as, x64_register(RAX));
    for (size_t i = COUNT_OF(caller_saved); i-- > 0;) {
        x64_pop(as, caller_saved[i]);
    }
}

/* Takes a copy of the exit, since compiling moves the exits. */
static void link_to_known_load(struct jit *jit, struct exit exit, const struct ir_block *block)
{
    if (!jit_make_room(jit)) {
        return;
    }
    const struct ir_instruction *instruction = block->instructions;
    const struct ir_op *load = &block->ops[instruction->op_count - 1];
    struct compiler c;
    x64_patch(&jit->as, exit.site, jit->as.position);
    compile_from_exit(&c, jit, &exit, block);
    for (const struct ir_op *op = block->ops; op < load; op++) {
        compile_integer(&c, op, NULL);
    }
    compile_question(&c, block->known_load, load);
    c.host_flags = 0;
    x64_op(c.as, WIDE | X64_TEST, RAX, x64_register(RAX));
    uint32_t unknown = interpret_if(&c, CC_S);
    jit->exits[unknown].kind = EXIT_UNKNOWN_LOAD;
    flags_before_writes(&c, load);
    store_result(&c, load->d, RAX);
    compile_to_next_instruction(&c);
}

/* The block's first instruction, if that is one operation, or one after a sum for its address. */
static inline const struct ir_op *main_op(const struct ir_block *block)
{
    const struct ir_instruction *instruction = block->instructions;
    const struct ir_op *op = block->ops;
    if (instruction->condition != IR_ALWAYS) {
        return NULL;
    }
    if (instruction->op_count != 2) {
        return instruction->op_count == 1 ? op : NULL;
    }
    bool sums = (op->code == IR_ADD || op->code == IR_ADD_SHIFTED) && op->d < IR_STATE;
    bool accesses = op[1].code == IR_LOAD || op[1].code == IR_STORE;
    return sums && accesses && op[1].a == op->d && op[1].d != op->d ? &op[1] : NULL;
}

static inline uint32_t operand(const struct executor *x, const struct ir_op *op, unsigned reg)
{
    return reg == IR_CONSTANT ? op->constant : x->registers[reg];
}

static inline uint32_t address_of(const struct executor *x, const struct ir_block *block,
                                  const struct ir_op *access)
{
    const struct ir_op *sum = block->ops;
    if (sum == access) {
        return access->constant + (access->a == IR_CONSTANT ? 0 : x->registers[access->a]);
    }
    unsigned shift = sum->code == IR_ADD_SHIFTED ? sum->aux : 0;
    return operand(x, sum, sum->a) + (operand(x, sum, sum->b) << shift) + access->constant;
}

/* Runs the block's first instruction, and no other. */
static void interpret_one(struct executor *x, const struct ir_block *block)
{
    uint64_t limit = x->limit_instructions;
    x->limit_instructions = x->machine->state->instructions + 1;
    interpreter_run(x, block);
    x->limit_instructions = limit;
}

static inline void finish(struct executor *x, const struct ir_instruction *instruction)
{
    struct machine_state *state = x->machine->state;
    state->cpu_tick += instruction->cycles;
    state->instructions++;
    x->registers[IR_PC] = instruction->pc + instruction->size;
    x->registers[IR_SEQUENCE] = instruction->next_sequence;
}

/* Returns whether the load was done. */
static inline bool load(struct executor *x, const struct ir_op *op, uint32_t address)
{
    uint32_t value = 0;
    bool done = x->guest->load(x, address, op->aux, &value);
    if (done) {
        x->registers[op->d] = value;
    }
    return done;
}

static struct known_load *add_known_load(struct jit *jit, struct ir_block *block)
{
    struct known_load *known = blocks_allot(&jit->executor->blocks, sizeof(*known));
    if (known != NULL) {
        *known = (struct known_load){.jit = jit, .machine = jit->executor->machine};
    }
    block->known_load = known;
    return known;
}

/* Makes the load under a watch, and keeps what that shows. */
OUT_OF_LINE static bool learn(struct jit *jit, const struct exit *exit, struct ir_block *block,
                              const struct ir_op *op)
{
    struct executor *x = jit->executor;
    struct known_load *known = block->known_load ? block->known_load : add_known_load(jit, block);
    uint32_t address = address_of(x, block, op);
    struct read_notes notes;
    bool watched = known != NULL && steady_read_begin(x->machine, &notes);
    bool done = load(x, op, address);
    bool steady = watched && steady_read_end(x->machine, address, op->aux & IR_ACCESS_SIZE,
                                             x->registers[op->d], &known->read);
    if (!steady || !done || x->recheck) {
        jit->epoch++;
        return done;
    }
    known->epoch = jit->epoch;
    known->address = address;
    if (exit->kind == EXIT_INTERPRET) {
        link_to_known_load(jit, *exit, block);
    }
    return true;
}

/* Watching costs time, so it waits until the load runs twice with nothing but loads between. */
static inline bool run_load(struct jit *jit, const struct exit *exit, struct ir_block *block,
                            const struct ir_op *op)
{
    if (block->last_visit == (uint32_t)jit->changes) {
        return learn(jit, exit, block, op);
    }
    block->last_visit = (uint32_t)jit->changes;
    jit->epoch++;
    return load(jit->executor, op, address_of(jit->executor, block, op));
}

void detour_run(struct jit *jit, const struct exit *exit, struct ir_block *block)
{
    struct executor *x = jit->executor;
    const struct ir_op *op = main_op(block);
    unsigned code = op != NULL ? op->code : IR_MOVE;
    bool done = false;
    if (code == IR_LOAD && (op->aux & IR_ACCESS_SIGNED) == 0) {
        done = run_load(jit, exit, block, op);
    } else {
        jit_note_change(jit);
        if (code == IR_STORE) {
            done = x->guest->store(x, address_of(x, block, op), op->aux, operand(x, op, op->d));
        } else if (code == IR_HELPER) {
            done = x->guest->helpers[op->aux](x, op);
        } else {
            interpret_one(x, block);
        }
    }
    if (done) {
        finish(x, block->instructions);
    }
}
