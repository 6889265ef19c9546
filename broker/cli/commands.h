/* The descriptors of the commands, by the file that has them. */
#pragma once

#include "broker/cli/cli.h"

/* attempts/cmd_attempts.c */
extern const struct command command_attempts;

/* cmd_boards.c */
extern const struct command command_boards;

/* cmd_call.c */
extern const struct command command_call;

/* cmd_gdb.c */
extern const struct command command_gdb;

/* cmd_mcp.c */
extern const struct command command_mcp;

/* cmd_code.c */
extern const struct command command_session_backtrace;
extern const struct command command_session_disassemble;
extern const struct command command_session_stacks;
extern const struct command command_session_coverage;

/* cmd_image.c */
extern const struct command command_image_put;
extern const struct command command_image_list;
extern const struct command command_image_delete;

/* cmd_inspect.c */
extern const struct command command_session_registers;
extern const struct command command_session_memory;

/* cmd_listing.c */
extern const struct command command_session_list;
extern const struct command command_session_show;

/* cmd_operating.c */
extern const struct command command_usage;
extern const struct command command_health;
extern const struct command command_metrics;

/* cmd_parts.c */
extern const struct command command_parts;
extern const struct command command_session_parts;

/* cmd_run.c */
extern const struct command command_run;
extern const struct command command_session_run;
extern const struct command command_session_step;
extern const struct command command_session_input;
extern const struct command command_session_cancel;

/* cmd_serve.c */
extern const struct command command_serve;
extern const struct command command_doctor;

/* cmd_session.c */
extern const struct command command_session_create;
extern const struct command command_session_reset;
extern const struct command command_session_reflash;
extern const struct command command_session_pause;
extern const struct command command_session_resume;
extern const struct command command_session_extend;
extern const struct command command_session_close;

/* cmd_state.c */
extern const struct command command_session_snapshot;
extern const struct command command_session_restore;
extern const struct command command_session_fork;
extern const struct command command_snapshot_list;
extern const struct command command_snapshot_export;
extern const struct command command_snapshot_import;
extern const struct command command_snapshot_delete;

/* fuzz/cmd_fuzz.c and fuzz/cmd_afl.c */
extern const struct command command_fuzz;
extern const struct command command_afl;

/* scenario/cmd_test.c */
extern const struct command command_test;

/* cmd_token.c */
extern const struct command command_token_create;
extern const struct command command_token_list;
extern const struct command command_token_revoke;

/* cmd_trace.c */
extern const struct command command_session_trace;

/* cmd_variables.c */
extern const struct command command_session_variables;
extern const struct command command_session_peripherals;

/* cmd_wires.c */
extern const struct command command_session_set;
extern const struct command command_session_pins;
extern const struct command command_session_uart;
