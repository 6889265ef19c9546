/* Memories as copy-on-write pages, with their hashes and the marks on translated code. */
#include "sim/core/memory.h"

#include "sim/core/hash.h"
#include "sim/core/internal.h"
#include "sim/core/space.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

enum {
    MARKED_BYTES = 2, /* what one code mark stands for */
    CODE_MARK_BYTES = MEMORY_PAGE_BYTES / MARKED_BYTES / 8,
    STRETCH_BYTES = 64 * MARKED_BYTES, /* what a word of marks stands for */
};

/* The part of a range that lies in one page. */
struct span {
    uint32_t page;
    uint32_t start;
    uint32_t size;
};

static struct span first_span(uint32_t offset, size_t size)
{
    uint32_t start = offset % MEMORY_PAGE_BYTES;
    return (struct span){offset / MEMORY_PAGE_BYTES, start,
                         (uint32_t)min_u64(size, MEMORY_PAGE_BYTES - start)};
}

static bool holds(const struct memory *memory, uint32_t offset, size_t size)
{
    return offset <= memory->config->size && size <= memory->config->size - offset;
}

static void note_regions(struct machine *m, uint32_t base, uint32_t size)
{
    uint32_t last = (base + (size - 1)) >> REGION_SHIFT;
    for (uint32_t region = base >> REGION_SHIFT; region <= last; region++) {
        bitset_put(m->memory_regions, region, true);
    }
}

bool memory_init(struct memory *memory, struct machine *m, const struct memory_config *config)
{
    uint32_t page_count = (config->size + MEMORY_PAGE_BYTES - 1) / MEMORY_PAGE_BYTES;
    *memory = (struct memory){
        .config = config,
        .machine = m,
        .pages = calloc(page_count, sizeof(struct memory_page)),
        .page_count = page_count,
        .open_pages = calloc(BITSET_WORDS(page_count), sizeof(uint64_t)),
        .changed_pages = calloc(BITSET_WORDS(page_count), sizeof(uint64_t)),
        .unsummed_pages = calloc(BITSET_WORDS(page_count), sizeof(uint64_t)),
    };
    if (memory->pages == NULL || memory->open_pages == NULL || memory->changed_pages == NULL ||
        memory->unsummed_pages == NULL) {
        return false;
    }
    if (config->kind == MEMORY_OFF_CHIP) {
        memory->home = malloc(config->size);
        return memory->home != NULL;
    }
    memory->home = m->space + SPACE_GUEST_OFFSET + config->base;
    note_regions(m, config->base, config->size);
    if (config->has_alias) {
        note_regions(m, config->alias, config->size);
    }
    memory_borrow(memory, 0, config->contents, config->contents_size);
    return true;
}

void memory_release(struct memory *memory)
{
    for (uint32_t i = 0; memory->marked_pages > 0 && i < memory->page_count; i++) {
        free(memory->pages[i].code_marks);
    }
    if (memory->config != NULL && memory->config->kind == MEMORY_OFF_CHIP) {
        free(memory->home);
    }
    free(memory->pages);
    free(memory->covered);
    free(memory->open_pages);
    free(memory->changed_pages);
    free(memory->unsummed_pages);
    *memory = (struct memory){0};
}

void memory_remap(struct machine *m, uint32_t base)
{
    if (m->state->remap_base != base) {
        m->state->remap_base = base;
        memory_clear_code_marks(m);
        m->chip->cpu->code_changed(m);
    }
}

/* What the boot flash's alias shows at `offset`, or NULL. */
static struct memory *remapped_memory(struct machine *m, uint32_t offset)
{
    for (unsigned i = 0; i < m->chip->memory_count; i++) {
        const struct memory_config *config = &m->chip->memories[i];
        if (config->base == m->state->remap_base && offset < config->size) {
            return &m->memories[i];
        }
    }
    return NULL;
}

struct memory *memory_find(struct machine *m, uint32_t address, uint32_t *offset)
{
    /* The CPU asks about every access to a peripheral. */
    if (!bitset_has(m->memory_regions, address >> REGION_SHIFT)) {
        return NULL;
    }
    for (unsigned i = 0; i < m->chip->memory_count; i++) {
        const struct memory_config *config = &m->chip->memories[i];
        if (address - config->base < config->size) {
            *offset = address - config->base;
            return &m->memories[i];
        }
        if (config->has_alias && address - config->alias < config->size) {
            *offset = address - config->alias;
            return i == 0 && m->state->remap_base != 0 ? remapped_memory(m, *offset)
                                                       : &m->memories[i];
        }
    }
    return NULL;
}

uint32_t memory_page_size(const struct memory *memory, uint32_t page)
{
    return (uint32_t)min_u64(MEMORY_PAGE_BYTES, memory->config->size - page * MEMORY_PAGE_BYTES);
}

/* Throughout, a NULL `source` stands for blank bytes. */
static void copy_or_blank(const struct memory *memory, uint8_t *target, const uint8_t *source,
                          size_t size)
{
    if (source != NULL) {
        memmove(target, source, size);
    } else {
        memset(target, memory->config->blank, size);
    }
}

void memory_read(const struct memory *memory, uint32_t offset, void *bytes, size_t size)
{
    assert(holds(memory, offset, size));
    for (size_t done = 0; done < size;) {
        struct span span = first_span(offset + done, size - done);
        const uint8_t *page = memory->pages[span.page].bytes;
        copy_or_blank(memory, (uint8_t *)bytes + done, page != NULL ? page + span.start : NULL,
                      span.size);
        done += span.size;
    }
}

bool memory_read_word(struct machine *m, uint32_t address, uint32_t *value)
{
    uint32_t offset = 0;
    const struct memory *memory = memory_find(m, address, &offset);
    if (memory == NULL || !holds(memory, offset, sizeof(*value))) {
        return false;
    }
    const uint8_t *page = memory->pages[offset / MEMORY_PAGE_BYTES].bytes;
    if (page != NULL && offset % sizeof(*value) == 0) {
        memcpy(value, page + offset % MEMORY_PAGE_BYTES, sizeof(*value));
    } else {
        memory_read(memory, offset, value, sizeof(*value));
    }
    return true;
}

uint8_t *memory_own_page(struct memory *memory, uint32_t page)
{
    struct memory_page *entry = &memory->pages[page];
    uint8_t *home = memory->home + (size_t)page * MEMORY_PAGE_BYTES;
    if (!entry->own) {
        copy_or_blank(memory, home, entry->bytes, memory_page_size(memory, page));
        entry->bytes = home;
        entry->own = true;
    }
    return home;
}

void memory_note_change(struct memory *memory, uint32_t page)
{
    memory->pages[page].hashed = false;
    bitset_put(memory->changed_pages, page, true);
    bitset_put(memory->unsummed_pages, page, true);
}

static bool is_marked(const struct memory_page *page, uint32_t byte)
{
    uint32_t mark = byte / MARKED_BYTES;
    return (page->code_marks[mark / 8] >> (mark % 8)) & 1;
}

static bool changes_marked_byte(const struct memory *memory, struct span span,
                                const uint8_t *source)
{
    const struct memory_page *page = &memory->pages[span.page];
    uint8_t blank = memory->config->blank;
    for (uint32_t i = 0; i < span.size; i++) {
        uint8_t old_byte = page->bytes != NULL ? page->bytes[span.start + i] : blank;
        uint8_t new_byte = source != NULL ? source[i] : blank;
        if (old_byte != new_byte && is_marked(page, span.start + i)) {
            return true;
        }
    }
    return false;
}

/* Looks closely only at the stretches that have marks and differ. */
static bool changes_code(const struct memory *memory, struct span span, const uint8_t *source)
{
    const struct memory_page *page = &memory->pages[span.page];
    for (uint32_t done = 0; page->code_marks != NULL && done < span.size;) {
        uint32_t start = span.start + done;
        uint32_t size = (uint32_t)min_u64(span.size - done, STRETCH_BYTES - start % STRETCH_BYTES);
        const uint8_t *part = source != NULL ? source + done : NULL;
        uint64_t marks = 0;
        memcpy(&marks, page->code_marks + start / STRETCH_BYTES * sizeof(marks), sizeof(marks));
        if (marks != 0 &&
            (part == NULL || page->bytes == NULL || memcmp(page->bytes + start, part, size) != 0) &&
            changes_marked_byte(memory, (struct span){span.page, start, size}, part)) {
            return true;
        }
        done += size;
    }
    return false;
}

static void replace_span(struct memory *memory, struct span span, const uint8_t *source,
                         bool may_borrow)
{
    struct memory_page *page = &memory->pages[span.page];
    if (source == NULL && page->bytes == NULL) {
        return;
    }
    memory_note_change(memory, span.page);
    if (may_borrow && span.size == memory_page_size(memory, span.page)) {
        space_close_page(memory, span.page, PAGE_OPEN_AT_ALL);
        page->bytes = source;
        page->own = false;
    } else {
        copy_or_blank(memory, memory_own_page(memory, span.page) + span.start, source, span.size);
    }
}

static void replace(struct memory *memory, uint32_t offset, const uint8_t *bytes, size_t size,
                    bool may_borrow)
{
    assert(holds(memory, offset, size));
    bool code_changed = false;
    for (size_t done = 0; done < size;) {
        struct span span = first_span(offset + done, size - done);
        const uint8_t *source = bytes != NULL ? bytes + done : NULL;
        code_changed = code_changed || changes_code(memory, span, source);
        replace_span(memory, span, source, may_borrow);
        done += span.size;
    }
    if (code_changed) {
        memory_clear_code_marks(memory->machine);
        memory->machine->chip->cpu->code_changed(memory->machine);
    }
}

void memory_write(struct memory *memory, uint32_t offset, const void *bytes, size_t size)
{
    replace(memory, offset, bytes, size, false);
}

void memory_erase(struct memory *memory, uint32_t offset, size_t size)
{
    replace(memory, offset, NULL, size, true);
}

void memory_borrow(struct memory *memory, uint32_t offset, const void *bytes, size_t size)
{
    replace(memory, offset, bytes, size, true);
}

void memory_set_factory_contents(struct memory *memory)
{
    memory_erase(memory, 0, memory->config->size);
    memory_borrow(memory, 0, memory->config->contents, memory->config->contents_size);
}

bool memory_page_is_blank(const struct memory *memory, uint32_t page)
{
    const uint8_t *bytes = memory->pages[page].bytes;
    return bytes == NULL || (bytes[0] == memory->config->blank &&
                             memcmp(bytes, bytes + 1, memory_page_size(memory, page) - 1) == 0);
}

uint64_t memory_page_hash(struct memory *memory, uint32_t page)
{
    struct memory_page *entry = &memory->pages[page];
    if (!entry->hashed) {
        entry->hash = memory_page_is_blank(memory, page)
                          ? 0
                          : hash_bytes(entry->bytes, memory_page_size(memory, page));
        /* The CPU writes to an open page without telling anyone. */
        entry->hashed = (entry->open & PAGE_OPEN_FOR_WRITING) == 0;
    }
    return entry->hash;
}

uint64_t memory_hash(struct memory *memory)
{
    BITSET_FOR_EACH (page, memory->unsummed_pages, memory->page_count) {
        struct memory_page *entry = &memory->pages[page];
        const uint64_t placed[] = {page, memory_page_hash(memory, page)};
        memory->hash_sum -= entry->summand;
        entry->summand = placed[1] != 0 ? XXH3_64bits(placed, sizeof(placed)) : 0;
        memory->hash_sum += entry->summand;
        bitset_put(memory->unsummed_pages, page, !entry->hashed);
    }
    return memory->hash_sum;
}

static bool mark_span(struct memory *memory, struct span span)
{
    struct memory_page *page = &memory->pages[span.page];
    if (page->code_marks == NULL) {
        page->code_marks = calloc(1, CODE_MARK_BYTES);
        if (page->code_marks == NULL) {
            return false;
        }
        memory->marked_pages++;
    }
    uint32_t last = (span.start + span.size - 1) / MARKED_BYTES;
    for (uint32_t mark = span.start / MARKED_BYTES; mark <= last; mark++) {
        page->code_marks[mark / 8] |= (uint8_t)(1U << (mark % 8));
    }
    /* The next store opens the page again, but for the granules that have marks. */
    space_close_page(memory, span.page, PAGE_OPEN_FOR_WRITING);
    return true;
}

bool memory_mark_code(struct memory *memory, uint32_t offset, size_t size)
{
    assert(holds(memory, offset, size));
    for (size_t done = 0; done < size;) {
        struct span span = first_span(offset + done, size - done);
        if (!mark_span(memory, span)) {
            return false;
        }
        done += span.size;
    }
    return true;
}

void memory_clear_code_marks(struct machine *m)
{
    for (unsigned i = 0; i < m->chip->memory_count; i++) {
        struct memory *memory = &m->memories[i];
        for (uint32_t page = 0; memory->marked_pages > 0; page++) {
            if (memory->pages[page].code_marks != NULL) {
                free(memory->pages[page].code_marks);
                memory->pages[page].code_marks = NULL;
                memory->marked_pages--;
                /* So that it opens whole next time. */
                space_close_page(memory, page, PAGE_OPEN_FOR_WRITING);
            }
        }
    }
}
