/* Loads images: tells their formats apart, programs the chip and powers it on. */
#include "sim/image/image.h"

#include <string.h>

#include "sim/core/machine.h"
#include "sim/image/boot.h"
#include "sim/image/format.h"

static const struct image_format *const formats[] = {&image_format_elf, &image_format_hex};

/* Files that get mistaken for an image, by how they begin. */
static const struct {
    const char *magic;
    const char *description;
} other_files[] = {
    {"!<arch>\n", "a static library"},
    {"MZ", "a Windows program"},
    {"\xcf\xfa\xed\xfe", "a macOS program"},
    {"PK\x03\x04", "a ZIP archive"},
    {"\x1f\x8b", "a gzip file"},
    {"UF2\n", "a UF2 file"},
    {"S0", "an S-record file"},
    {"version https://git-lfs", "a Git LFS pointer"},
};

static bool refuse_unknown(const struct image *image, struct sim_error *error)
{
    const char *description = "a file of unknown format";
    for (size_t i = 0; i < COUNT_OF(other_files); i++) {
        size_t length = strlen(other_files[i].magic);
        if (image->size >= length && memcmp(image->bytes, other_files[i].magic, length) == 0) {
            description = other_files[i].description;
        }
    }
    return sim_fail(error, "%s, not an ELF executable or Intel HEX", description);
}

static bool read_image(const struct image *image, struct plan *plan, struct sim_error *error)
{
    if (image->size == 0) {
        return sim_fail(error, "the file is empty");
    }
    if (image->size > IMAGE_MAX_BYTES) {
        return sim_fail(error, "the file is too big: %zu bytes, and the limit is %u MiB",
                        image->size, IMAGE_MAX_BYTES / MIB);
    }
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        if (formats[i]->recognises(image)) {
            return formats[i]->read(image, plan, error) && plan_end_image(plan, error);
        }
    }
    return refuse_unknown(image, error);
}

static bool make_plan(struct plan *plan, const struct image *images, unsigned count,
                      struct sim_error *error)
{
    if (count == 0) {
        return sim_fail(error, "no image was given");
    }
    for (unsigned i = 0; i < count; i++) {
        struct sim_error cause;
        plan_begin_image(plan);
        if (read_image(&images[i], plan, &cause)) {
            continue;
        }
        if (count == 1) {
            return sim_fail(error, "cannot load the image: %s", cause.message);
        }
        return sim_fail(error, "cannot load image %u: %s", plan->image.number, cause.message);
    }
    return plan_finish(plan, error);
}

static void power_on(const struct plan *plan, struct image_notice *notice)
{
    struct machine *m = plan->machine;
    plan_program(plan, MEMORY_FLASH);
    plan_program(plan, MEMORY_RAM);
    boot_choose_address(plan, notice);
    machine_reset(m, RESET_POWER_ON);

    /* Power-on blanks RAM. Load it again, as a debugger would, and only then fetch the vectors,
     * which may be among it. */
    plan_program(plan, MEMORY_RAM);
    if (m->state->has_boot_address) {
        m->chip->cpu->boot(m);
    }
}

bool image_load_all(struct machine *m, const struct image *images, unsigned count,
                    struct image_notice *notice, struct sim_error *error)
{
    struct plan plan = {.machine = m};
    notice->message[0] = '\0';
    bool ok = make_plan(&plan, images, count, error);
    if (ok) {
        power_on(&plan, notice);
    }
    plan_release(&plan);
    return ok;
}
