// What a WebAssembly guest imports and exports, beside WASI preview 1.
// docs/protocols.md gives the meaning of each message.
#ifndef STOCKADE_GUESTS_COMMON_ABI_H_
#define STOCKADE_GUESTS_COMMON_ABI_H_

#include <stdint.h>

#define STOCKADE_IMPORT(name) __attribute__((import_module("stockade"), import_name(name)))
#define STOCKADE_EXPORT(name) __attribute__((export_name(name)))

// The positive values are those of `MessageKind` in src/wire/message.h.
enum StockadeKind {
  kStockadeInterrupted = -1,
  kStockadeTimedOut = 0,
  kStockadeSetup = 1,
  kStockadeRun = 2,
  kStockadeCall = 3,
  kStockadeReply = 4,
  kStockadeDone = 5,
  kStockadeDisplay = 18,
  kStockadePack = 19,
  kStockadeUnpack = 20,
  kStockadeFetch = 23,
  kStockadeFetched = 24,
};

struct StockadeEnvelope {
  uint32_t id;
  uint32_t head_size;
  uint32_t body_size;
};

// Returns 0, or 1 without sending if head and body together exceed 64 MiB.
STOCKADE_IMPORT("send")
int32_t StockadeSend(int32_t kind, uint32_t id, const void* head, uint32_t head_size,
                     const void* body, uint32_t body_size);

// Waits for the next message, for ever if `timeout_ns` is negative, and returns its kind. Once the
// run is interrupted it returns kStockadeInterrupted instead of waiting. A message that was not
// taken is dropped by the next call.
STOCKADE_IMPORT("receive")
int32_t StockadeReceive(int64_t timeout_ns, struct StockadeEnvelope* envelope);

// Copies the message that StockadeReceive announced.
STOCKADE_IMPORT("take") void StockadeTake(void* head, void* body);

// Runs once, at build time, before the snapshot.
STOCKADE_EXPORT("stockade_init") void StockadeInit(void);

// Serves one run: receives an optional Setup, then a Run, and sends Done before it returns.
STOCKADE_EXPORT("stockade_run") void StockadeRun(void);

// Returns up to eight pairs of {address, bits}, ended by address 0. To interrupt a run, the worker
// ORs the bits into the 32-bit word at each address, and does so again every few milliseconds until
// the run ends. The guest clears them when the next run begins.
STOCKADE_EXPORT("stockade_interrupt_words") const uint32_t* StockadeInterruptWords(void);

#endif  // STOCKADE_GUESTS_COMMON_ABI_H_
