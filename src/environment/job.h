// Blocking work, on a thread of its own.
#ifndef STOCKADE_ENVIRONMENT_JOB_H_
#define STOCKADE_ENVIRONMENT_JOB_H_

#include <functional>
#include <memory>
#include <thread>
#include <utility>

#include "base/event_loop.h"
#include "base/fd.h"
#include "base/result.h"

namespace stockade::environment {

class Job {
 public:
  // Gets Context::stop.
  using Work = std::function<void(int stop)>;

  // `on_done` comes from the loop, and may destroy the Job.
  static Result<std::unique_ptr<Job>> Start(EventLoop& loop, Work work,
                                            std::function<void()> on_done);

  // Use Start.
  Job(EventLoop& loop, std::pair<Fd, Fd> sockets)
      : sockets_(std::move(sockets)), watch_(loop, sockets_.first.get()) {}
  // Tells the work to stop, and waits for that.
  ~Job();

 private:
  std::pair<Fd, Fd> sockets_;  // Each side shuts its own to tell the other: "stop", or "done".
  Watch watch_;
  std::thread thread_;
};

}  // namespace stockade::environment

#endif  // STOCKADE_ENVIRONMENT_JOB_H_
