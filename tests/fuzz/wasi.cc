// A guest's memory, and then its WASI calls: a byte for the function, and one or nine for each
// argument.
#include "worker/fs/wasi.h"

#include <algorithm>
#include <vector>

#include "fs/vfs_testing.h"
#include "fuzz/fuzzing.h"
#include "wire/bytes.h"

namespace stockade {
namespace {

constexpr uint64_t kQuota = 1 << 20;
constexpr int32_t kHighestErrno = 76;

// The run, and the supervisor's side of a mount at /data.
struct Outside : WasiHost, FileSystem {
  void WriteOutput(int descriptor, std::string_view /*bytes*/) override {
    Require(descriptor == 1 || descriptor == 2, "output goes to stdout or stderr");
  }
  size_t ReadInput(std::span<char> buffer) override {
    return std::string_view("input").copy(buffer.data(), buffer.size());
  }
  bool Sleep(Duration duration) override {
    Require(duration >= Duration() && duration <= std::chrono::days(366), "a sleep is bounded");
    return true;
  }
  FileReply Handle(const FileRequest& request) override {
    Require(DecodeFileRequest(Encode(request)).ok(), "the supervisor can read every request");
    return files.Handle(request);
  }

  MemoryFs files{kQuota};
};

uint64_t TakeArgument(ByteReader& calls) {
  const auto small = calls.Get<uint8_t>();
  return small == UINT8_MAX ? calls.Get<uint64_t>() : small;
}

}  // namespace

void Try(std::string_view input) {
  const auto [start, script] = PartsOf<2>(input);
  std::vector<uint8_t> memory(start.begin(), start.end());
  memory.resize(std::max<size_t>(memory.size(), 512));
  memory.shrink_to_fit();  // So that ASan sees the first byte beyond it.

  Outside outside;
  const GuestPath mount = Must(GuestPath::Parse("/data"));
  outside.files.Provide(mount);
  static const std::string kPack =
      MakePack({{"/usr/share/zoneinfo/a/b", "text"}, {"/usr/share/zoneinfo/b", ""}});
  Vfs vfs(kQuota, Must(Library::Open(kPack)), {{mount}}, outside);
  Wasi wasi(vfs, outside);
  for (ByteReader calls(script); calls.ok() && !calls.rest().empty();) {
    const WasiFunction& function = WasiFunctions()[calls.Get<uint8_t>() % WasiFunctions().size()];
    std::vector<uint64_t> arguments(function.parameters.size());
    for (uint64_t& argument : arguments) argument = TakeArgument(calls);
    const int32_t error = function.call(wasi, memory, arguments);
    Require(error >= 0 && error <= kHighestErrno, "a call gives an errno");
  }
  for (const std::string& path : vfs.TakeChanges().written) {
    Require(IsScratch(Must(GuestPath::Parse(path))), "only the scratch folders change");
  }
}

}  // namespace stockade
