#pragma once

#include <string>

#include <nlohmann/json.hpp>

#include "graph_view/shape.h"

namespace grapnel {

// Keys stay in the order in which they were added. Adding one takes linear time, so build a large
// object from a range or with JsonObject's emplace_back.
using Json = nlohmann::ordered_json;
using JsonObject = Json::object_t;

// Indented ASCII with a final newline. Bytes that are not UTF-8 become U+FFFD.
std::string JsonText(const Json& json);

Json TextOrNull(const std::string& text);

// A list with -1 for an unknown size, or null for an unknown rank.
Json ShapeAsJson(const Shape& shape);

}  // namespace grapnel
