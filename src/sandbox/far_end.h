// The supervisor's side of one process behind a wall, a worker or an agent, which it does not
// trust.
#ifndef STOCKADE_SANDBOX_FAR_END_H_
#define STOCKADE_SANDBOX_FAR_END_H_

#include <cstddef>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/child_process.h"
#include "base/connection.h"
#include "base/event_loop.h"
#include "base/fd.h"
#include "base/json.h"
#include "sandbox/launcher.h"
#include "wire/byte_stream.h"
#include "wire/channel.h"

namespace stockade {

class FarEnd : public std::enable_shared_from_this<FarEnd> {
 public:
  struct Options {
    std::string name;  // For messages: "the worker".
    // The program gets the channel as descriptor 0, and no environment. The first line that it
    // writes to 1 or 2 is shown if it dies. Killing it must end all that it has started.
    std::vector<std::string> arguments;
    std::vector<int> more_descriptors;  // 3 and up.
    size_t capacity = 1;
    size_t capacity_with_copies = 0;
    bool patient = false;  // The program is trusted to limit the time to its first byte.
  };

  static Result<std::shared_ptr<FarEnd>> Start(EventLoop& loop, Options options);

  // Use Start.
  FarEnd(EventLoop& loop, const Options& options, ChildProcess process, Fd socket, Fd complaints);

  void SendControl(const Message& message) { Send(kControlStream, message); }
  std::unique_ptr<Cell> AddCell(Cell::Listener& listener);

  // See ChildProcess::Release.
  void Release() { process_.Release(); }

  bool HasRoom() const { return !dead() && places_.size() < capacity_; }
  bool idle() const { return places_.empty(); }
  bool dead() const { return killed_for_.has_value(); }

 private:
  class FarCell;

  // A place stays taken until the far end says that it has cleared it.
  struct Place {
    Cell::Listener* listener = nullptr;  // Null once the cell is destroyed.
    bool announced = false;
    std::unique_ptr<Timer> clearing;
  };

  void Send(StreamId stream, const Message& message);
  void LimitStart();
  void Flush();
  std::unique_ptr<ByteStream> Accept(uint32_t connect);
  Result<std::unique_ptr<Cell>> AddCopy(StreamId original, Cell::Listener& listener);
  void Announce(StreamId stream);
  void RemoveCell(StreamId stream);
  void Kill(std::string reason);

  void OnData(std::string_view bytes);
  Status OnEvent(Channel::Event event);
  Status OnReady(const Message& message);
  void OnExit();

  EventLoop& loop_;
  std::string name_;
  ChildProcess process_;
  Fd complaints_;  // Its standard error.
  size_t capacity_;
  size_t capacity_with_copies_;
  Channel channel_{Channel::Side::kSupervisor};
  ByteStreams byte_streams_{loop_, channel_, [this] { Flush(); }};
  Connection connection_;
  Timer start_limit_;
  bool patient_;  // Until its first byte.
  bool receiving_ = false;
  std::optional<Json> controls_;  // Set once it is ready.
  std::optional<std::string> killed_for_;
  std::map<StreamId, Place> places_;
  StreamId last_stream_ = kControlStream;
};

}  // namespace stockade

#endif  // STOCKADE_SANDBOX_FAR_END_H_
