/* Does what each line of standard input says, through the C library alone. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

/* Not by CLOCKS_PER_SEC: later releases of picolibc make that a million, but still pass on the
 * host's ticks as they are. */
enum {
    MS_PER_TICK = 10
};

static void show_time(void)
{
    struct timeval now = {0};
    gettimeofday(&now, NULL);
    printf("%ld ms, %ld s, %ld s\n", (long)(clock() * MS_PER_TICK), (long)time(NULL),
           (long)now.tv_sec);
}

static void show_outcome(int failed)
{
    puts(failed && errno == EACCES ? "refused" : "not refused");
    errno = 0;
}

static void try_file(const char *path)
{
    show_outcome(fopen(path, "r") == NULL);
    show_outcome(fopen(path, "w") == NULL);
    show_outcome(unlink(path) != 0);
}

static void obey(const char *command, const char *argument)
{
    if (strcmp(command, "echo") == 0) {
        printf("out %s\n", argument);
        fprintf(stderr, "err %s\n", argument);
        write(STDOUT_FILENO, "raw\n", strlen("raw\n"));
    } else if (strcmp(command, "terminal") == 0) {
        printf("%d %d\n", isatty(STDIN_FILENO), isatty(STDOUT_FILENO));
    } else if (strcmp(command, "allocate") == 0) {
        void *block = malloc(strtoul(argument, NULL, 10));
        puts(block ? "fits" : "does not fit");
        free(block);
    } else if (strcmp(command, "time") == 0) {
        show_time();
    } else if (strcmp(command, "file") == 0) {
        try_file(argument);
    } else if (strcmp(command, "exit") == 0) {
        exit((int)strtol(argument, NULL, 10));
    } else {
        abort();
    }
}

int main(void)
{
    char line[256];
    while (fgets(line, sizeof(line), stdin)) {
        const char *command = strtok(line, " \n");
        const char *argument = strtok(NULL, "\n");
        obey(command ? command : "", argument ? argument : "");
    }
    return EXIT_FAILURE;
}
