// Writes a tar archive as a stream, in GNU's format, which has room for any name and size.
#ifndef STOCKADE_TIERS_DOCKER_KEEPER_TAR_WRITER_H_
#define STOCKADE_TIERS_DOCKER_KEEPER_TAR_WRITER_H_

#include <sys/types.h>

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

#include "base/result.h"
#include "engine/engine.h"

namespace stockade::docker {

class TarWriter {
 public:
  struct Entry {
    enum class Kind : char { kFile = '0', kHardLink = '1', kLink = '2', kFolder = '5' };

    Kind kind{};
    std::string path;    // Absolute.
    std::string target;  // Of a link.
    mode_t mode = 0755;
    unsigned owner = 0;  // And group.
    uint64_t size = 0;
    int64_t modified = 0;
  };

  explicit TarWriter(engine::Engine::Sink sink) : sink_(std::move(sink)) {}

  // A file's `size` bytes must follow, through Write.
  Status Add(const Entry& entry);
  Status Write(std::string_view bytes);
  Status Finish();

 private:
  Status AddHeader(char kind, std::string_view name, const Entry& entry);
  Status Pad();

  engine::Engine::Sink sink_;
  std::string buffer_;
  uint64_t written_ = 0;
};

}  // namespace stockade::docker

#endif  // STOCKADE_TIERS_DOCKER_KEEPER_TAR_WRITER_H_
