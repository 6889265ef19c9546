/* The memory protection unit. */
#include "probe.h"

#define DATA_VIOLATION (CFSR_DACCVIOL | CFSR_MMARVALID)
#define FLASH_BASE 0x08000000U
#define SRAM_BASE 0x20000000U

enum {
    REGION_COUNT = 8,
    ARENA_LOG2 = 10,
    ARENA_BYTES = 1 << ARENA_LOG2,
    HOT = 1000, /* turns after which code has surely been compiled */
    OPCODE_BX_LR = 0x4770,
};

static _Alignas(ARENA_BYTES) uint8_t arena_bytes[ARENA_BYTES];
#define ARENA ((uint32_t)arena_bytes)

static volatile uint32_t violations;
static volatile uint32_t noted;

static void set_region(unsigned number, uint32_t base, unsigned log2_bytes, uint32_t attributes)
{
    MPU_RNR = number;
    MPU_RASR = 0;
    MPU_RBAR = base;
    MPU_RASR = attributes | MPU_RASR_SIZE(log2_bytes) | MPU_RASR_ENABLE;
    barrier();
}

static void count_violation(struct frame *frame)
{
    violations++;
    frame_step_over(frame);
}

/* Regions 0 and 1 give everyone the code and the RAM. */
static void enable_mpu(uint32_t control)
{
    MPU_CTRL = 0;
    barrier();
    for (unsigned i = 0; i < REGION_COUNT; i++) {
        MPU_RNR = i;
        MPU_RASR = 0;
    }
    set_region(0, FLASH_BASE, 20, MPU_RASR_AP(AP_READ_ONLY));
    set_region(1, SRAM_BASE, 17, MPU_RASR_AP(AP_FULL));
    MPU_CTRL = MPU_CTRL_ENABLE | control;
    barrier();
}

#define ALLOWED(text, address)               \
    ({                                       \
        hooks[MEM_MANAGE] = count_violation; \
        violations = 0;                      \
        STRIKE(text " r0, [%[x]]", address); \
        violations == 0;                     \
    })

static void registers(void)
{
    EXPECT(MPU_TYPE, REGION_COUNT << 8);
    EXPECT(MPU_CTRL, 0);
    MPU_RBAR = 0x20001000 | MPU_RBAR_VALID | 5;
    MPU_RASR = 0x1307a512;
    EXPECT(MPU_RNR, 5);
    EXPECT(MPU_RBAR, 0x20001005);
    EXPECT(MPU_RASR, 0x1307a512);

    /* The aliases let one store-multiple set up several regions. */
    for (unsigned alias = 1; alias < 4; alias++) {
        (&MPU_RBAR)[2 * alias] = alias << 12 | MPU_RBAR_VALID | alias;
        (&MPU_RASR)[2 * alias] = MPU_RASR_SIZE(8 + alias);
    }
    MPU_RNR = 2;
    EXPECT(MPU_RBAR, 0x2002);
    EXPECT(MPU_RASR, MPU_RASR_SIZE(10));
    MPU_RBAR = 0x4000 | 7;
    EXPECT(MPU_RBAR, 0x4002);
}

/* A digit each for privileged writes and reads, then for unprivileged ones. */
static void permissions(void)
{
    static const uint16_t expected[] = {
        [AP_NONE] = 0x0000,         [AP_PRIVILEGED] = 0x1100,       [AP_USER_READS] = 0x1101,
        [AP_FULL] = 0x1111,         [AP_PRIVILEGED_READS] = 0x0100, [AP_READ_ONLY] = 0x0101,
        [AP_READ_ONLY_TOO] = 0x0101};
    enable_mpu(0);
    for (unsigned ap = 0; ap <= AP_READ_ONLY_TOO; ap += ap == AP_FULL ? 2 : 1) {
        set_region(2, ARENA, ARENA_LOG2, MPU_RASR_AP(ap));
        uint32_t privileged = ALLOWED("str", ARENA) << 12 | ALLOWED("ldr", ARENA) << 8;
        uint32_t translated = ALLOWED("strt", ARENA) << 4 | ALLOWED("ldrt", ARENA);
        drop_privilege();
        uint32_t unprivileged = ALLOWED("strb", ARENA) << 4 | ALLOWED("ldrh", ARENA);
        regain_privilege();
        EXPECT(privileged | unprivileged, expected[ap]);
        EXPECT(translated, unprivileged);
    }
}

static void violation_is_precise_and_changes_nothing(void)
{
    enable_mpu(0);
    REG32(ARENA + 8) = 5;
    set_region(2, ARENA, ARENA_LOG2, MPU_RASR_AP(AP_READ_ONLY));
    STRIKE("strb %[x], [%[x], #9]", ARENA);
    EXPECT_FAULT(MEM_MANAGE, DATA_VIOLATION);
    EXPECT(fault.mmfar, ARENA + 9);
    EXPECT(fault.pc, struck_at);
    EXPECT(fault.shcsr, SHCSR_FAULTS_ENABLED | SHCSR_MEMFAULTACT);
    SHCSR = 0;
    STRIKE("str %[x], [%[x], #8]", ARENA);
    EXPECT_FAULT(HARD_FAULT, DATA_VIOLATION);
    EXPECT(REG32(ARENA + 8), 5);
}

/* A bit for each 32 bytes of the arena that can be read. */
static uint32_t readable_map(void)
{
    uint32_t map = 0;
    for (unsigned i = 0; i < 32; i++) {
        map |= (uint32_t)(ALLOWED("ldr", ARENA + 32 * i) & ALLOWED("ldrb", ARENA + 32 * i + 31))
               << i;
    }
    return map;
}

static void sizes_subregions_and_overlap(void)
{
    enable_mpu(0);
    set_region(2, ARENA + 64, 5, MPU_RASR_AP(AP_NONE));
    EXPECT(readable_map(), ~BIT(2));
    /* A disabled subregion falls through to the regions below. */
    set_region(3, ARENA, ARENA_LOG2, MPU_RASR_AP(AP_NONE) | MPU_RASR_SRD(0x65));
    EXPECT(readable_map(), 0x0ff00f0b);
    set_region(7, ARENA, 8, MPU_RASR_AP(AP_FULL) | MPU_RASR_SRD(0x21));
    EXPECT(readable_map(), 0x0ff00fdf);
    MPU_RNR = 3;
    MPU_RASR &= ~MPU_RASR_ENABLE;
    barrier();
    EXPECT(readable_map(), UINT32_MAX);

    set_region(2, ARENA, 5, MPU_RASR_AP(AP_NONE));
    set_region(4, 0, 32, MPU_RASR_AP(AP_FULL));
    EXPECT(readable_map(), UINT32_MAX);
}

static void access_that_runs_into_a_region(void)
{
    enable_mpu(0);
    set_region(2, ARENA + 32, 5, MPU_RASR_AP(AP_NONE));
    STRIKE("ldm %[x], {r0-r3}", ARENA + 24);
    EXPECT_FAULT(MEM_MANAGE, DATA_VIOLATION);
    EXPECT(fault.mmfar, ARENA + 32);
}

static void background_region(void)
{
    enable_mpu(0);
    EXPECT(ALLOWED("ldr", 0), false);
    EXPECT(ALLOWED("ldr", &ICSR), true);
    enable_mpu(MPU_CTRL_PRIVDEFENA);
    EXPECT(ALLOWED("ldr", 0), true);
    EXPECT(ALLOWED("ldrt", 0), false);
    /* No region governs the system registers. */
    set_region(2, 0xe0000000, 20, MPU_RASR_AP(AP_NONE));
    EXPECT(ALLOWED("ldr", &ICSR), true);
    MPU_CTRL = 0;
    barrier();
    EXPECT(ALLOWED("ldrt", 0), true);
}

static void call_arena(void)
{
    ((void (*)(void))(ARENA | 1))();
}

static void call_arena_unprivileged(void)
{
    drop_privilege();
    call_arena();
    regain_privilege();
}

static void execution_needs_permission(void)
{
    enable_mpu(0);
    REG16(ARENA) = OPCODE_BX_LR;
    barrier();
    for (unsigned i = 0; i < HOT; i++) {
        call_arena();
    }
    set_region(2, ARENA, 5, MPU_RASR_AP(AP_FULL) | MPU_RASR_XN);
    attempt(call_arena);
    EXPECT_FAULT(MEM_MANAGE, CFSR_IACCVIOL);
    EXPECT(fault.pc, ARENA);

    set_region(2, ARENA, ARENA_LOG2, MPU_RASR_AP(AP_PRIVILEGED));
    for (unsigned i = 0; i < HOT; i++) {
        call_arena();
    }
    EXPECT_NO_FAULT();
    attempt(call_arena_unprivileged);
    EXPECT_FAULT(MEM_MANAGE, CFSR_IACCVIOL);
    EXPECT(fault.pc, ARENA);
}

static void hot_code_sees_a_new_region(void)
{
    enable_mpu(0);
    hooks[MEM_MANAGE] = count_violation;
    violations = 0;
    for (unsigned i = 0; i < HOT + 3; i++) {
        if (i == HOT) {
            set_region(2, ARENA, 5, MPU_RASR_AP(AP_READ_ONLY));
        }
        REG32(ARENA) = i;
    }
    EXPECT(violations, 3);
    EXPECT(REG32(ARENA), HOT - 1);
}

static void read_arena(struct frame *frame)
{
    (void)frame;
    noted = REG32(ARENA);
}

static void negative_priorities_bypass_it_without_hfnmiena(void)
{
    enable_mpu(0);
    REG32(ARENA) = 11;
    set_region(2, ARENA, ARENA_LOG2, MPU_RASR_AP(AP_NONE));
    hooks[NMI] = read_arena;
    make_pending(NMI);
    EXPECT(noted, 11);
    EXPECT(ALLOWED("ldr", ARENA), false);
    MSR(faultmask, 1);
    bool allowed = ALLOWED("str", ARENA);
    MSR(faultmask, 0);
    EXPECT(allowed, true);
    EXPECT(ALLOWED("str", ARENA), false);
}

static void call_on_the_arena(void)
{
    on_process_stack(supervisor_call, &arena_bytes[ARENA_BYTES]);
}

static void call_on_the_arena_unprivileged(void)
{
    MSR(psp, &arena_bytes[ARENA_BYTES]);
    ASM("msr control, %0\n isb\n svc #0" ::"r"(CONTROL_SPSEL | CONTROL_NPRIV) : "memory");
}

static void stacking_has_the_threads_privilege(void)
{
    enable_mpu(0);
    set_priority(SV_CALL, 0x80);
    set_region(2, ARENA, ARENA_LOG2, MPU_RASR_AP(AP_PRIVILEGED));
    attempt(call_on_the_arena);
    EXPECT_NO_FAULT();
    attempt(call_on_the_arena_unprivileged);
    EXPECT_FAULT(MEM_MANAGE, CFSR_MSTKERR);
    EXPECT_TRACE("11()4()11()");
}

static void protect_the_arena(struct frame *frame)
{
    (void)frame;
    set_region(2, ARENA, ARENA_LOG2, MPU_RASR_AP(AP_PRIVILEGED));
}

static void unstacking_has_the_threads_privilege(void)
{
    enable_mpu(0);
    hooks[SV_CALL] = protect_the_arena;
    attempt(call_on_the_arena_unprivileged);
    EXPECT_FAULT(MEM_MANAGE, CFSR_MUNSTKERR);
    EXPECT(fault.frame_address, ARENA + ARENA_BYTES - BASIC_FRAME_BYTES);
}

#if HAS_FPU
static void protect_the_arena_and_use_the_fpu(struct frame *frame)
{
    protect_the_arena(frame);
    ASM("vmov s0, s1" ::: "memory");
}

static void call_with_a_context(void)
{
    MSR(psp, &arena_bytes[ARENA_BYTES]);
    ASM("msr control, %0\n isb\n vmov s0, s1\n svc #0" ::"r"(CONTROL_SPSEL | CONTROL_NPRIV)
        : "memory");
}

static void lazy_stacking_has_the_threads_privilege(void)
{
    enable_mpu(0);
    set_priority(SV_CALL, 0x80);
    hooks[SV_CALL] = protect_the_arena_and_use_the_fpu;
    attempt(call_with_a_context);
    FPCCR &= ~FPCCR_LSPACT;
    EXPECT_FAULT(MEM_MANAGE, CFSR_MLSPERR);
}
#endif

/* The JIT checks these four accesses at once, as they slide over the edges of two regions. */
static void neighbouring_accesses_have_their_own_rights(void)
{
    enum {
        REGION_LOG2 = 7,
        REGION_BYTES = 1 << REGION_LOG2,
        SPAN_BYTES = 104,
        ROUNDS = 2,
    };
    const uint32_t read_only = ARENA + 2 * REGION_BYTES;
    const uint32_t closed = ARENA + 5 * REGION_BYTES;
    REG32(read_only) = 0;
    enable_mpu(0);
    set_region(2, read_only, REGION_LOG2, MPU_RASR_AP(AP_READ_ONLY));
    set_region(3, closed, REGION_LOG2, MPU_RASR_AP(AP_NONE));
    hooks[MEM_MANAGE] = count_violation;
    violations = 0;
    for (unsigned round = 0; round < ROUNDS; round++) {
        for (uint32_t at = ARENA; at <= ARENA + ARENA_BYTES - SPAN_BYTES; at += 4) {
            ASM("ldr r0, [%0, #36]\n str %0, [%0, #4]\n ldr r0, [%0]\n str %0, [%0, #100]"
                :
                : "l"(at)
                : "r0", "memory");
        }
    }
    /* The two loads fail in one region, and the two stores in both. */
    EXPECT(violations, ROUNDS * (2 + 2 * 2) * REGION_BYTES / 4);
    EXPECT(REG32(read_only), 0);
}

int main(void)
{
    RUN(registers);
    RUN(permissions);
    RUN(violation_is_precise_and_changes_nothing);
    RUN(sizes_subregions_and_overlap);
    RUN(access_that_runs_into_a_region);
    RUN(background_region);
    RUN(execution_needs_permission);
    RUN(hot_code_sees_a_new_region);
    RUN(negative_priorities_bypass_it_without_hfnmiena);
    RUN(stacking_has_the_threads_privilege);
    RUN(unstacking_has_the_threads_privilege);
#if HAS_FPU
    RUN(lazy_stacking_has_the_threads_privilege);
#endif
    RUN(neighbouring_accesses_have_their_own_rights);
    return probe_verdict();
}
