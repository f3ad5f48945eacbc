// What a guest says to the proxy, what the server answers, and the head of a fetch.
#include "egress/egress.h"
#include "egress/http_reader.h"
#include "fuzz/scripted_network.h"
#include "http/exchange.h"
#include "http/multipart.h"
#include "policy/made_up_host.h"

namespace stockade {
namespace {

constexpr std::string_view kPolicy = R"([[network.rules]]
host = "api.test:80"
methods = ["GET", "HEAD", "POST"]
paths = ["/open/**"]
headers = { X-Key = "${secret:TOKEN}" })";

// Reads a connection as the server would. A request that was smuggled in would show here.
Task<Status> CheckRequests(BufferedStream& stream) {
  HttpReader reader(stream);
  while (true) {
    STOCKADE_CO_TRY(const HttpHead head, co_await reader.ReadRequest());
    Require(head.method == "GET" || head.method == "HEAD" || head.method == "POST",
            "the server hears only the rule's methods");
    const std::string path = head.target.substr(0, head.target.find('?')) + '/';
    Require(path.starts_with("/open/") && !Contains(path, "/../"),
            "the server hears only the rule's paths");
    Require(head.Values("x-key") == std::vector<std::string_view>{"canary-token"},
            "the rule's header replaces the guest's");
    if (!head.Values("upgrade").empty()) co_return Status();
    while (!reader.at_boundary()) STOCKADE_CO_CHECK(co_await reader.ReadBody());
  }
}

}  // namespace

void Try(std::string_view input) {
  const auto [said, answer, fetch] = PartsOf<3>(input);
  static const Policy kParsed = Must(MadeUpHost().Parse(std::string(kPolicy)));
  ScriptedNetwork world(kParsed, answer, PieceSizeFor(input));
  std::string heard;
  {
    Egress egress(world.loop, world.network, world.gate.network(), {.fetch_body = 1 << 20});
    heard = world.Converse(said, [&](auto guest) { return egress.ServeProxy(std::move(guest)); });
    const Egress::Parcel reply = RunToEnd(world.loop, egress.Fetch({std::string(fetch), "body"}));
    Require(Json::Check(reply.head).ok(), "a fetch is answered in JSON");
    heard += reply.head + '\n' + reply.body;
  }
  Require(!Contains(heard, "canary-token") || Contains(said, "ary") || Contains(fetch, "ary"),
          "the guest never hears the secret");
  for (const std::string& name : world.lookups) Require(name == "api.test", "no other lookup");
  for (const std::string& bytes : world.HeardByServers()) {
    auto [near, far] = MakeStreamPair(world.loop);
    Must(RunToEnd(world.loop, near->Write(bytes)));
    near.reset();
    BufferedStream stream(std::move(far));
    (void)RunToEnd(world.loop, CheckRequests(stream));
  }

  // What only the server's side reads.
  (void)http::ParseForm(fetch, said);
  http::FindInQuery(fetch, "a");
}

}  // namespace stockade
