#include "server/doorman.h"

#include <algorithm>

#include "base/text.h"
#include "gate/sha256.h"

namespace stockade::server {

void Doorman::AddKey(std::string_view key, Tenant* tenant) {
  Holder& holder = holders_[Sha256(key)];
  if (tenant != nullptr) holder.tenant = tenant;
  if (tenant == nullptr) holder.is_operator = true;
}

Status Doorman::CheckSite(const http::Exchange& exchange) const {
  const auto is_listed = [this](const Host& host) { return std::ranges::count(names_, host) > 0; };
  const std::string_view authority = exchange.Header("host");
  const Result<Endpoint> asked = Endpoint::Parse(authority, kHttpPort);
  if (!asked.ok() ||
      !(asked->host.address() || IsLocalhost(asked->host) || is_listed(asked->host))) {
    return Failure{ErrorCode::kDenied,
                   Concat("this server does not go by the name ", Quoted(authority),
                          "; its operator can add it with --host")};
  }
  for (const std::string_view origin : exchange.head().Values("origin")) {
    const Result<HttpUrl> page = HttpUrl::Parse(origin);
    if (page.ok() && (page->Authority() == ToLower(authority) || is_listed(page->endpoint.host)))
      continue;
    return Failure{ErrorCode::kDenied,
                   Concat("pages from ", Quoted(origin), " may not use this server")};
  }
  return {};
}

Status Doorman::Identify(Call& call, std::string_view key_in_path) const {
  constexpr std::string_view kBearer = "bearer ";
  const std::string_view authorization = call.exchange.Header("authorization");
  std::string_view key = key_in_path.empty() ? call.exchange.Header("x-api-key") : key_in_path;
  if (key.empty() && ToLower(authorization).starts_with(kBearer)) {
    key = Trim(authorization.substr(kBearer.size()));
  }
  if (key.empty()) {
    return Failure{
        ErrorCode::kUnauthorized,
        "this server wants a key: send \"Authorization: Bearer KEY\" or \"X-API-Key: KEY\", "
        "or start the path with /key/KEY"};
  }
  const auto found = holders_.find(Sha256(key));
  if (found == holders_.end())
    return Failure{ErrorCode::kUnauthorized, "this server has no such key"};
  call.tenant = found->second.tenant;
  call.is_operator = found->second.is_operator;
  return {};
}

Status CheckAccess(const Call& call, Access access) {
  if (access == Access::kTenant && call.tenant == nullptr) {
    return Failure{ErrorCode::kDenied, "the operator's key runs no code: use a tenant's"};
  }
  if (access == Access::kOperator && !call.is_operator) {
    return Failure{ErrorCode::kDenied, "this takes the operator's key"};
  }
  return {};
}

}  // namespace stockade::server
