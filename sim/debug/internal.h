/* One image's symbols, as the files of sim/debug see them. Each part is made on first use. */
#pragma once

#include <elfutils/libdw.h>

#include "sim/debug/range_index.h"
#include "sim/debug/reader.h"
#include "sim/debug/symbol_set.h"

enum {
    /* An image chooses its names, and a reply must fit in a frame whatever they are. */
    NAME_MAX_BYTES = 1024,
    SCOPE_CACHE_SLOTS = 256,
};

enum debug_section {
    SECTION_FRAME,
    SECTION_LINE,
    SECTION_LINE_STRINGS,
    SECTION_STRINGS,
    DEBUG_SECTION_COUNT,
};

struct debug_info {
    bool tried;
    Elf *elf; /* NULL if its DWARF is not to be read */
    uint8_t *file_copy;
    struct reader sections[DEBUG_SECTION_COUNT];
    Dwarf *dwarf; /* comes and goes: see symbol_set_shrink */
    struct range_index units;
    bool has_all_units; /* and not only those of .debug_aranges */
};

enum {
    DATA_ANSWERS = 32
};

/* Of symbols_find_data_below, which reads the whole table. Every attempt asks the same. */
struct data_answer {
    uint32_t address;
    bool is_found;
    struct data_symbol symbol;
};

struct symbols {
    const uint8_t *bytes;
    size_t size;
    Elf *elf;
    bool is_arm;
    Elf_Data *table; /* NULL if the file is stripped */
    size_t names_section;
    struct range_index code_sections;
    struct range_index code_symbols;
    struct range_index data_symbols;
    struct range_index frame_entries; /* see cfi.c */
    struct debug_info info;
    struct scopes *scope_cache[SCOPE_CACHE_SLOTS];
    struct data_answer data_answers[DATA_ANSWERS]; /* the latest */
    size_t data_questions;
    bool has_sought_main;
    const char *main_file; /* or NULL */
    void *kept_names;      /* a tree for tsearch */
};

/* Among symbols of one name or address, the highest wins. */
enum rank {
    RANK_WEAK,
    RANK_LOCAL,
    RANK_GLOBAL,
    RANK_COUNT,
};

/* A defined symbol of code or data. */
struct symbol {
    const char *name; /* as the table spells it */
    uint32_t address;
    uint32_t size;
    unsigned type;
    unsigned section;
    enum rank rank;
};

/* Reads the next symbol from `*index` on. Returns false at the end of the table. */
bool symbols_next(const struct symbols *symbols, int *index, struct symbol *symbol);

/* The function that holds `address`. One that assembly gave no size ends at the next symbol. */
bool symbols_function_at(struct symbols *symbols, uint32_t address, struct symbol *function);
bool symbols_variable_at(struct symbols *symbols, uint32_t address, struct symbol *variable);
const struct range_index *symbols_data_index(struct symbols *symbols);

/* The section's bytes, of which there are none if it is missing. `address` may be NULL. */
struct reader elf_find_section(Elf *elf, const char *name, uint32_t *address);

/* A copy that lasts as long as the symbols, and is the same for the same text; or NULL. */
const char *symbols_keep(struct symbols *symbols, const char *name);

/* A symbol's name as the source spells it, if that can be told, and otherwise as it is. */
const char *symbols_source_name(struct symbols *symbols, const char *name);

/* The same, and without what GCC appends to statics and copies: "count.0", "send.isra.0". */
void symbol_plain_name(const struct symbol *symbol, char name[NAME_MAX_BYTES]);

/* The image that has code at `address`, or NULL. */
struct symbols *symbol_set_running(struct symbol_set *set, uint32_t address);
/* As symbols_function_at, in that image. */
bool symbol_set_function_at(struct symbol_set *set, uint32_t address, struct symbol *function);

/* No core has instructions at odd addresses. Arm's pointers to code have that bit set, and its
 * assembler lets it into DWARF too. */
static inline uint32_t without_odd_bit(uint64_t address)
{
    return (uint32_t)address & ~1U;
}

/* A linker that discards a function leaves its DWARF behind, at address 0, or at 1 where 0 would
 * end a list. On a chip whose flash starts there, that would pass for the code after the vectors.
 */
static inline bool is_discarded(uint64_t address)
{
    return address <= 1 || address >= UINT32_MAX - 1;
}
