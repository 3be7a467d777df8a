#include <memory>
#include <string>
#include <vector>

#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>

#include "cli/commands.h"
#include "cli/terminal.h"
#include "optimizers/passes.h"

namespace grapnel {
namespace {

// The words that may follow the flag, between spaces. Empty for anything else, such as a file.
std::string WordsAfter(const FlagSpec& flag) {
  if (flag.name != "--passes" && flag.name != "--enable" && flag.name != "--disable") {
    return absl::StrJoin(flag.choices, " ");
  }
  return absl::StrJoin(AllPasses(), " ", [](std::string* text, const Pass& pass) {
    absl::StrAppend(text, pass.name);
  });
}

std::string Bash(const std::vector<CommandSpec>& commands) {
  std::string names;
  std::string values;
  std::string flags;
  for (const CommandSpec& command : commands) {
    absl::StrAppend(&names, command.name, " ");
    absl::StrAppend(&flags, "      ", command.name, ") words='--help");
    for (const FlagSpec& flag : command.flags) {
      absl::StrAppend(&flags, " ", flag.name);
      if (const std::string words = WordsAfter(flag); !words.empty()) {
        absl::StrAppend(&values, "      '", command.name, " ", flag.name, "') words='", words,
                        "' ;;\n");
      }
    }
    absl::StrAppend(&flags, "' ;;\n");
  }
  return absl::StrCat(R"sh(_grapnel() {
  local word=${COMP_WORDS[COMP_CWORD]} words=
  if ((COMP_CWORD == 1)); then
    words=')sh",
                      names, R"sh(--help --version'
  elif [[ $word == -* ]]; then
    case ${COMP_WORDS[1]} in
)sh",
                      flags, R"sh(    esac
  else
    case "${COMP_WORDS[1]} ${COMP_WORDS[COMP_CWORD-1]}" in
)sh",
                      values, R"sh(      'completion completion') words='bash zsh fish' ;;
    esac
  fi
  COMPREPLY=($(compgen -W "$words" -- "$word"))
}
complete -o default -F _grapnel grapnel
)sh");
}

std::string Fish(const std::vector<CommandSpec>& commands) {
  auto quoted = [](const std::string& text) {
    return "'" + absl::StrReplaceAll(text, {{"\\", "\\\\"}, {"'", "\\'"}}) + "'";
  };
  std::string text;
  for (const CommandSpec& command : commands) {
    absl::StrAppend(&text, "complete -c grapnel -n __fish_use_subcommand -f -a ", command.name,
                    " -d ", quoted(command.help), "\n");
    for (const FlagSpec& flag : command.flags) {
      const std::string words = WordsAfter(flag);
      absl::StrAppend(&text, "complete -c grapnel -n '__fish_seen_subcommand_from ", command.name,
                      "' -l ", flag.name.substr(2), flag.value_name.empty() ? "" : " -r",
                      words.empty() ? "" : " -f -a " + quoted(words), " -d ", quoted(flag.help),
                      "\n");
    }
  }
  return text;
}

}  // namespace

std::function<ExitCode()> DefineCompletion(Flags& flags) {
  auto shell = std::make_shared<std::string>();
  flags.Positional("SHELL", *shell, "bash, zsh or fish.");
  flags.Examples(
      "  source <(grapnel completion bash)\n"
      "  grapnel completion fish > ~/.config/fish/completions/grapnel.fish");
  return [shell] {
    const std::string name = absl::AsciiStrToLower(*shell);
    const std::vector<CommandSpec> commands = DescribeCommands(AllCommands());
    if (name == "bash") {
      PrintResult(Bash(commands));
    } else if (name == "zsh") {
      PrintResult("autoload -U +X bashcompinit && bashcompinit\n" + Bash(commands));
    } else if (name == "fish") {
      PrintResult(Fish(commands));
    } else {
      return Fail(absl::InvalidArgumentError(
          absl::StrCat("there is no completion for '", *shell, "'. Name bash, zsh or fish.")));
    }
    return kExitSuccess;
  };
}

}  // namespace grapnel
