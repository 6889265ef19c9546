/* The folder named by --data. It belongs to one server at a time. */
#pragma once

#include "broker/server/base.h"

/* Creates the folder if need be, and locks it for as long as `*lock_fd` is open. */
bool data_folder_lock(const char *path, int *lock_fd, struct failure *failure);
