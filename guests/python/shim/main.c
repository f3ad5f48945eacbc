// Starts CPython at build time, and hands each run to the runner.
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "guests/common/abi.h"
#include "guests/python/shim/shim.h"

enum { kPageSize = 65536 };

// The end of the shim's own memory, where the merge puts CPython's data.
extern char __heap_end;

static PyObject* serve;

static void Require(int condition) {
  if (!condition) {
    PyErr_Print();
    abort();
  }
}

static void Configure(PyInitConfig* config) {
  static const char* const kPath[] = {"/usr/lib/python3.14"};
  const char* message = "cannot start";
  if (PyInitConfig_SetInt(config, "utf8_mode", 1) < 0 ||
      PyInitConfig_SetInt(config, "site_import", 0) < 0 ||
      PyInitConfig_SetInt(config, "write_bytecode", 0) < 0 ||
      PyInitConfig_SetInt(config, "buffered_stdio", 0) < 0 ||
      PyInitConfig_SetInt(config, "install_signal_handlers", 1) < 0 ||
      PyInitConfig_SetInt(config, "module_search_paths_set", 1) < 0 ||
      PyInitConfig_SetStrList(config, "module_search_paths", 1, kPath) < 0 ||
      PyInitConfig_SetStr(config, "home", "/usr") < 0 || Py_InitializeFromInitConfig(config) < 0) {
    PyInitConfig_GetError(config, &message);
    fprintf(stderr, "CPython: %s\n", message);
    abort();
  }
}

static void StartCPython(void) {
  RelocateCPython();
  ConstructCPython();
  InstallAllocator();
  PyInitConfig* config = PyInitConfig_Create();
  Configure(config);
  PyInitConfig_Free(config);
}

void StockadeInit(void) {
  const uintptr_t data_end = __builtin_wasm_memory_size(0) * kPageSize;
  if (chdir("/workspace") != 0) abort();
  StartCPython();
  FindInterruptWords((uintptr_t)&__heap_end, data_end);

  PyObject* module = PyImport_AddModule("stockade_runner.wasm.native");
  Require(module != NULL && PyModule_AddFunctions(module, kChannelMethods) == 0 &&
          PyModule_AddFunctions(module, kMemoryMethods) == 0 &&
          PyModule_AddFunctions(module, kSqliteMethods) == 0 &&
          PyModule_AddFunctions(module, kTimeZoneMethods) == 0);

  PyObject* boot = PyImport_ImportModule("stockade_runner.wasm.boot");
  Require(boot != NULL);
  PyObject* prepare = PyObject_GetAttrString(boot, "prepare");
  Require(prepare != NULL);
  serve = PyObject_CallNoArgs(prepare);
  Require(serve != NULL);
  PrepareHeapForSnapshot();
}

void StockadeRun(void) {
  ClearInterrupt();
  // The runner reports whatever the code does. If it fails itself, the interpreter is past saving.
  PyObject* result = PyObject_CallNoArgs(serve);
  if (result == NULL) abort();
  Py_DecRef(result);
}

// Called at build time, in place of StockadeInit, to turn the standard library into bytecode.
STOCKADE_EXPORT("stockade_compile_library") void CompileLibrary(void) {
  StartCPython();
  PyObject* module = PyImport_ImportModule("compile_library");
  Require(module != NULL);
  PyObject* compile = PyObject_GetAttrString(module, "main");
  Require(compile != NULL && PyObject_CallNoArgs(compile) != NULL);
}
