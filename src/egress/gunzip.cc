#include "egress/gunzip.h"

#include <zlib.h>

#include <utility>

namespace stockade {
namespace {

constexpr size_t kPiece = 128 << 10;
constexpr int kEitherHeader = MAX_WBITS + 32;

Failure Corrupt() { return {ErrorCode::kNetwork, "the reply's compressed body is corrupt"}; }

}  // namespace

// If this fails, so does each inflate.
Gunzip::Gunzip() : stream_(std::make_unique<z_stream>()) {
  inflateInit2(stream_.get(), kEitherHeader);
}

Gunzip::~Gunzip() { inflateEnd(stream_.get()); }

void Gunzip::Feed(std::string bytes) {
  input_ = std::move(bytes);
  stream_->next_in = reinterpret_cast<Bytef*>(input_.data());
  stream_->avail_in = input_.size();
}

Result<std::string> Gunzip::Next() {
  std::string piece(kPiece, '\0');
  stream_->next_out = reinterpret_cast<Bytef*>(piece.data());
  stream_->avail_out = piece.size();
  while (stream_->avail_out > 0) {
    if (stream_->avail_in > 0) unfinished_ = true;
    const int outcome = inflate(stream_.get(), Z_NO_FLUSH);
    if (outcome == Z_BUF_ERROR) break;
    if (outcome == Z_STREAM_END) {
      unfinished_ = false;
      inflateReset(stream_.get());  // Another member may follow.
    } else if (outcome != Z_OK) {
      return Corrupt();
    }
  }
  piece.resize(piece.size() - stream_->avail_out);
  return piece;
}

Status Gunzip::CheckEnd() const {
  if (unfinished_) return Corrupt();
  return {};
}

}  // namespace stockade
