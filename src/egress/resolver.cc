#include "egress/resolver.h"

#include <netdb.h>
#include <sys/eventfd.h>

#include <algorithm>
#include <future>
#include <list>
#include <optional>
#include <set>
#include <system_error>
#include <thread>

#include "base/fd.h"
#include "base/text.h"
#include "base/waiting.h"
#include "egress/dialer.h"

namespace stockade {
namespace {

constexpr size_t kMaxThreads = 128;
constexpr size_t kMaxThreadsOfAnAsker = 8;

class ThreadResolver : public Resolver {
 public:
  using Function = std::function<Result<Addresses>(const std::string&)>;

  ThreadResolver(EventLoop& loop, Function look_up)
      : loop_(loop), look_up_(std::move(look_up)), tasks_(loop) {}

  Task<Result<Addresses>> Resolve(std::string name, const void* asker) override {
    const auto question = std::make_shared<Question>(loop_, std::move(name), asker);
    waiting_.push_back(question);
    StartWaiting();
    while (!question->answer) co_await question->answered.Wait();
    co_return std::move(*question->answer);
  }

 private:
  struct Question {
    Question(EventLoop& loop, std::string its_name, const void* its_asker)
        : name(std::move(its_name)), asker(its_asker), answered(loop) {}
    std::string name;
    const void* asker;
    Signal answered;
    std::optional<Result<Addresses>> answer;
  };

  void StartWaiting() {
    waiting_.remove_if([this](const std::weak_ptr<Question>& weak) {
      const std::shared_ptr<Question> question = weak.lock();
      if (!question) return true;
      if (running_.size() >= kMaxThreads) return false;
      if (running_.count(question->asker) >= kMaxThreadsOfAnAsker) return false;
      running_.insert(question->asker);
      tasks_.Add(Answer(question));
      return true;
    });
  }

  // A thread cannot be cancelled, so it counts until it ends, even if nobody waits for it.
  Task<Status> Answer(std::shared_ptr<Question> question) {
    question->answer = co_await OnThread(question->name);
    question->answered.Notify();
    running_.erase(running_.find(question->asker));
    StartWaiting();
    co_return Status();
  }

  Task<Result<Addresses>> OnThread(std::string name) {
    const auto bell = std::make_shared<Fd>(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK));
    if (!bell->valid()) co_return ErrnoFailure(ErrorCode::kNetwork, "cannot start a lookup");
    STOCKADE_CO_TRY(std::future<Result<Addresses>> answer, StartThread(std::move(name), bell));
    Watch watch(loop_, bell->get());
    eventfd_t rings = 0;
    while (eventfd_read(bell->get(), &rings) != 0) co_await Readable(watch);
    co_return answer.get();
  }

  Result<std::future<Result<Addresses>>> StartThread(std::string name,
                                                     const std::shared_ptr<Fd>& bell) {
    std::promise<Result<Addresses>> promise;
    auto answer = promise.get_future();
    try {
      std::thread([look_up = look_up_, name = std::move(name), bell,
                   promise = std::move(promise)]() mutable {
        promise.set_value(look_up(name));
        eventfd_write(bell->get(), 1);
      }).detach();
    } catch (const std::system_error& error) {
      return Failure{ErrorCode::kNetwork, Concat("cannot start a lookup: ", error.what())};
    }
    return answer;
  }

  EventLoop& loop_;
  Function look_up_;
  std::list<std::weak_ptr<Question>> waiting_;
  std::multiset<const void*> running_;
  TaskSet tasks_;
};

}  // namespace

Result<Addresses> LookUp(const std::string& name) {
  const addrinfo hints{.ai_family = AF_UNSPEC, .ai_socktype = SOCK_STREAM};
  addrinfo* list = nullptr;
  if (const int error = getaddrinfo(name.c_str(), nullptr, &hints, &list); error != 0) {
    return Failure{ErrorCode::kNetwork, Concat("the name was not found: ", gai_strerror(error))};
  }
  Addresses addresses;
  for (const addrinfo* entry = list; entry != nullptr; entry = entry->ai_next) {
    const std::optional<IpAddress> address = AddressOf(entry->ai_addr);
    if (address && std::ranges::count(addresses, *address) == 0) addresses.push_back(*address);
  }
  freeaddrinfo(list);
  return addresses;
}

std::unique_ptr<Resolver> MakeResolver(EventLoop& loop, ThreadResolver::Function look_up) {
  return std::make_unique<ThreadResolver>(loop, std::move(look_up));
}

}  // namespace stockade
