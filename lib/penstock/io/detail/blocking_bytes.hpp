#pragma once

// Makes readers and writers that never block out of ones that do, by way of the blocking pool.

#include <penstock/io/detail/file_elements.hpp>
#include <penstock/io/detail/file_stages.hpp>
#include <penstock/io/detail/file_wait.hpp>

#include <variant>

namespace penstock::detail {

// A call that would wait for another process returns a `FileWait`, and is made again when that is over.
// What a call throws once the stream has gone is ignored.

class BlockingReader {
 public:
  /// The next chunk, which is empty at the end.
  using Result = std::variant<Bytes, FileWait>;

  virtual ~BlockingReader() = default;
  virtual Result read() = 0;
  /// After what has been read. It is empty if there is nothing to go on from.
  [[nodiscard]] virtual std::any position() { return {}; }
};

class BlockingWriter {
 public:
  virtual ~BlockingWriter() = default;
  virtual std::optional<FileWait> open() = 0;
  /// If `headed`, the first element is a heading. No other is.
  virtual std::optional<FileWait> write(ElementRun elements, bool headed) = 0;
  /// Does the work that goes by the clock, and returns when there is more. It follows every write too.
  virtual std::optional<TimePoint> tend() { return std::nullopt; }
  /// Waits until all that was written is safe.
  virtual void commit() {}
  /// Called for each try to save, between the other calls but not on the pool.
  virtual WritePosition position() { return {}; }
  virtual void close() = 0;
};

/// Reads up to 8 chunks ahead, from the first demand on.
std::unique_ptr<PositionedReader> read_ahead(std::unique_ptr<BlockingReader> reader);

/// Collects elements, up to 256 KB and one more, while the ones before them are written. What it
/// has taken is written even if the stream is cancelled, as far as that needs no `FileWait`.
std::unique_ptr<CommittingWriter> write_behind(std::unique_ptr<BlockingWriter> writer);

}  // namespace penstock::detail
