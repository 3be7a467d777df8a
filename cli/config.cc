#include "cli/config.h"

#include <map>
#include <optional>
#include <sstream>
#include <string_view>
#include <utility>

#include <absl/algorithm/container.h>
#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>
#include <toml++/toml.h>

#include "analysis/suggest.h"
#include "formats/file_io.h"
#include "formats/text_file.h"

namespace grapnel {
namespace {

constexpr int64_t kVersion = 1;
// The parser recurses on the parts of dotted keys, and has no limit of its own for those.
constexpr int64_t kMaxDots = 10000;

std::string Place(const toml::source_region& source) {
  return absl::StrCat("line ", source.begin.line, ", column ", source.begin.column, ": ");
}

absl::Status Fault(const toml::node& node, absl::string_view message) {
  return absl::InvalidArgumentError(absl::StrCat(Place(node.source()), message));
}

std::string Normalized(absl::string_view key) {
  return absl::AsciiStrToLower(absl::StrReplaceAll(key, {{"_", "-"}}));
}

const FlagSpec* FindFlag(const CommandSpec& command, const std::string& key) {
  const auto flag = absl::c_find_if(command.flags, [&](const FlagSpec& spec) {
    return Normalized(spec.name) == "--" + Normalized(key) && spec.name != "--config";
  });
  return flag == command.flags.end() ? nullptr : &*flag;
}

absl::Status Unknown(const std::string& key, const toml::node& node,
                     absl::Span<const CommandSpec> commands) {
  std::vector<absl::string_view> names;
  for (const CommandSpec& command : commands) {
    for (const FlagSpec& flag : command.flags) names.push_back(absl::ClippedSubstr(flag.name, 2));
  }
  return Fault(node, absl::StrCat(commands.size() == 1 ? "'" + commands[0].name + "' has no"
                                                       : "no command has the",
                                  " flag '", key, "'.", Suggest(key, names)));
}

// As it would be written on a command line. The parser limits how deep arrays nest.
std::optional<std::string> Spelled(const toml::node& node) {
  if (const auto* text = node.as_string()) return text->get();
  if (const auto* number = node.as_integer()) return absl::StrCat(number->get());
  if (const auto* truth = node.as_boolean()) return truth->get() ? "true" : "false";
  if (const auto* number = node.as_floating_point()) {
    return (std::ostringstream() << *number).str();
  }
  if (!node.is_array()) return std::nullopt;
  std::vector<std::string> items;
  for (const toml::node& item : *node.as_array()) {
    const std::optional<std::string> text = Spelled(item);
    if (!text) return std::nullopt;
    items.push_back(*text);
  }
  return "[" + absl::StrJoin(items, ",") + "]";
}

absl::StatusOr<Setting> SettingOf(const FlagSpec& flag, const toml::node& node) {
  std::vector<std::pair<std::string, const toml::node*>> items;
  if (flag.repeats && node.is_array()) {
    for (const toml::node& item : *node.as_array()) items.emplace_back("", &item);
  } else if (flag.repeats && node.is_table()) {
    for (const auto& [key, item] : *node.as_table()) {
      items.emplace_back(std::string(key.str()) + "=", &item);
    }
  } else if (flag.value_name.empty() && !node.is_boolean()) {
    return Fault(node, flag.name + " takes true or false");
  } else if (!node.is_value()) {
    return Fault(node, flag.name + " takes one value");
  } else {
    items.emplace_back("", &node);
  }
  Setting setting{flag.name};
  for (const auto& [prefix, item] : items) {
    const std::optional<std::string> text = Spelled(*item);
    if (!text) return Fault(*item, flag.name + " takes strings, numbers and booleans");
    setting.values.push_back(prefix + *text);
  }
  return setting;
}

absl::StatusOr<std::vector<Setting>> SettingsIn(const toml::table& file, const CommandSpec& command,
                                                const std::vector<CommandSpec>& commands) {
  if (const toml::node* version = file.get("version");
      version != nullptr && version->value_exact<int64_t>() != kVersion) {
    return Fault(*version, absl::StrCat("this Grapnel reads only 'version = ", kVersion, "'"));
  }
  std::map<std::string, Setting> own;
  std::map<std::string, Setting> shared;
  for (const auto& [name, node] : file) {
    const std::string key(name.str());
    if (key == "version") continue;
    const auto owner = absl::c_find_if(commands, [&](auto& spec) { return spec.name == key; });
    if (owner != commands.end() && node.is_table()) {
      for (const auto& [inner, value] : *node.as_table()) {
        const FlagSpec* flag = FindFlag(*owner, std::string(inner.str()));
        if (flag == nullptr) return Unknown(std::string(inner.str()), value, {&*owner, 1});
        absl::StatusOr<Setting> setting = SettingOf(*flag, value);
        if (!setting.ok()) return setting.status();
        if (key == command.name) own[flag->name] = *std::move(setting);
      }
    } else if (const FlagSpec* flag = FindFlag(command, key)) {
      absl::StatusOr<Setting> setting = SettingOf(*flag, node);
      if (!setting.ok()) return setting.status();
      shared[flag->name] = *std::move(setting);
    } else if (absl::c_none_of(commands, [&](auto& spec) { return FindFlag(spec, key); })) {
      return Unknown(key, node, commands);
    }
  }
  own.merge(shared);
  std::vector<Setting> settings;
  settings.reserve(own.size());
  for (auto& [flag, setting] : own) settings.push_back(std::move(setting));
  return settings;
}

}  // namespace

absl::StatusOr<std::vector<Setting>> ReadConfig(const std::string& path, const CommandSpec& command,
                                                const std::vector<CommandSpec>& commands,
                                                std::vector<std::string>& notes) {
  const absl::StatusOr<SharedBytes> bytes = ReadTextFile(path);
  if (!bytes.ok()) return bytes.status();
  if (absl::StripAsciiWhitespace(bytes->view).empty()) {
    notes.push_back(absl::StrCat("the config file '", path, "' is empty"));
  }
  if (absl::c_count(bytes->view, '.') > kMaxDots) {
    return CannotRead(
        path, absl::StrCat("it has more than ", kMaxDots, " dots, so its keys may nest too deep"));
  }
  try {
    const toml::table file = toml::parse(std::string_view(bytes->view.data(), bytes->view.size()));
    absl::StatusOr<std::vector<Setting>> settings = SettingsIn(file, command, commands);
    return settings.ok() ? settings : CannotRead(path, settings.status().message());
  } catch (const toml::parse_error& error) {
    const bool is_at_end = absl::StrContains(error.what(), "end-of-file");
    return CannotRead(path, absl::StrCat(Place(error.source()), error.what(),
                                         is_at_end ? ". The file may be cut off." : ""));
  }
}

}  // namespace grapnel
