/* From the command line to images and a new session. */
#include "broker/cli/create.h"

#include "broker/cli/files.h"
#include "broker/cli/labels.h"
#include "broker/cli/report.h"
#include "broker/cli/values.h"
#include "proto/wire/errors.h"
#include "proto/wire/limits.h"
#include "proto/wire/utf8.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define IMAGE_ID_PREFIX "sha256:"

static Mcufarm__V1__Response *upload(struct cli *cli, const char *path, ProtobufCBinaryData data,
                                     enum tenure tenure)
{
    char name[NAME_MAX + 1];
    const char *slash = strrchr(path, '/');
    snprintf(name, sizeof(name), "%s", slash != NULL ? slash + 1 : path);
    utf8_mend(name);

    Mcufarm__V1__PutImageRequest request = MCUFARM__V1__PUT_IMAGE_REQUEST__INIT;
    request.data = data;
    request.name = name;
    request.temporary = tenure == TENURE_TEMPORARY;
    Mcufarm__V1__Response *response = request_exchange(cli, &request.base, NULL, NULL);
    if (response != NULL && response->body_case == MCUFARM__V1__RESPONSE__BODY_ERROR) {
        report_error(cli, response->error->code, "%s: %s", path, response->error->message);
        mcufarm_message_free(response);
        return NULL;
    }
    return response;
}

Mcufarm__V1__Response *create_image(struct cli *cli, const char *path, enum tenure tenure)
{
    Mcufarm__V1__Response *reply = NULL;
    ProtobufCBinaryData data;
    bool is_read = file_read(cli, "image", path, WIRE_IMAGE_MAX_BYTES, &data);
    if (is_read && data.len == 0) {
        report_error(cli, WIRE_ERROR_BAD_IMAGE, "%s: the image is empty", path);
    } else if (is_read) {
        reply = upload(cli, path, data, tenure);
    }
    free(data.data);
    return reply;
}

bool create_check(struct cli *cli)
{
    if (cli_has(cli, OPTION_FROM)) {
        bool has_more = cli->operand_count > 0 || cli_has(cli, OPTION_BOARD) ||
                        cli_has(cli, OPTION_SEED) || cli_has(cli, OPTION_LENIENT);
        return !has_more || report_usage(cli, "--from goes without images, --board, --seed and "
                                              "--lenient: the snapshot has its own");
    }
    if (cli->operand_count == 0) {
        return report_usage(cli, "no firmware image was given");
    }
    if (cli->operand_count > WIRE_SESSION_MAX_IMAGES) {
        return report_usage(cli, "%u images were given, and a session takes at most %d",
                            cli->operand_count, WIRE_SESSION_MAX_IMAGES);
    }
    return cli_has(cli, OPTION_BOARD) ||
           report_usage(cli, "--board is missing; 'mcufarm boards' lists the boards");
}

static bool is_image_id(const char *operand)
{
    return strncmp(operand, IMAGE_ID_PREFIX, strlen(IMAGE_ID_PREFIX)) == 0 &&
           access(operand, F_OK) != 0;
}

/* The farm knows images by their place in the request, and the user by their paths. */
static void report_bad_image(struct cli *cli, const char *message)
{
    if (cli->operand_count == 1) {
        report_error(cli, WIRE_ERROR_BAD_IMAGE, "%s: %s", cli->operands[0], message);
        return;
    }
    char legend[PATH_MAX] = "";
    for (unsigned i = 0; i < cli->operand_count; i++) {
        size_t used = strlen(legend);
        snprintf(legend + used, sizeof(legend) - used, "%simage %u is %s", i > 0 ? ", " : "", i + 1,
                 cli->operands[i]);
    }
    report_error(cli, WIRE_ERROR_BAD_IMAGE, "%s (%s)", message, legend);
}

static Mcufarm__V1__Response *send_create(struct cli *cli,
                                          const Mcufarm__V1__CreateSessionRequest *request)
{
    Mcufarm__V1__Response *response = request_exchange(cli, &request->base, NULL, NULL);
    if (response == NULL) {
        return NULL;
    }
    if (response->body_case != MCUFARM__V1__RESPONSE__BODY_ERROR) {
        for (size_t i = 0; i < response->create_session->n_notices; i++) {
            fprintf(stderr, "notice: %s\n", response->create_session->notices[i]);
        }
        return response;
    }
    if (strcmp(response->error->code, WIRE_ERROR_BAD_IMAGE) == 0 && cli->operand_count > 0) {
        report_bad_image(cli, response->error->message);
    } else {
        report_error(cli, response->error->code, "%s", response->error->message);
    }
    mcufarm_message_free(response);
    return NULL;
}

static Mcufarm__V1__Response *upload_and_create(struct cli *cli,
                                                Mcufarm__V1__CreateSessionRequest request)
{
    Mcufarm__V1__Response *uploads[WIRE_SESSION_MAX_IMAGES] = {NULL};
    char *ids[WIRE_SESSION_MAX_IMAGES];
    request.images = ids;
    for (unsigned i = 0; i < cli->operand_count; i++) {
        ids[i] = cli->operands[i];
        if (!is_image_id(ids[i])) {
            uploads[i] = create_image(cli, cli->operands[i], TENURE_TEMPORARY);
            if (uploads[i] == NULL) {
                break;
            }
            ids[i] = uploads[i]->put_image->id;
        }
        request.n_images++;
    }
    Mcufarm__V1__Response *reply =
        request.n_images == cli->operand_count ? send_create(cli, &request) : NULL;
    for (unsigned i = 0; i < cli->operand_count; i++) {
        mcufarm_message_free(uploads[i]);
    }
    return reply;
}

Mcufarm__V1__Response *create_session(struct cli *cli, enum tenure tenure)
{
    Mcufarm__V1__CreateSessionRequest request = MCUFARM__V1__CREATE_SESSION_REQUEST__INIT;
    request.board = cli_option(cli, OPTION_BOARD);
    request.snapshot = cli_option(cli, OPTION_FROM);
    request.engine = cli_option(cli, OPTION_ENGINE);
    request.lenient = cli_has(cli, OPTION_LENIENT);
    request.close_with_connection = tenure == TENURE_TEMPORARY;
    if (cli_has(cli, OPTION_SEED)) {
        request.has_seed_case = MCUFARM__V1__CREATE_SESSION_REQUEST__HAS_SEED_SEED;
    }
    struct labels labels = {.count = 0};
    Mcufarm__V1__Response *reply = NULL;
    if (number_option(cli, OPTION_SEED, 0, UINT64_MAX, &request.seed) &&
        labels_parse(cli, &mcufarm__v1__create_session_request__labels_entry__descriptor,
                     &labels)) {
        request.labels = labels.entries;
        request.n_labels = labels.count;
        reply = upload_and_create(cli, request);
    }
    labels_free(&labels);
    return reply;
}
