/* The verbs, one file for each group. */
#pragma once

#include "broker/server/call.h"
#include "proto/worker.pb-c.h"

struct broker;
struct snapshot;

/* catalogue.c */
extern const struct verb verb_list_boards, verb_describe_board, verb_list_part_types;
/* images.c */
extern const struct verb verb_put_image, verb_list_images, verb_delete_image;
/* making.c */
extern const struct verb verb_create_session, verb_fork;
/* sessions.c */
extern const struct verb verb_get_session, verb_close_session, verb_reset, verb_reflash;
/* listing.c */
extern const struct verb verb_list_sessions;
/* lifecycle.c */
extern const struct verb verb_pause, verb_resume, verb_extend;
/* operating.c */
extern const struct verb verb_usage, verb_health, verb_metrics;
/* running.c */
extern const struct verb verb_run, verb_follow_console, verb_cancel;
/* forwarded.c */
extern const struct verb verb_send_input, verb_stimulate, verb_read_registers, verb_write_registers,
    verb_read_memory, verb_write_memory, verb_read_pins, verb_read_uart, verb_read_console,
    verb_read_parts, verb_read_trace, verb_read_part_memory;
extern const struct verb verb_read_variables, verb_write_variables, verb_list_variables,
    verb_read_peripherals, verb_backtrace, verb_disassemble, verb_read_stacks, verb_read_coverage;
/* exporting.c and importing.c */
extern const struct verb verb_export_snapshot, verb_import_snapshot;
/* snapshots.c */
extern const struct verb verb_snapshot, verb_list_snapshots, verb_delete_snapshot, verb_restore;
/* many/attempts.c */
extern const struct verb verb_attempts;
/* many/fuzz.c and many/try_input.c */
extern const struct verb verb_fuzz, verb_try_input;
/* tokens.c */
extern const struct verb verb_authenticate, verb_create_token, verb_list_tokens, verb_revoke_token;

/* Returns NULL for a number that is no verb's. */
const struct verb *verb_find(Mcufarm__V1__Request__VerbCase number);

/* For an unknown name, the failure lists the near matches. */
const Mcufarm__V1__Board *catalogue_find(const struct broker *broker, const char *name,
                                         struct failure *failure);

/* Replies with the call's session, after a command that asked for the state's hash. */
void reply_with_session(struct call *call, Mcufarm__Worker__Reply *reply);

/* The same where no command is needed: it is paused, or the last one asked for the hash. */
void reply_with_known_session(struct call *call);
/* The same, paused or not. */
void reply_with_present_session(struct call *call);

/* Takes over the reference to a new snapshot whose blob counts as stored. It gets an id, is stored
 * unless it is temporary, and is listed. The call's `state` must be unused. */
void reply_with_new_snapshot(struct call *call, struct snapshot *snapshot);

/* For a repeated field: `count` pointers, each to `item_size` bytes of its own, in one block to
 * free. Returns NULL if there is no memory. */
void *list_create(size_t count, size_t item_size);
