#ifndef STOCKADE_EGRESS_FETCH_H_
#define STOCKADE_EGRESS_FETCH_H_

#include <string_view>

#include "egress/context.h"

namespace stockade {

// The target of a denial that comes before the guest has named one.
constexpr std::string_view kFetchTarget = "fetch";

// From a Fetch message to its Fetched.
Task<Egress::Parcel> ServeFetch(EgressContext& context, Egress::Parcel request);

Egress::Parcel RefuseFetch(NetworkGate& gate, std::string_view target, const Failure& failure);

}  // namespace stockade

#endif  // STOCKADE_EGRESS_FETCH_H_
