#pragma once

// What a save holds. These structs are the format on the disk, by way of the codec: see docs/durability.md.

#include <penstock/core/bytes.hpp>

#include <cstdint>
#include <string>
#include <vector>

namespace penstock::detail {

/// What one call of an `Archive` has saved: `count` values of one shape.
struct SavedField {
  enum class Kind : std::uint8_t { value, elements, by_key };

  Kind kind = Kind::value;
  std::string shape;
  std::uint64_t count = 0;
  Bytes bytes{};
};

/// Where a stage is among the copies that `by_key` makes.
struct ShardPlace {
  std::string group{};  ///< empty outside any
  std::uint32_t index = 0;
  std::uint32_t count = 1;
};

struct SavedStage {
  ShardPlace shard;
  std::string id;  ///< such as `totals/flow::scan #2`
  bool has_ended = false;
  std::vector<SavedField> fields{};
};

struct Save {
  bool replays = false;  ///< every source could be asked again
  std::vector<SavedStage> stages{};
};

std::string encode_save(const Save& save);
/// Throws `Malformed`.
Save decode_save(Bytes bytes);

}  // namespace penstock::detail
