// The path of an HTTP request, in the one form that is both judged and sent.
#ifndef STOCKADE_POLICY_REQUEST_PATH_H_
#define STOCKADE_POLICY_REQUEST_PATH_H_

#include <string>
#include <string_view>
#include <utility>

#include "base/result.h"
#include "policy/pattern.h"

namespace stockade {

// In upper case. Fails with kInvalid.
Result<std::string> ParseMethod(std::string_view text);

class RequestPath {
 public:
  // From "/PATH?QUERY". Decodes needless escapes, and resolves "." and "..". Fails with kInvalid.
  static Result<RequestPath> Parse(std::string_view target);

  const std::string& path() const { return path_; }
  const std::string& query() const { return query_; }  // With its "?", or empty.
  std::string ToString() const { return path_ + query_; }

  // Whether a server might take it to lead somewhere else, as with "..%2F" and "..;".
  bool IsAmbiguous() const;

 private:
  std::string path_ = "/";
  std::string query_;
};

// "*" stands for any text within one segment, and "**" for any text. A method may come first, as
// in "POST /search".
class PathPattern {
 public:
  // Fails with kInvalid.
  static Result<PathPattern> Parse(std::string_view text);

  bool Matches(std::string_view method, const RequestPath& path) const;
  std::string ToString() const;

 private:
  PathPattern(std::string method, std::string glob, Pattern pattern)
      : method_(std::move(method)), glob_(std::move(glob)), pattern_(std::move(pattern)) {}

  std::string method_;  // Empty for any.
  std::string glob_;
  Pattern pattern_;
};

}  // namespace stockade

#endif  // STOCKADE_POLICY_REQUEST_PATH_H_
