#ifndef STOCKADE_EGRESS_AUTHORITY_H_
#define STOCKADE_EGRESS_AUTHORITY_H_

#include <memory>
#include <string>

#include "base/result.h"
#include "egress/tls.h"
#include "policy/host.h"

namespace stockade {

// One sandbox's certificate authority. Its keys are made at first use, and never leave memory.
class Authority {
 public:
  Authority();
  ~Authority();

  Result<std::string> Pem();
  // For AcceptTls. All of the loopback's names share a certificate.
  Result<TlsContext> IdentityOf(const Host& host);

 private:
  struct State;
  Status Prepare();

  std::unique_ptr<State> state_;
};

}  // namespace stockade

#endif  // STOCKADE_EGRESS_AUTHORITY_H_
