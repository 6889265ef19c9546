/*
 * RAM and flash, as copy-on-write pages. A page starts blank and costs nothing; or it borrows its
 * bytes from an image or a snapshot, which sessions share; or, once written, it is the machine's
 * own and lies at its guest address in the address space (space.h).
 */
#pragma once

#include "sim/core/board.h"

struct device;
struct machine;

enum {
    MEMORY_PAGE_BYTES = 4096
};

struct memory_page {
    const uint8_t *bytes; /* the contents, wherever they are; NULL while blank */
    uint8_t *code_marks;  /* a bit for each halfword that the CPU has translated, or NULL */
    uint64_t hash;        /* 0 for blank contents */
    uint64_t summand;     /* what it has added to `hash_sum` */
    bool hashed;          /* `hash` is up to date */
    bool own;
    uint8_t open; /* a bit for each kind of direct access that the page is open to */
};

struct memory {
    const struct memory_config *config;
    struct machine *machine;
    struct device *controller;
    uint8_t *home; /* where its own pages lie */
    struct memory_page *pages;
    uint32_t page_count;
    uint32_t marked_pages;    /* how many have code marks */
    uint64_t *open_pages;     /* a bit for each page that is open at all */
    uint64_t *changed_pages;  /* and for each that may have changed: a rewind clears these */
    uint64_t *unsummed_pages; /* and for each whose `summand` may be out of date */
    uint64_t hash_sum;
    uint64_t *covered;     /* a bit for each halfword at which an instruction has run, or NULL */
    uint8_t prepared_maps; /* a bit for each access map whose entries have been made writable */
};

bool memory_init(struct memory *memory, struct machine *m, const struct memory_config *config);
void memory_release(struct memory *memory);

/* The memory that holds `address`, directly or through its alias, or NULL. */
struct memory *memory_find(struct machine *m, uint32_t address, uint32_t *offset);

/* Makes the boot flash's alias show the memory that starts at `base` instead; 0 undoes that. */
void memory_remap(struct machine *m, uint32_t base);

/* Whether a store goes straight in, with no controller to judge it. */
static inline bool memory_takes_stores(const struct memory *memory)
{
    return memory->config->kind == MEMORY_RAM && memory->controller == NULL;
}

/* Reads the word at `address`. Returns false if no memory holds all of it. */
bool memory_read_word(struct machine *m, uint32_t address, uint32_t *value);

/* These four take a range inside the memory, and ignore its kind. NULL `bytes` are blank ones. */
void memory_read(const struct memory *memory, uint32_t offset, void *bytes, size_t size);
void memory_write(struct memory *memory, uint32_t offset, const void *bytes, size_t size);
/* Makes the range blank. */
void memory_erase(struct memory *memory, uint32_t offset, size_t size);
/* As memory_write, but whole pages are borrowed: `bytes` must stay valid and unchanged until the
 * machine is destroyed or restored. */
void memory_borrow(struct memory *memory, uint32_t offset, const void *bytes, size_t size);

/* Gives the memory its factory contents. */
void memory_set_factory_contents(struct memory *memory);

/* A hash of the contents alone. It costs only the pages that may have changed since the last call:
 * those that were written, and those that are open for writing. */
uint64_t memory_hash(struct memory *memory);

/* Notes that the CPU has translated a range. Changing a marked byte clears every mark of the
 * machine and calls the CPU's `code_changed`. Returns false if out of memory. */
bool memory_mark_code(struct memory *memory, uint32_t offset, size_t size);
void memory_clear_code_marks(struct machine *m);
