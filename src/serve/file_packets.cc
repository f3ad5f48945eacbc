#include "serve/file_packets.h"

#include <algorithm>
#include <array>
#include <system_error>
#include <utility>

#include "serve/guest_files.h"
#include "serve/request_fields.h"

namespace stockade {
namespace {

using Answer = std::function<void(Result<Packet>)>;

constexpr size_t kMaxListed = 1'000'000;

Result<FileOp> ReadAction(std::string_view action) {
  constexpr std::array<std::pair<std::string_view, FileOp>, 9> kActions = {{
      {"open", FileOp::kOpen},
      {"read", FileOp::kRead},
      {"write", FileOp::kWrite},
      {"close", FileOp::kClose},
      {"stat", FileOp::kStat},
      {"list", FileOp::kList},
      {"mkdir", FileOp::kMkdir},
      {"unlink", FileOp::kUnlink},
      {"rmdir", FileOp::kRmdir},
  }};
  for (const auto& [name, op] : kActions) {
    if (name == action) return op;
  }
  return Failure{ErrorCode::kInvalid, "unknown file action"};
}

Result<FileRequest> ReadRequest(Packet packet) {
  const Json& head = packet.head;
  FileRequest request;
  STOCKADE_TRY(request.op, ReadAction(head["action"].StringOr("")));
  if (const std::string* path = head["path"].string()) {
    STOCKADE_TRY(request.path, ReadGuestPath(*path));
  }
  if (request.op == FileOp::kOpen) {
    request.flags = head["write"].IsTrue()
                        ? FileRequest::kWrite | FileRequest::kCreate | FileRequest::kTruncate
                        : FileRequest::kRead;
    if (head["executable"].IsTrue()) request.flags |= FileRequest::kExecutable;
  }
  // The owner walks folders, and must not take a link for the folder that it leads to.
  if (request.op == FileOp::kStat) request.flags = FileRequest::kNoFollow;
  request.handle = static_cast<uint64_t>(head["handle"].IntegerOr(0));
  request.offset = static_cast<uint64_t>(head["offset"].IntegerOr(0));
  request.size = static_cast<uint64_t>(head["size"].IntegerOr(0));
  request.data = std::move(packet.body);
  if (request.offset > kMaxFileSize || std::max(request.size, request.data.size()) > kMaxFileData) {
    return Failure{ErrorCode::kInvalid, "a file request's offset or size is out of range"};
  }
  return request;
}

Packet ErrorPacket(int number, std::string message = {}) {
  if (message.empty()) message = std::generic_category().message(number);
  const Json error = Json::Object{{"code", "file"}, {"errno", number}, {"message", message}};
  return {Json::Object{{"error", error}}};
}

Packet ResultPacket(Json result, std::string body = {}) {
  return {Json::Object{{"result", std::move(result)}}, std::move(body)};
}

Packet ReplyPacket(FileOp op, FileReply reply) {
  if (reply.error != 0) return ErrorPacket(reply.error);
  if (op == FileOp::kOpen) {
    return reply.stat.type == FileType::kDirectory ? ErrorPacket(EISDIR)
                                                   : ResultPacket(reply.handle);
  }
  if (op == FileOp::kStat) {
    return ResultPacket(Json::Object{{"type", NameOf(reply.stat.type)},
                                     {"size", reply.stat.size},
                                     {"executable", reply.stat.executable}});
  }
  return ResultPacket({}, std::move(reply.data));
}

// Asks for one page after another. The sandbox may be destroyed between two, so `alive` is checked.
void List(Sandbox& sandbox, const FileRequest& request, Json::Array entries, Answer answer) {
  sandbox.File(
      request, [&sandbox, alive = sandbox.lifetime(), next = request, entries = std::move(entries),
                answer = std::move(answer)](Result<FileReply> reply) mutable {
        if (!reply.ok()) return answer(reply.failure());
        if (reply->error != 0) return answer(ErrorPacket(reply->error));
        for (const FileEntry& entry : reply->entries) {
          entries.emplace_back(Json::Object{{"name", entry.name}, {"type", NameOf(entry.type)}});
        }
        if (!reply->more || reply->entries.empty()) {
          return answer(ResultPacket({}, Json(std::move(entries)).Dump()));
        }
        if (alive.expired()) return answer(Failure{ErrorCode::kClosed, "the sandbox is closed"});
        if (entries.size() > kMaxListed) return answer(ErrorPacket(EOVERFLOW));
        next.data = reply->entries.back().name;
        List(sandbox, next, std::move(entries), std::move(answer));
      });
}

}  // namespace

Status ServeFilePacket(Sandbox& sandbox, Packet packet, Answer answer) {
  const bool to_remove = packet.head["to_remove"].IsTrue();
  STOCKADE_TRY(FileRequest request, ReadRequest(std::move(packet)));
  if (to_remove && HoldsFileSystem(request.path, sandbox.profile()->policy)) {
    answer(ErrorPacket(
        EBUSY, "It is, or holds, a mount or the sandbox's own folder; nothing was removed"));
    return {};
  }
  const FileOp op = request.op;
  if (op == FileOp::kList) {
    List(sandbox, request, {}, std::move(answer));
    return {};
  }
  sandbox.File(std::move(request), [op, answer = std::move(answer)](Result<FileReply> reply) {
    if (!reply.ok()) return answer(reply.failure());
    answer(ReplyPacket(op, *std::move(reply)));
  });
  return {};
}

}  // namespace stockade
