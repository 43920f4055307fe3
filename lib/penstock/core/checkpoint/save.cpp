#include <penstock/core/checkpoint/save.hpp>

#include <penstock/core/codec/codec.hpp>

namespace penstock::detail {

namespace {

constexpr std::uint32_t save_version = 1;

}  // namespace

std::string encode_save(const Save& save) {
  std::size_t size = 0;
  for (const SavedStage& stage : save.stages) {
    for (const SavedField& field : stage.fields) size += field.bytes.size() + field.shape.size() + 32;
    size += stage.id.size() + stage.shard.group.size() + 32;
  }
  std::string bytes;
  bytes.reserve(size + 32);
  write(bytes, save_version);
  write(bytes, save);
  return bytes;
}

Save decode_save(Bytes bytes) {
  Reader in{std::move(bytes)};
  if (const auto version = read<std::uint32_t>(in); version != save_version) {
    malformed("the save's stages are in version " + std::to_string(version) +
              " of their format, which needs a newer Penstock");
  }
  Save save = read<Save>(in);
  in.expect_end();
  for (const SavedStage& stage : save.stages) {
    if (stage.shard.index >= stage.shard.count) malformed("a saved stage is in a shard that does not exist");
  }
  return save;
}

}  // namespace penstock::detail
