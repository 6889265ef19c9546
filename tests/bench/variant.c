/* Copies of an ELF with their settings filled in. They are files in memory, which a program that
 * the benchmark starts can open by the same path. */
#include "tests/bench/bench.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static uint8_t *find_settings(const struct buffer *elf)
{
    uint8_t *mark = memmem(elf->bytes, elf->size, SETTINGS_MARK, sizeof SETTINGS_MARK);
    return mark != NULL && mark + sizeof(struct settings) <= elf->bytes + elf->size ? mark : NULL;
}

bool bench_has_settings(const char *path)
{
    struct buffer elf = buffer_from_file(path);
    bool found = find_settings(&elf) != NULL;
    buffer_free(&elf);
    return found;
}

struct variant bench_make_variant(const char *path, struct settings settings)
{
    struct buffer elf = buffer_from_file(path);
    uint8_t *block = find_settings(&elf);
    if (block == NULL) {
        bench_fail("%s has no settings", path);
    }
    memcpy(settings.mark, SETTINGS_MARK, sizeof settings.mark);
    memcpy(block, &settings, sizeof settings);
    struct variant variant = {.descriptor = memfd_create("variant", 0)};
    if (variant.descriptor < 0 ||
        write(variant.descriptor, elf.bytes, elf.size) != (ssize_t)elf.size) {
        bench_fail("cannot copy %s: %s", path, strerror(errno));
    }
    snprintf(variant.path, sizeof variant.path, "/proc/self/fd/%d", variant.descriptor);
    buffer_free(&elf);
    return variant;
}

void bench_free_variant(struct variant *variant)
{
    close(variant->descriptor);
}

struct mcufarm_id bench_upload_variant(const struct bench *bench, const char *path,
                                       struct settings settings)
{
    struct variant variant = bench_make_variant(path, settings);
    struct mcufarm_id image = bench_upload(bench, variant.path);
    bench_free_variant(&variant);
    return image;
}
