#include "formats/crc32c.h"

#include <bit>

#include <boost/crc.hpp>

namespace grapnel {

uint32_t MaskedCrc32c(absl::Span<const absl::string_view> pieces) {
  boost::crc_optimal<32, 0x1edc6f41, 0xffffffff, 0xffffffff, true, true> crc;
  for (const absl::string_view piece : pieces) crc.process_bytes(piece.data(), piece.size());
  return std::rotr(static_cast<uint32_t>(crc.checksum()), 15) + 0xa282ead8;
}

}  // namespace grapnel
