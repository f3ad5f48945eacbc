// For the few sources that call Wasmtime.
#ifndef STOCKADE_WORKER_WASMTIME_SUPPORT_H_
#define STOCKADE_WORKER_WASMTIME_SUPPORT_H_

#include <wasmtime.h>

#include <string>
#include <string_view>

#include "base/result.h"
#include "base/text.h"

namespace stockade::worker {

inline std::string TakeText(wasm_byte_vec_t& bytes) {
  std::string text(bytes.data, bytes.size);
  wasm_byte_vec_delete(&bytes);
  return text;
}

// Takes ownership of `error`, which is null for success.
inline Status Checked(wasmtime_error_t* error, std::string_view doing) {
  if (error == nullptr) return {};
  wasm_name_t message;
  wasmtime_error_message(error, &message);
  wasmtime_error_delete(error);
  return Failure{ErrorCode::kInternal, Concat("cannot ", doing, ": ", TakeText(message))};
}

}  // namespace stockade::worker

#endif  // STOCKADE_WORKER_WASMTIME_SUPPORT_H_
