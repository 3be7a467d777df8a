#include "cli/command.h"

#include <iostream>
#include <limits>
#include <map>

#include <absl/strings/str_join.h>
#include <CLI/CLI.hpp>

#include "analysis/suggest.h"
#include "report/escape.h"

namespace grapnel {

void Flags::Positional(const std::string& name, std::string& value, const std::string& help) {
  command_.add_option(name, value, help)->required()->type_name("");
}

void Flags::Switch(const std::string& names, bool& value, const std::string& help) {
  command_.add_flag(names, value, help);
}

void Flags::Text(const std::string& names, const std::string& value_name, std::string& value,
                 const std::string& help, bool required) {
  command_.add_option(names, value, help)->type_name(value_name)->required(required);
}

void Flags::Count(const std::string& names, std::optional<int64_t>& value,
                  const std::string& help) {
  command_
      .add_option_function<int64_t>(
          names, [&value](int64_t count) { value = count; }, help)
      ->type_name("N")
      ->check(CLI::Range(int64_t{0}, std::numeric_limits<int64_t>::max()).description(""));
}

void Flags::List(const std::string& names, const std::string& value_name,
                 std::vector<std::string>& values, const std::string& help, bool split) {
  CLI::Option* option = command_.add_option(names, values, help);
  option->type_name(value_name)->allow_extra_args(false);
  if (split) option->delimiter(',');
}

void Flags::Choice(const std::string& names, std::string& value,
                   const std::vector<std::string>& choices, const std::string& help) {
  command_.add_option(names, value, help)
      ->type_name(absl::StrJoin(choices, "|"))
      ->transform(CLI::IsMember(choices, CLI::ignore_case).description(""));
}

void Flags::Examples(const std::string& text) { command_.footer("Examples:\n" + text); }

int RunCommandLine(const std::vector<Command>& commands, int argc, char** argv) {
  CLI::App app("Checks and optimizes TensorFlow graphs.", "grapnel");
  app.set_version_flag("--version", "grapnel " GRAPNEL_VERSION);
  app.require_subcommand(1);
  std::map<std::string, std::function<ExitCode()>> actions;
  std::vector<absl::string_view> names;
  for (const Command& command : commands) {
    Flags flags(*app.add_subcommand(command.name, command.help));
    actions[command.name] = command.define(flags);
    names.push_back(command.name);
  }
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
    return Fail(absl::InvalidArgumentError(std::string(error.what()) + ". See --help."));
  }
  const ExitCode code = actions[app.get_subcommands().front()->get_name()]();
  if (!std::cout.flush()) return Fail(absl::DataLossError("cannot write to standard output"));
  return code;
}

void PrintNotes(const std::vector<std::string>& notes) {
  for (const std::string& note : notes) std::cerr << "note: " << Printable(note) << "\n";
}

ExitCode Fail(const absl::Status& status) {
  std::cerr << "error: " << Printable(status.message()) << "\n";
  return kExitMisuse;
}

}  // namespace grapnel
