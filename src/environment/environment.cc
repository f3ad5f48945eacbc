#include "environment/environment.h"

#include <algorithm>
#include <functional>
#include <map>
#include <optional>

#include "environment/cache.h"
#include "environment/job.h"
#include "environment/preparation.h"
#include "environment/survey.h"

namespace stockade {
namespace environment {
namespace {

class HostEnvironments : public Environments {
 public:
  HostEnvironments(EventLoop& loop, std::string scripts, bool exact_stamps)
      : loop_(loop), scripts_(std::move(scripts)), exact_stamps_(exact_stamps) {}

  void Resolve(const Policy& policy, Done done) override {
    Request request = Request::Of(policy);
    request.exact_stamp = exact_stamps_;
    if (entries_.size() > kMaxIdle) ForgetOldestIdle();
    Entry& entry = entries_[{request.image, request.packages}];
    entry.last_request = ++requests_;
    if (entry.answer && entry.answer->IsCurrent()) {
      return Deliver(std::move(done), entry.answer->environment);
    }
    entry.answer.reset();
    if (!entry.job) {
      const auto prepare = [this, &entry, request](int stop) {
        entry.prepared = Prepare(request, {scripts_, stop});
      };
      auto job = Job::Start(loop_, prepare, [this, &entry] { Finish(entry); });
      if (!job.ok()) return Deliver(std::move(done), job.failure());
      entry.job = *std::move(job);
    }
    entry.waiting.push_back(std::move(done));
  }

  bool IsCurrent(const Policy& policy, std::string_view stamp) const override {
    const Request request = Request::Of(policy);
    const auto found = entries_.find({request.image, request.packages});
    if (found == entries_.end()) return false;
    const std::optional<Preparation>& answer = found->second.answer;
    return answer && answer->environment->stamp == stamp && answer->IsCurrent();
  }

 private:
  struct Entry {
    std::optional<Preparation> answer;
    Result<Preparation> prepared = Failure();  // The job's, while there is one.
    std::unique_ptr<Job> job;
    std::vector<Done> waiting;
    uint64_t last_request = 0;

    bool idle() const { return !job && (!answer || answer->environment.use_count() == 1); }
  };

  static constexpr size_t kMaxIdle = 16;

  // Each holds descriptors, and keeps its image from being removed.
  void ForgetOldestIdle() {
    std::vector<uint64_t> idle;
    for (const auto& [key, entry] : entries_) {
      if (entry.idle()) idle.push_back(entry.last_request);
    }
    if (idle.size() <= kMaxIdle) return;
    std::ranges::sort(idle, std::greater());
    std::erase_if(entries_, [newest_to_go = idle[kMaxIdle]](const auto& named) {
      return named.second.idle() && named.second.last_request <= newest_to_go;
    });
  }

  // A failure is not remembered: the index may be back for the next sandbox.
  void Finish(Entry& entry) {
    Result<Preparation> answer = std::exchange(entry.prepared, Failure());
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
  uint64_t requests_ = 0;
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
