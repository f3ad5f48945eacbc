// The first bytes of a tunnel, which are passed on only if they name no other server.
#include "base/text.h"
#include "egress/egress.h"
#include "egress/opening.h"
#include "fuzz/scripted_network.h"

namespace stockade {
namespace {

// Nothing for a hello that is refused, and "" for one without a name.
std::optional<std::string> NameIn(EventLoop& loop, std::string_view bytes, size_t piece) {
  auto [near, far] = MakeStreamPair(loop, piece);
  Must(RunToEnd(loop, near->Write(bytes)));
  near.reset();
  BufferedStream stream(std::move(far));
  const Result<std::optional<std::string>> name = RunToEnd(loop, PeekServerName(stream));
  Require(bytes.starts_with(stream.buffered()), "looking takes no bytes");
  return name.ok() ? std::optional(name->value_or("")) : std::nullopt;
}

}  // namespace

void Try(std::string_view input) {
  if (input.empty()) return;
  static const Policy kPolicy = Must(ParseFile("network.allow = ['api.test']"));
  ScriptedNetwork world(kPolicy, "", PieceSizeFor(input));
  {
    Egress egress(world.loop, world.network, world.gate.network());
    world.Converse(
        input, [&](auto guest) { return egress.ServeDirect("api.test", 443, std::move(guest)); });
  }
  const std::optional<std::string> name = NameIn(world.loop, input, input.size());
  Require(name == NameIn(world.loop, input, 1), "the name is the same however the bytes arrive");
  if (Recognise(input) != Opening::kTls) return;
  for (const std::string& heard : world.HeardByServers()) {
    if (!heard.starts_with(input[0])) continue;
    Require(
        name && (name->empty() || ToLower(*name) == "api.test" || ToLower(*name) == "api.test."),
        "only a hello for this server is passed on");
  }
}

}  // namespace stockade
