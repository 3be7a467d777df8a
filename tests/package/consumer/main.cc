// consumer IN OUT: optimizes a graph through the installed library.

#include <grapnel/grapnel.h>

#include <fstream>
#include <iostream>

int main(int argc, char** argv) {
  namespace api = grapnel::v1;
  if (argc != 3) return 2;
  const api::Input input = api::Input::File(argv[1]);
  const api::Result result = api::Optimize(input, {"--fetch=y", "--layout=nchw"});
  std::cout << result.text;
  const api::Input output = api::Input::Bytes(result.graph);
  const bool as_expected = result.status == api::Status::kOk &&
                           api::Verify(output).status == api::Status::kOk &&
                           api::Diff(input, output).status == api::Status::kFinding &&
                           api::Optimize(input, {"--fetch=absent"}).status == api::Status::kError;
  std::ofstream(argv[2], std::ios::binary) << result.graph;
  return as_expected ? 0 : 1;
}
