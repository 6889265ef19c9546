#include "worker/confine/filter.h"

#include <errno.h>
#include <linux/seccomp.h>
#include <seccomp.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "proto/wire/worker_link.h"
#include "sim/core/base.h"

#define ALLOW SCMP_ACT_ALLOW
#define REFUSE SCMP_ACT_ERRNO(ENOSYS)
#define IS(argument, value)             \
    {                                   \
        argument, SCMP_CMP_EQ, value, 0 \
    }
#define ONLY_BITS(argument, bits)                          \
    {                                                      \
        argument, SCMP_CMP_MASKED_EQ, ~(uint64_t)(bits), 0 \
    }

#define NOT_EXECUTABLE(argument) ONLY_BITS(argument, PROT_READ | PROT_WRITE)
/* Shared anonymous memory and MAP_GROWSDOWN are left out: RLIMIT_DATA does not count them. */
#define PRIVATE_FLAGS \
    (MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED | MAP_FIXED_NOREPLACE | MAP_NORESERVE | MAP_POPULATE)

struct rule {
    uint32_t action;
    int call;
    unsigned condition_count;
    struct scmp_arg_cmp conditions[2];
};

static const struct rule rules[] = {
    /* The broker's socket, and the memfds that come over it. */
    {ALLOW, SCMP_SYS(recvmsg), 1, {IS(0, WORKER_LINK_FD)}},
    {ALLOW, SCMP_SYS(sendto), 1, {IS(0, WORKER_LINK_FD)}},
    {ALLOW, SCMP_SYS(ppoll), 2, {IS(1, 1), IS(3, 0)}}, /* one descriptor, and no signal mask */
    {ALLOW, SCMP_SYS(lseek), 0, {{0}}},
    {ALLOW, SCMP_SYS(close), 0, {{0}}},

    {ALLOW, SCMP_SYS(mmap), 2, {NOT_EXECUTABLE(2), ONLY_BITS(3, PRIVATE_FLAGS)}},
    {ALLOW, SCMP_SYS(mmap), 2, {NOT_EXECUTABLE(2), IS(3, MAP_SHARED)}},
    {ALLOW, SCMP_SYS(mprotect), 1, {NOT_EXECUTABLE(2)}},
    {ALLOW, SCMP_SYS(madvise), 1, {IS(2, MADV_DONTNEED)}},
    {ALLOW, SCMP_SYS(munmap), 0, {{0}}},
    {ALLOW, SCMP_SYS(brk), 0, {{0}}},

    {ALLOW, SCMP_SYS(clock_gettime), 0, {{0}}},
    {ALLOW, SCMP_SYS(getpid), 0, {{0}}},
    {ALLOW, SCMP_SYS(restart_syscall), 0, {{0}}},
    {ALLOW, SCMP_SYS(exit_group), 0, {{0}}},

    /* Harmless probes by libraries, which carry on without an answer. */
    {REFUSE, SCMP_SYS(readlink), 0, {{0}}}, /* libdw */
    {REFUSE, SCMP_SYS(readlinkat), 0, {{0}}},
    {REFUSE, SCMP_SYS(sysinfo), 0, {{0}}},   /* qsort */
    {REFUSE, SCMP_SYS(getrandom), 0, {{0}}}, /* malloc */
    {REFUSE, SCMP_SYS(mremap), 0, {{0}}},    /* realloc; it could copy an executable mapping */
    {REFUSE, SCMP_SYS(madvise), 1, {{2, SCMP_CMP_NE, MADV_DONTNEED, 0}}},
    /* pthread_once wakes whoever waits, and with one thread nobody does. */
    {SCMP_ACT_ERRNO(0), SCMP_SYS(futex), 0, {{0}}},

#ifdef MCUFARM_SANITIZE
    {ALLOW, SCMP_SYS(write), 1, {IS(0, STDERR_FILENO)}},
    {ALLOW, SCMP_SYS(gettid), 0, {{0}}},
    {ALLOW, SCMP_SYS(sigaltstack), 0, {{0}}},
    {ALLOW, SCMP_SYS(rt_sigprocmask), 0, {{0}}},
    {ALLOW, SCMP_SYS(sched_yield), 0, {{0}}},
    {REFUSE, SCMP_SYS(ioctl), 0, {{0}}},
#endif
};

/* Returns 0 or a negated errno, as libseccomp does. */
static int export_rules(int fd)
{
    scmp_filter_ctx context = seccomp_init(SCMP_ACT_KILL_PROCESS);
    if (context == NULL) {
        return -ENOSYS; /* libseccomp has asked the kernel, which cannot kill a process */
    }
    int result = seccomp_attr_set(context, SCMP_FLTATR_ACT_BADARCH, SCMP_ACT_KILL_PROCESS);
    for (size_t i = 0; i < COUNT_OF(rules) && result == 0; i++) {
        const struct rule *rule = &rules[i];
        result = seccomp_rule_add_array(context, rule->action, rule->call, rule->condition_count,
                                        rule->conditions);
    }
    if (result == 0) {
        result = seccomp_export_bpf(context, fd);
    }
    seccomp_release(context);
    return result;
}

/* To load a filter, the kernel interprets it for every call number, in search of calls that are
 * always allowed. That takes longer than a worker would ever gain from it, and is given up as soon
 * as an argument is read. So the program begins by reading one, which its next step overwrites. */
static bool read_program(int fd, struct sock_fprog *program)
{
    static const struct sock_filter read_argument =
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args));
    off_t size = lseek(fd, 0, SEEK_END);
    if (size <= 0) {
        return false;
    }
    program->len = (unsigned short)(1 + (size_t)size / sizeof(*program->filter));
    program->filter = malloc(sizeof(read_argument) + (size_t)size);
    if (program->filter == NULL) {
        return false;
    }
    program->filter[0] = read_argument;
    return pread(fd, program->filter + 1, (size_t)size, 0) == size;
}

bool filter_build(struct sock_fprog *program)
{
    int fd = memfd_create("mcufarm-filter", MFD_CLOEXEC);
    if (fd < 0) {
        return false;
    }
    errno = -export_rules(fd);
    bool built = errno == 0 && read_program(fd, program);
    close(fd);
    return built;
}

bool filter_load(const struct sock_fprog *program)
{
    return syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, program) == 0;
}
