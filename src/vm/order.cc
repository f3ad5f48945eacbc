#include "vm/order.h"

#include "base/json.h"

namespace stockade::vm {

Result<Order> Order::Parse(std::string_view text) {
  STOCKADE_TRY(const Json json, Json::Parse(text));
  return Order{.emulate = json["emulate"].IsTrue(),
               .cpus = json["cpus"].IntegerOr(1),
               .copies = static_cast<uint64_t>(json["copies"].IntegerOr(0)),
               .image = std::string(json["image"].StringOr("")),
               .terminal = std::string(json["terminal"].StringOr(""))};
}

std::string Order::Dump() const {
  return Json(Json::Object{{"emulate", emulate},
                           {"cpus", cpus},
                           {"copies", copies},
                           {"image", image},
                           {"terminal", terminal}})
      .Dump();
}

}  // namespace stockade::vm
