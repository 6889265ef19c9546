/* Copy-on-write memories, code marks, and the access maps that compiled code trusts. */
#include "tests/unit/core/toy_board.h"

#include "sim/core/space.h"
#include "tests/support/random.h"

#include <string.h>

enum {
    PAGE = MEMORY_PAGE_BYTES,
    GRANULE = SPACE_GRANULE_BYTES,
};

static unsigned reach(struct machine *m, unsigned map, bool write, uint32_t address)
{
    unsigned bytes = 0;
    while (space_direct(m->space, map, write, address, bytes + 1) != NULL) {
        bytes++;
    }
    return bytes;
}

static void whole_pages_are_borrowed_until_written(void **state)
{
    struct machine *m = *state;
    struct memory *flash = &m->memories[FLASH];
    static uint8_t image[2 * PAGE];
    memset(image, 7, sizeof(image));
    memory_borrow(flash, PAGE - 4, image, sizeof(image));
    assert_ptr_equal(flash->pages[1].bytes, image + 4);
    assert_null(flash->pages[3].bytes);
    assert_int_equal(read32(m, FLASH_BASE + PAGE - 8), UINT32_MAX);
    assert_int_equal(read32(m, 3 * PAGE - 8), 0x07070707);

    memory_write(flash, PAGE + 1, "\1", 1);
    assert_int_equal(read32(m, FLASH_BASE + PAGE), 0x07070107);
    assert_int_equal(image[5], 7);
    memory_erase(flash, 0, FLASH_BYTES);
    assert_null(flash->pages[1].bytes);
    assert_int_equal(read32(m, FLASH_BASE + PAGE), UINT32_MAX);
}

static void a_word_must_lie_wholly_in_a_memory(void **state)
{
    struct machine *m = *state;
    uint32_t end = FLASH_BASE + FLASH_BYTES;
    uint32_t word = 0;
    assert_true(memory_read_word(m, end - 4, &word));
    assert_int_equal(word, UINT32_MAX);
    assert_false(memory_read_word(m, end - 3, &word));
    assert_false(memory_read_word(m, end, &word));
}

static void the_hash_is_of_the_contents_alone(void **state)
{
    struct machine *m = *state;
    struct memory *ram = &m->memories[RAM];
    static const uint8_t page[PAGE] = {1};
    uint64_t blank = memory_hash(ram);
    space_open(m, 0, true, RAM_BASE);
    assert_int_equal(memory_hash(ram), blank);

    /* The page stays open, so these stores are not announced. */
    uint8_t *direct = space_direct(m->space, 0, true, RAM_BASE, 1);
    assert_non_null(direct);
    *direct = 2;
    uint64_t two = memory_hash(ram);
    *direct = 1;
    space_close(m, 0, UINT32_MAX);
    uint64_t one = memory_hash(ram);
    assert_true(one != two && one != blank && two != blank);

    memory_borrow(ram, 0, page, PAGE);
    assert_int_equal(memory_hash(ram), one);
    memory_write(ram, 0, "", 1);
    assert_int_equal(memory_hash(ram), blank);
    memory_borrow(ram, PAGE, page, PAGE);
    assert_int_not_equal(memory_hash(ram), one);
}

static void only_real_memory_opens_and_only_ram_for_writing(void **state)
{
    struct machine *m = *state;
    const uint32_t addresses[] = {0, A_BASE, NOWHERE, TAIL_BASE + TAIL_BYTES, UINT32_MAX};
    for (size_t i = 0; i < COUNT_OF(addresses); i++) {
        space_open(m, 0, false, addresses[i]);
        assert_int_equal(reach(m, 0, false, addresses[i]), 0);
        assert_int_equal(reach(m, 1, true, addresses[i]), 0);
    }
    assert_int_equal(reach(m, 0, false, FLASH_BASE), 0);
    space_open(m, 0, true, FLASH_BASE);
    space_open(m, 0, true, ROM_BASE);
    space_open(m, 0, false, ROM_BASE);
    assert_int_equal(reach(m, 0, true, FLASH_BASE), 0);
    assert_int_equal(reach(m, 0, true, ROM_BASE), 0);
    assert_int_equal(reach(m, 0, false, ROM_BASE), 16);
    assert_memory_equal(space_direct(m->space, 0, false, ROM_BASE, 5), "made\xff", 5);
}

static void a_reset_closes_the_space(void **state)
{
    struct machine *m = *state;
    space_open(m, 1, true, RAM_BASE);
    assert_int_equal(reach(m, 1, true, RAM_BASE), 255);
    machine_reset(m, RESET_PIN);
    assert_int_equal(reach(m, 1, true, RAM_BASE), 0);
}

static void changing_translated_code_tells_the_cpu_once(void **state)
{
    struct machine *m = *state;
    const struct toy_cpu *cpu = m->cpu;
    write32(m, RAM_BASE + 64, 0x11112222);
    assert_true(memory_mark_code(&m->memories[RAM], 66, 2));
    assert_true(memory_mark_code(&m->memories[FLASH], PAGE - 2, 4));

    write32(m, RAM_BASE + 64, 0x11113333);
    write32(m, RAM_BASE + 68, 1);
    memory_erase(&m->memories[FLASH], 0, FLASH_BYTES);
    assert_int_equal(cpu->code_changes, 0);

    memory_write(&m->memories[FLASH], PAGE + 1, "", 1);
    assert_int_equal(cpu->code_changes, 1);
    write32(m, RAM_BASE + 64, 0);
    assert_int_equal(cpu->code_changes, 1);

    assert_true(memory_mark_code(&m->memories[FLASH], PAGE, 2));
    memory_erase(&m->memories[FLASH], PAGE, PAGE);
    assert_int_equal(cpu->code_changes, 2);
}

/* A plain model of the two adjoining RAMs. */
struct model {
    uint8_t bytes[RAM_BYTES + TAIL_BYTES];
    bool code[(RAM_BYTES + TAIL_BYTES) / 2];
};

static bool model_allows(struct machine *m, const struct model *model, unsigned map, bool write,
                         uint32_t granule)
{
    uint32_t offset = 0;
    const struct memory *memory = memory_find(m, RAM_BASE + granule, &offset);
    const struct toy_cpu *cpu = m->cpu;
    if ((memory->pages[offset / PAGE].open & (1U << (map * 2 + write))) == 0 ||
        (map == 1 && RAM_BASE + granule == cpu->denied_granule)) {
        return false;
    }
    size_t size = min_u64(GRANULE, sizeof(model->bytes) - granule);
    return !write || memchr(&model->code[granule / 2], true, size / 2) == NULL;
}

static void check_map(struct machine *m, const struct model *model, unsigned map, bool write)
{
    assert_non_null(m->space);
    uint64_t expected = 0;
    for (uint32_t granule = sizeof(model->bytes) / GRANULE * GRANULE + GRANULE; granule > 0;) {
        granule -= GRANULE;
        uint32_t size = (uint32_t)min_u64(GRANULE, sizeof(model->bytes) - granule);
        expected = granule + GRANULE == RAM_BYTES ? size : min_u64(expected + size, 255);
        expected = model_allows(m, model, map, write, granule) ? expected : 0;
        uint32_t address = RAM_BASE + granule;
        if (expected > 0) {
            const uint8_t *direct = space_direct(m->space, map, write, address, (unsigned)expected);
            assert_non_null(direct);
            assert_true(memcmp(direct, &model->bytes[granule], expected) == 0);
        }
        assert_true(space_direct(m->space, map, write, address, (unsigned)expected + 1) == NULL);
    }
}

static void model_write(struct model *model, uint32_t start, const uint8_t *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++) {
        if (model->code[(start + i) / 2] && model->bytes[start + i] != bytes[i]) {
            memset(model->code, 0, sizeof(model->code));
        }
        model->bytes[start + i] = bytes[i];
    }
}

static void take_random_step(struct machine *m, struct model *model, struct random *r,
                             const uint8_t *noise)
{
    static const uint8_t zeros[RAM_BYTES];
    /* Half the steps are near the edge of a page. */
    uint32_t start = (uint32_t)random_below(r, sizeof(model->bytes));
    start = random_below(r, 2) == 0 && start >= PAGE ? start / PAGE * PAGE - start % 300 : start;
    uint32_t offset = 0;
    struct memory *memory = memory_find(m, RAM_BASE + start, &offset);
    size_t size = random_magnitude(r, memory->config->size - offset);
    switch (random_below(r, 12)) {
    case 0:
        memory_write(memory, offset, noise + 1, size);
        model_write(model, start, noise + 1, size);
        break;
    case 1:
        memory_borrow(memory, offset, noise, size);
        model_write(model, start, noise, size);
        break;
    case 2:
        memory_erase(memory, offset, size);
        model_write(model, start, zeros, size);
        break;
    case 3:
        size = min_u64(size, 4);
        assert_true(memory_mark_code(memory, offset, size));
        memset(&model->code[start / 2], true, (start + size - 1) / 2 - start / 2 + 1);
        break;
    case 4:
        space_close(m, RAM_BASE + start, RAM_BASE + start + (uint32_t)size - 1);
        assert_int_equal(memory->pages[offset / PAGE].open, 0);
        assert_int_equal(memory->pages[(offset + size - 1) / PAGE].open, 0);
        break;
    default: {
        unsigned access = (unsigned)random_below(r, 4);
        space_open(m, access / 2, access % 2 != 0, RAM_BASE + start);
        assert_true(memory->pages[offset / PAGE].open & (1U << access));
    }
    }
}

static void the_maps_reach_exactly_what_is_allowed(void **state)
{
    struct machine *m = *state;
    struct toy_cpu *cpu = m->cpu;
    static struct model model;
    static uint8_t noise[RAM_BYTES + 1];
    struct random r = {test_seed(5)};
    for (size_t i = 0; i < sizeof(noise); i++) {
        noise[i] = (uint8_t)random_u32(&r);
    }
    cpu->denied_granule = RAM_BASE + 2 * PAGE - 3 * GRANULE;
    for (unsigned step = 0; step < 2000; step++) {
        take_random_step(m, &model, &r, noise);
        for (unsigned access = 0; access < 4; access++) {
            check_map(m, &model, access / 2, access % 2 != 0);
        }
        if (step % 50 == 0) {
            struct machine *twin = toy_create(false);
            struct sim_error error;
            assert_true(bus_debug_write(twin, RAM_BASE, model.bytes, sizeof(model.bytes), &error));
            assert_int_equal(machine_state_hash(m), machine_state_hash(twin));
            machine_destroy(twin);
        }
    }
    assert_true(cpu->code_changes > 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        toy_test(whole_pages_are_borrowed_until_written),
        toy_test(a_word_must_lie_wholly_in_a_memory),
        toy_test(the_hash_is_of_the_contents_alone),
        toy_test(only_real_memory_opens_and_only_ram_for_writing),
        toy_test(a_reset_closes_the_space),
        toy_test(changing_translated_code_tells_the_cpu_once),
        toy_test(the_maps_reach_exactly_what_is_allowed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
