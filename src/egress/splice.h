#ifndef STOCKADE_EGRESS_SPLICE_H_
#define STOCKADE_EGRESS_SPLICE_H_

#include "egress/context.h"
#include "egress/route.h"

namespace stockade {

// Each copies one direction to its end, and then closes that direction.
Task<Status> PumpUp(EgressContext& context, Route& route, Stream& guest, Stream& server);
Task<Status> PumpDown(Route& route, Stream& server, Stream& guest, Redactor redactor = Redactor());

// Both at once. The redactor must hold nothing back.
Task<Status> Splice(EgressContext& context, Route& route, Stream& guest, Stream& server,
                    Redactor redactor = Redactor());

}  // namespace stockade

#endif  // STOCKADE_EGRESS_SPLICE_H_
