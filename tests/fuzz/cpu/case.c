/* What all cases share: their random starting state, and how their outcomes are compared. */
#include "case.h"

#include "tests/support/test.h"

#include <stdio.h>
#include <string.h>

#define APSR_NZCV 0xf0000000U
#define APSR_GE 0x000f0000U
#define FPSCR_NZCV 0xf0000000U
#define FPSCR_MODES 0x07c00000U
#define FPSCR_CUMULATIVE 0x0000009fU

static void draw_operands(uint32_t *values, unsigned count, uint32_t (*draw)(struct random *),
                          struct random *dice)
{
    for (unsigned i = 0; i < count; i++) {
        bool related = i > 0 && one_in(dice, 5);
        values[i] = related ? operand_near(dice, values[below(dice, i)]) : draw(dice);
    }
}

static void draw_data(struct case_state *start, struct random *dice)
{
    /* Half of the words repeat an operand, which costs less than drawing thousands of them. */
    for (unsigned i = 0; i < COUNT_OF(start->data); i++) {
        uint64_t bits = random_u64(dice);
        unsigned choice = (bits >> 32) % 128;
        if (choice < 32) {
            start->data[i] = start->registers[choice % SP];
        } else if (choice < 64) {
            start->data[i] = start->registers[REG_S0 + choice % 32];
        } else {
            start->data[i] = (uint32_t)bits;
        }
    }
}

static void draw_status(struct cpu_case *c, struct random *dice)
{
    uint32_t *registers = c->start.registers;
    uint32_t flags = APSR_NZCV;
    /* Q is sticky, like FPSCR's cumulative bits: when set at the start, it hides the result. */
    flags |= c->set >= SET_V7M && one_in(dice, 4) ? APSR_Q : 0;
    flags |= c->set >= SET_DSP ? APSR_GE : 0;
    registers[REG_XPSR] = XPSR_THUMB | (random_u32(dice) & flags);

    registers[REG_CONTROL] = one_in(dice, 4) ? CONTROL_SPSEL : 0;
    registers[REG_CONTROL] |= c->set >= SET_V7M && one_in(dice, 4) ? CONTROL_NPRIV : 0;
    if (c->set >= SET_FP) {
        uint32_t bits = FPSCR_NZCV;
        bits |= one_in(dice, 3) ? 0 : FPSCR_MODES;
        bits |= one_in(dice, 4) ? FPSCR_CUMULATIVE : 0;
        registers[REG_FPSCR] = random_u32(dice) & bits;
        registers[REG_CONTROL] |= CONTROL_FPCA;
    }
}

void case_begin(struct cpu_case *c, enum instruction_set set, struct random *dice)
{
    memset(c, 0, sizeof *c);
    c->set = set;
    uint32_t *registers = c->start.registers;
    draw_operands(&registers[REG_R0], REG_PC, operand_integer, dice);
    if (one_in(dice, 3)) {
        operand_float_family(dice, &registers[REG_S0], 32);
    } else {
        draw_operands(&registers[REG_S0], 32, operand_float, dice);
    }
    draw_status(c, dice);
    registers[REG_MSP] = STACK_TOP - 0x400;
    registers[REG_PSP] = STACK_TOP - 0x400;
    case_set_register(c, SP, STACK_TOP + 4 * below(dice, 16));
    draw_data(&c->start, dice);

    c->code_base = one_in(dice, 2) ? CODE_IN_FLASH : CODE_IN_RAM;
    for (unsigned i = 0; i < COUNT_OF(c->code); i++) {
        c->code[i] = OPCODE_WFI;
    }
    memcpy(c->reference_code, c->code, sizeof c->code);
    /* At either alignment, and sometimes across a page boundary. */
    c->first = CODE_BYTES / 4 - below(dice, 16);
    c->end = c->first;
    registers[REG_PC] = case_address(c, c->first);
}

void case_set_register(struct cpu_case *c, unsigned number, uint32_t value)
{
    uint32_t *registers = c->start.registers;
    registers[number] = value;
    if (number == SP) {
        registers[(registers[REG_CONTROL] & CONTROL_SPSEL) ? REG_PSP : REG_MSP] = value;
    }
}

void case_emit(struct cpu_case *c, uint16_t halfword)
{
    assert_true(c->end < COUNT_OF(c->code));
    c->code[c->end] = halfword;
    c->reference_code[c->end] = halfword;
    c->end++;
}

void case_emit_instruction(struct cpu_case *c, uint32_t bits, bool stepped_over)
{
    bool wide = bits > UINT16_MAX;
    if (wide) {
        case_emit(c, (uint16_t)(bits >> 16));
    }
    case_emit(c, (uint16_t)bits);
    /* Two NOPs would take two places in an IT block, and ARMv6-M has no wide one. */
    if (stepped_over && wide && c->set != SET_V6M) {
        c->reference_code[c->end - 2] = OPCODE_NOP_WIDE >> 16;
        c->reference_code[c->end - 1] = (uint16_t)OPCODE_NOP_WIDE;
    } else if (stepped_over) {
        c->reference_code[c->end - 1 - wide] = OPCODE_NOP;
        c->reference_code[c->end - 1] = OPCODE_NOP;
    }
}

uint32_t case_address(const struct cpu_case *c, unsigned index)
{
    return c->code_base + 2 * index;
}

uint16_t case_draw_it(struct random *dice, unsigned length)
{
    enum {
        ALWAYS = 14
    };
    uint32_t condition = below(dice, ALWAYS + 1);
    uint32_t end = 1U << (4 - length);
    uint32_t choices = condition == ALWAYS ? 0 : below(dice, 16);
    return (uint16_t)(OPCODE_IT | condition << 4 | (choices & -end) | end);
}

bool case_has_register(enum instruction_set set, enum case_register number)
{
    if (number == REG_BASEPRI || number == REG_FAULTMASK) {
        return set >= SET_V7M;
    }
    return number < REG_S0 || set >= SET_FP;
}

void case_register_name(enum case_register number, char name[static 12])
{
    static const char *const names[] = {"sp",  "lr",      "pc",      "xpsr",      "msp",
                                        "psp", "primask", "basepri", "faultmask", "control"};
    if (number < REG_SP) {
        snprintf(name, 12, "r%u", number - REG_R0);
    } else if (number < REG_S0) {
        snprintf(name, 12, "%s", names[number - REG_SP]);
    } else if (number < REG_FPSCR) {
        snprintf(name, 12, "s%u", number - REG_S0);
    } else {
        snprintf(name, 12, "fpscr");
    }
}

/* Unicorn does not show an unprivileged core's stack pointers and masks. */
static bool is_compared(const struct cpu_case *c, const struct case_state *expected,
                        enum case_register number)
{
    bool hidden = number >= REG_MSP && number < REG_CONTROL &&
                  (expected->registers[REG_CONTROL] & CONTROL_NPRIV);
    return case_has_register(c->set, number) && !hidden;
}

/* What lies below the stack pointer is an exception's to overwrite. */
static unsigned first_compared_word(const struct cpu_case *c)
{
    return c->steps_over_faults ? (c->start.registers[REG_SP] - DATA) / 4 : 0;
}

static bool states_agree(const struct cpu_case *c, const struct case_state *expected,
                         const struct case_state *actual)
{
    for (unsigned i = 0; i < REG_COUNT; i++) {
        if (is_compared(c, expected, i) && expected->registers[i] != actual->registers[i]) {
            return false;
        }
    }
    if (expected->faulted != actual->faulted ||
        (c->set != SET_V6M && expected->fault_status != actual->fault_status)) {
        return false;
    }
    unsigned first = first_compared_word(c);
    return memcmp(&expected->data[first], &actual->data[first], DATA_BYTES - 4 * first) == 0;
}

void case_print(const struct cpu_case *c)
{
    printf("code at %08x%s:", case_address(c, c->first), c->interrupted ? ", interrupted" : "");
    for (unsigned i = c->first; i < c->end; i++) {
        printf("%s%04x", (i - c->first) % 16 == 0 ? "\n  " : " ", c->code[i]);
    }
    printf("\n");
}

static void print_row(const char *name, uint32_t before, uint32_t expected, uint32_t actual)
{
    printf("%-10s %08x %08x %08x%s\n", name, before, expected, actual,
           expected != actual ? "  <--" : "");
}

void case_compare(const struct cpu_case *c, const struct case_state *expected,
                  const struct case_state *actual, const char *title)
{
    if (states_agree(c, expected, actual)) {
        return;
    }
    case_print(c);
    printf("%-10s %-8s %-8s %s\n", "", "before", "expected", "actual");
    char name[12];
    for (unsigned i = 0; i < REG_COUNT; i++) {
        if (is_compared(c, expected, i)) {
            case_register_name(i, name);
            print_row(name, c->start.registers[i], expected->registers[i], actual->registers[i]);
        }
    }
    print_row("faulted", false, expected->faulted, actual->faulted);
    if (c->set != SET_V6M) {
        print_row("cfsr", 0, expected->fault_status, actual->fault_status);
    }
    for (unsigned i = first_compared_word(c); i < COUNT_OF(actual->data); i++) {
        if (expected->data[i] != actual->data[i]) {
            snprintf(name, sizeof name, "%08x", DATA + 4 * i);
            print_row(name, c->start.data[i], expected->data[i], actual->data[i]);
        }
    }
    fflush(stdout);
    test_fail("%s: the states differ", title);
}
