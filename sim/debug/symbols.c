/* An ELF's sections and symbol table. */
#include <gelf.h>
#include <search.h>
#include <stdio.h>
#include <stdlib.h>

#include "sim/debug/debug_info.h"
#include "sim/debug/demangle.h"

enum {
    THUMB_BIT = 1,
    /* An index holds a symbol's merit above its number, which is inverted so that the first wins.
     */
    NUMBER_BITS = 24,
    NUMBER_MASK = (1 << NUMBER_BITS) - 1,
};

static void read_sections(struct symbols *symbols)
{
    for (Elf_Scn *scn = elf_nextscn(symbols->elf, NULL); scn;
         scn = elf_nextscn(symbols->elf, scn)) {
        GElf_Shdr header;
        if (!gelf_getshdr(scn, &header)) {
            continue;
        }
        if (header.sh_type == SHT_SYMTAB && !symbols->table) {
            symbols->table = elf_getdata(scn, NULL);
            symbols->names_section = header.sh_link;
        } else if (header.sh_flags & SHF_EXECINSTR) {
            range_index_add(&symbols->code_sections,
                            (struct range){header.sh_addr, header.sh_size, elf_ndxscn(scn)});
        }
    }
    range_index_finish(&symbols->code_sections);
}

struct symbols *symbols_open(const uint8_t *bytes, size_t size)
{
    if (size < sizeof(Elf32_Ehdr) || memcmp(bytes, ELFMAG, SELFMAG) != 0) {
        return NULL;
    }
    struct symbols *symbols = calloc(1, sizeof(*symbols));
    if (!symbols) {
        return NULL;
    }
    elf_version(EV_CURRENT);
    /* libelf writes to the bytes only when asked to change the file. */
    symbols->elf = elf_memory((char *)bytes, size);
    GElf_Ehdr header;
    if (!symbols->elf || !gelf_getehdr(symbols->elf, &header)) {
        symbols_close(symbols);
        return NULL;
    }
    symbols->bytes = bytes;
    symbols->size = size;
    symbols->is_arm = header.e_machine == EM_ARM;
    read_sections(symbols);
    return symbols;
}

void symbols_close(struct symbols *symbols)
{
    if (!symbols) {
        return;
    }
    for (unsigned i = 0; i < SCOPE_CACHE_SLOTS; i++) {
        free(symbols->scope_cache[i]);
    }
    tdestroy(symbols->kept_names, free);
    debug_info_close(&symbols->info);
    range_index_free(&symbols->code_sections);
    range_index_free(&symbols->code_symbols);
    range_index_free(&symbols->data_symbols);
    range_index_free(&symbols->frame_entries);
    elf_end(symbols->elf);
    free(symbols);
}

/* A default handler has a weak alias for every interrupt, and its own name says the most. */
static enum rank rank_of(unsigned binding)
{
    if (binding == STB_WEAK) {
        return RANK_WEAK;
    }
    return binding == STB_GLOBAL ? RANK_GLOBAL : RANK_LOCAL;
}

bool symbols_next(const struct symbols *symbols, int *index, struct symbol *symbol)
{
    GElf_Sym entry;
    while (symbols->table && gelf_getsym(symbols->table, (*index)++, &entry)) {
        unsigned type = GELF_ST_TYPE(entry.st_info);
        if (entry.st_shndx == SHN_UNDEF ||
            (type != STT_FUNC && type != STT_OBJECT && type != STT_NOTYPE)) {
            continue;
        }
        /* Names like "$t" and "$d" only mark where code and data alternate. */
        const char *name = elf_strptr(symbols->elf, symbols->names_section, entry.st_name);
        if (!name || name[0] == '\0' || name[0] == '$' ||
            strnlen(name, NAME_MAX_BYTES) == NAME_MAX_BYTES) {
            continue;
        }
        bool is_thumb = symbols->is_arm && type == STT_FUNC;
        *symbol = (struct symbol){
            .name = name,
            .address = is_thumb ? entry.st_value & ~THUMB_BIT : entry.st_value,
            .size = entry.st_size,
            .type = type,
            .section = entry.st_shndx,
            .rank = rank_of(GELF_ST_BIND(entry.st_info)),
        };
        return true;
    }
    return false;
}

static const struct range *code_section_at(const struct symbols *symbols, uint32_t address)
{
    return range_index_find(&symbols->code_sections, address);
}

bool symbols_hold_code(struct symbols *symbols, uint32_t address)
{
    return code_section_at(symbols, address) != NULL;
}

/* At one address, a function says more than a mere label, such as a linker script's. A label that
 * has a size is a function whose assembly did not say so. */
static void index_symbol(struct range_index *index, const struct symbol *symbol, int number)
{
    unsigned kind = symbol->size != 0 && symbol->type == STT_NOTYPE ? STT_FUNC : symbol->type;
    uint32_t merit = kind * RANK_COUNT + symbol->rank;
    uint32_t value = merit << NUMBER_BITS | (~(uint32_t)number & NUMBER_MASK);
    range_index_add(index, (struct range){symbol->address, symbol->size, value});
}

static bool read_indexed(const struct symbols *symbols, const struct range *range,
                         struct symbol *symbol)
{
    int number = range ? (int)(~range->value & NUMBER_MASK) : 0;
    return range && symbols_next(symbols, &number, symbol);
}

static const struct range_index *code_symbols(struct symbols *symbols)
{
    if (!symbols->code_symbols.is_built) {
        struct symbol symbol;
        for (int next = 0; symbols_next(symbols, &next, &symbol);) {
            const struct range *section = code_section_at(symbols, symbol.address);
            if (symbol.type == STT_FUNC || (section && section->value == symbol.section)) {
                index_symbol(&symbols->code_symbols, &symbol, next - 1);
            }
        }
        range_index_finish(&symbols->code_symbols);
    }
    return &symbols->code_symbols;
}

bool symbols_function_at(struct symbols *symbols, uint32_t address, struct symbol *function)
{
    const struct range_index *index = code_symbols(symbols);
    if (read_indexed(symbols, range_index_find(index, address), function) &&
        function->type != STT_OBJECT) {
        return true;
    }
    const struct range *last = range_index_below(index, address);
    const struct range *section = code_section_at(symbols, address);
    if (!section || !read_indexed(symbols, last, function) || function->size != 0 ||
        function->type == STT_OBJECT || function->section != section->value) {
        return false;
    }
    function->size = section->start + section->size - function->address;
    if (last + 1 < index->ranges + index->count) {
        function->size = min_u64(function->size, last[1].start - function->address);
    }
    return true;
}

const struct range_index *symbols_data_index(struct symbols *symbols)
{
    if (!symbols->data_symbols.is_built) {
        struct symbol symbol;
        for (int next = 0; symbols_next(symbols, &next, &symbol);) {
            if (symbol.type == STT_OBJECT && symbol.size != 0) {
                index_symbol(&symbols->data_symbols, &symbol, next - 1);
            }
        }
        range_index_finish(&symbols->data_symbols);
    }
    return &symbols->data_symbols;
}

bool symbols_variable_at(struct symbols *symbols, uint32_t address, struct symbol *variable)
{
    return read_indexed(symbols, range_index_find(symbols_data_index(symbols), address), variable);
}

static int compare_names(const void *first, const void *second)
{
    return strcmp(first, second);
}

const char *symbols_keep(struct symbols *symbols, const char *name)
{
    const char *const *known = tfind(name, &symbols->kept_names, compare_names);
    if (known) {
        return *known;
    }
    char *copy = strdup(name);
    if (copy && !tsearch(copy, &symbols->kept_names, compare_names)) {
        free(copy);
        return NULL;
    }
    return copy;
}

const char *symbols_source_name(struct symbols *symbols, const char *name)
{
    char plain[NAME_MAX_BYTES];
    const char *kept = demangle(name, plain, sizeof(plain)) ? symbols_keep(symbols, plain) : NULL;
    return kept ? kept : name;
}

void symbol_plain_name(const struct symbol *symbol, char name[NAME_MAX_BYTES])
{
    if (!demangle(symbol->name, name, NAME_MAX_BYTES)) {
        snprintf(name, NAME_MAX_BYTES, "%.*s", (int)strcspn(symbol->name, "."), symbol->name);
    }
}

bool symbols_find(struct symbols *symbols, const char *name, uint32_t *address, uint32_t *size)
{
    struct symbol best = {0};
    struct symbol symbol;
    for (int index = 0; symbols_next(symbols, &index, &symbol);) {
        if (strcmp(symbol.name, name) == 0 && (!best.name || symbol.rank > best.rank)) {
            best = symbol;
        }
    }
    if (!best.name) {
        return false;
    }
    *address = best.address;
    *size = best.size;
    return true;
}

static bool seek_data_below(struct symbols *symbols, uint32_t address, struct data_symbol *found)
{
    uint64_t best_end = 0;
    struct symbol symbol;
    for (int index = 0; symbols_next(symbols, &index, &symbol);) {
        uint64_t end = (uint64_t)symbol.address + symbol.size;
        if (symbol.type == STT_OBJECT && symbol.size != 0 && symbol.address <= address &&
            end > best_end) {
            best_end = end;
            *found = (struct data_symbol){symbol.name, symbol.address, symbol.size};
        }
    }
    return best_end != 0;
}

bool symbols_find_data_below(struct symbols *symbols, uint32_t address, struct data_symbol *found)
{
    struct data_answer *answer = NULL;
    for (unsigned i = 0; i < min_u64(symbols->data_questions, DATA_ANSWERS); i++) {
        answer = symbols->data_answers[i].address == address ? &symbols->data_answers[i] : answer;
    }
    if (answer == NULL) {
        answer = &symbols->data_answers[symbols->data_questions++ % DATA_ANSWERS];
        answer->address = address;
        answer->is_found = seek_data_below(symbols, address, &answer->symbol);
    }
    if (answer->is_found) {
        *found = answer->symbol;
    }
    return answer->is_found;
}
