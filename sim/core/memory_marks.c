/* A memory's part in a rewind. A page that is open for writing stays open, and is copied back each
 * time: that costs less than opening it again. */
#include "sim/core/internal.h"

#include <stdlib.h>
#include <string.h>

static void note_if_open(struct memory *memory, uint32_t page)
{
    bitset_put(memory->changed_pages, page,
               (memory->pages[page].open & PAGE_OPEN_FOR_WRITING) != 0);
}

bool memory_take_mark(struct memory *memory, struct marked_memory *marked)
{
    size_t own_pages = 0;
    for (uint32_t page = 0; page < memory->page_count; page++) {
        own_pages += memory->pages[page].own;
    }
    marked->pages = calloc(memory->page_count + 1, sizeof(*marked->pages));
    marked->copies = aligned_alloc(MEMORY_PAGE_BYTES, (own_pages + 1) * MEMORY_PAGE_BYTES);
    if (marked->pages == NULL || marked->copies == NULL) {
        return false;
    }
    uint8_t *copy = marked->copies;
    for (uint32_t page = 0; page < memory->page_count; page++) {
        const struct memory_page *entry = &memory->pages[page];
        marked->pages[page] = entry->bytes;
        if (entry->own) {
            marked->pages[page] = memcpy(copy, entry->bytes, memory_page_size(memory, page));
            copy += MEMORY_PAGE_BYTES;
        }
        note_if_open(memory, page);
    }
    return true;
}

void memory_drop_mark(struct marked_memory *marked)
{
    free(marked->pages);
    free(marked->copies);
}

void memory_rewind(struct memory *memory, const struct marked_memory *marked)
{
    BITSET_FOR_EACH (page, memory->changed_pages, memory->page_count) {
        const uint8_t *bytes = marked->pages[page];
        uint32_t size = memory_page_size(memory, page);
        for (uint32_t done = 0; done < size; done += REWIND_COPY_BYTES) {
            memory_write(memory, page * MEMORY_PAGE_BYTES + done,
                         bytes != NULL ? bytes + done : NULL,
                         min_u64(size - done, REWIND_COPY_BYTES));
        }
        note_if_open(memory, page);
    }
}

static bool is_as_marked(const struct memory *memory, const struct marked_memory *marked,
                         uint32_t page)
{
    const uint8_t *bytes = memory->pages[page].bytes;
    if (marked->pages[page] == NULL) {
        return memory_page_is_blank(memory, page);
    }
    return bytes != NULL && memcmp(bytes, marked->pages[page], memory_page_size(memory, page)) == 0;
}

void memory_close_unchanged(struct memory *memory, const struct marked_memory *marked)
{
    BITSET_FOR_EACH (page, memory->changed_pages, memory->page_count) {
        if (is_as_marked(memory, marked, page)) {
            space_close_page(memory, page, PAGE_OPEN_FOR_WRITING);
            note_if_open(memory, page);
        }
    }
}
