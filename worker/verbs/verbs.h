/* What a worker does for each command. Every handler sends exactly one reply or refusal. */
#pragma once

#include "proto/wire/errors.h"
#include "proto/wire/frame.h"
#include "sim/core/machine.h"
#include "sim/debug/backtrace.h"
#include "sim/debug/stepper.h"
#include "worker/console_log.h"
#include "worker/firmware.h"
#include "worker/link.h"
#include "worker/pool.h"
#include "worker/recording.h"
#include "worker/words.h"

/* The numbers of the pins, or of the parts, that a request names, in its order. */
struct selection {
    uint8_t numbers[CHIP_MAX_PINS];
    size_t count;
};

struct session {
    const struct code_memory *code;
    struct machine *machine;
    struct firmware firmware;
    struct mapping snapshot; /* the one restored last, which the memories borrow from */
    struct recording recording;
    struct console_log console_log;
    struct stopping *stopping; /* these two lie in `run_pool`, and are NULL if it needs none */
    struct chosen_readings *readings;
    struct lead_in *lead_in; /* so does this, while the run's feed waits */
    struct pool run_pool;
    struct step_end last_step;
    struct batch *batch; /* of attempts, if this worker is given any */
    bool in_run;         /* more quanta are to come */

    /* Of the present command. */
    struct commands *commands; /* see serve.c */
    struct wire_fds fds;
    bool want_state_hash;
    bool whole_session;
    Mcufarm__V1__Request__VerbCase verb; /* if it is a forwarded request */
    struct pool pool;
};

/* What one request would do to the board: all of it, or nothing. */
struct stimulus_request {
    Mcufarm__V1__Stimulus *const *stimuli;
    size_t count;
    const Mcufarm__V1__Input *input; /* or NULL */
    bool cancel_pending;
    bool has_lead_in; /* which gives the feed that waits */
};

/* replies.c: these add the machine's status. */
void reply_send(struct session *session, Mcufarm__Worker__Reply *reply);
void reply_done(struct session *session);
void reply_answer(struct session *session, const ProtobufCMessage *body);
/* Refuses the command as an invalid argument, and returns false. */
bool reply_invalid(const struct sim_error *error);

/* state.c */
void state_create(struct session *session, const Mcufarm__Worker__Create *create);
void state_reset(struct session *session, const Mcufarm__V1__ResetRequest *request);
void state_reflash(struct session *session, const Mcufarm__Worker__Reflash *reflash);
void state_measure(struct session *session);
void state_save(struct session *session);
void state_restore(struct session *session, const Mcufarm__Worker__Restore *restore);

enum {
    /* Between looks at the host's clock: from some microseconds to a millisecond or two. */
    RUNNING_PORTION_WORK = 100000
};

/* running.c. The first four are the parts of a run. The third follows its stimuli, and refuses the
 * command if it returns false; the fourth leaves the rest to explaining_stop. */
uint64_t running_host_time_us(void);
bool running_read_options(const Mcufarm__V1__RunRequest *request, struct run_options *options,
                          struct sim_error *error);
bool running_start(struct session *session, const struct run_options *options);
Mcufarm__V1__Stop running_describe_stop(struct session *session);
void running_quantum(struct session *session, const Mcufarm__Worker__Quantum *quantum);

/* stopping.c. The first adds the request's breakpoints and watchpoints to the options. The second
 * follows the run's start, and the third each stop, which may be only that of a part of a step. */
bool stopping_prepare(struct session *session, const Mcufarm__V1__RunRequest *request,
                      struct run_options *options, struct sim_error *error);
void stopping_start(struct session *session);
bool stopping_goes_on(struct session *session);
void stopping_describe(struct session *session, Mcufarm__V1__Stop *stop);

/* lead_in.c. The second follows the run's first beginning, the third its last, and the fourth each
 * stop: it gives the feed that waited, if this is its moment. */
bool lead_in_holds(const Mcufarm__V1__Stimulus *stimulus);
bool lead_in_prepare(struct session *session, const Mcufarm__V1__RunRequest *request,
                     const struct run_options *options, struct sim_error *error);
void lead_in_start(struct session *session);
bool lead_in_goes_on(struct session *session);

/* explaining.c: these send nothing. The first adds the backtrace and the profile. */
void explaining_stop(struct session *session, Mcufarm__V1__Stop *stop);
Mcufarm__V1__Finding **explaining_findings(struct session *session); /* one for each of the run's */
Mcufarm__V1__StackFrame **explaining_frames(struct pool *pool, const struct backtrace *backtrace);

/* readings.c. The first refuses the command if it returns false; the second sends nothing. */
bool readings_choose(struct session *session, const Mcufarm__V1__RunRequest *request);
Mcufarm__V1__Readings *readings_take(struct session *session); /* NULL if none was chosen */

/* stimulus.c. The first refuses the command if it returns false, and otherwise sends nothing. */
bool stimulus_give(struct session *session, const struct stimulus_request *request);
void stimulus_send_input(struct session *session, const Mcufarm__V1__SendInputRequest *request);
void stimulus_stimulate(struct session *session, const Mcufarm__V1__StimulateRequest *request);

/* probing.c. The first two refuse the command if they return false; the next two send nothing. */
bool probing_select_pins(const struct machine *m, char *const *names, size_t count,
                         struct selection *pins);
bool probing_select_parts(const struct machine *m, char *const *names, size_t count,
                          struct selection *parts);
Mcufarm__V1__PinReading **probing_describe_pins(struct session *session,
                                                const struct selection *pins);
Mcufarm__V1__Part **probing_describe_parts(struct session *session, const struct selection *parts);
void probing_read_pins(struct session *session, const Mcufarm__V1__ReadPinsRequest *request);
void probing_read_uart(struct session *session, const Mcufarm__V1__ReadUartRequest *request);
void probing_read_console(struct session *session, const Mcufarm__V1__ReadConsoleRequest *request);
void probing_read_parts(struct session *session, const Mcufarm__V1__ReadPartsRequest *request);

/* tracing.c. The first sends nothing. */
Mcufarm__V1__Trace *tracing_describe(struct session *session, uint64_t offset, uint32_t count);
void tracing_read_trace(struct session *session, const Mcufarm__V1__ReadTraceRequest *request);

/* looking.c */
void looking_read_registers(struct session *session,
                            const Mcufarm__V1__ReadRegistersRequest *request);
void looking_write_registers(struct session *session,
                             const Mcufarm__V1__WriteRegistersRequest *request);
void looking_read_memory(struct session *session, const Mcufarm__V1__ReadMemoryRequest *request);
void looking_read_part_memory(struct session *session,
                              const Mcufarm__V1__ReadPartMemoryRequest *request);
void looking_write_memory(struct session *session, const Mcufarm__V1__WriteMemoryRequest *request);

/* variables.c */
void variables_read(struct session *session, const Mcufarm__V1__ReadVariablesRequest *request);
void variables_write(struct session *session, const Mcufarm__V1__WriteVariablesRequest *request);
void variables_list(struct session *session, const Mcufarm__V1__ListVariablesRequest *request);

/* peripherals.c */
void peripherals_read(struct session *session, const Mcufarm__V1__ReadPeripheralsRequest *request);

/* code.c */
void code_backtrace(struct session *session);
void code_disassemble(struct session *session, const Mcufarm__V1__DisassembleRequest *request);

/* measures.c. The first three send nothing. */
bool measures_check_coverage(struct session *session, struct sim_error *error);
Mcufarm__V1__Coverage *measures_describe_coverage(struct session *session, const char *containing,
                                                  struct sim_error *error);
Mcufarm__V1__Stack **measures_describe_stacks(struct session *session, size_t *count);
void measures_read_stacks(struct session *session);
void measures_read_coverage(struct session *session,
                            const Mcufarm__V1__ReadCoverageRequest *request);
