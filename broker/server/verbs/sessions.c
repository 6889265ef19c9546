/* The verbs that show, reset, reflash and close sessions. */
#include "broker/server/holdings/saving.h"
#include "broker/server/sessions/session.h"
#include "broker/server/tenant.h"
#include "broker/server/verbs/verbs.h"

void reply_with_known_session(struct call *call)
{
    struct session_view view;
    session_describe(call->session, &view);
    view.message.has_state_hash_case = MCUFARM__V1__SESSION__HAS_STATE_HASH_STATE_HASH;
    view.message.state_hash = call->session->status.state_hash;
    call_reply(call, &view.message.base);
}

void reply_with_session(struct call *call, Mcufarm__Worker__Reply *reply)
{
    (void)reply;
    reply_with_known_session(call);
}

void reply_with_present_session(struct call *call)
{
    if (call->session->state == SESSION_PAUSED) {
        reply_with_known_session(call);
        return;
    }
    Mcufarm__V1__Done nothing = MCUFARM__V1__DONE__INIT;
    Mcufarm__Worker__Command command = MCUFARM__WORKER__COMMAND__INIT;
    command.want_state_hash = true;
    command.kind_case = MCUFARM__WORKER__COMMAND__KIND_REPORT;
    command.report = &nothing;
    session_command(call, &command, NULL, reply_with_session);
}

static void get_lost_session(struct call *call, struct session *session)
{
    struct session_view view;
    session_describe(session, &view);
    call_reply(call, &view.message.base);
}

const struct verb verb_get_session = {
    .number = MCUFARM__V1__REQUEST__VERB_GET_SESSION,
    .handle = reply_with_present_session,
    .handle_lost = get_lost_session,
    .order = ORDER_BETWEEN_QUANTA,
    .use = USE_NO_MACHINE,
    .access = ACCESS_SESSION,
};

static void on_record_removed(void *context, const struct failure *cause)
{
    struct call *call = context;
    if (cause == NULL) {
        call_reply_done(call);
        return;
    }
    leftovers_remove(call->tenant, call->request->close_session->session);
    struct failure failure = *cause;
    fail_with_preface(&failure, "the session is closed, but is listed again if the server ends "
                                "before it can store that");
    call_fail(call, &failure);
}

/* It takes no turn with the worker, so that it also ends a session that hangs or is lost. */
static void close_session(struct call *call)
{
    struct failure failure;
    struct session *session =
        call_find_session(call, call->request->close_session->session, &failure);
    if (session == NULL) {
        call_fail(call, &failure);
        return;
    }
    fail_as(&failure, WIRE_ERROR_CANCELLED, "session %s was closed", session->record.id);
    enum durability durability = session->last_pause != NULL ? SURVIVES_POWER_LOSS : SURVIVES_KILL;
    struct draft draft = {.tenant = call->tenant};
    saving_remove_session(&draft, session);
    session_close(session, &failure);
    commit_start(&call->commit, &draft, durability, on_record_removed, call);
}

const struct verb verb_close_session = {
    .number = MCUFARM__V1__REQUEST__VERB_CLOSE_SESSION,
    .handle = close_session,
    .access = ACCESS_SESSION,
};

static void reset(struct call *call)
{
    Mcufarm__Worker__Command command = MCUFARM__WORKER__COMMAND__INIT;
    command.want_state_hash = true;
    command.kind_case = MCUFARM__WORKER__COMMAND__KIND_RESET;
    command.reset = call->request->reset;
    session_command(call, &command, NULL, reply_with_session);
}

const struct verb verb_reset = {
    .number = MCUFARM__V1__REQUEST__VERB_RESET,
    .handle = reset,
    .order = ORDER_REFUSED_IN_RUN,
    .access = ACCESS_SESSION,
};

static void release_load(void *state)
{
    load_free(state);
}

static void on_reflashed(struct call *call, Mcufarm__Worker__Reply *reply)
{
    const struct load *load = call->state;
    session_set_images(call->session, &load->images, reply->created->notice);
    reply_with_session(call, reply);
}

static void send_reflash(struct call *call)
{
    struct reflash_order order;
    load_order_reflash(call->state, call->request->reflash->erase_all, &order);
    session_command(call, &order.command, &order.fds, on_reflashed);
}

static void reflash(struct call *call)
{
    const Mcufarm__V1__ReflashRequest *request = call->request->reflash;
    struct failure failure;
    struct load *load = load_create(call, request->images, request->n_images, &failure);
    if (load == NULL) {
        call_fail(call, &failure);
        return;
    }
    call->state = load;
    call->release = release_load;
    struct blob_list blobs = load_blobs(load);
    call_fetch(call, &blobs, send_reflash);
}

const struct verb verb_reflash = {
    .number = MCUFARM__V1__REQUEST__VERB_REFLASH,
    .handle = reflash,
    .order = ORDER_REFUSED_IN_RUN,
    .access = ACCESS_SESSION,
};
