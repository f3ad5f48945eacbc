// The supervisor's side of one stockade-worker, which it does not trust.
#ifndef STOCKADE_TIERS_WASM_WORKER_PROCESS_H_
#define STOCKADE_TIERS_WASM_WORKER_PROCESS_H_

#include <cstddef>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/child_process.h"
#include "base/connection.h"
#include "base/event_loop.h"
#include "base/fd.h"
#include "base/json.h"
#include "sandbox/launcher.h"
#include "wire/channel.h"

namespace stockade {

class WorkerProcess : public std::enable_shared_from_this<WorkerProcess> {
 public:
  static Result<std::shared_ptr<WorkerProcess>> Start(EventLoop& loop, const std::string& folder,
                                                      size_t capacity);

  // Use Start.
  WorkerProcess(EventLoop& loop, ChildProcess process, Fd socket, Fd complaints, size_t capacity);

  void SendControl(const Message& message) { Send(kControlStream, message); }
  std::unique_ptr<Cell> AddCell(Cell::Listener& listener);

  bool HasRoom() const { return !dead() && places_.size() < capacity_; }
  bool idle() const { return places_.empty(); }
  bool dead() const { return killed_for_.has_value(); }

 private:
  class WorkerCell;

  // A place stays taken until the worker says that it has cleared it.
  struct Place {
    Cell::Listener* listener = nullptr;  // Null once the cell is destroyed.
    bool announced = false;
    std::unique_ptr<Timer> clearing;
  };

  void Send(StreamId stream, const Message& message);
  void Flush();
  void Announce(StreamId stream);
  void RemoveCell(StreamId stream);
  void Kill(std::string reason);

  void OnData(std::string_view bytes);
  Status OnEvent(Channel::Event event);
  Status OnReady(const Message& message);
  void OnExit();

  EventLoop& loop_;
  ChildProcess process_;
  Fd complaints_;  // Its standard error.
  size_t capacity_;
  Channel channel_{Channel::Side::kSupervisor};
  Connection connection_;
  Timer start_limit_;
  std::optional<Json> controls_;  // Set once it is ready.
  std::optional<std::string> killed_for_;
  std::map<StreamId, Place> places_;
  StreamId last_stream_ = kControlStream;
};

}  // namespace stockade

#endif  // STOCKADE_TIERS_WASM_WORKER_PROCESS_H_
