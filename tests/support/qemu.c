/* Running test firmware on QEMU. */
#include "tests/support/qemu.h"

#include "tests/support/test.h"

#include <string.h>

enum {
    MAX_ARGUMENTS = 24
};

static size_t append(const char **arguments, size_t count, const char *const *more)
{
    for (; more != NULL && *more != NULL; more++) {
        assert_true(count < MAX_ARGUMENTS);
        arguments[count++] = *more;
    }
    return count;
}

const char *qemu_machine(const char *board_key)
{
    static const struct {
        const char *board_key;
        const char *machine;
    } machines[] = {
        {"microbit", "microbit"},
        {"nrf52840_dk", "mps2-an386"},
        {"stm32f4_discovery", "netduinoplus2"},
        {"test_cortex_m3", "netduino2"},
    };
    for (size_t i = 0; i < sizeof machines / sizeof machines[0]; i++) {
        if (strcmp(machines[i].board_key, board_key) == 0) {
            return machines[i].machine;
        }
    }
    test_fail("QEMU has no machine like the board %s", board_key);
}

struct process qemu_start(const char *machine, const char *image_path, const char *const *more,
                          const struct process_options *options)
{
    const char *arguments[MAX_ARGUMENTS + 1] = {NULL};
    size_t count =
        append(arguments, 0,
               ARGUMENTS("qemu-system-arm", "-M", machine, "-nodefaults", "-display", "none",
                         "-chardev", "stdio,id=console", "-semihosting-config",
                         "enable=on,target=native,chardev=console", "-kernel", image_path));
    append(arguments, count, more);
    return process_start(arguments, options);
}

struct process_result qemu_run(const char *machine, const char *image_path,
                               const struct process_options *options)
{
    struct process qemu = qemu_start(machine, image_path, NULL, options);
    return process_finish(&qemu, 0);
}
