#include "sandbox/network_service.h"

#include <cstdint>
#include <limits>
#include <utility>

#include "base/text.h"
#include "base/units.h"
#include "base/waiting.h"
#include "gate/network_gate.h"
#include "wire/byte_stream.h"

namespace stockade {
namespace {

constexpr size_t kMaxConnectHead = 4096;
constexpr size_t kMaxDroppedHead = size_t{64} << 10U;
constexpr size_t kMaxDroppedEntries = 128;

class GuestStream final : public Stream {
 public:
  explicit GuestStream(std::unique_ptr<ByteStream> bytes) : bytes_(std::move(bytes)) {}

  Task<Result<std::string>> Read() override { return bytes_->Read(); }
  Task<Status> Write(std::string_view bytes) override { return bytes_->Write(bytes); }
  Task<Status> Finish() override {
    bytes_->Finish();
    co_return Status();
  }

 private:
  std::unique_ptr<ByteStream> bytes_;
};

Failure Malformed(std::string_view kind) {
  return {ErrorCode::kProtocol, Concat("a ", kind, " message is malformed")};
}

Result<Json> HeadOf(const Message& message, size_t limit, std::string_view kind) {
  if (message.size() > limit) return Malformed(kind);
  Result<Json> head = Json::Parse(message.head);
  if (!head.ok()) return Malformed(kind);
  return head;
}

void Start(std::unique_ptr<TaskSet>& tasks, EventLoop& loop, Task<Status> task) {
  if (!tasks) tasks = std::make_unique<TaskSet>(loop);
  tasks->Start(std::move(task));
}

Message Unfetched(uint32_t id, std::string_view key, std::string_view why) {
  return {MessageKind::kFetched, id, Json(Json::Object{{std::string(key), why}}).Dump()};
}

void DenyDropped(NetworkGate& gate, const Json& entry) {
  const std::string protocol = Abbreviate(entry["protocol"].StringOr("other"), 16);
  const std::string_view address = entry["address"].StringOr("");
  const int64_t port = entry["port"].IntegerOr(0);
  const int64_t count = entry["count"].IntegerOr(1);
  const Json details = Json::Object{{"protocol", protocol}, {"count", count}};
  std::string target = address.empty() ? "other destinations" : std::string(address);
  if (protocol == "dns") {
    (void)gate.Deny(DenialKind::kNetwork, target, "network.allow",
                    "the policy allows no hosts, so the name was not looked up", details);
    return;
  }
  if (port != 0) {
    target = Concat(target.find(':') == std::string::npos ? target : Concat('[', target, ']'), ':',
                    port);
  }
  (void)gate.Deny(DenialKind::kNetwork, target, "packets",
                  Concat("only TCP can leave the sandbox, so ", count,
                         count == 1 ? " packet was" : " packets were", " dropped"),
                  details);
}

}  // namespace

NetworkService::NetworkService(EventLoop& loop, Network& network, NetworkGate& gate)
    : loop_(loop), gate_(gate), egress_(loop, network, gate) {}

NetworkService::~NetworkService() = default;

Status NetworkService::Prepare(Cell& cell) {
  STOCKADE_TRY(std::string authorities, egress_.Authorities());
  if (!authorities.empty()) cell.Send({MessageKind::kTrust, 0, "", std::move(authorities)});
  return {};
}

void NetworkService::Fetch(Message request, Cell& cell) {
  if (fetch_bytes_ + request.size() <= kMaxFetchBytes) {
    Start(fetches_, loop_, ServeFetch(std::move(request), cell));
    return;
  }
  const Failure denied = gate_.Deny(DenialKind::kNetwork, "fetch", "open_connections",
                                    Concat("requests of ", FormatSize({kMaxFetchBytes}),
                                           " are under way. Await some before making more"));
  cell.Send(Unfetched(request.id, "denied", denied.message));
}

Task<Status> NetworkService::ServeFetch(Message request, Cell& cell) {
  const size_t size = request.size();
  fetch_bytes_ += size;
  Egress::Parcel parcel{std::move(request.head), std::move(request.body)};
  Egress::Parcel reply = co_await egress_.Fetch(std::move(parcel));
  fetch_bytes_ -= size;
  if (reply.body.empty() || cell.Backlog() + reply.body.size() <= kMaxFetchBytes) {
    cell.Send({MessageKind::kFetched, request.id, std::move(reply.head), std::move(reply.body)});
  } else {
    cell.Send(Unfetched(request.id, "error",
                        Concat("the request was sent, but its reply was not delivered: at most ",
                               FormatSize({kMaxFetchBytes}), " of replies may be unread")));
  }
  co_return Status();
}

Status NetworkService::Connect(const Message& request, Cell& cell) {
  STOCKADE_TRY(const Json head, HeadOf(request, kMaxConnectHead, "Connect"));
  const auto accept = [&] { return std::make_unique<GuestStream>(cell.Accept(request.id)); };
  const std::string* host = head["host"].string();
  const int64_t port = head["port"].IntegerOr(0);
  if (head["proxy"].IsTrue()) {
    Start(connections_, loop_, egress_.ServeProxy(accept()));
  } else if (const std::string* database = head["database"].string()) {
    Start(connections_, loop_, egress_.ServeDatabase(*database, accept()));
  } else if (host != nullptr && port > 0 && port <= std::numeric_limits<uint16_t>::max()) {
    Start(connections_, loop_, egress_.ServeDirect(*host, static_cast<uint16_t>(port), accept()));
  } else {
    return Malformed("Connect");
  }
  return {};
}

Status NetworkService::NoteDropped(const Message& report) {
  STOCKADE_TRY(const Json head, HeadOf(report, kMaxDroppedHead, "Dropped"));
  const Json::Array* entries = head.array();
  if (entries == nullptr || entries->size() > kMaxDroppedEntries) return Malformed("Dropped");
  for (const Json& entry : *entries) DenyDropped(gate_, entry);
  return {};
}

void NetworkService::CancelFetches() {
  fetches_.reset();
  fetch_bytes_ = 0;
}

void NetworkService::CancelAll() {
  CancelFetches();
  connections_.reset();
}

}  // namespace stockade
