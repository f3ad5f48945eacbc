// What MCP's clients and servers share: its versions, and JSON-RPC messages, one on each line.
#ifndef STOCKADE_MCP_PROTOCOL_H_
#define STOCKADE_MCP_PROTOCOL_H_

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/json.h"
#include "base/result.h"

namespace stockade::mcp {

// In this one every request names its version and its client's capabilities, under `_meta`.
constexpr std::string_view kStatelessVersion = "2026-07-28";
// These start with `initialize`. They do not differ in what we use of them. The latest is first.
constexpr auto kHandshakeVersions =
    std::to_array<std::string_view>({"2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05"});

constexpr std::string_view kVersionKey = "io.modelcontextprotocol/protocolVersion";
constexpr std::string_view kCapabilitiesKey = "io.modelcontextprotocol/clientCapabilities";
constexpr std::string_view kClientKey = "io.modelcontextprotocol/clientInfo";
constexpr std::string_view kServerKey = "io.modelcontextprotocol/serverInfo";

constexpr size_t kMaxMessageSize = size_t{64} << 20U;

enum class RpcCode : int16_t {
  kParse = -32700,
  kInvalidRequest = -32600,
  kNoSuchMethod = -32601,
  kInvalidParams = -32602,
  kInternal = -32603,
  kHeaderMismatch = -32020,
  kUnsupportedVersion = -32022,
};

// Stockade's name and version.
Json Identity();

inline bool IsId(const Json& id) { return id.integer() != nullptr || id.string() != nullptr; }

Json Request(Json id, std::string_view method, Json params);
Json Notification(std::string_view method, Json params);
Json Response(Json id, Json result);
// A null id is left out.
Json ErrorResponse(Json id, RpcCode code, std::string_view message, Json data = {});

struct Line {
  // Fails with kInvalid.
  Result<Json> Parse() const;
  // For a message that cannot be parsed: its id, if that stands first or last. Otherwise null.
  Json GuessId() const;

  std::string text;  // Without its line end. Of one that is too long, only the start and the end.
  bool too_long = false;
};

// Holds at most kMaxMessageSize, however long a line is.
class LineSplitter {
 public:
  // The lines that these bytes complete.
  std::vector<Line> Add(std::string_view bytes);

 private:
  Line open_;
};

}  // namespace stockade::mcp

#endif  // STOCKADE_MCP_PROTOCOL_H_
