#include "formats/folder_io.h"

#include <fcntl.h>

#include <algorithm>
#include <cstdio>
#include <system_error>

#include <absl/strings/str_replace.h>

#include "formats/file_io.h"

namespace grapnel {
namespace {

namespace fs = std::filesystem;

// Afterwards the old folder, if any, is at `staging`.
std::error_code Swap(const fs::path& staging, const fs::path& target) {
  std::error_code error;
  if (!fs::exists(target, error)) {
    fs::rename(staging, target, error);
    return error;
  }
  if (renameat2(AT_FDCWD, staging.c_str(), AT_FDCWD, target.c_str(), RENAME_EXCHANGE) == 0) {
    return {};
  }
  // Network file systems cannot exchange.
  const fs::path aside = StagingPath(target);
  fs::rename(target, aside, error);
  if (error) return error;
  fs::rename(staging, target, error);
  std::error_code ignored;
  fs::rename(aside, error ? target : staging, ignored);
  return error;
}

}  // namespace

fs::path RealPath(const fs::path& path) {
  std::error_code error;
  const fs::path absolute = fs::absolute(path, error);
  fs::path real = fs::weakly_canonical(absolute, error);
  if (error) real = absolute.lexically_normal();
  return real.has_filename() ? real : real.parent_path();
}

bool LiesWithin(const fs::path& path, const fs::path& folder) {
  const fs::path inner = RealPath(path);
  const fs::path outer = RealPath(folder);
  return std::mismatch(outer.begin(), outer.end(), inner.begin(), inner.end()).first == outer.end();
}

absl::Status ReplaceFolder(const std::string& path,
                           absl::FunctionRef<absl::Status(const fs::path&)> fill) {
  const fs::path target = RealPath(path);
  const fs::path staging = StagingPath(target);
  std::error_code error;
  if (!fs::create_directory(staging, error)) return CannotWrite(path, error.message());
  absl::Status status = fill(staging);
  if (status.ok()) error = Swap(staging, target);
  if (error) status = CannotWrite(path, error.message());
  fs::remove_all(staging, error);
  return {status.code(), absl::StrReplaceAll(status.message(), {{staging.string(), path}})};
}

absl::Status CopyFolder(const fs::path& from, const fs::path& to,
                        absl::FunctionRef<bool(const fs::path&)> skip) {
  const fs::path root = RealPath(from);
  std::error_code error;
  for (fs::recursive_directory_iterator entry(root, error), end; !error && entry != end;
       entry.increment(error)) {
    const fs::path& source = entry->path();
    const fs::path relative = source.lexically_relative(root);
    if (source == to || skip(relative)) {
      entry.disable_recursion_pending();
      continue;
    }
    const fs::path copy = to / relative;
    const fs::file_type type = entry->symlink_status(error).type();
    if (type == fs::file_type::directory) fs::create_directory(copy, error);
    if (type == fs::file_type::regular) fs::copy_file(source, copy, error);
    if (type == fs::file_type::symlink) {
      const fs::path real = RealPath(source);
      const bool is_inside = LiesWithin(real, root);
      fs::create_symlink(is_inside ? real.lexically_relative(source.parent_path()) : real, copy,
                         error);
    }
    if (error == std::errc::permission_denied) return CannotRead(source.string(), error.message());
    if (error) return CannotWrite(copy.string(), error.message());
  }
  return error ? CannotRead(from.string(), error.message()) : absl::OkStatus();
}

}  // namespace grapnel
