// The file of `stockade serve --tenants`.
#ifndef STOCKADE_SERVER_TENANTS_FILE_H_
#define STOCKADE_SERVER_TENANTS_FILE_H_

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "server/quota.h"

namespace stockade::server {

struct TenantEntry {
  std::string name;
  std::string key;
  std::optional<std::string> policy;  // A path.
  Quotas quotas;
};

struct TenantsFile {
  // Fails with kPolicy: "FILE:LINE: KEY: what is wrong". No failure holds a key.
  static Result<TenantsFile> Load(const std::string& path, const Quotas& usual);

  std::vector<TenantEntry> tenants;
  std::vector<std::string> secret_files;  // Its own path too.
};

// Whether it can travel in a header, and be typed.
bool IsKey(std::string_view text);

}  // namespace stockade::server

#endif  // STOCKADE_SERVER_TENANTS_FILE_H_
