/*
 * What the parts of the JIT share.
 *
 * Whatever compiled code cannot do (a peripheral access, a fault, a NaN, a helper) it leaves to C,
 * by exiting before the instruction has changed anything. It calls C only in detours.c.
 *
 * Host registers: RBP is the base of the address space; R15 is the counter below; RAX and RDX are
 * scratch; RCX is T0; the other ten are the homes of IR registers, zero-extended.
 */
#pragma once

#include "sim/core/space.h"
#include "sim/cpu/ir/path.h"
#include "sim/cpu/x64/assembler.h"

/* The counter is the cycles left, shifted up, plus the instructions done: one addition keeps both.
 * Every instruction takes a cycle, so the two never meet. On the way into a trace it is charged
 * with all that the trace may take, and on the way out with the difference. */
enum {
    COUNTER_SHIFT = 22,
    COUNTER_MAX_CYCLES = (1 << COUNTER_SHIFT) - 1,
};
_Static_assert(PATH_MAX_CYCLES < 1 << (31 - COUNTER_SHIFT), "a path's cost fits a displacement");

/* Indirect jumps look their target up in a table, by its low bits. */
struct jump_entry {
    uint32_t target;
    uint32_t mode; /* with JUMP_COMPARED if the code expects `flags_compared` */
    const uint8_t *code;
};

#define JUMP_COMPARED 0x80000000U

/* Added to a target before its low bits are taken, so that its two entries differ. */
static inline uint32_t jump_salt(uint32_t mode)
{
    const uint32_t arbitrary = 0x7a6;
    return (mode & JUMP_COMPARED) != 0 ? arbitrary : 0;
}

enum {
    JUMP_TABLE_ENTRIES = 2048,
    /* Where things lie in the address space's scratch area, from RBP. */
    EDGE_COUNTS_OFFSET = -SPACE_SCRATCH_BYTES,
    JUMP_TABLE_OFFSET = -SPACE_CPU_SCRATCH_BYTES,
    TRUTH_TABLE_OFFSET = -1024, /* for each condition, a byte for each value of NZCV */
    FLOAT_CONSTANTS_OFFSET = TRUTH_TABLE_OFFSET - 64,
};

enum {
    HOME_COUNT = 10
};

/* The IR register that each home holds. Every trace has its own choice. C code and the table of
 * indirect jumps know only the usual one, which is the guest's busiest registers. */
struct homes {
    uint8_t of[HOME_COUNT];
};

/*
 * Flags are computed only when something looks at them. Until then the compiler remembers, for
 * each group, the operation that would set it; an operand that is about to be overwritten moves to
 * a shadow register. Exits carry this knowledge, and a path is compiled once for each way in which
 * the flags arrive, so they are never stored in a hot loop and yet are exact wherever it is left.
 */
struct flag_sources {
    struct ir_op of[GROUP_COUNT]; /* all zeros where the group is stored in the state */
};

/* In a source, `list` is what has been added to register a since. */
static inline int32_t flag_source_drift(const struct ir_op *source)
{
    return (int16_t)source->list;
}

enum exit_kind {
    EXIT_LINK,       /* a jump to code that is not linked yet */
    EXIT_CAREFUL,    /* a shared look has failed: a link to a trace that shares none */
    EXIT_INDIRECT,   /* a jump that missed the table */
    EXIT_UNEXPECTED, /* one that does not go where the path goes, and has no code for the table */
    EXIT_BUDGET,     /* the path does not fit in the cycles that are left */
    EXIT_INTERPRET,  /* the instruction is the interpreter's to run */
};

struct exit {
    uint8_t kind;
    uint8_t sequence;
    uint8_t jump_cycles; /* for an indirect jump, where the pc is that of the jump */
    uint8_t jump_kind;
    uint8_t jump_register;
    uint8_t learned; /* how many targets were tried after the table */
    bool has_room;   /* for a link to take the place of the jump */
    struct homes homes;
    uint32_t pc;
    int32_t pending; /* still to be added to the counter */
    uint32_t site;   /* of the jump that leads to the exit */
    int32_t edge;    /* the place of an edge that is still to be counted, or NO_EDGE */
    struct flag_sources flags;
};

enum {
    NO_EDGE = -1,
    NO_EXIT = -1, /* compiled code was left from a detour */
};

/* A compiled path. It lies in the cache of blocks. */
struct trace {
    struct trace *next_version; /* of the same block */
    struct flag_sources flags;  /* as it expects them */
    struct homes homes;
    bool careful;    /* each access has its own look */
    uint32_t cycles; /* at most */
    uint32_t door;   /* the way in with the usual homes */
    uint32_t test;   /* of the counter's sign, once it is charged */
    uint32_t body;
};

struct jit {
    struct executor *executor;
    struct assembler as;
    const uint8_t *executable;
    struct homes usual_homes;
    uint32_t leave_position;       /* expects the exit's number in EDX */
    uint32_t return_position;      /* the same, with the guest's registers stored already */
    uint32_t call_position;        /* expects a detour in RAX */
    uint32_t saved_float_mode;     /* the host's, while compiled code may use floating point */
    uint32_t first_trace_position; /* 0 until the way in and out has been emitted */
    bool jump_table_used;
    struct exit *exits;
    uint32_t exit_count;
    uint32_t exit_capacity;
    uint64_t end_tick; /* at which the counter of the running code has no cycles left */
    uint64_t changes;  /* counts what C code does, but for the loads of detours.c */
    uint64_t epoch;    /* counts those too, unless they are steady */
};

/* A memory access whose quick check failed, to be checked exactly out of line. */
struct second_look {
    uint32_t exit;
    int32_t map_offset;
    int32_t first; /* from the base */
    uint8_t base;
    uint8_t size;
};

enum {
    PATH_MAX_EXITS = 3 * PATH_MAX_OPS + PATH_MAX_STEPS + 4,
    PATH_MAX_CODE_BYTES = 192 * KIB,
};

/* Floating-point registers are always in the state, and recent ones are in XMM registers too. */
struct float_copies {
    uint8_t of[XMM_COUNT]; /* an IR register, or IR_CONSTANT for none */
    uint16_t last_use[XMM_COUNT];
    uint16_t uses;
};

struct compiler {
    struct jit *jit;
    struct assembler *as;
    uint32_t mode;
    const struct ir_instruction *instruction;
    unsigned live; /* the flags that matter after the operation being compiled */
    int32_t pending;
    struct flag_sources flags;
    unsigned host_flags; /* the groups that the host's flags now show */
    bool host_borrows;   /* the host's carry is the inverse of C */
    struct homes homes;
    uint8_t host_registers[UINT8_MAX + 1]; /* for each IR register, or NO_REGISTER */
    bool is_float[UINT8_MAX + 1];          /* floating-point operations of the path use it */
    struct float_copies floats;
    uint32_t first_exit;
    struct second_look second_looks[PATH_MAX_OPS];
    unsigned second_look_count;
};

static inline struct x64_operand state_slot(unsigned reg)
{
    return x64_memory(RBP, ((int32_t)reg - IR_STATE) * 4);
}

/* Where an IR register is, or the constant that it stands for. */
static inline struct x64_operand locate(const struct compiler *c, unsigned reg, uint32_t constant)
{
    if (reg == IR_CONSTANT) {
        return x64_immediate(constant);
    }
    enum x64_register host = c->host_registers[reg];
    return host == NO_REGISTER ? state_slot(reg) : x64_register(host);
}

/* The register that holds an operand: its own, or `spare`, loaded with it. */
static inline enum x64_register in_register(struct compiler *c, struct x64_operand operand,
                                            enum x64_register spare)
{
    if (operand.kind == X64_REGISTER) {
        return operand.base;
    }
    x64_move(c->as, x64_register(spare), operand);
    return spare;
}

/* The same, but memory will do. */
static inline struct x64_operand not_immediate(struct compiler *c, struct x64_operand operand,
                                               enum x64_register spare)
{
    return operand.kind == X64_IMMEDIATE ? x64_register(in_register(c, operand, spare)) : operand;
}

/* Where to compute a value for an IR register: its host register, or `spare`. */
static inline enum x64_register result_register(const struct compiler *c, unsigned reg,
                                                enum x64_register spare)
{
    enum x64_register host = c->host_registers[reg];
    return host == NO_REGISTER ? spare : host;
}

static inline void store_result(struct compiler *c, unsigned reg, enum x64_register from)
{
    x64_move(c->as, locate(c, reg, 0), x64_register(from));
}

static inline void jit_note_change(struct jit *jit)
{
    jit->changes++;
    jit->epoch++;
}

/* Brings the cycles and the instructions in the state up to date. */
static inline void jit_take_counter(const struct jit *jit, struct executor *x,
                                    struct machine_state *state, uint64_t counter)
{
    state->cpu_tick = jit->end_tick - (counter >> COUNTER_SHIFT);
    state->instructions += counter & COUNTER_MAX_CYCLES;
    x->compiled_instructions += counter & COUNTER_MAX_CYCLES;
}

/* jit.c */
/* For an indirect jump's exit. Returns the target's code, if the jump was plain and it has some. */
const uint8_t *jit_finish_jump(struct jit *jit, uint32_t exit_number);
/* For a path's code and exits. */
bool jit_make_room(struct jit *jit);
struct trace *jit_find_trace(const struct ir_block *block, const struct flag_sources *flags,
                             bool careful);

/* gates.c */
void gates_emit(struct jit *jit);

/* detours.c */
/* For an exit at the first instruction of `block`, or with no block for an indirect jump's. */
void detour_link(struct jit *jit, uint32_t exit_number, const struct ir_block *block);

/* compiler.c */
/* Compiles `trace`, whose `flags` and `careful` are set, to follow on from `from`. Returns the
 * position that the exit is to jump to. The caller has made room for the code and the exits. */
uint32_t compile_path(struct jit *jit, struct trace *trace, struct ir_block *block,
                      const struct exit *from);
/* These bracket code that stands in for the first instruction of `block`, where `exit` leaves. */
void compile_from_exit(struct compiler *c, struct jit *jit, const struct exit *exit,
                       const struct ir_block *block);
void compile_to_next_instruction(struct compiler *c);

/* links.c */
static inline int32_t cycles_cost(unsigned cycles)
{
    return -(int32_t)(cycles << COUNTER_SHIFT);
}

static inline int32_t instruction_cost(unsigned cycles)
{
    return 1 + cycles_cost(cycles);
}

/* Starts code that goes on from an exit, and counts the exit's edge. */
void compiler_start(struct compiler *c, struct jit *jit, const struct exit *from, uint32_t mode);
/* Ends it, with the stubs of its own exits. */
void compiler_finish(struct compiler *c);
struct exit *exit_if(struct compiler *c, enum x64_condition condition, enum exit_kind kind,
                     uint32_t pc, uint8_t sequence);
/* If the host condition holds, leaves the instruction to the interpreter. Returns the exit. */
uint32_t interpret_if(struct compiler *c, enum x64_condition condition);
void add_to_counter(struct compiler *c, int32_t amount);
/* These two change RAX. The second counts the instruction's jump to `target`. */
void compile_edge(struct compiler *c, int32_t place);
void compile_target_edge(struct compiler *c, struct x64_operand target);
/* Makes the flags, the homes and the counter what the trace's `test` expects. */
void compile_arrival(struct compiler *c, const struct trace *trace);
/* Goes on at `pc`, in a trace if there is one yet. `kind` is EXIT_LINK or EXIT_CAREFUL. */
void compile_link(struct compiler *c, enum exit_kind kind, uint32_t pc, uint8_t sequence);
/* Goes on through the table. `jump` has what an exit says of an indirect jump. */
void compile_lookup(struct compiler *c, const struct exit *jump);
/* From now on the exit leads to the trace, or to the table. The caller has made room. */
void link_to_trace(struct jit *jit, const struct exit *exit, const struct trace *trace);
void link_to_table(struct jit *jit, const struct exit *exit);
/* An EXIT_INDIRECT for this target goes on at `door`. */
void link_to_target(struct jit *jit, const struct exit *exit, uint32_t target, uint32_t door);

/* homes.c */
extern const uint8_t home_registers[HOME_COUNT];
bool homes_equal(const struct homes *a, const struct homes *b);
/* The homes for a path that is entered with the compiler's. */
struct homes homes_choose(const struct compiler *c, const struct path *path);
/* The first only tells the compiler; the second moves the registers, and keeps the host's flags. */
void homes_assume(struct compiler *c, const struct homes *homes);
void homes_change(struct compiler *c, const struct homes *homes);

/* flags.c */
/* The flags are those of comparing the first two shadows. */
extern const struct flag_sources flags_compared;
bool flags_equal(const struct flag_sources *a, const struct flag_sources *b);
/* At an exit: brings the flags in the state up to date. */
void flags_evaluate(const struct flag_sources *flags, uint32_t *registers);
void flags_compile(struct compiler *c, const struct ir_op *op);
/* For an indirect jump: makes the flags `flags_compared` if they can be, and else stores them. */
void flags_settle(struct compiler *c);
/* None of the following changes RAX. */
void flags_store(struct compiler *c, unsigned groups);
/* Call before `op` writes its results. Keeps the host's flags. */
void flags_before_writes(struct compiler *c, const struct ir_op *op);
/* The same, right before an `op` that is sure to run. */
void flags_before_step(struct compiler *c, const struct ir_op *op);
/* Returns the host condition that now stands for `condition`. */
enum x64_condition flags_test(struct compiler *c, enum ir_condition condition);
/* Puts C, or its inverse, in the host's carry. */
void flags_load_carry(struct compiler *c, bool inverted);
/* The host's flags show all four; stores those that are live. */
void flags_take_from_host(struct compiler *c, bool borrows);

/* integer.c */
/* Computes a pure operation in `result`, which may be RAX. */
void compile_pure(struct compiler *c, const struct ir_op *op, enum x64_register result);
/* `previous` is the operation before it in the instruction, or NULL. */
void compile_integer(struct compiler *c, const struct ir_op *op, const struct ir_op *previous);
/* Shifts `value` into `result` by the amount in EDX, of which the low byte counts. */
void compile_variable_shift(struct compiler *c, enum ir_code code, enum x64_register result,
                            struct x64_operand value);

/* memory.c */
void compile_memory(struct compiler *c, const struct ir_op *op, const struct access_plan *plan);
void compile_second_look(struct compiler *c, const struct second_look *look);

/* float.c */
bool can_compile_float(const struct ir_op *op, uint32_t mode);
void compile_float(struct compiler *c, const struct ir_op *op);
/* Compiles a move, negation or absolute value between floats. False if `op` is none of those. */
bool compile_float_move(struct compiler *c, const struct ir_op *op);
void compile_float_transfer(struct compiler *c, bool write, unsigned reg, struct x64_operand place);
void floats_set_up(uint8_t *space);
/* Sets `is_float`. */
void floats_find(struct compiler *c, const struct path *path);
/* Drops the copies of what `op` writes. */
void floats_forget(struct compiler *c, const struct ir_op *op);
/* Where two ways join: keeps the copies that the other way has too. */
void floats_join(struct compiler *c, const struct float_copies *other);

/* host.c */
/* Around compiled code that may use floating point. Gathers the cumulative flags in `status`. */
uint32_t host_float_begin(uint32_t status);
void host_float_end(uint32_t saved, uint32_t *status);

/* On the way into compiled code, and out of it. */
static inline void jit_resume_float(struct jit *jit, const struct executor *x)
{
    if (UNLIKELY((x->context & IR_MODE_HOST_FLOAT) != 0)) {
        jit->saved_float_mode = host_float_begin(x->registers[IR_FLOAT_STATUS]);
    }
}

static inline void jit_pause_float(const struct jit *jit, struct executor *x)
{
    if (UNLIKELY((x->context & IR_MODE_HOST_FLOAT) != 0)) {
        host_float_end(jit->saved_float_mode, &x->registers[IR_FLOAT_STATUS]);
    }
}
