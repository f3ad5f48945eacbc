// The path of an HTTP request, in the one form that is both judged and sent.
#ifndef STOCKADE_POLICY_REQUEST_PATH_H_
#define STOCKADE_POLICY_REQUEST_PATH_H_

#include <string>
#include <string_view>
#include <utility>

#include "base/result.h"
#include "policy/pattern.h"

namespace stockade {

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

// "*" stands for any text within one segment, and "**" for any text.
class PathPattern {
 public:
  // Fails with kInvalid.
  static Result<PathPattern> Parse(std::string_view text);

  bool Matches(const RequestPath& path) const;
  const std::string& text() const { return text_; }

 private:
  PathPattern(std::string text, Pattern pattern)
      : text_(std::move(text)), pattern_(std::move(pattern)) {}

  std::string text_;
  Pattern pattern_;
};

}  // namespace stockade

#endif  // STOCKADE_POLICY_REQUEST_PATH_H_
