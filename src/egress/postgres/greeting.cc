#include "egress/postgres/greeting.h"

#include "base/text.h"
#include "egress/postgres/message.h"
#include "egress/postgres/settings.h"

namespace stockade::postgres {
namespace {

constexpr size_t kMaxGreeting = 10'000;  // The server's own limit.
constexpr int kMaxAttempts = 3;          // GSSAPI, TLS, and then plain text.

// The policy decides these, and the server tells the client of the encoding.
bool IsIgnored(std::string_view name, std::string_view value) {
  return name == "user" || name == "database" || name == "client_encoding" ||
         (name == "options" && Trim(value).empty()) || ChangesNothing(name, value);
}

Task<Result<Greeting>> ReadParameters(BufferedStream& guest, uint32_t version,
                                      std::string_view rest) {
  Greeting greeting;
  std::string extensions;
  size_t extension_count = 0;
  while (rest.size() != 1 || rest.front() != '\0') {
    const auto written = TakeText(rest);
    const auto value = TakeText(rest);
    if (!written || !value || written->empty()) {
      co_return Malformed("the start-up message is not valid");
    }
    const std::string name = ToLower(*written);
    if (name.starts_with("_pq_.")) {
      extensions += Terminated(*written);
      ++extension_count;
    } else if (IsHarmlessSetting(name)) {
      greeting.settings += Terminated(name) + Terminated(*value);
    } else if (!IsIgnored(name, *value)) {
      greeting.forbidden = Abbreviate(RepairUtf8(name), 64);
    }
  }
  if (version != kVersion3 || extension_count > 0) {
    const std::string offer = Frame('v', Int32(kVersion3) + Int32(extension_count) + extensions);
    STOCKADE_CO_CHECK(co_await guest.Write(offer));
  }
  co_return greeting;
}

}  // namespace

Task<Result<Greeting>> ReadGreeting(BufferedStream& guest) {
  for (int attempt = 0; attempt < kMaxAttempts; ++attempt) {
    STOCKADE_CO_TRY(const std::string head, co_await guest.ReadExactly(8));
    std::string_view fields = head;
    const size_t length = TakeInt32(fields).value_or(0);
    const uint32_t code = TakeInt32(fields).value_or(0);
    if (length < head.size() || length > kMaxGreeting) break;
    STOCKADE_CO_TRY(const std::string body, co_await guest.ReadExactly(length - head.size()));
    if (code >> 16 == 3) co_return co_await ReadParameters(guest, code, body);
    if (code == kCancelRequest && !body.empty()) co_return Greeting{.cancel_key = body};
    if ((code != kTlsRequest && code != kGssRequest) || !body.empty()) break;
    STOCKADE_CO_CHECK(co_await guest.Write("N"));
  }
  co_return Malformed("this is not version 3 of PostgreSQL's protocol");
}

}  // namespace stockade::postgres
