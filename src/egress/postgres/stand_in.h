// How a denial keeps a session in step. In place of the denied message, the server is sent a
// statement that is a syntax error. So the server itself fails the transaction, skips the rest of a
// pipeline, and answers in order. Its error quotes the statement, which carries our own error.
#ifndef STOCKADE_EGRESS_POSTGRES_STAND_IN_H_
#define STOCKADE_EGRESS_POSTGRES_STAND_IN_H_

#include <optional>
#include <string>
#include <string_view>

#include "egress/postgres/message.h"

namespace stockade::postgres {

std::string StandInFor(const Complaint& complaint);

// The complaint that the body of an ErrorResponse carries, if it is about a stand-in.
std::optional<Complaint> ComplaintIn(std::string_view error);

}  // namespace stockade::postgres

#endif  // STOCKADE_EGRESS_POSTGRES_STAND_IN_H_
