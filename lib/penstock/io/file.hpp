#pragma once

// Files as streams of bytes. A file is opened anew by each run, and is read and written on the blocking
// pool. A failure is an `IoError` that names the path. The sinks take any `ByteChunk`.

#include <penstock/io/detail/file_stages.hpp>
#include <penstock/io/io_error.hpp>

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>

namespace penstock::file {

struct ReadOptions {
  Count chunk_size = 64 * 1024;  ///< the most bytes in one chunk
  Count offset = 0;              ///< where to begin
};

/// Lines that were destroyed before `follow` could read them.
struct Loss {
  std::string message;      ///< names the file and the cause
  std::uint64_t bytes = 0;  ///< how many are known to be gone; there may be more, even if this is 0
};

struct FollowOptions {
  bool from_end = false;                            ///< pass over the whole lines that are there already
  Duration every = std::chrono::milliseconds{100};  ///< how often to look, once it has read all there is
  /// How long a renamed file is still read, once it has stopped growing and a newer one has lines.
  Duration grace = std::chrono::seconds{5};
  /// Runs on the blocking pool. If it throws, the stream fails. If not given, each loss is logged.
  std::function<void(const Loss&)> on_loss{};
};

struct GlobOptions {
  bool allow_none = false;  ///< whether a pattern may match nothing
};

struct WriteOptions {
  bool sync = true;  ///< wait until the disk has the data before closing
  /// If given, it also waits for the disk this long after a write, which bounds what a power cut loses.
  std::optional<Duration> sync_every{};
};

struct RotateOptions {
  /// A new file begins before an element would take the present one over this.
  Count max_bytes = 64 * 1024 * 1024;
  /// If given, a new file also begins at each multiple of this in UTC: `24h` is at midnight.
  std::optional<Duration> every{};
  std::optional<Count> keep{};  ///< how many of its full files to keep; all, if not given
  /// Whether to wait until the disk has the data before closing a file.
  bool sync = true;
  /// If given, it also waits for the disk this long after a write, as for `file::write`.
  std::optional<Duration> sync_every{};
};

using Path = std::filesystem::path;

}  // namespace penstock::file

namespace penstock::detail {

Readable<ReadPosition> file_reader(const file::Path& path, const file::ReadOptions& options);
OpenReader standard_input_reader();
Readable<FollowPosition> file_follower(const file::Path& path, const file::FollowOptions& options);
/// Each chunk is a path.
Readable<GlobPosition> glob_reader(std::string pattern, const file::GlobOptions& options);
OpenOutput file_writer(const file::Path& path, const file::WriteOptions& options);
OpenOutput standard_output_writer();
OpenOutput appending_writer(const file::Path& path, const file::WriteOptions& options);
OpenOutput rotating_writer(const file::Path& path, const file::RotateOptions& options);

}  // namespace penstock::detail

namespace penstock::file {

/// Reads a file, or a named pipe, in chunks. It is opened at the first demand.
///
///     file::read("/proc/sys/kernel/ostype") | framing::lines()   // Linux
///
/// Emits          the next chunk, on demand
/// Completes      at the end of the file
/// Holds          up to 8 chunks, read ahead
/// Pekko          FileIO.fromPath
inline auto read(const Path& path, const ReadOptions& options = {}, Where where = Where::current()) {
  return source::make<detail::ReadFrom<detail::ReadPosition>>({"file::read", where},
                                                              detail::file_reader(path, options));
}

/// Reads the process's standard input, in chunks as they come. A cancel does not wait for input.
///
///     file::standard_input() | flow::take(0)   // nothing
///
/// Emits          the next chunk, on demand
/// Completes      at the end of the input
/// Holds          up to 8 chunks of 64 KB, read ahead
inline auto standard_input(Where where = Where::current()) {
  return source::make<detail::ReadBytes<>>({"file::standard_input", where}, detail::standard_input_reader());
}

/// Reads a text file or a named pipe, and then what is added to it, as `tail -F` does. The file must
/// exist when `run` opens it. A line is held back until its newline is written or it has reached 1 MB.
/// Every file that rotation puts at the path is read in turn, however far the consumer lags. After a
/// truncation, the lines that were unread are taken from the copy. Lines that are gone are a `Loss`.
///
///     file::follow("/proc/sys/kernel/ostype") | framing::lines() | flow::take(1)   // Linux
///
/// Emits          chunks of whole lines
/// Completes      when the runtime shuts down
/// Holds          up to 8 chunks of about 1 MB at most, read ahead, and the rotated files that are unread
inline auto follow(const Path& path, const FollowOptions& options = {}, Where where = Where::current()) {
  return source::make<detail::FollowBytes>({"file::follow", where}, detail::file_follower(path, options));
}

/// Lists the files that match a shell pattern, without directories. They come in the order of their
/// names, with numbers by value, so `2.log` is before `10.log`. It fails if there is none.
///
///     file::glob("/dev/nul?") | flow::map([](file::Path path) { return path.string(); })   // /dev/null
///
/// Emits          the next path, on demand
/// Completes      after the last
/// Holds          the names that matched
inline auto glob(std::string pattern, const GlobOptions& options = {}, Where where = Where::current()) {
  const detail::Label label{"file::glob", where};
  using List = detail::ReadFrom<detail::GlobPosition>;
  return source::make<List>(label, detail::glob_reader(std::move(pattern), options)) |
         flow::make<detail::ToPath>(label);
}

/// Writes a file, in place of any that is there. Its `Future` gives the count of bytes, once they
/// are on the disk and the file is closed. If upstream fails, what came before is written first.
/// If the disk is full, the file ends with the last element that fitted whole.
///
///     source::single(Bytes{"hello"}) | file::write("/dev/null")   // 5
///
/// Backpressures  until the file is open, and while 256 KB wait to be written
/// Cancels        when the file cannot be opened or written
/// Holds          twice 256 KB and an element
/// Pekko          FileIO.toPath
inline auto write(const Path& path, const WriteOptions& options = {}, Where where = Where::current()) {
  return sink::result_of(flow::make<detail::WriteFile>(
      {"file::write", where}, detail::file_writer(path, options), detail::Destination::file));
}

/// As `file::write`, but adds to the end of a file that is there. Half an element that a killed run left
/// is cut off first. A heading, such as the header from `format::to_csv`, is left out if the file has it.
///
///     source::single(Bytes{"hello"}) | file::append("/dev/null")   // 5
///
/// Backpressures  until the file is open, and while 256 KB wait to be written
/// Cancels        when the file cannot be opened or written
/// Holds          twice 256 KB and an element
inline auto append(const Path& path, const WriteOptions& options = {}, Where where = Where::current()) {
  return sink::result_of(flow::make<detail::WriteFile>(
      {"file::append", where}, detail::appending_writer(path, options), detail::Destination::file));
}

/// As `file::append`, but before an element would take the file over `max_bytes`, `app.log` is renamed
/// to the next of `app.000001.log`, `app.000002.log`, ... and begun anew. No element is split, and each
/// file begins with the stream's heading. If `app.log` is deleted or moved, a new one is begun.
///
///     source::single(Bytes{"hello"}) | file::rotate("/dev/null", {.max_bytes = 1000})   // 5
///
/// Backpressures  until the file is open, and while 256 KB wait to be written
/// Cancels        when a file cannot be opened, written or renamed
/// Holds          twice 256 KB and an element
inline auto rotate(const Path& path, const RotateOptions& options = {}, Where where = Where::current()) {
  return sink::result_of(flow::make<detail::WriteFile>(
      {"file::rotate", where}, detail::rotating_writer(path, options), detail::Destination::file));
}

/// As `file::write`, to the process's standard output, which stays open. A closed pipe is a
/// failure, not a signal.
///
///     source::empty<Bytes>() | file::standard_output()   // 0
///
/// Backpressures  while 256 KB wait to be written
/// Cancels        when the output cannot be written
/// Holds          twice 256 KB and an element
inline auto standard_output(Where where = Where::current()) {
  return sink::result_of(flow::make<detail::WriteFile>(
      {"file::standard_output", where}, detail::standard_output_writer(), detail::Destination::stream));
}

}  // namespace penstock::file
