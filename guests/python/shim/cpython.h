// The part of CPython 3.14's C API that the shim calls. The library comes without headers, so these
// are declared as imports, which tools/guests/wasm_merge.py resolves and checks.
#ifndef STOCKADE_GUESTS_PYTHON_SHIM_CPYTHON_H_
#define STOCKADE_GUESTS_PYTHON_SHIM_CPYTHON_H_

#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#define FROM_CPYTHON(name) __attribute__((import_module("side"), import_name(#name)))
#define CPYTHON(result, name, ...) FROM_CPYTHON(name) result name(__VA_ARGS__)
// The same for a function that the library does not export.
#define PRIVATE CPYTHON

// Gives CPython the function that follows in place of the one called `name`, be it libc's or its
// own. The shim's other code still gets the original. tools/guests/cpython.py looks for both
// macros.
#define REPLACES(name) __attribute__((export_name(#name)))

typedef struct PyObject PyObject;
typedef struct PyInitConfig PyInitConfig;

enum { kMethodNoArguments = 0x04, kMethodOneArgument = 0x08, kMethodFastCall = 0x80 };

struct PyMethodDef {
  const char* name;
  void* function;
  int flags;
  const char* documentation;
};

enum { kDomainRaw = 0, kDomainMemory = 1, kDomainObject = 2 };

struct PyMemAllocatorEx {
  void* context;
  void* (*allocate)(void* context, size_t size);
  void* (*allocate_zeroed)(void* context, size_t count, size_t size);
  void* (*resize)(void* context, void* block, size_t size);
  void (*release)(void* context, void* block);
};

enum { kConstantNone = 0 };

FROM_CPYTHON(__wasm_apply_data_relocs) void RelocateCPython(void);
FROM_CPYTHON(_initialize) void ConstructCPython(void);

CPYTHON(PyInitConfig*, PyInitConfig_Create, void);
CPYTHON(void, PyInitConfig_Free, PyInitConfig*);
CPYTHON(int, PyInitConfig_GetError, PyInitConfig*, const char** message);
CPYTHON(int, PyInitConfig_SetInt, PyInitConfig*, const char* name, int64_t value);
CPYTHON(int, PyInitConfig_SetStr, PyInitConfig*, const char* name, const char* value);
CPYTHON(int, PyInitConfig_SetStrList, PyInitConfig*, const char* name, size_t, const char* const*);
CPYTHON(int, Py_InitializeFromInitConfig, PyInitConfig*);
CPYTHON(void, PyMem_SetAllocator, int domain, const struct PyMemAllocatorEx*);

CPYTHON(PyObject*, PyImport_AddModule, const char* name);
CPYTHON(PyObject*, PyImport_ImportModule, const char* name);
CPYTHON(int, PyModule_AddFunctions, PyObject* module, const struct PyMethodDef*);

CPYTHON(void, Py_IncRef, PyObject*);
CPYTHON(void, Py_DecRef, PyObject*);
CPYTHON(void, _Py_SetImmortal, PyObject*);
CPYTHON(PyObject*, Py_GetConstant, unsigned which);
CPYTHON(PyObject*, Py_BuildValue, const char* format, ...);
CPYTHON(int, PyArg_ParseTuple, PyObject*, const char* format, ...);
CPYTHON(PyObject*, PyObject_CallNoArgs, PyObject* callable);
CPYTHON(PyObject*, PyObject_CallFunction, PyObject* callable, const char* format, ...);
CPYTHON(PyObject*, PyObject_GetAttrString, PyObject*, const char* name);
CPYTHON(PyObject*, PyBool_FromLong, long);
CPYTHON(long, PyLong_AsLong, PyObject*);
CPYTHON(long long, PyLong_AsLongLong, PyObject*);
CPYTHON(PyObject*, PyBytes_FromStringAndSize, const char*, ssize_t);
CPYTHON(char*, PyBytes_AsString, PyObject*);
CPYTHON(int, PyBytes_AsStringAndSize, PyObject*, char** data, ssize_t* size);

CPYTHON(int, PyErr_BadArgument, void);
CPYTHON(int, PyErr_CheckSignals, void);
CPYTHON(void, PyErr_Clear, void);
CPYTHON(PyObject*, PyErr_Occurred, void);
CPYTHON(void, PyErr_Print, void);
CPYTHON(void, PyErr_SetInterrupt, void);

#endif  // STOCKADE_GUESTS_PYTHON_SHIM_CPYTHON_H_
