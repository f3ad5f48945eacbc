// What this folder needs from the host: its variables and its programs. All of it may block.
#ifndef STOCKADE_ENVIRONMENT_HOST_H_
#define STOCKADE_ENVIRONMENT_HOST_H_

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"

namespace stockade::environment {

using Strings = std::vector<std::string>;
using OnLine = std::function<void(std::string_view)>;

// What a piece of blocking work is done with.
struct Context {
  std::string scripts;  // The folder of probe.py and install.py, in the runtime folder.
  int stop = -1;        // Once this descriptor is readable, every wait fails.

  // Fails if the work is to stop.
  Status Check() const;
  // The same, after waiting a moment.
  Status Pause() const;
};

// One line on stderr, if that is a terminal.
void ShowProgress(std::string_view line);

// Empty if it is not set.
std::string Variable(const char* name);
std::string FolderOf(std::string_view path);
std::string NameIn(std::string_view path);
// Empty if there is no such file.
std::string RealPath(const std::string& path);
bool Exists(const std::string& path);
Strings NamesIn(const std::string& folder);

// A program on the PATH, or empty. Relative entries, which lead to the current folder, are skipped.
std::string FindProgram(const std::string& name);

}  // namespace stockade::environment

#endif  // STOCKADE_ENVIRONMENT_HOST_H_
