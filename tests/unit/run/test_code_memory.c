/* Engines whose memory keeps filling up start afresh, and nothing else changes. */
#include "sim/cpu/executor.h"
#include "sim/cpu/x64/jit.h"
#include "tests/support/harness.h"

static struct harness *compute(size_t code_size)
{
    struct harness *h = harness_create(&(struct harness_options){
        .board = &board_microbit,
        .images = {MICROPYTHON_HEX},
        .code_size = code_size,
    });
    executor_set_hot_threshold(h->m, 0);
    harness_run_until(h, ">>> ");
    harness_forget(h);
    harness_send(h, "sorted(str(3**99))[-3:]\r");
    harness_run_until(h, ">>> ");
    assert_console_contains(h, "['8', '9', '9']");
    return h;
}

static void the_smallest_memory_gives_the_same_state(void **state)
{
    (void)state;
    struct harness *cramped = compute(JIT_MIN_CODE_BYTES);
    struct harness *roomy = compute(0);
    assert_same_state(cramped, roomy);
    if (jit_is_supported()) {
        const struct executor *small = cramped->m->cpu;
        const struct executor *large = roomy->m->cpu;
        assert_true(small->blocks.block_count < large->blocks.block_count / 2);
        assert_true(small->compiled_instructions > cramped->m->state->instructions / 4);
    }
    harness_destroy(cramped);
    harness_destroy(roomy);
}

enum {
    FLASH = 0x08000000,
    STACK_TOP = 0x20001000,
    HEAD_HALFWORDS = 16,
    CHAIN_HALFWORDS = 90,
    ENTRIES = 64 * CHAIN_HALFWORDS,
};

/* Calls every instruction of many chains of branches, so that each starts a long path. */
static struct harness *boot_chains(enum engine engine)
{
    static uint16_t code[HEAD_HALFWORDS + ENTRIES] = {
        STACK_TOP & 0xffff,
        STACK_TOP >> 16,
        9,
        FLASH >> 16,
        0x2100, /* movs r1, #0 */
        0xa005, /* 1: adr r0, chains */
        0x1840, /* adds r0, r0, r1 */
        0x3001, /* adds r0, #1 */
        0x4780, /* blx r0 */
        0x3102, /* adds r1, #2 */
        0xf5b1,
        0x5f34, /* cmp r1, #2 * ENTRIES */
        0xd1f7, /* bne 1b */
        0xbf30, /* wfi */
    };
    for (unsigned i = 0; i < ENTRIES; i++) {
        code[HEAD_HALFWORDS + i] = (i + 1) % CHAIN_HALFWORDS != 0 ? 0xd0ff : 0x4770; /* beq, bx */
    }
    struct harness *h = harness_boot(&board_stm32f4_discovery, NULL, engine);
    uint32_t offset = 0;
    memory_write(memory_find(h->m, FLASH, &offset), 0, code, sizeof(code));
    return h;
}

/* Returns the work that it took. */
static uint64_t call_chains(struct harness *h, unsigned hot_threshold)
{
    uint64_t first_work = h->m->run.work;
    machine_reset(h->m, RESET_PIN);
    executor_set_hot_threshold(h->m, hot_threshold);
    harness_run(h, NULL);
    assert_stop(h, STOP_IDLE);
    return h->m->run.work - first_work;
}

/* The second run translates nothing, and only prepares paths. */
static void preparing_paths_is_work_and_their_memory_is_bounded(void **state)
{
    (void)state;
    for (size_t e = 0; e < HARNESS_ENGINE_COUNT; e++) {
        struct harness *h = boot_chains(harness_engines[e]);
        uint64_t cold_work = call_chains(h, UINT32_MAX);
        uint64_t hot_work = call_chains(h, 0);
        const struct executor *x = h->m->cpu;
        assert_in_range(x->blocks.bytes, 1, BLOCKS_MAX_BYTES + BLOCKS_MAX_ALLOTMENT);
        assert_true(hot_work > 10 * cold_work);
        harness_destroy(h);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_smallest_memory_gives_the_same_state),
        cmocka_unit_test(preparing_paths_is_work_and_their_memory_is_bounded),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
