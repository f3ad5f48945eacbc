#include "engine/engine.h"

#include <algorithm>
#include <cctype>
#include <chrono>

#include "base/text.h"

namespace stockade::engine {
namespace {

// Each bounds a silence, from an engine that still answers pings.
constexpr Duration kCallLimit = std::chrono::minutes(2);
constexpr Duration kImageLimit = std::chrono::minutes(10);

constexpr std::string_view kNoBody = "Content-Length: 0\r\n";

Json ParseOrNull(std::string_view text) {
  Result<Json> json = Json::Parse(text);
  return json.ok() ? *std::move(json) : Json();
}

Result<Answer> ReadAnswer(Exchange& exchange) {
  STOCKADE_TRY(const int status, exchange.ReadStatus());
  STOCKADE_TRY(const std::string body, exchange.ReadRest());
  return Answer{status, ParseOrNull(body)};
}

// Reads the head of an answer whose body is a stream.
Status ExpectStream(Exchange& exchange, std::string_view what) {
  STOCKADE_TRY(const int status, exchange.ReadStatus());
  if (status == 200 || status == 101) return {};
  STOCKADE_TRY(const Answer answer, ReadAnswer(exchange));
  return answer.Refusal(what);
}

// The status comes before the work, so a failure is only one more line of progress.
Status FollowProgress(Exchange& exchange, std::string_view what) {
  STOCKADE_CHECK(ExpectStream(exchange, what));
  for (std::string lines;;) {
    STOCKADE_TRY(const std::string part, exchange.ReadSome());
    lines += part.empty() ? "\n" : part;
    for (size_t end = 0; (end = lines.find('\n')) != std::string::npos; lines.erase(0, end + 1)) {
      const Json line = ParseOrNull(std::string_view(lines).substr(0, end));
      if (const Json* detail = line.Find("errorDetail")) return Answer{500, *detail}.Refusal(what);
      if (const Json* error = line.Find("error")) {
        return Answer{500, Json::Object{{"message", *error}}}.Refusal(what);
      }
    }
    if (part.empty()) return {};
  }
}

// A name becomes part of a path, where it must not lead to another call.
Status CheckName(std::string_view name) {
  const auto plain = [](unsigned char c) {
    return std::isalnum(c) != 0 || std::string_view("._-/:@").find(c) != std::string_view::npos;
  };
  if (!name.empty() && std::isalnum(static_cast<unsigned char>(name[0])) != 0 &&
      std::ranges::all_of(name, plain) && name.find("..") == std::string_view::npos) {
    return {};
  }
  return Failure{ErrorCode::kInvalid,
                 Concat('"', EscapeForTerminal(name), "\" is not the name of an image")};
}

}  // namespace

Failure Answer::Refusal(std::string_view what) const {
  const std::string number = Concat("status ", status);
  const std::string reason = Abbreviate(Trim(body["message"].StringOr(number)), 1000);
  return {ErrorCode::kTierUnavailable,
          Concat("the container engine cannot ", what, ": ", EscapeForTerminal(reason))};
}

std::string Escape(std::string_view text) {
  constexpr std::string_view kHex = "0123456789ABCDEF";
  std::string escaped;
  for (const unsigned char c : text) {
    if (std::isalnum(c) != 0) {
      escaped += static_cast<char>(c);
    } else {
      escaped += {'%', kHex[c >> 4U], kHex[c & 15U]};
    }
  }
  return escaped;
}

Result<Answer> Engine::Call(std::string_view method, std::string_view target,
                            const Json& body) const {
  const std::string text = body.is_null() ? "" : body.Dump();
  const std::string headers =
      Concat("Content-Type: application/json\r\nContent-Length: ", text.size(), "\r\n");
  STOCKADE_TRY(Exchange exchange, Exchange::Open(address_, method, target, headers, kCallLimit));
  STOCKADE_CHECK(exchange.Send(text));
  return ReadAnswer(exchange);
}

Result<Json> Engine::Require(std::string_view what, std::string_view method,
                             std::string_view target, const Json& body) const {
  STOCKADE_TRY(Answer answer, Call(method, target, body));
  if (!answer.ok()) return answer.Refusal(what);
  return std::move(answer.body);
}

Result<std::pair<Fd, std::string>> Engine::Attach(std::string_view container) const {
  // Podman would look for Ctrl-P, Ctrl-Q in the channel's bytes.
  const std::string target =
      Concat("/containers/", container, "/attach?stream=1&stdin=1&stdout=1&stderr=1&detachKeys=");
  const std::string headers = Concat(kNoBody, "Connection: Upgrade\r\nUpgrade: tcp\r\n");
  STOCKADE_TRY(Exchange exchange, Exchange::Open(address_, "POST", target, headers, kCallLimit));
  STOCKADE_CHECK(ExpectStream(exchange, "attach to the container"));
  return std::move(exchange).Hijack();
}

Status Engine::Pull(std::string_view name) const {
  STOCKADE_CHECK(CheckName(name));
  // Given no tag, Docker would pull them all.
  const bool tagged = name.find(':', name.rfind('/') + 1) != std::string_view::npos;
  const std::string target =
      Concat("/images/create?fromImage=", Escape(name), tagged ? "" : "&tag=latest");
  STOCKADE_TRY(Exchange exchange, Exchange::Open(address_, "POST", target, kNoBody, kImageLimit));
  return FollowProgress(exchange, Concat("pull ", name));
}

Result<std::optional<Json>> Engine::InspectImage(std::string_view name) const {
  STOCKADE_CHECK(CheckName(name));
  STOCKADE_TRY(Answer answer, Call("GET", Concat("/images/", name, "/json")));
  if (answer.status == 404) return std::optional<Json>();
  if (!answer.ok()) return answer.Refusal(Concat("inspect ", name));
  return std::optional<Json>(std::move(answer.body));
}

Status Engine::Save(std::string_view name, int fd) const {
  STOCKADE_CHECK(CheckName(name));
  STOCKADE_TRY(Exchange exchange,
               Exchange::Open(address_, "GET", Concat("/images/", name, "/get"), "", kImageLimit));
  STOCKADE_CHECK(ExpectStream(exchange, Concat("save ", name)));
  for (;;) {
    STOCKADE_TRY(const std::string part, exchange.ReadSome());
    if (part.empty()) return {};
    STOCKADE_CHECK(WriteAll(fd, part));
  }
}

Status Engine::Import(std::string_view name, std::string_view change,
                      const std::function<Status(const Sink&)>& write) const {
  const std::string target =
      Concat("/images/create?fromSrc=-&repo=", Escape(name), "&changes=", Escape(change));
  constexpr std::string_view kHeaders =
      "Content-Type: application/x-tar\r\nTransfer-Encoding: chunked\r\n";
  STOCKADE_TRY(Exchange exchange, Exchange::Open(address_, "POST", target, kHeaders, kImageLimit));
  bool hung_up = false;
  const auto send = [&](std::string_view bytes) {
    const Status sent = exchange.SendChunk(bytes);
    hung_up = !sent.ok();
    return sent;
  };
  Status written =
      write([&](std::string_view bytes) { return bytes.empty() ? Status() : send(bytes); });
  if (written.ok()) written = send("");
  // An engine that gives up early, as on a full disk, says why before it hangs up.
  if (written.ok() || hung_up) STOCKADE_CHECK(FollowProgress(exchange, "import an image"));
  return written;
}

}  // namespace stockade::engine
