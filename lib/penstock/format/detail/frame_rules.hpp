#pragma once

#include <penstock/format/detail/framer.hpp>
#include <penstock/format/detail/text.hpp>
#include <penstock/format/detail/utf8.hpp>

#include <bit>

namespace penstock::detail {

/// Frames that end with the byte `End`.
template <char End>
struct EndByteRule : FrameRule {
  using FrameRule::FrameRule;
  static std::size_t find_end(std::string_view /*held*/, std::string_view fresh) {
    const std::size_t at = fresh.find(End);
    return at == npos ? npos : at + 1;
  }
};

class LineRule : public EndByteRule<'\n'> {
 public:
  static constexpr const char* noun = "line";
  explicit LineRule(Count max) : EndByteRule(max, utf8_mark.size() + 2) {}

  bool unwrap(Bytes& line) {
    line.remove_suffix(1);
    trim(line);
    return true;
  }
  bool unwrap_last(Bytes& line);
  [[noreturn]] void throw_too_long();
  void persist(Archive& archive) { archive(first_); }
  void begin_anew() { first_ = true; }

 private:
  void trim(Bytes& line) {
    if (first_) [[unlikely]]
      line.remove_prefix(measure_mark(line));
    if (line.view().ends_with('\r')) line.remove_suffix(1);
    check_length(line.size());
  }
  std::size_t measure_mark(std::string_view line);

  bool first_ = true;
};

class DelimiterRule : public FrameRule {
 public:
  DelimiterRule(std::string delimiter, Count max, bool allow_truncation);
  [[nodiscard]] std::size_t lookback() const { return delimiter_.size() - 1; }
  [[nodiscard]] std::size_t find_end(std::string_view held, std::string_view fresh) const;
  bool unwrap(Bytes& frame) const;
  bool unwrap_last(Bytes& frame) const;

 private:
  std::string delimiter_;
  bool allow_truncation_;
};

/// Where a frame states its length, and how.
struct LengthField {
  LengthField(Count field_offset, Count field_size, std::endian byte_order);
  [[nodiscard]] std::size_t end() const { return offset + size; }
  /// Which byte of the number the field's byte `index` is, from the least.
  [[nodiscard]] std::size_t rank(std::size_t index) const {
    return order == std::endian::little ? index : size - 1 - index;
  }

  std::size_t offset;
  std::size_t size;
  std::endian order;
};

class LengthRule : public FrameRule {
 public:
  static constexpr bool recovers = false;
  enum class Header : bool { dropped, kept };

  LengthRule(LengthField field, std::int32_t adjustment, Header header, Count max);
  [[nodiscard]] std::size_t find_end(std::string_view held, std::string_view fresh) const;
  bool unwrap(Bytes& frame) const;

 private:
  LengthField field_;
  std::int32_t adjustment_;
  Header header_;
};

struct PrefixLength {
  PrefixLength(LengthField length_field, Count max);
  Bytes operator()(std::string_view message) const;

  LengthField field;
  std::size_t max_length;
};

struct CobsRule : EndByteRule<'\0'> {
  static constexpr std::size_t longest_run = 254;
  static std::size_t overhead(std::size_t length) { return length / longest_run + 2; }

  explicit CobsRule(Count max) : EndByteRule(max, overhead(max.value)) {}
  bool unwrap(Bytes& frame) const;
  static Bytes encode(std::string_view message);
};

struct SlipRule : EndByteRule<'\xC0'> {
  explicit SlipRule(Count max) : EndByteRule(max, max.value + 1) {}
  bool unwrap(Bytes& frame) const;
  static Bytes encode(std::string_view message);
};

/// Each byte between objects is a raw frame of its own, which is passed over.
class JsonObjectRule : public FrameRule {
 public:
  static constexpr const char* noun = "object";
  static constexpr bool recovers = false;

  explicit JsonObjectRule(Count max) : FrameRule(max, 0) {}
  std::size_t find_end(std::string_view held, std::string_view fresh);
  bool unwrap(const Bytes& frame);
  [[nodiscard]] bool unwrap_last(const Bytes& rest) const;
  void persist(Archive& archive) { archive(in_array_); }
  void begin_anew() { *this = JsonObjectRule{max_length}; }

 private:
  std::size_t depth_ = 0;
  bool in_string_ = false;
  bool escaped_ = false;
  bool in_array_ = false;
};

}  // namespace penstock::detail
