// Any bytes as a model's file: binary or text, a GraphDef, a MetaGraph or a SavedModel's message.

#include <cstddef>
#include <cstdint>

#include "tests/fuzzers/promises.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  return grapnel::FuzzPromises(data, size);
}
