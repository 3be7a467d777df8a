#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include <absl/strings/string_view.h>
#include <gtest/gtest.h>

namespace grapnel {

// A test with an empty folder of its own.
class ScratchTest : public ::testing::Test {
 protected:
  ScratchTest();
  ~ScratchTest() override;

  std::string Path(const std::string& name) const { return folder_ / name; }
  // Makes the folders on the way, and returns the path.
  std::string Write(const std::string& name, absl::string_view content) const;
  std::string Read(const std::string& name) const;
  // Everything under the folder, by relative path.
  std::vector<std::string> List(const std::string& name = ".") const;

 private:
  std::filesystem::path folder_;
};

// The wire form of a message that is given as text. A syntax error fails the test.
std::string Wire(absl::string_view type, absl::string_view text);

// Makes writes past this many bytes fail, as on a full disk, for as long as it lives.
class FileSizeLimit {
 public:
  explicit FileSizeLimit(int bytes);
  ~FileSizeLimit();
};

}  // namespace grapnel
