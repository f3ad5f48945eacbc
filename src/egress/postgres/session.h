// A guest's connection to a read-only PostgreSQL database, from its first byte to its last.
#ifndef STOCKADE_EGRESS_POSTGRES_SESSION_H_
#define STOCKADE_EGRESS_POSTGRES_SESSION_H_

#include <memory>
#include <string>

#include "egress/postgres/context.h"
#include "egress/stream.h"

namespace stockade::postgres {

// If `room` is a failure, that is all that the guest is told.
Task<Status> Serve(Context& context, std::string database, std::unique_ptr<Stream> guest,
                   Status room);

}  // namespace stockade::postgres

#endif  // STOCKADE_EGRESS_POSTGRES_SESSION_H_
