#pragma once

#include <penstock/core/errors.hpp>

#include <bit>
#include <cstddef>
#include <cstdint>
#include <span>
#include <type_traits>
#include <vector>

namespace penstock::modbus {

/// The four tables of a unit. The first two hold bits, and the others registers of 16 bits.
enum class Table : unsigned char { coils, discrete_inputs, holding_registers, input_registers };

using Registers = std::vector<std::uint16_t>;

/// The order in which the bytes of a number lie in its registers, where `a` is the most significant.
/// A number of one register or of four follows the same rules.
enum class WordOrder : unsigned char {
  abcd,  ///< big-endian
  cdab,  ///< the least significant register comes first
  badc,  ///< the two bytes of each register are swapped
  dcba,  ///< both, which is little-endian
};

/// A number that takes one, two or four registers.
template <class T>
concept Number = std::is_arithmetic_v<T> && (sizeof(T) == 2 || sizeof(T) == 4 || sizeof(T) == 8);

/// How many registers a `T` takes.
template <Number T>
inline constexpr std::size_t width_of = sizeof(T) / 2;

namespace detail {

template <Number T>
using BitsOf = std::conditional_t<sizeof(T) == 2, std::uint16_t,
                                  std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>>;

std::uint64_t join_registers(std::span<const std::uint16_t> registers, WordOrder order);
void split_into_registers(std::uint64_t bits, std::span<std::uint16_t> registers, WordOrder order);

}  // namespace detail

/// The number that begins at `registers[offset]`.
template <Number T>
[[nodiscard]] T decode(std::span<const std::uint16_t> registers, WordOrder order = WordOrder::abcd,
                       std::size_t offset = 0) {
  require(offset <= registers.size() && registers.size() - offset >= width_of<T>,
          "modbus::decode was given too few registers for this type");
  const std::uint64_t bits = detail::join_registers(registers.subspan(offset, width_of<T>), order);
  return std::bit_cast<T>(static_cast<detail::BitsOf<T>>(bits));
}

/// The registers that hold `value`.
template <Number T>
[[nodiscard]] Registers encode(T value, WordOrder order = WordOrder::abcd) {
  Registers registers(width_of<T>);
  detail::split_into_registers(std::bit_cast<detail::BitsOf<T>>(value), registers, order);
  return registers;
}

}  // namespace penstock::modbus
