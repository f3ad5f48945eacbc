// Reads the channel, and hands each message to its cell.
#ifndef STOCKADE_WORKER_DISPATCHER_H_
#define STOCKADE_WORKER_DISPATCHER_H_

#include <map>
#include <memory>
#include <utility>

#include "base/result.h"
#include "wire/channel.h"
#include "worker/guest_cell.h"

namespace stockade::worker {

class Dispatcher {
 public:
  explicit Dispatcher(Commons commons) : commons_(std::move(commons)) {}

  // Returns only when the channel has failed or closed.
  Failure Serve();

 private:
  Status OnEvent(Channel::Event event);
  Status OnControl(Message message);
  Status Configure(const Json& settings);

  Commons commons_;
  std::map<StreamId, std::shared_ptr<GuestCell>> cells_;
};

}  // namespace stockade::worker

#endif  // STOCKADE_WORKER_DISPATCHER_H_
