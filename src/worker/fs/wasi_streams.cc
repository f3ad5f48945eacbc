// Reading, writing and seeking.
#include <algorithm>
#include <string>
#include <vector>

#include "worker/fs/wasi_functions.h"

namespace stockade::wasi {
namespace {

constexpr uint32_t kMaxVectors = 1024;

enum class Direction : uint8_t { kRead, kWrite };

struct Moved {
  int error = 0;
  size_t count = 0;
};

int LoadBuffers(const Call& call, Address vectors, uint32_t count,
                std::vector<std::span<char>>& buffers) {
  if (count > kMaxVectors) return EINVAL;
  uint64_t total = 0;
  for (uint64_t i = 0; i < count; ++i) {
    struct {
      Address address;
      uint32_t size;
    } vector{};
    if (const int error = call.memory.Load(vectors + i * sizeof vector, vector)) return error;
    const auto buffer = call.memory.Slice(vector.address, vector.size);
    if (!buffer) return EFAULT;
    buffers.push_back(*buffer);
    total += vector.size;
  }
  return total > INT32_MAX ? EINVAL : 0;
}

Moved ReadPiece(const Call& call, const Descriptor& from, std::span<char> piece, uint64_t& offset) {
  if (from.is_stream()) return {.count = call.wasi.host.ReadInput(piece)};
  const FileReply reply = call.wasi.vfs.Handle(
      {.op = FileOp::kRead, .handle = from.handle, .offset = offset, .size = piece.size()});
  const size_t count = reply.data.copy(piece.data(), piece.size());
  offset += count;
  return {reply.error, count};
}

Moved WritePiece(const Call& call, const Descriptor& to, std::span<char> piece, uint64_t& offset) {
  const std::string_view bytes(piece.data(), piece.size());
  if (to.is_stream()) {
    call.wasi.host.WriteOutput(to.stream, bytes);
    return {.count = bytes.size()};
  }
  const FileReply reply =
      call.wasi.vfs.Handle({.op = FileOp::kWrite,
                            .handle = to.handle,
                            .flags = (to.flags & kFlagAppend) != 0 ? FileRequest::kAppend : 0,
                            .offset = offset,
                            .data = std::string(bytes)});
  if (reply.error != 0) return {.error = reply.error};
  offset = reply.offset;
  return {.count = bytes.size()};
}

// Calls `move` on one piece after another, until one fails or comes out short.
template <typename Move>
Moved MovePieces(const Call& call, const std::vector<std::span<char>>& buffers, Move move) {
  size_t total = 0;
  for (std::span<char> rest : buffers) {
    while (!rest.empty()) {
      if (total >= kMaxFileData && call.Interrupted()) return {EINTR, total};
      const std::span<char> piece = rest.first(std::min(rest.size(), kMaxFileData));
      const Moved moved = move(piece);
      total += moved.count;
      if (moved.count < piece.size()) return {moved.error, total};
      rest = rest.subspan(piece.size());
    }
  }
  return {.count = total};
}

// Without `position` it uses and advances the descriptor's own.
int Transfer(const Call& call, Direction direction, uint32_t fd, Address vectors, uint32_t count,
             std::optional<uint64_t> position, Address done) {
  Descriptor* descriptor = call.Find(fd);
  if (descriptor == nullptr) return EBADF;
  if (descriptor->is_folder()) return EISDIR;
  if (descriptor->is_stream() && position) return ESPIPE;
  const bool reads = direction == Direction::kRead;
  if (!(reads ? descriptor->readable : descriptor->writable)) return EBADF;
  std::vector<std::span<char>> buffers;
  if (const int error = LoadBuffers(call, vectors, count, buffers)) return error;

  uint64_t& offset = position ? *position : descriptor->offset;
  const Moved moved = MovePieces(call, buffers, [&](std::span<char> piece) -> Moved {
    if (offset > kMaxFileSize) return {.error = EINVAL};
    return reads ? ReadPiece(call, *descriptor, piece, offset)
                 : WritePiece(call, *descriptor, piece, offset);
  });
  // After a partial transfer, it is the next call that meets the error.
  if (moved.count == 0 && moved.error != 0) return moved.error;
  return call.memory.Store(done, static_cast<uint32_t>(moved.count));
}

}  // namespace

int FdRead(const Call& call, uint32_t fd, Address vectors, uint32_t count, Address done) {
  return Transfer(call, Direction::kRead, fd, vectors, count, std::nullopt, done);
}

int FdWrite(const Call& call, uint32_t fd, Address vectors, uint32_t count, Address done) {
  return Transfer(call, Direction::kWrite, fd, vectors, count, std::nullopt, done);
}

int FdPread(const Call& call, uint32_t fd, Address vectors, uint32_t count, uint64_t offset,
            Address done) {
  return Transfer(call, Direction::kRead, fd, vectors, count, offset, done);
}

int FdPwrite(const Call& call, uint32_t fd, Address vectors, uint32_t count, uint64_t offset,
             Address done) {
  return Transfer(call, Direction::kWrite, fd, vectors, count, offset, done);
}

int FdSeek(const Call& call, uint32_t fd, int64_t distance, uint32_t whence, Address offset) {
  constexpr uint32_t kFromHere = 1;
  constexpr uint32_t kFromEnd = 2;
  Descriptor* descriptor = call.Find(fd);
  if (descriptor == nullptr || descriptor->is_folder()) return EBADF;
  if (descriptor->is_stream()) return ESPIPE;
  if (whence > kFromEnd) return EINVAL;
  uint64_t start = whence == kFromHere ? descriptor->offset : 0;
  if (whence == kFromEnd) {
    const FileReply reply = call.wasi.vfs.Handle({.handle = descriptor->handle});
    if (reply.error != 0) return reply.error;
    start = reply.stat.size;
  }
  // A place before the start wraps around to one that is too large.
  const uint64_t target = start + static_cast<uint64_t>(distance);
  if (target > kMaxFileSize) return EINVAL;
  descriptor->offset = target;
  return call.memory.Store(offset, target);
}

int FdTell(const Call& call, uint32_t fd, Address offset) { return FdSeek(call, fd, 0, 1, offset); }

}  // namespace stockade::wasi
