#include "policy/host.h"

#include <algorithm>
#include <array>
#include <charconv>

#include "base/text.h"

namespace stockade {
namespace {

constexpr size_t kMaxName = 253;
constexpr size_t kMaxLabel = 63;

Failure Invalid(std::string_view text, std::string_view problem) {
  return {ErrorCode::kInvalid, Concat(Quoted(text), ' ', problem)};
}

bool HasOnly(std::string_view text, std::string_view letters) {
  return text.find_first_not_of(letters) == std::string::npos;
}

std::optional<unsigned> ParseDecimal(std::string_view text, unsigned most) {
  unsigned number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  if (error != std::errc() || end != text.end() || number > most) return std::nullopt;
  return number;
}

std::string_view WithoutBrackets(std::string_view text) {
  const bool has =
      text.starts_with('[') && text.ends_with(']') && text.find(':') != std::string::npos;
  return has ? text.substr(1, text.size() - 2) : text;
}

// The colons of IPv6 without brackets are all the host's.
std::pair<std::string_view, std::optional<std::string_view>> SplitPort(std::string_view text) {
  const size_t colon = text.rfind(':');
  if (colon == std::string::npos) return {text, std::nullopt};
  const std::string_view host = text.substr(0, colon);
  if (host.find(':') != std::string::npos && host.find_first_of("]/") == std::string::npos) {
    return {text, std::nullopt};
  }
  return {host, text.substr(colon + 1)};
}

}  // namespace

Result<Host> Host::Parse(std::string_view text) {
  if (const auto address = IpAddress::Parse(WithoutBrackets(text))) return Host(*address);
  if (text.size() > kMaxName + (text.ends_with('.') ? 1 : 0)) {
    return Invalid(text, "is too long for a host's name");
  }
  if (std::ranges::any_of(text, [](unsigned char letter) { return letter > 0x7f; })) {
    return Invalid(text, "is not ASCII; write an international name in its xn-- form");
  }
  Host host;
  host.text_ = ToLower(text.substr(0, text.size() - (text.ends_with('.') ? 1 : 0)));
  const Names labels = Split(host.text_, '.');
  for (const std::string_view label : labels) {
    if (label.empty() || label.size() > kMaxLabel || label.starts_with('-') ||
        !HasOnly(label, "abcdefghijklmnopqrstuvwxyz0123456789-_")) {
      return Invalid(text, "is neither a host's name nor an address");
    }
  }
  const std::string_view last = labels.back();
  if (HasOnly(last, "0123456789") ||
      (last.starts_with("0x") && HasOnly(last.substr(2), "0123456789abcdef"))) {
    return Invalid(text,
                   "is an ambiguous numeric host; write an address as four decimal numbers from "
                   "0 to 255, without leading zeros");
  }
  return host;
}

std::string Host::InUrl() const {
  return address_ && !address_->is_v4() ? Concat('[', text_, ']') : text_;
}

bool IsLocalhost(const Host& host) {
  return host.text() == "localhost" || host.text() == "127.0.0.1" || host.text() == "::1";
}

Result<uint16_t> ParsePort(std::string_view text) {
  const unsigned port = ParseDecimal(text, UINT16_MAX).value_or(0);
  if (port == 0) return Invalid(text, "is not a port from 1 to 65535");
  return static_cast<uint16_t>(port);
}

Result<Endpoint> Endpoint::Parse(std::string_view authority, uint16_t default_port) {
  const auto [host, port] = SplitPort(authority);
  Endpoint endpoint{.port = default_port};
  STOCKADE_TRY(endpoint.host, Host::Parse(host));
  if (host.find(':') != std::string::npos && !host.starts_with('[')) {
    return Invalid(authority, "needs brackets around its IPv6 address");
  }
  if (port) {
    STOCKADE_TRY(endpoint.port, ParsePort(*port));
  }
  if (endpoint.port == 0) return Invalid(authority, "has no port");
  return endpoint;
}

Endpoint Endpoint::Localhost(uint16_t port) { return {*Host::Parse("localhost"), port}; }

std::string Endpoint::ToString() const { return Concat(host.InUrl(), ':', port); }

HostPattern::HostPattern(const Endpoint& endpoint)
    : first_port_(endpoint.port), last_port_(endpoint.port) {
  if (const std::optional<IpAddress>& address = endpoint.host.address()) {
    range_.emplace(*address, address->is_v4() ? 32 : 128);
  } else {
    name_ = endpoint.host.text();
  }
}

Result<HostPattern> HostPattern::Parse(std::string_view text) {
  // A URL is not quoted, as it may hold a password.
  if (text.find("://") != std::string::npos || text.find('@') != std::string::npos) {
    return Failure{ErrorCode::kInvalid,
                   R"(write a host and not a URL, as in "example.com" or "example.com:8443")"};
  }
  const auto [hosts, ports] = SplitPort(Trim(text));
  HostPattern pattern;
  STOCKADE_CHECK(pattern.ParseHosts(hosts));
  if (ports) STOCKADE_CHECK(pattern.ParsePorts(*ports));
  return pattern;
}

Status HostPattern::ParseHosts(std::string_view text) {
  if (const size_t slash = text.find('/'); slash != std::string::npos) {
    const std::string_view range = WithoutBrackets(text);
    const std::string_view first = range.substr(0, range.find('/'));
    const std::optional<IpAddress> address = IpAddress::Parse(WithoutBrackets(first));
    if (!address) {
      return Invalid(text, "is neither a host nor a range; paths belong in [[network.rules]]");
    }
    const auto bits = ParseDecimal(range.substr(first.size() + 1), address->is_v4() ? 32 : 128);
    if (!bits) return Invalid(text, R"(is not a range such as "203.0.113.0/24")");
    range_.emplace(*address, *bits);
    if (range_->first() == *address) return {};
    return Invalid(text, Concat("does not start its range; did you mean \"", ToString(), "\"?"));
  }
  if (text.starts_with('.') && Host::Parse(text.substr(1)).ok()) {
    return Invalid(text, Concat("starts with a dot; did you mean \"*", text, "\"?"));
  }
  wildcard_ = text == "*" || text.starts_with("*.");
  if (text == "*") return {};
  const std::string_view rest = text.substr(wildcard_ ? 2 : 0);
  if (rest.find('*') != std::string::npos) {
    return Invalid(text, R"(may have a star only as its whole first label, as in "*.example.com")");
  }
  STOCKADE_TRY(const Host host, Host::Parse(rest));
  if (!wildcard_) {
    *this = HostPattern(Endpoint{host});
  } else if (host.address()) {
    return Invalid(text, "has a star before an address; write a range");
  } else {
    name_ = Concat('.', host.text());
  }
  return {};
}

Status HostPattern::ParsePorts(std::string_view text) {
  const std::string_view ports = text == "*" ? "1-65535" : text;
  const size_t dash = ports.find('-', 1);
  STOCKADE_TRY(first_port_, ParsePort(ports.substr(0, dash)));
  STOCKADE_TRY(last_port_, ParsePort(dash == std::string::npos ? ports : ports.substr(dash + 1)));
  if (first_port_ > last_port_) return Invalid(text, "must have the lower port first");
  return {};
}

bool HostPattern::MatchesHost(const Host& host) const {
  const std::optional<IpAddress>& address = host.address();
  if (host.text().empty()) return false;
  if (range_) return address && range_->Contains(*address);
  if (address) return wildcard_ && name_.empty();
  return wildcard_ ? host.text().ends_with(name_) : host.text() == name_;
}

bool HostPattern::Grants(const Endpoint& endpoint) const {
  return Restricts(endpoint) &&
         (has_port() || endpoint.port == kHttpPort || endpoint.port == kHttpsPort);
}

bool HostPattern::Restricts(const Endpoint& endpoint) const {
  return MatchesHost(endpoint.host) &&
         (!has_port() || (endpoint.port >= first_port_ && endpoint.port <= last_port_));
}

bool HostPattern::Covers(const HostPattern& other) const {
  const auto grants = [](const HostPattern& pattern, uint16_t port) {
    return pattern.has_port() ? port >= pattern.first_port_ && port <= pattern.last_port_
                              : port == kHttpPort || port == kHttpsPort;
  };
  const auto is_shared = [&](uint16_t port) { return grants(*this, port) && grants(other, port); };
  if (std::ranges::none_of(std::array{kHttpPort, kHttpsPort, first_port_, other.first_port_},
                           is_shared)) {
    return false;
  }
  if (range_) return other.range_ && range_->Contains(*other.range_);
  if (wildcard_) return other.name_.ends_with(name_);
  return !other.wildcard_ && other.name_ == name_;
}

std::string HostPattern::ToString() const {
  std::string text = wildcard_ ? Concat('*', name_) : name_;
  if (range_) {
    text = Host(range_->first()).InUrl();
    if (!range_->IsSingle()) text += Concat('/', range_->bits());
  }
  if (!has_port()) return text;
  if (first_port_ == 1 && last_port_ == UINT16_MAX) return text + ":*";
  return Concat(text, ':', first_port_, first_port_ == last_port_ ? "" : Concat('-', last_port_));
}

}  // namespace stockade
