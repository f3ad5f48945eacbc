#include "serve/mcp_files.h"

#include <algorithm>
#include <cerrno>
#include <optional>
#include <string>
#include <system_error>
#include <utility>

#include "base/base64.h"
#include "base/text.h"
#include "base/waiting.h"
#include "serve/mcp_content.h"
#include "serve/request_fields.h"

namespace stockade {
namespace {

constexpr size_t kMaxText = size_t{64} << 10U;
constexpr size_t kMaxListed = 1000;

Failure FailureAt(const GuestPath& path, std::string_view problem) {
  return {ErrorCode::kInvalid, Concat(path.text(), ": ", problem)};
}

// One file or folder, with its handle once it is open.
class Place {
 public:
  Place(Sandbox& sandbox, GuestPath path) : sandbox_(sandbox), path_(std::move(path)) {}
  Place(const Place&) = delete;
  Place& operator=(const Place&) = delete;

  // The reply may hold an errno.
  Task<Result<FileReply>> Try(FileRequest request) {
    request.handle = handle_;
    if (handle_ == 0) request.path = path_;
    return Awaiting<Result<FileReply>>([this, request = std::move(request)](auto done) {
      sandbox_.File(request, std::move(done));
    });
  }

  Task<Result<FileReply>> Do(FileOp op, uint64_t offset = 0, uint64_t size = 0,
                             std::string data = "") {
    FileRequest request{.op = op, .offset = offset, .size = size, .data = std::move(data)};
    co_return Checked(co_await Try(std::move(request)));
  }

  // Gives its size.
  Task<Result<uint64_t>> Open(uint32_t flags) {
    const FileRequest request{.op = FileOp::kOpen, .flags = flags};
    STOCKADE_CO_TRY(const FileReply reply, Checked(co_await Try(request)));
    if (reply.stat.type == FileType::kDirectory) co_return FailureAt(path_, "it is a folder");
    handle_ = reply.handle;
    co_return reply.stat.size;
  }

  // Does the work, and closes the file whatever comes of that.
  template <typename T>
  Task<Result<T>> Use(Task<Result<T>> work) {
    Result<T> outcome = co_await work;
    const Result<FileReply> closed = co_await Do(FileOp::kClose);
    if (outcome.ok() && !closed.ok()) co_return closed.failure();
    co_return outcome;
  }

  Task<Result<std::string>> Read(uint64_t offset, size_t most) {
    std::string bytes;
    for (bool more = true; more && bytes.size() < most;) {
      const size_t size = std::min(most - bytes.size(), kMaxFileData);
      STOCKADE_CO_TRY(const FileReply reply,
                      co_await Do(FileOp::kRead, offset + bytes.size(), size));
      bytes += reply.data;
      more = reply.data.size() == size;
    }
    co_return bytes;
  }

  Task<Status> Write(std::string_view bytes) {
    for (size_t offset = 0; offset < bytes.size(); offset += kMaxFileData) {
      std::string part(bytes.substr(offset, kMaxFileData));
      STOCKADE_CO_CHECK(co_await Do(FileOp::kWrite, offset, 0, std::move(part)));
    }
    co_return Status();
  }

  const GuestPath& path() const { return path_; }

 private:
  Result<FileReply> Checked(Result<FileReply> reply) const {
    if (!reply.ok() || reply->error == 0) return reply;
    return FailureAt(path_, std::generic_category().message(reply->error));
  }

  Sandbox& sandbox_;
  GuestPath path_;
  uint64_t handle_ = 0;
};

// Without a character that the end of a part has cut. Nothing if the bytes are no text.
std::optional<std::string_view> TextIn(std::string_view bytes, bool is_cut) {
  if (bytes.find('\0') != std::string_view::npos) return std::nullopt;
  for (size_t dropped = 0; is_cut && dropped < 4 && dropped < bytes.size(); ++dropped) {
    const std::string_view start = bytes.substr(0, bytes.size() - dropped);
    if (IsUtf8(start)) return start;
  }
  return bytes;
}

Task<Result<Json>> Show(Place& file, uint64_t offset, uint64_t size) {
  STOCKADE_CO_TRY(std::string bytes, co_await file.Read(offset, kMaxText));
  if (const auto type = ImageType(bytes); type && offset == 0) {
    if (size > kMaxImageSize) co_return FailureAt(file.path(), "the image is too large: shrink it");
    STOCKADE_CO_TRY(bytes, co_await file.Read(0, kMaxImageSize));
    co_return ImageResult(*type, bytes);
  }
  const bool is_cut = offset + bytes.size() < size;
  const std::optional<std::string_view> text = TextIn(bytes, is_cut);
  if (!text) {
    co_return FailureAt(file.path(), Concat("its ", size, " bytes are no text: use run_code"));
  }
  if (text->empty()) co_return TextResult(Concat("[the file has ", size, " bytes]"));
  co_return TextResult(
      Concat(*text, is_cut ? Concat("\n[the file has ", size, " bytes; go on with the offset ",
                                    offset + text->size(), ']')
                           : ""));
}

// Whatever stands in the way shows when the file is opened.
Task<Status> MakeParents(Sandbox& sandbox, GuestPath path) {
  const std::string& text = path.text();
  const FileRequest look{.op = FileOp::kStat};
  for (size_t end = 0; (end = text.find('/', end + 1)) != std::string::npos;) {
    STOCKADE_CO_TRY(GuestPath parent, GuestPath::Parse(text.substr(0, end)));
    Place folder(sandbox, std::move(parent));
    STOCKADE_CO_TRY(const FileReply found, co_await folder.Try(look));
    if (found.error != ENOENT) continue;
    Result<FileReply> made = co_await folder.Do(FileOp::kMkdir);
    // Another request may have made it meanwhile.
    STOCKADE_CO_TRY(const FileReply again, co_await folder.Try(look));
    if (again.error != 0 && !made.ok()) co_return made.failure();
  }
  co_return Status();
}

}  // namespace

Task<Result<Json>> ReadFileTool(Sandbox& sandbox, Json arguments) {
  STOCKADE_CO_TRY(GuestPath path, ReadGuestPath(arguments["path"].StringOr("")));
  Place file(sandbox, std::move(path));
  STOCKADE_CO_TRY(const uint64_t size, co_await file.Open(FileRequest::kRead));
  const Json& given = arguments["offset"];  // The schema takes 1.0 for an integer.
  const auto offset = given.real() != nullptr ? static_cast<uint64_t>(*given.real())
                                              : static_cast<uint64_t>(given.IntegerOr(0));
  co_return co_await file.Use(Show(file, offset, size));
}

Task<Result<Json>> WriteFileTool(Sandbox& sandbox, Json arguments) {
  STOCKADE_CO_TRY(const GuestPath path, ReadGuestPath(arguments["path"].StringOr("")));
  std::optional<std::string> bytes(arguments["content"].StringOr(""));
  if (arguments["encoding"].StringOr("") == "base64") bytes = DecodeBase64(*bytes);
  if (!bytes) co_return FailureAt(path, "the content is not Base64; nothing was written");
  STOCKADE_CO_CHECK(co_await MakeParents(sandbox, path));
  Place file(sandbox, path);
  STOCKADE_CO_CHECK(
      co_await file.Open(FileRequest::kWrite | FileRequest::kCreate | FileRequest::kTruncate));
  STOCKADE_CO_CHECK(co_await file.Use(file.Write(*bytes)));
  co_return TextResult(Concat("Wrote ", bytes->size(), " bytes to ", path.text()));
}

Task<Result<Json>> ListFilesTool(Sandbox& sandbox, Json arguments) {
  STOCKADE_CO_TRY(GuestPath path, ReadGuestPath(arguments["path"].StringOr("")));
  Place folder(sandbox, std::move(path));
  STOCKADE_CO_TRY(const FileReply reply, co_await folder.Do(FileOp::kList, 0, kMaxListed));
  std::string text;
  for (const FileEntry& entry : reply.entries) {
    text +=
        Concat(EscapeForTerminal(entry.name), entry.type == FileType::kDirectory ? "/\n" : "\n");
  }
  if (reply.more) text += "[there are more; list them with run_code]";
  co_return TextResult(text.empty() ? "[the folder is empty]" : text);
}

}  // namespace stockade
