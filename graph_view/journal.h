#pragma once

#include <cstdint>
#include <deque>
#include <memory>
#include <variant>

#include "graph_view/model.h"

namespace grapnel {

// One step of an edit, with what it takes to undo it.
struct Edit {
  enum class Kind : uint8_t {
    kAddNode,
    kRemoveNode,
    kRename,
    kSetFields,
    kSetInput,
    kPushInput,
    kPopInput,
    kAddControl,
    kRemoveControl,
    kAppendEnd,
    kSetHeader,
    kAddFunction,
    kRemoveFunction,
  };

  Kind kind;
  Node node;
  int index = 0;
  // The input's source, the control's source, the name, the fields or the header before the edit.
  std::variant<Output, absl::string_view, std::unique_ptr<NodeFields>,
               std::unique_ptr<FunctionHeader>>
      before;
  Graph* graph = nullptr;
};

struct Model::Journal {
  std::deque<Edit> edits;
};

}  // namespace grapnel
