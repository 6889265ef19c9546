/*
 * The address space and its access maps. Compiled code trusts the maps, so an entry never reaches
 * a byte that is not in an open page of the same memory.
 *
 * Only what a chip needs is writable: a stray host access then faults, strict overcommit counts
 * little, and no mapping is large enough for the kernel to back it with huge pages.
 */
#include "sim/core/space.h"

#include "sim/core/internal.h"
#include "sim/core/rtt.h"

#include <sys/mman.h>

#define SPACE_BYTES ((size_t)SPACE_SCRATCH_BYTES + SPACE_GUEST_OFFSET + (UINT64_C(1) << 32))

enum {
    LARGEST_HOST_PAGE_BYTES = 64 * KIB,
    ENTRY_BYTES = 2, /* the reach for reading, then for writing */
    MAX_REACH = UINT8_MAX,
    GRANULES_PER_PAGE = MEMORY_PAGE_BYTES / SPACE_GRANULE_BYTES,
    GRANULES_IN_REACH = MAX_REACH / SPACE_GRANULE_BYTES,
};

_Static_assert(sizeof(void *) == 8, "the guest's 4 GiB need a 64-bit host");
_Static_assert(SPACE_MAP_COUNT <= 4, "memory_page.open has two bits for each map");

static bool protect(uint8_t *base, size_t offset, size_t size, int protection)
{
    const size_t page = LARGEST_HOST_PAGE_BYTES;
    size_t first = offset / page * page;
    size_t end = (offset + size + page - 1) / page * page;
    return mprotect(base + first, end - first, protection) == 0;
}

uint8_t *space_create(const struct chip *chip)
{
    uint8_t *start =
        mmap(NULL, SPACE_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (start == MAP_FAILED) {
        return NULL;
    }
    uint8_t *base = start + SPACE_SCRATCH_BYTES;
    bool made =
        protect(start, 0, SPACE_SCRATCH_BYTES + SPACE_ARENA_BYTES, PROT_READ | PROT_WRITE) &&
        protect(base, SPACE_ARENA_BYTES, SPACE_GUEST_OFFSET - SPACE_ARENA_BYTES, PROT_READ);
    for (unsigned i = 0; made && i < chip->memory_count; i++) {
        const struct memory_config *config = &chip->memories[i];
        made = protect(base, (size_t)SPACE_GUEST_OFFSET + config->base, config->size,
                       PROT_READ | PROT_WRITE);
    }
    if (!made) {
        space_destroy(base);
        return NULL;
    }
    return base;
}

void space_destroy(uint8_t *base)
{
    if (base != NULL) {
        munmap(base - SPACE_SCRATCH_BYTES, SPACE_BYTES);
    }
}

/* One kind of direct access to one memory. Granules are counted from the memory's start. */
struct view {
    struct memory *memory;
    unsigned map;
    bool write;
};

static unsigned open_bit(struct view view)
{
    return 1U << (view.map * 2 + view.write);
}

static size_t entries_offset(struct view view)
{
    return SPACE_MAPS_OFFSET + (size_t)view.map * SPACE_MAP_BYTES +
           (size_t)(view.memory->config->base / SPACE_GRANULE_BYTES) * ENTRY_BYTES;
}

/* The reach of the first granule of `page`; those of the next granules are ENTRY_BYTES apart. */
static uint8_t *page_entries(struct view view, uint32_t page)
{
    return view.memory->machine->space + entries_offset(view) +
           (size_t)page * GRANULES_PER_PAGE * ENTRY_BYTES + view.write;
}

static bool is_open(struct view view, uint32_t page)
{
    return page < view.memory->page_count && (view.memory->pages[page].open & open_bit(view)) != 0;
}

static unsigned reach_at_start(struct view view, uint32_t page)
{
    return is_open(view, page) ? *page_entries(view, page) : 0;
}

/* The end of the page before `page` reaches into it as far as it now may. */
static void join_previous(struct view view, uint32_t page)
{
    if (page == 0 || !is_open(view, page - 1)) {
        return;
    }
    unsigned reach = reach_at_start(view, page);
    uint8_t *entry = page_entries(view, page);
    for (unsigned i = 0; i < GRANULES_IN_REACH; i++) {
        entry -= ENTRY_BYTES;
        if (*entry == 0) {
            break;
        }
        reach = (unsigned)min_u64(reach + SPACE_GRANULE_BYTES, MAX_REACH);
        *entry = (uint8_t)reach;
    }
}

static bool has_code(const struct memory_page *page, size_t granule)
{
    /* A granule's sixteen marks are two bytes. */
    return page->code_marks != NULL &&
           (page->code_marks[granule * 2] | page->code_marks[granule * 2 + 1]) != 0;
}

static bool is_watched(const struct machine *m, bool write, uint32_t granule_address)
{
    return rtt_watches(m, write, granule_address) ||
           watchpoints_cover(m, write, granule_address, SPACE_GRANULE_BYTES);
}

static void fill_entries(struct view view, uint32_t page)
{
    const struct memory *memory = view.memory;
    const struct machine *m = memory->machine;
    uint32_t page_address = memory->config->base + page * MEMORY_PAGE_BYTES;
    uint32_t page_size = memory_page_size(memory, page);
    uint8_t *entries = page_entries(view, page);
    uint64_t reach = reach_at_start(view, page + 1);
    for (size_t granule = (page_size - 1) / SPACE_GRANULE_BYTES + 1; granule-- > 0;) {
        uint32_t start = (uint32_t)granule * SPACE_GRANULE_BYTES;
        bool allowed = m->chip->cpu->may_access(m, view.map, view.write, page_address + start) &&
                       !is_watched(m, false, page_address + start) &&
                       !(view.write && (has_code(&memory->pages[page], granule) ||
                                        is_watched(m, true, page_address + start)));
        uint64_t size = min_u64(SPACE_GRANULE_BYTES, page_size - start);
        reach = allowed ? min_u64(reach + size, MAX_REACH) : 0;
        entries[granule * ENTRY_BYTES] = (uint8_t)reach;
    }
}

/* Most memories are never opened in most maps, so this waits until one is. */
static bool prepare_map(struct view view)
{
    struct memory *memory = view.memory;
    uint8_t bit = (uint8_t)(1U << view.map);
    size_t size = (size_t)memory->page_count * GRANULES_PER_PAGE * ENTRY_BYTES;
    if ((memory->prepared_maps & bit) == 0 &&
        protect(memory->machine->space, entries_offset(view), size, PROT_READ | PROT_WRITE)) {
        memory->prepared_maps |= bit;
    }
    return (memory->prepared_maps & bit) != 0;
}

void space_open(struct machine *m, unsigned map, bool write, uint32_t address)
{
    uint32_t offset = 0;
    struct memory *memory = memory_find(m, address, &offset);
    if (memory == NULL || address != memory->config->base + offset ||
        (write && !memory_takes_stores(memory))) {
        return;
    }
    struct view view = {memory, map, write};
    uint32_t page = offset / MEMORY_PAGE_BYTES;
    if (is_open(view, page) || !prepare_map(view)) {
        return;
    }
    memory_own_page(memory, page);
    if (write) {
        memory_note_change(memory, page);
    }
    memory->pages[page].open |= (uint8_t)open_bit(view);
    bitset_put(memory->open_pages, page, true);
    run_charge(m, GRANULES_PER_PAGE);
    fill_entries(view, page);
    join_previous(view, page);
}

static void close_view(struct view view, uint32_t page)
{
    uint8_t *entries = page_entries(view, page);
    for (size_t granule = 0; granule < GRANULES_PER_PAGE; granule++) {
        entries[granule * ENTRY_BYTES] = 0;
    }
    view.memory->pages[page].open &= (uint8_t)~open_bit(view);
    join_previous(view, page);
}

void space_close_page(struct memory *memory, uint32_t page, unsigned accesses)
{
    for (unsigned bits = memory->pages[page].open & accesses; bits != 0; bits &= bits - 1) {
        unsigned bit = (unsigned)__builtin_ctz(bits);
        close_view((struct view){memory, bit / 2, bit % 2 != 0}, page);
    }
    bitset_put(memory->open_pages, page, memory->pages[page].open != 0);
}

void space_close(struct machine *m, uint32_t first, uint32_t last)
{
    for (unsigned i = 0; i < m->chip->memory_count; i++) {
        struct memory *memory = &m->memories[i];
        BITSET_FOR_EACH (page, memory->open_pages, memory->page_count) {
            uint32_t start = memory->config->base + page * MEMORY_PAGE_BYTES;
            if (start <= last && start + (MEMORY_PAGE_BYTES - 1) >= first) {
                space_close_page(memory, page, PAGE_OPEN_AT_ALL);
            }
        }
    }
}
