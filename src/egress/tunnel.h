// A guest's connection to one endpoint, made directly or by CONNECT. Its first bytes decide whether
// it is read as HTTP, has its TLS ended here, or is passed on untouched.
#ifndef STOCKADE_EGRESS_TUNNEL_H_
#define STOCKADE_EGRESS_TUNNEL_H_

#include <memory>
#include <string>

#include "egress/context.h"
#include "egress/route.h"

namespace stockade {

// Whether anything but HTTP and TLS may pass, so that the server may have to speak first.
bool CarriesAnyProtocol(Route& route);

// `server` may be null, and is then dialled when it is needed.
Task<Status> ServeTunnel(EgressContext& context, Route& route,
                         std::unique_ptr<BufferedStream> guest, Upstream::Link server);

// Tells the guest of the failure in the protocol that it opens with, and gives the failure back.
Task<Status> RefuseTunnel(EgressContext& context, BufferedStream& guest, std::string target,
                          Failure failure);

}  // namespace stockade

#endif  // STOCKADE_EGRESS_TUNNEL_H_
