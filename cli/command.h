#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include <absl/status/status.h>
#include <absl/status/statusor.h>

namespace CLI {
class App;
}

namespace grapnel {

enum ExitCode : int {
  kExitSuccess = 0,
  kExitFinding = 1,  // An invalid graph, a difference, a warning under --strict.
  kExitMisuse = 2,   // A wrong call, or a file that cannot be read or written.
};

// What completion and `--config` need to know of a flag.
struct FlagSpec {
  std::string name;        // The long one, with its dashes.
  std::string value_name;  // Empty for a switch.
  std::string help;
  std::vector<std::string> choices;
  bool repeats = false;
  bool required = false;
};

struct CommandSpec {
  std::string name;
  std::string help;
  std::vector<FlagSpec> flags;
};

// A subcommand's flags. CLI11's headers take longer to compile than any of ours, so only
// command.cc includes them.
class Flags {
 public:
  explicit Flags(CLI::App& command) : command_(command) {}

  void Positional(const std::string& name, std::string& value, const std::string& help);
  void Switch(const std::string& names, bool& value, const std::string& help);
  void Text(const std::string& names, const std::string& value_name, std::string& value,
            const std::string& help, bool required = false);
  void Count(const std::string& names, std::optional<int64_t>& value, const std::string& help);
  // Not negative, and not a NaN.
  void Number(const std::string& names, std::optional<double>& value, const std::string& help);
  // May be repeated. With `split`, one use may also hold several values, between commas.
  void List(const std::string& names, const std::string& value_name,
            std::vector<std::string>& values, const std::string& help, bool split = false);
  // In any letter case; `value` gets the spelling in `choices`.
  void Choice(const std::string& names, std::string& value, const std::vector<std::string>& choices,
              const std::string& help);
  void Examples(const std::string& text);

  const std::vector<FlagSpec>& specs() const { return specs_; }

 private:
  void Record(const std::string& names, FlagSpec spec);

  CLI::App& command_;
  std::vector<FlagSpec> specs_;
};

struct Command {
  std::string name;
  std::string help;
  // Declares the flags, and returns what to run once they are parsed.
  std::function<ExitCode()> (*define)(Flags& flags);
};

int RunCommandLine(const std::vector<Command>& commands, int argc, char** argv);

std::vector<CommandSpec> DescribeCommands(const std::vector<Command>& commands);

// Parses arguments that are no command line, and prints nothing. `--config` works here too.
absl::Status ParseFlags(const std::vector<Command>& commands, const std::string& command,
                        const std::function<void(Flags&)>& define,
                        const std::vector<std::string>& arguments);

// Prints the error and returns kExitMisuse.
ExitCode Fail(const absl::Status& status);

// Prints each on a line of standard error.
void PrintNotes(const std::vector<std::string>& notes);

}  // namespace grapnel
