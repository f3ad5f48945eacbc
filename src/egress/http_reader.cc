// The only file that includes Beast.
#include "egress/http_reader.h"

#include <algorithm>
#include <charconv>
#include <utility>

#include <boost/beast/http/basic_parser.hpp>

#include "base/text.h"

namespace stockade {

class HttpReader::Parser {
 public:
  virtual ~Parser() = default;
  // How many bytes it took, which is none if it needs more.
  virtual Result<size_t> Put(std::string_view bytes) = 0;
  virtual bool HasEnded() const = 0;

  HttpHead head;
  std::string body;
};

namespace {

namespace http = boost::beast::http;

constexpr size_t kMaxHeaders = 256;
constexpr uint64_t kMaxLength = uint64_t{1} << 50;

Failure Malformed(std::string_view why) {
  return {ErrorCode::kInvalid, Concat("malformed HTTP: ", why)};
}

Failure EndedEarly() { return {ErrorCode::kNetwork, "the connection ended inside a message"}; }

template <bool IsRequest>
class BeastParser final : public HttpReader::Parser, private http::basic_parser<IsRequest> {
 public:
  BeastParser() {
    this->header_limit(kMaxHeadSize);
    this->body_limit(boost::none);
  }

  Result<size_t> Put(std::string_view bytes) override {
    Error error;
    const size_t taken = this->put(boost::asio::const_buffer(bytes.data(), bytes.size()), error);
    if (error && error != http::error::need_more) return Malformed(error.message());
    return taken;
  }
  bool HasEnded() const override { return this->is_done(); }

 private:
  using Error = boost::beast::error_code;
  using Text = boost::beast::string_view;

  void on_request_impl(http::verb /*verb*/, Text method, Text target, int version,
                       Error& /*error*/) override {
    head.method = method;
    head.target = target;
    head.old_version = version < 11;
  }
  void on_response_impl(int status, Text reason, int version, Error& /*error*/) override {
    head.status = status;
    head.reason = reason;
    head.old_version = version < 11;
  }
  void on_field_impl(http::field /*field*/, Text name, Text value, Error& /*error*/) override {
    head.headers.emplace_back(name, value);
  }
  size_t on_chunk_body_impl(uint64_t /*left*/, Text bytes, Error& /*error*/) override {
    body.append(bytes.data(), bytes.size());
    return bytes.size();
  }
  // Only chunked bodies are given to it.
  size_t on_body_impl(Text /*bytes*/, Error& error) override {
    error = http::error::unexpected_body;
    return 0;
  }
  void on_header_impl(Error& /*error*/) override {}
  void on_body_init_impl(const boost::optional<uint64_t>& /*length*/, Error& /*error*/) override {}
  void on_chunk_header_impl(uint64_t /*size*/, Text /*extensions*/, Error& /*error*/) override {}
  void on_finish_impl(Error& /*error*/) override {}
};

// The size of the head, or 0 if it has not all come. Bytes before `from` were seen before. It
// refuses at once what would otherwise wait for an empty line that never comes.
Result<size_t> FindHeadEnd(std::string_view bytes, size_t from) {
  for (size_t at = from; at < bytes.size(); ++at) {
    if (at == kMaxHeadSize) return Malformed("the head is larger than 64 KiB");
    const char c = bytes[at];
    const char before = at == 0 ? '\n' : bytes[at - 1];
    if ((c == '\n') != (before == '\r')) return Malformed("a line does not end in CRLF");
    if (before == '\n' && (c == ' ' || c == '\t')) return Malformed("a line starts with a space");
    if (c == '\n' && at == bytes.find('\n') && bytes.rfind("HTTP/", at) == std::string_view::npos) {
      return Malformed("this is another protocol, and only HTTP can pass here");
    }
    if (c == '\n' && at >= 2 && bytes[at - 2] == '\n') return at + 1;
    if (c != '\r' && c != '\n' && !IsHeaderValue({&c, 1})) {
      return Malformed("the head holds a control character");
    }
  }
  return 0;
}

}  // namespace

HttpReader::HttpReader(BufferedStream& stream) : stream_(stream) {}
HttpReader::~HttpReader() = default;

Task<Result<HttpHead>> HttpReader::ReadRequest() {
  parser_ = std::make_unique<BeastParser<true>>();
  STOCKADE_CO_TRY(HttpHead head, co_await ReadHead());
  STOCKADE_CO_CHECK(ChooseFraming(head, Framing::kLength));
  co_return head;
}

Task<Result<HttpHead>> HttpReader::ReadReply(bool bodiless) {
  parser_ = std::make_unique<BeastParser<false>>();
  STOCKADE_CO_TRY(HttpHead head, co_await ReadHead());
  if (head.status < 100) co_return Malformed("bad status");
  // Some servers say it twice. The guest is told once.
  if (const std::vector<std::string_view> lengths = head.Values("content-length");
      lengths.size() == 2 && lengths[0] == lengths[1]) {
    std::string length(lengths[0]);
    head.Remove("content-length");
    head.headers.emplace_back("Content-Length", std::move(length));
  }
  STOCKADE_CO_CHECK(ChooseFraming(head, Framing::kUntilEnd));
  if (bodiless || head.status < 200 || head.status == 204 || head.status == 304) {
    framing_ = Framing::kLength;
    left_ = 0;
  }
  co_return head;
}

Task<Result<HttpHead>> HttpReader::ReadHead() {
  size_t size = 0;
  for (size_t seen = 0;;) {
    STOCKADE_CO_TRY(size, FindHeadEnd(stream_.buffered(), seen));
    if (size > 0) break;
    seen = stream_.buffered().size();
    STOCKADE_CO_TRY(const bool more, co_await stream_.Fill());
    if (!more && seen == 0) co_return Failure{ErrorCode::kNetwork, "the connection was closed"};
    if (!more) co_return EndedEarly();
  }
  std::string text(stream_.buffered().substr(0, size));
  stream_.Skip(size);
  // Some servers give no reason, and leave out the space before it too.
  constexpr size_t kReasonAt = std::string_view("HTTP/1.1 200").size();
  if (text.starts_with("HTTP/") && text.find('\r') == kReasonAt) text.insert(kReasonAt, " ");
  STOCKADE_CO_TRY(const size_t taken, parser_->Put(text));
  if (taken != text.size()) co_return Malformed("the head is incomplete");
  if (parser_->head.headers.size() > kMaxHeaders) co_return Malformed("more than 256 headers");
  co_return std::exchange(parser_->head, {});
}

Status HttpReader::ChooseFraming(HttpHead& head, Framing otherwise) {
  const std::vector<std::string_view> codings = head.Values("transfer-encoding");
  const std::vector<std::string_view> lengths = head.Values("content-length");
  if (codings.size() + lengths.size() > 1) return Malformed("the body's length is given twice");
  framing_ = otherwise;
  left_ = 0;
  if (!codings.empty()) {
    if (head.old_version || ToLower(codings[0]) != "chunked") {
      return Malformed("Transfer-Encoding can only be chunked, in HTTP/1.1");
    }
    framing_ = Framing::kChunks;
  } else if (!lengths.empty()) {
    const auto [end, error] = std::from_chars(lengths[0].begin(), lengths[0].end(), left_);
    if (error != std::errc() || end != lengths[0].end() || left_ > kMaxLength) {
      return Malformed("bad Content-Length");
    }
    framing_ = Framing::kLength;
  }
  if (framing_ == Framing::kLength) head.length = left_;
  return {};
}

Task<Result<std::string>> HttpReader::ReadBody() {
  if (framing_ == Framing::kChunks) co_return co_await ReadChunks();
  if (framing_ == Framing::kUntilEnd) co_return co_await stream_.Read();
  if (left_ == 0) co_return std::string();
  if (stream_.buffered().empty()) {
    STOCKADE_CO_TRY(const bool more, co_await stream_.Fill());
    if (!more) co_return EndedEarly();
  }
  std::string bytes = stream_.Take(left_);
  left_ -= bytes.size();
  co_return bytes;
}

Task<Result<std::string>> HttpReader::ReadChunks() {
  while (true) {
    while (!parser_->HasEnded() && !stream_.buffered().empty()) {
      STOCKADE_CO_TRY(const size_t taken, parser_->Put(stream_.buffered()));
      if (taken == 0) break;
      stream_.Skip(taken);
    }
    if (parser_->HasEnded()) framing_ = Framing::kLength;
    if (parser_->HasEnded() || !parser_->body.empty()) co_return std::exchange(parser_->body, {});
    if (stream_.buffered().size() > kMaxHeadSize) co_return Malformed("a chunk's head is too long");
    STOCKADE_CO_TRY(const bool more, co_await stream_.Fill());
    if (!more) co_return EndedEarly();
  }
}

}  // namespace stockade
