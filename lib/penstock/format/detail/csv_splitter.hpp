#pragma once

#include <penstock/format/detail/csv_row.hpp>

#include <optional>
#include <string>

namespace penstock::detail {

bool can_separate_csv(char c);
void check_csv_separator(char separator);

/// Cuts CSV into rows and fields, from chunks that may end anywhere.
class CsvSplitter {
 public:
  explicit CsvSplitter(std::size_t max_length) : max_length_(max_length) {}

  /// For the rows to come. With no `separator`, it cuts at all of the usual ones.
  void configure(std::optional<char> separator, bool quotes);
  [[nodiscard]] std::optional<char> separator() const { return separator_; }
  [[nodiscard]] bool within_quotes() const { return state_ == State::quoted; }

  /// Takes from `chunk` up to the end of one row. Gives that row, which is valid until the next call, or
  /// null if it has not ended.
  CsvRow* read(Bytes& chunk, const format::Place& place);

  /// A row that was begun is restored as the start of `chunk`, to be read again.
  void persist(Archive& archive, Bytes& chunk);
  [[nodiscard]] bool within_row() const { return state_ != State::row_ended && !held_.empty(); }
  void forget_row() { state_ = State::row_ended; }

 private:
  enum class State : unsigned char {
    row_ended,
    row_start,    // where joined files have a byte-order mark, and truncated ones have zero bytes
    field_start,  // or after spaces there
    bare,
    quoted,
    quote_seen  // which closes the quotes, unless another follows
  };

  void begin_row();
  void take_padding(Bytes& chunk, const format::Place& place);
  /// Notes where the fields are, and returns how much of `fresh` comes before the row's line ending.
  std::size_t scan(std::string_view fresh);
  /// The state after a byte that does not end its field. Within quotes it is given only quotes.
  [[nodiscard]] State state_after(char c) const;

  std::size_t max_length_;
  std::optional<char> separator_;
  bool quotes_ = true;
  ByteSet field_ends_{""};
  bool after_cr_ = false;  // so an LF is the rest of that line ending

  State state_ = State::row_ended;
  CsvRow row_;
  std::string held_;              // the row's start, from earlier chunks
  std::size_t field_offset_ = 0;  // of the field that has not ended
};

}  // namespace penstock::detail
