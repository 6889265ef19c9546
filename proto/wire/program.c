/* Finding a sibling program through /proc/self/exe, which has symbolic links resolved. */
#include "proto/wire/program.h"

#include <string.h>
#include <unistd.h>

bool program_beside_self(const char *name, char *path, size_t size)
{
    ssize_t length = readlink("/proc/self/exe", path, size);
    if (length <= 0 || (size_t)length == size) {
        return false;
    }
    char *slash = memrchr(path, '/', (size_t)length);
    if (slash == NULL || (size_t)(slash + 1 - path) + strlen(name) >= size) {
        return false;
    }
    memcpy(slash + 1, name, strlen(name) + 1);
    return access(path, X_OK) == 0;
}
