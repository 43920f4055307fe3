#pragma once

// Makes readers and writers that never block out of ones that do, by way of the blocking pool.

#include <penstock/core/stages/byte_channel.hpp>

#include <span>
#include <stop_token>

namespace penstock::detail {

/// The stop token of each call is set once the stream has gone. What a call then throws is ignored.
class BlockingReader {
 public:
  virtual ~BlockingReader() = default;
  /// The next chunk, an empty one at the end, or none if there is nothing for now.
  virtual std::optional<Bytes> read(const std::stop_token& stop) = 0;
};

class BlockingWriter {
 public:
  virtual ~BlockingWriter() = default;
  virtual void open(const std::stop_token& stop) = 0;
  /// Several elements at once, with the offset at which each ends.
  virtual void write(std::string_view bytes, std::span<const std::size_t> ends,
                     const std::stop_token& stop) = 0;
  virtual void close() = 0;
};

/// Reads up to 8 chunks ahead, from the first demand on. After "nothing for now" it waits for `pause`.
std::unique_ptr<ByteReader> read_ahead(std::unique_ptr<BlockingReader> reader, Duration pause = {});

/// Collects elements, up to 256 KB and one more, while the ones before them are written. What it
/// has taken is written even if the stream is cancelled.
std::unique_ptr<ByteWriter> write_behind(std::unique_ptr<BlockingWriter> writer);

}  // namespace penstock::detail
