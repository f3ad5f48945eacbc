#include "policy/address.h"

#include <arpa/inet.h>

#include <algorithm>
#include <vector>

namespace stockade {
namespace {

constexpr std::array<uint8_t, 12> kMappedPrefix = {0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xff, 0xff};

struct Block {
  std::string_view first;
  unsigned bits;
  AddressClass kind;
};

// The blocks set aside for documentation are public: they lead nowhere.
constexpr auto kBlocks = std::to_array<Block>({
    {"0.0.0.0", 8, AddressClass::kUnspecified},
    {"10.0.0.0", 8, AddressClass::kPrivate},
    {"100.64.0.0", 10, AddressClass::kCarrierNat},
    {"100.100.100.200", 32, AddressClass::kMetadata},
    {"127.0.0.0", 8, AddressClass::kLoopback},
    {"168.63.129.16", 32, AddressClass::kMetadata},
    {"169.254.0.0", 16, AddressClass::kLinkLocal},
    {"169.254.169.254", 32, AddressClass::kMetadata},
    {"172.16.0.0", 12, AddressClass::kPrivate},
    {"192.0.0.0", 24, AddressClass::kReserved},
    {"192.88.99.0", 24, AddressClass::kTranslated},
    {"192.168.0.0", 16, AddressClass::kPrivate},
    {"198.18.0.0", 15, AddressClass::kReserved},
    {"224.0.0.0", 4, AddressClass::kMulticast},
    {"240.0.0.0", 4, AddressClass::kReserved},
    // These three are all that lies outside 2000::/3.
    {"::", 3, AddressClass::kReserved},
    {"4000::", 2, AddressClass::kReserved},
    {"8000::", 1, AddressClass::kReserved},
    {"::", 128, AddressClass::kUnspecified},
    {"::1", 128, AddressClass::kLoopback},
    {"64:ff9b::", 96, AddressClass::kTranslated},
    {"64:ff9b:1::", 48, AddressClass::kTranslated},
    {"2001::", 32, AddressClass::kTranslated},
    {"2002::", 16, AddressClass::kTranslated},
    {"fc00::", 7, AddressClass::kPrivate},
    {"fd00:ec2::", 32, AddressClass::kMetadata},
    {"fd20:ce::254", 128, AddressClass::kMetadata},
    {"fe80::", 10, AddressClass::kLinkLocal},
    {"fec0::", 10, AddressClass::kPrivate},
    {"ff00::", 8, AddressClass::kMulticast},
});

std::vector<std::pair<IpRange, AddressClass>> NarrowestFirst() {
  std::vector<std::pair<IpRange, AddressClass>> ranges;
  ranges.reserve(kBlocks.size());
  for (const auto& [first, bits, kind] : kBlocks) {
    ranges.emplace_back(IpRange(IpAddress::Parse(first).value_or(IpAddress()), bits), kind);
  }
  std::ranges::sort(ranges, std::greater(), [](const auto& entry) { return entry.first.bits(); });
  return ranges;
}

}  // namespace

std::optional<IpAddress> IpAddress::Parse(std::string_view text) {
  if (text.size() >= INET6_ADDRSTRLEN || text.find('\0') != std::string::npos) return std::nullopt;
  const bool v6 = text.find(':') != std::string::npos;
  std::array<uint8_t, 16> bytes{};
  if (inet_pton(v6 ? AF_INET6 : AF_INET, std::string(text).c_str(), bytes.data()) != 1) {
    return std::nullopt;
  }
  return FromBytes(std::span(bytes).first(v6 ? 16 : 4));
}

std::optional<IpAddress> IpAddress::FromBytes(std::span<const uint8_t> bytes) {
  if (bytes.size() != 4 && bytes.size() != 16) return std::nullopt;
  IpAddress address;
  std::ranges::copy(kMappedPrefix, address.bytes_.begin());
  std::ranges::copy_backward(bytes, address.bytes_.end());
  return address;
}

bool IpAddress::is_v4() const {
  return std::ranges::equal(std::span(bytes_).first(kMappedPrefix.size()), kMappedPrefix);
}

std::span<const uint8_t> IpAddress::bytes() const {
  return std::span(bytes_).last(is_v4() ? 4 : 16);
}

std::string IpAddress::ToString() const {
  std::array<char, INET6_ADDRSTRLEN> text{};
  inet_ntop(is_v4() ? AF_INET : AF_INET6, bytes().data(), text.data(), text.size());
  return text.data();
}

IpRange::IpRange(const IpAddress& address, unsigned bits) : first_(address), bits_(bits) {
  for (unsigned bit = bits + (address.is_v4() ? 96 : 0); bit < 128; ++bit) {
    first_.bytes_.at(bit / 8) &= static_cast<uint8_t>(~(0x80U >> (bit % 8)));
  }
}

bool IpRange::Contains(const IpAddress& address) const {
  return address.is_v4() == first_.is_v4() && IpRange(address, bits_).first_ == first_;
}

bool IpRange::Contains(const IpRange& other) const {
  return other.bits_ >= bits_ && Contains(other.first_);
}

AddressClass Classify(const IpRange& range) {
  static const auto kRanges = NarrowestFirst();
  for (const auto& [block, kind] : kRanges) {
    if (block.Contains(range)) return kind;
  }
  return AddressClass::kPublic;
}

AddressClass Classify(const IpAddress& address, std::span<const IpAddress> own) {
  const AddressClass kind = Classify(IpRange(address, address.is_v4() ? 32 : 128));
  const bool ours = kind == AddressClass::kPublic && std::ranges::count(own, address) > 0;
  return ours ? AddressClass::kOwn : kind;
}

std::string_view Describe(AddressClass kind) {
  switch (kind) {
    case AddressClass::kUnspecified:
      return "an unspecified address";
    case AddressClass::kLoopback:
      return "a loopback address";
    case AddressClass::kPrivate:
      return "a private address";
    case AddressClass::kCarrierNat:
      return "a carrier-NAT address";
    case AddressClass::kLinkLocal:
      return "a link-local address";
    case AddressClass::kMetadata:
      return "a cloud's metadata address";
    case AddressClass::kMulticast:
      return "a multicast address";
    case AddressClass::kTranslated:
      return "a NAT64, 6to4 or Teredo address";
    case AddressClass::kOwn:
      return "one of the host's own addresses";
    case AddressClass::kPublic:
      return "a public address";
    default:
      return "a reserved address";
  }
}

}  // namespace stockade
