// The channel to the supervisor, as Python functions.
#include "guests/common/abi.h"
#include "guests/python/shim/shim.h"

static PyObject* Send(PyObject* module, PyObject* const* arguments, ssize_t count) {
  char* head = NULL;
  char* body = NULL;
  ssize_t head_size = 0;
  ssize_t body_size = 0;
  if (count != 4) {
    PyErr_BadArgument();
    return NULL;
  }
  const int32_t kind = PyLong_AsLong(arguments[0]);
  const uint32_t id = PyLong_AsLongLong(arguments[1]);
  if (PyErr_Occurred() != NULL || PyBytes_AsStringAndSize(arguments[2], &head, &head_size) < 0 ||
      PyBytes_AsStringAndSize(arguments[3], &body, &body_size) < 0) {
    return NULL;
  }
  return PyBool_FromLong(StockadeSend(kind, id, head, head_size, body, body_size) == 0);
}

static PyObject* Receive(PyObject* module, PyObject* timeout) {
  const int64_t timeout_ns = PyLong_AsLongLong(timeout);
  if (timeout_ns == -1 && PyErr_Occurred() != NULL) return NULL;
  struct StockadeEnvelope envelope = {0};
  const int32_t kind = StockadeReceive(timeout_ns, &envelope);
  if (kind == kStockadeInterrupted) {
    PyErr_SetInterrupt();
    if (PyErr_CheckSignals() < 0) return NULL;
  }
  if (kind <= kStockadeTimedOut) return Py_BuildValue("iiyy", kind, 0, "", "");

  PyObject* head = PyBytes_FromStringAndSize(NULL, (ssize_t)envelope.head_size);
  PyObject* body = PyBytes_FromStringAndSize(NULL, (ssize_t)envelope.body_size);
  if (head == NULL || body == NULL) {
    // The message is lost, but whoever waits for it must hear of that.
    PyErr_Clear();
    Py_DecRef(head);
    Py_DecRef(body);
    return Py_BuildValue("iIyy", kind, envelope.id, "too large", "");
  }
  StockadeTake(PyBytes_AsString(head), PyBytes_AsString(body));
  return Py_BuildValue("iINN", kind, envelope.id, head, body);
}

const struct PyMethodDef kChannelMethods[] = {
    {"send", Send, kMethodFastCall, NULL},
    {"receive", Receive, kMethodOneArgument, NULL},
    {0},
};
