#include "formats/checkpoint.h"

#include <algorithm>
#include <filesystem>
#include <iterator>
#include <system_error>
#include <utility>

#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>

#include "formats/crc32c.h"
#include "formats/fields.h"
#include "formats/folder_io.h"
#include "formats/other_files.h"
#include "formats/text_file.h"
#include "graph_view/codec.h"
#include "proto/text_format.h"
#include "proto/wire.h"

namespace grapnel {
namespace {

namespace fs = std::filesystem;

constexpr char kObjectGraphKey[] = "_CHECKPOINTABLE_OBJECT_GRAPH";

constexpr char kNameIt[] = "name it with --checkpoint";

bool HasIndex(const std::string& prefix) {
  std::error_code error;
  return fs::exists(prefix + ".index", error);
}

std::string ShardPath(const std::string& prefix, int64_t shard, int64_t num_shards) {
  return absl::StrFormat("%s.data-%05d-of-%05d", prefix, shard, num_shards);
}

std::optional<Checkpoint::Entry> DecodeEntry(const std::string& key, absl::string_view message) {
  const std::optional<Shape> shape = DecodeShape(BytesField(message, 2));
  if (!shape || !shape->num_elements()) return std::nullopt;
  Checkpoint::Entry entry;
  entry.dims = shape->dims();
  std::set<std::string> slice_keys;
  WireReader reader(message);
  for (WireField field; reader.Next(field);) {
    if (field.IsVarint(1)) entry.type = static_cast<DataType>(field.value);
    if (field.IsVarint(3)) entry.shard = static_cast<int64_t>(field.value);
    if (field.IsVarint(4)) entry.offset = static_cast<int64_t>(field.value);
    if (field.IsVarint(5)) entry.size = static_cast<int64_t>(field.value);
    if (field.number == 6) entry.checksum = static_cast<uint32_t>(field.value);
    if (field.IsBytes(7)) {
      std::optional<StoredSlice> slice = DecodeStoredSlice(key, entry.dims, field.bytes);
      if (!slice || !slice_keys.insert(slice->key).second) return std::nullopt;
      entry.slices.push_back(*std::move(slice));
    }
  }
  if (!reader.ok() || entry.shard < 0 || entry.offset < 0 || entry.size < 0) return std::nullopt;
  return entry;
}

// TensorFlow stores each tensor apart. Entries that share bytes could make a small shard fill any
// amount of memory.
const std::string* FindOverlap(const std::map<std::string, Checkpoint::Entry>& entries) {
  std::map<std::pair<int64_t, int64_t>, int64_t> sizes;  // By shard and offset.
  for (const auto& [key, entry] : entries) {
    if (entry.size == 0) continue;
    const auto [place, is_new] = sizes.try_emplace({entry.shard, entry.offset}, entry.size);
    auto overlaps = [](const auto& a, const auto& b) {
      return a.first.first == b.first.first && b.first.second - a.first.second < a.second;
    };
    if (!is_new || (place != sizes.begin() && overlaps(*std::prev(place), *place)) ||
        (std::next(place) != sizes.end() && overlaps(*place, *std::next(place)))) {
      return &key;
    }
  }
  return nullptr;
}

// Strings are stored as their lengths in varints, a checksum of those, and their bytes. The entry's
// checksum takes each length as four bytes instead.
std::optional<Tensor> DecodeStrings(const Checkpoint::Entry& entry, absl::string_view bytes) {
  std::vector<uint32_t> lengths;
  for (int64_t left = NumElements(entry.dims).value_or(0); left > 0; --left) {
    uint64_t length = 0;
    if (!ConsumeVarint(bytes, length)) return std::nullopt;
    lengths.push_back(static_cast<uint32_t>(length));
  }
  const absl::string_view raw_lengths(reinterpret_cast<const char*>(lengths.data()),
                                      lengths.size() * sizeof(uint32_t));
  if (bytes.size() < sizeof(uint32_t) || MaskedCrc32c({raw_lengths, bytes}) != entry.checksum) {
    return std::nullopt;
  }
  bytes.remove_prefix(sizeof(uint32_t));
  std::vector<std::string> strings;
  for (const uint32_t length : lengths) {
    if (length > bytes.size()) return std::nullopt;
    strings.emplace_back(bytes.substr(0, length));
    bytes.remove_prefix(length);
  }
  return Tensor::FromStrings(entry.dims, std::move(strings));
}

}  // namespace

absl::StatusOr<std::string> FindCheckpoint(const std::string& path) {
  if (HasIndex(path)) return path;
  std::error_code error;
  if (fs::is_directory(path, error)) {
    const fs::path folder = path;
    for (const fs::path& prefix : {folder / "variables" / "variables", folder / "variables"}) {
      if (HasIndex(prefix)) return prefix.string();
    }
    if (!fs::is_regular_file(folder / "checkpoint", error)) {
      return CannotRead(path, "it has no file 'checkpoint'. Name a .index file.");
    }
    const absl::StatusOr<SharedBytes> text = ReadTextFile(folder / "checkpoint");
    if (!text.ok()) return text.status();
    const absl::StatusOr<std::string> state = TextToWire("CheckpointState", text->view);
    if (!state.ok()) return CannotRead((folder / "checkpoint").string(), state.status().message());
    // The path is often that of the machine that trained, so only its last part counts.
    const absl::string_view latest = BytesField(*state, 1);
    return (folder / std::string(latest.substr(latest.find_last_of("/\\") + 1))).string();
  }
  const std::string stem = fs::path(path).replace_extension();
  if (fs::exists(path, error)) {
    if (HasIndex(stem)) return stem;
    return CannotRead(path, absl::StrCat("there is no '", stem,
                                         ".index'. Grapnel reads the checkpoint bundles that "
                                         "TensorFlow writes since 0.12."));
  }
  return absl::EndsWith(path, ".index") ? stem : path;
}

absl::StatusOr<Checkpoint> Checkpoint::Open(const std::string& prefix, const std::string& folder) {
  const std::string path = prefix + ".index";
  const absl::StatusOr<InputFile> file = OpenWithin(path, folder, kNameIt);
  if (!file.ok()) return file.status();
  const absl::StatusOr<SharedBytes> bytes = file->ReadAll();
  if (!bytes.ok()) return bytes.status();
  absl::StatusOr<CheckpointIndex> index = DecodeCheckpointIndex(bytes->view);
  if (!index.ok()) {
    if (bytes->view.empty()) return CannotRead(path, "it is empty");
    return CannotRead(path, IsLfsPointer(bytes->view) ? kLfsPointer : index.status().message());
  }

  Checkpoint checkpoint;
  checkpoint.prefix_ = prefix;
  checkpoint.folder_ = folder;
  checkpoint.index_ = *std::move(index);
  const absl::string_view header = checkpoint.index_[""];
  checkpoint.num_shards_ = static_cast<int32_t>(VarintField(header, 1));
  if (checkpoint.num_shards_ <= 0) return CannotRead(path, "it is not the index of a checkpoint");
  if (VarintField(header, 2) != 0) return CannotRead(path, "it is from a big-endian machine");
  for (const auto& [key, message] : checkpoint.index_) {
    if (key.empty()) continue;
    std::optional<Entry> entry = DecodeEntry(key, message);
    if (!entry || entry->shard >= checkpoint.num_shards_) return checkpoint.Damaged(key);
    checkpoint.entries_[key] = *std::move(entry);
  }
  if (const std::string* key = FindOverlap(checkpoint.entries_)) return checkpoint.Damaged(*key);
  return checkpoint;
}

std::set<std::string> Checkpoint::Keys() const {
  std::set<std::string> keys;
  for (const auto& [key, entry] : entries_) {
    // The key of one slice of a partitioned tensor starts with a zero byte.
    if (!key.empty() && key.front() != '\0') keys.insert(key);
  }
  return keys;
}

const Checkpoint::Entry* Checkpoint::Find(const std::string& key) const {
  const auto entry = entries_.find(key);
  return entry == entries_.end() ? nullptr : &entry->second;
}

absl::Status Checkpoint::Damaged(const std::string& key) const {
  return CannotRead(prefix_ + ".index", absl::StrCat("its entry for '", key, "' is damaged"));
}

absl::StatusOr<InputFile> Checkpoint::OpenShardOf(const Entry& entry) const {
  absl::StatusOr<InputFile> shard =
      OpenWithin(ShardPath(prefix_, entry.shard, num_shards_), folder_, kNameIt);
  if (!shard.ok() || entry.size <= shard->size() - entry.offset) return shard;
  const absl::StatusOr<SharedBytes> start = shard->Read(0, std::min<int64_t>(shard->size(), 64));
  if (start.ok() && IsLfsPointer(start->view)) return CannotRead(shard->path(), kLfsPointer);
  return CannotRead(shard->path(), absl::StrCat("it is cut off after ", shard->size(),
                                                " bytes. Download or copy it again."));
}

absl::Status Checkpoint::CheckShards() const {
  std::map<int64_t, const Entry*> last_entries;
  for (const auto& [key, entry] : entries_) {
    if (entry.size == 0) continue;
    const Entry*& last = last_entries[entry.shard];
    if (last == nullptr || last->offset < entry.offset) last = &entry;
  }
  for (const auto& [shard, last] : last_entries) {
    if (absl::Status status = OpenShardOf(*last).status(); !status.ok()) return status;
  }
  return absl::OkStatus();
}

absl::StatusOr<SharedBytes> Checkpoint::ReadBytes(const Entry& entry) const {
  if (entry.size == 0) return SharedBytes();
  const absl::StatusOr<InputFile> shard = OpenShardOf(entry);
  if (!shard.ok()) return shard.status();
  return shard->Read(entry.offset, entry.size);
}

absl::StatusOr<Tensor> Checkpoint::ReadEntry(const std::string& key, const Entry& entry) const {
  const int width = SizeOf(entry.type);
  if (width == 0 && entry.type != DataType::kString) {
    return CannotRead(prefix_ + ".index",
                      absl::StrCat("'", key, "' is of type ", NameOf(entry.type),
                                   ", which Grapnel cannot make a constant"));
  }
  if (width > 0 && (entry.size % width != 0 || entry.size / width != NumElements(entry.dims))) {
    return Damaged(key);
  }
  const absl::StatusOr<SharedBytes> bytes = ReadBytes(entry);
  if (!bytes.ok()) return bytes.status();
  if (width == 0) {
    if (std::optional<Tensor> strings = DecodeStrings(entry, bytes->view)) return *strings;
  } else if (MaskedCrc32c({bytes->view}) == entry.checksum) {
    return Tensor::FromBytes(entry.type, entry.dims, *bytes);
  }
  return CannotRead(ShardPath(prefix_, entry.shard, num_shards_),
                    absl::StrCat("the bytes of '", key,
                                 "' fail their checksum. The file is damaged, or is not the one "
                                 "that was saved with the index."));
}

absl::StatusOr<Tensor> Checkpoint::Read(const std::string& key,
                                        const std::optional<TensorSlice>& part) const {
  const Entry* entry = Find(key);
  if (entry == nullptr || (part && part->whole != entry->dims)) {
    return CannotRead(prefix_ + ".index", absl::StrCat("it has no such tensor as '", key, "'"));
  }
  const TensorSlice all = TensorSlice::All(entry->dims);
  const TensorSlice& wanted = part ? *part : all;
  std::vector<TensorPart> parts;
  for (const StoredSlice& stored :
       entry->slices.empty() ? std::vector<StoredSlice>{{all, key}} : entry->slices) {
    if (stored.slice != wanted && NumElements(stored.slice.Intersect(wanted).sizes) == 0) continue;
    const Entry* piece = Find(stored.key);
    if (piece == nullptr || piece->type != entry->type || piece->dims != stored.slice.sizes) {
      return Damaged(key);
    }
    absl::StatusOr<Tensor> value = ReadEntry(key, *piece);
    if (!value.ok()) return value;
    parts.push_back({stored.slice, *std::move(value)});
  }
  if (std::optional<Tensor> tensor = Assemble(entry->type, wanted, parts)) return *tensor;
  return CannotRead(prefix_ + ".index", absl::StrCat("it has only some parts of '", key, "'"));
}

absl::StatusOr<std::map<std::string, std::string>> Checkpoint::KeysByVariableName() const {
  std::map<std::string, std::string> keys;
  const Entry* entry = Find(kObjectGraphKey);
  if (entry == nullptr || entry->type != DataType::kString || !entry->dims.empty()) return keys;
  const absl::StatusOr<Tensor> objects = Read(kObjectGraphKey);
  if (!objects.ok()) return objects.status();
  for (const absl::string_view object : BytesFields(objects->StringAt(0), 1)) {
    for (const absl::string_view tensor : BytesFields(object, 2)) {
      const auto [known, is_new] = keys.emplace(BytesField(tensor, 2), BytesField(tensor, 3));
      if (!is_new) known->second.clear();
    }
  }
  std::erase_if(keys, [](const auto& pair) { return pair.first.empty() || pair.second.empty(); });
  return keys;
}

absl::Status Checkpoint::WriteSubset(const std::set<std::string>& keys, const std::string& prefix,
                                     Durability durability) const {
  // Of a field that a message repeats the last counts, so an entry is moved by appending to it.
  WireWriter header;
  header.Raw(index_.at(""));
  header.Varint(1, 1);
  CheckpointIndex index = {{"", header.ToString()}};
  std::vector<SharedBytes> contents;
  int64_t offset = 0;
  for (const std::string& key : keys) {
    if (absl::Status readable = Read(key).status(); !readable.ok()) return readable;
    std::vector<std::string> stored_keys = {key};
    for (const StoredSlice& stored : Find(key)->slices) stored_keys.push_back(stored.key);
    for (const std::string& stored_key : stored_keys) {
      const Entry* entry = Find(stored_key);
      if (entry == nullptr) return Damaged(key);
      absl::StatusOr<SharedBytes> bytes = ReadBytes(*entry);
      if (!bytes.ok()) return bytes.status();
      contents.push_back(*std::move(bytes));
      WireWriter moved;
      moved.Raw(index_.at(stored_key));
      moved.Varint(3, 0);
      moved.Varint(4, offset);
      index[stored_key] = moved.ToString();
      offset += entry->size;
    }
  }
  std::vector<absl::string_view> pieces;
  for (const SharedBytes& bytes : contents) pieces.push_back(bytes.view);
  absl::Status status = WriteFile(ShardPath(prefix, 0, 1), pieces, durability);
  if (!status.ok()) return status;
  return WriteFile(prefix + ".index", {EncodeCheckpointIndex(index)}, durability);
}

}  // namespace grapnel
