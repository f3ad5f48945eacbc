// The bytes of one in-memory file. They lie in chunks, so that growth never moves what is already
// there, and a copy shares each chunk until one side writes to it.
#ifndef STOCKADE_WORKER_FS_FILE_CONTENT_H_
#define STOCKADE_WORKER_FS_FILE_CONTENT_H_

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace stockade {

class FileContent {
 public:
  static constexpr size_t kChunkSize = size_t{64} << 10;

  uint64_t size() const { return size_; }

  std::string Read(uint64_t offset, size_t size) const;
  void Write(uint64_t offset, std::string_view bytes);
  void Resize(uint64_t size);

 private:
  using Chunk = std::vector<char>;

  Chunk& OwnChunk(size_t index);

  // A chunk may be absent, null or short. What it lacks reads as zeros.
  std::vector<std::shared_ptr<Chunk>> chunks_;
  uint64_t size_ = 0;
};

}  // namespace stockade

#endif  // STOCKADE_WORKER_FS_FILE_CONTENT_H_
