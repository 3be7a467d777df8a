#include "proto/wire.h"

#include <cstring>

#include <google/protobuf/io/coded_stream.h>

namespace grapnel {
namespace {

using google::protobuf::io::CodedOutputStream;

constexpr int kMaxVarintBytes = 10;
constexpr uint64_t kMaxFieldNumber = (1 << 29) - 1;
// Below this, a copy is cheaper than one more piece to write.
constexpr size_t kMinSpliceBytes = 2048;

absl::string_view EncodeVarint(uint64_t value, uint8_t (&storage)[kMaxVarintBytes]) {
  const uint8_t* end = CodedOutputStream::WriteVarint64ToArray(value, storage);
  return {reinterpret_cast<const char*>(storage), static_cast<size_t>(end - storage)};
}

}  // namespace

bool ConsumeVarint(absl::string_view& bytes, uint64_t& value) {
  value = 0;
  for (size_t i = 0; i < bytes.size() && i < kMaxVarintBytes; ++i) {
    const auto byte = static_cast<uint8_t>(bytes[i]);
    value |= static_cast<uint64_t>(byte & 0x7f) << (7 * i);
    if (byte < 0x80) {
      bytes.remove_prefix(i + 1);
      return true;
    }
  }
  return false;
}

bool WireReader::Next(WireField& field) {
  if (rest_.empty() || !ok()) return false;
  const char* start = rest_.data();
  auto bad_varint = [&] {
    return Fail(rest_.size() < kMaxVarintBytes ? Fault::kCutOff : Fault::kMalformed);
  };
  uint64_t tag = 0;
  if (!ConsumeVarint(rest_, tag)) return bad_varint();
  if (tag >> 3 == 0 || tag >> 3 > kMaxFieldNumber) return Fail(Fault::kMalformed);
  field.number = static_cast<int>(tag >> 3);
  field.type = static_cast<WireType>(tag & 7);
  field.value = 0;

  uint64_t length = 0;
  switch (field.type) {
    case WireType::kVarint:
      if (!ConsumeVarint(rest_, field.value)) return bad_varint();
      break;
    case WireType::kBytes:
      if (!ConsumeVarint(rest_, length)) return bad_varint();
      break;
    case WireType::kFixed32:
      length = sizeof(uint32_t);
      break;
    case WireType::kFixed64:
      length = sizeof(uint64_t);
      break;
    default:
      return Fail(Fault::kMalformed);
  }
  if (length > rest_.size()) return Fail(Fault::kCutOff);
  field.bytes = rest_.substr(0, length);
  if (field.type != WireType::kBytes) std::memcpy(&field.value, rest_.data(), length);
  rest_.remove_prefix(length);
  field.whole = {start, static_cast<size_t>(rest_.data() - start)};
  return true;
}

void WireWriter::RawVarint(uint64_t value) {
  if (value < 0x80) return buffer_.push_back(static_cast<char>(value));
  uint8_t storage[kMaxVarintBytes];
  Raw(EncodeVarint(value, storage));
}

void WireWriter::Tag(int field, WireType type) {
  RawVarint(static_cast<uint64_t>(field) << 3 | static_cast<uint64_t>(type));
}

void WireWriter::Varint(int field, uint64_t value) {
  Tag(field, WireType::kVarint);
  RawVarint(value);
}

void WireWriter::Fixed32(int field, uint32_t value) {
  Tag(field, WireType::kFixed32);
  Raw({reinterpret_cast<const char*>(&value), sizeof value});
}

void WireWriter::Bytes(int field, absl::string_view payload) {
  Tag(field, WireType::kBytes);
  RawVarint(payload.size());
  Raw(payload);
}

void WireWriter::SharedBytes(int field, absl::string_view payload) {
  Tag(field, WireType::kBytes);
  RawVarint(payload.size());
  SharedRaw(payload);
}

void WireWriter::SharedRaw(absl::string_view bytes) {
  if (bytes.size() < kMinSpliceBytes) return Raw(bytes);
  splices_.push_back({buffer_.size(), bytes});
  spliced_bytes_ += bytes.size();
}

WireWriter::Scope WireWriter::Begin(int field) {
  Tag(field, WireType::kBytes);
  buffer_.push_back(0);  // Most lengths fit one byte; End makes room for the others.
  return {buffer_.size(), splices_.size(), size()};
}

void WireWriter::End(const Scope& scope) {
  uint8_t storage[kMaxVarintBytes];
  const absl::string_view length = EncodeVarint(size() - scope.size, storage);
  buffer_[scope.offset - 1] = length[0];
  if (length.size() == 1) return;
  buffer_.insert(scope.offset, length.data() + 1, length.size() - 1);
  for (size_t i = scope.splices; i < splices_.size(); ++i) splices_[i].offset += length.size() - 1;
}

std::vector<absl::string_view> WireWriter::Pieces() const {
  const absl::string_view buffer = buffer_;
  std::vector<absl::string_view> pieces;
  size_t done = 0;
  for (const Splice& splice : splices_) {
    pieces.push_back(buffer.substr(done, splice.offset - done));
    pieces.push_back(splice.bytes);
    done = splice.offset;
  }
  pieces.push_back(buffer.substr(done));
  return pieces;
}

std::string WireWriter::ToString() const {
  std::string message;
  message.reserve(size());
  for (const absl::string_view piece : Pieces()) message.append(piece.data(), piece.size());
  return message;
}

}  // namespace grapnel
