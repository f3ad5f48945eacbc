// What the fuzzers share. Each defines Try, and includes this once.
#ifndef STOCKADE_TESTS_FUZZ_FUZZING_H_
#define STOCKADE_TESTS_FUZZ_FUZZING_H_

#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <string_view>

#include "base/fd.h"
#include "base/text.h"
#include "policy/parsing.h"

namespace stockade {

void Try(std::string_view input);

// Beside what the sanitizers find, each fuzzer states what must hold whatever the input.
inline void Require(bool holds, const char* what) {
  if (holds) return;
  (void)std::fprintf(stderr, "This does not hold: %s\n", what);
  std::abort();
}

// An input can hold several texts, with a line of "====" between them. Missing ones are empty.
template <size_t Count>
std::array<std::string_view, Count> PartsOf(std::string_view input) {
  constexpr std::string_view kDivider = "\n====\n";
  std::array<std::string_view, Count> parts;
  for (std::string_view& part : parts) {
    part = input.substr(0, input.find(kDivider));
    input.remove_prefix(std::min(input.size(), part.size() + kDivider.size()));
  }
  return parts;
}

// How many bytes arrive at once. It follows from the input, so that a finding can be repeated.
inline size_t PieceSizeFor(std::string_view input) {
  return std::array<size_t, 4>{1, 7, 100, 1 << 16}.at(input.size() % 4);
}

inline Fd FileWith(std::string_view bytes) {
  Fd file(memfd_create("input", MFD_CLOEXEC));
  Must(WriteAll(file.get(), bytes));
  lseek(file.get(), 0, SEEK_SET);
  return file;
}

}  // namespace stockade

// NOLINTNEXTLINE(misc-definitions-in-headers)
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  stockade::Try({reinterpret_cast<const char*>(data), size});
  return 0;
}

#endif  // STOCKADE_TESTS_FUZZ_FUZZING_H_
