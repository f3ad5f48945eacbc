// Answers ProcessRequests.
#ifndef STOCKADE_AGENT_PROCESS_SERVER_H_
#define STOCKADE_AGENT_PROCESS_SERVER_H_

#include <cstdint>
#include <map>
#include <memory>

#include "agent/process.h"
#include "base/json.h"

namespace stockade::agent {

class ProcessServer {
 public:
  explicit ProcessServer(const Commons& commons) : commons_(commons) {}

  void Serve(Message request);
  Result<std::shared_ptr<Process>> Find(int64_t number) const;

 private:
  // After a success the request is answered, or will be.
  Status Dispatch(Message request);
  Result<int64_t> Start(const Json& head, const std::string& command);
  void ForgetOldest();

  Commons commons_;
  std::map<int64_t, std::shared_ptr<Process>> processes_;
  int64_t last_number_ = 0;
};

}  // namespace stockade::agent

#endif  // STOCKADE_AGENT_PROCESS_SERVER_H_
