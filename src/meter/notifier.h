// Counts opens, execs and connects without root, by seccomp notification. It sees each call before
// that is made, so it knows no results. It only watches, and lets every call go on.
#ifndef STOCKADE_METER_NOTIFIER_H_
#define STOCKADE_METER_NOTIFIER_H_

#include <atomic>
#include <cstdint>
#include <memory>

#include "base/figures.h"

namespace stockade::meter {

class Notifier {
 public:
  // Watches all that this thread starts from now on. Null if the kernel cannot.
  static std::shared_ptr<const Notifier> Start();

  Figures Read() const;

 private:
  void Serve(int listener);

  std::atomic<int64_t> plain_opens_ = 0;
  std::atomic<int64_t> creations_ = 0;
  std::atomic<int64_t> folder_opens_ = 0;
  std::atomic<int64_t> execs_ = 0;
  std::atomic<int64_t> connects_ = 0;
};

}  // namespace stockade::meter

#endif  // STOCKADE_METER_NOTIFIER_H_
