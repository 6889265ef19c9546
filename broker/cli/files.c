/* Reading and writing the files that the user names. */
#include "broker/cli/files.h"

#include "broker/cli/interrupt.h"
#include "broker/cli/report.h"
#include "broker/cli/values.h"
#include "proto/wire/errors.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define DRAFT_NAME "/.mcufarm-XXXXXX"

enum {
    PIPE_GUESS_BYTES = 4096
};

bool file_is_standard_input(const char *path)
{
    return strcmp(path, "-") == 0;
}

/* Returns an errno, which is EFBIG for more than `max_bytes`. */
static int read_all(int fd, size_t max_bytes, ProtobufCBinaryData *contents)
{
    struct stat status;
    size_t guess = PIPE_GUESS_BYTES;
    if (fstat(fd, &status) == 0 && S_ISREG(status.st_mode)) {
        if ((uint64_t)status.st_size > max_bytes) {
            return EFBIG;
        }
        guess = (size_t)status.st_size + 1;
    }
    size_t capacity = 0;
    while (contents->len <= max_bytes) {
        if (contents->len == capacity) {
            capacity = capacity == 0 ? guess : capacity * 2;
            capacity = capacity > max_bytes ? max_bytes + 1 : capacity;
            uint8_t *larger = realloc(contents->data, capacity);
            if (larger == NULL) {
                return ENOMEM;
            }
            contents->data = larger;
        }
        ssize_t size = read(fd, contents->data + contents->len, capacity - contents->len);
        if (size <= 0) {
            return size == 0 ? 0 : errno;
        }
        contents->len += (size_t)size;
    }
    return EFBIG;
}

bool file_read(struct cli *cli, const char *what, const char *path, size_t max_bytes,
               ProtobufCBinaryData *contents)
{
    *contents = (ProtobufCBinaryData){.data = NULL};
    bool standard = file_is_standard_input(path);
    if (standard && cli->standard_input_taken) {
        return report_usage(cli, "standard input is named twice; give the %s as a file", what);
    }
    cli->standard_input_taken |= standard;
    int fd = standard ? STDIN_FILENO : open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    int cause = fd < 0 ? errno : read_all(fd, max_bytes, contents);
    if (fd >= 0 && !standard) {
        close(fd);
    }
    const char *name = standard ? "standard input" : path;
    if (cause == EFBIG) {
        return report_error(cli, WIRE_ERROR_LIMIT, "%s: the %s is too large: the limit is %s", name,
                            what, size_text(max_bytes).text);
    }
    if (cause != 0) {
        return report_error(cli, WIRE_ERROR_INVALID_ARGUMENT, "%s: cannot read the %s: %s", name,
                            what, strerror(cause));
    }
    return true;
}

/* These return an errno. This one closes `fd`. */
static int write_all(int fd, ProtobufCBinaryData contents, bool syncs)
{
    FILE *stream = fdopen(fd, "w");
    if (stream == NULL) {
        close(fd);
        return ENOMEM;
    }
    /* A pipe or a terminal has nothing to sync, and says EINVAL. */
    bool written =
        (contents.len == 0 || fwrite(contents.data, 1, contents.len, stream) == contents.len) &&
        fflush(stream) == 0 && (!syncs || fsync(fd) == 0 || errno == EINVAL);
    int cause = written ? 0 : errno;
    return fclose(stream) == 0 || !written ? cause : errno;
}

static int write_in_place(const char *path, ProtobufCBinaryData contents)
{
    int fd = open(path, O_WRONLY | O_CLOEXEC | O_NOCTTY);
    return fd < 0 ? errno : write_all(fd, contents, true);
}

static int write_and_rename(const char *path, mode_t mode, ProtobufCBinaryData contents, bool syncs)
{
    char copy[PATH_MAX];
    char draft[PATH_MAX + sizeof(DRAFT_NAME)];
    snprintf(copy, sizeof(copy), "%s", path);
    const char *folder = dirname(copy);
    snprintf(draft, sizeof(draft), "%s" DRAFT_NAME, folder);
    /* No signal is to leave the draft behind. */
    interrupt_catch();
    signal(SIGXFSZ, SIG_IGN);
    int fd = mkostemp(draft, O_CLOEXEC);
    if (fd < 0) {
        return errno;
    }
    fchmod(fd, mode); /* not every file system has modes */
    int cause = write_all(fd, contents, syncs);
    if (cause == 0 && rename(draft, path) != 0) {
        cause = errno;
    }
    if (cause != 0) {
        unlink(draft);
    } else if (syncs && (fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC)) >= 0) {
        fsync(fd);
        close(fd);
    }
    return cause;
}

static int write_file(const char *path, ProtobufCBinaryData contents, bool syncs)
{
    struct stat status;
    if (stat(path, &status) != 0) {
        mode_t mask = umask(0);
        umask(mask);
        return errno == ENOENT ? write_and_rename(path, DEFFILEMODE & ~mask, contents, syncs)
                               : errno;
    }
    if (!S_ISREG(status.st_mode)) {
        return write_in_place(path, contents);
    }
    char target[PATH_MAX]; /* a symbolic link stays one */
    return access(path, W_OK) == 0 && realpath(path, target) != NULL
               ? write_and_rename(target, status.st_mode & ACCESSPERMS, contents, syncs)
               : errno;
}

static bool report_unless_written(struct cli *cli, const char *path, int cause)
{
    return cause == 0 || report_error(cli, WIRE_ERROR_INVALID_ARGUMENT, "cannot write %s: %s", path,
                                      strerror(cause));
}

bool file_replace(struct cli *cli, const char *path, ProtobufCBinaryData contents)
{
    if (strcmp(path, "-") == 0) {
        /* A failure is for report_flush to tell. */
        return fwrite(contents.data, 1, contents.len, stdout) == contents.len;
    }
    return report_unless_written(cli, path, write_file(path, contents, true));
}

bool file_replace_unsynced(struct cli *cli, const char *path, ProtobufCBinaryData contents)
{
    return report_unless_written(cli, path, write_file(path, contents, false));
}
