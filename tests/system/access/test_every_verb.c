/* Every verb of the schema is tried without a token, on another tenant's things, and with a token
 * for one session. A verb, or a field that names something, fails here until `trials` has it. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "proto/mcufarm.pb-c.h"
#include "tests/system/access/sharing.h"

/* The least that may use a verb. */
enum rank {
    SESSION,
    TENANT,
    OPERATOR,
};

enum thing {
    THING_SESSION,
    THING_SNAPSHOT,
    THING_IMAGE,
    THING_TOKEN,
    THING_SECRET,
    THING_TENANT,
    NAMED_THINGS,
    THING_FILE = NAMED_THINGS, /* an exported snapshot, which is no name */
    THINGS,
};

static const char *const placeholders[THINGS] = {"$session", "$snapshot", "$image", "$token",
                                                 "$secret",  "$tenant",   "$file"};

struct trial {
    const char *verb;
    const char *request;
    enum rank rank;
    bool spends;       /* its success ends one of the things */
    bool endless;      /* it goes on until it is cancelled */
    bool always_fails; /* for the owner too */
    bool is_invalid;   /* likewise, whatever it names */
};

#define OWN "{'session': '$session'"
#define BOARD "{'board': 'stm32f4_discovery', 'images': ['$image']"
#define FLASH "'type': 'w25q80', 'name': 'flash', 'pins': {'cs': 'PE7'}"
#define BRIEF "'max_executions': 1, 'max_workers': 1"

static const struct trial trials[] = {
    {"list_boards", "{}", .rank = SESSION},
    {"describe_board", "{'board': 'microbit'}", .rank = SESSION},
    {"list_part_types", "{}", .rank = SESSION},
    {"put_image", "{'data': 'AAAA', 'temporary': true}", .rank = SESSION},
    {"list_images", "{}", .rank = SESSION},
    {"create_session", BOARD "}", .rank = TENANT},
    {"create_session", BOARD ", 'parts': [{" FLASH ", 'contents_image': '$image'}]}",
     .rank = TENANT},
    {"create_session", "{'snapshot': '$snapshot'}", .rank = TENANT},
    {"get_session", OWN "}", .rank = SESSION},
    {"list_sessions", "{}", .rank = SESSION},
    {"run", OWN ", 'gather_coverage': true, 'trace': {}}", .rank = SESSION},
    {"follow_console", OWN "}", .rank = SESSION, .endless = true},
    {"read_console", OWN "}", .rank = SESSION},
    {"cancel", OWN "}", .rank = SESSION},
    {"send_input", OWN ", 'input': {'text': '+'}}", .rank = SESSION},
    {"stimulate", OWN ", 'stimuli': [{'pin': {'name': 'PA1', 'drive': 'high'}}]}", .rank = SESSION},
    {"read_registers", OWN "}", .rank = SESSION},
    {"write_registers", OWN ", 'registers': [{'name': 'r1', 'value': 7}]}", .rank = SESSION},
    {"read_memory", OWN ", 'address': 536870912, 'size_bytes': 4}", .rank = SESSION},
    {"write_memory", OWN ", 'address': 536880000, 'data': 'AQID'}", .rank = SESSION},
    {"read_pins", OWN "}", .rank = SESSION},
    {"read_uart", OWN ", 'uart': 'USART2'}", .rank = SESSION},
    {"read_parts", OWN "}", .rank = SESSION},
    {"read_part_memory", OWN ", 'part': 'flash', 'size_bytes': 4}", .rank = SESSION},
    {"read_variables", OWN ", 'names': ['counter']}", .rank = SESSION},
    {"write_variables", OWN ", 'variables': [{'name': 'counter', 'value': '9'}]}", .rank = SESSION},
    {"list_variables", OWN "}", .rank = SESSION},
    {"read_peripherals", OWN "}", .rank = SESSION},
    {"backtrace", OWN "}", .rank = SESSION},
    {"disassemble", OWN "}", .rank = SESSION},
    {"read_stacks", OWN "}", .rank = SESSION},
    {"read_coverage", OWN "}", .rank = SESSION},
    {"read_trace", OWN "}", .rank = SESSION},
    {"try_input", OWN ", 'data': 'Kw=='}", .rank = SESSION},
    {"fuzz", "{'start': " BOARD ", 'parts': [{" FLASH ", 'contents_image': '$image'}]}, " BRIEF "}",
     .rank = TENANT},
    {"fuzz", "{'start': {'snapshot': '$snapshot'}, " BRIEF "}", .rank = TENANT},
    {"reset", OWN "}", .rank = SESSION},
    {"reflash", OWN ", 'images': ['$image']}", .rank = SESSION},
    {"pause", OWN "}", .rank = SESSION},
    {"resume", OWN "}", .rank = SESSION},
    {"extend", OWN ", 'lifetime_ms': 9000000}", .rank = TENANT},
    {"snapshot", OWN "}", .rank = SESSION},
    {"list_snapshots", "{}", .rank = SESSION},
    {"list_snapshots", OWN "}", .rank = SESSION},
    {"restore", OWN ", 'snapshot': '$snapshot'}", .rank = SESSION},
    {"fork", OWN "}", .rank = TENANT},
    {"attempts",
     "{'start': " BOARD ", 'parts': [{" FLASH ", 'contents_image': '$image'}]}, 'stream': 'none'}",
     .rank = TENANT},
    {"attempts", "{'start': {'snapshot': '$snapshot'}, 'attempts': [{'images': ['$image']}]}",
     .rank = TENANT},
    {"attempts", "{'start': {'snapshot': '$snapshot'}, 'run': " OWN "}}", .rank = TENANT,
     .is_invalid = true},
    {"export_snapshot", "{'snapshot': '$snapshot'}", .rank = SESSION},
    {"import_snapshot", "{'data': '$file'}", .rank = TENANT},
    {"authenticate", "{}", .rank = SESSION},
    {"authenticate", "{'token': '$token'}", .rank = SESSION, .always_fails = true},
    {"create_token", OWN ", 'tenant': '$tenant'}", .rank = TENANT},
    {"create_token", "{'tenant': '$tenant'}", .rank = OPERATOR},
    {"create_token", "{'is_operator': true}", .rank = OPERATOR},
    {"list_tokens", "{}", .rank = TENANT},
    {"list_tokens", "{'tenant': '$tenant'}", .rank = TENANT},
    {"usage", "{}", .rank = TENANT},
    {"usage", "{'tenant': '$tenant'}", .rank = TENANT},
    {"usage", "{'all_tenants': true}", .rank = OPERATOR},
    {"health", "{}", .rank = TENANT},
    {"metrics", "{}", .rank = OPERATOR},
    {"revoke_token", "{'token': '$token'}", .rank = TENANT, .spends = true},
    {"revoke_token", "{'token': '$secret'}", .rank = TENANT, .spends = true},
    {"delete_snapshot", "{'snapshot': '$snapshot'}", .rank = SESSION, .spends = true},
    {"delete_image", "{'image': '$image'}", .rank = TENANT, .spends = true},
    {"close_session", OWN "}", .rank = SESSION, .spends = true},
};

/* One of each thing, all of one tenant's and about one session. */
struct estate {
    const char *things[THINGS];
};

static const struct estate nothing = {{
    "ses_0123456789abcdef0123456789abcdef",
    "snap_0123456789abcdef0123456789abcdef",
    "sha256:0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef",
    "tok_0123456789abcdef01234567",
    "mcufarm_0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef",
    "carol",
}};

static struct estate make_estate(struct peer *owner)
{
    static unsigned made;
    char mark[16];
    snprintf(mark, sizeof(mark), "%u", made++);
    const char *image = upload_marked(owner, mark);
    const char *session = text_at(ask(owner, "create_session",
                                      "{'board': 'stm32f4_discovery', 'images': ['%s'], 'parts': "
                                      "[{" FLASH "}], 'lifetime_ms': 3600000}",
                                      image),
                                  "id");
    const char *snapshot = text_at(ask(owner, "snapshot", "{'session': '%s'}", session), "id");
    json_t *token = ask(owner, "create_token", "{'session': '%s'}", session);
    json_t *file =
        ask(owner, "export_snapshot", "{'snapshot': '%s', 'without_images': true}", snapshot);
    return (struct estate){{session, snapshot, image, text_at(token, "id"), text_at(token, "token"),
                            text_at(token, "tenant"), text_at(file, "data")}};
}

/* ---- Whether the table is complete */

static bool names_a_thing(const ProtobufCFieldDescriptor *field)
{
    static const char *const words[] = {"session", "snapshot", "image", "token", "tenant"};
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        if (field->type == PROTOBUF_C_TYPE_STRING && strstr(field->name, words[i]) != NULL) {
            return true;
        }
    }
    return false;
}

static bool has_trial(const char *verb, const char *part)
{
    for (size_t i = 0; i < COUNT_OF(trials); i++) {
        if (strcmp(trials[i].verb, verb) == 0 && strstr(trials[i].request, part) != NULL) {
            return true;
        }
    }
    return false;
}

static void check_field(const char *verb, const ProtobufCFieldDescriptor *field)
{
    char part[64];
    snprintf(part, sizeof(part), "'%s': %s'$", field->name,
             field->label == PROTOBUF_C_LABEL_REPEATED ? "[" : "");
    if (names_a_thing(field) && !has_trial(verb, part)) {
        test_fail("no trial of %s has a placeholder in `%s`", verb, field->name);
    }
}

static void check_fields(const char *verb, const ProtobufCMessageDescriptor *request)
{
    const ProtobufCMessageDescriptor *types[256] = {request};
    for (size_t next = 0, count = 1; next < count; next++) {
        for (unsigned i = 0; i < types[next]->n_fields; i++) {
            const ProtobufCFieldDescriptor *field = &types[next]->fields[i];
            check_field(verb, field);
            if (field->type == PROTOBUF_C_TYPE_MESSAGE) {
                assert_true(count < COUNT_OF(types));
                types[count++] = field->descriptor;
            }
        }
    }
}

static void every_verb_and_every_field_that_names_something_has_a_trial(void **state)
{
    (void)state;
    const ProtobufCMessageDescriptor *request = &mcufarm__v1__request__descriptor;
    for (unsigned i = 0; i < request->n_fields; i++) {
        const ProtobufCFieldDescriptor *verb = &request->fields[i];
        if ((verb->flags & PROTOBUF_C_FIELD_FLAG_ONEOF) == 0) {
            continue;
        }
        if (!has_trial(verb->name, "")) {
            test_fail("%s has no trial; add one to say who may use it", verb->name);
        }
        check_fields(verb->name, verb->descriptor);
    }
}

/* ---- Trying */

/* Fills in the placeholders from `own`, but the one at `swapped` from `other`. */
static struct buffer fill(const char *text, const struct estate *own, const char *swapped,
                          const struct estate *other)
{
    struct buffer filled = {NULL, 0};
    for (const char *mark; (mark = strchr(text, '$')) != NULL;) {
        size_t thing = 0;
        while (strncmp(mark, placeholders[thing], strlen(placeholders[thing])) != 0) {
            assert_true(++thing < THINGS);
        }
        const char *value = (mark == swapped ? other : own)->things[thing];
        buffer_append(&filled, text, (size_t)(mark - text));
        buffer_append(&filled, value, strlen(value));
        text = mark + strlen(placeholders[thing]);
    }
    buffer_append(&filled, text, strlen(text));
    return filled;
}

/* Returns the response. Each attempt has a connection of its own, which has `token` unless that is
 * NULL. */
static json_t *attempt(const char *token, const struct trial *trial, const struct estate *own,
                       const char *swapped, const struct estate *other)
{
    struct peer *peer = token != NULL ? connect_with(token) : connect_stranger();
    struct buffer request = fill(trial->request, own, swapped, other);
    uint64_t id = peer_send(peer, trial->verb, "%s", buffer_text(&request));
    buffer_free(&request);
    if (trial->endless) {
        peer_send(peer, "cancel", "{'request': %u}", (unsigned)id);
    }
    while (json_array_size(peer->unclaimed) == 0) {
        assert_true(peer_receive(peer));
    }
    json_t *response = json_incref(json_array_get(peer->unclaimed, 0));
    peer_leave(peer);
    return response;
}

static const char *outcome_of(json_t *response)
{
    return json_at(response, "error") != NULL ? text_at(response, "error.code") : "success";
}

static void expect_outcome(const struct trial *trial, json_t *response, const char *outcome)
{
    if (strcmp(outcome_of(response), outcome) != 0) {
        test_fail("%s %s: expected %s, got %.400s", trial->verb, trial->request, outcome,
                  json_dumps(response, 0));
    }
}

/* The response as text, without the names of these things. */
static char *anonymous_text(json_t *response, const struct estate *estate)
{
    char *text = json_dumps(response, 0);
    for (size_t thing = 0; thing < NAMED_THINGS; thing++) {
        size_t length = strlen(estate->things[thing]);
        for (char *name; (name = strstr(text, estate->things[thing])) != NULL;) {
            memmove(name, name + length, strlen(name + length) + 1);
        }
    }
    return text;
}

/* Each name in turn is replaced by that of one of `other`'s things, and by that of nothing. */
static void expect_to_look_absent(const char *token, const struct trial *trial,
                                  const struct estate *own, const struct estate *other)
{
    for (const char *at = strchr(trial->request, '$'); at != NULL; at = strchr(at + 1, '$')) {
        if (strncmp(at, placeholders[THING_FILE], strlen(placeholders[THING_FILE])) == 0) {
            continue;
        }
        json_t *real = attempt(token, trial, own, at, other);
        json_t *absent = attempt(token, trial, own, at, &nothing);
        char *real_text = anonymous_text(real, other);
        char *absent_text = anonymous_text(absent, &nothing);
        bool is_empty_list = json_at(real, "list_snapshots") != NULL &&
                             count_at(real, "list_snapshots.snapshots") == 0;
        if (strcmp(real_text, absent_text) != 0 ||
            (json_at(real, "error") == NULL && !is_empty_list)) {
            test_fail("%s %s, at %.9s: %.300s, but for nothing %.300s", trial->verb, trial->request,
                      at, real_text, absent_text);
        }
        free(real_text);
        free(absent_text);
        json_decref(real);
        json_decref(absent);
    }
}

/* With its own things, which shows that the request is a good one. The response names none of the
 * first `secrets` of `other`'s. */
static void expect_rank_to_decide(const char *token, enum rank rank, const struct trial *trial,
                                  const struct estate *own, const struct estate *other,
                                  size_t secrets)
{
    json_t *response = attempt(token, trial, own, NULL, NULL);
    const char *allowed = trial->always_fails ? "unauthenticated" : "success";
    allowed = trial->is_invalid ? "invalid-argument" : allowed;
    expect_outcome(trial, response, rank >= trial->rank ? allowed : "forbidden");
    char *text = json_dumps(response, 0);
    for (size_t thing = 0; thing < secrets; thing++) {
        if (strstr(text, other->things[thing]) != NULL) {
            test_fail("%s shows another's %s: %.400s", trial->verb, placeholders[thing], text);
        }
    }
    free(text);
    json_decref(response);
}

/* All that can be seen of an estate, and of its tenant if `whole_tenant`. */
static json_t *survey(struct peer *owner, const struct estate *estate, bool whole_tenant)
{
    const char *session = estate->things[THING_SESSION];
    json_t *seen = json_pack("[OO]", ask(owner, "get_session", "{'session': '%s'}", session),
                             ask(owner, "list_snapshots", "{'session': '%s'}", session));
    static const char *const lists[] = {"list_sessions", "list_images", "list_tokens"};
    for (size_t i = 0; whole_tenant && i < COUNT_OF(lists); i++) {
        json_array_append(seen, ask(owner, lists[i], "{}"));
    }
    peer_leave(connect_with(estate->things[THING_SECRET]));
    return seen;
}

static void expect_unchanged(json_t *before, json_t *after)
{
    assert_true(json_equal(before, after));
    json_decref(before);
    json_decref(after);
}

static void without_a_token_every_verb_is_refused(void **state)
{
    struct farm *farm = *state = shared_start("");
    struct estate estate = make_estate(farm->peer);
    json_t *before = survey(farm->peer, &estate, true);
    for (size_t i = 0; i < COUNT_OF(trials); i++) {
        json_t *response = attempt(NULL, &trials[i], &estate, NULL, NULL);
        expect_outcome(&trials[i], response, "unauthenticated");
        json_decref(response);
    }
    expect_unchanged(before, survey(farm->peer, &estate, true));
}

static void another_tenants_things_look_like_nothing(void **state)
{
    struct farm *farm = *state = shared_start("");
    struct peer *alice = connect_with(token_for(farm, "alice_of_wonderland"));
    struct estate hers = make_estate(alice);
    json_t *before = survey(alice, &hers, true);

    const char *token = token_for(farm, "bob");
    struct peer *bob = connect_with(token);
    assert_int_equal(count_at(ask(bob, "list_sessions", "{}"), "sessions"), 0);
    assert_int_equal(count_at(ask(bob, "list_images", "{}"), "images"), 0);
    assert_int_equal(count_at(ask(bob, "list_snapshots", "{}"), "snapshots"), 0);
    assert_int_equal(count_at(ask(bob, "list_tokens", "{}"), "tokens"), 0);

    struct estate his = make_estate(bob);
    for (const struct trial *trial = trials; trial < trials + COUNT_OF(trials); trial++) {
        expect_to_look_absent(token, trial, &his, &hers);
        expect_rank_to_decide(token, TENANT, trial, &his, &hers, NAMED_THINGS);
        if (trial->spends) {
            his = make_estate(bob);
        }
    }
    expect_unchanged(before, survey(alice, &hers, true));
}

static void a_token_for_one_session_reaches_no_other(void **state)
{
    struct farm *farm = *state = shared_start("");
    struct peer *platform = connect_with(token_for(farm, "platform"));
    struct estate other = make_estate(platform);
    json_t *before = survey(platform, &other, false);

    struct estate own = make_estate(platform);
    for (const struct trial *trial = trials; trial < trials + COUNT_OF(trials); trial++) {
        const char *token = own.things[THING_SECRET];
        expect_to_look_absent(token, trial, &own, &other);
        expect_rank_to_decide(token, SESSION, trial, &own, &other, THING_TENANT);
        if (trial->spends && trial->rank == SESSION) {
            own = make_estate(platform);
        }
    }
    expect_unchanged(before, survey(platform, &other, false));
}

/* An operator manages tokens and reads figures. Its sessions are its own tenant's, as anybody's. */
static void an_operator_may_use_every_verb_but_on_its_own_things_only(void **state)
{
    struct farm *farm = *state = shared_start("");
    struct estate hers = make_estate(connect_with(token_for(farm, "alice")));
    json_t *made = ask(farm->peer, "create_token", "{'tenant': 'ops', 'is_operator': true}");
    const char *token = text_at(made, "token");
    struct estate own = make_estate(connect_with(token));
    for (const struct trial *trial = trials; trial < trials + COUNT_OF(trials); trial++) {
        if (trial->rank == OPERATOR) {
            expect_rank_to_decide(token, OPERATOR, trial, &own, &hers, 0);
        } else if (strstr(trial->verb, "token") == NULL && strcmp(trial->verb, "usage") != 0) {
            expect_to_look_absent(token, trial, &own, &hers);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_verb_and_every_field_that_names_something_has_a_trial),
        SHARED_TEST(without_a_token_every_verb_is_refused),
        SHARED_TEST(another_tenants_things_look_like_nothing),
        SHARED_TEST(a_token_for_one_session_reaches_no_other),
        SHARED_TEST(an_operator_may_use_every_verb_but_on_its_own_things_only),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
