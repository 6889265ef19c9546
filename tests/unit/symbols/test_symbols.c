/* Functions and lines against addr2line, and from files that are stripped, split or damaged. */
#include <elf.h>
#include <inttypes.h>
#include <seccomp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "sim/debug/symbols.h"
#include "tests/support/process.h"
#include "tests/support/random.h"
#include "tests/support/read_only.h"
#include "tests/support/test.h"

enum {
    STM32_FLASH = 0x08000000,
    DAMAGED_FILES = 600,
};

static const char *const functions[] = {"main", "outer", "Reset_Handler", "semihost_exit"};

struct file {
    const uint8_t *bytes;
    size_t size;
    struct symbols *symbols;
};

static struct file open_buffer(struct buffer buffer)
{
    struct file file = {read_only_copy(buffer.bytes, buffer.size), buffer.size, NULL};
    file.symbols = symbols_open(file.bytes, file.size);
    buffer_free(&buffer);
    return file;
}

static struct file open_path(const char *path)
{
    struct file file = open_buffer(buffer_from_file(path));
    assert_non_null(file.symbols);
    return file;
}

static void close_file(struct file *file)
{
    symbols_close(file->symbols);
    read_only_free(file->bytes, file->size);
}

static uint32_t address_of(const struct file *file, const char *name, uint32_t *size)
{
    uint32_t address = 0;
    assert_true(symbols_find(file->symbols, name, &address, size));
    return address;
}

static struct source_location locate_start(const struct file *file, const char *name)
{
    uint32_t size = 0;
    struct source_location location;
    assert_true(symbols_locate(file->symbols, address_of(file, name, &size), &location));
    return location;
}

/* Appends what addr2line -f -s would print. */
static void describe(struct buffer *text, const struct file *file, uint32_t address)
{
    struct source_location location;
    assert_true(symbols_locate(file->symbols, address, &location));
    assert_non_null(location.function);
    assert_non_null(location.file);
    char line[200];
    int length = snprintf(line, sizeof(line), "%s\n%s:%u\n", location.function,
                          basename(location.file), location.line);
    buffer_append(text, line, length);
}

static void remove_discriminators(char *text)
{
    for (char *note = NULL; (note = strstr(text, " (discriminator"));) {
        const char *rest = strchrnul(note, '\n');
        memmove(note, rest, strlen(rest) + 1);
    }
}

static void compare_with_addr2line(const char *path)
{
    struct file file = open_path(path);
    struct buffer addresses = {0};
    struct buffer ours = {0};
    for (size_t i = 0; i < COUNT_OF(functions); i++) {
        uint32_t size = 0;
        uint32_t start = address_of(&file, functions[i], &size);
        for (uint32_t address = start; address < start + size; address += 2) {
            char line[16];
            buffer_append(&addresses, line, snprintf(line, sizeof(line), "%" PRIx32 "\n", address));
            describe(&ours, &file, address);
        }
    }
    struct process_result result =
        process_run(ARGUMENTS("arm-none-eabi-addr2line", "-f", "-s", "-e", path),
                    &(struct process_options){.input = buffer_text(&addresses)});
    assert_int_equal(result.status, 0);
    remove_discriminators((char *)result.out.bytes);
    assert_string_equal(buffer_text(&ours), buffer_text(&result.out));
    assert_contains(buffer_text(&ours), "innermost\nprogram.c:10\n");
    process_result_free(&result);
    buffer_free(&addresses);
    buffer_free(&ours);
    close_file(&file);
}

static void every_instruction_is_where_addr2line_says(void **state)
{
    (void)state;
    compare_with_addr2line(FIRMWARE("symbols_O0"));
    compare_with_addr2line(FIRMWARE("symbols_O2"));
    compare_with_addr2line(FIRMWARE("symbols_dwarf4"));
    compare_with_addr2line(FIRMWARE("symbols_compressed"));
}

static void discarded_functions_do_not_claim_code_near_address_0(void **state)
{
    (void)state;
    struct file low = open_path(FIRMWARE("symbols_nrf52840_dk"));
    struct file high = open_path(FIRMWARE("symbols_stm32f4_discovery"));
    struct buffer low_text = {0};
    struct buffer high_text = {0};
    uint32_t size = 0;
    uint32_t start = address_of(&low, "outer", &size);
    for (uint32_t address = start; address < start + size; address += 2) {
        describe(&low_text, &low, address);
        describe(&high_text, &high, STM32_FLASH + address);
    }
    assert_string_equal(buffer_text(&low_text), buffer_text(&high_text));
    struct source_location in_vectors;
    assert_false(symbols_locate(low.symbols, 8, &in_vectors));
    buffer_free(&low_text);
    buffer_free(&high_text);
    close_file(&low);
    close_file(&high);
}

static void names_lead_to_addresses_and_sizes(void **state)
{
    (void)state;
    struct file file = open_path(FIRMWARE("symbols_O2"));
    uint32_t address = 0;
    uint32_t size = 0;
    assert_int_equal(address_of(&file, "samples", &size), 0x20000000);
    assert_int_equal(size, 32);
    assert_int_equal(address_of(&file, "Reset_Handler", &size) + 1,
                     ((const Elf32_Ehdr *)file.bytes)->e_entry);
    assert_false(symbols_find(file.symbols, "discarded", &address, &size));
    assert_false(symbols_find(file.symbols, "program.c", &address, &size));
    close_file(&file);
}

static void assembly_has_lines_and_a_name(void **state)
{
    (void)state;
    struct file file = open_path(FIRMWARE("symbols_O2"));
    uint32_t size = 0;
    struct buffer text = {0};
    describe(&text, &file, address_of(&file, "unsized_helper", &size) + 2);
    assert_string_equal(buffer_text(&text), "unsized_helper\nhelper.S:9\n");
    buffer_free(&text);
    close_file(&file);
}

static void without_dwarf_the_symbol_table_answers(void **state)
{
    (void)state;
    struct file file = open_path(FIRMWARE("symbols_no_dwarf"));
    struct source_location location = locate_start(&file, "outer");
    assert_string_equal(location.function, "outer");
    assert_null(location.file);
    assert_int_equal(location.line, 0);
    assert_string_equal(locate_start(&file, "SysTick_Handler").function, "Default_Handler");
    assert_false(symbols_locate(file.symbols, 0x20000000, &location));
    assert_false(symbols_locate(file.symbols, STM32_FLASH + MIB - 2, &location));
    close_file(&file);
}

static void stripped_and_foreign_files_know_nothing(void **state)
{
    (void)state;
    struct file file = open_path(FIRMWARE("symbols_stripped"));
    struct source_location location;
    uint32_t entry = ((const Elf32_Ehdr *)file.bytes)->e_entry;
    assert_false(symbols_locate(file.symbols, entry - 1, &location));
    close_file(&file);
    file = open_buffer(buffer_from_file(MICROPYTHON_HEX));
    assert_null(file.symbols);
    close_file(&file);
}

/* Asks about every address of the code, and returns how many have a function. */
static unsigned locate_all(struct symbols *symbols, uint32_t step)
{
    unsigned known = 0;
    for (uint32_t address = STM32_FLASH; address < STM32_FLASH + KIB; address += step) {
        struct source_location location;
        symbols_locate(symbols, address, &location);
        known += location.function && strlen(location.function) > 0;
        assert_true(location.line == 0 || location.file);
    }
    return known;
}

static void check_opens_no_file(struct buffer image)
{
    pid_t child = fork();
    assert_true(child >= 0);
    if (child == 0) {
        scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);
        bool confined = filter &&
                        seccomp_rule_add(filter, SCMP_ACT_KILL_PROCESS, SCMP_SYS(open), 0) == 0 &&
                        seccomp_rule_add(filter, SCMP_ACT_KILL_PROCESS, SCMP_SYS(openat), 0) == 0 &&
                        seccomp_load(filter) == 0;
        _exit(confined && locate_all(symbols_open(image.bytes, image.size), 2) > 0 ? 0 : 1);
    }
    int status = 0;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
    buffer_free(&image);
}

static void split_dwarf_gives_lines_without_opening_its_other_half(void **state)
{
    (void)state;
    check_opens_no_file(buffer_from_file(FIRMWARE("symbols_O2")));
    check_opens_no_file(buffer_from_file(FIRMWARE("symbols_split")));
    struct file file = open_path(FIRMWARE("symbols_split"));
    struct source_location location = locate_start(&file, "main");
    assert_string_equal(location.function, "main");
    assert_int_equal(location.line, 39);
    close_file(&file);
}

/* The next section from `*index` on whose name starts with ".debug_", or NULL. */
static const Elf32_Shdr *next_debug_section(const struct buffer *image, unsigned *index)
{
    const Elf32_Ehdr *header = (const void *)image->bytes;
    const Elf32_Shdr *sections = (const void *)(image->bytes + header->e_shoff);
    const char *names = (const char *)image->bytes + sections[header->e_shstrndx].sh_offset;
    while (*index < header->e_shnum) {
        const Elf32_Shdr *section = &sections[(*index)++];
        if (strncmp(names + section->sh_name, ".debug_", strlen(".debug_")) == 0) {
            return section;
        }
    }
    return NULL;
}

static void damaged_dwarf_costs_only_the_lines(void **state)
{
    (void)state;
    struct buffer image = buffer_from_file(FIRMWARE("symbols_O2"));
    unsigned index = 0;
    for (const Elf32_Shdr *section = NULL; (section = next_debug_section(&image, &index));) {
        memset(image.bytes + section->sh_offset, 0xa5, section->sh_size);
    }
    struct file file = open_buffer(image);
    struct source_location location = locate_start(&file, "outer");
    assert_string_equal(location.function, "outer");
    assert_int_equal(location.line, 0);
    close_file(&file);
}

static void random_damage_is_survived(void **state)
{
    (void)state;
    struct random r = {test_seed(1)};
    unsigned answers = 0;
    for (unsigned i = 0; i < DAMAGED_FILES; i++) {
        struct buffer image =
            buffer_from_file(i % 4 ? FIRMWARE("symbols_O2") : FIRMWARE("symbols_compressed"));
        unsigned index = 0;
        size_t start = i % 8 ? next_debug_section(&image, &index)->sh_offset : 0;
        for (uint64_t n = random_magnitude(&r, 40); n > 0; n--) {
            image.bytes[start + random_below(&r, image.size - start)] = random_u32(&r);
        }
        struct file file = open_buffer(image);
        answers += file.symbols ? locate_all(file.symbols, 14) : 0;
        close_file(&file);
    }
    assert_true(answers > DAMAGED_FILES);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_instruction_is_where_addr2line_says),
        cmocka_unit_test(discarded_functions_do_not_claim_code_near_address_0),
        cmocka_unit_test(names_lead_to_addresses_and_sizes),
        cmocka_unit_test(assembly_has_lines_and_a_name),
        cmocka_unit_test(without_dwarf_the_symbol_table_answers),
        cmocka_unit_test(stripped_and_foreign_files_know_nothing),
        cmocka_unit_test(split_dwarf_gives_lines_without_opening_its_other_half),
        cmocka_unit_test(damaged_dwarf_costs_only_the_lines),
        cmocka_unit_test(random_damage_is_survived),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
