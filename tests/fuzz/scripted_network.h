// A gate and a network with no sockets: every name has one address, where a script answers.
#ifndef STOCKADE_TESTS_FUZZ_SCRIPTED_NETWORK_H_
#define STOCKADE_TESTS_FUZZ_SCRIPTED_NETWORK_H_

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "egress/network.h"
#include "egress/stream_testing.h"
#include "fuzz/fuzzing.h"
#include "gate/gate.h"
#include "gate/network_gate.h"

namespace stockade {

class ScriptedNetwork {
 public:
  ScriptedNetwork(const Policy& policy, std::string_view script, size_t piece)
      : script_(script),
        piece_(piece),
        gate(Must(Toolset::Bind(policy, {})), recorder_, clock_, policy.network) {}

  // The guest says its piece and ends. Gives all that it hears.
  std::string Converse(std::string_view said,
                       const std::function<Task<Status>(std::unique_ptr<Stream>)>& serve) {
    auto [guest, proxy] = MakeStreamPair(loop, piece_);
    Must(RunToEnd(loop, SayAll(*guest, said)));
    TaskSet serving(loop);
    serving.Add(serve(std::move(proxy)));
    return RunToEnd(loop, ReadToEnd(*guest));
  }

  // For each connection that was made, and has ended.
  std::vector<std::string> HeardByServers() {
    std::vector<std::string> heard;
    heard.reserve(servers_.size());
    for (const auto& server : servers_) heard.push_back(RunToEnd(loop, ReadToEnd(*server)));
    return heard;
  }

  EventLoop loop;
  std::vector<std::string> lookups;

 private:
  static Task<Status> SayAll(Stream& stream, std::string_view bytes) {
    STOCKADE_CO_CHECK(co_await stream.Write(bytes));
    co_return co_await stream.Finish();
  }

  // It hangs up only after a while, so that the guest's side is read too.
  Task<Status> Answer(Stream& server) {
    STOCKADE_CO_CHECK(co_await server.Write(script_));
    for (int turn = 0; turn < 30; ++turn) co_await Yield(loop);
    co_return co_await server.Finish();
  }

  struct Ends : Resolver, Dialer {
    explicit Ends(ScriptedNetwork& whole) : owner(whole) {}

    Task<Result<Addresses>> Resolve(std::string name, const void* /*asker*/) override {
      owner.lookups.push_back(name);
      co_return Addresses{*IpAddress::Parse("93.184.216.1")};
    }
    Task<Result<std::unique_ptr<Stream>>> Dial(IpAddress /*address*/, uint16_t /*port*/) override {
      auto pair = MakeStreamPair(owner.loop, owner.piece_);
      Stream& server = *owner.servers_.emplace_back(std::move(pair.second));
      owner.answering_.Start(owner.Answer(server));
      co_return std::move(pair.first);
    }
    Result<Addresses> OwnAddresses() override { return Addresses(); }

    ScriptedNetwork& owner;
  };

  std::string_view script_;
  size_t piece_;
  std::vector<std::unique_ptr<Stream>> servers_;
  TaskSet answering_{loop};
  Clock clock_;
  Recorder recorder_{Must(AuditLog::Open("")), "box", clock_};

 public:
  Gate gate;
  Network network{loop, std::make_unique<Ends>(*this), std::make_unique<Ends>(*this)};
};

}  // namespace stockade

#endif  // STOCKADE_TESTS_FUZZ_SCRIPTED_NETWORK_H_
