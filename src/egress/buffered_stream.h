#ifndef STOCKADE_EGRESS_BUFFERED_STREAM_H_
#define STOCKADE_EGRESS_BUFFERED_STREAM_H_

#include <cstddef>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include "egress/stream.h"

namespace stockade {

// Lets a parser look at bytes before it takes them. Read gives whatever it left, first. Cancelling
// loses no bytes. The caller bounds how much it asks for.
class BufferedStream : public Stream {
 public:
  explicit BufferedStream(std::unique_ptr<Stream> inner) : inner_(std::move(inner)) {}

  // Valid until the next call of anything that reads.
  std::string_view buffered() const { return std::string_view(buffer_).substr(start_); }
  void Skip(size_t size) { start_ += size; }
  std::string Take(size_t size);

  // Adds what arrives next to buffered(). False at the end of the stream.
  Task<Result<bool>> Fill();
  // Fills until that much is buffered. An earlier end is a failure.
  Task<Status> Need(size_t size);
  Task<Result<std::string>> ReadExactly(size_t size);

  Task<Result<std::string>> Read() override;
  Task<Status> Write(std::string_view bytes) override { return inner_->Write(bytes); }
  Task<Status> Finish() override { return inner_->Finish(); }

 private:
  std::unique_ptr<Stream> inner_;
  std::string buffer_;
  size_t start_ = 0;
};

}  // namespace stockade

#endif  // STOCKADE_EGRESS_BUFFERED_STREAM_H_
