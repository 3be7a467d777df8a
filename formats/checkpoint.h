#pragma once

// A checkpoint bundle: PREFIX.index, and the shards PREFIX.data-00000-of-00002 and so on. Field
// numbers are those of proto/checkpoint.proto. Errors name the file.

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include <absl/status/status.h>
#include <absl/status/statusor.h>

#include "formats/checkpoint_index.h"
#include "formats/file_io.h"
#include "formats/tensor_slice.h"
#include "graph_view/tensor.h"

namespace grapnel {

// The prefix that a user means by a prefix, one of its files, a training folder or a SavedModel.
absl::StatusOr<std::string> FindCheckpoint(const std::string& path);

class Checkpoint {
 public:
  struct Entry {
    DataType type = DataType::kInvalid;
    Dims dims;
    std::vector<StoredSlice> slices;  // If it was saved in parts.
    int64_t shard = 0;
    int64_t offset = 0;
    int64_t size = 0;
    uint32_t checksum = 0;
  };

  // With a `folder`, no file is read that links out of it.
  static absl::StatusOr<Checkpoint> Open(const std::string& prefix, const std::string& folder = "");

  const std::string& prefix() const { return prefix_; }
  const Entry* Find(const std::string& key) const;
  std::set<std::string> Keys() const;

  // Whether every shard is there and long enough. Reads none of them.
  absl::Status CheckShards() const;

  // The tensor, or a part of it, however it was partitioned when saved. Checks the checksums.
  absl::StatusOr<Tensor> Read(const std::string& key,
                              const std::optional<TensorSlice>& part = std::nullopt) const;

  // For a checkpoint of TensorFlow 2's objects: the keys, by the names of their variables. A name
  // that several variables have is left out.
  absl::StatusOr<std::map<std::string, std::string>> KeysByVariableName() const;

  // Writes a bundle of one shard with only these tensors.
  absl::Status WriteSubset(const std::set<std::string>& keys, const std::string& prefix,
                           Durability durability) const;

 private:
  absl::Status Damaged(const std::string& key) const;
  absl::StatusOr<InputFile> OpenShardOf(const Entry& entry) const;
  absl::StatusOr<SharedBytes> ReadBytes(const Entry& entry) const;
  absl::StatusOr<Tensor> ReadEntry(const std::string& key, const Entry& entry) const;

  std::string prefix_;
  std::string folder_;
  int64_t num_shards_ = 0;
  CheckpointIndex index_;
  std::map<std::string, Entry> entries_;
};

}  // namespace grapnel
