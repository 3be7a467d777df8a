// Mutates graphs rather than bytes, so that most inputs get past the verifier and into the passes.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>

#include "tests/fuzzers/mutator.h"
#include "tests/fuzzers/promises.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  return grapnel::FuzzPromises(data, size);
}

extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t max_size,
                                          unsigned seed) {
  const std::optional<std::string> mutant =
      grapnel::Mutant({reinterpret_cast<const char*>(data), size}, seed);
  if (!mutant || mutant->size() > max_size) return size;
  std::copy(mutant->begin(), mutant->end(), data);
  return mutant->size();
}
