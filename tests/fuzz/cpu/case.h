/* A case: some code and the state that it starts from. It ends at a WFI or in a fault. */
#pragma once

#include "encodings.h"
#include "layout.h"

enum case_register {
    REG_R0,
    REG_SP = SP,
    REG_LR,
    REG_PC,
    REG_XPSR,
    REG_MSP,
    REG_PSP,
    REG_PRIMASK,
    REG_BASEPRI,
    REG_FAULTMASK,
    REG_CONTROL,
    REG_S0,
    REG_FPSCR = REG_S0 + 32,
    REG_COUNT,
};

enum {
    XPSR_THUMB = 1 << 24,
    APSR_Q = 1 << 27,
    CONTROL_NPRIV = 1 << 0,
    CONTROL_SPSEL = 1 << 1,
    CONTROL_FPCA = 1 << 2,
    FPSCR_RMODE = 3 << 22,
    CFSR_IBUSERR = 1 << 8,
    CFSR_UNDEFINSTR = 1 << 16,
    CFSR_INVSTATE = 1 << 17,
    CFSR_NOCP = 1 << 19,
};

enum {
    OPCODE_NOP = 0xbf00,
    OPCODE_IT = 0xbf00,
    OPCODE_WFI = 0xbf30,
};
#define OPCODE_NOP_WIDE 0xf3af8000U

struct case_state {
    uint32_t registers[REG_COUNT]; /* after a fault, as they were when it struck */
    bool faulted;
    uint32_t fault_status; /* CFSR, on the cores that have it */
    uint32_t data[DATA_BYTES / 4];
};

struct cpu_case {
    enum instruction_set set;
    struct case_state start;
    uint32_t code_base;
    uint16_t code[CODE_BYTES / 2];
    /* Unicorn takes no exceptions. Where a handler steps over an instruction, this has a NOP. */
    uint16_t reference_code[CODE_BYTES / 2];
    unsigned first; /* the halfwords that were emitted */
    unsigned end;

    bool has_prelude;       /* an IT or a NOP comes before its one instruction */
    bool steps_over_faults; /* else the first fault ends the case */
    bool interrupted;       /* by a fast SysTick */
    bool beyond_reference;  /* it depends on timing, or on what Unicorn does not model */
    bool may_not_end;       /* so it is given a limit of instructions */
    bool reference_rounds_to_nearest;
};

/* Starts a case with random registers and data, and with nothing but WFI for code. */
void case_begin(struct cpu_case *c, enum instruction_set set, struct random *dice);
/* Sets a core register at the start; sp is whichever stack pointer is in use. */
void case_set_register(struct cpu_case *c, unsigned number, uint32_t value);
void case_emit(struct cpu_case *c, uint16_t halfword);
/* Unicorn is given a NOP instead if `stepped_over`. */
void case_emit_instruction(struct cpu_case *c, uint32_t bits, bool stepped_over);
/* The address of the halfword with this index. */
uint32_t case_address(const struct cpu_case *c, unsigned index);
/* A mask for an IT instruction that covers `length` instructions. */
uint16_t case_draw_it(struct random *dice, unsigned length);

bool case_has_register(enum instruction_set set, enum case_register number);
void case_register_name(enum case_register number, char name[static 12]);

/* Fails the test, showing the code and the three states, unless `actual` is as `expected`. */
void case_compare(const struct cpu_case *c, const struct case_state *expected,
                  const struct case_state *actual, const char *title);
void case_print(const struct cpu_case *c);

/* One instruction of a class, perhaps inside an IT block. */
void case_make_single(struct cpu_case *c, enum instruction_set set, const struct encoding *encoding,
                      struct random *dice);
/* One instruction of a class that the core lacks, and the fault that it has to end in. */
void case_make_undefined(struct cpu_case *c, enum instruction_set set,
                         const struct encoding *encoding, struct random *dice,
                         struct case_state *expected);
void case_make_program(struct cpu_case *c, enum instruction_set set, struct random *dice);
void case_make_noise(struct cpu_case *c, enum instruction_set set, struct random *dice);
