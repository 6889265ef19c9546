/* The file of `mcufarm attempts`: an AttemptsRequest in JSON or YAML, with paths for ids, and with
 * durations, stimuli and parts as people write them. */
#pragma once

#include "broker/cli/request.h"
#include "proto/yaml/document.h"

#include <jansson.h>

/* Set `cli`, and leave the rest 0. */
struct attempts_file {
    struct cli *cli;
    struct document document;
    json_t *uploads;                 /* the names of images, by what the file calls them */
    Mcufarm__V1__Response *imported; /* the snapshot of a file */
    const struct node *listed;       /* the list of attempts, if there is one */
    Mcufarm__V1__AttemptsRequest *request;
};

/* Reads it and uploads what it names, or reports why not. Free it after a failure too. */
bool attempts_file_read(struct attempts_file *file, const char *path);
void attempts_file_free(struct attempts_file *file);

/* Reports the server's error, at the line that it is about if that can be told. */
bool attempts_file_report(struct attempts_file *file, const Mcufarm__V1__Error *error);

/* ---- For the two files that read it */

/* Whether a key stands for the field: in any case, with or without - and _. With `is_span`, it may
 * also lack the field's "_ns". */
bool attempts_key_is(const char *key, const char *field, size_t field_length, bool is_span);

/* These return protobuf's JSON mapping, or NULL with the mistake in the document. A list of
 * attempts is left out of the root and noted in `listed`, since the JSON of a long one would take
 * more memory than all the rest. */
json_t *attempts_file_translate(struct attempts_file *file);
json_t *attempts_file_translate_listed(struct attempts_file *file, size_t index);
