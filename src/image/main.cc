// stockade-unpack SOURCE FOLDER: makes FOLDER from a tarball, or from the layers of a layout.
//
// It is a process of its own so that no archive can crash a supervisor, or fill its memory. It
// prints {"digest", "size"}, or a failure to stderr, and gives up when its standard input ends.
#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <string>

#include "base/fd.h"
#include "base/json.h"
#include "image/confine.h"
#include "image/layout.h"
#include "image/unpacker.h"

namespace stockade::image {
namespace {

Status CheckCaller() {
  pollfd lifeline{.fd = STDIN_FILENO, .events = POLLIN};
  if (poll(&lifeline, 1, 0) > 0) return Failure{ErrorCode::kClosed, "the caller has gone"};
  return {};
}

// Each gives the digest that stands for the content.
Result<std::string> FromTarball(const Fd& file, Unpacker& unpacker) {
  STOCKADE_TRY(const TarDigests digests, unpacker.AddTarball(file.get()));
  return digests.plain;
}

Result<std::string> FromLayout(const RootFolder& layout, Unpacker& unpacker) {
  STOCKADE_TRY(const Manifest manifest, ReadManifest(layout));
  STOCKADE_CHECK(ApplyLayers(layout, manifest, unpacker));
  return manifest.digest;
}

Status Unpack(const std::string& source, const std::string& folder) {
  const Fd opened(open(source.c_str(), O_RDONLY | O_CLOEXEC));
  if (!opened.valid()) return ErrnoFailure(ErrorCode::kInvalid, "cannot open it");
  const Result<RootFolder> layout = RootFolder::Open(source);
  STOCKADE_TRY(Unpacker unpacker, Unpacker::Make(folder, CheckCaller));
  STOCKADE_CHECK(Confine(opened.get(), unpacker.root().OpenResolved({}, O_PATH).get()));
  STOCKADE_TRY(const std::string digest,
               layout.ok() ? FromLayout(*layout, unpacker) : FromTarball(opened, unpacker));
  return WriteAll(STDOUT_FILENO,
                  Json(Json::Object{{"digest", digest}, {"size", unpacker.bytes()}}).Dump());
}

}  // namespace
}  // namespace stockade::image

int main(int argc, char** argv) {
  const stockade::Status done =
      argc == 3 ? stockade::image::Unpack(argv[1], argv[2])
                : stockade::Failure{.message = "this program is for Stockade's own use"};
  if (done.ok()) return 0;
  (void)stockade::WriteAll(STDERR_FILENO, done.failure().message + '\n');
  return 1;
}
