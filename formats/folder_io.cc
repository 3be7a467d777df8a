#include "formats/folder_io.h"

#include <fcntl.h>

#include <cstdio>
#include <system_error>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_replace.h>

#include "formats/paths.h"
#include "formats/staging.h"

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
  const fs::path aside = UnusedNameBeside(target);
  fs::rename(target, aside, error);
  if (error) return error;
  fs::rename(staging, target, error);
  std::error_code ignored;
  fs::rename(aside, error ? target : staging, ignored);
  return error;
}

}  // namespace

absl::StatusOr<InputFile> OpenWithin(const std::string& path, const std::string& folder,
                                     absl::string_view advice) {
  if (!folder.empty() && !LiesWithin(path, folder)) {
    return CannotRead(
        path,
        absl::StrCat("it links out of the model's folder. To read it all the same, ", advice, "."));
  }
  std::error_code error;
  if (fs::is_other(path, error)) return CannotRead(path, "it is not a regular file");
  return InputFile::Open(path);
}

absl::Status ReplaceFolder(const std::string& path,
                           absl::FunctionRef<absl::Status(const fs::path&)> fill) {
  const fs::path target = RealPath(path);
  const Staging staging(target);
  std::error_code error;
  // A private folder stays so.
  const bool is_made = fs::exists(target, error)
                           ? fs::create_directory(staging.path(), target, error)
                           : fs::create_directory(staging.path(), error);
  if (!is_made) return CannotWrite(path, error.message());
  if (const absl::Status status = fill(staging.path()); !status.ok()) {
    return {status.code(),
            absl::StrReplaceAll(status.message(), {{staging.path().string(), path}})};
  }
  if (HeldSignals::IsInterrupted()) return CannotWrite(path, kInterrupted);
  error = Swap(staging.path(), target);
  if (error == std::errc::device_or_resource_busy) {
    return CannotWrite(path, "it is a mount point, which cannot be replaced. Name a folder in it.");
  }
  return error ? CannotWrite(path, error.message()) : absl::OkStatus();
}

absl::Status CopyFolder(const fs::path& from, const fs::path& to,
                        absl::FunctionRef<bool(const fs::path&)> skip, Durability durability) {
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
    if (type == fs::file_type::regular) {
      const absl::StatusOr<InputFile> file = InputFile::Open(source);
      absl::Status status = file.ok() ? file->CopyTo(copy, durability) : file.status();
      if (!status.ok()) return status;
    }
    if (type == fs::file_type::symlink) {
      const fs::path real = RealPath(source);
      const bool is_inside = LiesWithin(real, root);
      fs::create_symlink(is_inside ? real.lexically_relative(source.parent_path()) : real, copy,
                         error);
    }
    if (error) return CannotWrite(copy.string(), error.message());
  }
  return error ? CannotRead(from.string(), error.message()) : absl::OkStatus();
}

fs::path FindLinkInto(const fs::path& folder, const fs::path& target) {
  std::error_code error;
  for (fs::recursive_directory_iterator entry(folder, error), end; !error && entry != end;
       entry.increment(error)) {
    if (entry->is_symlink(error) && LiesWithin(entry->path(), target)) return entry->path();
  }
  return {};
}

}  // namespace grapnel
