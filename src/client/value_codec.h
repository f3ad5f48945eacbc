// Between the public Value and the tagged JSON of docs/values.md.
#ifndef STOCKADE_CLIENT_VALUE_CODEC_H_
#define STOCKADE_CLIENT_VALUE_CODEC_H_

#include <string_view>

#include "base/json.h"
#include "stockade/stockade.h"

namespace stockade::v1::detail {

// Throws StockadeError for text that is not UTF-8, which JSON would silently change.
Json Encode(const Value& value);
Value Decode(const Json& json);

// Throws StockadeError where Json::Parse fails.
Json ParseJson(std::string_view text);

}  // namespace stockade::v1::detail

#endif  // STOCKADE_CLIENT_VALUE_CODEC_H_
