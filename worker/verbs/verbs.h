/* What a worker does for each command. Every handler sends exactly one reply or refusal. */
#pragma once

#include "proto/wire/errors.h"
#include "proto/wire/frame.h"
#include "sim/core/machine.h"
#include "worker/firmware.h"
#include "worker/link.h"

struct session {
    const struct code_memory *code;
    struct machine *machine;
    struct firmware firmware;
    struct mapping snapshot; /* the one restored last, which the memories borrow from */

    /* Of the present command. */
    struct wire_fds fds;
    bool want_state_hash;
};

/* replies.c: these add the machine's status. */
void reply_send(struct session *session, Mcufarm__Worker__Reply *reply);
void reply_done(struct session *session);
void reply_answer(struct session *session, Mcufarm__V1__Response *answer);

/* state.c */
void state_create(struct session *session, const Mcufarm__Worker__Create *create);
void state_reset(struct session *session, const Mcufarm__V1__ResetRequest *request);
void state_measure(struct session *session);
void state_save(struct session *session);
void state_restore(struct session *session);

/* running.c */
void running_quantum(struct session *session, const Mcufarm__Worker__Quantum *quantum);

/* stimulus.c. The first refuses the command if it returns false, and otherwise sends nothing. */
bool stimulus_queue_input(struct session *session, const Mcufarm__V1__Input *input);
void stimulus_send_input(struct session *session, const Mcufarm__V1__SendInputRequest *request);

/* looking.c */
void looking_read_registers(struct session *session,
                            const Mcufarm__V1__ReadRegistersRequest *request);
void looking_write_registers(struct session *session,
                             const Mcufarm__V1__WriteRegistersRequest *request);
void looking_read_memory(struct session *session, const Mcufarm__V1__ReadMemoryRequest *request);
void looking_write_memory(struct session *session, const Mcufarm__V1__WriteMemoryRequest *request);
