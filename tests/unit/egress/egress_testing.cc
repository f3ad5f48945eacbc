#include "egress/egress_testing.h"

#include <netinet/in.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <zlib.h>

#include "egress/exchange.h"
#include "egress/socket_stream.h"
#include "policy/surroundings.h"

namespace stockade {
namespace {

constexpr Duration kPatience = std::chrono::seconds(20);

template <typename T>
Result<T> Soon(EventLoop& loop, Task<Result<T>> task) {
  return Await(loop, Within(loop, kPatience, "the test", std::move(task)));
}

// The loop is stopped at intervals, since a task that is already started cannot be awaited.
template <typename T>
T Outcome(EventLoop& loop, Task<T>& task) {
  const Instant deadline = Clock().Now() + kPatience;
  Timer timer(loop);
  while (!task.done()) {
    if (Clock().Now() > deadline) throw std::runtime_error("the test timed out");
    timer.Set(std::chrono::milliseconds(1), [&loop] { loop.Stop(); });
    loop.Run();
  }
  return std::move(task.value());
}

Task<Result<Fd>> AcceptOne(EventLoop& loop, int listener) {
  Watch watch(loop, listener);
  while (true) {
    Fd socket(accept4(listener, nullptr, nullptr, SOCK_CLOEXEC));
    if (socket.valid()) co_return socket;
    co_await Readable(watch);
  }
}

class TestSurroundings : public Surroundings {
  std::optional<std::string> Variable(const std::string& name) const override {
    return name == "TOKEN" ? std::optional<std::string>(kSecret) : std::nullopt;
  }
  Result<std::string> Read(const std::string& path) const override { return ReadFile(path, 9999); }
};

}  // namespace

Peer& Peer::Say(std::string_view bytes) {
  Must(Soon(loop_, stream_->Write(bytes)));
  return *this;
}

void Peer::Finish() { Must(Soon(loop_, stream_->Finish())); }

std::string Peer::Hear(size_t size) { return Must(Soon(loop_, stream_->ReadExactly(size))); }

std::string Peer::HearUntil(std::string_view end) {
  while (stream_->buffered().find(end) == std::string_view::npos) {
    const Result<bool> more = Soon(loop_, stream_->Fill());
    if (more.ok() && *more) continue;
    return Concat(stream_->buffered(), '[', more.ok() ? "end" : more.failure().message, ']');
  }
  return stream_->Take(stream_->buffered().find(end) + end.size());
}

std::string Peer::HearAll() {
  std::string all = HearUntil("never sent");
  if (all.ends_with("[end]")) all.resize(all.rfind('['));
  return all;
}

Peer& Peer::StartTls(TlsContext trust, std::string host) {
  handshake_.emplace(ConnectTls(std::move(stream_), std::move(trust), std::move(host)));
  handshake_->Start([] {});
  return *this;
}

std::string Peer::Secured() {
  Result<std::unique_ptr<Stream>> inside = Outcome(loop_, *handshake_);
  if (!inside.ok()) return inside.failure().message;
  stream_ = std::make_unique<BufferedStream>(*std::move(inside));
  return "";
}

std::string Peer::ServeTls(TlsContext identity) {
  handshake_.emplace(AcceptTls(std::move(stream_), std::move(identity)));
  handshake_->Start([] {});
  return Secured();
}

class EgressTest::TableResolver : public Resolver {
 public:
  explicit TableResolver(EgressTest& test) : test_(test) {}

  Task<Result<Addresses>> Resolve(std::string name, const void* /*asker*/) override {
    test_.lookups.push_back(name);
    Addresses addresses;
    for (const std::string& text : test_.names[name]) addresses.push_back(*IpAddress::Parse(text));
    co_return addresses;
  }

 private:
  EgressTest& test_;
};

class EgressTest::LoopbackDialer : public Dialer {
 public:
  explicit LoopbackDialer(EgressTest& test) : test_(test), real_(MakeDialer(test.loop)) {}

  Task<Result<std::unique_ptr<Stream>>> Dial(IpAddress address, uint16_t port) override {
    const std::string text = address.ToString();
    test_.dials.push_back(Concat(text, ':', port));
    if (test_.silent.contains(text)) (void)co_await Forever();
    if (test_.refusing.contains(text)) co_return Failure{ErrorCode::kNetwork, "nobody listens"};
    co_return co_await real_->Dial(*IpAddress::Parse("127.0.0.1"), test_.port_);
  }
  Result<Addresses> OwnAddresses() override {
    return Addresses{*IpAddress::Parse("93.184.216.99")};
  }

 private:
  EgressTest& test_;
  std::unique_ptr<Dialer> real_;
};

EgressTest::EgressTest()
    : listener_(socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0)),
      authority_file_(memfd_create("company.pem", MFD_CLOEXEC)) {
  sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  socklen_t size = sizeof address;
  auto* generic = reinterpret_cast<sockaddr*>(&address);
  EXPECT_EQ(bind(listener_.get(), generic, size), 0);
  EXPECT_EQ(listen(listener_.get(), 64), 0);
  EXPECT_EQ(getsockname(listener_.get(), generic, &size), 0);
  port_ = ntohs(address.sin_port);
  Must(WriteAll(authority_file_.get(), "A NOTE FOR NO GUEST\n" + Must(company.Pem())));
}

EgressTest::~EgressTest() = default;

void EgressTest::Start(std::string_view text) {
  const std::string data = Concat("[network]\ncertificate_authority = '/proc/self/fd/",
                                  authority_file_.get(), "'\n", text);
  const Policy policy =
      Must(Policy::Parse({.directory = "/", .path = "p.toml", .data = data}, TestSurroundings()));
  gate = std::make_unique<Gate>(Must(Toolset::Bind(policy, Value("[]"))), recorder, clock,
                                policy.network);
  gate->network().Listen({.denied = [this](const Denial& one) { denials.push_back(one.rule); }});
  network = std::make_unique<Network>(loop, std::make_unique<TableResolver>(*this),
                                      std::make_unique<LoopbackDialer>(*this));
  egress = std::make_unique<Egress>(loop, *network, gate->network(), limits);
}

Peer EgressTest::Proxy() {
  auto [near, far] = MakeStreamPair(loop, piece);
  serving_.Add(egress->ServeProxy(std::move(far)));
  return {loop, std::move(near)};
}

Peer EgressTest::Direct(std::string host, uint16_t port) {
  auto [near, far] = MakeStreamPair(loop, piece);
  serving_.Add(egress->ServeDirect(std::move(host), port, std::move(far)));
  return {loop, std::move(near)};
}

Peer EgressTest::Connect(std::string_view target) {
  Peer guest = Proxy();
  guest.Say(Concat("CONNECT ", target, " HTTP/1.1\r\nHost: ", target, "\r\n\r\n"));
  EXPECT_THAT(guest.HearHead(), StartsWith("HTTP/1.1 200 "));
  return guest;
}

Peer EgressTest::ConnectInside() {
  Peer guest = Connect("api.test:443");
  EXPECT_EQ(guest.StartTls(Must(TrustOnly(Must(egress->Authorities()))), "api.test").Secured(), "");
  return guest;
}

Peer EgressTest::Accept() {
  return {loop, MakeSocketStream(loop, Must(Soon(loop, AcceptOne(loop, listener_.get()))))};
}

Peer EgressTest::AcceptTls(std::string_view name) {
  Peer server = Accept();
  EXPECT_EQ(server.ServeTls(Identity(name)), "");
  return server;
}

Task<Egress::Parcel> EgressTest::StartFetch(std::string head, std::string body) {
  Task<Egress::Parcel> fetch = egress->Fetch({std::move(head), std::move(body)});
  fetch.Start([] {});
  return fetch;
}

Egress::Parcel EgressTest::Fetched(Task<Egress::Parcel>& fetch) { return Outcome(loop, fetch); }

std::string HelloFor(const std::string& host) {
  EventLoop loop;
  auto [near, far] = MakeStreamPair(loop);
  Peer client(loop, std::move(near));
  client.StartTls(Must(TrustOnly("")), host);
  return Must(Await(loop, far->Read()));
}

std::string Gzip(std::string bytes) {
  z_stream stream{};
  deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, MAX_WBITS + 16, 8, Z_DEFAULT_STRATEGY);
  std::string packed(deflateBound(&stream, bytes.size()), '\0');
  stream.next_in = reinterpret_cast<Bytef*>(bytes.data());
  stream.avail_in = bytes.size();
  stream.next_out = reinterpret_cast<Bytef*>(packed.data());
  stream.avail_out = packed.size();
  EXPECT_EQ(deflate(&stream, Z_FINISH), Z_STREAM_END);
  packed.resize(stream.total_out);
  deflateEnd(&stream);
  return packed;
}

}  // namespace stockade
