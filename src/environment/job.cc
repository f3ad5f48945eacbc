#include "environment/job.h"

#include <sys/socket.h>

#include <system_error>

#include "base/text.h"

namespace stockade::environment {

Result<std::unique_ptr<Job>> Job::Start(EventLoop& loop, Work work, std::function<void()> on_done) {
  STOCKADE_TRY(auto sockets, MakeSocketPair());
  auto job = std::make_unique<Job>(loop, std::move(sockets));
  try {
    job->thread_ = std::thread([work = std::move(work), stop = job->sockets_.second.get()] {
      work(stop);
      shutdown(stop, SHUT_WR);
    });
  } catch (const std::system_error& error) {
    return Failure{ErrorCode::kInternal, Concat("cannot start a thread: ", error.what())};
  }
  job->watch_.WhenReadable([&thread = job->thread_, on_done = std::move(on_done)] {
    thread.join();
    on_done();
  });
  return job;
}

Job::~Job() {
  shutdown(sockets_.first.get(), SHUT_WR);
  if (thread_.joinable()) thread_.join();
}

}  // namespace stockade::environment
