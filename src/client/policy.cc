#include "base/base64.h"
#include "base/fd.h"
#include "client/supervisor_link.h"
#include "client/value_codec.h"
#include "stockade/stockade.h"

namespace stockade::v1 {
namespace {

// Above the supervisor's own limit, which gives the better message.
constexpr size_t kMaxFileSize = size_t{64} << 20U;

std::string Checked(const Json& source) {
  std::string text = source.Dump();
  detail::SupervisorLink::Get()->Request(Json::Object{{"op", "check"}}, text);
  return text;
}

}  // namespace

Policy::Policy(const Value& document)
    : source_(Checked(Json::Object{{"directory", std::filesystem::current_path().string()},
                                   {"document", detail::Encode(document)}})) {}

Policy Policy::load(const std::filesystem::path& path) {
  const Result<std::string> data = ReadFile(path, kMaxFileSize);
  if (!data.ok()) throw PolicyError(data.failure().message);
  const std::filesystem::path absolute = std::filesystem::absolute(path);
  Policy policy;
  policy.source_ = Checked(Json::Object{{"directory", absolute.parent_path().string()},
                                        {"path", absolute.string()},
                                        {"data", EncodeBase64(*data)}});
  return policy;
}

}  // namespace stockade::v1
