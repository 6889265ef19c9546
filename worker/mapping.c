#include "worker/mapping.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "worker/link.h"

static struct mapping map(int fd, int protection, int flags)
{
    off_t size = lseek(fd, 0, SEEK_END);
    void *bytes = size < 0 ? MAP_FAILED : mmap(NULL, (size_t)size, protection, flags, fd, 0);
    if (bytes == MAP_FAILED) {
        link_fatal("it could not map an image or snapshot: %s", strerror(errno));
    }
    return (struct mapping){bytes, (size_t)size};
}

struct mapping mapping_for_reading(int fd)
{
    /* Older kernels refuse even a read-only MAP_SHARED of a memfd that is sealed for writing. */
    return map(fd, PROT_READ, MAP_PRIVATE);
}

struct mapping mapping_for_writing(int fd)
{
    return map(fd, PROT_READ | PROT_WRITE, MAP_SHARED);
}

void mapping_release(struct mapping *mapping)
{
    if (mapping->bytes != NULL) {
        munmap(mapping->bytes, mapping->size);
    }
    *mapping = (struct mapping){NULL, 0};
}
