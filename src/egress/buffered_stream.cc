#include "egress/buffered_stream.h"

namespace stockade {

std::string BufferedStream::Take(size_t size) {
  if (start_ == 0 && size >= buffer_.size()) return std::exchange(buffer_, {});
  std::string bytes(buffered().substr(0, size));
  Skip(bytes.size());
  return bytes;
}

Task<Result<bool>> BufferedStream::Fill() {
  buffer_.erase(0, std::exchange(start_, 0));
  if (buffer_.empty()) buffer_.shrink_to_fit();  // An idle connection holds no memory.
  STOCKADE_CO_TRY(std::string bytes, co_await inner_->Read());
  if (bytes.empty()) co_return false;
  if (buffer_.empty()) {
    buffer_ = std::move(bytes);
  } else {
    buffer_ += bytes;
  }
  co_return true;
}

Task<Status> BufferedStream::Need(size_t size) {
  while (buffered().size() < size) {
    STOCKADE_CO_TRY(const bool more, co_await Fill());
    if (!more) co_return Failure{ErrorCode::kNetwork, "the connection ended early"};
  }
  co_return Status();
}

Task<Result<std::string>> BufferedStream::ReadExactly(size_t size) {
  STOCKADE_CO_CHECK(co_await Need(size));
  co_return Take(size);
}

Task<Result<std::string>> BufferedStream::Read() {
  if (buffered().empty()) STOCKADE_CO_CHECK(co_await Fill());
  co_return Take(kMaxRead);
}

}  // namespace stockade
