#pragma once

#include <filesystem>
#include <string>

#include <absl/functional/function_ref.h>
#include <absl/status/status.h>
#include <absl/status/statusor.h>
#include <absl/strings/string_view.h>

#include "formats/file_io.h"

namespace grapnel {

// Refuses a file that links out of `folder`, if there is one, with this advice, and one that a read
// could wait on.
absl::StatusOr<InputFile> OpenWithin(const std::string& path, const std::string& folder,
                                     absl::string_view advice);

// Has `fill` fill an empty folder, which then takes the place of `path` and all that it held. If
// anything fails, `path` stays as it was.
absl::Status ReplaceFolder(const std::string& path,
                           absl::FunctionRef<absl::Status(const std::filesystem::path&)> fill);

// Copies what `from` holds into the folder `to`, but for what `skip` picks by its relative path.
// Nothing is read through a link: it stays a link, to the copy of its target if that is in `from`.
absl::Status CopyFolder(const std::filesystem::path& from, const std::filesystem::path& to,
                        absl::FunctionRef<bool(const std::filesystem::path&)> skip,
                        Durability durability);

// A link under `folder` that leads into `target`. Empty if there is none.
std::filesystem::path FindLinkInto(const std::filesystem::path& folder,
                                   const std::filesystem::path& target);

}  // namespace grapnel
