// stockade-js: does for the guest, as a Linux program, what the worker does in WebAssembly.
// "Supervisor and agent" in docs/protocols.md says how it is started and spoken to.
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

#include "guests/common/abi.h"
#include "guests/javascript/platform.h"
#include "guests/javascript/run.h"

enum { kChannel = 3, kMaxMessage = 64 << 20 };

// Each of the runtime's paths and then its source, all ended by NULs. An empty path comes last.
static const char kRuntime[] = {
#embed "runtime.bin"
    , 0};

// The bytes of the announced message that are still in the socket.
static size_t unread_head, unread_body;

FILE* PlatformOpenRuntimeFile(const char* path) {
  for (const char* name = kRuntime; *name != '\0';) {
    const char* source = name + strlen(name) + 1;
    if (strcmp(name, path) == 0) return fmemopen((void*)source, strlen(source), "r");
    name = source + strlen(source) + 1;
  }
  return NULL;
}

int PlatformWasiError(int error) {
  static const uint8_t kNumbers[] = {
      [EACCES] = 2,   [EBADF] = 8,   [EBUSY] = 10,  [EDQUOT] = 19,       [EEXIST] = 20,
      [EFBIG] = 22,   [EINTR] = 27,  [EINVAL] = 28, [EISDIR] = 31,       [ELOOP] = 32,
      [EMFILE] = 33,  [ENOENT] = 44, [ENOMEM] = 48, [ENAMETOOLONG] = 37, [ENOSPC] = 51,
      [ENOSYS] = 52,  [EPERM] = 63,  [EROFS] = 69,  [ENOTDIR] = 54,      [ENOTEMPTY] = 55,
      [ENOTSUP] = 58, [ESPIPE] = 70, [EXDEV] = 75,
  };
  const int kIo = 29;
  return (size_t)error < sizeof(kNumbers) && kNumbers[error] != 0 ? kNumbers[error] : kIo;
}

// Frames are larger here than in WebAssembly, so the usual 8 MiB would allow fewer calls.
size_t PlatformStackLimit(void) {
  const rlim_t wanted = 12 << 20;
  struct rlimit stack = {0};
  getrlimit(RLIMIT_STACK, &stack);
  const struct rlimit raised = {wanted < stack.rlim_max ? wanted : stack.rlim_max, stack.rlim_max};
  if (setrlimit(RLIMIT_STACK, &raised) == 0) stack = raised;
  return stack.rlim_cur / 4 * 3;
}

// Without the agent there is nothing left to do, here and below.
static void ReadAll(void* bytes, size_t size) {
  for (size_t done = 0; done < size;) {
    const ssize_t count = read(kChannel, (char*)bytes + done, size - done);
    if (count <= 0) _exit(count < 0);
    done += count;
  }
}

static void WriteAll(const void* bytes, size_t size) {
  for (size_t done = 0; done < size;) {
    const ssize_t count = write(kChannel, (const char*)bytes + done, size - done);
    if (count < 0) _exit(1);
    done += count;
  }
}

static void DropUnread(void) {
  char scrap[1 << 14];
  for (size_t left = unread_head + unread_body; left > 0;) {
    const size_t size = left < sizeof(scrap) ? left : sizeof(scrap);
    ReadAll(scrap, size);
    left -= size;
  }
  unread_head = unread_body = 0;
}

// False if the time ran out or a signal came.
static bool AwaitMessage(int64_t timeout_ns) {
  DropUnread();
  struct pollfd channel = {.fd = kChannel, .events = POLLIN};
  const struct timespec timeout = {timeout_ns / 1000000000, timeout_ns % 1000000000};
  return ppoll(&channel, 1, timeout_ns < 0 ? NULL : &timeout, NULL) > 0;
}

int32_t StockadeSend(int32_t kind, uint32_t id, const void* head, uint32_t head_size,
                     const void* body, uint32_t body_size) {
  if ((uint64_t)head_size + body_size > kMaxMessage) return 1;
  const uint32_t header[] = {kind, id, head_size, body_size};
  WriteAll(header, sizeof(header));
  WriteAll(head, head_size);
  WriteAll(body, body_size);
  return 0;
}

// A signal that comes just before the wait is not lost for long: the agent repeats it.
int32_t StockadeReceive(int64_t timeout_ns, struct StockadeEnvelope* envelope) {
  if (!AwaitMessage(RunIsInterrupted() ? 0 : timeout_ns)) {
    return RunIsInterrupted() ? kStockadeInterrupted : kStockadeTimedOut;
  }
  uint32_t header[4];
  ReadAll(header, sizeof(header));
  *envelope = (struct StockadeEnvelope){header[1], header[2], header[3]};
  unread_head = envelope->head_size;
  unread_body = envelope->body_size;
  return header[0];
}

void StockadeTake(void* head, void* body) {
  ReadAll(head, unread_head);
  ReadAll(body, unread_body);
  unread_head = unread_body = 0;
}

static void OnInterrupt(int number) { RunInterrupt(); }

// A reply that was on its way when its run ended must not begin another.
static void AwaitRun(void) {
  for (;;) {
    if (!AwaitMessage(-1)) continue;
    int32_t kind = 0;
    if (recv(kChannel, &kind, sizeof(kind), MSG_PEEK | MSG_WAITALL) <= 0) _exit(0);
    if (kind != kStockadeReply && kind != kStockadeFetched) return;
    StockadeReceive(-1, &(struct StockadeEnvelope){0});
  }
}

int main(void) {
  if (fcntl(kChannel, F_SETFD, FD_CLOEXEC) != 0) {
    fputs("stockade-js is started by Stockade's agent, not by hand\n", stderr);
    return 2;
  }
  signal(SIGINT, SIG_IGN);
  StockadeInit();
  sigaction(SIGINT, &(struct sigaction){.sa_handler = OnInterrupt, .sa_flags = SA_RESTART}, NULL);
  for (;;) {
    AwaitRun();
    StockadeRun();
  }
}
