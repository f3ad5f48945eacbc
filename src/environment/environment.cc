#include "environment/environment.h"

#include <sys/socket.h>

#include <map>
#include <optional>
#include <system_error>
#include <thread>

#include "base/fd.h"
#include "environment/cache.h"
#include "environment/preparation.h"
#include "environment/survey.h"

namespace stockade {
namespace environment {
namespace {

// Work on a thread of its own. Each side shuts its socket to tell the other: "stop", or "done".
class Job {
 public:
  Job(EventLoop& loop, std::pair<Fd, Fd> sockets, const Request& request, std::string scripts,
      std::function<void()> on_done)
      : sockets_(std::move(sockets)), watch_(loop, sockets_.first.get()) {
    Context context{std::move(scripts), sockets_.second.get()};
    thread_ = std::thread([this, request, context = std::move(context)] {
      answer_ = Prepare(request, context);
      shutdown(context.stop, SHUT_WR);
    });
    watch_.WhenReadable(std::move(on_done));
  }
  Job(const Job&) = delete;
  Job& operator=(const Job&) = delete;
  ~Job() {
    shutdown(sockets_.first.get(), SHUT_WR);
    if (thread_.joinable()) thread_.join();
  }

  Result<Preparation> Take() {
    thread_.join();
    return std::move(answer_);
  }

 private:
  std::pair<Fd, Fd> sockets_;
  Watch watch_;
  Result<Preparation> answer_ = Failure();
  std::thread thread_;
};

class HostEnvironments : public Environments {
 public:
  HostEnvironments(EventLoop& loop, std::string scripts, bool exact_stamps)
      : loop_(loop), scripts_(std::move(scripts)), exact_stamps_(exact_stamps) {}

  void Resolve(const Policy& policy, Done done) override {
    Request request = Request::Of(policy);
    request.exact_stamp = exact_stamps_;
    Entry& entry = entries_[{request.image, request.packages}];
    if (entry.answer && entry.answer->IsCurrent()) {
      return Deliver(std::move(done), entry.answer->environment);
    }
    entry.answer.reset();
    if (!entry.job) {
      Result<std::pair<Fd, Fd>> sockets = MakeSocketPair();
      if (!sockets.ok()) return Deliver(std::move(done), sockets.failure());
      try {
        entry.job = std::make_unique<Job>(loop_, *std::move(sockets), request, scripts_,
                                          [this, &entry] { Finish(entry); });
      } catch (const std::system_error& error) {
        return Deliver(
            std::move(done),
            Failure{ErrorCode::kInternal, std::string("cannot start a thread: ") + error.what()});
      }
    }
    entry.waiting.push_back(std::move(done));
  }

 private:
  struct Entry {
    std::optional<Preparation> answer;
    std::unique_ptr<Job> job;
    std::vector<Done> waiting;
  };

  // A failure is not remembered: the index may be back for the next sandbox.
  void Finish(Entry& entry) {
    Result<Preparation> answer = entry.job->Take();
    entry.job.reset();
    if (answer.ok()) entry.answer = std::move(*answer);
    for (Done& done : std::exchange(entry.waiting, {})) {
      if (entry.answer) {
        Deliver(std::move(done), entry.answer->environment);
      } else {
        Deliver(std::move(done), answer.failure());
      }
    }
  }

  void Deliver(Done done, Result<std::shared_ptr<const Environment>> result) {
    loop_.Post([alive = std::weak_ptr(alive_), done = std::move(done), result = std::move(result)] {
      if (!alive.expired()) done(result);
    });
  }

  EventLoop& loop_;
  std::string scripts_;
  bool exact_stamps_;
  std::map<std::pair<std::string, std::optional<Strings>>, Entry> entries_;
  std::shared_ptr<bool> alive_ = std::make_shared<bool>();
};

}  // namespace

std::vector<std::string> ForeseeTrusted() {
  Strings paths = PossibleCaches();
  for (const std::string& named : {FindPython(), FindProgram("node")}) {
    for (const std::string& program : {named, RealPath(named)}) {
      if (program.empty()) continue;
      paths.push_back(program);
      if (NameIn(FolderOf(program)) != "bin") continue;
      for (const char* part : {"/bin", "/lib", "/lib64", "/pip.conf", "/pyvenv.cfg"}) {
        paths.push_back(FolderOf(FolderOf(program)) + part);
      }
    }
  }
  return paths;
}

}  // namespace environment

std::unique_ptr<Environments> Environments::Make(EventLoop& loop, std::string runtime_folder,
                                                 bool exact_stamps) {
  return std::make_unique<environment::HostEnvironments>(
      loop, std::move(runtime_folder) + "/environment", exact_stamps);
}

}  // namespace stockade
