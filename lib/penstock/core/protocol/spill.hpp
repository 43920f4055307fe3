#pragma once

#include <penstock/core/ack.hpp>
#include <penstock/core/fifo.hpp>

#include <cstddef>
#include <utility>

namespace penstock::detail {

/// The elements that a stage pushed without demand.
class Spill {
 public:
  virtual ~Spill() = default;
  [[nodiscard]] virtual std::size_t size() const = 0;
  virtual Ack push_one() noexcept = 0;
};

template <class T>
class SpillOf final : public Spill {
 public:
  using Push = Ack (*)(void* next, T&& element) noexcept;

  SpillOf(void* next, Push push) : next_(next), push_(push) {}
  [[nodiscard]] std::size_t size() const override { return elements.size(); }
  Ack push_one() noexcept override { return push_(next_, elements.pop()); }

  Fifo<T> elements;

 private:
  void* next_;
  Push push_;
};

}  // namespace penstock::detail
