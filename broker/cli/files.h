/* Reading and writing the files that the user names. */
#pragma once

#include "broker/cli/cli.h"

#include <protobuf-c/protobuf-c.h>

/* Reads all of a file or a pipe; "-" is standard input. Errors call it `what` ("image") and give
 * its path. The caller frees `contents->data`, also after a failure. */
bool file_read(struct cli *cli, const char *what, const char *path, size_t max_bytes,
               ProtobufCBinaryData *contents);

bool file_is_standard_input(const char *path);

/* Writes all of a file; "-" is standard output. A regular file that exists is replaced only by one
 * that is complete and on disk. */
bool file_replace(struct cli *cli, const char *path, ProtobufCBinaryData contents);
/* The same for one of many files: it does not wait for the disk. */
bool file_replace_unsynced(struct cli *cli, const char *path, ProtobufCBinaryData contents);
