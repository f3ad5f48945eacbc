#ifndef STOCKADE_SERVER_METRICS_H_
#define STOCKADE_SERVER_METRICS_H_

#include <string>

#include "server/site.h"

namespace stockade::server {

// In Prometheus's text format. A tenant gets its own figures; with null, all, and the server's.
std::string WriteMetrics(const Site& site, const Tenant* scope);

}  // namespace stockade::server

#endif  // STOCKADE_SERVER_METRICS_H_
