/* Runs cases on Unicorn, and corrects the little in which it departs from the architecture. */
#include "reference.h"

#include "tests/support/test.h"

#include <stdlib.h>
#include <string.h>
#include <unicorn/unicorn.h>

enum {
    /* Unicorn does not reuse the memory of code that it has dropped, so it is started afresh. */
    CASES_PER_ENGINE = 4000,
    PAGE_BYTES = 4096,
};

#define NO_END_ADDRESS 0xfffffff0U

struct reference {
    _Alignas(PAGE_BYTES) uint8_t data[DATA_BYTES];
    uint8_t code[2][CODE_BYTES]; /* in flash, and in RAM */
    enum instruction_set set;
    uc_engine *engine;
    uc_context *at_reset;
    unsigned case_count;
};

#define CHECKED(call) check(HERE, call)

static void check(struct test_place place, uc_err error)
{
    if (error != UC_ERR_OK) {
        test_fail_at(place, "Unicorn: %s", uc_strerror(error));
    }
}

static void open_engine(struct reference *r)
{
    int model = r->set == SET_V6M   ? UC_CPU_ARM_CORTEX_M0
                : r->set == SET_V7M ? UC_CPU_ARM_CORTEX_M3
                                    : UC_CPU_ARM_CORTEX_M4;
    /* With UC_MODE_MCLASS it would ignore the model, and be a Cortex-M33. */
    CHECKED(uc_open(UC_ARCH_ARM, UC_MODE_THUMB, &r->engine));
    CHECKED(uc_ctl_set_cpu_model(r->engine, model));
    CHECKED(uc_mem_map_ptr(r->engine, DATA, DATA_BYTES, UC_PROT_READ | UC_PROT_WRITE, r->data));
    CHECKED(uc_mem_map_ptr(r->engine, CODE_IN_FLASH, CODE_BYTES, UC_PROT_ALL, r->code[0]));
    CHECKED(uc_mem_map_ptr(r->engine, CODE_IN_RAM, CODE_BYTES, UC_PROT_ALL, r->code[1]));
    CHECKED(uc_context_alloc(r->engine, &r->at_reset));
    CHECKED(uc_context_save(r->engine, r->at_reset));
}

static void close_engine(struct reference *r)
{
    CHECKED(uc_context_free(r->at_reset));
    CHECKED(uc_close(r->engine));
}

struct reference *reference_create(enum instruction_set set)
{
    struct reference *r = aligned_alloc(PAGE_BYTES, sizeof *r);
    assert_non_null(r);
    memset(r, 0, sizeof *r);
    r->set = set;
    open_engine(r);
    return r;
}

void reference_destroy(struct reference *reference)
{
    close_engine(reference);
    free(reference);
}

static int unicorn_register(enum case_register number)
{
    static const int special[] = {
        UC_ARM_REG_SP,        UC_ARM_REG_LR,      UC_ARM_REG_PC,      UC_ARM_REG_XPSR,
        UC_ARM_REG_MSP,       UC_ARM_REG_PSP,     UC_ARM_REG_PRIMASK, UC_ARM_REG_BASEPRI,
        UC_ARM_REG_FAULTMASK, UC_ARM_REG_CONTROL,
    };
    if (number < REG_SP) {
        return UC_ARM_REG_R0 + (int)number;
    }
    if (number < REG_S0) {
        return special[number - REG_SP];
    }
    return number < REG_FPSCR ? UC_ARM_REG_S0 + (int)(number - REG_S0) : UC_ARM_REG_FPSCR;
}

static void load(struct reference *r, const struct cpu_case *c)
{
    CHECKED(uc_context_restore(r->engine, r->at_reset));
    memcpy(r->data, c->start.data, DATA_BYTES);
    memcpy(r->code[c->code_base == CODE_IN_RAM], c->reference_code, CODE_BYTES);
    uint64_t base = c->code_base;
    CHECKED(uc_ctl_remove_cache(r->engine, base, base + CODE_BYTES));
    for (unsigned i = 0; i < REG_COUNT; i++) {
        if (i == REG_SP || i == REG_PC || !case_has_register(c->set, i)) {
            continue;
        }
        uint32_t value = c->start.registers[i];
        if (i == REG_FPSCR && c->reference_rounds_to_nearest) {
            value &= ~(uint32_t)FPSCR_RMODE;
        }
        int id = i == REG_XPSR ? UC_ARM_REG_XPSR_NZCVQG : unicorn_register(i);
        CHECKED(uc_reg_write(r->engine, id, &value));
    }
}

static void observe(struct reference *r, const struct cpu_case *c, struct case_state *end)
{
    for (unsigned i = 0; i < REG_COUNT; i++) {
        uint64_t value = 0;
        if (case_has_register(c->set, i)) {
            CHECKED(uc_reg_read(r->engine, unicorn_register(i), &value));
        }
        end->registers[i] = (uint32_t)value;
    }
    memcpy(end->data, r->data, DATA_BYTES);

    /* The two low bits of a stack pointer do not exist. Unicorn keeps them. */
    end->registers[REG_SP] &= ~3U;
    end->registers[REG_MSP] &= ~3U;
    end->registers[REG_PSP] &= ~3U;
    if (c->set == SET_V6M) {
        end->registers[REG_XPSR] &= ~(uint32_t)APSR_Q;
    }
    if (c->reference_rounds_to_nearest) {
        end->registers[REG_FPSCR] |= c->start.registers[REG_FPSCR] & FPSCR_RMODE;
    }
}

void reference_run(struct reference *reference, const struct cpu_case *c, struct case_state *end)
{
    if (++reference->case_count % CASES_PER_ENGINE == 0) {
        close_engine(reference);
        open_engine(reference);
    }
    load(reference, c);
    uc_err error =
        uc_emu_start(reference->engine, c->start.registers[REG_PC] | 1, NO_END_ADDRESS, 0, 0);
    observe(reference, c, end);

    end->faulted = error != UC_ERR_OK;
    if (error == UC_ERR_OK) {
        end->fault_status = 0;
    } else if (error == UC_ERR_FETCH_UNMAPPED) {
        end->fault_status = CFSR_IBUSERR;
    } else if (error == UC_ERR_INSN_INVALID && !(end->registers[REG_XPSR] & XPSR_THUMB)) {
        end->fault_status = CFSR_INVSTATE;
    } else {
        case_print(c);
        test_fail("Unicorn stopped at %08x: %s", end->registers[REG_PC], uc_strerror(error));
    }
}
