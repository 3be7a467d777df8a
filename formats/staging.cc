#include "formats/staging.h"

#include <random>
#include <system_error>

#include <absl/algorithm/container.h>
#include <absl/strings/str_cat.h>

namespace grapnel {
namespace {

namespace fs = std::filesystem;

constexpr int kRequestsToEnd[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM};

// A blocked signal waits even if it is to be ignored, as under nohup.
bool IsIgnored(int signal) {
  struct sigaction action = {};
  return sigaction(signal, nullptr, &action) == 0 && action.sa_handler == SIG_IGN;
}

}  // namespace

Staging::Staging(const fs::path& target) : path_(UnusedNameBeside(target)) {
  sigset_t signals;
  sigemptyset(&signals);
  for (const int signal : kRequestsToEnd) sigaddset(&signals, signal);
  pthread_sigmask(SIG_BLOCK, &signals, &old_mask_);
}

Staging::~Staging() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
  pthread_sigmask(SIG_SETMASK, &old_mask_, nullptr);
}

bool Staging::IsInterrupted() {
  sigset_t waiting;
  sigpending(&waiting);
  return absl::c_any_of(kRequestsToEnd, [&](int signal) {
    return sigismember(&waiting, signal) == 1 && !IsIgnored(signal);
  });
}

fs::path UnusedNameBeside(const fs::path& path) {
  std::random_device random;
  return path.parent_path() /
         absl::StrCat(".grapnel-", absl::Hex(random()), absl::Hex(random()), ".part");
}

}  // namespace grapnel
