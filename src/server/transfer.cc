#include "server/transfer.h"

#include <optional>
#include <utility>

#include "base/text.h"
#include "egress/gunzip.h"
#include "serve/guest_files.h"

namespace stockade::server {
namespace {

Failure Corrupt() { return {ErrorCode::kInvalid, "the request's compressed body is corrupt"}; }

Task<Status> WriteUnpacked(GuestFile& file, Gunzip& gunzip, std::string packed) {
  gunzip.Feed(std::move(packed));
  while (true) {
    const Result<std::string> piece = gunzip.Next();
    if (!piece.ok()) co_return Corrupt();
    if (piece->empty()) co_return Status();
    STOCKADE_CO_CHECK(co_await file.Write(*piece));
  }
}

}  // namespace

Answer Download(Sandbox& sandbox, GuestPath path) {
  STOCKADE_CO_TRY(const auto file, co_await GuestFile::Open(sandbox, std::move(path)));
  co_return Reply{.type = "application/octet-stream",
                  .more = [file] { return file->Read(kMaxFileData); }};
}

Task<Status> Upload(http::Exchange& exchange, Sandbox& sandbox, GuestPath path) {
  const std::string coding = ToLower(exchange.Header("content-encoding"));
  std::optional<Gunzip> gunzip;
  if (coding == "gzip") {
    gunzip.emplace();
  } else if (!coding.empty() && coding != "identity") {
    co_return Failure{ErrorCode::kUnsupported, "the only Content-Encoding is gzip"};
  }
  STOCKADE_CO_TRY(const auto file, co_await GuestFile::Create(sandbox, std::move(path)));
  while (true) {
    STOCKADE_CO_TRY(std::string part, co_await exchange.ReadPart());
    if (part.empty()) break;
    auto writing = gunzip ? WriteUnpacked(*file, *gunzip, std::move(part)) : file->Write(part);
    STOCKADE_CO_CHECK(co_await writing);
  }
  if (gunzip && !gunzip->CheckEnd().ok()) co_return Corrupt();
  co_return co_await file->Close();
}

}  // namespace stockade::server
