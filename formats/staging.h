#pragma once

#include <csignal>
#include <filesystem>

namespace grapnel {

inline constexpr char kInterrupted[] = "the command was interrupted";

// An unused hidden name beside a target, from where a rename to the target is atomic. Whatever is
// under the name is removed when this goes. A signal that asks the process to end waits until then.
class Staging {
 public:
  explicit Staging(const std::filesystem::path& target);
  Staging(const Staging&) = delete;
  Staging& operator=(const Staging&) = delete;
  ~Staging();

  const std::filesystem::path& path() const { return path_; }

  // Whether such a signal is waiting, so that the write should be given up.
  static bool IsInterrupted();

 private:
  std::filesystem::path path_;
  sigset_t old_mask_ = {};
};

std::filesystem::path UnusedNameBeside(const std::filesystem::path& path);

}  // namespace grapnel
