// What all of a server's routes share.
#ifndef STOCKADE_SERVER_SITE_H_
#define STOCKADE_SERVER_SITE_H_

#include <cstdint>
#include <list>
#include <map>
#include <utility>

#include "server/admission.h"
#include "server/health.h"
#include "server/leases.h"
#include "server/tenant.h"

namespace stockade::server {

struct Site {
  Site(EventLoop& event_loop, Supervisor& supervisor, OperatorTools operator_tools,
       Admission::Settings settings)
      : loop(event_loop),
        tools(std::move(operator_tools)),
        admission(loop, std::move(settings)),
        leases(loop, admission, tools),
        health(loop, supervisor, tenants) {}

  EventLoop& loop;
  OperatorTools tools;
  std::list<Tenant> tenants;
  Admission admission;
  Leases leases;
  Health health;
  std::map<int, int64_t> replies;  // By status.
};

}  // namespace stockade::server

#endif  // STOCKADE_SERVER_SITE_H_
