#pragma once

#include <filesystem>
#include <string>

#include <absl/functional/function_ref.h>
#include <absl/status/status.h>

namespace grapnel {

// Whether `path` is `folder` or something in it, once all links are followed. Neither need exist.
bool LiesWithin(const std::filesystem::path& path, const std::filesystem::path& folder);

// Has `fill` fill an empty folder, which then takes the place of `path` and all that it held. If
// anything fails, `path` stays as it was.
absl::Status ReplaceFolder(const std::string& path,
                           absl::FunctionRef<absl::Status(const std::filesystem::path&)> fill);

// Copies what `from` holds into the folder `to`, but for what `skip` picks by its relative path.
// Nothing is read through a link: it stays a link, to the copy of its target if that is in `from`.
absl::Status CopyFolder(const std::filesystem::path& from, const std::filesystem::path& to,
                        absl::FunctionRef<bool(const std::filesystem::path&)> skip);

// Without links, dots or a trailing slash.
std::filesystem::path RealPath(const std::filesystem::path& path);

}  // namespace grapnel
