/* From the command line to images and a new session. */
#pragma once

#include "broker/cli/request.h"

/* Whether what is made stays on the server until it is deleted or closed. If not, a session ends
 * with this command, and an image with the last session or snapshot that uses it. */
enum tenure {
    TENURE_LASTING,
    TENURE_TEMPORARY,
};

/* Uploads a firmware file. Returns the reply, or NULL after reporting an error. */
Mcufarm__V1__Response *create_image(struct cli *cli, const char *path, enum tenure tenure);

/* Checks the operands and options that create_session will use, without asking the farm. */
bool create_check(struct cli *cli);

/* Makes a session of the images that are the operands, or of --from, and shows its notices. Returns
 * the reply, or NULL after reporting an error. */
Mcufarm__V1__Response *create_session(struct cli *cli, enum tenure tenure);
