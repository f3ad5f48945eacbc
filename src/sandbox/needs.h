// What a piece of code plainly needs from its tier, read from its text. It only guides the router:
// a need that is missed is an ordinary error in the guest, and no control rests on it.
#ifndef STOCKADE_SANDBOX_NEEDS_H_
#define STOCKADE_SANDBOX_NEEDS_H_

#include <set>
#include <string>
#include <string_view>

#include "sandbox/language.h"

namespace stockade {

struct Needs {
  Language language = Language::kPython;
  // Each is empty, or the word that shows the need.
  std::string processes;  // Child processes or sockets.
  std::string node;       // A module that only Node has.
  std::string wish;       // Threads, or Node's `os`, for which WASM has a stand-in.
  // Top-level names, without those whose absence the code handles.
  std::set<std::string> python_modules;

  bool only_wishes() const { return processes.empty() && node.empty() && python_modules.empty(); }
  bool light() const { return only_wishes() && wish.empty(); }
};

Needs ScanNeeds(std::string_view code, Language language);

}  // namespace stockade

#endif  // STOCKADE_SANDBOX_NEEDS_H_
