#include "server/tenants_file.h"

#include <algorithm>

#include "base/text.h"
#include "gate/host_surroundings.h"
#include "policy/host_path.h"
#include "policy/node.h"
#include "policy/secrets.h"

namespace stockade::server {
namespace {

constexpr size_t kMaxKeySize = 512;

// It stands in a file's name and in a metric's label.
bool IsTenantName(std::string_view name) {
  return !name.empty() && name.size() <= 64 &&
         ToLower(name).find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_-") ==
             std::string::npos;
}

Status ReadQuota(const Node& node, Quotas& quotas) {
  STOCKADE_CHECK(node.ExpectText());
  const Status set = quotas.Set(node.key, node.text);
  return set.ok() ? set : node.Error(set.failure().message);
}

Result<std::string> ReadKey(const Node& table, Secrets& secrets) {
  const Node* node = table.Find("key");
  if (node == nullptr) return table.Error(R"(a tenant needs a key, as in key = "${secret:NAME}")");
  if (node->kind != Node::Kind::kString) return node->Error("expected a string");
  STOCKADE_TRY(const auto expanded, secrets.Expand(*node, Secrets::Place::kText));
  std::string key(Trim(expanded.value_or("")));
  if (IsKey(key)) return key;
  return node->Error("a key is up to 512 letters, digits and signs of ASCII, without spaces");
}

Result<TenantEntry> ReadTenant(const Node& table, std::string_view directory, const Quotas& usual,
                               Secrets& secrets) {
  if (!IsTenantName(table.key))
    return table.Error("a tenant's name has only letters, digits, _ and -");
  if (table.kind != Node::Kind::kTable) return table.Error("expected a table with a key in it");
  STOCKADE_CHECK(table.ExpectKeys(
      {"key", "policy", "sandboxes", "runs", "queue", "queue_time", "idle", "lifetime", "body"}));
  TenantEntry entry{.name = table.key, .quotas = usual};
  STOCKADE_TRY(entry.key, ReadKey(table, secrets));
  for (const Node& node : table.children) {
    if (node.key == "policy") {
      STOCKADE_CHECK(node.String());
      const Result<std::string> path = ResolveHostPath(directory, node.text);
      if (!path.ok()) return node.Error(path.failure().message);
      entry.policy = *path;
    } else if (node.key != "key") {
      STOCKADE_CHECK(ReadQuota(node, entry.quotas));
    }
  }
  return entry;
}

}  // namespace

bool IsKey(std::string_view text) {
  return !text.empty() && text.size() <= kMaxKeySize &&
         std::ranges::all_of(text, [](char letter) { return letter > ' ' && letter <= '~'; });
}

Result<TenantsFile> TenantsFile::Load(const std::string& path, const Quotas& usual) {
  STOCKADE_TRY(const PolicySource source, PolicySource::Load(path));
  STOCKADE_TRY(const std::unique_ptr<Node> root, Node::Read(source));
  if (const Node* version = root->Find("version"); version != nullptr && version->text != "1") {
    return version->Error("this release reads version 1");
  }
  STOCKADE_CHECK(root->ExpectKeys({"version", "tenants", "secrets"}));
  const HostSurroundings surroundings;
  Secrets secrets(surroundings);
  if (const Node* table = root->Find("secrets"))
    STOCKADE_CHECK(secrets.Declare(*table, source.directory));
  const Node* tenants = root->Find("tenants");
  if (tenants == nullptr || tenants->kind != Node::Kind::kTable || tenants->children.empty()) {
    return SyntaxError(root->key, 0, "it needs a table for each tenant, as in [tenants.acme]");
  }
  TenantsFile file;
  for (const Node& table : tenants->children) {
    STOCKADE_TRY(TenantEntry entry, ReadTenant(table, source.directory, usual, secrets));
    const auto twin = std::ranges::find(file.tenants, entry.key, &TenantEntry::key);
    if (twin != file.tenants.end()) return table.Error(Concat("it has the key of ", twin->name));
    file.tenants.push_back(std::move(entry));
  }
  file.secret_files.assign(secrets.files().begin(), secrets.files().end());
  file.secret_files.push_back(source.path);
  return file;
}

}  // namespace stockade::server
