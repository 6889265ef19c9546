/* A Cortex-M core from inside: its state, and what its parts call in each other. Names are those
 * of the ARMv7-M Architecture Reference Manual. */
#pragma once

#include "sim/core/recorder.h"
#include "sim/cpu/arm/cortex_m.h"
#include "sim/cpu/arm/scb.h"
#include "sim/cpu/executor.h"

enum exception {
    EXCEPTION_NONE,
    EXCEPTION_NMI = 2,
    EXCEPTION_HARD_FAULT,
    EXCEPTION_MEM_MANAGE,
    EXCEPTION_BUS_FAULT,
    EXCEPTION_USAGE_FAULT,
    EXCEPTION_SVCALL = 11,
    EXCEPTION_DEBUG_MONITOR,
    EXCEPTION_PENDSV = 14,
    EXCEPTION_SYSTICK,
    EXCEPTION_IRQ0,
    EXCEPTION_COUNT = 256,
};

enum {
    /* Exception n is bit n + 16 of a set, so that words from 1 on are the NVIC's registers. */
    EXCEPTION_SET_WORDS = 9,
    PRIORITY_THREAD = 256,
};

enum core_activity {
    CORE_RUNNING,
    CORE_IN_WFI,
    CORE_IN_WFE,
    CORE_AWAITING_INPUT,
    CORE_LOCKED_UP,
    CORE_EXITED,
};

/* Up to `s`, this is the IR's register file, so the order matters. */
#define CORE_STATE(REG, REGS, VAR, VARS)                                                  \
    VAR(uint32_t, n)                                                                      \
    VAR(uint32_t, z)                                                                      \
    VAR(uint32_t, c)                                                                      \
    VAR(uint32_t, v)                                                                      \
    VAR(uint32_t, pc)                                                                     \
    VAR(uint32_t, itstate)                                                                \
    VAR(uint32_t, fpscr)                                                                  \
    VARS(uint32_t, r, 15)                                                                 \
    VAR(uint32_t, q)                                                                      \
    VAR(uint32_t, ge) /* 0xff in each byte whose GE bit is set */                         \
    VAR(uint32_t, exclusive)                                                              \
    VAR(uint32_t, primask)                                                                \
    VAR(uint32_t, basepri)                                                                \
    VAR(uint32_t, faultmask)                                                              \
    VAR(uint32_t, ipsr)                                                                   \
    VAR(uint32_t, control)                                                                \
    VAR(uint32_t, other_sp) /* whichever of MSP and PSP is not r[13] */                   \
    VARS(uint32_t, s, 32)                                                                 \
    VARS(uint32_t, pending, EXCEPTION_SET_WORDS)                                          \
    VARS(uint32_t, active, EXCEPTION_SET_WORDS)                                           \
    VARS(uint32_t, enabled, EXCEPTION_SET_WORDS)                                          \
    VARS(uint32_t, asserted, EXCEPTION_SET_WORDS) /* the levels of the interrupt lines */ \
    VARS(uint8_t, priority, EXCEPTION_COUNT)                                              \
    VAR(uint64_t, stall_cycles) /* to pass before the next instruction */                 \
    VAR(uint32_t, fault_pc)     /* the last fault, kept for the verdict */                \
    VAR(uint32_t, fault_address)                                                          \
    VAR(uint8_t, fault_cause)                                                             \
    VAR(uint8_t, activity)                                                                \
    VAR(bool, thumb)                                                                      \
    VAR(bool, event)                                                                      \
    VAR(bool, deep_sleep)                                                                 \
    VAR(int32_t, exit_code)
DEVICE_STATE(core_state, CORE_STATE);

/* The IR's number for a word of the state. */
#define CORE_REGISTER(member) (IR_STATE + offsetof(struct core_state, member) / 4)

enum {
    R0 = CORE_REGISTER(r),
    SP = R0 + 13,
    LR = R0 + 14,
    S0 = CORE_REGISTER(s),
};

enum {
    CONTROL_NPRIV = 1 << 0,
    CONTROL_SPSEL = 1 << 1,
    CONTROL_FPCA = 1 << 2,

    XPSR_NZCV = 0xf0000000,
    XPSR_NZCVQ = 0xf8000000,
    XPSR_T = 1 << 24,
    XPSR_GE = 0xf << 16,
    XPSR_REALIGNED = 1 << 9, /* only in a stacked xPSR */
    XPSR_IPSR = 0x1ff,

    FPSCR_CONTROLS = 0x07c00000,
    FPSCR_WRITABLE = 0xf7c0009f,
};

/* The SYSm field of MRS and MSR. Lower values name parts of xPSR. */
enum {
    SYSM_MSP = 8,
    SYSM_PSP,
    SYSM_PRIMASK = 16,
    SYSM_BASEPRI,
    SYSM_BASEPRI_MAX,
    SYSM_FAULTMASK,
    SYSM_CONTROL,
};

/* What a translation depends on, besides the IR's own mode bits. */
enum {
    MODE_UNPRIVILEGED = IR_MODE_GUEST << 0,
    MODE_MPU = IR_MODE_GUEST << 1,
    MODE_TRAP_UNALIGNED = IR_MODE_GUEST << 2,
    MODE_TRAP_DIVISION = IR_MODE_GUEST << 3,
    MODE_FPU_READY = IR_MODE_GUEST << 4, /* an FP instruction needs no fault or bookkeeping */
};

/* Only BX and loads to the pc return from an exception. To the rest, EXC_RETURN is an address. */
enum jump_kind {
    JUMP_PLAIN,
    JUMP_MAY_RETURN,
};

/* The causes of faults. Up to 31 they are numbered as their bits in CFSR. */
enum fault {
    FAULT_IACCVIOL = 0,
    FAULT_DACCVIOL = 1,
    FAULT_MUNSTKERR = 3,
    FAULT_MSTKERR = 4,
    FAULT_MLSPERR = 5,
    FAULT_IBUSERR = 8,
    FAULT_PRECISERR = 9,
    FAULT_UNSTKERR = 11,
    FAULT_STKERR = 12,
    FAULT_LSPERR = 13,
    FAULT_UNDEFINSTR = 16,
    FAULT_INVSTATE = 17,
    FAULT_INVPC = 18,
    FAULT_NOCP = 19,
    FAULT_UNALIGNED = 24,
    FAULT_DIVBYZERO = 25,
    FAULT_VECTTBL = 32,
    FAULT_BREAKPOINT,
    FAULT_SVC_MASKED,
    FAULT_COUNT,
    FAULT_NONE = 0xff,
};

enum access_result {
    ACCESS_DONE,
    ACCESS_DENIED, /* by the MPU */
    ACCESS_BUS_ERROR,
};

/* On whose behalf memory is accessed. */
struct accessor {
    bool privileged;
    bool above_faults; /* at a priority below 0, where the MPU may be off */
};

enum {
    MPU_MAX_REGIONS = 8
};

struct address_span {
    bool is_set;
    uint32_t first;
    uint32_t last;
};

struct mpu_settings {
    uint32_t control;
    uint32_t bases[MPU_MAX_REGIONS];
    uint32_t attributes[MPU_MAX_REGIONS];
};

/* The page that the last vector came from, by its address under that remapping. */
struct vector_page {
    uint32_t start;
    uint32_t remap_base;
    const struct memory_page *page; /* or NULL */
};

/* A rewind leaves this alone: whatever here follows from the state, `restored` must drop. */
struct cortex_m {
    struct executor executor;
    struct machine *machine;
    const struct cortex_m_config *config;
    struct device *device;
    struct device *nvic_device;
    struct device *scb_device;
    struct device *semihosting;
    struct core_state *core;
    struct scb_state *scb;
    struct mpu_state *mpu;
    const uint32_t *mpu_control; /* its CTRL */
    struct vector_page vector_page;
    unsigned set_words;                 /* of a set of exceptions, that the chip uses */
    struct address_span unchecked_code; /* see mpu_doubt_code */
    struct mpu_settings replaced_mpu;   /* during a restore or a rewind */
};

static inline struct cortex_m *cortex_m_of(const struct executor *x)
{
    return (struct cortex_m *)x;
}

static inline bool set_has(const uint32_t *set, unsigned exception)
{
    return (set[(exception + 16) / 32] >> (exception + 16) % 32 & 1) != 0;
}

static inline void set_put(uint32_t *set, unsigned exception, bool member)
{
    uint32_t bit = 1U << (exception + 16) % 32;
    uint32_t *word = &set[(exception + 16) / 32];
    *word = member ? *word | bit : *word & ~bit;
}

/* With `||`, the compiler loads both words at once, which must wait for a store to either. */
static inline bool arm_is_privileged(const struct cortex_m *cpu)
{
    return (cpu->core->control & (cpu->core->ipsr == 0 ? CONTROL_NPRIV : 0)) == 0;
}

static inline bool arm_is_v6m(const struct cortex_m *cpu)
{
    return cpu->config->architecture == ARM_V6M;
}

static inline unsigned arm_set_words(const struct cortex_m *cpu)
{
    return cpu->set_words;
}

/* False only if no exception is in both sets. The first words are enough for most chips. */
static inline bool arm_sets_may_meet(const struct cortex_m *cpu, const uint32_t *a,
                                     const uint32_t *b)
{
    return ((a[0] & b[0]) | (a[1] & b[1]) | (a[2] & b[2]) | (a[3] & b[3])) != 0 ||
           cpu->set_words > 4;
}

/* True only if no exception is active or masked, so that any can be taken. */
static inline bool arm_holds_nothing_off(const struct cortex_m *cpu)
{
    const struct core_state *core = cpu->core;
    return (core->basepri | core->primask | core->faultmask) == 0 &&
           !arm_sets_may_meet(cpu, core->active, core->active);
}

#define PRIVATE_BUS_BASE 0xe0000000U

/* The private peripheral bus holds the core's own registers. */
static inline bool arm_on_private_bus(uint32_t address)
{
    return address - PRIVATE_BUS_BASE < 1 * MIB;
}

#define EXC_RETURN_PREFIX 0xf0000000U

static inline bool arm_is_exception_return(const struct cortex_m *cpu, uint32_t target,
                                           enum jump_kind kind)
{
    return kind == JUMP_MAY_RETURN && target >= EXC_RETURN_PREFIX && cpu->core->ipsr != 0;
}

/* core.c */
void arm_sleep(struct cortex_m *cpu, enum core_activity activity);
/* Sets a core that is not running going again, from now. */
void arm_resume(struct cortex_m *cpu);
/* The `update` of the devices whose registers steer the core. */
void arm_system_changed(struct device *dev);

/* registers.c */
uint32_t arm_read_special(const struct cortex_m *cpu, unsigned sysm);
void arm_write_special(struct cortex_m *cpu, unsigned sysm, unsigned mask, uint32_t value);
const char *arm_register_name(const struct machine *m, unsigned number);
uint32_t arm_read_register(const struct machine *m, unsigned number);
void arm_write_register(struct machine *m, unsigned number, uint32_t value);

/* priority.c */
/* The caller has seen that there is a recorder. */
void arm_record_exception(struct cortex_m *cpu, enum cpu_event_kind kind, unsigned exception);
int arm_group_priority(const struct cortex_m *cpu, unsigned exception);
/* Whether an exception is enabled and more urgent than `priority`. */
bool arm_could_be_taken(const struct cortex_m *cpu, unsigned exception, int priority);
int arm_execution_priority(const struct cortex_m *cpu, bool ignore_primask);
/* The enabled, pending exception of highest priority, whether or not it can preempt. */
unsigned arm_highest_pending(const struct cortex_m *cpu);
/* The same, if it can preempt. */
unsigned arm_preempting_exception(const struct cortex_m *cpu, bool ignore_primask);
/* Whether one could but for PRIMASK, which is what ends WFI. */
bool arm_would_wake(const struct cortex_m *cpu);
unsigned arm_active_count(const struct cortex_m *cpu);
/* Whether the execution priority is below 0. */
bool arm_is_above_faults(const struct cortex_m *cpu);
/* The bits of a priority that the chip implements. */
uint8_t arm_implemented_priority(const struct cortex_m *cpu, uint32_t value);
/* A register that holds the priorities of four exceptions. */
uint32_t arm_read_priorities(const struct cortex_m *cpu, unsigned first_exception);
void arm_write_priorities(const struct device *dev, unsigned first_exception,
                          const struct reg_access *access);

/* nvic.c */
/* A privileged store of a word to the private bus, which is quick if it pends one exception. */
bool arm_store_to_core(struct cortex_m *cpu, uint32_t address, uint32_t value);

/* exceptions.c */
bool arm_read_vector(struct cortex_m *cpu, unsigned exception, uint32_t *vector);
void arm_take_exception(struct cortex_m *cpu);
void arm_return_from_exception(struct cortex_m *cpu, uint32_t exc_return);
/* For a trial: resumes what was interrupted, whatever else is pending. */
bool arm_try_return(struct cortex_m *cpu, uint32_t exc_return);

/* shortcuts.c */
bool arm_prepare_at_once(struct executor *x);
bool arm_jump_at_once(struct executor *x, uint32_t target, unsigned kind);

/* fpu.c */
enum {
    FP_FRAME_WORDS = 17, /* s0 to s15, and FPSCR */
};
enum access_result arm_fpu_stack(struct cortex_m *cpu, struct accessor who, uint32_t address);
bool arm_fpu_is_allowed(const struct cortex_m *cpu, bool privileged);
bool arm_fpu_is_ready(const struct cortex_m *cpu);
/* Does what must precede an FP instruction, or raises its fault. */
void arm_fpu_make_ready(struct cortex_m *cpu);
/* Notes where the FP registers are to be stacked, should the handler come to use them. */
void arm_fpu_defer_stacking(struct cortex_m *cpu, uint32_t address);

/* faults.c */
/* Records a fault, and returns the exception that it belongs to before any escalation. */
unsigned arm_record_fault(struct cortex_m *cpu, enum fault cause, uint32_t address);
/* Makes a fault's exception pending if it is enabled and more urgent than `priority`; else
 * HardFault; else locks up. */
void arm_escalate(struct cortex_m *cpu, unsigned exception, int priority);
/* Both of the above, for a fault of the present instruction. Returns false. */
bool arm_fault(struct cortex_m *cpu, enum fault cause, uint32_t address);
void arm_lock_up(struct cortex_m *cpu);
/* "SysTick"; NULL for an interrupt of the chip. */
const char *arm_exception_name(unsigned exception);
bool arm_is_handling_fault(const struct machine *m);
bool arm_explain_fault(struct machine *m, char *message, size_t size, uint32_t *address);

/* access.c */
/* Words on a stack, which must be in memory. */
enum access_result arm_stack_read(struct cortex_m *cpu, struct accessor who, uint32_t address,
                                  uint32_t *words, unsigned count);
enum access_result arm_stack_write(struct cortex_m *cpu, struct accessor who, uint32_t address,
                                   const uint32_t *words, unsigned count);
/* As a guest_trial's `find_bit`, for the bit-band regions. */
uint32_t arm_find_bit(const struct cortex_m *cpu, uint32_t *address, unsigned size);
struct accessor arm_accessor(const struct cortex_m *cpu);
bool arm_load(struct executor *x, uint32_t address, unsigned access, uint32_t *value);
bool arm_store(struct executor *x, uint32_t address, unsigned access, uint32_t value);
/* The same, without the shorter way of arm_store_to_core. */
bool arm_store_anywhere(struct executor *x, uint32_t address, unsigned access, uint32_t value);

/* helpers.c */
enum helper {
    HELPER_FAULT, /* `constant` is the cause */
    HELPER_FPU_READY,
    HELPER_SVC,
    HELPER_BREAKPOINT,
    HELPER_WFI,
    HELPER_WFE,
    HELPER_SEV,
    HELPER_CPS,
    HELPER_RECHECK,
    HELPER_MRS,
    HELPER_MSR,
    HELPER_VMRS,
    HELPER_VMSR,
    HELPER_STORE_EXCLUSIVE,
    HELPER_STACK_GROWS,
};
extern bool (*const arm_helpers[])(struct executor *x, const struct ir_op *op);
extern bool (*const arm_trial_helpers[])(struct executor *x, const struct ir_op *op);

/* trial.c */
extern const struct guest_trial arm_trial;

/* thumb/translate.c */
void arm_lift(struct executor *x, struct ir_builder *ir, uint32_t pc, uint32_t mode);
bool arm_may_run(const struct executor *x, const struct ir_block *block);
void arm_fetch_failed(struct executor *x);

static inline void arm_pend_unrecorded(struct cortex_m *cpu, unsigned exception)
{
    struct core_state *core = cpu->core;
    cpu->executor.recheck = true;
    if (UNLIKELY((cpu->scb->SCR & SCR_SEVONPEND) != 0) && !set_has(core->pending, exception)) {
        core->event = true;
    }
    set_put(core->pending, exception, true);
}

static inline void arm_set_pending(struct cortex_m *cpu, unsigned exception)
{
    bool is_news =
        UNLIKELY(cpu->machine->recorder != NULL) && !set_has(cpu->core->pending, exception);
    arm_pend_unrecorded(cpu, exception);
    if (is_news) {
        arm_record_exception(cpu, CPU_EVENT_RAISED, exception);
    }
}
