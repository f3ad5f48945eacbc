#include "server/e2b/connect.h"

#include <array>
#include <utility>

namespace stockade::server::e2b {
namespace {

constexpr size_t kEnvelopeHead = 5;

std::string Wrap(char flags, const Json& message) {
  const std::string text = message.Dump();
  std::string bytes(1, flags);
  for (const unsigned shift : {24, 16, 8, 0}) bytes += static_cast<char>(text.size() >> shift);
  return bytes + text;
}

Json ErrorOf(const Failure& why) {
  using enum ErrorCode;
  constexpr auto kCodes =
      std::to_array<std::pair<ErrorCode, const char*>>({{kInvalid, "invalid_argument"},
                                                        {kUnauthorized, "unauthenticated"},
                                                        {kDenied, "permission_denied"},
                                                        {kNotFound, "not_found"},
                                                        {kExists, "already_exists"},
                                                        {kBusy, "resource_exhausted"},
                                                        {kTooLarge, "invalid_argument"},
                                                        {kTimeout, "deadline_exceeded"},
                                                        {kClosed, "unavailable"},
                                                        {kStopping, "unavailable"},
                                                        {kUnsupported, "unimplemented"},
                                                        {kTierUnavailable, "unimplemented"}});
  const char* code = "internal";
  for (const auto& [known, name] : kCodes) {
    if (known == why.code) code = name;
  }
  return Json::Object{{"code", code}, {"message", why.message}};
}

}  // namespace

std::string Envelope(const Json& message) { return Wrap(0, message); }

std::string LastEnvelope(const Status& outcome) {
  return Wrap(2,
              outcome.ok() ? Json::Object() : Json::Object{{"error", ErrorOf(outcome.failure())}});
}

Task<Result<Json>> ReadEnveloped(const Call& call) {
  STOCKADE_CO_TRY(const std::string body, co_await call.ReadJsonText());
  if (call.exchange.Header("content-type") != kStreamType || body.size() < kEnvelopeHead ||
      body[0] != 0) {
    co_return Failure{ErrorCode::kInvalid,
                      "expected one uncompressed message of application/connect+json"};
  }
  co_return Json::Parse(std::string_view(body).substr(kEnvelopeHead));
}

Reply ConnectRefusal(const http::Exchange& exchange, const Failure& why) {
  if (exchange.Header("content-type") == kStreamType)
    return {200, std::string(kStreamType), LastEnvelope(why)};
  return JsonReply(ErrorOf(why), http::StatusFor(why.code));
}

}  // namespace stockade::server::e2b
