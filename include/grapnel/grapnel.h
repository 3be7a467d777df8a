#pragma once

// Grapnel's whole public C++ interface. It needs C++17 and nothing but the standard library.
//
// Each function is a command of `grapnel` that writes no file and prints nothing. It takes that
// command's flags, one string each, as in {"--fetch=y", "--layout=nchw"}, without those that name
// an output or a format. Calls may run in several threads at once.

#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace grapnel::v1 {

// A model in any form that the commands read.
struct Input {
  static Input File(std::string path) { return {true, std::move(path), {}}; }
  // The bytes are not copied, and must last until the call returns.
  static Input Bytes(std::string_view bytes) { return {false, {}, bytes}; }

  bool is_file = false;
  std::string path;
  std::string_view bytes;
};

// The command's exit status.
enum class Status {
  kOk = 0,
  kFinding = 1,  // An invalid graph, a difference, a warning under --strict.
  kError = 2,    // A wrong flag, or an input that cannot be read.
};

struct Result {
  Status status = Status::kError;
  std::string graph;   // From Optimize, with kOk: the bytes that `-o OUT.pb` would write.
  std::string report;  // JSON, as from `--report` or `--format json`. Empty with kError.
  std::string text;    // For people: the summary, the diagnostics, the diff or the error.
};

// With kFinding, the report lists the diagnostics as that of Verify does.
Result Optimize(const Input& model, const std::vector<std::string>& flags = {});
Result Verify(const Input& model, const std::vector<std::string>& flags = {});
Result Diff(const Input& before, const Input& after, const std::vector<std::string>& flags = {});

// "0.1.0"
std::string Version();

}  // namespace grapnel::v1
