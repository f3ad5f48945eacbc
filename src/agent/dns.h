// Just enough of DNS to answer one question with one address.
#ifndef STOCKADE_AGENT_DNS_H_
#define STOCKADE_AGENT_DNS_H_

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

namespace stockade::agent {

// Gets a name in lower case, of letters, digits, "-", "_" and dots. Gives its IPv4 address, in the
// host's byte order, or nothing if there is no such name.
using NameLookup = std::function<std::optional<uint32_t>(const std::string& name)>;

// Empty for a packet that deserves no answer. A malformed query gets a format error.
std::string AnswerDns(std::string_view query, const NameLookup& lookup);

}  // namespace stockade::agent

#endif  // STOCKADE_AGENT_DNS_H_
