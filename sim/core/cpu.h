/* What the machine asks of a CPU. Its state is that of the chip's first device. */
#pragma once

#include "sim/core/instruction.h"
#include "sim/core/loop_report.h"

struct machine;

enum engine {
    ENGINE_DEFAULT, /* the JIT where there is one */
    ENGINE_JIT,
    ENGINE_INTERPRETER,
};

/* Two views of the same bytes, for the JIT. Whoever hosts the machine provides them. */
struct code_memory {
    uint8_t *writable;
    const uint8_t *executable;
    size_t size;
};

enum cpu_activity {
    CPU_RUNNING,
    CPU_WAITING, /* asleep, or blocked on console input */
    CPU_LOCKED_UP,
    CPU_EXITED,
};

/* A loop whose every turn leaves the machine as it was. */
struct cpu_loop {
    uint64_t cycles;
    uint64_t instructions;
};

struct cpu_model {
    const char *name;           /* "Cortex-M4" */
    uint16_t elf_machine;       /* EM_ARM */
    uint32_t elf_architectures; /* a bit for each of Arm's Tag_CPU_arch whose code it runs */

    /* Makes the engines, in `m->cpu`, and sets `m->engine` to the one chosen. */
    bool (*create)(struct machine *m, enum engine engine, const struct code_memory *code,
                   struct sim_error *error);
    void (*destroy)(struct machine *m);
    /* Fetches the reset vector. Runs after every device has been reset. */
    void (*boot)(struct machine *m);
    /* These bracket a replacement of the state from outside, by a restore or a rewind. The second
     * mends impossible values and drops what was derived, but for translations and open pages that
     * the new state allows too. */
    void (*before_restore)(struct machine *m);
    void (*restored)(struct machine *m);
    /* Gives the mark of stacks.h, unless the CPU is about to ask for a new one. The second has a
     * restored CPU go on with that mark. */
    bool (*stack_mark)(const struct machine *m, uint32_t *mark);
    void (*keep_stack_mark)(struct machine *m, uint32_t mark);
    /* Translated code was overwritten. */
    void (*code_changed)(struct machine *m);
    /* The memory that translations take; and, between portions of runs, freeing it. */
    size_t (*cache_bytes)(const struct machine *m);
    void (*drop_caches)(struct machine *m);
    void (*irq_changed)(struct machine *m, unsigned number, bool level);
    /* Whether the granule at `address` may be accessed through access map `map`. */
    bool (*may_access)(const struct machine *m, unsigned map, bool write, uint32_t address);

    /* Wakes the CPU if it has a reason to wake, and says what it is doing. */
    enum cpu_activity (*activity)(struct machine *m);
    /* Executes instructions that start before `limit_tick`, until the count of instructions
     * reaches `limit_instructions`, the CPU stops running or `m->attention` is set. */
    void (*execute)(struct machine *m, uint64_t limit_tick, uint64_t limit_instructions);
    /* As `execute`, but for a few instructions, and stops on proving a loop. */
    bool (*find_loop)(struct machine *m, uint64_t limit_tick, uint64_t limit_instructions,
                      struct cpu_loop *loop);
    /* Describes the loop that the CPU is in, if a trial finds one. Changes nothing. */
    bool (*examine_loop)(struct machine *m, struct loop_query query, struct loop_report *report);
    /* Whether the handler of a fault has begun and not yet returned. */
    bool (*is_handling_fault)(const struct machine *m);
    /* For a CPU at rest: if that is because of a fault, raises its finding and explains it. */
    bool (*explain_fault)(struct machine *m, char *message, size_t size, uint32_t *address);

    /* For a CPU that has exited. */
    int32_t (*exit_code)(const struct machine *m);

    /* The address of the instruction being executed, or of the next one. */
    uint32_t (*pc)(const struct machine *m);
    /* Registers by number; the name is NULL from the first number that has none. */
    const char *(*register_name)(const struct machine *m, unsigned number);
    uint32_t (*read_register)(const struct machine *m, unsigned number);
    void (*write_register)(struct machine *m, unsigned number, uint32_t value);
    disassembler *disassemble;
};
