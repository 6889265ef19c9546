/* A JIT whose memory keeps filling up starts afresh, and nothing else changes. */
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

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_smallest_memory_gives_the_same_state)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
