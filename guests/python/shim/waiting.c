// Sleeps and lock waits that end when the run is interrupted; and processor time.
#include <errno.h>
#include <sys/times.h>
#include <time.h>
#include <wasi/api.h>

#include "guests/python/shim/cpython.h"

// libc reports every failed sleep as ENOTSUP. The only cause here is an interrupt.
REPLACES(clock_nanosleep)
int Sleep(clockid_t clock, int flags, const struct timespec* time, struct timespec* left) {
  const int error = clock_nanosleep(clock, flags, time, left);
  if (error != ENOTSUP) return error;
  PyErr_SetInterrupt();
  return EINTR;
}

// Refusing makes CPython give all deadlines in CLOCK_REALTIME.
REPLACES(pthread_condattr_setclock) int SetConditionClock(void* attributes, clockid_t clock) {
  return EINVAL;
}

// No other thread can signal a condition, so each wait lasts until its deadline or an interrupt.
REPLACES(pthread_cond_timedwait)
int WaitUntil(void* condition, void* mutex, const struct timespec* deadline) {
  Sleep(CLOCK_REALTIME, TIMER_ABSTIME, deadline, NULL);
  return ETIMEDOUT;
}

REPLACES(pthread_cond_wait) int Wait(void* condition, void* mutex) {
  const struct timespec hour = {.tv_sec = 3600};
  while (Sleep(CLOCK_MONOTONIC, 0, &hour, NULL) == 0) {
  }
  return ETIMEDOUT;
}

// libc's emulation counts wall time, from the moment of the snapshot.
REPLACES(clock) clock_t ProcessTime(void) {
  __wasi_timestamp_t used = 0;
  return __wasi_clock_time_get(__WASI_CLOCKID_PROCESS_CPUTIME_ID, 1, &used) == 0 ? used : -1;
}

REPLACES(times) clock_t ProcessTimes(struct tms* usage) {
  *usage = (struct tms){.tms_utime = ProcessTime()};
  return usage->tms_utime;
}
