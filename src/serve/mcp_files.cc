#include "serve/mcp_files.h"

#include <optional>
#include <string>
#include <utility>

#include "base/base64.h"
#include "base/text.h"
#include "serve/guest_files.h"
#include "serve/mcp_content.h"
#include "serve/request_fields.h"

namespace stockade {
namespace {

constexpr size_t kMaxText = size_t{64} << 10U;
constexpr size_t kMaxListed = 1000;

Failure FailureAt(const GuestPath& path, std::string_view problem) {
  return {ErrorCode::kInvalid, Concat(path.text(), ": ", problem)};
}

// Without a character that the end of a part has cut. Nothing if the bytes are no text.
std::optional<std::string_view> TextIn(std::string_view bytes, bool is_cut) {
  if (bytes.find('\0') != std::string_view::npos) return std::nullopt;
  for (size_t dropped = 0; is_cut && dropped < 4 && dropped < bytes.size(); ++dropped) {
    const std::string_view start = bytes.substr(0, bytes.size() - dropped);
    if (IsUtf8(start)) return start;
  }
  return bytes;
}

Task<Result<Json>> Show(GuestFile& file, uint64_t offset) {
  const uint64_t size = file.size();
  file.Seek(offset);
  STOCKADE_CO_TRY(std::string bytes, co_await file.Read(kMaxText));
  if (const auto type = ImageType(bytes); type && offset == 0) {
    if (size > kMaxImageSize) co_return FailureAt(file.path(), "the image is too large: shrink it");
    file.Seek(0);
    STOCKADE_CO_TRY(bytes, co_await file.Read(kMaxImageSize));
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

}  // namespace

Task<Result<Json>> ReadFileTool(Sandbox& sandbox, Json arguments) {
  STOCKADE_CO_TRY(GuestPath path, ReadGuestPath(arguments["path"].StringOr("")));
  STOCKADE_CO_TRY(const auto file, co_await GuestFile::Open(sandbox, std::move(path)));
  const Json& given = arguments["offset"];  // The schema takes 1.0 for an integer.
  const auto offset = given.real() != nullptr ? static_cast<uint64_t>(*given.real())
                                              : static_cast<uint64_t>(given.IntegerOr(0));
  co_return co_await Show(*file, offset);
}

Task<Result<Json>> WriteFileTool(Sandbox& sandbox, Json arguments) {
  STOCKADE_CO_TRY(const GuestPath path, ReadGuestPath(arguments["path"].StringOr("")));
  std::optional<std::string> bytes(arguments["content"].StringOr(""));
  if (arguments["encoding"].StringOr("") == "base64") bytes = DecodeBase64(*bytes);
  if (!bytes) co_return FailureAt(path, "the content is not Base64; nothing was written");
  STOCKADE_CO_CHECK(co_await WriteGuestFile(sandbox, path, *bytes));
  co_return TextResult(Concat("Wrote ", bytes->size(), " bytes to ", path.text()));
}

Task<Result<Json>> ListFilesTool(Sandbox& sandbox, Json arguments) {
  STOCKADE_CO_TRY(GuestPath path, ReadGuestPath(arguments["path"].StringOr("")));
  STOCKADE_CO_TRY(const FileReply reply,
                  co_await ListGuestFolder(sandbox, std::move(path), kMaxListed));
  std::string text;
  for (const FileEntry& entry : reply.entries) {
    text +=
        Concat(EscapeForTerminal(entry.name), entry.type == FileType::kDirectory ? "/\n" : "\n");
  }
  if (reply.more) text += "[there are more; list them with run_code]";
  co_return TextResult(text.empty() ? "[the folder is empty]" : text);
}

}  // namespace stockade
