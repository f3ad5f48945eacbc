#include "cli/serve_tenants.h"

#include <algorithm>
#include <filesystem>
#include <set>
#include <utility>

#include "base/text.h"
#include "cli/policy_loading.h"
#include "cli/serve_overlaps.h"
#include "gate/host_surroundings.h"
#include "policy/node.h"
#include "server/tenants_file.h"

namespace stockade {
namespace {

using server::Quotas;
using server::TenantEntry;

Result<Quotas> ReadQuotas(const std::vector<std::string>& typed) {
  Quotas quotas;
  for (const std::string_view text : typed) {
    const size_t sign = text.find('=');
    const Status set = sign == std::string_view::npos
                           ? Failure{ErrorCode::kInvalid, "expected NAME=VALUE, as in sandboxes=50"}
                           : quotas.Set(ToLower(Trim(text.substr(0, sign))), text.substr(sign + 1));
    if (!set.ok())
      return Failure{ErrorCode::kInvalid,
                     Concat("--quota ", Quoted(text), ": ", set.failure().message)};
  }
  return quotas;
}

struct Loaded {
  Policy policy;
  std::shared_ptr<const Node> written;
};

Result<Loaded> Load(SandboxOptions options, const TenantEntry& entry, bool is_listed) {
  if (entry.policy) options.policy = entry.policy;
  STOCKADE_TRY(const PolicySource source, LoadPolicySource(options));
  Loaded loaded;
  STOCKADE_TRY(loaded.policy, Policy::Parse(source, HostSurroundings()));
  STOCKADE_TRY(loaded.written, Node::Read(source));
  Policy& policy = loaded.policy;
  policy.tenant = entry.name;
  if (options.tier) {
    STOCKADE_TRY(const Tier tier, PinTier(policy, *options.tier));
    policy.tiers = {{tier}, true};
  }
  if (policy.audit_path.empty()) {
    STOCKADE_TRY(policy.audit_path, LogInStateFolder(is_listed ? "serve-" + entry.name : "serve"));
  }
  return loaded;
}

// No guest may see a key, or what is another tenant's.
void HideFromEachOther(std::vector<Loaded>& all, std::set<std::string> hidden) {
  for (const auto& [policy, written] : all) {
    hidden.insert(policy.secret_files.begin(), policy.secret_files.end());
    hidden.insert({policy.path, policy.audit_path});
  }
  hidden.erase("");
  for (auto& [policy, written] : all) {
    policy.secret_files.assign(hidden.begin(), hidden.end());
    // These two have guards of their own.
    std::erase(policy.secret_files, policy.path);
    std::erase(policy.secret_files, policy.audit_path);
  }
}

}  // namespace

Result<std::vector<server::TenantSettings>> LoadTenants(const ServeOptions& options,
                                                        const std::string& operator_key) {
  STOCKADE_TRY(const Quotas quotas, ReadQuotas(options.quotas));
  server::TenantsFile file{{{.name = "default", .key = operator_key, .quotas = quotas}}};
  if (options.tenants) {
    STOCKADE_TRY(file, server::TenantsFile::Load(*options.tenants, quotas));
  }
  std::vector<Loaded> all;
  for (const TenantEntry& entry : file.tenants) {
    if (options.tenants && entry.key == operator_key) {
      return Failure{ErrorCode::kPolicy,
                     Concat("the tenant ", entry.name,
                            " has the operator's key, STOCKADE_API_KEY: give it another")};
    }
    STOCKADE_TRY(all.emplace_back(), Load(options.sandbox, entry, options.tenants.has_value()));
    if (file.tenants.size() > 1 && !all.back().policy.tiers.stated) {
      return Failure{ErrorCode::kPolicy,
                     Concat("with several tenants, the policy of ", entry.name,
                            " must state `tiers`: the walls that ",
                            R"(keep them apart, as in tiers = ["wasm", "gvisor"])")};
    }
  }
  std::set<std::string> keys(file.secret_files.begin(), file.secret_files.end());
  std::error_code ignored;  // Loading the key fails too.
  if (options.private_key) keys.insert(std::filesystem::absolute(*options.private_key, ignored));
  HideFromEachOther(all, std::move(keys));
  std::vector<server::TenantSettings> tenants;
  for (size_t index = 0; index < all.size(); ++index) {
    const auto policy = std::make_shared<const Policy>(std::move(all[index].policy));
    tenants.push_back(
        {file.tenants[index].key, {policy, all[index].written}, file.tenants[index].quotas});
  }
  STOCKADE_CHECK(CheckOverlaps(tenants, options.sandbox.tools));
  return tenants;
}

}  // namespace stockade
