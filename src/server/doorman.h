// Who a request comes from, and whether it was meant for this server.
#ifndef STOCKADE_SERVER_DOORMAN_H_
#define STOCKADE_SERVER_DOORMAN_H_

#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "server/route.h"

namespace stockade::server {

class Doorman {
 public:
  // `names` are those that the server goes by, beside "localhost" and its addresses.
  explicit Doorman(std::vector<Host> names) : names_(std::move(names)) {}

  // A null tenant makes it the operator's key. One key may be added as both.
  void AddKey(std::string_view key, Tenant* tenant);

  // Keeps web pages out: another site's by its Origin, and one whose name has been pointed at this
  // machine by its Host. Fails with kDenied.
  Status CheckSite(const http::Exchange& exchange) const;
  // Sets who calls. The key is the path's if it has one, or else a header's.
  Status Identify(Call& call, std::string_view key_in_path) const;

 private:
  struct Holder {
    Tenant* tenant = nullptr;
    bool is_operator = false;
  };

  std::vector<Host> names_;
  // By digest, so that the time a lookup takes says nothing about a key.
  std::map<std::string, Holder> holders_;
};

Status CheckAccess(const Call& call, Access access);

}  // namespace stockade::server

#endif  // STOCKADE_SERVER_DOORMAN_H_
