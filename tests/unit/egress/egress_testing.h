// An Egress between a guest in memory and a server on loopback, both played by the test. Names are
// looked up in a table, and whatever is dialled leads to that server.
#ifndef STOCKADE_TESTS_UNIT_EGRESS_EGRESS_TESTING_H_
#define STOCKADE_TESTS_UNIT_EGRESS_EGRESS_TESTING_H_

#include <gmock/gmock.h>

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/fd.h"
#include "base/text.h"
#include "egress/authority.h"
#include "egress/buffered_stream.h"
#include "egress/egress.h"
#include "egress/network.h"
#include "egress/stream_testing.h"
#include "gate/gate.h"
#include "policy/parsing.h"

namespace stockade {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::EndsWith;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;
using ::testing::StartsWith;

constexpr std::string_view kSecret = "canary-4711";
constexpr std::string_view kOk = "HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok";
constexpr std::string_view kAllowApi = "allow = ['api.test', 'api.test:25']\n";
constexpr std::string_view kSecretRule =
    "[[network.rules]]\nhost = 'api.test'\nheaders = { X-Key = 'k ${secret:TOKEN}' }\n";

// One end of a connection. Each call runs the loop until it is done.
class Peer {
 public:
  Peer(EventLoop& loop, std::unique_ptr<Stream> stream)
      : loop_(loop), stream_(std::make_unique<BufferedStream>(std::move(stream))) {}

  Peer& Say(std::string_view bytes);
  void Finish();
  void Close() { stream_.reset(); }

  std::string Hear(size_t size);
  // Up to and with `end`. If that never comes, what did, and "[WHY]".
  std::string HearUntil(std::string_view end);
  std::string HearHead() { return HearUntil("\r\n\r\n"); }
  std::string HearAll();

  // The handshake goes on in the background. Secured waits for it, and gives its failure or "".
  Peer& StartTls(TlsContext trust, std::string host);
  std::string Secured();
  std::string ServeTls(TlsContext identity);

 private:
  EventLoop& loop_;
  std::unique_ptr<BufferedStream> stream_;
  std::optional<Task<Result<std::unique_ptr<Stream>>>> handshake_;
};

class EgressTest : public ::testing::Test {
 protected:
  EgressTest();
  ~EgressTest() override;

  // `network` is the text after "[network]". The company's authority is trusted.
  void Start(std::string_view network);

  Peer Proxy();
  Peer Direct(std::string host, uint16_t port);
  // Through the proxy, after its 200.
  Peer Connect(std::string_view target);
  // To api.test, with TLS ended by the Egress.
  Peer ConnectInside();
  Peer Accept();
  Peer AcceptTls(std::string_view name = "api.test");
  Task<Egress::Parcel> StartFetch(std::string head, std::string body = "");
  Egress::Parcel Fetched(Task<Egress::Parcel>& fetch);

  TlsContext CompanyTrust() { return Must(TrustOnly(Must(company.Pem()))); }
  TlsContext Identity(std::string_view name) {
    return Must(company.IdentityOf(Must(Host::Parse(name))));
  }
  std::string Log() const { return recorder.Latest(); }

  EventLoop loop;
  Clock clock;
  Authority company;
  EgressLimits limits;
  size_t piece = Stream::kMaxRead;  // The most that the Egress reads from a guest at once.

  std::map<std::string, std::vector<std::string>> names = {{"api.test", {"93.184.216.1"}}};
  std::set<std::string> refusing;
  std::set<std::string> silent;
  std::vector<std::string> lookups;
  std::vector<std::string> dials;
  std::vector<std::string> denials;  // Their rules.

  Recorder recorder{Must(AuditLog::Open("")), "box", clock};
  std::unique_ptr<Gate> gate;
  std::unique_ptr<Network> network;
  std::unique_ptr<Egress> egress;

 private:
  class TableResolver;
  class LoopbackDialer;

  Fd listener_;
  uint16_t port_ = 0;
  Fd authority_file_;
  TaskSet serving_{loop};
};

inline std::string Get(std::string_view target, std::string_view more = "") {
  return Concat("GET ", target, " HTTP/1.1\r\nHost: api.test\r\n", more, "\r\n");
}

inline std::string Post(std::string_view more) {
  return Concat("POST http://api.test/ HTTP/1.1\r\nHost: api.test\r\n", more);
}

inline auto IsRefusal(int status, std::string_view kind, const std::string& words) {
  return AllOf(StartsWith(Concat("HTTP/1.1 ", status, " Stockade: ")),
               HasSubstr(Concat("\r\nX-Stockade-Error: ", kind, "\r\n")), HasSubstr(words),
               EndsWith("\n"));
}

// A real ClientHello, in one record. An address as `host` leaves the server name out.
std::string HelloFor(const std::string& host);

std::string Gzip(std::string bytes);

}  // namespace stockade

#endif  // STOCKADE_TESTS_UNIT_EGRESS_EGRESS_TESTING_H_
