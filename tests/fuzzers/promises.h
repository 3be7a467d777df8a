#pragma once

#include <cstdint>
#include <string>

#include <absl/status/status.h>
#include <absl/strings/string_view.h>

namespace grapnel {

// A GraphDef under test carries its own options in a field that TensorFlow does not use, so that
// one file is a whole test, and any command can still read it.
inline constexpr int kOptionsField = 1000;

struct Outcome {
  bool was_read = false;
  bool was_optimized = false;
  int64_t rewrites = 0;
  std::string broken_promise;  // Empty if all were kept.
};

// Does to a file's bytes what the commands do, whatever the bytes are. Of a graph that is not
// refused it checks the promises that need no TensorFlow: no pass is undone, the passes settle, the
// output is sound, and optimizing it again changes nothing.
Outcome CheckPromises(absl::string_view bytes);

// For a fuzzer: aborts if a promise is broken.
int FuzzPromises(const uint8_t* data, size_t size);

}  // namespace grapnel
