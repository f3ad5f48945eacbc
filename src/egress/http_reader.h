#ifndef STOCKADE_EGRESS_HTTP_READER_H_
#define STOCKADE_EGRESS_HTTP_READER_H_

#include <cstdint>
#include <memory>
#include <string>

#include "egress/buffered_stream.h"
#include "egress/http_message.h"

namespace stockade {

// Reads HTTP/1 messages, one after another, in bounded memory. Whatever two parsers could frame
// differently is refused. Bytes that make no sense are kInvalid, and a broken stream kNetwork.
class HttpReader {
 public:
  explicit HttpReader(BufferedStream& stream);
  ~HttpReader();

  Task<Result<HttpHead>> ReadRequest();
  // `bodiless` is for the reply to HEAD or CONNECT.
  Task<Result<HttpHead>> ReadReply(bool bodiless);

  // The next part of the body, without its framing; empty at its end. Trailers are dropped.
  Task<Result<std::string>> ReadBody();
  // Whether the stream stands where the next message starts.
  bool at_boundary() const { return framing_ == Framing::kLength && left_ == 0; }

  class Parser;

 private:
  enum class Framing : uint8_t { kLength, kChunks, kUntilEnd };

  Task<Result<HttpHead>> ReadHead();
  Status ChooseFraming(HttpHead& head, Framing otherwise);
  Task<Result<std::string>> ReadChunks();

  BufferedStream& stream_;
  std::unique_ptr<Parser> parser_;
  Framing framing_ = Framing::kLength;
  uint64_t left_ = 0;
};

}  // namespace stockade

#endif  // STOCKADE_EGRESS_HTTP_READER_H_
