#pragma once

#include <penstock/core/errors.hpp>
#include <penstock/core/fifo.hpp>

#include <cstddef>
#include <exception>
#include <string>

namespace penstock {

/// What a full buffer does about one more element.
enum class Overflow : unsigned char {
  backpressure,  ///< has it wait
  drop_head,     ///< drops the oldest that it holds
  drop_tail,     ///< drops the youngest that it holds
  drop_new,      ///< drops the newcomer
  drop_buffer,   ///< drops all that it holds
  fail,          ///< fails with `BufferOverflow`
};

namespace detail {

/// Drops from `held` what `overflow` says, if anything. Returns whether that has made room.
template <class T>
bool make_room(Fifo<T>& held, Overflow overflow) {
  const std::size_t before = held.size();
  if (overflow == Overflow::drop_head) held.drop_front();
  if (overflow == Overflow::drop_tail) held.drop_back();
  if (overflow == Overflow::drop_buffer) held.clear();
  return held.size() < before;
}

std::exception_ptr overflow_of(const std::string& name, std::size_t capacity);

}  // namespace detail
}  // namespace penstock
