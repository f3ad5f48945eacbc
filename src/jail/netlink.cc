#include "jail/netlink.h"

#include <linux/netlink.h>
#include <netinet/in.h>
#include <sys/socket.h>

#include <cerrno>

namespace stockade::jail {

std::string Attribute(uint16_t type, std::string_view value) {
  std::string bytes = BytesOf(nlattr{static_cast<uint16_t>(sizeof(nlattr) + value.size()), type});
  bytes += value;
  bytes.resize(NLA_ALIGN(bytes.size()));
  return bytes;
}

std::string Nested(uint16_t type, std::string_view attributes) {
  return Attribute(type | NLA_F_NESTED, attributes);
}

std::string Text(uint16_t type, std::string_view text) {
  return Attribute(type, std::string(text) + '\0');
}

std::string BigEndian(uint16_t type, uint32_t number) {
  return Attribute(type, BytesOf(htonl(number)));
}

std::string Request(uint16_t type, uint16_t flags, std::string_view body) {
  const nlmsghdr header{.nlmsg_len = static_cast<uint32_t>(sizeof(nlmsghdr) + body.size()),
                        .nlmsg_type = type,
                        .nlmsg_flags = static_cast<uint16_t>(flags | NLM_F_REQUEST)};
  return BytesOf(header).append(body);
}

// The kernel has done all of it by the time that send returns, and answers only to refuse.
bool Ask(const Fd& socket, std::string_view requests) {
  if (send(socket.get(), requests.data(), requests.size(), 0) < 0) return false;
  struct {
    nlmsghdr header;
    int error;
  } refusal{};
  if (recv(socket.get(), &refusal, sizeof refusal, MSG_DONTWAIT) < 0) return errno == EAGAIN;
  errno = -refusal.error;
  return false;
}

}  // namespace stockade::jail
