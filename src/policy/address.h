// IP addresses, and which of them lead into the host's own network.
#ifndef STOCKADE_POLICY_ADDRESS_H_
#define STOCKADE_POLICY_ADDRESS_H_

#include <array>
#include <compare>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace stockade {

// An IPv4-mapped IPv6 address is the IPv4 address that it maps: there is one form to judge.
class IpAddress {
 public:
  // Four decimal numbers without leading zeros, or IPv6 without brackets and zone.
  static std::optional<IpAddress> Parse(std::string_view text);
  // Of 4 or 16 bytes, in network order.
  static std::optional<IpAddress> FromBytes(std::span<const uint8_t> bytes);

  bool is_v4() const;
  std::span<const uint8_t> bytes() const;  // 4 or 16 of them.
  std::string ToString() const;

  auto operator<=>(const IpAddress&) const = default;

 private:
  friend class IpRange;
  std::array<uint8_t, 16> bytes_{};
};

class IpRange {
 public:
  // The addresses that share the first `bits` of `address`, counted in its own family.
  IpRange(const IpAddress& address, unsigned bits);

  // An IPv6 range holds no IPv4 address.
  bool Contains(const IpAddress& address) const;
  bool Contains(const IpRange& other) const;
  bool IsSingle() const { return bits_ == first_.bytes().size() * 8; }
  const IpAddress& first() const { return first_; }
  unsigned bits() const { return bits_; }

  bool operator==(const IpRange&) const = default;

 private:
  IpAddress first_;
  unsigned bits_;
};

// All but kPublic are internal.
enum class AddressClass : uint8_t {
  kReserved,
  kUnspecified,
  kLoopback,
  kPrivate,
  kCarrierNat,
  kLinkLocal,
  kMetadata,
  kMulticast,
  kTranslated,  // NAT64, 6to4 and Teredo, which can hold any IPv4 address.
  kOwn,
  kPublic,
};

// `own` are the addresses of the host's interfaces.
AddressClass Classify(const IpAddress& address, std::span<const IpAddress> own = {});
// The class of the narrowest block that holds the whole range, or else kPublic.
AddressClass Classify(const IpRange& range);

// Words that can follow "is": "a loopback address".
std::string_view Describe(AddressClass kind);

}  // namespace stockade

#endif  // STOCKADE_POLICY_ADDRESS_H_
