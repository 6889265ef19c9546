/* What an ELF programs, against objcopy, and each way in which one is refused. */
#include <elf.h>
#include <string.h>

#include "loading.h"

#define PLAIN_HEX FIRMWARE_FILE("image_plain.hex")

static struct buffer plain(void)
{
    return buffer_from_file(FIRMWARE("image_plain"));
}

static Elf32_Ehdr *header_of(const struct buffer *elf)
{
    return (void *)elf->bytes;
}

static Elf32_Phdr *segments_of(const struct buffer *elf)
{
    return (void *)(elf->bytes + header_of(elf)->e_phoff);
}

/* As sstrip leaves it. */
static struct buffer without_sections(struct buffer elf)
{
    elf.size = header_of(&elf)->e_shoff;
    header_of(&elf)->e_shoff = 0;
    header_of(&elf)->e_shnum = 0;
    header_of(&elf)->e_shstrndx = 0;
    return elf;
}

/* Moves the program headers to the end of the file, in reverse order and after one more. */
static struct buffer with_segment(struct buffer elf, Elf32_Phdr extra)
{
    size_t table_offset = elf.size;
    buffer_append(&elf, &extra, sizeof(extra));
    for (int i = header_of(&elf)->e_phnum - 1; i >= 0; i--) {
        Elf32_Phdr segment = segments_of(&elf)[i];
        buffer_append(&elf, &segment, sizeof(segment));
    }
    header_of(&elf)->e_phoff = table_offset;
    header_of(&elf)->e_phnum++;
    return elf;
}

/* The plain image, with the first `size` bytes of its code at `address` too. */
static struct buffer with_copy_at(uint32_t address, uint32_t size)
{
    struct buffer elf = plain();
    return with_segment(elf, (Elf32_Phdr){.p_type = PT_LOAD,
                                          .p_offset = segments_of(&elf)->p_offset,
                                          .p_paddr = address,
                                          .p_filesz = size});
}

static void memories_equal_objcopys_hex(void **state)
{
    (void)state;
    assert_loads_as(STM32, plain(), PLAIN_HEX);
    assert_loads_as(STM32, buffer_from_file(FIRMWARE("image_stripped")), PLAIN_HEX);
    assert_loads_as(STM32, buffer_from_file(FIRMWARE("image_in_ram")),
                    FIRMWARE_FILE("image_in_ram.hex"));
    assert_loads_as(STM32, buffer_from_file(FIRMWARE("image_options")),
                    FIRMWARE_FILE("image_options.hex"));
    assert_loads_as(&board_nrf52840_dk, buffer_from_file(FIRMWARE("image_uicr")),
                    FIRMWARE_FILE("image_uicr.hex"));
}

static void only_physical_addresses_and_file_sizes_count(void **state)
{
    (void)state;
    struct buffer elf = plain();
    for (int i = 0; i < header_of(&elf)->e_phnum; i++) {
        segments_of(&elf)[i].p_vaddr = 0x90000000;
        segments_of(&elf)[i].p_memsz = 16 * MIB;
    }
    assert_loads_as(STM32, elf, PLAIN_HEX);
}

static void empty_and_unsorted_segments_load_from_any_place_in_the_file(void **state)
{
    (void)state;
    Elf32_Phdr nowhere = {PT_LOAD, .p_offset = UINT32_MAX, .p_paddr = 0x90000000, .p_memsz = MIB};
    Elf32_Phdr over_code = {PT_LOAD, .p_paddr = STM32_FLASH, .p_memsz = MIB};
    Elf32_Phdr note = {PT_NOTE, .p_paddr = 0x90000000, .p_filesz = 200};
    assert_loads_as(STM32, with_segment(plain(), nowhere), PLAIN_HEX);
    assert_loads_as(STM32, with_segment(plain(), over_code), PLAIN_HEX);
    assert_loads_as(STM32, with_segment(plain(), note), PLAIN_HEX);
}

static void a_header_inside_the_first_segment_is_not_programmed(void **state)
{
    (void)state;
    struct buffer elf = buffer_from_file(FIRMWARE("image_application"));
    assert_int_equal(segments_of(&elf)->p_offset, 0);
    assert_int_equal(segments_of(&elf)->p_paddr, STM32_FLASH);
    assert_loads_as(STM32, elf, FIRMWARE_FILE("image_application.hex"));

    elf = without_sections(buffer_from_file(FIRMWARE("image_application")));
    struct loading loading = loading_accept(STM32, &elf);
    for (uint32_t offset = 0; offset < 0x4000; offset += 4) {
        assert_int_equal(debug_word(loading.m, STM32_FLASH + offset), 0xffffffff);
    }
    assert_int_equal(debug_word(loading.m, STM32_FLASH + 0x4000), 0x20020000);
    loading_end(&loading);
    buffer_free(&elf);
}

static void a_file_without_section_headers_loads(void **state)
{
    (void)state;
    assert_loads_as(STM32, without_sections(buffer_from_file(FIRMWARE("image_bootloader"))),
                    FIRMWARE_FILE("image_bootloader.hex"));
}

static void whole_pages_are_borrowed(void **state)
{
    (void)state;
    struct buffer elf = plain();
    struct loading loading = loading_accept(STM32, &elf);
    assert_ptr_equal(loading.m->memories[0].pages[1].bytes,
                     loading.images[0].bytes + segments_of(&elf)->p_offset + MEMORY_PAGE_BYTES);
    loading_end(&loading);
    buffer_free(&elf);
}

static void the_last_byte_of_flash_fits_and_the_next_does_not(void **state)
{
    (void)state;
    struct buffer elf = with_copy_at(STM32_FLASH + MIB - 4, 4);
    struct loading loading = loading_accept(STM32, &elf);
    assert_int_equal(debug_word(loading.m, STM32_FLASH + MIB - 4), 0x20020000);
    loading_end(&loading);
    buffer_free(&elf);
    assert_refused(STM32, with_copy_at(STM32_FLASH + MIB - 4, 5),
                   "too big for the flash: it reaches 0x08100000, but this chip's 1024 KiB there "
                   "end at 0x080fffff");
    assert_refused(STM32, with_copy_at(STM32_FLASH + MIB + KIB, 4), "too big for the flash");
    assert_refused(STM32, with_copy_at(0x2001fffc, 8), "too big for SRAM");
}

static void addresses_of_another_chip_are_refused(void **state)
{
    (void)state;
    assert_refused(&board_nrf52840_dk, plain(),
                   "linked for 0x08000000, but this chip's flash is at 0x00000000");
    assert_refused(STM32, buffer_from_file(FIRMWARE("image_uicr")),
                   "linked for 0x00000000, but this chip's flash is at 0x08000000");
    struct buffer elf = plain();
    segments_of(&elf)[1].p_paddr = 0xfffffffe;
    assert_refused(STM32, elf, "bytes at 0xfffffffe, where the STM32F407VG has no memory");
    assert_refused(STM32, with_copy_at(STM32_FLASH + 4, 4),
                   "image 1 overlaps itself, with different bytes at 0x08000004");
}

static struct buffer with_byte(size_t offset, uint8_t value)
{
    struct buffer elf = plain();
    elf.bytes[offset] = value;
    return elf;
}

static void foreign_files_are_named(void **state)
{
    (void)state;
    const size_t machine = offsetof(Elf32_Ehdr, e_machine);
    assert_refused(STM32, with_byte(machine, EM_RISCV), "a RISC-V ELF; this board is Cortex-M4");
    assert_refused(&board_microbit, with_byte(machine, EM_AVR), "AVR ELF; this board is Cortex-M0");
    assert_refused(STM32, with_byte(machine, 7), "another processor (number 7)");
    assert_refused(STM32, with_byte(EI_CLASS, ELFCLASS64), "a 64-bit ELF");
    assert_refused(STM32, with_byte(offsetof(Elf32_Ehdr, e_type), ET_CORE), "not an executable");
    assert_refused(STM32, buffer_from_file("/bin/sh"), "a 64-bit host program");
    assert_refused(STM32, buffer_from_file(FIRMWARE_FILE("objects/image_plain/program.c.o")),
                   "an object file");
    assert_refused(STM32, with_segment(plain(), (Elf32_Phdr){.p_type = PT_INTERP}),
                   "for an operating system");
    struct buffer elf = with_byte(EI_DATA, ELFDATA2MSB);
    header_of(&elf)->e_machine = EM_ARM << 8;
    assert_refused(STM32, elf, "a big-endian ELF");
}

static void damaged_headers_are_named(void **state)
{
    (void)state;
    const size_t count = offsetof(Elf32_Ehdr, e_phnum);
    assert_refused(STM32, with_byte(EI_CLASS, 9), "a damaged ELF");
    assert_refused(STM32, with_byte(offsetof(Elf32_Ehdr, e_phentsize), 8), "a damaged ELF");
    assert_refused(STM32, with_byte(count, 0), "no bytes to program");
    assert_refused(STM32, with_byte(count + 1, 0xff), "program headers; the limit is 256");
    assert_refused(STM32, with_copy_at(STM32_FLASH, UINT32_MAX), "a truncated ELF: a segment");
    struct buffer elf = plain();
    ((Elf32_Shdr *)(elf.bytes + header_of(&elf)->e_shoff))->sh_size = 70000;
    header_of(&elf)->e_shnum = 0;
    assert_refused(STM32, elf, "more than 65279 sections");
}

static void every_truncation_is_refused(void **state)
{
    (void)state;
    struct buffer whole = plain();
    for (size_t size = 1; size < whole.size; size += size < 200 ? 1 : 97) {
        struct buffer part = {0};
        buffer_append(&part, whole.bytes, size);
        assert_refused(STM32, part, "a truncated ELF");
    }
    whole.size--;
    assert_refused(STM32, whole, "a truncated ELF: the section header table");
}

static void damage_headers(struct buffer *elf, struct random *r)
{
    static const uint32_t extremes[] = {0, 1, 0xffff, 0x7fffffff, 0xfffffff0, UINT32_MAX};
    size_t sections = header_of(elf)->e_shoff;
    size_t front = sizeof(Elf32_Ehdr) + header_of(elf)->e_phnum * sizeof(Elf32_Phdr);
    for (uint64_t n = random_magnitude(r, 8); n > 0; n--) {
        size_t at = random_below(r, 3) ? random_below(r, front)
                                       : sections + random_below(r, elf->size - sections);
        if (random_below(r, 2)) {
            elf->bytes[at] = random_u32(r);
        } else {
            memcpy(elf->bytes + at / 4 * 4, &extremes[random_below(r, COUNT_OF(extremes))], 4);
        }
    }
    elf->size -= random_below(r, 8) == 0 ? random_below(r, elf->size) : 0;
}

static void random_damage_is_survived(void **state)
{
    (void)state;
    loading_survive_damage(plain(), damage_headers);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(memories_equal_objcopys_hex),
        cmocka_unit_test(only_physical_addresses_and_file_sizes_count),
        cmocka_unit_test(empty_and_unsorted_segments_load_from_any_place_in_the_file),
        cmocka_unit_test(a_header_inside_the_first_segment_is_not_programmed),
        cmocka_unit_test(a_file_without_section_headers_loads),
        cmocka_unit_test(whole_pages_are_borrowed),
        cmocka_unit_test(the_last_byte_of_flash_fits_and_the_next_does_not),
        cmocka_unit_test(addresses_of_another_chip_are_refused),
        cmocka_unit_test(foreign_files_are_named),
        cmocka_unit_test(damaged_headers_are_named),
        cmocka_unit_test(every_truncation_is_refused),
        cmocka_unit_test(random_damage_is_survived),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
