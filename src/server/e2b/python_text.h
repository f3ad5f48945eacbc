#ifndef STOCKADE_SERVER_E2B_PYTHON_TEXT_H_
#define STOCKADE_SERVER_E2B_PYTHON_TEXT_H_

#include <string>

#include "base/json.h"

namespace stockade::server::e2b {

// A value of docs/values.md, much as Python's repr writes it.
std::string PythonText(const Json& value);

}  // namespace stockade::server::e2b

#endif  // STOCKADE_SERVER_E2B_PYTHON_TEXT_H_
