/* A worker that has gone wrong, in the real template and under the real confinement. */
#include "stand_in.h"

#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/sysinfo.h>
#include <time.h>
#include <unistd.h>

#include "proto/wire/errors.h"
#include "proto/wire/frame.h"
#include "worker/catalogue.h"
#include "worker/link.h"
#include "worker/mapping.h"
#include "worker/serve.h"
#include "worker/template.h"

enum {
    PAGE_BYTES = 4096,
    READ_WRITE = PROT_READ | PROT_WRITE,
    PRIVATE_MEMORY = MAP_PRIVATE | MAP_ANONYMOUS,
};

/* Replies, encoded by hand: each starts with its length. */
#define STATUS "\x0a\x00"
#define CREATED "\0\0\0\x04" STATUS "\x3a\x00"
#define DONE "\0\0\0\x04" STATUS "\x32\x00"
#define DONE_WITHOUT_STATUS "\0\0\0\x02\x32\x00"
#define NO_PROGRESS "\0\0\0\x04" STATUS "\x42\x00"
#define STOPPED "\0\0\0\x06" STATUS "\x42\x02\x12\x00"
#define EMPTY_ANSWER "\0\0\0\x04" STATUS "\x4a\x00"
#define SMALL_SNAPSHOT "\0\0\0\x04" STATUS "\x50\x40"
#define HUGE_SNAPSHOT "\0\0\0\x09" STATUS "\x50\x80\x80\x80\x80\x80\x01"
#define SEND(literal) send(WORKER_LINK_FD, literal, sizeof(literal) - 1, 0)

static struct wire_fds fds;

/* Returns whether it cancels a run. */
static bool await_command(void)
{
    static struct wire_reader reader = {
        .frame_max_bytes = WORKER_FRAME_MAX_BYTES,
        .spare_bytes = WORKER_SPARE_BYTES,
        .fds = &fds,
    };
    ProtobufCMessage *command;
    if (wire_receive(&reader, WORKER_LINK_FD, &mcufarm__worker__command__descriptor, &command) !=
        WIRE_OK) {
        _exit(EXIT_SUCCESS);
    }
    const Mcufarm__Worker__Command *order = (const Mcufarm__Worker__Command *)command;
    bool cancels =
        order->kind_case == MCUFARM__WORKER__COMMAND__KIND_QUANTUM && order->quantum->cancel;
    wire_free(command);
    return cancels;
}

/* Leaves the command unread, for the real worker's code to find. */
static enum behaviour peek_at_seed(void)
{
    uint8_t frame[PAGE_BYTES];
    struct iovec room = {frame, sizeof(frame)};
    ssize_t size =
        recvmsg(WORKER_LINK_FD, &(struct msghdr){.msg_iov = &room, .msg_iovlen = 1}, MSG_PEEK);
    if (size <= WIRE_HEADER_BYTES) {
        return BEHAVE;
    }
    Mcufarm__Worker__Command *command = mcufarm__worker__command__unpack(
        NULL, (size_t)size - WIRE_HEADER_BYTES, frame + WIRE_HEADER_BYTES);
    enum behaviour behaviour = (enum behaviour)command->create->seed;
    wire_free(command);
    return behaviour;
}

static bool can_map(size_t size, int protection, int flags, int fd)
{
    return mmap(NULL, size, protection, flags, fd, 0) != MAP_FAILED;
}

/* Every target is the process itself, or nothing. Returns whether the call succeeded. */
static bool try_call(enum behaviour behaviour, const struct code_memory *code)
{
    char text[PAGE_BYTES];
    char *no_words[] = {"none", NULL};
    struct sysinfo information;
    switch (behaviour) {
    case TRY_OPEN:
        return open("/proc/self/stat", O_RDONLY) >= 0;
    case TRY_SOCKET:
        return socket(AF_UNIX, SOCK_STREAM, 0) >= 0;
    case TRY_FORK:
        return fork() >= 0;
    case TRY_EXECUTE:
        return execve("/proc/self/exe", no_words, no_words + 1) == 0;
    case TRY_SIGNAL:
        return kill(getpid(), 0) == 0;
    case TRY_TRACE:
        return ptrace(PTRACE_ATTACH, getpid(), NULL, NULL) == 0;
    case TRY_MAP_EXECUTABLE:
        return can_map(PAGE_BYTES, PROT_READ | PROT_EXEC, PRIVATE_MEMORY, -1);
    case TRY_MAKE_EXECUTABLE:
        return mprotect(code->writable, PAGE_BYTES, PROT_READ | PROT_EXEC) == 0;
    case TRY_UNCOUNTED_MEMORY:
        return can_map(PAGE_BYTES, READ_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1);
    case TRY_READLINK:
        return readlink("/proc/self/exe", text, sizeof(text)) >= 0;
    case TRY_SYSINFO:
        return sysinfo(&information) == 0;
    case TRY_COPY_CODE_MAPPING:
        return mremap((void *)code->executable, 0, PAGE_BYTES, MREMAP_MAYMOVE) != MAP_FAILED;
    case TRY_WRITE_IMAGE:
        return can_map(PAGE_BYTES, READ_WRITE, MAP_SHARED, fds.list[0]);
    case TRY_MUCH_MEMORY:
        return can_map(1024 * MIB, READ_WRITE, PRIVATE_MEMORY, -1);
    default:
        return can_map(64 * MIB, READ_WRITE, PRIVATE_MEMORY, -1);
    }
}

static void send_too_many_parts(void)
{
    Mcufarm__V1__Finding empty = MCUFARM__V1__FINDING__INIT;
    Mcufarm__Worker__Progress progress = MCUFARM__WORKER__PROGRESS__INIT;
    progress.n_findings = MIB;
    progress.findings = link_calloc(progress.n_findings, sizeof(void *));
    for (size_t i = 0; i < progress.n_findings; i++) {
        progress.findings[i] = &empty;
    }
    Mcufarm__Worker__Reply reply = MCUFARM__WORKER__REPLY__INIT;
    reply.kind_case = MCUFARM__WORKER__REPLY__KIND_PROGRESS;
    reply.progress = &progress;
    link_send(&reply);
}

static void send_one_change(void)
{
    Mcufarm__V1__WaveformPiece piece = MCUFARM__V1__WAVEFORM_PIECE__INIT;
    piece.n_times_ps = piece.n_signals = 1;
    piece.times_ps = &(uint64_t){0};
    piece.signals = &(uint32_t){0};
    piece.levels = "1";
    Mcufarm__Worker__Progress progress = MCUFARM__WORKER__PROGRESS__INIT;
    progress.waveform_piece = &piece;
    Mcufarm__Worker__Status status = MCUFARM__WORKER__STATUS__INIT;
    Mcufarm__Worker__Reply reply = MCUFARM__WORKER__REPLY__INIT;
    reply.status = &status;
    reply.kind_case = MCUFARM__WORKER__REPLY__KIND_PROGRESS;
    reply.progress = &progress;
    link_send(&reply);
}

/* Also uses a millisecond of CPU time for each MiB, however fast the host is. */
static void grow(unsigned mebibytes)
{
    clock_t end = clock() + (clock_t)mebibytes * CLOCKS_PER_SEC / 1000;
    (void)mmap(NULL, (size_t)mebibytes * MIB, READ_WRITE, PRIVATE_MEMORY | MAP_POPULATE, -1, 0);
    while (clock() < end) {
    }
}

/* A run of leaps back and forth, which would soon wrap any sum. */
static void lie_about_time(void)
{
    static const uint64_t times[] = {UINT64_MAX, 0, UINT64_C(1) << 53, 0};
    static unsigned count;
    Mcufarm__V1__Stop stop = MCUFARM__V1__STOP__INIT;
    Mcufarm__Worker__Progress progress = MCUFARM__WORKER__PROGRESS__INIT;
    Mcufarm__Worker__Status status = MCUFARM__WORKER__STATUS__INIT;
    status.time_ns = status.instructions = times[count % COUNT_OF(times)];
    progress.stop = ++count == 2048 * COUNT_OF(times) ? &stop : NULL;
    Mcufarm__Worker__Reply reply = MCUFARM__WORKER__REPLY__INIT;
    reply.status = &status;
    reply.kind_case = MCUFARM__WORKER__REPLY__KIND_PROGRESS;
    reply.progress = &progress;
    link_send(&reply);
}

static void misbehave(enum behaviour behaviour, const struct code_memory *code, bool cancels)
{
    assert(behaviour != FAIL_ASSERTION);
    switch (behaviour) {
    case CRASH:
        __builtin_trap();
    case EXIT:
        _exit(7);
    case HANG:
        break;
    case STOP_IN_MID_FRAME:
        SEND("\0\0\0\x10" STATUS);
        break;
    case SEND_GARBAGE:
        SEND("\0\0\0\x04\xff\xff\xff\xff");
        break;
    case SEND_OVERSIZED:
        SEND("\x7f\xff\xff\xff");
        break;
    case SEND_TOO_MANY_PARTS:
        send_too_many_parts();
        break;
    case SEND_ENDLESS_WAVEFORM:
        send_one_change();
        break;
    case SEND_WRONG_KIND:
        SEND(CREATED);
        break;
    case SEND_NO_STATUS:
        SEND(DONE_WITHOUT_STATUS);
        break;
    case SEND_TWO_REPLIES:
        SEND(DONE DONE);
        break;
    case SPEAK_UNASKED:
        SEND(DONE);
        SEND("\0");
        break;
    case ANSWER_WRONG_VERB:
        SEND(EMPTY_ANSWER);
        break;
    case REFUSE_ODDLY:
        link_refuse(WIRE_ERROR_NOT_FOUND, "no \xff text");
        break;
    case ASK_FOR_HUGE_SNAPSHOT:
        SEND(HUGE_SNAPSHOT);
        break;
    case KEEP_SNAPSHOT_MAPPED:
        SEND(SMALL_SNAPSHOT);
        await_command();
        mapping_for_writing(fds.list[fds.count - 1]);
        SEND(DONE);
        break;
    case IGNORE_CANCEL:
        SEND(NO_PROGRESS);
        break;
    case SPIN_AFTER_REPLY:
    case GROW_AFTER_REPLY:
        SEND(DONE);
        for (;;) {
            grow(behaviour == GROW_AFTER_REPLY);
        }
    case GROW_IN_RUN:
        grow(1);
        (void)(cancels ? SEND(STOPPED) : SEND(NO_PROGRESS));
        break;
    case GROW_AND_ANSWER:
        grow(32);
        SEND(DONE);
        break;
    case LIE_ABOUT_TIME:
        lie_about_time();
        break;
    default:
        errno = try_call(behaviour, code) ? 0 : errno;
        link_refuse(WIRE_ERROR_INVALID_ARGUMENT, "survived: %s", strerror(errno));
    }
}

static void serve(const struct code_memory *code)
{
    enum behaviour behaviour = peek_at_seed();
    if (behaviour == BEHAVE) {
        serve_session(code);
        return;
    }
    await_command();
    if (behaviour == CRASH_IN_CREATE) {
        __builtin_trap();
    }
    SEND(CREATED);
    if (behaviour == PRETEND_TO_ATTEMPT) {
        pretend_to_attempt();
    }
    if (behaviour == PRETEND_TO_SEARCH) {
        pretend_to_search();
    }
    for (;;) {
        misbehave(behaviour, code, await_command());
    }
}

int main(void)
{
    return template_main(catalogue_send, serve);
}
