#include "server/e2b/files.h"

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "gate/audit_format.h"
#include "http/multipart.h"
#include "serve/guest_files.h"
#include "server/e2b/box.h"
#include "server/fields.h"
#include "server/transfer.h"

namespace stockade::server::e2b {
namespace {

constexpr size_t kMaxListed = 20'000;

Result<GuestPath> PathIn(const Call& call, std::string_view name) {
  Fields fields(call.body);
  const std::string path = fields.Text(name, "");
  STOCKADE_CHECK(fields.Check());
  return ReadPath(path);
}

Result<GuestPath> PathInQuery(const Call& call) {
  if (const auto path = call.exchange.Query("path")) return ReadPath(*path);
  return Failure{ErrorCode::kInvalid, "name the file with ?path="};
}

// The sandbox tells only whether a file is executable, so the rest of the mode is the usual one.
Task<Result<Json>> EntryFor(Sandbox& sandbox, GuestPath path) {
  STOCKADE_CO_TRY(FileStat stat, co_await StatGuestPath(sandbox, path));
  Json target;
  if (stat.type == FileType::kLink) {  // It has the type of what it leads to, if anything.
    STOCKADE_CO_TRY(const std::string text, co_await ReadGuestLink(sandbox, path));
    const Result<GuestPath> whole = path.Resolve(text.starts_with('/') ? text : "../" + text);
    target = whole.ok() ? whole->text() : text;
    const Result<FileStat> behind = co_await StatGuestPath(sandbox, path, /*follow=*/true);
    if (behind.ok()) stat = *behind;
  }
  const bool is_folder = stat.type == FileType::kDirectory;
  const bool runs = is_folder || stat.executable;
  const char* kind = stat.type == FileType::kLink ? "FILE_TYPE_SYMLINK" : "FILE_TYPE_FILE";
  const WallTime modified(Duration(std::min<uint64_t>(stat.modified, INT64_MAX)));
  co_return Json::Object{
      {"name", path.Name()},
      {"path", path.text()},
      {"type", is_folder ? "FILE_TYPE_DIRECTORY" : kind},
      {"size", std::to_string(stat.size)},
      {"mode", runs ? 0755 : 0644},
      {"permissions", Concat(is_folder ? 'd' : '-', runs ? "rwxr-xr-x" : "rw-r--r--")},
      {"symlinkTarget", std::move(target)},
      {"owner", "user"},
      {"group", "user"},
      {"modifiedTime", FormatTime(modified)}};
}

Answer ReplyWithEntry(Sandbox& sandbox, GuestPath path) {
  STOCKADE_CO_TRY(Json entry, co_await EntryFor(sandbox, std::move(path)));
  co_return JsonReply(Json::Object{{"entry", std::move(entry)}});
}

Task<Status> AddEntries(Sandbox& sandbox, GuestPath folder, int64_t depth, Json::Array& entries) {
  STOCKADE_CO_TRY(const FileReply listed,
                  co_await ListGuestFolder(sandbox, folder, kMaxListed + 1));
  for (const FileEntry& found : listed.entries) {
    if (entries.size() == kMaxListed) {
      co_return Failure{ErrorCode::kTooLarge,
                        Concat("there are more than ", kMaxListed, " entries to list")};
    }
    STOCKADE_CO_TRY(const GuestPath path, folder.Resolve(found.name));
    Result<Json> entry = co_await EntryFor(sandbox, path);
    if (!entry.ok() && entry.failure().code == ErrorCode::kNotFound) continue;  // It has just gone.
    STOCKADE_CO_TRY(entries.emplace_back(), std::move(entry));
    if (depth > 1 && found.type == FileType::kDirectory) {
      STOCKADE_CO_CHECK(co_await AddEntries(sandbox, path, depth - 1, entries));
    }
  }
  co_return Status();
}

Json Written(const GuestPath& path) {
  return Json::Object{{"name", path.Name()}, {"path", path.text()}, {"type", "file"}};
}

}  // namespace

Answer ReadFile(Call& call) {
  STOCKADE_CO_TRY(GuestPath path, PathInQuery(call));
  co_return co_await Download(call.lease->sandbox(), std::move(path));
}

Answer WriteFiles(Call& call) {
  Sandbox& sandbox = call.lease->sandbox();
  const std::string_view type = call.exchange.Header("content-type");
  Json::Array written;
  if (!ToLower(type).starts_with("multipart/")) {
    STOCKADE_CO_TRY(const GuestPath path, PathInQuery(call));
    STOCKADE_CO_CHECK(co_await Upload(call.exchange, sandbox, path));
    written.push_back(Written(path));
    co_return JsonReply(std::move(written));
  }
  STOCKADE_CO_TRY(const std::string body, co_await call.ReadBody());
  STOCKADE_CO_TRY(const std::vector<http::FormPart> parts, http::ParseForm(type, body));
  for (const http::FormPart& part : parts) {
    if (part.name != "file") continue;
    STOCKADE_CO_TRY(const GuestPath path,
                    ReadPath(call.exchange.Query("path").value_or(part.file_name)));
    STOCKADE_CO_CHECK(co_await WriteGuestFile(sandbox, path, part.content));
    written.push_back(Written(path));
  }
  co_return JsonReply(std::move(written));
}

Answer StatPath(Call& call) {
  STOCKADE_CO_TRY(GuestPath path, PathIn(call, "path"));
  co_return co_await ReplyWithEntry(call.lease->sandbox(), std::move(path));
}

Answer ListFolder(Call& call) {
  STOCKADE_CO_TRY(GuestPath path, PathIn(call, "path"));
  Json::Array entries;
  STOCKADE_CO_CHECK(co_await AddEntries(call.lease->sandbox(), std::move(path),
                                        call.body["depth"].IntegerOr(1), entries));
  co_return JsonReply(Json::Object{{"entries", std::move(entries)}});
}

Answer MakeFolder(Call& call) {
  STOCKADE_CO_TRY(const GuestPath path, PathIn(call, "path"));
  STOCKADE_CO_CHECK(co_await MakeGuestFolder(call.lease->sandbox(), path));
  co_return co_await ReplyWithEntry(call.lease->sandbox(), path);
}

Answer MovePath(Call& call) {
  STOCKADE_CO_TRY(const GuestPath from, PathIn(call, "source"));
  STOCKADE_CO_TRY(const GuestPath to, PathIn(call, "destination"));
  STOCKADE_CO_CHECK(co_await MoveGuestPath(call.lease->sandbox(), from, to));
  co_return co_await ReplyWithEntry(call.lease->sandbox(), to);
}

// As there, what is already gone is no failure.
Answer RemovePath(Call& call) {
  STOCKADE_CO_TRY(const GuestPath path, PathIn(call, "path"));
  const Status removed = co_await RemoveGuestPath(call.lease->sandbox(), path);
  if (!removed.ok() && removed.failure().code != ErrorCode::kNotFound) co_return removed.failure();
  co_return JsonReply(Json::Object());
}

}  // namespace stockade::server::e2b
