// The small text files of /proc and of cgroups, and the folders that hold them.
#ifndef STOCKADE_JAIL_KERNEL_FILES_H_
#define STOCKADE_JAIL_KERNEL_FILES_H_

#include <fcntl.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/fd.h"
#include "base/result.h"

namespace stockade::jail {

// "cannot STEP: REASON", from errno.
Failure Cannot(std::string_view step);

Fd OpenFolder(const std::string& path, int from = AT_FDCWD);
// Without "." and "..". Empty if the folder cannot be read.
std::vector<std::string> ListFolder(const std::string& path, int from = AT_FDCWD);

// Empty if the file cannot be read.
std::string ReadText(const std::string& path, int from = AT_FDCWD);
// In one write, to a file that exists. Sets errno on failure.
bool WriteText(const std::string& path, std::string_view text, int from = AT_FDCWD);

// The number at the start of `text`, after any blanks.
std::optional<uint64_t> LeadingNumber(std::string_view text);
// The number on the line that starts with `key` and a blank.
std::optional<uint64_t> Field(std::string_view text, std::string_view key);

}  // namespace stockade::jail

#endif  // STOCKADE_JAIL_KERNEL_FILES_H_
