/* The folder of --out: corpus/, crashes/, hangs/ and coverage.info. Every file appears whole, none
 * is ever deleted, and only those that a search wrote are replaced. A function that returns false
 * or NULL has reported an error. */
#pragma once

#include "broker/cli/fuzz/seeds.h"
#include "broker/cli/fuzz/target.h"

/* A cause of failure that has a file. */
struct filed_failure {
    struct filed_failure *next;
    char *id;
    char *path; /* of its input */
    size_t input_bytes;
    uint64_t input_hash; /* once this search has written it */
    bool is_ours;        /* a search wrote it */
    bool is_old;         /* it was there before this search */
};

struct folder {
    struct cli *cli;
    struct target *target;
    char path[PATH_MAX / 2];
    int lock_fd;
    struct filed_failure *failures;
};

/* Makes it if need be, and keeps other searches out. The caller closes it, also after a failure. */
bool folder_open(struct target *target, struct folder *folder);
void folder_close(struct folder *folder);

/* Tries the inputs of earlier failures in the target's session, says which no longer fail, and adds
 * them all to the seeds. */
bool folder_try_old_failures(struct folder *folder, struct seeds *seeds);

bool folder_read_corpus(const struct folder *folder, struct seeds *seeds);
bool folder_add_to_corpus(const struct folder *folder, ProtobufCBinaryData input);

const struct filed_failure *folder_find_failure(const struct folder *folder, const char *id);

/* Writes it, unless its cause has a better file already. */
const struct filed_failure *folder_file_failure(struct folder *folder,
                                                const Mcufarm__V1__FuzzFailure *failure);

/* `path` is left empty if a file of the user's is in the way. */
bool folder_write_coverage(const struct folder *folder, const char *lcov, char path[PATH_MAX]);
