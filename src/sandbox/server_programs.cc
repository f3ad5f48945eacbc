#include "sandbox/server_programs.h"

#include <filesystem>
#include <system_error>

#include "policy/mcp_server.h"

namespace stockade {

std::vector<std::string> ServerPrograms(const Policy& policy) {
  if (policy.outer) return ServerPrograms(*policy.outer);  // A client may have left some out.
  std::vector<std::string> paths;
  for (const auto& server : policy.mcp_servers) {
    paths.insert(paths.end(), server->program_paths.begin(), server->program_paths.end());
    // An argument that names a file may be a script. One that names a folder is more likely data.
    for (const std::string& path : server->argument_paths) {
      std::error_code ignored;
      if (std::filesystem::is_regular_file(path, ignored)) paths.push_back(path);
    }
  }
  return paths;
}

}  // namespace stockade
