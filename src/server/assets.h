#ifndef STOCKADE_SERVER_ASSETS_H_
#define STOCKADE_SERVER_ASSETS_H_

#include <string_view>

namespace stockade::server {

// The text of a file in assets/. Empty if there is none of that name.
std::string_view Asset(std::string_view name);

}  // namespace stockade::server

#endif  // STOCKADE_SERVER_ASSETS_H_
