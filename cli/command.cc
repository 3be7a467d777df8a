#include "cli/command.h"

#include <cerrno>
#include <iostream>
#include <limits>
#include <map>
#include <memory>

#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <CLI/CLI.hpp>

#include "analysis/suggest.h"
#include "cli/config.h"
#include "cli/terminal.h"
#include "report/escape.h"

namespace grapnel {
namespace {

// The flags that every command has.
struct CommonFlags {
  std::string config;
  bool quiet = false;
  std::vector<std::string> notes;  // On the config file.

  void Define(Flags& flags) {
    flags.Text("--config", "FILE", config, "Take the flags that are not given from a TOML file.");
    flags.Switch("-q,--quiet", quiet, "Print no notes, summaries or progress.");
  }
};

absl::Status Misuse(const std::string& message) {
  return absl::InvalidArgumentError(message + ". See --help.");
}

// Fills in what the arguments left out, and only then asks for the flags that are required.
absl::Status Complete(CLI::App& app, const CommandSpec& command, CommonFlags& common,
                      const std::vector<Command>& commands) {
  if (const std::string config = common.config; !config.empty()) {
    const auto settings = ReadConfig(config, command, DescribeCommands(commands), common.notes);
    if (!settings.ok()) return settings.status();
    for (const Setting& setting : *settings) {
      CLI::Option* option = app.get_option_no_throw(setting.flag);
      if (option == nullptr || option->count() > 0 || setting.values.empty()) continue;
      try {
        option->add_result(setting.values)->run_callback();
      } catch (const CLI::Error& error) {
        return absl::InvalidArgumentError(absl::StrCat("in '", config, "': ", error.what()));
      }
    }
  }
  for (const FlagSpec& flag : command.flags) {
    if (flag.required && app.count(flag.name) == 0) return Misuse(flag.name + " is required");
  }
  return absl::OkStatus();
}

}  // namespace

void Flags::Record(const std::string& names, FlagSpec spec) {
  spec.name = names.substr(names.find("--"));
  specs_.push_back(std::move(spec));
}

void Flags::Positional(const std::string& name, std::string& value, const std::string& help) {
  command_.add_option(name, value, help)->required()->type_name("");
}

void Flags::Switch(const std::string& names, bool& value, const std::string& help) {
  command_.add_flag(names, value, help);
  Record(names, {.help = help});
}

void Flags::Text(const std::string& names, const std::string& value_name, std::string& value,
                 const std::string& help, bool required) {
  command_.add_option(names, value, required ? help + " Required." : help)->type_name(value_name);
  Record(names, {.value_name = value_name, .help = help, .required = required});
}

void Flags::Count(const std::string& names, std::optional<int64_t>& value,
                  const std::string& help) {
  command_
      .add_option_function<int64_t>(
          names, [&value](int64_t count) { value = count; }, help)
      ->type_name("N")
      ->check(CLI::Range(int64_t{0}, std::numeric_limits<int64_t>::max()).description(""));
  Record(names, {.value_name = "N", .help = help});
}

void Flags::Number(const std::string& names, std::optional<double>& value,
                   const std::string& help) {
  auto parse = [&value](const CLI::results_t& texts) {
    return absl::SimpleAtod(texts.front(), &value.emplace()) && *value >= 0;
  };
  command_.add_option(names, CLI::callback_t(parse), help)->type_name("X");
  Record(names, {.value_name = "X", .help = help});
}

void Flags::List(const std::string& names, const std::string& value_name,
                 std::vector<std::string>& values, const std::string& help, bool split) {
  CLI::Option* option = command_.add_option(names, values, help);
  option->type_name(value_name)->allow_extra_args(false);
  if (split) option->delimiter(',');
  Record(names, {.value_name = value_name, .help = help, .repeats = true});
}

void Flags::Choice(const std::string& names, std::string& value,
                   const std::vector<std::string>& choices, const std::string& help) {
  command_.add_option(names, value, help)
      ->type_name(absl::StrJoin(choices, "|"))
      ->transform(CLI::IsMember(choices, CLI::ignore_case).description(""));
  Record(names, {.value_name = "CHOICE", .help = help, .choices = choices});
}

void Flags::Examples(const std::string& text) { command_.footer("Examples:\n" + text); }

std::vector<CommandSpec> DescribeCommands(const std::vector<Command>& commands) {
  std::vector<CommandSpec> specs;
  for (const Command& command : commands) {
    CLI::App app;
    Flags flags(app);
    CommonFlags common;
    const auto action = command.define(flags);
    common.Define(flags);
    specs.push_back({command.name, command.help, flags.specs()});
  }
  return specs;
}

absl::Status ParseFlags(const std::vector<Command>& commands, const std::string& command,
                        const std::function<void(Flags&)>& define,
                        const std::vector<std::string>& arguments) {
  CLI::App app;
  app.set_help_flag();
  Flags flags(app);
  CommonFlags common;
  define(flags);
  common.Define(flags);
  try {
    app.parse(std::vector<std::string>(arguments.rbegin(), arguments.rend()));
  } catch (const CLI::ParseError& error) {
    return absl::InvalidArgumentError(error.what());
  }
  return Complete(app, {command, "", flags.specs()}, common, commands);
}

int RunCommandLine(const std::vector<Command>& commands, int argc, char** argv) {
  CLI::App app("Checks and optimizes TensorFlow graphs.", "grapnel");
  app.set_version_flag("--version", "grapnel " GRAPNEL_VERSION);
  app.require_subcommand(1);
  CommonFlags common;
  std::map<std::string, std::pair<CommandSpec, std::function<ExitCode()>>> actions;
  std::vector<absl::string_view> names;
  for (const Command& command : commands) {
    Flags flags(*app.add_subcommand(command.name, command.help));
    auto action = command.define(flags);
    common.Define(flags);
    actions[command.name] = {{command.name, command.help, flags.specs()}, std::move(action)};
    names.push_back(command.name);
  }
  Flags root(app);
  common.Define(root);
  root.Examples(
      "  grapnel inspect model.pb\n"
      "  grapnel optimize model.pb -o fast.pb --fetch logits\n"
      "  grapnel optimize --help");
  if (argc == 1) {
    std::cerr << app.help();
    return kExitMisuse;
  }
  if (argv[1][0] != '-' && !actions.contains(argv[1])) {
    return Fail(absl::InvalidArgumentError(std::string("there is no command '") + argv[1] + "'." +
                                           Suggest(argv[1], names)));
  }
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& request) {
    return app.exit(request);
  } catch (const CLI::ParseError& error) {
    return Fail(Misuse(error.what()));
  }
  CLI::App& chosen = *app.get_subcommands().front();
  const auto& [spec, action] = actions[chosen.get_name()];
  const absl::Status completed = Complete(chosen, spec, common, commands);
  SetQuiet(common.quiet);
  PrintNotes(common.notes);
  if (!completed.ok()) return Fail(completed);
  const ExitCode code = action();
  ClearProgress();
  if (std::cout.flush()) return code;
  // A reader such as `head` that has seen enough needs no message.
  return errno == EPIPE ? kExitMisuse
                        : Fail(absl::DataLossError("cannot write to standard output"));
}

void PrintNotes(const std::vector<std::string>& notes) {
  for (const std::string& note : notes) PrintMessage("note: " + Printable(note));
}

ExitCode Fail(const absl::Status& status) {
  PrintMessage("error: " + Printable(status.message()));
  return kExitMisuse;
}

}  // namespace grapnel
