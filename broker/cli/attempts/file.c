/* Reading the file, and finding the line that an error is about. */
#include "broker/cli/attempts/file.h"

#include "broker/cli/files.h"
#include "broker/cli/report.h"
#include "broker/cli/scenario/memory.h"
#include "proto/wire/errors.h"
#include "proto/wire/json.h"
#include "proto/wire/limits.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    FILE_MAX_BYTES = 128 * WIRE_MIB,
    DECIMAL = 10,
    PAIR_UTF8_BYTES = 4,
};

/* ---- Lines */

static const struct node_item *find_item(const struct node *map, const char *name, size_t length)
{
    for (int pass = 0; pass < 2; pass++) {
        for (size_t i = 0; map->kind == NODE_MAP && i < map->count; i++) {
            if (attempts_key_is(map->items[i].key->text, name, length, pass == 1)) {
                return &map->items[i];
            }
        }
    }
    return NULL;
}

/* Follows the path that `text` starts with, "sweeps[0].time", as far as the document has it.
 * Returns NULL if it has none of it. */
static const struct node *follow_path(const struct node *node, const char *text)
{
    const struct node *found = NULL;
    text += *text == '`';
    for (;;) {
        size_t length = strcspn(text, ".[:` ");
        const struct node_item *item = find_item(node, text, length);
        if (item == NULL) {
            return found;
        }
        found = item->key;
        node = item->value;
        text += length;
        if (*text == '[') {
            char *end;
            unsigned long index = strtoul(text + 1, &end, DECIMAL);
            if (node->kind == NODE_LIST && index < node->count) {
                found = node = node->items[index].value;
            }
            text = end + (*end == ']');
        }
        if (*text++ != '.') {
            return found;
        }
    }
}

/* The first value that is the word, or that starts with it as a stimulus or a part does. */
/* NOLINTNEXTLINE(misc-no-recursion): a document's depth is bounded */
static const struct node *find_word(const struct node *node, const char *word, size_t length)
{
    if (node->kind == NODE_TEXT) {
        bool is_it =
            strncmp(node->text, word, length) == 0 && strchr("=.,@", node->text[length]) != NULL;
        return is_it ? node : NULL;
    }
    const struct node *found = NULL;
    for (size_t i = 0; found == NULL && i < node->count; i++) {
        found = find_word(node->items[i].value, word, length);
    }
    return found;
}

/* The first value that the message has in quotes of either kind. What stands in brackets before a
 * colon only describes the attempt. */
static const struct node *find_quoted(const struct node *root, const char *message)
{
    const char *described = strstr(message, "): ");
    const char *quote = described != NULL ? described : message;
    while ((quote = strpbrk(quote + 1, "'\"")) != NULL && quote[-1] != ' ') {
    }
    const char *end = quote != NULL ? strchr(quote + 1, *quote) : NULL;
    return end != NULL && end > quote + 1 ? find_word(root, quote + 1, (size_t)(end - quote - 1))
                                          : NULL;
}

/* A server's error starts with a path, or quotes what it does not know. */
static const struct node *find_subject(const struct node *root, const Mcufarm__V1__Error *error)
{
    const struct node *by_path = follow_path(root, error->message);
    const struct node *by_word =
        error->message[0] != '\0' ? find_quoted(root, error->message) : NULL;
    if (by_word != NULL && (by_path == NULL || by_word->line >= by_path->line)) {
        return by_word;
    }
    return by_path == NULL && strcmp(error->code, WIRE_ERROR_BAD_IMAGE) == 0
               ? follow_path(root, "start.images")
               : by_path;
}

bool attempts_file_report(struct attempts_file *file, const Mcufarm__V1__Error *error)
{
    bool is_mistake = strcmp(error->code, WIRE_ERROR_INVALID_ARGUMENT) == 0 ||
                      strcmp(error->code, WIRE_ERROR_NOT_FOUND) == 0 ||
                      strcmp(error->code, WIRE_ERROR_BAD_IMAGE) == 0;
    const struct node *subject = is_mistake ? find_subject(file->document.root, error) : NULL;
    char *place = subject != NULL ? memory_format("%s:%zu", file->document.path, subject->line)
                                  : memory_format("%s", file->document.path);
    report_server_error(file->cli, is_mistake ? place : NULL, error);
    free(place);
    return false;
}

/* ---- Reading */

/* JSON may escape a character as a pair of surrogates, which YAML refuses. Returns whether there
 * were any, which are then written as UTF-8. */
static bool join_surrogates(ProtobufCBinaryData *text)
{
    char quoted[] = "\"\\ud800\\udc00\"";
    const size_t pair_bytes = strlen(quoted) - strlen("\"\"");
    size_t size = text->len;
    text->len = 0;
    for (size_t at = 0; at < size;) {
        json_t *joined = NULL;
        if (size - at >= pair_bytes &&
            strncasecmp((char *)text->data + at, "\\ud", strlen("\\ud")) == 0) {
            snprintf(quoted, sizeof(quoted), "\"%.*s\"", (int)pair_bytes, text->data + at);
            joined = json_loads(quoted, JSON_DECODE_ANY, NULL);
        }
        bool is_pair = json_string_length(joined) == PAIR_UTF8_BYTES;
        size_t plain_bytes = text->data[at] == '\\' && at + 1 < size ? 2 : 1;
        size_t new_bytes = is_pair ? PAIR_UTF8_BYTES : plain_bytes;
        memmove(text->data + text->len,
                is_pair ? (const void *)json_string_value(joined) : text->data + at, new_bytes);
        text->len += new_bytes;
        at += is_pair ? pair_bytes : plain_bytes;
        json_decref(joined);
    }
    return text->len < size;
}

static bool parse(struct document *document, const char *name, ProtobufCBinaryData text)
{
    bool parsed = document_parse(document, name, (const char *)text.data, text.len);
    if (!parsed && join_surrogates(&text)) {
        document_free(document);
        parsed = document_parse(document, name, (const char *)text.data, text.len);
    }
    return parsed;
}

/* `message` starts with the path of the mistake. */
static bool fail_at_path(struct attempts_file *file, const char *message)
{
    const struct node *root = file->document.root;
    const struct node *subject = follow_path(root, message);
    return document_fail(&file->document, subject != NULL ? subject : root, "%s", message);
}

/* Frees `json`. */
static Mcufarm__V1__AttemptsRequest *request_of(json_t *json, struct wire_json_error *error)
{
    ProtobufCMessage *request =
        wire_json_read(&mcufarm__v1__attempts_request__descriptor, json, error);
    json_decref(json);
    return (Mcufarm__V1__AttemptsRequest *)request;
}

/* It is read as the only one of a request, so that an error's path lacks only the right index. */
static bool read_listed(struct attempts_file *file, size_t index)
{
    json_t *json = attempts_file_translate_listed(file, index);
    if (json == NULL) {
        return false;
    }
    struct wire_json_error error;
    Mcufarm__V1__AttemptsRequest *alone =
        request_of(memory_need(json_pack("{s[o]}", "attempts", json)), &error);
    if (alone == NULL) {
        const char *rest = error.message + strcspn(error.message, "]");
        char *message = memory_format("attempts[%zu%s", index, rest);
        fail_at_path(file, message);
        free(message);
        return false;
    }
    file->request->attempts[file->request->n_attempts++] = alone->attempts[0];
    alone->n_attempts = 0;
    mcufarm_message_free(alone);
    return true;
}

static bool read_request(struct attempts_file *file)
{
    json_t *json = attempts_file_translate(file);
    if (json == NULL) {
        return false;
    }
    struct wire_json_error error;
    file->request = request_of(json, &error);
    if (file->request == NULL) {
        return fail_at_path(file, error.message);
    }
    size_t count = file->listed != NULL ? file->listed->count : 0;
    if (count > 0) {
        file->request->attempts = memory_need(calloc(count, sizeof(void *)));
    }
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++) {
        ok = read_listed(file, i);
    }
    return ok;
}

/* The files that it names are found from its own folder. */
static bool read_request_in(struct attempts_file *file, const char *folder)
{
    struct document *document = &file->document;
    int home = open(".", O_PATH | O_CLOEXEC);
    bool ok =
        (home >= 0 && chdir(folder) == 0) ||
        document_fail(document, document->root, "cannot enter its folder: %s", strerror(errno));
    ok = ok && read_request(file);
    if (home >= 0) {
        ok = (fchdir(home) == 0 || document_fail(document, document->root,
                                                 "cannot leave its folder: %s", strerror(errno))) &&
             ok;
        close(home);
    }
    return ok;
}

static bool report_mistake(const struct attempts_file *file)
{
    struct cli *cli = file->cli;
    return cli->farm != NULL && mcufarm_fd(cli->farm) < 0
               ? report_farm_error(cli)
               : report_error(cli, WIRE_ERROR_INVALID_ARGUMENT, "%s", file->document.error);
}

bool attempts_file_read(struct attempts_file *file, const char *path)
{
    ProtobufCBinaryData text;
    const char *name = file_is_standard_input(path) ? "standard input" : path;
    bool ok = file_read(file->cli, "attempts", path, FILE_MAX_BYTES, &text) &&
              (parse(&file->document, name, text) || report_mistake(file));
    free(text.data);
    if (!ok || !request_connect(file->cli)) {
        return false;
    }
    file->uploads = memory_need(json_object());
    /* A pipe, as of the shell's <(...), lies in no folder of the user's. */
    char *copy = memory_format("%s", strncmp(path, "/dev/", strlen("/dev/")) != 0 ? path : "");
    ok = read_request_in(file, dirname(copy)) || report_mistake(file);
    free(copy);
    return ok;
}

void attempts_file_free(struct attempts_file *file)
{
    if (file->imported != NULL) {
        Mcufarm__V1__DeleteSnapshotRequest request = MCUFARM__V1__DELETE_SNAPSHOT_REQUEST__INIT;
        request.snapshot = file->imported->import_snapshot->id;
        request_discard(file->cli, &request.base, request.snapshot);
        mcufarm_message_free(file->imported);
    }
    mcufarm_message_free(file->request);
    json_decref(file->uploads);
    document_free(&file->document);
}
