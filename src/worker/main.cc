// stockade-worker FOLDER SANDBOXES: runs WebAssembly guests for the supervisor on descriptor 0.
//
// It loads all that it will ever need, enters its jail, and only then reads the channel.

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdlib>
#include <exception>
#include <string>
#include <thread>

#include "base/fd.h"
#include "base/json.h"
#include "base/text.h"
#include "worker/dispatcher.h"
#include "worker/jail.h"

namespace stockade::worker {
namespace {

// Other threads may be running guests, so nothing is unwound.
[[noreturn]] void Exit(const Failure& why) {
  if (why.code == ErrorCode::kClosed) _exit(EXIT_SUCCESS);
  (void)WriteAll(STDERR_FILENO, why.message);
  _exit(EXIT_FAILURE);
}

// The mapping lasts as long as the process.
Result<std::string_view> MapFile(const std::string& path) {
  const Fd file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  struct stat status{};
  if (!file.valid() || fstat(file.get(), &status) != 0) {
    return ErrnoFailure(ErrorCode::kInternal, Concat("cannot open ", path));
  }
  const auto size = static_cast<size_t>(status.st_size);
  const void* bytes = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file.get(), 0);
  if (bytes == MAP_FAILED) return ErrnoFailure(ErrorCode::kInternal, Concat("cannot map ", path));
  return std::string_view(static_cast<const char*>(bytes), size);
}

Failure Work(const std::string& folder, size_t sandboxes) {
  STOCKADE_TRY(const std::unique_ptr<Engine> engine, Engine::Load(folder, sandboxes));
  STOCKADE_TRY(const std::string_view pack, MapFile(Concat(folder, "/library.pack")));
  STOCKADE_TRY(const Library library, Library::Open(pack));

  WrittenPages pages;
  STOCKADE_TRY(const std::vector<std::string> controls, EnterJail(pages));

  Link link(STDIN_FILENO);
  Threads threads(Engine::kThreadStack);
  Ticker ticker;
  if (const Status started = threads.Start(); !started.ok()) Exit(started.failure());
  std::thread([&] { ticker.TickForEver(*engine); }).detach();
  link.Send(kControlStream,
            {MessageKind::kReady, 0, Json(Json::Array(controls.begin(), controls.end())).Dump()});
  InstancePool instances(*engine, pages);
  Dispatcher dispatcher({*engine, library, link, threads, ticker, pages, instances});
  Exit(dispatcher.Serve());
}

}  // namespace
}  // namespace stockade::worker

int main(int argc, char** argv) {
  using stockade::ErrorCode;
  using stockade::worker::Exit;
  try {
    if (argc != 3) Exit({ErrorCode::kInvalid, "stockade-worker is started by stockade\n"});
    Exit(stockade::worker::Work(argv[1], std::stoul(argv[2])));
  } catch (const std::exception& error) {
    Exit({ErrorCode::kInternal, error.what()});
  }
}
