// Requests to the kernel's network stack.
#ifndef STOCKADE_JAIL_NETLINK_H_
#define STOCKADE_JAIL_NETLINK_H_

#include <cstdint>
#include <string>
#include <string_view>

#include "base/fd.h"

namespace stockade::jail {

template <typename Plain>
std::string BytesOf(const Plain& value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

// Each gives one padded attribute, so that they can be joined with +.
std::string Attribute(uint16_t type, std::string_view value);
std::string Nested(uint16_t type, std::string_view attributes);
std::string Text(uint16_t type, std::string_view text);
std::string BigEndian(uint16_t type, uint32_t number);

std::string Request(uint16_t type, uint16_t flags, std::string_view body);
// Sends requests that ask for no acknowledgement. False if the kernel refused any; sets errno.
bool Ask(const Fd& socket, std::string_view requests);

}  // namespace stockade::jail

#endif  // STOCKADE_JAIL_NETLINK_H_
