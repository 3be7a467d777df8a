// grapnel._core: the public C++ functions, for python/grapnel/__init__.py to wrap.

#include <string>
#include <vector>

#include <nanobind/nanobind.h>
#include <nanobind/stl/vector.h>

#include "cli/commands.h"
#include "grapnel/grapnel.h"

namespace grapnel {
namespace {

namespace nb = nanobind;

// Paths and flags come as bytes, since they need not be UTF-8.
std::vector<std::string> Strings(const std::vector<nb::bytes>& items) {
  std::vector<std::string> strings;
  strings.reserve(items.size());
  for (const nb::bytes& item : items) strings.emplace_back(item.c_str(), item.size());
  return strings;
}

v1::Input InputOf(bool is_file, const nb::bytes& data) {
  return is_file ? v1::Input::File({data.c_str(), data.size()})
                 : v1::Input::Bytes({data.c_str(), data.size()});
}

template <typename Function, typename... Arguments>
nb::tuple Call(Function function, const Arguments&... arguments) {
  v1::Result result;
  {
    const nb::gil_scoped_release unlocked;
    result = function(arguments...);
  }
  auto bytes = [](const std::string& text) { return nb::bytes(text.data(), text.size()); };
  return nb::make_tuple(static_cast<int>(result.status), bytes(result.graph), bytes(result.report),
                        bytes(result.text));
}

int Main(const std::vector<nb::bytes>& items) {
  std::vector<std::string> arguments = Strings(items);
  std::vector<char*> argv(arguments.size() + 1);
  for (size_t i = 0; i < arguments.size(); ++i) argv[i] = arguments[i].data();
  return RunProgram(static_cast<int>(arguments.size()), argv.data());
}

}  // namespace

NB_MODULE(_core, module) {
  using Flags = std::vector<nb::bytes>;
  module.def("optimize", [](bool is_file, const nb::bytes& data, const Flags& flags) {
    return Call(v1::Optimize, InputOf(is_file, data), Strings(flags));
  });
  module.def("verify", [](bool is_file, const nb::bytes& data, const Flags& flags) {
    return Call(v1::Verify, InputOf(is_file, data), Strings(flags));
  });
  module.def("diff", [](bool a_is_file, const nb::bytes& a, bool b_is_file, const nb::bytes& b,
                        const Flags& flags) {
    return Call(v1::Diff, InputOf(a_is_file, a), InputOf(b_is_file, b), Strings(flags));
  });
  module.def("main", Main);
  module.def("version", [] { return nb::str(v1::Version().c_str()); });
}

}  // namespace grapnel
