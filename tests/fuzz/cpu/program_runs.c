/* Runs of related instructions, for what the JIT learns from one and uses for the next. */
#include "program.h"

enum {
    CONDITION_COUNT = 14,
    RUN_MAX = 8,
    CHAIN_REGISTERS = 3,
};

static void emit(struct program *p, uint32_t bits)
{
    case_emit_instruction(p->c, bits, false);
}

static void maybe_emit_condition(struct program *p)
{
    if (p->c->set != SET_V6M && one_in(p->dice, 4)) {
        emit(p, OPCODE_IT | below(p->dice, CONDITION_COUNT) << 4 | 8);
    }
}

/* Where a walk starts so that only some of its accesses succeed: at the end of RAM, unaligned, in
 * flash, and on both sides of address 0, where flash begins. */
static void aim_at_edge(struct program *p, unsigned base)
{
    static const uint32_t edges[] = {DATA + DATA_BYTES, DATA_AIM + 1, DATA_AIM + 2, HANDLER_FLASH,
                                     HANDLER_FLASH + 32};
    program_load_constant(p, base, PICK(p->dice, edges) - 4 * below(p->dice, 12));
    if (one_in(p->dice, 2)) {
        /* The JIT no longer knows the value. */
        emit(p, 0xba00 | base << 3 | base); /* rev */
        emit(p, 0xba00 | base << 3 | base);
    }
}

static void emit_access(struct program *p, unsigned base, unsigned value)
{
    uint32_t load = one_in(p->dice, 3) ? 0 : 1;
    uint32_t fields = load << 11 | below(p->dice, 12) << 6 | base << 3 | value;
    const uint32_t forms[] = {
        0x6000 | fields,                               /* str, ldr */
        0x7000 | fields,                               /* strb, ldrb */
        0x8000 | fields,                               /* strh, ldrh */
        0xc000 | load << 11 | base << 8 | 1U << value, /* stm, ldm */
        0xf8400c00 | load << 20 | base << 16 | value << 12 | 4 * below(p->dice, 12), /* downwards */
    };
    maybe_emit_condition(p);
    emit(p, forms[below(p->dice, COUNT_OF(forms) - (p->c->set == SET_V6M))]);
}

void program_emit_walk(struct program *p)
{
    unsigned base = program_free_register(p);
    p->reserved |= 1U << base;
    unsigned other = program_free_register(p);
    p->reserved &= ~(1U << base);
    if (p->c->beyond_reference) {
        aim_at_edge(p, base);
    } else {
        emit(p, 0x4600 | p->data_register << 3 | base); /* mov */
    }
    for (unsigned left = 2 + below(p->dice, RUN_MAX); left > 0; left--) {
        unsigned choice = below(p->dice, 6);
        if (choice == 0) {
            maybe_emit_condition(p);
            emit(p, (one_in(p->dice, 2) ? 0x3000 : 0x3800) | base << 8 |
                        4 * below(p->dice, 12)); /* adds, subs */
        } else if (choice == 1) {
            emit(p, 0x1d00 | base << 3 | other); /* adds #4 */
            unsigned old = base;
            base = other;
            other = old;
        } else {
            emit_access(p, base, other);
        }
    }
}

/* The fields of a single-precision register as Sd, Sn and Sm. */
static uint32_t single_fields(unsigned d, unsigned n, unsigned m)
{
    return d / 2 << 12 | d % 2 << 22 | n / 2 << 16 | n % 2 << 7 | m / 2 | m % 2 << 5;
}

void program_emit_float_chain(struct program *p)
{
    unsigned first = below(p->dice, 32 - CHAIN_REGISTERS);
    for (unsigned left = 2 + below(p->dice, RUN_MAX); left > 0; left--) {
        unsigned d = first + below(p->dice, CHAIN_REGISTERS);
        unsigned n = first + below(p->dice, CHAIN_REGISTERS);
        unsigned m = first + below(p->dice, CHAIN_REGISTERS);
        uint32_t place = p->data_register << 16 | below(p->dice, 2);
        const uint32_t forms[] = {
            0xee300a00 | single_fields(d, n, m),         /* vadd */
            0xee200a40 | single_fields(d, n, m),         /* vnmul */
            0xee000a40 | single_fields(d, n, m),         /* vmls */
            0xeeb00a40 | single_fields(d, 0, m),         /* vmov */
            0xeeb00ac0 | single_fields(d, 0, m),         /* vabs */
            0xeeb70a08 | single_fields(d, 0, 0),         /* vmov #1.5 */
            0xeebd0ac0 | single_fields(d, 0, m),         /* vcvt.s32 */
            0xed900a00 | single_fields(d, 0, 0) | place, /* vldr */
            0xed800a00 | single_fields(d, 0, 0) | place, /* vstr */
        };
        maybe_emit_condition(p);
        emit(p, PICK(p->dice, forms));
    }
}
