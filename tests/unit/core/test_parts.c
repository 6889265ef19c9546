/* Attaching parts, and keeping them through resets, power cycles and snapshots. */
#include "tests/unit/core/toy_board.h"

#include "sim/core/snapshot.h"
#include "sim/core/snapshot_format.h"
#include "tests/support/random.h"
#include "tests/support/sample.h"

#include <stdlib.h>
#include <string.h>

static void wrong_descriptions_are_explained(void **state)
{
    (void)state;
    const struct {
        const char *why;
        struct part_spec spec;
    } cases[] = {
        {"the types are gadget, toy, wire", {.type = "lamp"}},
        {"cannot name a part", {"a b", .type = "toy"}},
        {"something named RAM already", {"RAM", .type = "toy"}},
        {"something named FIRST already", {"FIRST", .type = "toy"}},
        {"no bus \"CAN\"; it has TWI, SSP", {NULL, "toy", .bus = "CAN"}},
        {"a wire cannot sit on SPI", {NULL, "wire", .bus = "ssp"}},
        {"it has scl, sda, alert, enable", {NULL, "toy", "i2c", PART_CONNECTIONS({"cs", "P0"})}},
        {"no pin \"P10\"", {.type = "toy", PART_CONNECTIONS({"alert", "P10"})}},
        {"scl is given twice", {.type = "toy", PART_CONNECTIONS({"scl", "P0"}, {"SCL", "P1"})}},
        {"both scl and sda on P2", {.type = "toy", PART_CONNECTIONS({"sda", "P2"})}},
        {"needs a pin for its terminal b", {.type = "wire", PART_CONNECTIONS({"a", "P0"})}},
        {"from 0x50 to 0x57; give its 7 bits", {.type = "toy", .address = 0xa0}},
        {"takes no address", {NULL, "toy", "spi", .address = 0x50}},
        {"both answer at address 0x57",
         {.type = "toy", .address = 0x56, PART_SETTINGS({"size", .number = 8192})}},
        {"both be selected by P7", {NULL, "toy", .bus = "spi"}},
        {"it has size, falling, order, map, level",
         {.type = "toy", PART_SETTINGS({.name = "hue"})}},
        {"a whole number from 256", {.type = "toy", PART_SETTINGS({"size", .number = 256.5})}},
        {"toy: the size is not in whole pages",
         {.type = "toy", PART_SETTINGS({"size", .number = 300})}},
        {"true or false",
         {.type = "toy", PART_SETTINGS({"falling", SETTING_TEXT, .text = "maybe"})}},
        {"one of msb, lsb", {.type = "toy", PART_SETTINGS({"order", .number = 1})}},
        {"up to 1024 registers",
         {.type = "toy", PART_SETTINGS({"map", SETTING_REGISTERS, .count = 1025})}},
        {"from -10 to 10 m, not 11", {.type = "toy", PART_SETTINGS({"level", .number = 11})}},
        {"not nan", {.type = "toy", PART_SETTINGS({"level", SETTING_TEXT, .text = "nan"})}},
        {"no value \"count\" that can be set", {.type = "toy", PART_SETTINGS({.name = "count"})}},
        {"too few for contents of 257", {.type = "toy", .contents_size = 257}},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const struct part_spec parts[] = {
            {"first", "toy", .address = 0x57}, {"second", "toy", .bus = "spi"}, cases[i].spec};
        struct sim_error error;
        assert_null(machine_create(
            &toy_board, &(struct machine_options){.parts = parts, .part_count = 3}, &error));
        assert_contains(error.message, cases[i].why);
    }
    struct sim_error error;
    assert_null(machine_create(&toy_board,
                               &(struct machine_options){.part_count = MACHINE_MAX_PARTS}, &error));
    assert_contains(error.message, "takes up to 31");
}

/* It has every kind of setting, and is selected, with stimuli pending and a wave on a pin. */
static struct machine *create_elaborate(void)
{
    static const struct part_register map[] = {{1, 2, 3, 4, 5, 6}};
    struct machine *m = toy_with(
        {"Flash", "TOY", PART_CONNECTIONS({"CS", "p9"}, {"alert", "LED"}, {"enable", "BUTTON"}),
         HOLDING("boot"),
         PART_SETTINGS({"size", SETTING_TEXT, .text = "0x1000000"},
                       {"falling", SETTING_TEXT, .text = "true"},
                       {"order", SETTING_TEXT, .text = "LSB"}, {"level", .number = 2.25},
                       {"map", SETTING_REGISTERS, .registers = map, .count = 1})},
        {.type = "toy", .address = 0x51, .no_pull_ups = true});
    give(m, STIMULUS_DRIVE, "P9", .drive = DRIVE_LOW);
    give(m, STIMULUS_MEMORY, "flash", .offset = 16 * MIB - 1, .bytes = (const uint8_t *)"!",
         .size = 1);
    give(m, STIMULUS_FAULT, "toy", .fault = {PART_FAULT_NACK_DATA, 1, 2});
    give(m, STIMULUS_VALUE, "toy", true, PS_PER_MS, .value_name = "level", .value = 7);
    give(m, STIMULUS_MEMORY, "toy", true, PS_PER_MS, .bytes = (const uint8_t *)"later", .size = 5);
    pin_take_over_with_wave(m, PIN_SCK, (struct pin_wave){CLOCK_A, 10000, 20000, 5000});
    return m;
}

static void assert_elaborate(struct machine *m)
{
    const struct device *dev = machine_find_device(m, "Flash");
    struct part_reading reading = probe_part(m, 1);
    assert_true(probe_part(m, 0).fitted && !reading.fitted);
    assert_int_equal(reading.bus, PART_BUS_SPI);
    assert_int_equal(reading.memory_bytes, 16 * MIB);
    assert_int_equal(reading.connection_count, 6);
    assert_string_equal(reading.connections[3].pin, "P9");
    size_t count = 0;
    assert_int_equal(part_option_registers(dev, 3, &count)->self_clearing, 6);
    assert_int_equal(part_option(dev, 1) + part_option(dev, 2) + count, 3);
    assert_true(probe_part_value(m, 1, 0) == 2.25 && probe_part_value(m, 2, 0) == -1.5);
    assert_int_equal(probe_part(m, 2).fault.count, 2);
    assert_string_equal(probe_pin(m, PIN_LED).part, "Flash");
    assert_true(pin_level(m, PIN_LED));
    assert_int_equal(stimuli_pending(m), 2);

    uint8_t bytes[5];
    struct sim_error error;
    assert_true(probe_part_memory(m, 1, 0, bytes, 5, &error));
    assert_memory_equal(bytes, "boot\xff", 5);
    assert_true(probe_part_memory(m, 1, 16 * MIB - 2, bytes, 2, &error));
    assert_memory_equal(bytes, "\xff!", 2);
    assert_false(probe_part_memory(m, 1, 16 * MIB - 2, bytes, 3, &error));
}

static void a_part_hears_and_drives_its_terminals(void **state)
{
    (void)state;
    struct machine *m = create_elaborate();
    assert_elaborate(m);
    give(m, STIMULUS_BUTTON, "BUTTON", .pressed = true);
    assert_true(probe_pin(m, PIN_LED).active);
    give(m, STIMULUS_FAULT, "flash", .fault = {PART_FAULT_VANISH});
    assert_int_equal(probe_pin(m, PIN_LED).source, SOURCE_FLOATING);
    give(m, STIMULUS_BUTTON, "BUTTON", .pressed = false);
    give(m, STIMULUS_FAULT, "flash", .fault = {PART_FAULT_NONE});
    assert_true(pin_level(m, PIN_LED));
    give(m, STIMULUS_VALUE, "flash", .value_name = "LEVEL", .value = -1);
    assert_false(pin_level(m, PIN_LED));
    machine_destroy(m);
}

static void a_power_cycle_resets_the_model_and_keeps_the_rest(void **state)
{
    (void)state;
    struct machine *m = create_elaborate();
    uint8_t *model_state = machine_find_device(m, "Flash")->state;
    model_state[0] = 9;
    machine_reset(m, RESET_PIN);
    assert_int_equal(model_state[0], 9);
    take_trace();
    machine_reset(m, RESET_POWER_ON);
    assert_contains(take_trace(), "Flash.select");
    assert_int_equal(model_state[0], 0);
    assert_elaborate(m);
    machine_destroy(m);
}

static void a_snapshot_brings_its_parts(void **state)
{
    struct machine *bare = *state;
    uint8_t *snapshot = NULL;
    struct machine *m = toy_fork(create_elaborate(), &snapshot);
    size_t size = snapshot_size(m);
    assert_true(size < 64 * KIB);
    assert_elaborate(m);
    run_to(m, PS_PER_MS);
    assert_true(probe_part_value(m, 2, 0) == 7);
    struct sim_error error;
    assert_true(snapshot_has_same_parts(m, snapshot, size));
    assert_true(snapshot_restore(m, snapshot, size, &error));
    assert_elaborate(m);

    assert_false(snapshot_has_same_parts(bare, snapshot, size));
    assert_false(snapshot_restore(bare, snapshot, size, &error));
    assert_contains(error.message, "other parts");
    machine_destroy(m);
    free(snapshot);
}

static void an_edited_snapshot_is_refused_or_harmless(void **state)
{
    (void)state;
    uint8_t *good = NULL;
    struct machine *m = toy_fork(create_elaborate(), &good);
    struct snapshot_header header;
    memcpy(&header, good, sizeof(header));
    uint8_t *edited = malloc(header.total_bytes);
    assert_non_null(edited);
    struct random r = {test_seed(4)};
    unsigned accepted = 0;
    /* Descriptions come first among the records, and the parts' state and the stimuli last. */
    size_t stride = SAMPLE_SIZE(1, 5);
    for (size_t i = 0; i < 1800; i += stride) {
        size_t at = sizeof(header) + (i < 300 ? i : header.record_bytes - (i - 299));
        memcpy(edited, good, header.total_bytes);
        edited[at] ^= (uint8_t)random_magnitude(&r, UINT8_MAX);
        header.checksum = snapshot_checksum(edited, header.record_bytes);
        memcpy(edited, &header, sizeof(header));
        struct sim_error error;
        struct machine *fork = snapshot_create_machine(&toy_board, &(struct machine_options){0},
                                                       edited, header.total_bytes, &error);
        if (fork != NULL) {
            accepted++;
            run_to(fork, 200 * PS_PER_MS);
            machine_destroy(fork);
        }
    }
    assert_in_range(accepted * stride, 100, 1500);
    machine_destroy(m);
    free(edited);
    free(good);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(wrong_descriptions_are_explained),
        cmocka_unit_test(a_part_hears_and_drives_its_terminals),
        cmocka_unit_test(a_power_cycle_resets_the_model_and_keeps_the_rest),
        toy_test(a_snapshot_brings_its_parts),
        cmocka_unit_test(an_edited_snapshot_is_refused_or_harmless),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
