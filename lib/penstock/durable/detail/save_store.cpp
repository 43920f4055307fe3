#include <penstock/durable/detail/save_store.hpp>

#include <penstock/core/codec/encoding.hpp>
#include <penstock/core/errors.hpp>
#include <penstock/durable/detail/checksum.hpp>
#include <penstock/io/io_error.hpp>

namespace penstock::detail {
namespace saves {

constexpr const char* whole_name = "save";
constexpr const char* unfinished_name = "save.new";
constexpr std::string_view magic = "PNSTSAVE";
constexpr std::uint32_t version = 1;
/// The magic, the version, the length and checksum of the payload, and the checksum of those four. Every
/// version keeps this layout, so that a newer file can be told from a damaged one.
constexpr std::size_t header_size = 28;

/// Writes the payload in blocks, whatever the sizes of its pieces.
class Writer {
 public:
  explicit Writer(Folder::File& file) : file_(file) {}

  void add(std::string_view piece) {
    while (!piece.empty()) {
      const std::string_view part = piece.substr(0, block_size - gathered_.size());
      piece.remove_prefix(part.size());
      if (part.size() == block_size) {
        write_block(part);
      } else if (gathered_.append(part).size() == block_size) {
        flush();
      }
    }
  }

  void finish() {
    flush();
    std::string header{magic};
    put(header, version);
    put(header, length_);
    put(header, checksum_);
    put(header, checksum(header));
    file_.write(0, header);
    file_.sync();
  }

 private:
  static constexpr std::size_t block_size = 1 << 20;

  void flush() {
    write_block(gathered_);
    gathered_.clear();
  }

  void write_block(std::string_view block) {
    checksum_ = checksum(block, checksum_);
    file_.write(header_size + length_, block);
    length_ += block.size();
  }

  Folder::File& file_;
  std::string gathered_;
  std::uint64_t length_ = 0;
  std::uint32_t checksum_ = 0;
};

Bytes payload_of(const Folder::File& file, const std::string& path) {
  const auto expect = [&](bool condition, const char* otherwise) {
    if (condition) return;
    malformed("the save " + path + " is damaged: " + otherwise +
              " (restore it from a backup, or remove it to start afresh)");
  };
  std::string header(header_size, '\0');
  expect(file.read(0, header) == header_size, "it is cut off");
  Reader in{Bytes{header}};
  expect(in.take(magic.size()) == magic, "it does not begin as a save does");
  const auto its_version = in.get<std::uint32_t>();
  const auto length = in.get<std::uint64_t>();
  const auto expected_checksum = in.get<std::uint32_t>();
  expect(in.get<std::uint32_t>() == checksum(header.substr(0, header_size - 4)),
         "its header fails its checksum");
  if (its_version != version) {
    malformed("the save " + path + " has version " + std::to_string(its_version) +
              " of the format, and this program reads version 1 (run the newer program that wrote it)");
  }

  expect(length <= file.size() - header_size, "it is cut off");
  expect(length == file.size() - header_size, "it has bytes after its end");
  Bytes::Buffer buffer{static_cast<std::size_t>(length)};  // if that cuts it, the next check fails
  Bytes payload = buffer.take(file.read(header_size, buffer.room()));
  expect(payload.size() == length && checksum(payload) == expected_checksum, "it fails its checksum");
  return payload;
}

}  // namespace saves

std::optional<Bytes> SaveStore::load() {
  unreadable_ = true;
  std::optional<Bytes> payload;
  if (const auto file = folder_->open(saves::whole_name)) {
    payload = saves::payload_of(*file, path() + '/' + saves::whole_name);
    folder_->sync();  // the process that renamed it may have been killed before it did this
  }
  unreadable_ = false;
  return payload;
}

void SaveStore::store(std::span<const std::string_view> pieces) {
  if (unreadable_) throw Error{"the save in " + path() + " could not be read, so it is not replaced"};
  try {
    const auto file = folder_->create(saves::unfinished_name);
    saves::Writer writer{*file};
    for (const std::string_view piece : pieces) writer.add(piece);
    writer.finish();
  } catch (const IoError&) {
    folder_->remove(saves::unfinished_name);  // since the disk may be full
    throw;
  }
  folder_->rename(saves::unfinished_name, saves::whole_name);
  folder_->sync();
}

}  // namespace penstock::detail
