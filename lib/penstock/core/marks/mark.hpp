#pragma once

#include <penstock/core/waker.hpp>

#include <exception>
#include <memory>

namespace penstock::detail {

class Acknowledgements;

/// Follows the elements of a source that can be asked again. When it has passed every sink, the source is
/// told that all before it is safe. A fan-out copies it, and then each copy must pass.
///
/// One that is destroyed has not passed, so nothing is acknowledged by mistake.
class Mark {
 public:
  enum class Kind : unsigned char {
    position,  ///< a source's
    /// It follows the last elements of a branch that later marks will not take, and those wait for it.
    barrier,
    probe,  ///< it goes ahead of the first element and waits nowhere, so that each stage knows its sources
  };

  /// Shared by the copies. The last to go settles it.
  struct Fate;

  Mark(std::shared_ptr<Acknowledgements> source, Kind kind, std::shared_ptr<Fate> fate);
  Mark(const Mark&) = default;
  Mark(Mark&&) noexcept = default;
  Mark& operator=(Mark&& other) noexcept;
  ~Mark() { drop(nullptr); }

  [[nodiscard]] Kind kind() const { return kind_; }
  [[nodiscard]] const std::shared_ptr<Acknowledgements>& source() const { return source_; }

  /// All that came before this copy is safe.
  void pass() noexcept { fate_.reset(); }
  /// It may not be. With no `cause` a later mark can still pass; after a failure none can.
  void drop(const std::exception_ptr& cause) noexcept;
  /// A restart could not begin where it is. A later mark can pass, and the source does not send this one
  /// again.
  void pass_over() noexcept;

  /// Elements that came after it have gone ahead of it.
  void note_overtaken() { is_overtaken_ = true; }
  [[nodiscard]] bool is_overtaken() const { return is_overtaken_; }

  /// It may be on its way to another run. Until it is in its own again, that one waits for the outside world.
  void leave_run();
  void arrive_in(const Run& run);

 private:
  std::shared_ptr<Acknowledgements> source_;
  std::shared_ptr<Fate> fate_;
  Waker away_;
  Kind kind_;
  bool is_overtaken_ = false;
};

}  // namespace penstock::detail
