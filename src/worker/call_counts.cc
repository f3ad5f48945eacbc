#include "worker/call_counts.h"

#include <algorithm>
#include <array>

namespace stockade::worker {
namespace {

using enum Figure;

// WASI's numbers for EACCES, EAGAIN, EINTR and EROFS.
constexpr int32_t kNoAccess = 2;
constexpr int32_t kAgain = 6;
constexpr int32_t kInterrupted = 27;
constexpr int32_t kReadOnly = 69;

constexpr std::array<std::string_view, 3> kReaders = {"fd_read", "fd_pread", "fd_readdir"};
constexpr std::array<std::string_view, 7> kWriters = {
    "fd_write",         "fd_pwrite",   "path_create_directory",  "path_remove_directory",
    "path_unlink_file", "path_rename", "path_filestat_set_times"};

}  // namespace

std::optional<Figure> CallCounts::FigureOf(std::string_view function) {
  if (function == "path_open") return kFilesOpened;
  if (function == "path_filestat_get") return kLookups;
  if (std::ranges::count(kReaders, function) != 0) return kReads;
  if (std::ranges::count(kWriters, function) != 0) return kWrites;
  return std::nullopt;
}

// A guest has no processes or sockets, so those figures stay at zero.
CallCounts::CallCounts() {
  for (auto i = static_cast<size_t>(kMemory); i <= static_cast<size_t>(kConnects); ++i) {
    figures_[static_cast<Figure>(i)].source = Source::kWasm;
  }
}

void CallCounts::CountOutcome(std::optional<Figure> figure, int32_t error) {
  if (figure && (error == 0 || figure == kLookups)) ++figures_[*figure].value;
  if (error != 0 && error != kAgain && error != kInterrupted) ++figures_[kFailedCalls].value;
  if (error == kNoAccess || error == kReadOnly) ++figures_[kFilesRefused].value;
}

}  // namespace stockade::worker
