/*
 * A worker dies if it opens a file, and libdw goes looking for files at several calls: any that
 * follows a skeleton unit to its split half (dwarf_attr_integrate and dwarf_diename among them),
 * and any that meets a reference into a shared debug file. So the first are not used, and DWARF
 * that names such a file is not read.
 *
 * A linker that discards a function leaves its DWARF behind, at address 0. On a chip whose flash
 * starts there, that would be taken for the real code just after the vector table.
 */
#include "sim/debug/debug_info.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <gelf.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_INFLATED_BYTES = 128 * MIB,
    MAX_NESTING = 64,
    MAX_ORIGIN_HOPS = 8,
    /* Linkers put discarded code at 0, or at 1 where 0 would end a list. */
    LAST_DISCARDED_ADDRESS = 1,
    /* Where the length of a line table's header lies, after the table's length and its version. */
    HEADER_LENGTH_OFFSET = 6,
    HEADER_LENGTH_OFFSET_V5 = 8,
    DWARF_V5 = 5,
};

struct debug_info {
    Elf *elf;
    Dwarf *dwarf;
    uint8_t *file_copy;
    uint8_t *lines_copy;
};

static const char *section_name(Elf *elf, const GElf_Shdr *header)
{
    size_t names = 0;
    const char *name =
        elf_getshdrstrndx(elf, &names) == 0 ? elf_strptr(elf, names, header->sh_name) : NULL;
    return name ? name : "";
}

/* Returns whether libdw may see the file, and adds up what its compressed sections would grow to.
 * The ".zdebug" kind of compression, which toolchains gave up years ago, is not read. */
static bool survey_sections(Elf *elf, uint64_t *inflated_bytes, bool *compressed)
{
    for (Elf_Scn *scn = elf_nextscn(elf, NULL); scn; scn = elf_nextscn(elf, scn)) {
        GElf_Shdr header;
        if (!gelf_getshdr(scn, &header)) {
            return false;
        }
        const char *name = section_name(elf, &header);
        if (strstr(name, "gnu_debugaltlink") || strstr(name, "debug_sup") ||
            strncmp(name, ".z", 2) == 0) {
            return false;
        }
        GElf_Chdr compression;
        if (header.sh_flags & SHF_COMPRESSED) {
            *compressed = true;
            if (gelf_getchdr(scn, &compression)) {
                *inflated_bytes += min_u64(compression.ch_size, UINT32_MAX);
            }
        }
    }
    return true;
}

static bool open_elf(struct debug_info *info, const uint8_t *bytes, size_t size)
{
    uint64_t inflated_bytes = 0;
    bool compressed = false;
    info->elf = elf_memory((char *)bytes, size);
    if (!info->elf || !survey_sections(info->elf, &inflated_bytes, &compressed) ||
        inflated_bytes > MAX_INFLATED_BYTES) {
        return false;
    }
    if (!compressed) {
        return true;
    }
    /* libelf rewrites a section's header, in place, when it inflates the section. */
    info->file_copy = malloc(size);
    if (!info->file_copy) {
        return false;
    }
    memcpy(info->file_copy, bytes, size);
    elf_end(info->elf);
    info->elf = elf_memory((char *)info->file_copy, size);
    return info->elf != NULL;
}

static Elf_Scn *find_line_tables(Elf *elf)
{
    for (Elf_Scn *scn = elf_nextscn(elf, NULL); scn; scn = elf_nextscn(elf, scn)) {
        GElf_Shdr header;
        if (!gelf_getshdr(scn, &header) || strcmp(section_name(elf, &header), ".debug_line") != 0) {
            continue;
        }
        if ((header.sh_flags & SHF_COMPRESSED) && elf_compress(scn, 0, 0) < 0) {
            return NULL;
        }
        return scn;
    }
    return NULL;
}

static uint32_t load_32(const uint8_t *bytes)
{
    uint32_t value = 0;
    memcpy(&value, bytes, sizeof(value));
    return value;
}

/* No other valid sequence of line opcodes spells this one, so it can be found without decoding. */
static void move_discarded_sequences(uint8_t *program, const uint8_t *end)
{
    static const uint8_t set_address_0[] = {0, 1 + sizeof(uint32_t), DW_LNE_set_address, 0, 0, 0,
                                            0};
    enum {
        TOP_BYTE_OF_NO_CODE = 0xf0
    };
    while ((program = memmem(program, end - program, set_address_0, sizeof(set_address_0)))) {
        program += sizeof(set_address_0);
        program[-1] = TOP_BYTE_OF_NO_CODE;
    }
}

/* libdw merges all the rows of a unit by address, after which those of discarded functions cannot
 * be told from the rest. So it gets a copy of the tables in which they lie out of the way. */
static void hide_discarded_lines(struct debug_info *info)
{
    /* Which of the section's two views libdw reads depends on its release. */
    Elf_Scn *section = find_line_tables(info->elf);
    Elf_Data *data = elf_getdata(section, NULL);
    Elf_Data *raw = elf_rawdata(section, NULL);
    if (!raw || !data || !data->d_buf || data->d_size == 0) {
        return;
    }
    info->lines_copy = malloc(data->d_size);
    if (!info->lines_copy) {
        return;
    }
    data->d_buf = memcpy(info->lines_copy, data->d_buf, data->d_size);
    raw->d_buf = info->lines_copy;
    uint8_t *table = info->lines_copy;
    for (size_t left = data->d_size; left >= HEADER_LENGTH_OFFSET_V5 + sizeof(uint32_t);) {
        uint64_t size = sizeof(uint32_t) + (uint64_t)load_32(table);
        uint16_t version = (uint16_t)load_32(table + sizeof(uint32_t));
        size_t offset = version >= DWARF_V5 ? HEADER_LENGTH_OFFSET_V5 : HEADER_LENGTH_OFFSET;
        uint64_t program = offset + sizeof(uint32_t) + (uint64_t)load_32(table + offset);
        if (size > left || program > size) {
            return;
        }
        move_discarded_sequences(table + program, table + size);
        table += size;
        left -= size;
    }
}

struct debug_info *debug_info_open(const uint8_t *bytes, size_t size)
{
    struct debug_info *info = calloc(1, sizeof(*info));
    if (!info) {
        return NULL;
    }
    if (open_elf(info, bytes, size)) {
        hide_discarded_lines(info);
        info->dwarf = dwarf_begin_elf(info->elf, DWARF_C_READ, NULL);
    }
    if (!info->dwarf) {
        debug_info_close(info);
        return NULL;
    }
    return info;
}

void debug_info_close(struct debug_info *info)
{
    if (info) {
        dwarf_end(info->dwarf);
        elf_end(info->elf);
        free(info->lines_copy);
        free(info->file_copy);
        free(info);
    }
}

static bool covers(Dwarf_Die *die, uint32_t address)
{
    Dwarf_Addr base = 0;
    Dwarf_Addr start = 0;
    Dwarf_Addr end = 0;
    for (ptrdiff_t next = 0; (next = dwarf_ranges(die, next, &base, &start, &end)) > 0;) {
        if (start > LAST_DISCARDED_ADDRESS && start <= address && address < end) {
            return true;
        }
    }
    return false;
}

/* An inlined or out-of-line instance leaves its name to the entry that it stems from. */
static const char *function_name(Dwarf_Die die)
{
    for (unsigned hops = 0; hops < MAX_ORIGIN_HOPS; hops++) {
        Dwarf_Attribute attribute;
        if (dwarf_attr(&die, DW_AT_name, &attribute)) {
            return dwarf_formstring(&attribute);
        }
        bool has_origin = dwarf_attr(&die, DW_AT_abstract_origin, &attribute) ||
                          dwarf_attr(&die, DW_AT_specification, &attribute);
        if (!has_origin || !dwarf_formref_die(&attribute, &die)) {
            break;
        }
    }
    return NULL;
}

/* The innermost function below `scope` that covers `address`, or NULL. */
/* NOLINTNEXTLINE(misc-no-recursion): bounded by MAX_NESTING */
static const char *find_function(Dwarf_Die *scope, uint32_t address, unsigned depth)
{
    Dwarf_Die die;
    if (depth == MAX_NESTING || dwarf_child(scope, &die) != 0) {
        return NULL;
    }
    do {
        const char *name = NULL;
        switch (dwarf_tag(&die)) {
        case DW_TAG_subprogram:
        case DW_TAG_inlined_subroutine:
            if (covers(&die, address)) {
                name = find_function(&die, address, depth + 1);
                return name ? name : function_name(die);
            }
            break;
        case DW_TAG_lexical_block:
        case DW_TAG_namespace:
        case DW_TAG_module:
        case DW_TAG_class_type:
        case DW_TAG_structure_type:
            name = find_function(&die, address, depth + 1);
            break;
        default:
            break;
        }
        if (name) {
            return name;
        }
    } while (dwarf_siblingof(&die, &die) == 0);
    return NULL;
}

static void find_line(Dwarf_Die *unit, uint32_t address, struct source_location *location)
{
    Dwarf_Line *row = dwarf_getsrc_die(unit, address);
    int line = 0;
    if (row && dwarf_lineno(row, &line) == 0) {
        location->file = dwarf_linesrc(row, NULL, NULL);
        location->line = location->file && line > 0 ? line : 0;
    }
}

void debug_info_locate(struct debug_info *info, uint32_t address, struct source_location *location)
{
    /* Not every compiler writes .debug_aranges, so the units themselves are asked. */
    Dwarf_CU *unit = NULL;
    Dwarf_Die die;
    while (dwarf_get_units(info->dwarf, unit, &unit, NULL, NULL, &die, NULL) == 0) {
        if (!die.addr || !covers(&die, address)) {
            continue;
        }
        location->function = find_function(&die, address, 0);
        find_line(&die, address, location);
        if (location->function || location->file) {
            return;
        }
    }
}
