/* Where a CPU stops, why, and that stopping or saving it there changes nothing. */
#include "engines.h"
#include "sim/core/bus.h"
#include "sim/cpu/arm/cpu.h"
#include "sim/debug/symbols.h"
#include "tests/firmware/stm32/dma.h"
#include "tests/support/process.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define MOMENTS FIRMWARE("cpu_moments_stm32f4_discovery")

#define FPCCR 0xe000ef34U
#define ICSR 0xe000ed04U
#define ICSR_NMIPENDSET 0x80000000U
#define VTOR 0xe000ed08U
#define DEMCR 0xe000edfcU
#define DWT_CTRL 0xe0001000U
#define DWT_CYCCNT 0xe0001004U
#define RCC_CFGR 0x40023808U
#define RCC_AHB1ENR 0x40023830U

enum {
    XPSR_IT = 0x0600fc00,
    DEMCR_TRCENA = 1 << 24,
    DWT_CTRL_CYCCNTENA = 1 << 0,
    RCC_CFGR_AHB_BY_4 = 9 << 4,
    COPY_SOURCE = 0x08000000,
    COPY_TARGET = 0x20010000,
    COPY_BYTES = 64,
};

struct target {
    const struct board *board;
    const char *image;
    bool armv7m;
    bool resets_on_lockup;
};

static const struct target targets[] = {
    {&board_stm32f4_discovery, FIRMWARE("cpu_stops_stm32f4_discovery"), true, false},
    {&board_nrf52840_dk, FIRMWARE("cpu_stops_nrf52840_dk"), true, true},
    {&board_microbit, FIRMWARE("cpu_stops_microbit"), false, true},
};

static void write_word(struct harness *h, uint32_t address, uint32_t value)
{
    struct sim_error error;
    assert_true(bus_debug_write(h->m, address, &value, sizeof value, &error));
}

static uint32_t read_register(const struct harness *h, const char *name)
{
    const struct cpu_model *cpu = h->m->chip->cpu;
    unsigned number = 0;
    while (strcmp(cpu->register_name(h->m, number), name) != 0) {
        number++;
    }
    return cpu->read_register(h->m, number);
}

static void assert_blames_the_undefined_instruction(const struct harness *h)
{
    struct symbols *symbols = symbols_open(h->images[0].bytes, h->images[0].size);
    struct source_location location;
    assert_true(symbols_locate(symbols, h->m->run.stop.address, &location));
    assert_string_equal(location.function, "undefined");
    symbols_close(symbols);
}

typedef void stop_check(struct harness *h, const struct target *target, char choice);

/* Runs stops.c to its end for each character of `choices`, on each chip and in each way. */
static void for_each_stop(const char *choices, bool needs_armv7m, stop_check *check)
{
    for (const char *choice = choices; *choice != '\0'; choice++) {
        for (const struct target *t = targets; t < targets + COUNT_OF(targets); t++) {
            for (enum way way = 0; way < WAY_COUNT && (t->armv7m || !needs_armv7m); way++) {
                struct harness *h = boot_in_way(t->board, t->image, way);
                harness_send(h, (char[]){*choice, '\0'});
                harness_run(h, NULL);
                check(h, t, *choice);
                harness_destroy(h);
            }
        }
    }
}

static void check_idle(struct harness *h, const struct target *target, char choice)
{
    (void)target;
    (void)choice;
    assert_stop(h, STOP_IDLE);
    assert_no_findings(h);
    assert_true(h->m->state->now_ps < PS_PER_MS);

    /* Asked to, it sleeps on, and executes nothing. */
    uint64_t instructions = h->m->state->instructions;
    harness_run_for(h, 3600 * PS_PER_S);
    assert_stop(h, STOP_IDLE);
    assert_true(h->m->state->now_ps > 3600 * PS_PER_S);
    assert_int_equal(h->m->state->instructions, instructions);
}

static void sleep_with_nothing_to_come_is_idle(void **state)
{
    (void)state;
    for_each_stop("ie", false, check_idle);
}

static void check_unhandled_fault(struct harness *h, const struct target *target, char choice)
{
    (void)choice;
    assert_stop(h, STOP_FAULT);
    assert_console(h, "boot\nHardFault\n");
    assert_contains(h->m->run.stop.message, "HardFault");
    assert_contains(h->m->run.stop.message, "UNDEFINSTR");
    assert_finding(h, FINDING_FAULT, SEVERITY_ERROR,
                   target->armv7m ? "CFSR.UNDEFINSTR" : "UNDEFINSTR");
    assert_blames_the_undefined_instruction(h);
}

static void fault_handler_that_spins_or_sleeps_is_a_fault(void **state)
{
    (void)state;
    for_each_stop("fw", false, check_unhandled_fault);
}

static void check_unhandled_interrupt(struct harness *h, const struct target *target, char choice)
{
    (void)target;
    (void)choice;
    assert_stop(h, STOP_FAULT);
    assert_finding(h, FINDING_UNHANDLED_INTERRUPT, SEVERITY_ERROR, "IRQ3");
}

static void interrupt_without_a_handler_is_a_fault(void **state)
{
    (void)state;
    for_each_stop("u", false, check_unhandled_interrupt);
}

static void check_lockup(struct harness *h, const struct target *target, char choice)
{
    assert_stop(h, STOP_FAULT);
    assert_contains(h->m->run.stop.message, "locked up");
    assert_finding(h, FINDING_FAULT, SEVERITY_ERROR, NULL);
    assert_console(h, choice == 'h' ? "boot\nHardFault\n" : "boot\n");
    if (strchr("hnm", choice) != NULL) {
        assert_blames_the_undefined_instruction(h);
    }

    uint64_t instructions = h->m->state->instructions;
    harness_forget(h);
    harness_run(h, NULL);
    if (target->resets_on_lockup) {
        assert_console(h, "boot\n");
    } else {
        assert_stop(h, STOP_FAULT);
        assert_int_equal(h->m->state->instructions, instructions);
    }
}

static void fault_that_nothing_can_take_locks_up(void **state)
{
    (void)state;
    for_each_stop("hns", false, check_lockup);
    for_each_stop("mr", true, check_lockup);
}

static void nmi_with_no_vector_is_tried_once(void **state)
{
    (void)state;
    const uint32_t basic_frame_bytes = 0x20;
    struct harness *h = harness_boot(targets[0].board, targets[0].image, ENGINE_DEFAULT);
    uint32_t stack = read_register(h, "sp");
    write_word(h, VTOR, 0x30000000);
    write_word(h, ICSR, ICSR_NMIPENDSET);
    harness_run_for(h, PS_PER_MS);
    assert_stop(h, STOP_FAULT);
    assert_contains(h->m->run.stop.message, "locked up");
    assert_int_equal(read_register(h, "sp"), stack - basic_frame_bytes);
    harness_destroy(h);
}

static void run_can_stop_at_the_fault_itself(void **state)
{
    (void)state;
    for (enum way way = 0; way < WAY_COUNT; way++) {
        struct harness *h = boot_in_way(targets[0].board, targets[0].image, way);
        harness_send(h, "f");
        harness_run(h, &(struct run_options){.stop_on_fault = true});
        assert_stop(h, STOP_FAULT);
        assert_console(h, "boot\n");
        assert_blames_the_undefined_instruction(h);
        harness_run(h, NULL);
        assert_console(h, "boot\nHardFault\n");
        harness_destroy(h);
    }
}

static uint32_t cycles_in_a_millisecond(struct harness *h)
{
    uint32_t before = debug_word(h->m, DWT_CYCCNT);
    harness_run_for(h, PS_PER_MS);
    return debug_word(h->m, DWT_CYCCNT) - before;
}

static void cycle_counter_follows_the_core_clock(void **state)
{
    (void)state;
    /* Whether the loop does some work, or changes nothing and so is skipped. */
    static const char *const loops[] = {"c", "p"};
    for (unsigned i = 0; i < WAY_COUNT * COUNT_OF(loops); i++) {
        struct harness *h = boot_in_way(targets[0].board, targets[0].image, i % WAY_COUNT);
        harness_send(h, loops[i / WAY_COUNT]);
        write_word(h, DEMCR, DEMCR_TRCENA);
        write_word(h, DWT_CTRL, DWT_CTRL_CYCCNTENA);
        assert_in_range(cycles_in_a_millisecond(h), 15999, 16001);
        write_word(h, RCC_CFGR, RCC_CFGR_AHB_BY_4);
        assert_in_range(cycles_in_a_millisecond(h), 3999, 4001);
        write_word(h, DEMCR, 0);
        assert_int_equal(cycles_in_a_millisecond(h), 0);
        harness_destroy(h);
    }
}

static struct harness *run_moments_unbroken(void)
{
    struct harness *h = boot_in_way(&board_stm32f4_discovery, MOMENTS, INTERPRETED);
    harness_run(h, NULL);
    assert_exited(h, 0);
    return h;
}

static void single_steps_equal_one_run_of_as_many(void **state)
{
    (void)state;
    struct harness *stepped = boot_in_way(&board_stm32f4_discovery, MOMENTS, INTERPRETED);
    struct harness *at_once = boot_in_way(&board_stm32f4_discovery, MOMENTS, COMPILED_AT_ONCE);
    struct buffer start = harness_snapshot(at_once);
    unsigned stops_in_it_blocks = 0;
    for (uint64_t steps = 1; harness_step(stepped, 1)->reason == STOP_STEPPED; steps++) {
        assert_int_equal(stepped->m->state->instructions, steps);
        stops_in_it_blocks += (read_register(stepped, "xpsr") & XPSR_IT) != 0;
        harness_restore(at_once, &start);
        harness_forget(at_once);
        harness_step(at_once, steps);
        assert_same_state(at_once, stepped);
    }
    assert_exited(stepped, 0);
    assert_true(stops_in_it_blocks >= 40);
    assert_compiled_code_ran(at_once);
    buffer_free(&start);
    harness_destroy(stepped);
    harness_destroy(at_once);
}

static void snapshot_at_any_instruction_continues_alike(void **state)
{
    (void)state;
    struct harness *unbroken = run_moments_unbroken();
    struct harness *h = boot_in_way(&board_stm32f4_discovery, MOMENTS, INTERPRETED);
    while (harness_step(h, 1)->reason == STOP_STEPPED) {
        for (unsigned i = 0; i < HARNESS_ENGINE_COUNT; i++) {
            struct harness *copy = harness_fork(h, harness_engines[i]);
            executor_set_hot_threshold(copy->m, 0);
            harness_run(copy, NULL);
            assert_same_state(copy, unbroken);
            harness_destroy(copy);
        }
    }
    assert_same_state(h, unbroken);
    harness_destroy(h);
    harness_destroy(unbroken);
}

/* The other process: finishes the run in the snapshot on its standard input. */
static int resume(void)
{
    struct buffer snapshot = buffer_from_descriptor(STDIN_FILENO);
    struct harness *h = boot_in_way(&board_stm32f4_discovery, NULL, COMPILED_AT_ONCE);
    harness_restore(h, &snapshot);
    harness_run(h, NULL);
    printf("%s%" PRIx64, harness_console(h), machine_state_hash(h->m));
    harness_destroy(h);
    buffer_free(&snapshot);
    return 0;
}

static void assert_another_process_ends_as(struct harness *h, struct harness *unbroken)
{
    char expected[32];
    snprintf(expected, sizeof expected, "done\n%" PRIx64, machine_state_hash(unbroken->m));
    struct buffer snapshot = harness_snapshot(h);
    struct process_result result = process_run(
        ARGUMENTS("/proc/self/exe", "--resume"),
        &(struct process_options){(const char *)snapshot.bytes, .input_size = snapshot.size});
    assert_int_equal(result.status, 0);
    assert_string_equal(buffer_text(&result.out), expected);
    process_result_free(&result);
    buffer_free(&snapshot);
}

static bool is_unprivileged_in_it_block(struct harness *h)
{
    return (read_register(h, "control") & CONTROL_NPRIV) && (read_register(h, "xpsr") & XPSR_IT);
}

static bool has_lazy_state_pending(struct harness *h)
{
    return debug_word(h->m, FPCCR) & FPCCR_LSPACT;
}

static void snapshot_continues_in_another_process(void **state)
{
    (void)state;
    static bool (*const moments[])(struct harness *) = {is_unprivileged_in_it_block,
                                                        has_lazy_state_pending};
    struct harness *unbroken = run_moments_unbroken();
    struct harness *h = boot_in_way(&board_stm32f4_discovery, MOMENTS, INTERPRETED);
    for (unsigned i = 0; i < 4 * COUNT_OF(moments); i++) {
        do {
            harness_step(h, 1);
            assert_stop(h, STOP_STEPPED);
        } while (!moments[i % COUNT_OF(moments)](h));
        assert_another_process_ends_as(h, unbroken);
    }
    harness_destroy(h);
    harness_destroy(unbroken);
}

static struct harness *boot_moments_with_dma(void)
{
    struct harness *h = boot_in_way(&board_stm32f4_discovery, MOMENTS, INTERPRETED);
    write_word(h, RCC_AHB1ENR, debug_word(h->m, RCC_AHB1ENR) | DMA2EN);
    write_word(h, DMA_PAR(DMA2, 0), COPY_SOURCE);
    write_word(h, DMA_M0AR(DMA2, 0), COPY_TARGET);
    write_word(h, DMA_NDTR(DMA2, 0), COPY_BYTES);
    write_word(h, DMA_CR(DMA2, 0), DMA_MEMORY_TO_MEMORY | DMA_PINC | DMA_MINC | DMA_EN);
    return h;
}

static void snapshot_with_dma_under_way_continues_in_another_process(void **state)
{
    (void)state;
    struct harness *unbroken = boot_moments_with_dma();
    harness_run(unbroken, NULL);
    assert_exited(unbroken, 0);
    assert_int_equal(debug_word(unbroken->m, COPY_TARGET + COPY_BYTES - 4),
                     debug_word(unbroken->m, COPY_SOURCE + COPY_BYTES - 4));

    struct harness *h = boot_moments_with_dma();
    for (unsigned i = 0; i < 4; i++) {
        harness_step(h, 11);
        assert_in_range(debug_word(h->m, DMA_NDTR(DMA2, 0)), 1, COPY_BYTES - 1);
        assert_another_process_ends_as(h, unbroken);
    }
    harness_destroy(h);
    harness_destroy(unbroken);
}

static void edited_snapshot_cannot_misalign_a_stack_pointer(void **state)
{
    (void)state;
    struct harness *h = harness_boot(&board_stm32f4_discovery, MOMENTS, ENGINE_DEFAULT);
    struct harness *unedited = harness_fork(h, ENGINE_DEFAULT);
    struct core_state *core = h->m->devices[0].state;
    core->r[13] |= 3;
    core->other_sp |= 1;
    struct harness *restored = harness_fork(h, ENGINE_DEFAULT);
    assert_same_state(restored, unedited);
    harness_destroy(restored);
    harness_destroy(unedited);
    harness_destroy(h);
}

int main(int argc, char **argv)
{
    if (argc == 2 && strcmp(argv[1], "--resume") == 0) {
        return resume();
    }
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sleep_with_nothing_to_come_is_idle),
        cmocka_unit_test(fault_handler_that_spins_or_sleeps_is_a_fault),
        cmocka_unit_test(interrupt_without_a_handler_is_a_fault),
        cmocka_unit_test(fault_that_nothing_can_take_locks_up),
        cmocka_unit_test(nmi_with_no_vector_is_tried_once),
        cmocka_unit_test(run_can_stop_at_the_fault_itself),
        cmocka_unit_test(cycle_counter_follows_the_core_clock),
        cmocka_unit_test(single_steps_equal_one_run_of_as_many),
        cmocka_unit_test(snapshot_at_any_instruction_continues_alike),
        cmocka_unit_test(edited_snapshot_cannot_misalign_a_stack_pointer),
        cmocka_unit_test(snapshot_continues_in_another_process),
        cmocka_unit_test(snapshot_with_dma_under_way_continues_in_another_process),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
