#include "report/json.h"

#include <vector>

namespace grapnel {

std::string JsonText(const Json& json) {
  return json.dump(2, ' ', true, Json::error_handler_t::replace) + "\n";
}

Json TextOrNull(const std::string& text) { return text.empty() ? Json() : Json(text); }

Json ShapeAsJson(const Shape& shape) {
  return shape.has_rank() ? Json(std::vector<int64_t>(shape.dims().begin(), shape.dims().end()))
                          : Json();
}

}  // namespace grapnel
