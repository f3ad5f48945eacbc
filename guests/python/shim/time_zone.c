// Local time. WASI's libc knows only UTC, so the rules come from a Python function.
#include <errno.h>
#include <stdbool.h>
#include <time.h>

#include "guests/python/shim/shim.h"

enum { kDay = 86400 };

struct Period {
  int offset;
  int is_dst;
  const char* name;
};

// Takes a timestamp and returns a period, whose name it keeps alive. Null stands for UTC.
static PyObject* zone;

static bool FindPeriod(time_t moment, struct Period* period) {
  *period = (struct Period){0, 0, "UTC"};
  if (zone == NULL) return true;
  PyObject* found = PyObject_CallFunction(zone, "L", (long long)moment);
  const bool parsed = found != NULL && PyArg_ParseTuple(found, "ips", &period->offset,
                                                        &period->is_dst, &period->name);
  Py_DecRef(found);
  if (!parsed) {
    // The caller raises an error of its own. If this was an interrupt, another one follows.
    PyErr_Clear();
    errno = EINVAL;
  }
  return parsed;
}

REPLACES(localtime_r) struct tm* ToLocalTime(const time_t* moment, struct tm* fields) {
  struct Period period;
  if (gmtime_r(moment, fields) == NULL || !FindPeriod(*moment, &period)) return NULL;
  const time_t shifted = *moment + period.offset;
  if (gmtime_r(&shifted, fields) == NULL) return NULL;
  fields->tm_isdst = period.is_dst;
  fields->tm_gmtoff = period.offset;
  fields->tm_zone = period.name;
  return fields;
}

REPLACES(mktime) time_t FromLocalTime(struct tm* fields) {
  struct tm copy = *fields;
  const time_t wall = timegm(&copy);
  struct Period before;
  struct Period after;
  struct Period actual;
  if (!FindPeriod(wall - kDay, &before) || !FindPeriod(wall + kDay, &after)) return -1;
  // Near a change of the clocks, tm_isdst picks the side; without it, the earlier one that fits.
  bool use_after = false;
  if (fields->tm_isdst >= 0 && before.is_dst != after.is_dst) {
    use_after = after.is_dst == (fields->tm_isdst > 0);
  } else if (before.offset != after.offset) {
    if (!FindPeriod(wall - before.offset, &actual)) return -1;
    if (actual.offset != before.offset) {
      if (!FindPeriod(wall - after.offset, &actual)) return -1;
      use_after = actual.offset == after.offset;
    }
  }
  const time_t moment = wall - (use_after ? after.offset : before.offset);
  return ToLocalTime(&moment, fields) == NULL ? -1 : moment;
}

static PyObject* SetTimeZone(PyObject* module, PyObject* function) {
  // The old function is never freed: a `struct tm` may still point at one of its names.
  Py_IncRef(function);
  zone = function;
  return Py_GetConstant(kConstantNone);
}

const struct PyMethodDef kTimeZoneMethods[] = {
    {"set_time_zone", SetTimeZone, kMethodOneArgument, NULL},
    {0},
};
