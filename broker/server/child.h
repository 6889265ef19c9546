/* The broker's child processes. Only a child that has not been reaped is ever signalled, so a
 * process id that the host has reused is safe. */
#pragma once

#include <sys/types.h>

#include "broker/server/base.h"

struct broker;
struct child;

/* Returns NULL if `pid` is no child of ours, is known already, or there is no memory. When `ended`
 * is called, with a status as from wait, the child has been freed. */
struct child *child_adopt(struct broker *broker, pid_t pid, void (*ended)(void *owner, int status),
                          void *owner);

void child_kill(struct child *child);

/* Kills the child, and reaps it without telling the owner. */
void child_abandon(struct child *child);

/* For SIGCHLD. */
void child_reap_ended(struct broker *broker);

/* For the broker's end, when all have been abandoned: waits until they are gone. */
void child_reap_all(struct broker *broker);

/* "crashed (Segmentation fault)" */
void child_describe_end(int status, char *text, size_t size);
