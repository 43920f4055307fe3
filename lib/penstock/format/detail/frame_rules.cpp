#include <penstock/format/detail/frame_rules.hpp>

#include <algorithm>
#include <limits>

namespace penstock::detail {
namespace {

// No frame can be this long, and sums of a few such lengths do not overflow.
constexpr std::size_t boundless = std::numeric_limits<std::size_t>::max() / 8;

constexpr char slip_end = '\xC0';
constexpr char slip_escape = '\xDB';
constexpr char slip_escaped_end = '\xDC';
constexpr char slip_escaped_escape = '\xDD';

}  // namespace

FrameRule::FrameRule(Count max, std::size_t overhead)
    : max_length(std::min(max.value, boundless)),
      max_raw_length(max_length + (max.value < boundless ? overhead : boundless)) {
  require(max_length > 0, "framing needs a max_length above zero");
}

void FrameRule::throw_too_long() const {
  throw FramingError{"is longer than " + std::to_string(max_length) + " bytes (raise max_length)"};
}

bool FrameRule::unwrap_last(const Bytes& rest) {
  if (rest.empty()) return false;
  throw FramingError{"is cut off: the stream ended " + std::to_string(rest.size()) + " bytes into it"};
}

std::exception_ptr name_frame(const char* noun, std::uint64_t number, const FramingError& error) {
  return std::make_exception_ptr(FramingError{noun + (' ' + std::to_string(number)) + ' ' + error.what()});
}

bool LineRule::unwrap_last(Bytes& line) {
  const bool only = first_;
  if (line.empty() || (only && line.view() == utf8_mark)) return false;
  trim(line);
  if (only && line.view().find('\r') != npos) {
    throw FramingError{R"(is all of the text, which has CR but no LF (use framing::delimiter("\r")))"};
  }
  return true;
}

std::size_t LineRule::measure_mark(std::string_view line) {
  first_ = false;
  if (line.starts_with("\xFF\xFE") || line.starts_with("\xFE\xFF")) {
    throw FramingError{has_utf16_mark};
  }
  return line.starts_with(utf8_mark) ? utf8_mark.size() : 0;
}

void LineRule::throw_too_long() {
  first_ = false;
  FrameRule::throw_too_long();
}

DelimiterRule::DelimiterRule(std::string delimiter, Count max, bool allow_truncation)
    : FrameRule(max, delimiter.size()),
      delimiter_(std::move(delimiter)),
      allow_truncation_(allow_truncation) {
  require(!delimiter_.empty(), "framing::delimiter needs a delimiter of at least one byte");
}

std::size_t DelimiterRule::find_end(std::string_view held, std::string_view fresh) const {
  const std::string_view mark = delimiter_;
  for (std::size_t before = std::min(lookback(), held.size()); before > 0; --before) {
    if (held.ends_with(mark.substr(0, before)) && fresh.starts_with(mark.substr(before))) {
      return mark.size() - before;
    }
  }
  const std::size_t at = fresh.find(mark);
  return at == npos ? npos : at + mark.size();
}

bool DelimiterRule::unwrap(Bytes& frame) const {
  frame.remove_suffix(delimiter_.size());
  return true;
}

bool DelimiterRule::unwrap_last(Bytes& frame) const {
  if (!allow_truncation_) return FrameRule::unwrap_last(frame);
  check_length(frame.size());
  return !frame.empty();
}

LengthField::LengthField(Count field_offset, Count field_size, std::endian byte_order)
    : offset(field_offset.value), size(field_size.value), order(byte_order) {
  require(size >= 1 && size <= 8, "a length field has from 1 to 8 bytes");
  require(offset < boundless, "the offset of a length field is too large");
}

LengthRule::LengthRule(LengthField field, std::int32_t adjustment, Header header, Count max)
    : FrameRule(max, header == Header::kept ? 0 : field.end()),
      field_(field),
      adjustment_(adjustment),
      header_(header) {
  require(field.end() <= max_raw_length, "framing::length_field needs a max_length that covers the field");
}

std::size_t LengthRule::find_end(std::string_view held, std::string_view fresh) const {
  const std::size_t available = held.size() + fresh.size();
  if (available < field_.end()) return npos;
  std::uint64_t stated = 0;
  for (std::size_t i = 0; i < field_.size; ++i) {
    const std::size_t at = field_.offset + i;
    const auto byte = static_cast<unsigned char>(at < held.size() ? held[at] : fresh[at - held.size()]);
    stated |= std::uint64_t{byte} << (8 * field_.rank(i));
  }
  if (stated > boundless) throw_too_long();
  const std::int64_t rest = static_cast<std::int64_t>(stated) + adjustment_;
  if (rest < 0) throw FramingError{"states a length of " + std::to_string(stated) + ", less than its header"};
  const std::size_t length = field_.end() + static_cast<std::size_t>(rest);
  if (length > max_raw_length) throw_too_long();
  return length <= available ? length - held.size() : npos;
}

bool LengthRule::unwrap(Bytes& frame) const {
  if (header_ == Header::dropped) frame.remove_prefix(field_.end());
  return true;
}

PrefixLength::PrefixLength(LengthField length_field, Count max)
    : field(length_field),
      max_length(std::min<std::uint64_t>(max.value, ~std::uint64_t{0} >> (64 - 8 * field.size))) {}

Bytes PrefixLength::operator()(std::string_view message) const {
  if (message.size() > max_length) {
    throw FramingError{"a message of " + std::to_string(message.size()) + " bytes is longer than the " +
                       std::to_string(max_length) + " that max_length and the prefix's size allow"};
  }
  return write_bytes(field.size + message.size(), [&](char* out) {
    for (std::size_t i = 0; i < field.size; ++i) {
      *out++ = static_cast<char>(std::uint64_t{message.size()} >> (8 * field.rank(i)));
    }
    return put_text(out, message);
  });
}

bool CobsRule::unwrap(Bytes& frame) const {
  frame.remove_suffix(1);
  if (frame.empty()) return false;
  const auto run_at = [](std::string_view rest) {
    return static_cast<unsigned char>(rest[0]) - std::size_t{1};
  };
  if (run_at(frame) == frame.size() - 1) {
    frame.remove_prefix(1);
  } else {
    frame = write_bytes(frame.size(), [&](char* out) {
      for (std::string_view rest = frame; !rest.empty();) {
        const std::size_t run = run_at(rest);
        if (run >= rest.size()) throw FramingError{"is not COBS: a code points past its end"};
        out = put_text(out, rest.substr(1, run));
        rest.remove_prefix(1 + run);
        if (run < longest_run && !rest.empty()) *out++ = '\0';
      }
      return out;
    });
  }
  check_length(frame.size());
  return true;
}

Bytes CobsRule::encode(std::string_view message) {
  return write_bytes(message.size() + overhead(message.size()), [&](char* out) {
    for (bool more = true; more;) {
      std::string_view run = message.substr(0, longest_run);
      run = run.substr(0, run.find('\0'));
      *out++ = static_cast<char>(run.size() + 1);
      out = put_text(out, run);
      message.remove_prefix(run.size());
      more = !message.empty();
      if (more && run.size() < longest_run) message.remove_prefix(1);
    }
    *out++ = '\0';
    return out;
  });
}

bool SlipRule::unwrap(Bytes& frame) const {
  frame.remove_suffix(1);
  if (std::string_view rest = frame; rest.find(slip_escape) != npos) {
    frame = write_bytes(rest.size(), [&](char* out) {
      for (std::size_t at = 0; (at = rest.find(slip_escape)) != npos; rest.remove_prefix(at + 2)) {
        const char code = at + 1 < rest.size() ? rest[at + 1] : slip_end;
        if (code != slip_escaped_end && code != slip_escaped_escape) {
          throw FramingError{"is not SLIP: an escape is followed by neither 0xDC nor 0xDD"};
        }
        out = put_text(out, rest.substr(0, at));
        *out++ = code == slip_escaped_end ? slip_end : slip_escape;
      }
      return put_text(out, rest);
    });
  }
  check_length(frame.size());
  return !frame.empty();
}

Bytes SlipRule::encode(std::string_view message) {
  if (message.empty()) throw FramingError{"SLIP cannot carry an empty message"};
  return write_bytes(2 * message.size() + 2, [&](char* out) {
    *out++ = slip_end;
    for (const char byte : message) {
      if (byte == slip_end || byte == slip_escape) {
        *out++ = slip_escape;
        *out++ = byte == slip_end ? slip_escaped_end : slip_escaped_escape;
      } else {
        *out++ = byte;
      }
    }
    *out++ = slip_end;
    return out;
  });
}

std::size_t JsonObjectRule::find_end(std::string_view /*held*/, std::string_view fresh) {
  if (depth_ == 0 && fresh.front() != '{') return 1;
  static constexpr ByteSet structural{R"("\{})"};
  std::size_t at = std::exchange(escaped_, false) ? 1 : 0;
  for (; (at = structural.find(fresh, at)) < fresh.size(); ++at) {
    const char c = fresh[at];
    if (c == '"') {
      in_string_ = !in_string_;
    } else if (in_string_) {
      if (c == '\\') ++at;
    } else if (c == '{') {
      ++depth_;
    } else if (c == '}' && --depth_ == 0) {
      return at + 1;
    }
  }
  escaped_ = at > fresh.size();
  return npos;
}

bool JsonObjectRule::unwrap(const Bytes& frame) {
  constexpr std::string_view blanks = ", \t\r\n\xEF\xBB\xBF";
  const char c = frame.view().front();
  if (c == (in_array_ ? ']' : '[')) {
    in_array_ = !in_array_;
  } else if (c != '{' && blanks.find(c) == npos) {
    throw FramingError{"does not start with '{'"};
  }
  return c == '{';
}

bool JsonObjectRule::unwrap_last(const Bytes& rest) const {
  if (rest.empty() && in_array_) throw FramingError{"is missing: the stream ended inside an array"};
  return FrameRule::unwrap_last(rest);
}

}  // namespace penstock::detail
