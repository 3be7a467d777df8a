#include "formats/file_io.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <random>
#include <system_error>
#include <utility>

#include <absl/strings/str_cat.h>

namespace grapnel {
namespace {

namespace fs = std::filesystem;

constexpr absl::string_view kTooLarge =
    "it is larger than 2 GB, which is more than a graph file can hold";

std::string LastError() { return std::generic_category().message(errno); }

// Huge pages spare a network's weights tens of thousands of page faults.
std::shared_ptr<char> Allocate(size_t size) {
  constexpr size_t kHugePage = size_t{2} << 20;
  const bool is_large = size >= 2 * kHugePage;
  void* memory = nullptr;
  if (posix_memalign(&memory, is_large ? kHugePage : 64, size + 1) != 0) return nullptr;
  if (is_large) madvise(memory, size, MADV_HUGEPAGE);
  return {static_cast<char*>(memory), std::free};
}

absl::StatusOr<SharedBytes> ReadStream(const std::string& path, int descriptor) {
  std::string bytes;
  std::string chunk(size_t{1} << 16, '\0');
  while (true) {
    const ssize_t count = read(descriptor, chunk.data(), chunk.size());
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) return CannotRead(path, LastError());
    if (count == 0) return SharedBytes::Own(std::move(bytes));
    if (bytes.size() + count > kMaxMessageBytes) return CannotRead(path, kTooLarge);
    bytes.append(chunk.data(), count);
  }
}

bool WriteAll(int descriptor, absl::Span<const absl::string_view> pieces) {
  for (absl::string_view piece : pieces) {
    while (!piece.empty()) {
      const ssize_t count = write(descriptor, piece.data(), piece.size());
      if (count < 0 && errno == EINTR) continue;
      if (count < 0) return false;
      piece.remove_prefix(count);
    }
  }
  return true;
}

// Some file systems report a full disk only when the file is closed.
absl::Status WriteAndClose(const std::string& path, int descriptor,
                           absl::Span<const absl::string_view> pieces, Durability durability) {
  absl::Status status;
  if (!WriteAll(descriptor, pieces) ||
      (durability == Durability::kOnDisk && fsync(descriptor) != 0)) {
    status = CannotWrite(path, LastError());
  }
  if (close(descriptor) != 0) status.Update(CannotWrite(path, LastError()));
  return status;
}

// A link is written through, not replaced.
fs::path Resolved(const std::string& path) {
  std::error_code error;
  fs::path resolved = fs::weakly_canonical(path, error);
  return error ? fs::path(path) : resolved;
}

}  // namespace

absl::Status CannotRead(absl::string_view path, absl::string_view cause) {
  const std::string name = path == "-" ? "standard input" : absl::StrCat("'", path, "'");
  return absl::InvalidArgumentError(absl::StrCat("cannot read ", name, ": ", cause));
}

absl::Status CannotWrite(absl::string_view path, absl::string_view cause) {
  const std::string name = path == "-" ? "standard output" : absl::StrCat("'", path, "'");
  return absl::InvalidArgumentError(absl::StrCat("cannot write ", name, ": ", cause));
}

absl::StatusOr<InputFile> InputFile::Open(const std::string& path) {
  const int descriptor = path == "-" ? dup(STDIN_FILENO) : open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return CannotRead(path, LastError());
  InputFile file;
  file.path_ = path;
  file.descriptor_.reset(new int(descriptor), [](const int* owned) {
    close(*owned);
    delete owned;
  });

  struct stat info = {};
  if (fstat(descriptor, &info) != 0) return CannotRead(path, LastError());
  if (S_ISREG(info.st_mode) && path != "-") {
    file.size_ = info.st_size;
    return file;
  }
  absl::StatusOr<SharedBytes> streamed = ReadStream(path, descriptor);
  if (!streamed.ok()) return streamed.status();
  file.streamed_ = *std::move(streamed);
  file.size_ = static_cast<int64_t>(file.streamed_.view.size());
  return file;
}

absl::StatusOr<SharedBytes> InputFile::Read(int64_t offset, int64_t count) const {
  if (streamed_.owner) return streamed_.Slice(streamed_.view.substr(offset, count));
  const std::shared_ptr<char> memory = Allocate(count);
  if (!memory) return CannotRead(path_, "there is not enough memory");
  for (int64_t done = 0; done < count;) {
    const ssize_t more = pread(*descriptor_, memory.get() + done, count - done, offset + done);
    if (more < 0 && errno == EINTR) continue;
    if (more < 0) return CannotRead(path_, LastError());
    if (more == 0) return CannotRead(path_, "it shrank while it was being read");
    done += more;
  }
  return SharedBytes{{memory.get(), static_cast<size_t>(count)}, memory};
}

absl::StatusOr<SharedBytes> InputFile::ReadAll() const {
  if (size_ > kMaxMessageBytes) return CannotRead(path_, kTooLarge);
  return Read(0, size_);
}

absl::StatusOr<SharedBytes> ReadFile(const std::string& path) {
  const absl::StatusOr<InputFile> file = InputFile::Open(path);
  if (!file.ok()) return file.status();
  return file->ReadAll();
}

absl::Status CheckWritable(const std::string& path) {
  if (path == "-") return absl::OkStatus();
  if (path.empty()) return CannotWrite(path, "the name is empty");
  struct stat info = {};
  if (stat(path.c_str(), &info) == 0) {
    if (S_ISDIR(info.st_mode)) return CannotWrite(path, "it is a folder");
    if (access(path.c_str(), W_OK) != 0) return CannotWrite(path, LastError());
    if (!S_ISREG(info.st_mode)) return absl::OkStatus();
  }
  const fs::path folder = Resolved(path).parent_path() / ".";
  if (access(folder.c_str(), W_OK) == 0) return absl::OkStatus();
  return CannotWrite(path, errno == ENOENT ? "its folder does not exist" : LastError());
}

absl::Status WriteFile(const std::string& path, absl::Span<const absl::string_view> pieces,
                       Durability durability) {
  if (path == "-") {
    return WriteAll(STDOUT_FILENO, pieces) ? absl::OkStatus() : CannotWrite(path, LastError());
  }
  if (absl::Status status = CheckWritable(path); !status.ok()) return status;

  struct stat old = {};
  const bool exists = stat(path.c_str(), &old) == 0;
  if (exists && !S_ISREG(old.st_mode)) {
    const int descriptor = open(path.c_str(), O_WRONLY | O_CLOEXEC);
    if (descriptor < 0) return CannotWrite(path, LastError());
    return WriteAndClose(path, descriptor, pieces, Durability::kCached);
  }

  const fs::path target = Resolved(path);
  const std::string staging = StagingPath(target);
  const int descriptor = open(staging.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
  if (descriptor < 0) return CannotWrite(path, LastError());
  if (exists) fchmod(descriptor, old.st_mode & 0777);
  absl::Status status = WriteAndClose(path, descriptor, pieces, durability);
  if (status.ok() && std::rename(staging.c_str(), target.c_str()) != 0) {
    status = CannotWrite(path, LastError());
  }
  if (!status.ok()) unlink(staging.c_str());
  return status;
}

std::string StagingPath(const std::string& path) {
  std::random_device random;
  return fs::path(path).parent_path() /
         absl::StrCat(".grapnel-", absl::Hex(random()), absl::Hex(random()), ".part");
}

}  // namespace grapnel
