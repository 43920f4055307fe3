#include <penstock/io/detail/serial_input.hpp>

namespace penstock::detail {

bool SerialInput::damaged_within(std::size_t count) const {
  return std::string_view{states_}.substr(0, count).find(damaged) != std::string_view::npos;
}

bool SerialInput::damaged_from(std::size_t offset) const {
  return states_.find(damaged, offset) != std::string::npos;
}

void SerialInput::add_marked(std::string_view bytes) {
  constexpr char escape = '\xFF';
  if (mark_length_ == 0 && bytes.find(escape) == std::string_view::npos) return void(bytes_.append(bytes));
  for (const char byte : bytes) {
    if (mark_length_ == 2) {
      bytes_ += '\0';
      damage_from(size() - 1);
      mark_length_ = 0;
    } else if (byte == (mark_length_ == 0 ? escape : '\0')) {
      ++mark_length_;
    } else {
      bytes_ += byte;
      mark_length_ = 0;
    }
  }
}

void SerialInput::damage_from(std::size_t offset) {
  states_.resize(offset, whole);
  states_.resize(size(), damaged);
}

void SerialInput::erase(std::size_t offset, std::size_t count) {
  bytes_.erase(offset, count);
  if (offset < states_.size()) states_.erase(offset, count);
}

}  // namespace penstock::detail
