/* The seeds of the broker's targets, which follow from the schema and need no firmware. */
#include <stdlib.h>

#include "broker/server/holdings/export_file.h"
#include "inputs.h"
#include "messages.h"
#include "seeds.h"

enum {
    REQUEST_CHOICES = 56, /* at least as many as worker_replies.c has kinds */
    CHOICE_OF_SNAPSHOT = 5,
    SCRIPT_CHOICES = 24,
};

/* Two frames for each field of each type of message, and so for each verb. */
static void seed_frames(struct random *r)
{
    for (unsigned number = 0; number < STREAM_TYPES; number++) {
        const ProtobufCMessageDescriptor *type = messages_stream_type(number);
        for (unsigned i = 0; i < type->n_fields; i++) {
            struct stream_choice choice = {number, .pieces = {1, 2, random_u32(r), 5}};
            struct buffer body = {0};
            struct buffer stream = {0};
            for (unsigned frame = 0; frame < 2; frame++) {
                messages_append_random_field(&body, &type->fields[i], r);
                messages_append_frame(&stream, &body);
            }
            seeds_write("frames", &choice, sizeof(choice), &stream);
            buffer_free(&body);
            buffer_free(&stream);
        }
    }
}

/* A true snapshot, for the verbs that need one; then each request, with a reply changed. A crew's
 * first is that of its machine's making. */
static void seed_worker_replies(struct random *r)
{
    static const uint8_t changes[] = {REPLY_OF_ITS_KIND, REPLY_AS_ANSWER, REPLY_TRUE};
    for (unsigned request = 0; request < REQUEST_CHOICES; request++) {
        for (size_t change = 0; change < sizeof(changes); change++) {
            const uint8_t start[] = {CHOICE_OF_SNAPSHOT, REPLY_TRUE, REPLY_TRUE, request,
                                     changes[change]};
            uint8_t choices[SCRIPT_CHOICES];
            for (size_t i = 0; i < sizeof(choices); i++) {
                choices[i] = random_below(r, INT8_MAX);
            }
            if (changes[change] == REPLY_TRUE) {
                choices[0] = REPLY_OF_ITS_KIND;
            }
            seeds_write("worker_replies", start, sizeof(start),
                        &(struct buffer){choices, sizeof(choices)});
        }
    }
}

/* The container does not look into its parts, so small ones leave more changes for the rest. */
static void seed_export_files(void)
{
    const struct export_part part = {"caf\xc3\xa9.elf", (const uint8_t *)"bytes", sizeof("bytes")};
    struct export_contents contents = {.machine = {"microbit", part.bytes, part.size}};
    while (contents.image_count < WIRE_SESSION_MAX_IMAGES) {
        contents.images[contents.image_count++] = part;
        struct buffer file = {0};
        struct failure failure;
        assert_true(export_file_measure(&contents, &file.size, &failure));
        file.bytes = malloc(file.size);
        assert_non_null(file.bytes);
        export_file_write(&contents, file.bytes);
        seeds_write("export_file", "", 0, &file);
        buffer_free(&file);
    }
}

void seeds_write_for_broker(struct random *r)
{
    seed_frames(r);
    seed_worker_replies(r);
    seed_export_files();
}
