// What CPython imports and WASI preview 1 lacks: sockets, name lookup and shared libraries. Every
// argument and result is 32 bits wide, so `int` stands for pointers too.
#include <arpa/inet.h>
#include <errno.h>
#include <stdio.h>

#include "guests/python/shim/cpython.h"

#define FAILS(name, result, ...)                  \
  REPLACES(name) int Absent_##name(__VA_ARGS__) { \
    errno = ENOTSUP;                              \
    return result;                                \
  }

int h_errno;

FAILS(socket, -1, int a, int b, int c)
FAILS(bind, -1, int a, int b, int c)
FAILS(connect, -1, int a, int b, int c)
FAILS(listen, -1, int a, int b)
FAILS(getsockname, -1, int a, int b, int c)
FAILS(getpeername, -1, int a, int b, int c)
FAILS(getsockopt, -1, int a, int b, int c, int d, int e)
FAILS(setsockopt, -1, int a, int b, int c, int d, int e)
FAILS(recvfrom, -1, int a, int b, int c, int d, int e, int f)
FAILS(sendto, -1, int a, int b, int c, int d, int e, int f)
FAILS(getaddrinfo, -1, int a, int b, int c, int d)
FAILS(getnameinfo, -1, int a, int b, int c, int d, int e, int f, int g)
FAILS(gethostbyname, 0, int a)
FAILS(gethostbyaddr, 0, int a, int b, int c)
FAILS(getservbyname, 0, int a, int b)
FAILS(getservbyport, 0, int a, int b)
FAILS(getprotobyname, 0, int a)
FAILS(dlopen, 0, int a, int b)
FAILS(dlsym, 0, int a, int b)

REPLACES(gethostname) int HostName(char* name, size_t size) {
  snprintf(name, size, "sandbox");
  return 0;
}

REPLACES(inet_ntoa) const char* FormatAddress(uint32_t address) {
  static char text[INET_ADDRSTRLEN];
  return inet_ntop(AF_INET, &address, text, sizeof text);
}

REPLACES(freeaddrinfo) void FreeAddresses(void* addresses) {}

REPLACES(gai_strerror) const char* LookupError(int code) { return "there is no network here"; }

REPLACES(hstrerror) const char* HostError(int code) { return LookupError(code); }

REPLACES(dlerror) const char* LibraryError(void) { return "native code cannot be loaded here"; }

// Sets up the main thread, which the shim's own libc has done.
REPLACES(__wasi_init_tp) void InitialiseThread(void) {}
