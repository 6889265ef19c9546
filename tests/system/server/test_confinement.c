/* What a worker cannot do, and what it does not have. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/seccomp.h>
#include <seccomp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tests/system/server/farm.h"
#include "tests/system/server/processes.h"
#include "tests/system/server/stand_in.h"

#define IN_ENVIRONMENT "a-secret-in-the-environment-5f1c"
#define IN_LABEL "a-secret-in-a-label-83ab"
#define IN_IMAGE "a-secret-in-another-image-07de"
#define ORDINARY_USER "54321"

enum {
    /* Larger mappings are reservations: a machine's address space, or a sanitizer's. */
    SEARCHED_MAX_BYTES = 64 * 1024 * 1024
};

#ifdef MCUFARM_SANITIZE
static const bool sanitized = true; /* its workers keep standard error, and have no RLIMIT_DATA */
#else
static const bool sanitized = false;
#endif

static bool is_host_root;

static void forbidden_calls_kill_the_worker(void **state)
{
    struct farm *farm = *state = farm_start(&(struct farm_options){.stand_in = true});
    for (unsigned behaviour = TRY_OPEN; behaviour <= TRY_UNCOUNTED_MEMORY; behaviour++) {
        const char *session = farm_create(farm, behaviour);
        assert_refused(farm->peer, "session-lost", "killed for a forbidden system call", "run",
                       "{'session': '%s'}", session);
    }
    family_await(farm->broker.pid, 0);
}

static void harmless_calls_fail_without_killing_it(void **state)
{
    const struct {
        enum behaviour behaviour;
        int error;
    } calls[] = {
        {TRY_READLINK, ENOSYS},
        {TRY_SYSINFO, ENOSYS},
        {TRY_COPY_CODE_MAPPING, ENOSYS},
        {TRY_WRITE_IMAGE, EPERM},
        {TRY_MUCH_MEMORY, sanitized ? 0 : ENOMEM},
        {TRY_SOME_MEMORY, 0},
    };
    struct farm *farm = *state = farm_start(&(struct farm_options){.stand_in = true});
    for (size_t i = 0; i < COUNT_OF(calls); i++) {
        const char *session = farm_create(farm, calls[i].behaviour);
        assert_refused(farm->peer, "invalid-argument", strerror(calls[i].error), "run",
                       "{'session': '%s'}", session);
    }
}

static void assert_proc_has(pid_t pid, const char *file, const char *text)
{
    struct buffer contents = proc_file(pid, file);
    assert_contains(buffer_text(&contents), text);
    buffer_free(&contents);
}

static void assert_unprivileged(pid_t worker)
{
    assert_proc_has(worker, "status", "\nSeccomp:\t2\n");
    assert_proc_has(worker, "status", "\nNoNewPrivs:\t1\n");
    assert_proc_has(worker, "status", "\nCapPrm:\t0000000000000000\n");
    assert_proc_has(worker, "limits", "Max processes             0                    0 ");
    assert_proc_has(worker, "limits", "Max core file size        0                    0 ");
}

static void a_worker_has_no_privileges(void **state)
{
    struct farm *farm = *state;
    farm_boot(farm);
    pid_t worker = family_await(farm->broker.pid, 1).workers[0];
    assert_unprivileged(worker);
    if (is_host_root) {
        assert_proc_has(worker, "status", "\nUid:\t65534\t65534\t65534\t65534\n");
        assert_proc_has(worker, "status", "\nGid:\t65534\t65534\t65534\t65534\n");
    }
}

static void an_ordinary_user_can_serve_and_cannot_look_into_workers(void **state)
{
    struct farm *farm = *state = farm_prepare(false);
    const char *const *as_user = ARGUMENTS("setpriv", "--reuid", ORDINARY_USER, "--regid",
                                           ORDINARY_USER, "--clear-groups", "--pdeathsig", "keep");
    uid_t user = is_host_root ? (uid_t)strtoul(ORDINARY_USER, NULL, 10) : getuid();
    assert_int_equal(chown(farm->folder, user, (gid_t)-1), 0);
    farm_open(farm, &(struct farm_options){.launcher = is_host_root ? as_user : NULL});
    farm_boot(farm);
    pid_t worker = family_await(farm->broker.pid, 1).workers[0];
    assert_unprivileged(worker);

    /* The files of a process that is not dumpable are root's, whoever it runs as. */
    char path[64];
    snprintf(path, sizeof(path), "/proc/%d/mem", worker);
    struct stat memory;
    assert_int_equal(stat(path, &memory), 0);
    assert_int_equal(memory.st_uid, 0);
}

static bool memory_holds(pid_t pid, const char *text)
{
    char path[64];
    snprintf(path, sizeof(path), "/proc/%d/mem", pid);
    int memory = open(path, O_RDONLY | O_CLOEXEC);
    assert_true(memory >= 0);
    char *bytes = malloc(SEARCHED_MAX_BYTES);
    assert_non_null(bytes);
    struct buffer maps = proc_file(pid, "maps");
    bool found = false;
    for (const char *line = buffer_text(&maps); *line != '\0'; line = strchr(line, '\n') + 1) {
        char *rest;
        uint64_t start = strtoull(line, &rest, 16);
        uint64_t size = strtoull(rest + 1, &rest, 16) - start;
        if (rest[1] == 'r' && size <= SEARCHED_MAX_BYTES) {
            ssize_t got = pread(memory, bytes, size, (off_t)start);
            found |= got > 0 && memmem(bytes, (size_t)got, text, strlen(text)) != NULL;
        }
    }
    buffer_free(&maps);
    free(bytes);
    close(memory);
    return found;
}

static void need_to_look_into_workers(void)
{
    if (geteuid() != 0) {
        print_message("This test needs root, or a kernel that lets users make user namespaces.\n");
        skip();
    }
}

static void a_worker_holds_nothing_of_the_brokers(void **state)
{
    need_to_look_into_workers();
    int inherited = open(FIRMWARE("obedient_microbit"), O_RDONLY);
    assert_true(inherited >= 0);
    struct farm *farm = *state =
        farm_start(&(struct farm_options){.environment = ARGUMENTS("SECRET=" IN_ENVIRONMENT)});
    close(inherited);
    pid_t broker = farm->broker.pid;
    peer_reply(farm->peer, peer_send_image(farm->peer, IN_IMAGE, strlen(IN_IMAGE), IN_IMAGE));
    json_t *first = ask(farm->peer, "create_session",
                        "{'board': 'stm32f4_discovery', 'images': ['%s'], 'labels': {'k': '%s'}}",
                        farm->image, IN_LABEL);
    /* The next template is started by a broker that already has the secrets. */
    pid_t template_pid = family_of(broker).template_pid;
    assert_int_not_equal(template_pid, 0);
    kill(template_pid, SIGKILL);
    ask(farm->peer, "fork", "{'session': '%s'}", text_at(first, "id"));

    const char *secrets[] = {IN_ENVIRONMENT, IN_LABEL, IN_IMAGE, farm->data_path};
    struct family family = family_await(broker, 2);
    for (size_t i = 0; i < COUNT_OF(secrets); i++) {
        assert_true(memory_holds(broker, secrets[i]));
        assert_false(memory_holds(family.workers[0], secrets[i]));
        assert_false(memory_holds(family.workers[1], secrets[i]));
    }
    struct buffer of_broker = proc_descriptors(broker);
    assert_contains(buffer_text(&of_broker), "obedient_microbit");
    buffer_free(&of_broker);

    for (unsigned i = 0; i < family.worker_count; i++) {
        pid_t worker = family.workers[i];
        assert_true(memory_holds(worker, "write_gated_register")); /* its own firmware */
        struct buffer environment = proc_file(worker, "environ");
        assert_int_equal(environment.size, 0);
        struct buffer descriptors = proc_descriptors(worker);
        assert_contains(buffer_text(&descriptors), "socket:");
        assert_int_equal(proc_descriptor_count(worker), sanitized ? 2 : 1);
        buffer_free(&descriptors);
    }
}

static void no_memory_of_a_worker_is_both_writable_and_executable(void **state)
{
    struct farm *farm = *state;
    need_to_look_into_workers();
    farm_boot(farm);
    struct buffer maps = proc_file(family_await(farm->broker.pid, 1).workers[0], "maps");
    assert_contains(buffer_text(&maps), " r-xs ");
    assert_null(strstr(buffer_text(&maps), " rwx"));
    buffer_free(&maps);
}

static char own_path[PATH_MAX];

/* Executes a command on what looks like a kernel without seccomp, or one that loads no filter. */
static int launch_without_seccomp(const char *what_fails, char **command)
{
    scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);
    uint32_t refuse = SCMP_ACT_ERRNO(EINVAL);
    if (strcmp(what_fails, "everything") == 0) {
        seccomp_rule_add(filter, refuse, SCMP_SYS(seccomp), 0);
    } else {
        seccomp_rule_add(filter, refuse, SCMP_SYS(seccomp), 2,
                         SCMP_A0(SCMP_CMP_EQ, SECCOMP_SET_MODE_FILTER, 0),
                         SCMP_A2(SCMP_CMP_NE, 0, 0));
    }
    seccomp_rule_add(filter, refuse, SCMP_SYS(prctl), 1, SCMP_A0(SCMP_CMP_EQ, PR_SET_SECCOMP, 0));
    if (seccomp_load(filter) == 0) {
        execv(command[0], command);
    }
    return EXIT_FAILURE;
}

static void without_seccomp_there_is_no_service(void **state)
{
    static const char *const cases[][2] = {
        {"everything", "could not build the seccomp filter"},
        {"loading", "could not load the seccomp filter"},
    };
    struct farm *farm = *state = farm_prepare(false);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct process broker =
            farm_launch(farm, &(struct farm_options){.launcher = ARGUMENTS(own_path, cases[i][0])});
        struct process_result result = process_finish(&broker, 0);
        assert_int_equal(result.status, 3);
        assert_contains(buffer_text(&result.err), cases[i][1]);
        assert_contains(buffer_text(&result.err), "refusing to start");
        assert_int_not_equal(access(farm->socket_path, F_OK), 0);
        process_result_free(&result);
    }
}

int main(int argc, char **argv)
{
    if (argc > 2) {
        return launch_without_seccomp(argv[1], argv + 2);
    }
    if (realpath("/proc/self/exe", own_path) == NULL) {
        return EXIT_FAILURE;
    }
    /* Only root can look into a process that is not dumpable; root of a user namespace will do. */
    if (geteuid() != 0) {
        struct process_result trial =
            process_run(ARGUMENTS("unshare", "--map-root-user", "true"), NULL);
        if (trial.status == 0) {
            execlp("unshare", "unshare", "--map-root-user", own_path, NULL);
        }
        process_result_free(&trial);
    }
    struct stat proc;
    is_host_root = geteuid() == 0 && stat("/proc", &proc) == 0 && proc.st_uid == 0;

    const struct CMUnitTest tests[] = {
        OWN_FARM_TEST(forbidden_calls_kill_the_worker),
        OWN_FARM_TEST(harmless_calls_fail_without_killing_it),
        FARM_TEST(a_worker_has_no_privileges),
        OWN_FARM_TEST(an_ordinary_user_can_serve_and_cannot_look_into_workers),
        OWN_FARM_TEST(a_worker_holds_nothing_of_the_brokers),
        FARM_TEST(no_memory_of_a_worker_is_both_writable_and_executable),
        OWN_FARM_TEST(without_seccomp_there_is_no_service),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
