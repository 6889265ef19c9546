/* The special registers, as instructions and as clients see them. */
#include "sim/cpu/arm/status.h"

/* Bits of the SYSm and mask fields of MRS and MSR. */
enum {
    SYSM_WITH_IPSR = 1 << 0, /* below SYSM_MSP */
    SYSM_WITHOUT_APSR = 1 << 2,
    MSR_GE = 1 << 0,
    MSR_NZCVQ = 1 << 1,
};

/* The numbers by which clients name registers; r0 to r14 come first. */
enum {
    NUMBER_SP = 13,
    NUMBER_PC = 15,
    NUMBER_XPSR,
    NUMBER_MSP,
    NUMBER_PSP,
    NUMBER_PRIMASK,
    NUMBER_CONTROL,
    NUMBER_BASEPRI, /* from here on, ARMv7-M only */
    NUMBER_FAULTMASK,
    NUMBER_FPSCR, /* from here on, with an FPU only */
    NUMBER_S0,
};

static const uint8_t sysm_of_number[] = {
    [NUMBER_MSP] = SYSM_MSP,         [NUMBER_PSP] = SYSM_PSP,
    [NUMBER_PRIMASK] = SYSM_PRIMASK, [NUMBER_CONTROL] = SYSM_CONTROL,
    [NUMBER_BASEPRI] = SYSM_BASEPRI, [NUMBER_FAULTMASK] = SYSM_FAULTMASK,
};

static uint32_t read_privileged(const struct cortex_m *cpu, unsigned sysm)
{
    const struct core_state *core = cpu->core;
    switch (sysm) {
    case SYSM_MSP:
    case SYSM_PSP:
        return *arm_stack_pointer(cpu, sysm == SYSM_PSP);
    case SYSM_PRIMASK:
        return core->primask;
    case SYSM_BASEPRI:
    case SYSM_BASEPRI_MAX:
        return core->basepri;
    case SYSM_FAULTMASK:
        return core->faultmask;
    case SYSM_CONTROL:
        return core->control;
    default:
        return 0;
    }
}

uint32_t arm_read_special(const struct cortex_m *cpu, unsigned sysm)
{
    if (sysm < SYSM_MSP) {
        uint32_t ipsr = (sysm & SYSM_WITH_IPSR) != 0 ? cpu->core->ipsr : 0;
        return (sysm & SYSM_WITHOUT_APSR) != 0 ? ipsr : ipsr | arm_apsr(cpu->core);
    }
    return arm_is_privileged(cpu) || sysm == SYSM_CONTROL ? read_privileged(cpu, sysm) : 0;
}

static void write_control(struct cortex_m *cpu, uint32_t value)
{
    struct core_state *core = cpu->core;
    /* Of the ARMv6-M cores, only those with an MPU have an unprivileged mode. */
    bool has_npriv = !arm_is_v6m(cpu) || cpu->config->mpu_regions != 0;
    uint32_t writable = (has_npriv ? CONTROL_NPRIV : 0) | (cpu->config->has_fpu ? CONTROL_FPCA : 0);
    if (core->ipsr == 0) {
        arm_select_stack(cpu, (value & CONTROL_SPSEL) != 0);
    }
    core->control = (core->control & ~writable) | (value & writable);
}

static void write_privileged(struct cortex_m *cpu, unsigned sysm, uint32_t value)
{
    struct core_state *core = cpu->core;
    if (arm_is_v6m(cpu) && sysm >= SYSM_BASEPRI && sysm <= SYSM_FAULTMASK) {
        return;
    }
    switch (sysm) {
    case SYSM_MSP:
    case SYSM_PSP:
        *arm_stack_pointer(cpu, sysm == SYSM_PSP) = value & ~3U;
        break;
    case SYSM_PRIMASK:
        core->primask = value & 1;
        break;
    case SYSM_BASEPRI:
        core->basepri = arm_implemented_priority(cpu, value);
        break;
    case SYSM_FAULTMASK:
        if ((value & 1) == 0 || !arm_is_above_faults(cpu)) {
            core->faultmask = value & 1;
        }
        break;
    case SYSM_CONTROL:
        write_control(cpu, value);
        break;
    default:
        break;
    }
    cpu->executor.recheck = true;
}

void arm_write_special(struct cortex_m *cpu, unsigned sysm, unsigned mask, uint32_t value)
{
    if (sysm >= SYSM_MSP) {
        if (arm_is_privileged(cpu)) {
            write_privileged(cpu, sysm, value);
        }
    } else if ((sysm & SYSM_WITHOUT_APSR) == 0) {
        uint32_t parts =
            ((mask & MSR_NZCVQ) != 0 ? XPSR_NZCVQ : 0) | ((mask & MSR_GE) != 0 ? XPSR_GE : 0);
        arm_set_apsr(cpu, value, parts);
    }
}

const char *arm_register_name(const struct machine *m, unsigned number)
{
    static const char names[][10] = {
        "r0",      "r1",      "r2",        "r3",    "r4",  "r5",  "r6",   "r7",  "r8",  "r9",
        "r10",     "r11",     "r12",       "sp",    "lr",  "pc",  "xpsr", "msp", "psp", "primask",
        "control", "basepri", "faultmask", "fpscr", "s0",  "s1",  "s2",   "s3",  "s4",  "s5",
        "s6",      "s7",      "s8",        "s9",    "s10", "s11", "s12",  "s13", "s14", "s15",
        "s16",     "s17",     "s18",       "s19",   "s20", "s21", "s22",  "s23", "s24", "s25",
        "s26",     "s27",     "s28",       "s29",   "s30", "s31",
    };
    const struct cortex_m *cpu = m->cpu;
    unsigned count = cpu->config->has_fpu ? COUNT_OF(names) : NUMBER_FPSCR;
    return number < (arm_is_v6m(cpu) ? NUMBER_BASEPRI : count) ? names[number] : NULL;
}

uint32_t arm_read_register(const struct machine *m, unsigned number)
{
    const struct cortex_m *cpu = m->cpu;
    const struct core_state *core = cpu->core;
    switch (number) {
    case NUMBER_PC:
        return core->pc;
    case NUMBER_XPSR:
        return arm_xpsr(cpu);
    case NUMBER_FPSCR:
        return core->fpscr;
    default:
        break;
    }
    if (number < NUMBER_PC) {
        return core->r[number];
    }
    return number >= NUMBER_S0 ? core->s[number - NUMBER_S0]
                               : read_privileged(cpu, sysm_of_number[number]);
}

void arm_write_register(struct machine *m, unsigned number, uint32_t value)
{
    struct cortex_m *cpu = m->cpu;
    struct core_state *core = cpu->core;
    cpu->executor.recheck = true;
    if (number < NUMBER_PC) {
        core->r[number] = number == NUMBER_SP ? value & ~3U : value;
    } else if (number == NUMBER_PC) {
        core->pc = value & ~1U;
        arm_resume(cpu); /* whatever held the core belonged to the old instruction */
    } else if (number == NUMBER_XPSR) {
        arm_set_xpsr(cpu, value);
    } else if (number == NUMBER_FPSCR) {
        core->fpscr = value & FPSCR_WRITABLE;
    } else if (number >= NUMBER_S0) {
        core->s[number - NUMBER_S0] = value;
    } else {
        write_privileged(cpu, sysm_of_number[number], value);
    }
}
