#include "broker/server/verbs/verbs.h"

#include <stdlib.h>

/* clang-format off */
static const struct verb *const verbs[] = {
    &verb_list_boards, &verb_describe_board, &verb_list_part_types,
    &verb_put_image, &verb_list_images, &verb_delete_image,
    &verb_create_session, &verb_get_session, &verb_list_sessions, &verb_close_session,
    &verb_reset, &verb_reflash, &verb_pause, &verb_resume, &verb_extend,
    &verb_run, &verb_follow_console, &verb_cancel,
    &verb_authenticate, &verb_create_token, &verb_list_tokens, &verb_revoke_token,
    &verb_send_input, &verb_stimulate,
    &verb_read_registers, &verb_write_registers, &verb_read_memory, &verb_write_memory,
    &verb_read_pins, &verb_read_uart, &verb_read_parts, &verb_read_part_memory,
    &verb_read_variables, &verb_write_variables, &verb_list_variables, &verb_read_peripherals,
    &verb_backtrace, &verb_disassemble, &verb_read_stacks, &verb_read_coverage,
    &verb_read_trace, &verb_read_console,
    &verb_snapshot, &verb_list_snapshots, &verb_delete_snapshot, &verb_restore, &verb_fork,
    &verb_export_snapshot, &verb_import_snapshot,
    &verb_attempts,
    &verb_fuzz, &verb_try_input,
    &verb_usage, &verb_health, &verb_metrics,
};
/* clang-format on */

const struct verb *verb_find(Mcufarm__V1__Request__VerbCase number)
{
    for (size_t i = 0; i < COUNT_OF(verbs); i++) {
        if (verbs[i]->number == number) {
            return verbs[i];
        }
    }
    return NULL;
}

void *list_create(size_t count, size_t item_size)
{
    void **list = calloc(count > 0 ? count : 1, sizeof(*list) + item_size);
    for (size_t i = 0; list != NULL && i < count; i++) {
        list[i] = (char *)(list + count) + i * item_size;
    }
    return list;
}
