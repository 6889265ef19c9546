#include "broker/cli/fuzz/seeds.h"

#include "broker/cli/files.h"
#include "broker/cli/interrupt.h"
#include "broker/cli/report.h"
#include "broker/cli/request.h"
#include "broker/cli/values.h"
#include "proto/wire/corpus_file.h"
#include "proto/wire/errors.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

static bool visit_file(struct cli *cli, const char *path, const struct stat *status,
                       seed_visitor *visit, void *context)
{
    if (status->st_size > CORPUS_INPUT_MAX_BYTES) {
        fprintf(stderr, "notice: %s is left out, as an input may have %s at most\n", path,
                size_text(CORPUS_INPUT_MAX_BYTES).text);
        return true;
    }
    ProtobufCBinaryData input;
    bool ok = file_read(cli, "input", path, CORPUS_INPUT_MAX_BYTES, &input) &&
              visit(context, path, &input);
    free(input.data);
    return ok;
}

static bool is_wanted(const char *name, const char *suffix)
{
    size_t length = strlen(name);
    return name[0] != '.' && length >= strlen(suffix) &&
           strcmp(name + length - strlen(suffix), suffix) == 0;
}

static bool report_unreadable(struct cli *cli, const char *path)
{
    return report_error(cli, WIRE_ERROR_INVALID_ARGUMENT, "%s: cannot read the inputs: %s", path,
                        strerror(errno));
}

bool seeds_visit(struct cli *cli, const char *path, const char *suffix, seed_visitor *visit,
                 void *context)
{
    struct stat status;
    if (stat(path, &status) != 0) {
        return report_unreadable(cli, path);
    }
    if (!S_ISDIR(status.st_mode)) {
        return visit_file(cli, path, &status, visit, context);
    }
    struct dirent **entries;
    int count = scandir(path, &entries, NULL, alphasort);
    if (count < 0) {
        return report_unreadable(cli, path);
    }
    bool ok = true;
    for (int i = 0; i < count; i++) {
        char file[PATH_MAX + NAME_MAX + 1];
        snprintf(file, sizeof(file), "%s/%s", path, entries[i]->d_name);
        if (ok && is_wanted(entries[i]->d_name, suffix) && stat(file, &status) == 0 &&
            S_ISREG(status.st_mode)) {
            ok = !interrupt_noted() && visit_file(cli, file, &status, visit, context);
        }
        free(entries[i]);
    }
    free(entries);
    return ok;
}

bool seeds_take(void *context, const char *path, ProtobufCBinaryData *input)
{
    (void)path;
    struct seeds *seeds = context;
    if (seeds->list == NULL) {
        seeds->list = calloc(CORPUS_MAX_INPUTS, sizeof(*seeds->list));
    }
    if (seeds->list == NULL || seeds->count == CORPUS_MAX_INPUTS ||
        seeds->bytes + input->len > CORPUS_MAX_BYTES) {
        seeds->left_out++;
        return true;
    }
    seeds->list[seeds->count++] = *input;
    seeds->bytes += input->len;
    input->data = NULL;
    return true;
}

char *seeds_upload(struct cli *cli, const struct seeds *seeds)
{
    if (seeds->left_out > 0) {
        fprintf(stderr, "notice: a corpus has no room for the last %zu of the inputs\n",
                seeds->left_out);
    }
    Mcufarm__V1__Response *reply = NULL;
    if (seeds->count > 0) {
        Mcufarm__V1__PutImageRequest request = MCUFARM__V1__PUT_IMAGE_REQUEST__INIT;
        request.temporary = true;
        request.data.len = corpus_file_size(seeds->list, seeds->count);
        request.data.data = malloc(request.data.len);
        if (request.data.data == NULL) {
            report_no_memory(cli);
            return NULL;
        }
        corpus_file_write(seeds->list, seeds->count, request.data.data);
        reply = request_reply(cli, &request.base, NULL, NULL);
        free(request.data.data);
        if (reply == NULL) {
            return NULL;
        }
    }
    char *id = strdup(reply != NULL ? reply->put_image->id : "");
    mcufarm_message_free(reply);
    if (id == NULL) {
        report_no_memory(cli);
    }
    return id;
}

void seeds_free(struct seeds *seeds)
{
    for (size_t i = 0; i < seeds->count; i++) {
        free(seeds->list[i].data);
    }
    free(seeds->list);
}
