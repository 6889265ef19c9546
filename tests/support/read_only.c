/* A copy lies at the very end of its pages, and one page that cannot be touched follows it. */
#include "tests/support/read_only.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "tests/support/test.h"

static size_t page_bytes(void)
{
    return (size_t)sysconf(_SC_PAGESIZE);
}

static size_t whole_pages(size_t size)
{
    return (size + page_bytes() - 1) / page_bytes() * page_bytes();
}

const uint8_t *read_only_copy(const void *bytes, size_t size)
{
    size_t span = whole_pages(size);
    uint8_t *pages = mmap(NULL, span + page_bytes(), PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    assert_true(pages != MAP_FAILED);
    uint8_t *copy = pages + span - size;
    if (size > 0) {
        assert_int_equal(mprotect(pages, span, PROT_READ | PROT_WRITE), 0);
        memcpy(copy, bytes, size);
        assert_int_equal(mprotect(pages, span, PROT_READ), 0);
    }
    return copy;
}

void read_only_free(const uint8_t *copy, size_t size)
{
    size_t span = whole_pages(size);
    assert_int_equal(munmap((void *)(copy + size - span), span + page_bytes()), 0);
}
