/* The corpus as a file and as an image. */
#include "searching.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "proto/wire/corpus_file.h"

#define FIXTURE SOURCE_FILE("tests/fixtures/corpora/version-1.corpus")

enum {
    VERSION_OFFSET = 8,
    FIRST_SIZE_OFFSET = 12,
};

void the_corpus_of_every_release_opens(void **state)
{
    static const ProtobufCBinaryData inputs[] = {{0, (uint8_t *)""},
                                                 {2, (uint8_t *)"hi"},
                                                 {3, (uint8_t *)"\0\xff\n"},
                                                 {6, (uint8_t *)"add 1\n"}};
    struct buffer file = buffer_from_file(FIXTURE);
    struct corpus_reader reader;
    assert_null(corpus_file_open(&reader, file.bytes, file.size));
    ProtobufCBinaryData input;
    for (size_t i = 0; i < COUNT_OF(inputs); i++) {
        assert_true(corpus_file_next(&reader, &input));
        assert_int_equal(input.len, inputs[i].len);
        assert_memory_equal(input.data, inputs[i].data, input.len);
    }
    assert_false(corpus_file_next(&reader, &input));

    assert_int_equal(corpus_file_size(inputs, COUNT_OF(inputs)), file.size);
    uint8_t *written = malloc(file.size);
    corpus_file_write(inputs, COUNT_OF(inputs), written);
    assert_memory_equal(written, file.bytes, file.size);
    free(written);
    buffer_free(&file);

    struct farm *farm = *state;
    json_t *reply =
        ask(farm->peer, "fuzz", "{" START ", " TARGET ", 'corpus': '%s', 'max_executions': 1}",
            farm->image, farm_upload(farm, FIXTURE));
    assert_contains(text_at(reply, "failures.0.input_text"), "add");
}

static const char *problem_of(const uint8_t *bytes, size_t size)
{
    uint8_t *exact = malloc(size + (size == 0)); /* for the sanitizers to guard */
    assert_non_null(exact);
    memcpy(exact, bytes, size);
    const char *problem = corpus_file_open(&(struct corpus_reader){NULL, NULL}, exact, size);
    free(exact);
    assert_non_null(problem);
    return problem;
}

static const char *problem_if_sealed_with(struct buffer *file, size_t offset, uint8_t value)
{
    uint8_t old = file->bytes[offset];
    file->bytes[offset] = value;
    corpus_file_seal(file->bytes, file->size);
    const char *problem = problem_of(file->bytes, file->size);
    file->bytes[offset] = old;
    return problem;
}

void a_damaged_corpus_is_refused(void **state)
{
    struct buffer file = buffer_from_file(FIXTURE);
    for (size_t i = 0; i < file.size; i++) {
        const char *expected = i < VERSION_OFFSET ? "not a corpus" : "damaged";
        assert_contains(problem_of(file.bytes, i), expected);
        file.bytes[i] ^= 1;
        assert_contains(problem_of(file.bytes, file.size), expected);
        file.bytes[i] ^= 1;
    }
    assert_contains(problem_if_sealed_with(&file, VERSION_OFFSET, 0), "damaged");
    assert_contains(problem_if_sealed_with(&file, VERSION_OFFSET, 2), "newer release");
    assert_contains(problem_if_sealed_with(&file, FIRST_SIZE_OFFSET, 1), "damaged");
    assert_contains(problem_if_sealed_with(&file, FIRST_SIZE_OFFSET + 3, 0xff), "damaged");

    struct farm *farm = *state;
    uint64_t id = peer_send_image(farm->peer, file.bytes, file.size, "damaged");
    buffer_free(&file);
    assert_refused(farm->peer, "bad-image", "is damaged", "fuzz", "{" START ", 'corpus': '%s'}",
                   farm->image, text_at(peer_reply(farm->peer, id), "id"));
    assert_refused(farm->peer, "bad-image", "not a corpus", "fuzz", "{" START ", 'corpus': '%s'}",
                   farm->image, farm->image);
}

static uint64_t size_of_image(struct peer *peer, const char *id)
{
    json_t *images = json_at(ask(peer, "list_images", "{}"), "images");
    size_t index = 0;
    while (strcmp(text_at(json_array_get(images, index), "id"), id) != 0) {
        assert_true(++index < json_array_size(images));
    }
    return number_at(json_array_get(images, index), "size_bytes");
}

/* It also ends a search by stopping the server. */
void a_saved_corpus_resumes_after_a_restart(void **state)
{
    struct farm *farm = *state = farm_start(&(struct farm_options){.stand_in = false});
    prepare_for_searches(farm);
    uint64_t id = peer_send(farm->peer, "fuzz",
                            "{" START ", " TARGET ", " ENDLESS ", " HINT ", 'save_corpus': true}",
                            farm->image);
    await_failures(farm->peer, 1);
    kill(farm->broker.pid, SIGTERM);
    json_t *first = json_incref(peer_reply(farm->peer, id));
    assert_text_at(first, "ended_by", "cancelled");
    assert_contains(text_at(first, "message"), "the server is stopping");
    assert_int_not_equal(count_at(first, "failures"), 0);
    assert_int_equal(farm_signal(farm, 0), 0);

    farm_open(farm, &(struct farm_options){.stand_in = false});
    prepare_for_searches(farm);
    static const char resume[] = "{" START ", " TARGET ", 'corpus': '%s', 'max_executions': 1, "
                                 "'save_corpus': true, 'inputs': [%s]}";
    json_t *second = ask(farm->peer, "fuzz", resume, farm->image, text_at(first, "corpus"), "");
    assert_text_at(second, "failures.0.id", text_at(first, "failures.0.id"));
    assert_true(number_at(second, "counts.corpus_inputs") > 1);
    json_decref(first);

    /* "x", "y" and "z" mean nothing to the firmware. */
    const char *corpus = text_at(second, "corpus");
    json_t *plain = ask(farm->peer, "fuzz", resume, farm->image, corpus, "'eA=='");
    json_t *padded = ask(farm->peer, "fuzz", resume, farm->image, corpus, "'eA==', 'eQ==', 'eg=='");
    assert_int_equal(size_of_image(farm->peer, text_at(padded, "corpus")),
                     size_of_image(farm->peer, text_at(plain, "corpus")));
}
