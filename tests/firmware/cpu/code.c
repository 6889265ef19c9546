/* Instructions that simulators have got wrong, bit-banding, code in RAM and code that changes. */
#include "probe.h"

#define BIT_BAND(address, bit) (0x22000000 + ((uint32_t)(address)-0x20000000) * 32 + (bit)*4)

#define MOVS(number, value) (uint16_t)(0x2000 | (number) << 8 | (value))
#define ADDS(number, value) (uint16_t)(0x3000 | (number) << 8 | (value))
#define STRH_R1_AT_R0 0x8001
#define ISB 0xf3bf, 0x8f6f
#define DSB 0xf3bf, 0x8f4f
#define BX_LR 0x4770
#define NOP 0xbf00
#define BRANCH(from, to) (uint16_t)(0xe000 | (((to) - (from)-2) & 0x7ff))

enum {
    HOT = 300, /* calls after which code has surely been compiled */
    PAGE_BYTES = 4096,
    CODE_HALFWORDS = 32,
};

static _Alignas(PAGE_BYTES) uint16_t pages[PAGE_BYTES / 2 + CODE_HALFWORDS];
/* The code lies across a page boundary, after its first few halfwords. */
static volatile uint16_t *const code = &pages[PAGE_BYTES / 2 - 8];

/* Executes `text` on a and b with the carry flag as given, and expects a result and flags. */
#define EXPECT_ARITHMETIC(text, a, b, carry, expected, flags) \
    do {                                                      \
        uint32_t result = (a);                                \
        uint32_t apsr = (carry) ? XPSR_C : 0;                 \
        ASM("msr apsr_nzcvq, %1\n" text "\n mrs %1, apsr"     \
            : "+l"(result), "+l"(apsr)                        \
            : "l"(b)                                          \
            : "cc");                                          \
        EXPECT(result, expected);                             \
        EXPECT(apsr &XPSR_NZCV, flags);                       \
    } while (0)

static void carries_and_long_shifts(void)
{
    EXPECT_ARITHMETIC("adcs %0, %0", 0x80000000, 0, false, 0, XPSR_Z | XPSR_C | XPSR_V);
    EXPECT_ARITHMETIC("adcs %0, %2", 0x7fffffff, 0, true, 0x80000000, XPSR_N | XPSR_V);
    EXPECT_ARITHMETIC("adcs %0, %2", 5, 0xffffffff, true, 5, XPSR_C);
    EXPECT_ARITHMETIC("sbcs %0, %2", 0, 0x80000000, true, 0x80000000, XPSR_N | XPSR_V);
    EXPECT_ARITHMETIC("sbcs %0, %2", 5, 0xffffffff, false, 5, 0);
    EXPECT_ARITHMETIC("lsls %0, %2", 0xffffffff, 33, true, 0, XPSR_Z);
    EXPECT_ARITHMETIC("lsls %0, %2", 1, 32, false, 0, XPSR_Z | XPSR_C);
    EXPECT_ARITHMETIC("lsls %0, %2", 1, 256, true, 1, XPSR_C);
    EXPECT_ARITHMETIC("lsrs %0, %2", 0x80000000, 32, false, 0, XPSR_Z | XPSR_C);
    EXPECT_ARITHMETIC("asrs %0, %2", 0x80000000, 200, false, 0xffffffff, XPSR_N | XPSR_C);
    EXPECT_ARITHMETIC("rors %0, %2", 0x80000000, 64, false, 0x80000000, XPSR_N | XPSR_C);
#if ARMV7M
    /* IT AL; ADD %0, %2, which inside a block sets no flags. */
    EXPECT_ARITHMETIC(".inst.n 0xbfe8\n adds %0, %2", 1, 0xffffffff, false, 0, 0);
    EXPECT_ARITHMETIC("sdiv %0, %0, %2", 0x80000000, 0xffffffff, false, 0x80000000, 0);
#endif
}

#if HAS_FPU
static void corners_of_dsp_and_floating_point(void)
{
    enum {
        APSR_Q = 1 << 27,
        FPSCR_UFC = 1 << 3,
        FPSCR_IXC = 1 << 4,
    };
    /* The sum of the products overflows, but the whole does not. */
    uint32_t value = 0x80008000;
    uint32_t status = 0;
    ASM("msr apsr_nzcvq, %1\n smlad %0, %0, %0, %0\n mrs %1, apsr"
        : "+r"(value), "+r"(status)::"cc");
    EXPECT(value, 0x8000);
    EXPECT(status & APSR_Q, 0);

    /* A result is tiny if it is so before rounding; x86 looks afterwards. */
    for (unsigned i = 0; i < HOT; i++) {
        ASM("vmsr fpscr, %2\n vmov s0, s1, %3, %4\n vmul.f32 s0, s0, s1\n"
            "vmov %0, s0\n vmrs %1, fpscr"
            : "=r"(value), "=r"(status)
            : "r"(0), "r"(0x00800001), "r"(0x3f7ffffe)
            : "s0", "s1");
    }
    EXPECT(value, 0x00800000);
    EXPECT(status, FPSCR_UFC | FPSCR_IXC);
}
#endif

static void install(const uint16_t *halfwords, unsigned size)
{
    for (unsigned i = 0; i < size / 2; i++) {
        code[i] = halfwords[i];
    }
    barrier();
}

#define INSTALL(...)                                       \
    do {                                                   \
        static const uint16_t halfwords[] = {__VA_ARGS__}; \
        install(halfwords, sizeof halfwords);              \
    } while (0)

static uint32_t call(volatile void *r0, uint32_t r1)
{
    return ((uint32_t(*)(volatile void *, uint32_t))((uint32_t)code | 1))(r0, r1);
}

static uint32_t call_until_hot(void)
{
    uint32_t result = 0;
    for (unsigned i = 0; i < HOT; i++) {
        result = call(NULL, 0);
    }
    return result;
}

static void any_kind_of_store_changes_hot_code(void)
{
    INSTALL(MOVS(0, 1), NOP, NOP, NOP, NOP, NOP, NOP, NOP, ADDS(0, 0), BX_LR);
    EXPECT(call_until_hot(), 1);
    REG8(code) = 2;
    barrier();
    EXPECT(call_until_hot(), 2);
    code[8] = ADDS(0, 4);
    barrier();
    EXPECT(call_until_hot(), 6);
    ASM("mov r0, %0\n mov r1, %1\n mov r2, %1\n stm r0!, {r1, r2}" ::"l"(&code[2]),
        "l"(ADDS(0, 8) * 0x10001U)
        : "r0", "r1", "r2", "memory");
    barrier();
    EXPECT(call_until_hot(), 38);
#if ARMV7M
    REG32(BIT_BAND(code, 6)) = 1;
    barrier();
    EXPECT(call_until_hot(), 102);
    /* Unaligned, and from data into the code. */
    ASM("str %1, [%0, #-2]" ::"r"(code), "r"((uint32_t)MOVS(0, 0) << 16) : "memory");
    barrier();
    EXPECT(call_until_hot(), 36);
#endif
}

static void code_changes_behind_a_branch(void)
{
    INSTALL(MOVS(0, 1), BRANCH(1, 12), [12] = ADDS(0, 1), BX_LR, ADDS(0, 7), BX_LR);
    EXPECT(call_until_hot(), 2);
    code[12] = ADDS(0, 2);
    barrier();
    EXPECT(call_until_hot(), 3);
    code[1] = BRANCH(1, 14);
    barrier();
    EXPECT(call_until_hot(), 8);
}

static void half_of_a_wide_instruction_changes(void)
{
    /* mrs r0, ipsr, whose second half lies in the next page, becomes mrs r0, msp. */
    INSTALL(NOP, NOP, NOP, NOP, NOP, NOP, NOP, 0xf3ef, 0x8005, BX_LR);
    EXPECT(call_until_hot(), THREAD);
    code[8] = 0x8008;
    barrier();
    EXPECT(call_until_hot() >> 24, 0x20);
}

static void code_changes_itself(void)
{
    uint16_t elsewhere = 0;
    INSTALL(STRH_R1_AT_R0, DSB, ISB, MOVS(0, 1), BX_LR);
    for (unsigned i = 0; i < HOT; i++) {
        call(&elsewhere, 0);
    }
    unsigned right = 0;
    for (unsigned i = 0; i < 100; i++) {
        right += call(&code[5], MOVS(0, i)) == i;
    }
    EXPECT(right, 100);
}

static void data_next_to_code_changes(void)
{
    /* ldr r0, [pc, #0] loads the word after the return. */
    INSTALL(0x4800, BX_LR, 0, 0);
    unsigned right = 0;
    for (unsigned i = 0; i < 2 * HOT; i++) {
        REG32(&code[2]) = i;
        code[-1] = (uint16_t)i;
        right += call(NULL, 0) == i;
    }
    EXPECT(right, 2 * HOT);
}

static void rewrite_code(struct frame *frame)
{
    (void)frame;
    code[1]++;
}

static void handler_changes_the_code_that_it_returns_to(void)
{
    INSTALL(0xdf00, MOVS(0, 0), BX_LR); /* svc #0 first */
    EXPECT(call_until_hot(), 0);
    hooks[SV_CALL] = rewrite_code;
    EXPECT(call(NULL, 0), 1);
    EXPECT(call(NULL, 0), 2);
}

#if ARMV7M
static void bit_band_reaches_single_bits(void)
{
    static volatile uint32_t words[3] = {0, 0xa5a5a5a5, 0};
    uint32_t read = 0;
    for (unsigned bit = 0; bit < 32; bit++) {
        uint32_t value = REG32(BIT_BAND(&words[1], bit));
        read |= value << bit;
        /* Only bit 0 of what is written counts. */
        REG32(BIT_BAND(&words[1], bit)) = ~value;
    }
    EXPECT(read, 0xa5a5a5a5);
    EXPECT(words[1], 0x5a5a5a5a);
    REG8(BIT_BAND(&words[1], 8)) = 1;
    REG16(BIT_BAND(&words[1], 30)) = 0;
    EXPECT(words[1], 0x1a5a5b5a);
    EXPECT(REG8(BIT_BAND(&words[1], 28)), 1);
    EXPECT(words[0] | words[2], 0);
}
#endif

/* Two functions whose addresses have the same place in the JIT's table of indirect jumps. */
static void calls_alternate_between_distant_twins(void)
{
    volatile uint16_t *twins[] = {&pages[0], &pages[PAGE_BYTES / 2]};
    for (unsigned i = 0; i < 2; i++) {
        twins[i][0] = ADDS(0, 1 + 2 * i);
        twins[i][1] = BX_LR;
    }
    ASM("dsb\n isb" ::: "memory");
    uint32_t sum = 0;
    for (unsigned i = 0; i < 2 * HOT; i++) {
        sum = ((uint32_t(*)(uint32_t))((uint32_t)twins[i % 2] | 1))(sum);
    }
    EXPECT(sum, 4 * HOT);
}

/* The callee adds its argument to its return address, which is 0 for as long as it is cold. */
static void a_return_goes_elsewhere(void)
{
    uint32_t passed = 0;
    for (unsigned i = 0; i < 2 * HOT; i++) {
        uint32_t distance = i < HOT ? 0 : 2;
        ASM("b 2f\n"
            "1: mov r3, lr\n add r3, %[distance]\n push {r3}\n pop {pc}\n"
            "2: bl 1b\n adds %[passed], #1\n"
            : [passed] "+l"(passed)
            : [distance] "l"(distance)
            : "r3", "lr", "cc", "memory");
    }
    EXPECT(passed, HOT);
}

/* Executes `text` on a value, then an indirect jump, and expects the flags after that. */
#define EXPECT_AFTER_JUMP(text, start, flags)                                          \
    do {                                                                               \
        uint32_t value = (start);                                                      \
        ASM("adr r3, 1f\n adds r3, #1\n" text "\n bx r3\n .balign 4\n 1: mrs %0, apsr" \
            : "+l"(value)                                                              \
            :                                                                          \
            : "r3", "cc");                                                             \
        EXPECT(value >> 28, flags);                                                    \
    } while (0)

static void flags_outlast_an_indirect_jump(void)
{
    for (unsigned i = 0; i < 3; i++) {
        EXPECT_AFTER_JUMP("adds %0, #0", 5, 0x0);
        EXPECT_AFTER_JUMP("adds %0, #1", UINT32_MAX, 0x6);
        EXPECT_AFTER_JUMP("adds %0, #1", INT32_MAX, 0x9);
        EXPECT_AFTER_JUMP("subs %0, #7", 5, 0x8);
    }
}

/* The vectors can be read at address 0, also from a base register that has gone below it. */
static void addresses_wrap_around(void)
{
    static volatile uint32_t start = 8;
    uint32_t differences = 0;
    for (unsigned i = 0; i < HOT; i++) {
        uint32_t base = start;
        uint32_t direct = 0;
        uint32_t wrapped = 0;
        ASM("ldr %[direct], [%[base]]\n subs %[base], #16\n ldr %[wrapped], [%[base], #16]"
            : [base] "+l"(base), [direct] "=&l"(direct), [wrapped] "=&l"(wrapped)
            :
            : "cc");
        differences |= direct ^ wrapped;
        base = start - 16;
        ASM("ldr %[wrapped], [%[base], #16]" : [wrapped] "=l"(wrapped) : [base] "l"(base));
        differences |= direct ^ wrapped;
    }
    EXPECT(differences, 0);
}

#if ARMV7M
/* The loop sets no flag, and each turn steps the register that was compared before it. */
static void flags_outlast_a_loop(void)
{
    for (uint32_t turns = 1; turns < HOT; turns += 7) {
        uint32_t value = 5;
        uint32_t left = turns;
        ASM("cmp %[value], #5\n"
            "1: addw %[value], %[value], #3\n subw %[left], %[left], #1\n cbz %[left], 2f\n b 1b\n"
            "2: it ne\n movne %[value], #0"
            : [value] "+l"(value), [left] "+l"(left)
            :
            : "cc");
        EXPECT(value, 5 + 3 * turns);
    }
}
#endif

int main(void)
{
    RUN(carries_and_long_shifts);
#if HAS_FPU
    RUN(corners_of_dsp_and_floating_point);
#endif
    RUN(any_kind_of_store_changes_hot_code);
    RUN(code_changes_behind_a_branch);
    RUN(half_of_a_wide_instruction_changes);
    RUN(code_changes_itself);
    RUN(calls_alternate_between_distant_twins);
    RUN(a_return_goes_elsewhere);
    RUN(addresses_wrap_around);
    RUN(flags_outlast_an_indirect_jump);
    RUN(data_next_to_code_changes);
    RUN(handler_changes_the_code_that_it_returns_to);
#if ARMV7M
    RUN(flags_outlast_a_loop);
    RUN(bit_band_reaches_single_bits);
#endif
    return probe_verdict();
}
