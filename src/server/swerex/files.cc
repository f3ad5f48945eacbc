#include "server/swerex/files.h"

#include <algorithm>
#include <map>
#include <optional>

#include "base/random_name.h"
#include "base/text.h"
#include "http/multipart.h"
#include "serve/guest_files.h"
#include "serve/request_fields.h"
#include "server/fields.h"
#include "server/swerex/complete.h"
#include "server/swerex/runtime.h"

namespace stockade::server::swerex {
namespace {

// As Python's Path.read_text does. Nothing for a byte that `errors` gives no way past.
std::optional<std::string> Decode(std::string_view bytes, bool is_latin, std::string_view errors) {
  std::string text;
  for (size_t size = 0; !bytes.empty(); bytes.remove_prefix(std::max<size_t>(size, 1))) {
    const auto byte = static_cast<unsigned char>(bytes.front());
    size = is_latin && byte >= 0x80 ? 0 : Utf8CharacterSize(bytes);
    if (byte == '\r') {
      if (!bytes.starts_with("\r\n")) text += '\n';
    } else if (size > 0) {
      text += bytes.substr(0, size);
    } else if (is_latin) {
      text += {static_cast<char>(0xc0U | (byte >> 6U)), static_cast<char>(0x80U | (byte & 0x3fU))};
    } else if (errors == "replace") {
      text += "\xef\xbf\xbd";
    } else if (errors == "backslashreplace") {
      text += "\\x" + Hex(bytes.substr(0, 1));
    } else if (errors != "ignore") {
      return std::nullopt;
    }
  }
  return text;
}

// The archive is the client's, so it is unpacked behind the wall.
Task<Status> Unzip(Sandbox& sandbox, std::string_view archive, GuestPath folder) {
  STOCKADE_CO_TRY(const std::string name, RandomName(16));
  STOCKADE_CO_TRY(const GuestPath path, GuestPath::Parse(Concat("/tmp/.upload-", name, ".zip")));
  STOCKADE_CO_CHECK(co_await WriteGuestFile(sandbox, path, archive));
  auto unpacking = CompleteCommand(
      sandbox, {"python3", "-I", "-m", "zipfile", "-e", path.text(), folder.text()});
  const Result<Completed> done = co_await unpacking;
  STOCKADE_CO_CHECK(co_await RemoveGuestPath(sandbox, path));
  if (!done.ok()) co_return done.failure();
  if (done->exit_code == 0) co_return Status();
  co_return Failure{ErrorCode::kInvalid,
                    "the sandbox's python3 cannot unpack the folder: " + done->output[1]};
}

}  // namespace

Answer ReadText(Call& call) {
  Fields fields(call.body);
  STOCKADE_CO_TRY(const GuestPath path, ReadGuestPath(fields.Text("path")));
  std::string encoding = ToLower(fields.Text("encoding", "utf8"));
  const std::string errors = fields.Text("errors", "strict");
  STOCKADE_CO_CHECK(fields.Check());
  std::erase_if(encoding, [](char letter) { return letter == '-' || letter == '_'; });
  const bool is_latin = encoding == "latin1" || encoding == "iso88591";
  if (!is_latin && encoding != "utf8")
    co_return Failure{ErrorCode::kUnsupported, "Stockade reads only utf-8 and latin-1"};
  STOCKADE_CO_TRY(Lease * lease, co_await UseRuntime(call));
  STOCKADE_CO_TRY(const std::string bytes,
                  co_await ReadGuestFile(lease->sandbox(), path, call.tenant->quotas.body.bytes));
  const std::optional<std::string> text = Decode(bytes, is_latin, errors);
  if (!text) co_return Raise("builtins.UnicodeError", path.text() + " is not valid UTF-8");
  co_return JsonReply(Json::Object{{"content", *text}});
}

Answer WriteText(Call& call) {
  Fields fields(call.body);
  STOCKADE_CO_TRY(const GuestPath path, ReadGuestPath(fields.Text("path")));
  const std::string content = fields.Text("content");
  STOCKADE_CO_CHECK(fields.Check());
  STOCKADE_CO_TRY(Lease * lease, co_await UseRuntime(call));
  STOCKADE_CO_CHECK(co_await WriteGuestFile(lease->sandbox(), path, content));
  co_return JsonReply(Json::Object());
}

Answer UploadForm(Call& call) {
  STOCKADE_CO_TRY(const std::string body, co_await call.ReadBody());
  STOCKADE_CO_TRY(const auto parts, http::ParseForm(call.exchange.Header("content-type"), body));
  std::map<std::string, std::string_view> form;
  for (const http::FormPart& part : parts) form[part.name] = part.content;
  if (!form.contains("file") || !form.contains("target_path")) {
    co_return Failure{ErrorCode::kInvalid, "the form needs file and target_path"};
  }
  STOCKADE_CO_TRY(const GuestPath path, ReadGuestPath(form["target_path"]));
  STOCKADE_CO_TRY(Lease * lease, co_await UseRuntime(call));
  auto writing = ToLower(form["unzip"]) == "true"
                     ? Unzip(lease->sandbox(), form["file"], path)
                     : WriteGuestFile(lease->sandbox(), path, form["file"]);
  STOCKADE_CO_CHECK(co_await writing);
  co_return JsonReply(Json::Object());
}

}  // namespace stockade::server::swerex
