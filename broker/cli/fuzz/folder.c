#include "broker/cli/fuzz/folder.h"

#include "broker/cli/files.h"
#include "broker/cli/fuzz/replay.h"
#include "broker/cli/report.h"
#include "proto/wire/errors.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#define CORPUS "corpus"
#define CRASHES "crashes"
#define HANGS "hangs"
#define INPUT_SUFFIX ".bin"
#define TEXT_SUFFIX ".txt"
/* A test's name, in lcov's format. */
#define COVERAGE_HEADING "TN:mcufarm_fuzz\n"

enum {
    STEM_MAX_BYTES = 100
};

struct path {
    char text[PATH_MAX];
};

static struct path path_in(const struct folder *folder, const char *name)
{
    struct path path;
    snprintf(path.text, sizeof(path.text), "%s/%s", folder->path, name);
    return path;
}

static struct path text_path_of(const char *input_path)
{
    struct path path;
    snprintf(path.text, sizeof(path.text), "%.*s" TEXT_SUFFIX,
             (int)(strlen(input_path) - strlen(INPUT_SUFFIX)), input_path);
    return path;
}

static bool exists(const char *path)
{
    struct stat status;
    return lstat(path, &status) == 0;
}

static bool starts_with(const char *path, const char *heading)
{
    char start[sizeof(REPLAY_HEADING COVERAGE_HEADING)];
    size_t size = strlen(heading);
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    if (fd < 0) {
        return false;
    }
    bool does = read(fd, start, size) == (ssize_t)size && memcmp(start, heading, size) == 0;
    close(fd);
    return does;
}

static uint64_t hash_of(ProtobufCBinaryData input)
{
    return XXH3_64bits(input.len > 0 ? (const void *)input.data : "", input.len);
}

/* With those above it. */
static bool make_folder(struct cli *cli, struct path path)
{
    for (char *slash = path.text; (slash = strchr(slash + 1, '/')) != NULL; *slash = '/') {
        *slash = '\0';
        mkdir(path.text, ACCESSPERMS);
    }
    mkdir(path.text, ACCESSPERMS);
    int cause = errno;
    struct stat status;
    if (stat(path.text, &status) == 0) {
        cause = S_ISDIR(status.st_mode) ? (access(path.text, W_OK) == 0 ? 0 : errno) : ENOTDIR;
    }
    return cause == 0 || report_error(cli, WIRE_ERROR_INVALID_ARGUMENT,
                                      "cannot use %s for the search's files: %s; choose another "
                                      "--out",
                                      path.text, strerror(cause));
}

bool folder_open(struct target *target, struct folder *folder)
{
    struct cli *cli = target->cli;
    *folder = (struct folder){.cli = cli, .target = target, .lock_fd = -1};
    const char *given = cli_option(cli, OPTION_OUT);
    size_t length = strlen(given);
    while (length > 1 && given[length - 1] == '/') {
        length--;
    }
    if (length >= sizeof(folder->path)) {
        return report_usage(cli, "the path of --out is too long");
    }
    memcpy(folder->path, given, length);
    if (!make_folder(cli, path_in(folder, CORPUS)) || !make_folder(cli, path_in(folder, CRASHES)) ||
        !make_folder(cli, path_in(folder, HANGS))) {
        return false;
    }
    /* A file system without locks goes without. */
    folder->lock_fd = open(folder->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    return flock(folder->lock_fd, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK ||
           report_error(cli, WIRE_ERROR_BUSY,
                        "another search is using %s; end that one, or choose another --out",
                        folder->path);
}

void folder_close(struct folder *folder)
{
    while (folder->failures != NULL) {
        struct filed_failure *filed = folder->failures;
        folder->failures = filed->next;
        free(filed->id);
        free(filed->path);
        free(filed);
    }
    if (folder->lock_fd >= 0) {
        close(folder->lock_fd);
    }
}

static struct filed_failure *find(const struct folder *folder, const char *id)
{
    struct filed_failure *filed = folder->failures;
    while (filed != NULL && strcmp(filed->id, id) != 0) {
        filed = filed->next;
    }
    return filed;
}

const struct filed_failure *folder_find_failure(const struct folder *folder, const char *id)
{
    return find(folder, id);
}

static struct filed_failure *remember(struct folder *folder, const char *id, const char *path)
{
    struct filed_failure *filed = malloc(sizeof(*filed));
    if (filed != NULL) {
        *filed =
            (struct filed_failure){folder->failures, strdup(id), strdup(path), .is_ours = true};
    }
    if (filed != NULL && filed->id != NULL && filed->path != NULL) {
        folder->failures = filed;
        return filed;
    }
    if (filed != NULL) {
        free(filed->id);
        free(filed->path);
    }
    free(filed);
    report_no_memory(folder->cli);
    return NULL;
}

struct review {
    struct folder *folder;
    struct seeds *seeds;
    bool is_at_start;
};

/* A cause goes by the id that it has now, which another build of the firmware may have changed. */
static bool note_old_failure(struct folder *folder, const char *id, const char *path, size_t bytes)
{
    if (find(folder, id) != NULL) {
        return true;
    }
    struct filed_failure *filed = remember(folder, id, path);
    if (filed != NULL) {
        filed->input_bytes = bytes;
        filed->is_old = true;
        filed->is_ours = starts_with(text_path_of(path).text, REPLAY_HEADING);
    }
    return filed != NULL;
}

static bool try_old_failure(void *context, const char *path, ProtobufCBinaryData *input)
{
    struct review *review = context;
    struct target *target = review->folder->target;
    review->is_at_start = review->is_at_start || target_run_to_start(target);
    Mcufarm__V1__Response *reply = review->is_at_start ? target_try(target, *input) : NULL;
    if (reply == NULL) {
        return false;
    }
    const Mcufarm__V1__FuzzFailure *failure = reply->try_input->failure;
    if (failure == NULL) {
        fprintf(stderr, "notice: %s no longer fails\n", path);
    }
    bool ok = failure == NULL || note_old_failure(review->folder, failure->id, path, input->len);
    mcufarm_message_free(reply);
    return ok && seeds_take(review->seeds, path, input);
}

bool folder_try_old_failures(struct folder *folder, struct seeds *seeds)
{
    struct review review = {folder, seeds, .is_at_start = false};
    struct cli *cli = folder->cli;
    return seeds_visit(cli, path_in(folder, CRASHES).text, INPUT_SUFFIX, try_old_failure,
                       &review) &&
           seeds_visit(cli, path_in(folder, HANGS).text, INPUT_SUFFIX, try_old_failure, &review);
}

bool folder_read_corpus(const struct folder *folder, struct seeds *seeds)
{
    return seeds_visit(folder->cli, path_in(folder, CORPUS).text, "", seeds_take, seeds);
}

bool folder_add_to_corpus(const struct folder *folder, ProtobufCBinaryData input)
{
    char name[STEM_MAX_BYTES];
    snprintf(name, sizeof(name), CORPUS "/%016" PRIx64 INPUT_SUFFIX, hash_of(input));
    struct path path = path_in(folder, name);
    return exists(path.text) || file_replace_unsynced(folder->cli, path.text, input);
}

/* The name is the server's word, which is not to lead out of the folder. */
static struct path free_path_for(const struct folder *folder,
                                 const Mcufarm__V1__FuzzFailure *failure)
{
    char stem[STEM_MAX_BYTES];
    snprintf(stem, sizeof(stem), "%s", failure->id);
    for (char *character = stem; *character != '\0'; character++) {
        *character = isalnum((unsigned char)*character) ? *character : '-';
    }
    char copy[sizeof("-4294967295")] = "";
    for (unsigned number = 2;; number++) {
        struct path path;
        snprintf(path.text, sizeof(path.text), "%s/%s/%s%s" INPUT_SUFFIX, folder->path,
                 target_is_hang(failure) ? HANGS : CRASHES, stem, copy);
        struct path text = text_path_of(path.text);
        if (!exists(path.text) && (!exists(text.text) || starts_with(text.text, REPLAY_HEADING))) {
            return path;
        }
        snprintf(copy, sizeof(copy), "-%u", number);
    }
}

/* The text goes first, as it marks the input as a search's. */
static bool write_failure(const struct folder *folder, const char *path,
                          const Mcufarm__V1__FuzzFailure *failure)
{
    struct cli *cli = folder->cli;
    char *text = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&text, &size);
    if (out == NULL) {
        return report_no_memory(cli);
    }
    replay_print_text(out, folder->target, failure, path);
    bool ok =
        (fclose(out) == 0 || report_no_memory(cli)) &&
        file_replace(cli, text_path_of(path).text, (ProtobufCBinaryData){size, (uint8_t *)text}) &&
        file_replace(cli, path, failure->input);
    free(text);
    return ok;
}

const struct filed_failure *folder_file_failure(struct folder *folder,
                                                const Mcufarm__V1__FuzzFailure *failure)
{
    struct filed_failure *filed = find(folder, failure->id);
    if (filed == NULL) {
        filed = remember(folder, failure->id, free_path_for(folder, failure).text);
    } else if (!filed->is_ours || failure->input.len > filed->input_bytes ||
               hash_of(failure->input) == filed->input_hash) {
        return filed;
    }
    if (filed == NULL) {
        return NULL;
    }
    filed->input_bytes = failure->input.len;
    if (!write_failure(folder, filed->path, failure)) {
        return NULL;
    }
    filed->input_hash = hash_of(failure->input);
    return filed;
}

bool folder_write_coverage(const struct folder *folder, const char *lcov, char path[PATH_MAX])
{
    snprintf(path, PATH_MAX, "%s/coverage.info", folder->path);
    if (exists(path) && !starts_with(path, COVERAGE_HEADING)) {
        fprintf(stderr, "notice: %s is left as it is, since no search wrote it\n", path);
        path[0] = '\0';
        return true;
    }
    char *text;
    int length = asprintf(&text, COVERAGE_HEADING "%s", lcov);
    if (length < 0) {
        return report_no_memory(folder->cli);
    }
    bool ok =
        file_replace(folder->cli, path, (ProtobufCBinaryData){(size_t)length, (uint8_t *)text});
    free(text);
    return ok;
}
