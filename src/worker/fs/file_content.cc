#include "worker/fs/file_content.h"

#include <algorithm>
#include <atomic>
#include <utility>

namespace stockade {

std::string FileContent::Read(uint64_t offset, size_t size) const {
  if (offset >= size_) return {};
  std::string bytes(std::min<uint64_t>(size, size_ - offset), '\0');
  for (size_t done = 0; done < bytes.size();) {
    const size_t index = (offset + done) / kChunkSize;
    const size_t start = (offset + done) % kChunkSize;
    const size_t count = std::min(kChunkSize - start, bytes.size() - done);
    const Chunk* chunk = index < chunks_.size() ? chunks_[index].get() : nullptr;
    if (chunk != nullptr && start < chunk->size()) {
      std::copy_n(chunk->data() + start, std::min(count, chunk->size() - start), &bytes[done]);
    }
    done += count;
  }
  return bytes;
}

void FileContent::Write(uint64_t offset, std::string_view bytes) {
  while (!bytes.empty()) {
    const size_t start = offset % kChunkSize;
    const size_t count = std::min(kChunkSize - start, bytes.size());
    Chunk& chunk = OwnChunk(offset / kChunkSize);
    const size_t end = start + count;
    // Small steps, because spare capacity is memory that the quota does not count.
    if (end > chunk.capacity()) chunk.reserve(std::min(end + end / 4, kChunkSize));
    if (end > chunk.size()) chunk.resize(end);
    bytes.copy(chunk.data() + start, count);
    bytes.remove_prefix(count);
    offset += count;
    size_ = std::max(size_, offset);
  }
}

void FileContent::Resize(uint64_t size) {
  if (size >= std::exchange(size_, size)) return;
  const uint64_t needed = (size + kChunkSize - 1) / kChunkSize;
  if (needed > chunks_.size()) return;
  chunks_.resize(needed);
  chunks_.shrink_to_fit();
  const size_t tail = size % kChunkSize;
  if (tail != 0 && chunks_.back() && chunks_.back()->size() > tail) {
    const char* kept = chunks_.back()->data();
    chunks_.back() = std::make_shared<Chunk>(kept, kept + tail);
  }
}

FileContent::Chunk& FileContent::OwnChunk(size_t index) {
  if (index >= chunks_.size()) chunks_.resize(index + 1);
  std::shared_ptr<Chunk>& chunk = chunks_[index];
  if (!chunk) {
    chunk = std::make_shared<Chunk>();
  } else if (chunk.use_count() > 1) {
    chunk = std::make_shared<Chunk>(*chunk);
  }
  // A copy on another thread may have only just let go of it.
  std::atomic_thread_fence(std::memory_order_acquire);
  return *chunk;
}

}  // namespace stockade
