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
// Without empty parts.
Strings PartsOf(std::string_view text, char separator);
std::string FolderOf(std::string_view path);
std::string NameIn(std::string_view path);
// Empty if there is no such file.
std::string RealPath(const std::string& path);
bool Exists(const std::string& path);
Strings NamesIn(const std::string& folder);
bool IsInside(std::string_view path, std::string_view folder);

// A program on the PATH, or empty. Relative entries, which lead to the current folder, are skipped.
std::string FindProgram(const std::string& name);

struct Command {
  Strings arguments;
  Strings variables;     // NAME=VALUE, on top of the host's.
  bool patient = false;  // Whether it may take more than a minute.
  OnLine on_line;        // For its standard output, if that is not to be returned.
};

// Runs it in `/`, with a standard input that ends when we do. It fails with kInvalid, and the end
// of its stderr, if the program is at fault; any other failure may pass.
Result<std::string> Run(const Command& command, const Context& context);

}  // namespace stockade::environment

#endif  // STOCKADE_ENVIRONMENT_HOST_H_
