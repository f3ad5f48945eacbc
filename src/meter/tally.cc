#include "meter/tally.h"

#include <sys/mman.h>
#include <unistd.h>

#include "meter/calls.h"

namespace stockade::meter {

Fd Tally::MakeFile() {
  Fd file(memfd_create("tally", MFD_CLOEXEC));
  if (ftruncate(file.get(), sizeof(Tally)) != 0) return {};
  return file;
}

std::shared_ptr<Tally> Tally::Map(const Fd& file) {
  void* memory = mmap(nullptr, sizeof(Tally), PROT_READ | PROT_WRITE, MAP_SHARED, file.get(), 0);
  if (memory == MAP_FAILED) return nullptr;
  return {static_cast<Tally*>(memory), [](Tally* tally) { munmap(tally, sizeof(Tally)); }};
}

Figures Tally::Read() const {
  Figures figures;
  if (!live) return figures;
  const int64_t missed = dropped;
  const auto read = [&](Figure figure) {
    figures[figure] = {counts.at(static_cast<size_t>(figure)), Source::kGvisor, missed == 0, false};
  };
  for (const CallRule& rule : CallRules()) read(rule.figure);
  read(Figure::kProcessesStarted);
  return figures;
}

}  // namespace stockade::meter
