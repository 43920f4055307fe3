#pragma once

// The stages that files need beyond those of all carriers of bytes.

#include <penstock/core/checkpoint/archive.hpp>
#include <penstock/core/stages/byte_channel.hpp>
#include <penstock/io/detail/file_positions.hpp>

#include <any>
#include <filesystem>

namespace penstock::detail {

/// A reader that can say how far its stage has come.
class PositionedReader : public ByteReader {
 public:
  /// Has it keep its position from now on. Legal before the first `read`.
  virtual void track() = 0;
  /// After the last chunk that `read` has given. It is empty if there is nothing to go on from.
  [[nodiscard]] virtual std::any position() const = 0;
};

/// Whether there is a pipe or a device at `path`, which cannot be read again.
bool is_special_file(const std::string& path);

/// What there is to read. `open` begins at a position, which may be the default one.
template <class Position>
struct Readable {
  std::function<std::unique_ptr<PositionedReader>(Engine&, const Position&)> open;
  std::string path{};  ///< if it is one file
};

/// Reads from where the last save left off.
template <class Position, AtShutdown Policy = AtShutdown::cut_short>
class ReadFrom : public Stage<void, Bytes> {
 public:
  static constexpr AtShutdown at_shutdown = Policy;

  explicit ReadFrom(Readable<Position> input) : input_(std::move(input)) {}

  void start(Context& context) {
    if (!reader_) open(context.engine());
    if (context.is_saved()) reader_->track();
  }
  Ack ready(auto& next) {
    std::optional<Bytes> chunk = next.wants() ? reader_->read(next.context()) : std::nullopt;
    if (!chunk) return Ack::pause;
    return chunk->empty() ? next.complete() : next.push(*std::move(chunk));
  }

  void persist(Archive& archive) {
    if (!is_special_) is_special_ = is_special_file(input_.path);
    if (*is_special_) {
      std::optional<Bytes> none;
      return archive.elements(
          none);  // a source that saves only elements counts as one that cannot be replayed
    }
    if (const std::any now = reader_ ? reader_->position() : std::any{}; now.has_value()) {
      position_ = std::any_cast<const Position&>(now);
    }
    archive(position_);
  }

 protected:
  void open(Engine& engine) { reader_ = input_.open(engine, position_); }

 private:
  Readable<Position> input_;
  Position position_;
  std::optional<bool> is_special_;
  std::unique_ptr<PositionedReader> reader_;
};

/// Opens its file inside `run`, as what is written once that has returned must not be missed.
class FollowBytes : public ReadFrom<FollowPosition, AtShutdown::complete> {
 public:
  using ReadFrom::ReadFrom;

  void materialize(Materializer& materializer) { open(*(engine_ = &materializer.engine())); }
  void persist(Archive& archive) {
    ReadFrom::persist(archive);
    if (archive.restoring()) open(*engine_);
  }

 private:
  Engine* engine_ = nullptr;
};

/// A writer whose bytes take their time to get out.
class CommittingWriter : public ByteWriter {
 public:
  /// It treats a `Bytes::heading` differently from other elements.
  virtual void next_is_heading() = 0;
  /// Ready once all that it has taken is safe.
  virtual Future<void> commit(Context& context) = 0;
  /// Legal while it is flushed, and the stage stands still.
  virtual WritePosition position() = 0;
};

using OpenOutput = std::function<std::unique_ptr<CommittingWriter>(Context&, const WriteStart&)>;

/// A restarted run adds to a file or goes back in it. It can do neither with a stream such as standard
/// output.
enum class Destination : unsigned char { file, stream };

template <ByteChunk In>
class WriteFile : public WriteBytes<In> {
 public:
  static constexpr bool stateless = false;
  static constexpr bool drains_for_marks = false;

  WriteFile(OpenOutput opener, Destination destination)
      : WriteBytes<In>({}), open_(std::move(opener)), destination_(destination) {}

  [[nodiscard]] LeadsTo leads_to(LeadsTo /*after*/) const {
    return destination_ == Destination::file ? LeadsTo::file : LeadsTo::other;
  }

  void start(Context& context) {
    std::unique_ptr<CommittingWriter> opened = open_(context, {context.is_saved(), adds_, position_});
    writer_ = opened.get();
    this->outgoing.open(std::move(opened));
  }
  Ack push(In&& element, auto& next) {
    if constexpr (std::same_as<In, Bytes>) {
      if (element.is_heading() && !element.empty()) writer_->next_is_heading();
    }
    return WriteBytes<In>::push(std::move(element), next);
  }

  [[nodiscard]] std::size_t backlog() const { return this->outgoing.has_element() ? 1 : 0; }
  std::optional<Future<void>> commit(Context& context) {
    if (!this->outgoing.busy()) return std::nullopt;  // it is closed
    return writer_->commit(context);
  }

  [[nodiscard]] bool settled() const { return this->outgoing.is_flushed(); }
  void persist(Archive& archive) {
    std::uint64_t total = this->outgoing.total();
    if (writer_ != nullptr) position_ = writer_->position();
    archive(total, position_);
    if (!archive.restoring()) return;
    this->outgoing.count_from(total);
    adds_ = !archive.replays();
    if (adds_) position_ = {.early = std::move(position_.early)};
  }

 private:
  OpenOutput open_;
  Destination destination_;
  CommittingWriter* writer_ = nullptr;  // while `outgoing` is busy
  WritePosition position_;
  bool adds_ = false;
};

template <class In, bool Aloud>
auto needs(Generic<WriteFile>* /*stage*/) {
  PENSTOCK_NEED_BYTES("a file sink", In)
  return Met{};
}

template <class In>
struct ToPath : Stage<In, std::filesystem::path> {
  Ack push(In&& name, auto& next) { return next.push(std::filesystem::path{name.view()}); }
};

}  // namespace penstock::detail
