// The native API's files.

#include <array>
#include <utility>

#include "serve/guest_files.h"
#include "serve/request_fields.h"
#include "server/native/native.h"
#include "server/transfer.h"

namespace stockade::server {
namespace {

struct Place {
  Sandbox* sandbox = nullptr;
  GuestPath path;
};

Result<Place> FindPlace(Call& call, std::optional<std::string> usual = std::nullopt) {
  STOCKADE_TRY(Sandbox * sandbox, UseOwnSandbox(call));
  std::optional<std::string> given = call.exchange.Query("path");
  if (!given) given = std::move(usual);
  if (!given) return Failure{ErrorCode::kInvalid, "name the file with ?path="};
  STOCKADE_TRY(GuestPath path, ReadGuestPath(*given));
  return Place{sandbox, std::move(path)};
}

Answer Read(Call& call) {
  STOCKADE_CO_TRY(const Place place, FindPlace(call));
  co_return co_await Download(*place.sandbox, place.path);
}

Answer Write(Call& call) {
  STOCKADE_CO_TRY(const Place place, FindPlace(call));
  STOCKADE_CO_CHECK(co_await Upload(call.exchange, *place.sandbox, place.path));
  co_return Reply{204};
}

Answer Remove(Call& call) {
  STOCKADE_CO_TRY(const Place place, FindPlace(call));
  STOCKADE_CO_CHECK(co_await RemoveGuestPath(*place.sandbox, place.path));
  co_return Reply{204};
}

Answer List(Call& call) {
  STOCKADE_CO_TRY(const Place place, FindPlace(call, "."));
  STOCKADE_CO_TRY(const FileReply listed, co_await ListGuestFolder(*place.sandbox, place.path, 0));
  Json::Array entries;
  for (const FileEntry& entry : listed.entries) {
    entries.emplace_back(Json::Object{{"name", entry.name}, {"type", NameOf(entry.type)}});
  }
  co_return JsonReply(Json::Object{{"entries", std::move(entries)}, {"more", listed.more}});
}

constexpr auto kRoutes = std::to_array<Route>({
    {"GET", "/v1/sandboxes/*/files", Read},
    {"PUT", "/v1/sandboxes/*/files", Write, Access::kTenant, Body::kRaw},
    {"DELETE", "/v1/sandboxes/*/files", Remove},
    {"GET", "/v1/sandboxes/*/list", List},
});

}  // namespace

Dialect NativeFiles() { return {kRoutes}; }

}  // namespace stockade::server
