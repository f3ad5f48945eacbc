// What is known of the files in writable copies, by the guest's paths.
#ifndef STOCKADE_AGENT_COPY_INDEX_H_
#define STOCKADE_AGENT_COPY_INDEX_H_

#include <sys/types.h>

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <tuple>

namespace stockade::agent {

struct Item {
  // Null if nothing is there. It follows no link at the end, and first gives the agent back the
  // rights that it needs: a folder that cannot be read must never pass for an empty one.
  static std::optional<Item> At(const std::string& path);

  using Id = std::tuple<dev_t, ino_t, int64_t, mode_t>;  // With its birth time and type.
  Id id() const { return {device, inode, born, type}; }

  mode_t type = 0;
  mode_t rights = 0;
  dev_t device = 0;
  ino_t inode = 0;
  uint64_t size = 0;
  int64_t born = 0;  // In nanoseconds, like the next two.
  int64_t modified = 0;
  int64_t changed = 0;

  uint64_t fingerprint = 0;  // Of a file's bytes, as the host last had them.
  bool on_host = false;
  bool made_here = false;
};

using CopyIndex = std::map<std::string, Item>;

// It tells accidents apart, and is no defence: a guest can only hide its own change with it.
uint64_t FingerprintOf(const std::string& path);

// Waits, for a tick of the kernel's clock at most, until a change would get a later time than this.
void AwaitTimeAfter(int64_t changed);

}  // namespace stockade::agent

#endif  // STOCKADE_AGENT_COPY_INDEX_H_
