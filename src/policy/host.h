// Destinations, and the patterns that a policy matches them with. Failures are kInvalid, and are
// safe to show.
#ifndef STOCKADE_POLICY_HOST_H_
#define STOCKADE_POLICY_HOST_H_

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/result.h"
#include "policy/address.h"

namespace stockade {

constexpr uint16_t kHttpPort = 80;
constexpr uint16_t kHttpsPort = 443;

// A DNS name, in lower case and without its last dot, or an address.
class Host {
 public:
  // IPv6 may stand in brackets. Refuses what only some resolvers take for an address, such as
  // "127.1", "0x7f000001" and "010.0.0.1".
  static Result<Host> Parse(std::string_view text);

  Host() = default;  // Matches nothing.
  explicit Host(const IpAddress& address) : text_(address.ToString()), address_(address) {}

  const std::string& text() const { return text_; }  // Without brackets.
  const std::optional<IpAddress>& address() const { return address_; }
  std::string InUrl() const;  // IPv6 in brackets.

  bool operator==(const Host&) const = default;

 private:
  std::string text_;
  std::optional<IpAddress> address_;
};

// "localhost", 127.0.0.1 or ::1.
bool IsLocalhost(const Host& host);

// From 1 to 65535, in decimal.
Result<uint16_t> ParsePort(std::string_view text);

struct Endpoint {
  // "HOST:PORT", or "HOST" if there is a default.
  static Result<Endpoint> Parse(std::string_view authority, uint16_t default_port = 0);

  static Endpoint Localhost(uint16_t port);  // By that name.

  std::string ToString() const;  // "example.com:443", "[::1]:80"
  bool operator==(const Endpoint&) const = default;

  Host host;
  uint16_t port = 0;
};

// A name, "*.NAME", "*", an address or a range, with or without ":PORT", ":FIRST-LAST" or ":*".
class HostPattern {
 public:
  static Result<HostPattern> Parse(std::string_view text);

  HostPattern() = default;  // Matches nothing.
  explicit HostPattern(const Endpoint& endpoint);

  bool MatchesHost(const Host& host) const;
  // Without a port, a pattern grants 80 and 443, and restricts every port.
  bool Grants(const Endpoint& endpoint) const;
  bool Restricts(const Endpoint& endpoint) const;
  // Whether it has all of the other's hosts, and grants at least one of its ports.
  bool Covers(const HostPattern& other) const;

  bool has_port() const { return first_port_ != 0; }
  uint16_t first_port() const { return first_port_; }
  uint16_t last_port() const { return last_port_; }
  bool is_wildcard() const { return wildcard_; }
  const std::optional<IpRange>& range() const { return range_; }
  std::string ToString() const;

  bool operator==(const HostPattern&) const = default;

 private:
  Status ParseHosts(std::string_view text);
  Status ParsePorts(std::string_view text);

  std::string name_;  // Of a wildcard, what follows the star.
  bool wildcard_ = false;
  std::optional<IpRange> range_;
  uint16_t first_port_ = 0;
  uint16_t last_port_ = 0;
};

}  // namespace stockade

#endif  // STOCKADE_POLICY_HOST_H_
