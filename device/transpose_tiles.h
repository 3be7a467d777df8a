#pragma once

// The transpose kernel, apart from its barrier, so that a CPU can run its arithmetic too.
//
// Each block reads one tile of a matrix by rows into shared memory, and writes it out by columns.
// Neighbouring threads touch neighbouring addresses both times.

#include <cstdint>

#ifdef __CUDACC__
#define GRAPNEL_IN_KERNEL __device__ __forceinline__
#define GRAPNEL_UNROLL _Pragma("unroll")
#else
#define GRAPNEL_IN_KERNEL
#define GRAPNEL_UNROLL
#endif

namespace grapnel {

// From [batch, rows, columns] to [batch, columns, rows], of fewer than 2^31 elements.
class TransposeTiles {
 public:
  static constexpr uint32_t kThreads = 256;
  static constexpr uint32_t kTileBits = 11;
  static constexpr uint32_t kSteps = (1 << kTileBits) / kThreads;
  // The most that a padded tile takes: two columns, and a third of padding.
  static constexpr uint32_t kSharedElements = 3 << (kTileBits - 1);

  TransposeTiles(uint32_t batch, uint32_t rows, uint32_t columns) : rows_(rows), columns_(columns) {
    // A square tile would leave most threads idle on an image with three channels, so the tile is
    // as narrow as the matrix's shorter side, and so much the longer.
    constexpr uint32_t kWarpBits = 5;
    uint32_t short_bits = 1;
    while (short_bits < kWarpBits && (1U << short_bits) < (rows < columns ? rows : columns)) {
      ++short_bits;
    }
    row_bits_ = rows < columns ? short_bits : kTileBits - short_bits;
    column_bits_ = kTileBits - row_bits_;
    // With this padding, a warp that reads down the columns meets each bank once.
    pitch_ = (1U << column_bits_) + (row_bits_ < kWarpBits ? 1U << (kWarpBits - row_bits_) : 1);
    tiles_down_ = ((rows - 1) >> row_bits_) + 1;
    tiles_across_ = ((columns - 1) >> column_bits_) + 1;
    blocks_ = batch * tiles_down_ * tiles_across_;
  }

  uint32_t blocks() const { return blocks_; }

  template <typename T>
  GRAPNEL_IN_KERNEL void Load(uint32_t block, uint32_t thread, const T* __restrict__ in,
                              T* __restrict__ shared) const {
    const Tile tile = TileOf(block);
    GRAPNEL_UNROLL
    for (uint32_t step = 0; step < kSteps; ++step) {
      const uint32_t index = step * kThreads + thread;
      const uint32_t row = index >> column_bits_;
      const uint32_t column = index & ((1U << column_bits_) - 1);
      if (tile.row + row < rows_ && tile.column + column < columns_) {
        shared[row * pitch_ + column] =
            in[tile.matrix + (tile.row + row) * columns_ + tile.column + column];
      }
    }
  }

  template <typename T>
  GRAPNEL_IN_KERNEL void Store(uint32_t block, uint32_t thread, const T* __restrict__ shared,
                               T* __restrict__ out) const {
    const Tile tile = TileOf(block);
    GRAPNEL_UNROLL
    for (uint32_t step = 0; step < kSteps; ++step) {
      const uint32_t index = step * kThreads + thread;
      const uint32_t column = index >> row_bits_;
      const uint32_t row = index & ((1U << row_bits_) - 1);
      if (tile.row + row < rows_ && tile.column + column < columns_) {
        out[tile.matrix + (tile.column + column) * rows_ + tile.row + row] =
            shared[row * pitch_ + column];
      }
    }
  }

 private:
  struct Tile {
    uint32_t matrix;  // The offset of its matrix.
    uint32_t row;
    uint32_t column;
  };

  GRAPNEL_IN_KERNEL Tile TileOf(uint32_t block) const {
    const uint32_t band = block / tiles_across_;
    return {band / tiles_down_ * rows_ * columns_, (band % tiles_down_) << row_bits_,
            (block % tiles_across_) << column_bits_};
  }

  uint32_t rows_;
  uint32_t columns_;
  uint32_t row_bits_;
  uint32_t column_bits_;
  uint32_t pitch_;
  uint32_t tiles_down_;
  uint32_t tiles_across_;
  uint32_t blocks_;
};

}  // namespace grapnel
