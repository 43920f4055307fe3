#include <penstock/core/checkpoint/archive.hpp>

#include <penstock/core/checkpoint/errors.hpp>
#include <penstock/core/codec/translation.hpp>

#include <boost/core/demangle.hpp>

#include <algorithm>

namespace penstock {

namespace {

bool is_an_end_of_time(TimePoint time) { return time == TimePoint::min() || time == TimePoint::max(); }

}  // namespace

TimePoint Archive::to_saved(TimePoint time) const {
  return is_an_end_of_time(time) ? time : detail::later(time, calendar_offset_);
}
TimePoint Archive::from_saved(TimePoint time) const {
  return is_an_end_of_time(time) ? time : detail::later(time, -calendar_offset_);
}

void Archive::time(TimePoint& time) {
  TimePoint saved = to_saved(time);
  value(saved);
  if (restoring()) time = from_saved(saved);
}

void Archive::time(std::optional<TimePoint>& time) {
  std::optional<TimePoint> saved = time ? std::optional{to_saved(*time)} : std::nullopt;
  value(saved);
  if (restoring()) time = saved ? std::optional{from_saved(*saved)} : std::nullopt;
}

bool Archive::break_in_input(bool& is_due) {
  if (input_breaks_ && has_input_in_transit_) postpone();  // it would arrive after the break
  bool breaks = is_due || input_breaks_;
  value(breaks);
  if (restoring()) is_due = breaks;
  return breaks;
}

void Archive::refuse(std::string reason) {
  if (refusal_.empty()) refusal_ = std::move(reason);
}

void Archive::refuse_type(const std::type_info& type) {
  refuse("keeps a " + boost::core::demangle(type.name()) +
         ", which is not Portable (specialize Codec for it)");
}

void Archive::refuse_function() {
  refuse(
      "has a function that may keep state, as a mutable lambda or a std::function does (keep that in the "
      "operator's value)");
}

// The stream stands still meanwhile, mostly for the first touch of each page. Room that is never touched
// costs nothing, so it grows in few steps, as far as there are addresses to spare.
void Archive::Writing::grow() {
  bytes.reserve(bytes.size() + std::min(bytes.size(), SIZE_MAX / 256) * 7);
  nearly_full = bytes.capacity() - bytes.capacity() / 16;
}

Archive::Writing& Archive::begin_field(Kind kind, Shape shape) {
  return written_.emplace_back(Writing{kind, shape});
}

void Archive::read_field(Kind kind, Shape shape, ReadOne read_one) {
  const std::size_t number = next_field_++;
  for (const detail::SavedStage* stage : saved_) {
    if (number >= stage->fields.size() || stage->fields[number].kind != kind) {
      throw SaveDoesNotFit{"it saved other things than it restores"};
    }
    const detail::SavedField& field = stage->fields[number];
    if (deals_out_ && kind == Kind::elements && field.count != 0) {
      throw SaveDoesNotFit{"it held elements, which cannot be dealt to another number of shards"};
    }
    if (kind == Kind::value && field.count != 1) detail::malformed("a saved value is missing");
    from_ = stage;
    if (field.count != 0 && (kind == Kind::by_key || stage == saved_.front()))
      read_values(field, shape, read_one);
  }
}

void Archive::read_values(const detail::SavedField& field, Shape shape, ReadOne read_one) const {
  if (shape == nullptr) throw SaveDoesNotFit{"it held elements of a type that is no longer Portable"};
  const std::string wanted = shape();
  const auto translation = detail::Translation::between(field.shape, wanted);
  if (!translation) throw SaveDoesNotFit{detail::Translation::misfit(field.shape, wanted)};

  detail::Reader in{field.bytes};
  if (!translation->changes_nothing()) {
    std::string translated;
    for (std::uint64_t i = 0; i < field.count; ++i) {
      in.begin_element();
      translation->apply(in, translated);
    }
    in.expect_end();
    in = detail::Reader{Bytes{std::move(translated)}};
  }
  for (std::uint64_t i = 0; i < field.count; ++i) {
    in.begin_element();
    read_one(in);
  }
  in.expect_end();
}

bool Archive::is_own(std::size_t old_shard, std::size_t new_shard) const {
  if (old_shard != from_->shard.index) {
    throw SaveDoesNotFit{
        "its key is not that of by_key, so its state cannot be dealt to another number of shards"};
  }
  return new_shard == shard_.index;
}

}  // namespace penstock
