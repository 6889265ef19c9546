/* Which blocks of a UF2 are programmed, and each way in which one is refused. */
#include <string.h>

#include "loading.h"

#define FAMILY_NRF52840 0xada52840U
#define FAMILY_RP2040 0xe48bff56U

enum {
    FAMILY_STM32F4 = 0x57755a57,
    FAMILY_STM32F407 = 0x6d0922fa,
    NO_FAMILY = 0,
    NOT_MAIN_FLASH = 1,
    FILE_CONTAINER = 0x1000,
    HAS_FAMILY = 0x2000,
    BLOCK_BYTES = 512,
    PAYLOAD_BYTES = 256,
};

/* The words of a block. */
enum {
    FLAGS = 2,
    ADDRESS,
    SIZE,
    NUMBER,
    TOTAL,
    FAMILY,
    DATA,
    MAGIC_END = BLOCK_BYTES / 4 - 1,
};

/* Appends the blocks of `bytes`, last first. */
static void append_blocks(struct buffer *file, uint32_t family, uint32_t address, const void *bytes,
                          size_t size)
{
    uint32_t total = (size + PAYLOAD_BYTES - 1) / PAYLOAD_BYTES;
    for (uint32_t number = total; number-- > 0;) {
        uint32_t offset = number * PAYLOAD_BYTES;
        uint32_t block[BLOCK_BYTES / 4] = {
            0x0a324655,
            0x9e5d5157,
            [FLAGS] = family != NO_FAMILY ? HAS_FAMILY : 0,
            [ADDRESS] = address + offset,
            [SIZE] = min_u64(PAYLOAD_BYTES, size - offset),
            [NUMBER] = number,
            [TOTAL] = total,
            [FAMILY] = family != NO_FAMILY ? family : size,
            [MAGIC_END] = 0x0ab16f30,
        };
        memcpy(&block[DATA], (const uint8_t *)bytes + offset, block[SIZE]);
        buffer_append(file, block, sizeof(block));
    }
}

static struct buffer bootloader(uint32_t family)
{
    struct buffer binary = buffer_from_file(FIRMWARE_FILE("image_bootloader.bin"));
    struct buffer file = {0};
    append_blocks(&file, family, STM32_FLASH, binary.bytes, binary.size);
    buffer_free(&binary);
    return file;
}

static struct buffer changed(struct buffer file, size_t block, size_t word, uint32_t value)
{
    size_t at = block * BLOCK_BYTES + word * sizeof(value);
    if (at >= file.size) {
        test_fail("the file has no block %zu", block);
    }
    memcpy(file.bytes + at, &value, sizeof(value));
    return file;
}

/* Each family has its own number for a word at `address`. */
static struct buffer of_families(uint32_t address, uint32_t first, uint32_t second)
{
    struct buffer file = {0};
    append_blocks(&file, first, address, &first, sizeof(first));
    append_blocks(&file, second, address, &second, sizeof(second));
    return file;
}

static void memories_equal_objcopys_hex(void **state)
{
    (void)state;
    assert_loads_as(STM32, bootloader(FAMILY_STM32F4), FIRMWARE_FILE("image_bootloader.hex"));
    assert_loads_as(STM32, bootloader(NO_FAMILY), FIRMWARE_FILE("image_bootloader.hex"));
}

static void the_closest_family_is_used(void **state)
{
    (void)state;
    struct buffer file = of_families(0, FAMILY_RP2040, FAMILY_NRF52840);
    assert_int_equal(loading_word(NRF52, file, 0), FAMILY_NRF52840);
    file = of_families(STM32_FLASH, FAMILY_STM32F407, FAMILY_STM32F4);
    assert_int_equal(loading_word(STM32, file, STM32_FLASH), FAMILY_STM32F407);
    file = of_families(STM32_FLASH, FAMILY_STM32F4, FAMILY_NRF52840);
    /* Some tools count the blocks of all families together. */
    file = changed(file, 0, TOTAL, 2);
    assert_int_equal(loading_word(STM32, file, STM32_FLASH), FAMILY_STM32F4);
}

static void other_families_are_named(void **state)
{
    (void)state;
    assert_refused(STM32, of_families(STM32_FLASH, FAMILY_RP2040, FAMILY_NRF52840),
                   "a UF2 for RP2040, nRF52840; this chip is the STM32F407VG");
    assert_refused(&board_microbit, of_families(0, 0x12345678, 0x12345678),
                   "a UF2 for family 0x12345678; this chip is the nRF51822");
}

static void blocks_that_are_not_for_flash_are_skipped(void **state)
{
    (void)state;
    struct buffer file = of_families(0, NO_FAMILY, FAMILY_NRF52840);
    assert_int_equal(loading_word(NRF52, changed(file, 0, FLAGS, NOT_MAIN_FLASH), 0),
                     FAMILY_NRF52840);
}

static void damage_is_named(void **state)
{
    (void)state;
    assert_refused(STM32, changed(bootloader(NO_FAMILY), 1, MAGIC_END, 0),
                   "the block at byte 512 lacks its magic numbers");
    assert_refused(STM32, changed(bootloader(NO_FAMILY), 1, SIZE, 477), "claims 477 bytes");
    assert_refused(STM32, changed(bootloader(NO_FAMILY), 0, FLAGS, FILE_CONTAINER), "holds files");
    struct buffer file = bootloader(FAMILY_STM32F4);
    file.size = BLOCK_BYTES;
    assert_refused(STM32, file, "a truncated UF2: it has 1 of its");
    file = bootloader(FAMILY_STM32F4);
    file.size--;
    assert_refused(STM32, file, "no whole number of blocks");
}

static void random_damage_is_survived(void **state)
{
    (void)state;
    loading_survive_damage(bootloader(FAMILY_STM32F4), loading_change_bytes);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(memories_equal_objcopys_hex),
        cmocka_unit_test(the_closest_family_is_used),
        cmocka_unit_test(other_families_are_named),
        cmocka_unit_test(blocks_that_are_not_for_flash_are_skipped),
        cmocka_unit_test(damage_is_named),
        cmocka_unit_test(random_damage_is_survived),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
