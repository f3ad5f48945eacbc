#include "server/e2b/box.h"

#include "base/text.h"
#include "serve/request_fields.h"

namespace stockade::server::e2b {

std::shared_ptr<Lease> FindBox(Site& site, const Tenant* tenant, std::string_view id) {
  const std::shared_ptr<Lease> lease = site.leases.Find(tenant, id);
  return lease ? site.leases.FindKept(lease->tenant(), kProtocol, id) : nullptr;
}

Result<GuestPath> ReadPath(std::string_view path) {
  for (const std::string_view home : {kE2bHome, std::string_view("~")}) {
    if (path.starts_with(home) && (path.size() == home.size() || path[home.size()] == '/')) {
      return ReadGuestPath(Concat('.', path.substr(home.size())));
    }
  }
  return ReadGuestPath(path);
}

Failure Unsupported(std::string_view what) {
  return {ErrorCode::kUnsupported, Concat("Stockade does not support ", what)};
}

Reply Refusal(const Failure& why) {
  const int status = http::StatusFor(why.code);
  return JsonReply(Json::Object{{"code", status}, {"message", why.message}}, status);
}

}  // namespace stockade::server::e2b
