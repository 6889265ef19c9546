/* A part is a letter for its kind, then its name and its value, each with a NUL. */
#include "broker/server/operating/audit_line.h"

#include <ctype.h>
#include <inttypes.h>
#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "broker/server/access/tokens.h"
#include "proto/mcufarm.pb-c.h"
#include "proto/wire/fields.h"
#include "proto/wire/ids.h"
#include "proto/wire/utf8.h"

#define HEX_DIGITS "0123456789abcdefABCDEF"
#define REDACTED "[redacted]"
#define CUT_SHORT "..."

enum {
    TEXT_MAX_BYTES = 256,
    LIST_MAX_ITEMS = 16,
    SECRET_MIN_DIGITS = 8,       /* after the prefix that secrets have */
    BARE_SECRET_MIN_DIGITS = 41, /* without it; a Git commit has 40 */
    ESCAPE_BYTES = 6,
    DEPTH_MAX = 3, /* the line, a message, and a list or map in it */
};

enum part_kind {
    PART_TEXT = 't',
    PART_NUMBER = 'n',
    PART_TRUE = 'y',
    PART_OBJECT = '{',
    PART_LIST = '[',
    PART_END = '.',
};

static void add_part(struct audit_draft *draft, enum part_kind kind, const char *name,
                     const char *value)
{
    size_t size = 1 + strlen(name) + 1 + strlen(value) + 1;
    draft->full |= draft->size + size > sizeof(draft->parts);
    if (draft->full) {
        return;
    }
    char *at = draft->parts + draft->size;
    *at = (char)kind;
    stpcpy(stpcpy(at + 1, name) + 1, value);
    draft->size += size;
    draft->weight += size;
}

static bool ends_with(const char *start, const char *end, const char *suffix)
{
    size_t length = strlen(suffix);
    return (size_t)(end - start) >= length && strncasecmp(end - length, suffix, length) == 0;
}

/* Whether the `count` hexadecimal digits at `digits`, somewhere in `text`, could be a token's. */
static bool may_be_secret(const char *text, const char *digits, size_t count)
{
    if (count >= BARE_SECRET_MIN_DIGITS) {
        return !ends_with(text, digits, IMAGE_ID_PREFIX);
    }
    return count >= SECRET_MIN_DIGITS && ends_with(text, digits, TOKEN_SECRET_PREFIX);
}

struct clean_text {
    char text[TEXT_MAX_BYTES + sizeof(REDACTED) + sizeof(CUT_SHORT)];
};

static void clean(struct audit_draft *draft, const char *text, struct clean_text *result)
{
    char *out = result->text;
    const char *end = out + TEXT_MAX_BYTES;
    const char *at = text;
    while (*at != '\0' && out < end) {
        size_t count = isxdigit((unsigned char)*at) ? strspn(at, HEX_DIGITS) : 0;
        if (count == 0) {
            draft->weight += isprint((unsigned char)*at) ? 0 : ESCAPE_BYTES;
            *out++ = (char)(*at == '\x7f' ? '?' : *at); /* JSON has no need to escape it */
            at++;
        } else if (may_be_secret(text, at, count)) {
            out = stpcpy(out, REDACTED);
            at += count;
        } else {
            count = count < (size_t)(end - out) ? count : (size_t)(end - out);
            out = mempcpy(out, at, count);
            at += count;
        }
    }
    stpcpy(out, *at != '\0' ? CUT_SHORT : "");
}

void audit_draft_text(struct audit_draft *draft, const char *name, const char *text)
{
    if (text != NULL && text[0] != '\0') {
        struct clean_text value;
        clean(draft, text, &value);
        add_part(draft, PART_TEXT, name, value.text);
    }
}

void audit_draft_number(struct audit_draft *draft, const char *name, uint64_t number)
{
    char digits[sizeof("18446744073709551615")];
    snprintf(digits, sizeof(digits), "%" PRIu64, number);
    add_part(draft, PART_NUMBER, name, digits);
}

void audit_draft_begin(struct audit_draft *draft, const char *event)
{
    draft->size = 0;
    draft->weight = 0;
    draft->full = false;
    add_part(draft, PART_TEXT, "event", event);
}

/* Whatever else stands where an id belongs may be a secret. */
static void add_id(struct audit_draft *draft, const char *name, const char *text)
{
    static const char *const prefixes[] = {"ses_", "snap_", TOKEN_ID_PREFIX, IMAGE_ID_PREFIX};
    bool is_id = text[0] == '\0';
    for (size_t i = 0; !is_id && i < COUNT_OF(prefixes); i++) {
        size_t length = strlen(prefixes[i]);
        is_id = strncmp(text, prefixes[i], length) == 0 &&
                text[length + strspn(text + length, HEX_DIGITS "@x")] == '\0';
    }
    audit_draft_text(draft, name, is_id ? text : REDACTED);
}

enum role {
    ROLE_NONE,
    ROLE_ID,
    ROLE_CHOICE,  /* of the client's; it is logged once the server has accepted it */
    ROLE_SETTING, /* a number or a flag */
};

/* By name, whatever the message. Nothing else is logged, so a new field cannot leak. */
static enum role role_of(const ProtobufCFieldDescriptor *field)
{
    static const struct {
        const char *name;
        enum role role;
    } roles[] = {
        {"id", ROLE_ID},
        {"session", ROLE_ID},
        {"sessions", ROLE_ID},
        {"snapshot", ROLE_ID},
        {"image", ROLE_ID},
        {"images", ROLE_ID},
        {"token", ROLE_ID},
        {"token_id", ROLE_ID},
        {"tenant", ROLE_CHOICE},
        {"name", ROLE_CHOICE},
        {"board", ROLE_CHOICE},
        {"labels", ROLE_CHOICE},
        {"count", ROLE_SETTING},
        {"done", ROLE_SETTING},
        {"lifetime_ms", ROLE_SETTING},
        {"temporary", ROLE_SETTING},
        {"is_operator", ROLE_SETTING},
    };
    for (size_t i = 0; i < COUNT_OF(roles); i++) {
        if (roles[i].name[0] == field->name[0] && strcmp(roles[i].name, field->name) == 0) {
            return roles[i].role;
        }
    }
    return ROLE_NONE;
}

static const char *text_in(const ProtobufCMessage *message, const char *name)
{
    const ProtobufCFieldDescriptor *field =
        protobuf_c_message_descriptor_get_field_by_name(message->descriptor, name);
    if (field == NULL || field->type != PROTOBUF_C_TYPE_STRING || !field_is_set(message, field)) {
        return "";
    }
    const char *text = *(char *const *)((const char *)message + field->offset);
    return text != NULL ? text : "";
}

static void add_entry(struct audit_draft *draft, const ProtobufCMessage *entry)
{
    struct clean_text key;
    struct clean_text value;
    clean(draft, text_in(entry, "key"), &key);
    clean(draft, text_in(entry, "value"), &value);
    add_part(draft, PART_TEXT, key.text, value.text);
}

/* A map of text, a list of ids, or a list of things that have ids. */
static void add_repeated(struct audit_draft *draft, const ProtobufCMessage *message,
                         const ProtobufCFieldDescriptor *field)
{
    size_t count = *(const size_t *)((const char *)message + field->quantifier_offset);
    void *const *items = *(void *const *const *)((const char *)message + field->offset);
    bool has_text = field->type == PROTOBUF_C_TYPE_STRING;
    if (count == 0 || (!has_text && field->type != PROTOBUF_C_TYPE_MESSAGE)) {
        return;
    }
    bool is_map = field_is_map(field);
    add_part(draft, is_map ? PART_OBJECT : PART_LIST, field->name, "");
    for (size_t i = 0; i < count && i < LIST_MAX_ITEMS; i++) {
        if (is_map) {
            add_entry(draft, items[i]);
        } else {
            add_id(draft, "", has_text ? items[i] : text_in(items[i], "id"));
        }
    }
    if (count > LIST_MAX_ITEMS && !is_map) {
        add_part(draft, PART_TEXT, "", CUT_SHORT);
    }
    add_part(draft, PART_END, "", "");
}

static void add_single(struct audit_draft *draft, const void *value,
                       const ProtobufCFieldDescriptor *field, enum role role)
{
    uint64_t number = 0;
    if (field->type == PROTOBUF_C_TYPE_STRING && *(char *const *)value != NULL) {
        (role == ROLE_ID ? add_id : audit_draft_text)(draft, field->name, *(char *const *)value);
    } else if (field->type == PROTOBUF_C_TYPE_MESSAGE && *(void *const *)value != NULL) {
        add_id(draft, field->name, text_in(*(ProtobufCMessage *const *)value, "id"));
    } else if (field->type == PROTOBUF_C_TYPE_BOOL && *(const protobuf_c_boolean *)value) {
        add_part(draft, PART_TRUE, field->name, "");
    } else if (field->type == PROTOBUF_C_TYPE_UINT32) {
        number = *(const uint32_t *)value;
    } else if (field->type == PROTOBUF_C_TYPE_UINT64) {
        number = *(const uint64_t *)value;
    }
    if (number != 0) {
        audit_draft_number(draft, field->name, number);
    }
}

static void add_fields(struct audit_draft *draft, const ProtobufCMessage *message, bool accepted)
{
    for (unsigned i = 0; i < message->descriptor->n_fields; i++) {
        const ProtobufCFieldDescriptor *field = &message->descriptor->fields[i];
        enum role role = role_of(field);
        if (role == ROLE_NONE || (role == ROLE_CHOICE && !accepted)) {
            continue;
        }
        if (field->label == PROTOBUF_C_LABEL_REPEATED) {
            add_repeated(draft, message, field);
        } else if (field_is_set(message, field)) {
            add_single(draft, (const char *)message + field->offset, field, role);
        }
    }
}

/* What its `start` names counts as a request's own. */
void audit_draft_message(struct audit_draft *draft, const char *name,
                         const ProtobufCMessage *message, bool accepted)
{
    add_part(draft, PART_OBJECT, name, "");
    add_fields(draft, message, accepted);
    const ProtobufCFieldDescriptor *start =
        protobuf_c_message_descriptor_get_field_by_name(message->descriptor, "start");
    if (start != NULL && start->descriptor == &mcufarm__v1__start__descriptor &&
        message_member(message, start->id) != NULL) {
        add_fields(draft, message_member(message, start->id), accepted);
    }
    add_part(draft, PART_END, "", "");
}

struct audit_line *audit_line_create(const struct audit_draft *draft)
{
    struct audit_line *line = malloc(sizeof(*line) + draft->size);
    if (line != NULL) {
        line->unix_ms = now_unix_ms();
        line->size = draft->size;
        memcpy(line->parts, draft->parts, draft->size);
    }
    return line;
}

static json_t *render_time(uint64_t unix_ms)
{
    time_t seconds = (time_t)(unix_ms / MS_PER_S);
    struct tm parts;
    char text[sizeof("10000-01-01T00:00:00")] = "";
    if (gmtime_r(&seconds, &parts) != NULL) {
        strftime(text, sizeof(text), "%FT%T", &parts);
    }
    return json_sprintf("%s.%03uZ", text, (unsigned)(unix_ms % MS_PER_S));
}

static struct clean_text mended(const char *text)
{
    struct clean_text copy;
    snprintf(copy.text, sizeof(copy.text), "%s", text);
    utf8_mend(copy.text);
    return copy;
}

static json_t *render_value(enum part_kind kind, const char *value)
{
    switch (kind) {
    case PART_NUMBER:
        return json_integer(strtoll(value, NULL, 10));
    case PART_TRUE:
        return json_true();
    case PART_OBJECT:
        return json_object();
    case PART_LIST:
        return json_array();
    default:
        return json_string(mended(value).text);
    }
}

char *audit_line_render(const struct audit_line *line)
{
    json_t *open[DEPTH_MAX] = {json_object()};
    const char *names[DEPTH_MAX] = {""};
    size_t depth = 0;
    bool whole = json_object_set_new(open[0], "time", render_time(line->unix_ms)) == 0;
    for (const char *at = line->parts; whole && at < line->parts + line->size;) {
        enum part_kind kind = (enum part_kind)at[0];
        const char *name = at + 1;
        const char *text = name + strlen(name) + 1;
        at = text + strlen(text) + 1;
        if (kind == PART_END && depth > 0) {
            depth--;
            if (json_is_object(open[depth + 1]) && json_object_size(open[depth + 1]) == 0) {
                json_object_del(open[depth], names[depth + 1]);
            }
            continue;
        }
        json_t *value = render_value(kind, text);
        whole = json_is_array(open[depth])
                    ? json_array_append_new(open[depth], value) == 0
                    : json_object_set_new(open[depth], mended(name).text, value) == 0;
        if ((kind == PART_OBJECT || kind == PART_LIST) && depth + 1 < DEPTH_MAX) {
            open[++depth] = value;
            names[depth] = name;
        }
    }
    char *text = whole ? json_dumps(open[0], JSON_COMPACT | JSON_ENSURE_ASCII) : NULL;
    json_decref(open[0]);
    return text;
}
