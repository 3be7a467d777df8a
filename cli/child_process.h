#pragma once

#include <string>
#include <vector>

#include <absl/status/statusor.h>

namespace grapnel {

// A new private folder, removed with all that it holds when this goes.
class ScratchFolder {
 public:
  static absl::StatusOr<ScratchFolder> Create();
  ScratchFolder(ScratchFolder&& other) noexcept;
  ScratchFolder& operator=(ScratchFolder&&) = delete;
  ~ScratchFolder();

  std::string operator/(const std::string& name) const { return path_ + "/" + name; }

 private:
  explicit ScratchFolder(std::string path);

  std::string path_;
};

struct ChildExit {
  bool succeeded = false;
  std::string description;  // "exited with status 1: " and the end of what it printed.
};

// Runs a program from the PATH, without a shell, and with all that it prints sent to the file
// `log`. Fails if it cannot be started. With `cpu_seconds`, it is ended once it has used them.
absl::StatusOr<ChildExit> RunChild(std::vector<std::string> arguments, const std::string& log,
                                   int cpu_seconds = 0);

}  // namespace grapnel
