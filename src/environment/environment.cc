#include "environment/environment.h"

#include <sys/socket.h>

#include <algorithm>
#include <map>
#include <optional>
#include <system_error>
#include <thread>

#include "base/fd.h"
#include "base/text.h"
#include "environment/cache.h"
#include "environment/command_folders.h"
#include "environment/package_sets.h"
#include "environment/survey.h"
#include "environment/view.h"
#include "gate/sha256.h"

namespace stockade {
namespace environment {
namespace {

using Request = std::optional<Strings>;  // The packages, if the policy states them.

// These change when a package is installed, upgraded or removed.
std::string StateOfSystem() {
  return StateOf({"/etc/ld.so.cache", "/etc/ssl/certs", "/usr/bin", "/usr/lib", "/usr/local/bin",
                  "/usr/local/lib", "/var/lib/dpkg/status", "/var/lib/pacman/local",
                  "/var/lib/rpm/rpmdb.sqlite"});
}

struct Answer {
  std::shared_ptr<const Environment> environment;
  Survey python;
  Survey node;
  std::optional<PackageSet> packages;
  Strings command_folders;
  std::string system;

  bool IsCurrent() const {
    return python.IsCurrent() && node.IsCurrent() && (!packages || packages->IsCurrent()) &&
           std::ranges::all_of(command_folders, Exists) && system == StateOfSystem();
  }
};

Result<Answer> Work(const Request& request, const Context& context) {
  Answer answer{.system = StateOfSystem()};
  STOCKADE_TRY(answer.python, SurveyPython(context));
  STOCKADE_TRY(answer.node, SurveyNode(context));
  if (request) {
    STOCKADE_TRY(answer.packages, ObtainPackages(*request, answer.python, context));
  }
  Environment view = request ? answer.packages->View(answer.python) : answer.python.whole;
  Merge(view, answer.node.whole);
  answer.command_folders = GatherCommands(view);
  view.stamp = Sha256(Concat(ToJson(view).Dump(), answer.system, StateOf(answer.python.sources),
                             StateOf(answer.node.sources)));
  answer.environment = std::make_shared<const Environment>(std::move(view));
  return answer;
}

// Work on a thread of its own. Each side shuts its socket to tell the other: "stop", or "done".
class Job {
 public:
  Job(EventLoop& loop, std::pair<Fd, Fd> sockets, const Request& request, std::string scripts,
      std::function<void()> on_done)
      : sockets_(std::move(sockets)), watch_(loop, sockets_.first.get()) {
    Context context{std::move(scripts), sockets_.second.get()};
    thread_ = std::thread([this, request, context = std::move(context)] {
      answer_ = Work(request, context);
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

  Result<Answer> Take() {
    thread_.join();
    return std::move(answer_);
  }

 private:
  std::pair<Fd, Fd> sockets_;
  Watch watch_;
  Result<Answer> answer_ = Failure();
  std::thread thread_;
};

class HostEnvironments : public Environments {
 public:
  HostEnvironments(EventLoop& loop, std::string scripts)
      : loop_(loop), scripts_(std::move(scripts)) {}

  void Resolve(const Policy& policy, Done done) override {
    const Request request = policy.packages.stated ? Request(policy.packages.value) : std::nullopt;
    Entry& entry = entries_[request];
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
    std::optional<Answer> answer;
    std::unique_ptr<Job> job;
    std::vector<Done> waiting;
  };

  // A failure is not remembered: the index may be back for the next sandbox.
  void Finish(Entry& entry) {
    Result<Answer> answer = entry.job->Take();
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
  std::map<Request, Entry> entries_;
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

std::unique_ptr<Environments> Environments::Make(EventLoop& loop, std::string runtime_folder) {
  return std::make_unique<environment::HostEnvironments>(
      loop, std::move(runtime_folder) + "/environment");
}

}  // namespace stockade
