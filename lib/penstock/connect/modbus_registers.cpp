#include <penstock/connect/modbus_registers.hpp>

namespace penstock::modbus::detail {
namespace {

/// By how many bits the register at `index` is shifted in a number of `width` registers.
std::size_t shift_of(std::size_t index, std::size_t width, WordOrder order) {
  const bool least_first = order == WordOrder::cdab || order == WordOrder::dcba;
  return 16 * (least_first ? index : width - 1 - index);
}

std::uint16_t with_bytes_in(WordOrder order, std::uint16_t word) {
  const bool swapped = order == WordOrder::badc || order == WordOrder::dcba;
  return swapped ? std::rotl(word, 8) : word;
}

}  // namespace

std::uint64_t join_registers(std::span<const std::uint16_t> registers, WordOrder order) {
  std::uint64_t bits = 0;
  for (std::size_t i = 0; i < registers.size(); ++i)
    bits |= std::uint64_t{with_bytes_in(order, registers[i])} << shift_of(i, registers.size(), order);
  return bits;
}

void split_into_registers(std::uint64_t bits, std::span<std::uint16_t> registers, WordOrder order) {
  for (std::size_t i = 0; i < registers.size(); ++i)
    registers[i] =
        with_bytes_in(order, static_cast<std::uint16_t>(bits >> shift_of(i, registers.size(), order)));
}

}  // namespace penstock::modbus::detail
