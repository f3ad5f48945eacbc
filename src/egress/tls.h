// TLS over a Stream, as a client and as a server. Callers bound the time that a handshake takes.
#ifndef STOCKADE_EGRESS_TLS_H_
#define STOCKADE_EGRESS_TLS_H_

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "egress/stream.h"

struct ssl_ctx_st;

namespace stockade {

// OpenSSL's settings for one side of many connections.
using TlsContext = std::shared_ptr<ssl_ctx_st>;

// For clients that trust the host's authorities and those in `pem`, which may be empty.
Result<TlsContext> TrustHostAnd(std::string_view pem);
// For clients that trust those in `pem` alone.
Result<TlsContext> TrustOnly(std::string_view pem);
// For servers of HTTP/1.1. It has no certificate yet.
Result<TlsContext> MakeServerContext();

// How much of the server's certificate is verified.
enum class TlsCheck : uint8_t { kChainAndName, kChainOnly, kNothing };

// `host` is a name, or an address without brackets. `end_point`, if given, gets the hash of the
// server's certificate that channel binding uses (RFC 5929), unless its signature defines none.
Task<Result<std::unique_ptr<Stream>>> ConnectTls(std::unique_ptr<Stream> server, TlsContext trust,
                                                 std::string host,
                                                 TlsCheck check = TlsCheck::kChainAndName,
                                                 std::string* end_point = nullptr);
Task<Result<std::unique_ptr<Stream>>> AcceptTls(std::unique_ptr<Stream> client,
                                                TlsContext identity);

}  // namespace stockade

#endif  // STOCKADE_EGRESS_TLS_H_
