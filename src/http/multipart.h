#ifndef STOCKADE_HTTP_MULTIPART_H_
#define STOCKADE_HTTP_MULTIPART_H_

#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"

namespace stockade::http {

struct FormPart {
  std::string name;
  std::string file_name;
  std::string_view content;  // Within the body.
};

// For multipart/form-data. Fails with kInvalid.
Result<std::vector<FormPart>> ParseForm(std::string_view content_type, std::string_view body);

}  // namespace stockade::http

#endif  // STOCKADE_HTTP_MULTIPART_H_
