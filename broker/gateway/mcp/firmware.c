/* From the firmware that a model names to the farm's images. */
#include "broker/gateway/mcp/firmware.h"

#include "broker/gateway/mcp/tasks.h"
#include "proto/wire/digits.h"
#include "proto/wire/ids.h"
#include "proto/wire/limits.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define UPLOAD_REMEDY                                                                              \
    "call get_upload_url, run the curl command that it gives, and pass the `id` that curl prints " \
    "as `image`"

static void describe(json_t *properties, const char *one, const char *help, const char *several)
{
    json_object_set_new(properties, one,
                        json_pack("{ss ss}", "type", "string", "description", help));
    if (several != NULL) {
        json_object_set_new(properties, several,
                            json_pack("{ss s{ss} ss}", "type", "array", "items", "type", "string",
                                      "description",
                                      "Or several. \"...@0x08004000\" places a raw binary"));
    }
}

void mcp_firmware_describe(json_t *properties, enum mcp_transport transport, bool in_full)
{
    if (!in_full) {
        json_object_set_new(properties, transport == MCP_STDIO ? "path" : "image",
                            json_pack("{ss}", "type", "string"));
    } else if (transport == MCP_STDIO) {
        describe(properties, "path", "The firmware file: ELF (best), HEX or binary. Read afresh",
                 "paths");
        describe(properties, "image", "Or the id of one that the server has", NULL);
    } else {
        describe(properties, "image", "The firmware's id, from get_upload_url's command", "images");
    }
}

bool mcp_firmware_check(const json_t *arguments, enum mcp_transport transport,
                        struct mcp_problem *problem)
{
    return transport == MCP_STDIO ||
           (json_object_get(arguments, "path") == NULL &&
            json_object_get(arguments, "paths") == NULL) ||
           mcp_problem(problem, "this server is remote and reads no path: " UPLOAD_REMEDY);
}

static bool is_id(const json_t *name)
{
    return strncmp(json_string_value(name), IMAGE_ID_PREFIX, strlen(IMAGE_ID_PREFIX)) == 0;
}

static bool fail_to_open(const char *path, int cause, struct mcp_problem *problem)
{
    char folder[PATH_MAX];
    if (cause == ENOENT && path[0] != '/' && getcwd(folder, sizeof(folder)) != NULL) {
        return mcp_problem(problem,
                           "there is no file %s in %s, where this server runs; build it, or give "
                           "an absolute path",
                           path, folder);
    }
    return mcp_problem(problem, "cannot read %s: %s%s", path, strerror(cause),
                       cause == ENOENT ? "; has it been built?" : "");
}

static bool check_file(const char *path, const struct stat *status, struct mcp_problem *problem)
{
    if (!S_ISREG(status->st_mode)) {
        return mcp_problem(problem, "%s is %s; name the firmware's file, such as an .elf", path,
                           S_ISDIR(status->st_mode) ? "a folder" : "not a regular file");
    }
    if (status->st_size > WIRE_IMAGE_MAX_BYTES) {
        return mcp_problem(problem, "%s is larger than an image may be, %d MiB", path,
                           WIRE_IMAGE_MAX_BYTES / WIRE_MIB);
    }
    return status->st_size > 0 || mcp_problem(problem, "%s is empty; did the build fail?", path);
}

/* It looks before it opens, as opening a FIFO or a device may wait, or have effects. */
static bool read_file(const char *path, ProtobufCBinaryData *contents, struct mcp_problem *problem)
{
    struct stat status;
    if (stat(path, &status) != 0) {
        return fail_to_open(path, errno, problem);
    }
    if (!check_file(path, &status, problem)) {
        return false;
    }
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);
    if (fd < 0) {
        return fail_to_open(path, errno, problem);
    }
    size_t room = (size_t)status.st_size + 1;
    contents->data = malloc(room);
    ssize_t size = contents->data != NULL ? 1 : -1;
    while (size > 0 && contents->len < room) {
        size = read(fd, contents->data + contents->len, room - contents->len);
        contents->len += size > 0 ? (size_t)size : 0;
    }
    int cause = errno;
    close(fd);
    if (size < 0) {
        return fail_to_open(path, cause, problem);
    }
    return contents->len == room - 1 ||
           mcp_problem(problem, "%s changed while it was read; let the build finish", path);
}

static void on_stored(struct mcp_job *job, struct mcp_task *task, const ProtobufCMessage *reply)
{
    (void)job;
    json_t *name = json_sprintf("%s%s", ((const Mcufarm__V1__Image *)reply)->id, task->address);
    json_string_set(task->slot, json_string_value(name));
    json_decref(name);
}

/* Cuts "@ADDRESS" off the path, unless it is part of a file's name. */
static void cut_address(char *path, struct mcp_task *task)
{
    char *at = strrchr(path, '@');
    uint64_t address;
    if (at != NULL && access(path, F_OK) != 0 && digits_to_number(at + 1, &address) &&
        strlen(at) < sizeof(task->address)) {
        snprintf(task->address, sizeof(task->address), "%s", at);
        *at = '\0';
    }
}

/* `slot` is a path now, and an image's id once the task is done. */
static bool plan_file(struct mcp_job *job, json_t *slot)
{
    const char *given = json_string_value(slot);
    const char *home = getenv("HOME");
    bool is_in_home = home != NULL && given[0] == '~' && (given[1] == '/' || given[1] == '\0');
    char path[PATH_MAX];
    if (strlen(given) != json_string_length(slot) ||
        snprintf(path, sizeof(path), "%s%s", is_in_home ? home : "", given + is_in_home) >=
            PATH_MAX) {
        return mcp_problem(&job->problem, "'%.64s...' is no path", given);
    }
    struct mcp_task *task = mcp_task_add(job, "put_image", json_pack("{sb}", "temporary", true));
    if (task == NULL) {
        return false;
    }
    cut_address(path, task);
    json_object_set_new(task->request, "name", json_string(basename(path)));
    task->slot = json_incref(slot);
    task->done = on_stored;
    return read_file(path, &task->data, &job->problem);
}

static bool plan_name(struct mcp_job *job, const char *argument, const json_t *name, json_t *images)
{
    if (!json_is_string(name)) {
        return mcp_problem(&job->problem, "%s: expected a string", argument);
    }
    if (json_array_size(images) == WIRE_SESSION_MAX_IMAGES) {
        return mcp_problem(&job->problem, "a session takes at most %d images",
                           WIRE_SESSION_MAX_IMAGES);
    }
    json_t *slot = json_deep_copy(name);
    if (json_array_append_new(images, slot) != 0) {
        return false;
    }
    if (is_id(slot)) {
        return true;
    }
    if (job->host->transport == MCP_STDIO && mcp_words_have("path paths", argument)) {
        return plan_file(job, slot);
    }
    return mcp_problem(&job->problem,
                       "'%.200s' is no image's id, which starts with " IMAGE_ID_PREFIX "; %s",
                       json_string_value(slot),
                       job->host->transport == MCP_STDIO ? "give a file as `path`" : UPLOAD_REMEDY);
}

static bool plan_contents(struct mcp_job *job, const json_t *parts)
{
    unsigned count = 0;
    for (size_t i = 0; i < json_array_size(parts); i++) {
        json_t *slot = json_object_get(json_array_get(parts, i), "contents_image");
        if (!json_is_string(slot) || is_id(slot)) {
            continue;
        }
        if (++count > WIRE_SESSION_MAX_CONTENTS) {
            return mcp_problem(&job->problem, "at most %d parts can have a contents_image",
                               WIRE_SESSION_MAX_CONTENTS);
        }
        if (!plan_file(job, slot)) {
            return false;
        }
    }
    return true;
}

bool mcp_firmware_plan(struct mcp_job *job, json_t *request)
{
    static const char *const arguments[] = {"path", "paths", "image", "images"};
    json_object_set_new(request, "images", json_array());
    json_t *images = json_object_get(request, "images");
    for (size_t i = 0; i < sizeof(arguments) / sizeof(arguments[0]); i++) {
        const json_t *value = json_object_get(job->arguments, arguments[i]);
        size_t count = json_is_array(value) ? json_array_size(value) : value != NULL;
        for (size_t j = 0; j < count; j++) {
            const json_t *name = json_is_array(value) ? json_array_get(value, j) : value;
            if (!plan_name(job, arguments[i], name, images)) {
                return false;
            }
        }
    }
    if (json_array_size(images) == 0) {
        return mcp_problem(&job->problem, "no firmware is named: %s",
                           job->host->transport == MCP_STDIO ? "give its file as `path`"
                                                             : UPLOAD_REMEDY);
    }
    return job->host->transport != MCP_STDIO ||
           plan_contents(job, json_object_get(request, "parts"));
}
