/* Boots the micro:bit image on standard input, and types something else into each of two forks. */
#include <mcufarm.h>

#include <stdio.h>
#include <stdlib.h>

static struct mcufarm *farm;

static void check(enum mcufarm_status status)
{
    if (status != MCUFARM_OK) {
        fprintf(stderr, "%s\n", mcufarm_error_message(farm));
        exit(1);
    }
}

static void type(char *session, char *keys)
{
    Mcufarm__V1__Input input = MCUFARM__V1__INPUT__INIT;
    input.content_case = MCUFARM__V1__INPUT__CONTENT_TEXT;
    input.text = keys;
    Mcufarm__V1__RunRequest run = MCUFARM__V1__RUN_REQUEST__INIT;
    run.session = session;
    run.input = &input;
    run.until = ">>> ";
    Mcufarm__V1__RunResult *result;
    check(mcufarm_run(farm, &run, NULL, NULL, &result));
    fputs(result->console, stdout);
    mcufarm_message_free(result);
}

int main(void)
{
    static char firmware[1 << 20];
    size_t size = fread(firmware, 1, sizeof(firmware), stdin);
    farm = mcufarm_new();
    if (farm == NULL) {
        return 1;
    }
    struct mcufarm_id image;
    struct mcufarm_id session;
    struct mcufarm_id forks[2];
    check(mcufarm_start_private(farm, NULL));
    check(mcufarm_put_image(farm, firmware, size, "firmware.hex", &image));
    check(mcufarm_create_session(farm, "microbit", image.text, &session));
    type(session.text, "");
    type(session.text, "x = 7\r");
    check(mcufarm_fork(farm, session.text, 2, forks));
    type(forks[0].text, "x * 6\r");
    type(forks[1].text, "x - 8\r");
    mcufarm_free(farm);
    return 0;
}
