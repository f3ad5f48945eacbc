#include "tiers/docker/keeper/order.h"

#include <utility>

#include "base/json.h"

namespace stockade::docker {

std::string Order::Dump() const {
  Json::Array list;
  for (const auto& [store, guest, write, size, names] : volumes) {
    list.emplace_back(Json::Object{
        {"store", store}, {"guest", guest}, {"write", write}, {"size", size}, {"names", names}});
  }
  return Json(Json::Object{{"socket", socket},
                           {"runtime", runtime},
                           {"stamp", stamp},
                           {"cache", cache},
                           {"cpus_stated", cpus_stated},
                           {"volumes", std::move(list)},
                           {"mount_points", Json::Array(mount_points.begin(), mount_points.end())}})
      .Dump();
}

Result<Order> Order::Parse(std::string_view text) {
  STOCKADE_TRY(const Json json, Json::Parse(text));
  const auto text_of = [](const Json& value) { return std::string(value.StringOr("")); };
  const Json::Array* list = json["volumes"].array();
  const Json::Array* points = json["mount_points"].array();
  if (list == nullptr || points == nullptr) {
    return Failure{ErrorCode::kInternal, "the order cannot be read: install Stockade again"};
  }
  Order order{text_of(json["socket"]), text_of(json["runtime"]), text_of(json["stamp"]),
              text_of(json["cache"]), json["cpus_stated"].IsTrue()};
  for (const Json& volume : *list) {
    order.volumes.push_back({text_of(volume["store"]), text_of(volume["guest"]),
                             volume["write"].IsTrue(),
                             static_cast<uint64_t>(volume["size"].IntegerOr(0)),
                             static_cast<uint64_t>(volume["names"].IntegerOr(0))});
  }
  for (const Json& point : *points) order.mount_points.push_back(text_of(point));
  return order;
}

}  // namespace stockade::docker
