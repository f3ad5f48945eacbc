// The SDK's way in: the owner's protocol of docs/protocols.md, over a WebSocket. Unlike a
// supervisor's own owner, this one is not trusted.

#include <array>
#include <map>
#include <set>
#include <tuple>
#include <utility>

#include "base/text.h"
#include "http/feed.h"
#include "http/websocket.h"
#include "serve/owner_session.h"
#include "server/route.h"

namespace stockade::server {
namespace {

constexpr size_t kMaxAsked = 100'000;
constexpr size_t kKeptClosed = 32;
// A session may buffer this much whatever its tenant's other requests hold.
constexpr size_t kFreeBuffer = size_t{2} << 20U;

// A file is written in pieces of that size, however small the tenant's limit.
size_t MaxBody(const Tenant& tenant) {
  return std::max<size_t>(tenant.quotas.body.bytes, kMaxFileData);
}

size_t Charged(size_t buffered) { return buffered - std::min(buffered, kFreeBuffer); }

class Session final : public Venue {
 public:
  Session(Site& site, Tenant& tenant)
      : site_(site),
        tenant_(tenant),
        packets_(MaxBody(tenant)),
        feed_(site.loop),
        unread_(tenant.bytes),
        unsent_(tenant.bytes),
        owner_(site.loop, *this,
               [this](const Json& head, std::string_view body) { Send(head, body); }) {}

  Task<Status> Serve(Stream& stream) {
    TaskSet reading(site_.loop);
    reading.Start(ReadToEnd(stream));
    reading.Start(Ping());
    while (true) {
      STOCKADE_CO_TRY(const std::string bytes, co_await feed_.Next());
      if (bytes.empty()) co_return Status();
      in_flight_ = bytes.size();
      STOCKADE_CO_CHECK(co_await http::WriteSteadily(site_.loop, stream, bytes));
      in_flight_ = 0;
      (void)unsent_.Resize(Charged(feed_.backlog()));
    }
  }

  Task<Status> Check(std::string source) override {
    STOCKADE_CO_TRY(const Json parsed, ParseAsPolicy(source));
    STOCKADE_CO_CHECK(tenant_.Narrow(parsed));
    co_return Status();
  }

  Status SetEnvironment(std::string_view /*variables*/) override {
    return Failure{ErrorCode::kDenied, "a server's policies read the server's environment"};
  }

  Task<Result<std::shared_ptr<Sandbox>>> Open(int64_t number, std::string description,
                                              Owner owner) override {
    return Rent(number, {"sdk", std::move(description), std::move(owner)});
  }

  Task<Result<std::shared_ptr<Sandbox>>> Fork(int64_t number, std::shared_ptr<Sandbox> parent,
                                              Owner owner) override {
    return Rent(number,
                {.protocol = "sdk", .client = std::move(owner), .parent = std::move(parent)});
  }

  Turnstile& prompts() override { return tenant_.prompts; }

 private:
  // A sandbox's number, a call, and whether it is an approval.
  using Asked = std::tuple<int64_t, int64_t, bool>;

  Task<Result<std::shared_ptr<Sandbox>>> Rent(int64_t number, Leases::Order order) {
    auto opening = site_.leases.Open(tenant_, std::move(order));
    STOCKADE_CO_TRY(const std::shared_ptr<Lease> lease, co_await opening);
    leases_[number] = lease;
    co_return std::shared_ptr<Sandbox>(lease, &lease->sandbox());
  }

  Task<Status> ReadToEnd(Stream& stream) {
    const Status read = co_await Read(stream);
    End(read.ok() ? "" : read.failure().message);
    co_return Status();
  }

  // Also while we send other things, since a client that only listens says nothing.
  Task<Status> Ping() {
    Timer timer(site_.loop);
    while (true) {
      co_await Sleep(timer, std::chrono::seconds(20));
      Push(http::WriteFrame(http::Opcode::kPing, ""));
    }
  }

  // A live client answers the pings, so that only a dead one is silent.
  Task<Status> Read(Stream& stream) {
    while (true) {
      STOCKADE_CO_TRY(const std::string bytes,
                      co_await Within(site_.loop, tenant_.quotas.idle + std::chrono::minutes(1),
                                      "waiting for the client", stream.Read()));
      STOCKADE_CO_TRY(const auto received, frames_.Receive(bytes));
      STOCKADE_CO_TRY(std::vector<Packet> packets, packets_.Receive(received.data));
      STOCKADE_CO_CHECK(unread_.Resize(Charged(packets_.buffered())));
      for (Packet& packet : packets) STOCKADE_CO_CHECK(Receive(std::move(packet)));
      if (!received.answers.empty()) Push(received.answers);
      if (bytes.empty() || received.closed) co_return Status();
    }
  }

  Status Receive(Packet packet) {
    const std::string op(packet.head["op"].StringOr(""));
    const int64_t number = packet.head["sandbox"].IntegerOr(-1);
    const int64_t id = packet.head["id"].IntegerOr(-1);
    if (op == "return" || op == "verdict") {
      // It could otherwise answer for the operator's tools, or approve in the operator's place.
      if (asked_.erase({number, packet.head["call"].IntegerOr(0), op == "verdict"}) > 0) {
        owner_.Receive(std::move(packet));
      }
      return {};
    }
    if (id < 0 || open_.contains(id))
      return Failure{ErrorCode::kInvalid, "each request needs an id of its own"};
    if (op == "close") Forget(number);
    if ((op == "open" || op == "fork") && leases_.size() >= sweep_at_) ForgetClosed();
    // What ends work is never refused, provided that it is answered at once.
    const bool is_free = op == "close" || (op == "cancel" && leases_.contains(number));
    if (const Status held = is_free ? Status() : Hold(id, number, packet); !held.ok()) {
      owner_.Refuse(id, held.failure());
    } else {
      owner_.Receive(std::move(packet));
    }
    return {};
  }

  void Forget(int64_t number) {
    leases_.erase(number);
    asked_.erase(asked_.lower_bound({number, INT64_MIN, false}),
                 asked_.upper_bound({number, INT64_MAX, true}));
  }

  // Those that the server has closed stay in order to tell why, but they must not pile up.
  void ForgetClosed() {
    for (const auto& [number, weak] : std::map(leases_)) {
      if (!weak.expired() && !weak.lock()->sandbox().closed()) continue;
      Forget(number);
      owner_.Receive({Json::Object{{"op", "close"}, {"sandbox", number}}});
    }
    sweep_at_ = (2 * leases_.size()) + kKeptClosed;
  }

  Status Hold(int64_t id, int64_t number, const Packet& packet) {
    if (packet.head["request"]["action"] == Json("start"))
      STOCKADE_CHECK(site_.admission.CheckOpen());
    std::vector<std::shared_ptr<void>>& held = open_[id];
    STOCKADE_TRY(held.emplace_back(), tenant_.requests.Take(1));
    STOCKADE_TRY(held.emplace_back(),
                 tenant_.bytes.Take(packet.body.size() + packet.head.Dump().size()));
    const auto found = leases_.find(packet.head["parent"].IntegerOr(number));
    if (found != leases_.end() && !found->second.expired())
      held.push_back(found->second.lock()->Use());
    return {};
  }

  void Send(const Json& head, std::string_view body) {
    const std::string_view op = head["op"].StringOr("");
    if (op == "call" || op == "approve") {
      asked_.emplace(head["sandbox"].IntegerOr(0), head["call"].IntegerOr(0), op == "approve");
      if (asked_.size() > kMaxAsked) asked_.erase(asked_.begin());
    }
    Push(http::WriteFrame(http::Opcode::kBinary, EncodePacket(head, body)));
    if (op.empty()) open_.erase(head["id"].IntegerOr(-1));
  }

  void Push(std::string_view frames) {
    if (!unsent_.Resize(Charged(in_flight_ + feed_.backlog() + frames.size())).ok()) {
      return End("the client does not read its replies");
    }
    feed_.Push(frames);
  }

  void End(std::string_view why) {
    feed_.Push(http::WriteCloseFrame(why));
    feed_.End();
  }

  Site& site_;
  Tenant& tenant_;
  http::FrameReader frames_;
  PacketReader packets_;
  http::Feed feed_;
  Quota::Share unread_;
  Quota::Share unsent_;
  size_t in_flight_ = 0;
  size_t sweep_at_ = kKeptClosed;
  std::map<int64_t, std::weak_ptr<Lease>> leases_;
  // What each unanswered request holds.
  std::map<int64_t, std::vector<std::shared_ptr<void>>> open_;
  std::set<Asked> asked_;
  OwnerSession owner_;
};

Task<Status> Serve(Site& site, Tenant& tenant, Stream& stream) {
  Session session(site, tenant);
  co_return co_await session.Serve(stream);
}

Answer Upgrade(Call& call) {
  STOCKADE_CO_CHECK(call.site.admission.CheckOpen());
  STOCKADE_CO_TRY(Reply reply, http::AcceptWebSocket(call.exchange, "stockade.v1"));
  STOCKADE_CO_TRY(const auto share, call.tenant->sessions.Take(1));
  call.exchange.Hold(share);
  STOCKADE_CO_CHECK(call.share->Resize(0));  // An idle session holds up no drain.
  reply.headers.emplace_back("Stockade-Max-Body", std::to_string(MaxBody(*call.tenant)));
  reply.take_over = [&site = call.site, &tenant = *call.tenant](Stream& stream) {
    return Serve(site, tenant, stream);
  };
  co_return reply;
}

constexpr auto kRoutes =
    std::to_array<Route>({{"GET", "/v1/session", Upgrade, Access::kTenant, Body::kRaw}});

}  // namespace

Dialect NativeSession() { return {kRoutes}; }

}  // namespace stockade::server
