// Finds out whether the server can do its work, by running code on the first tier of each tenant.
#ifndef STOCKADE_SERVER_HEALTH_H_
#define STOCKADE_SERVER_HEALTH_H_

#include <list>
#include <map>
#include <memory>
#include <string>

#include "base/waiting.h"
#include "server/tenant.h"

namespace stockade::server {

class Health {
 public:
  Health(EventLoop& loop, Supervisor& supervisor, const std::list<Tenant>& tenants)
      : loop_(loop), supervisor_(supervisor), tenants_(tenants), ended_(loop), tasks_(loop) {}

  // Anybody may ask, so callers share one check, and its outcome stands for a second.
  Task<Status> Check();

 private:
  Task<Status> Refresh();
  Task<Status> TryAll();
  Task<Status> Try(std::shared_ptr<const Profile> profile);

  EventLoop& loop_;
  Supervisor& supervisor_;
  const std::list<Tenant>& tenants_;
  std::map<std::string, std::shared_ptr<const Profile>> walls_;
  Status outcome_;
  Instant good_until_;
  bool checking_ = false;
  Condition ended_;
  TaskSet tasks_;
};

}  // namespace stockade::server

#endif  // STOCKADE_SERVER_HEALTH_H_
