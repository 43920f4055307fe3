#include <penstock/core/codec/translation.hpp>

#include <penstock/core/codec/shape.hpp>
#include <penstock/core/errors.hpp>

#include <map>
#include <vector>

namespace penstock::detail {
namespace translating {

using Kind = Shape::Kind;

/// What to do with one value.
struct Step {
  const Shape* from = nullptr;
  bool copies = false;
  /// One for each part of `from`. A field that is dropped has a step that copies it.
  std::vector<Step> parts{};
  /// For each field of the struct that is made, the part that it comes from, if any.
  std::vector<std::optional<std::size_t>> origins{};
};

/// Where in the whole shape a part lies.
struct Place {
  std::string path{};
  bool in_key = false;
  bool is_entry = false;  ///< of a map, so that its first part is the key

  [[nodiscard]] Place inside(std::string_view field) const {
    return {(path.empty() ? "" : path + '.') + std::string{field.substr(0, 64)}, in_key};
  }
  [[noreturn]] void refuse(const std::string& why) const {
    malformed((path.empty() ? "the type " : "the field " + path + ' ') + why);
  }
};

std::string brief(const Shape& shape) {
  constexpr std::size_t most = 200;
  return std::string{shape.text.substr(0, most)} + (shape.text.size() > most ? "..." : "");
}

bool may_differ_inside(const Shape& from, const Shape& to) {
  if (from.kind != to.kind || from.word != to.word || from.size != to.size) return false;
  if (from.kind == Kind::record) return true;
  const bool is_wrapper = from.kind == Kind::tuple && !from.word.empty();  // such as a duration
  return !is_wrapper && !from.parts.empty() && from.parts.size() == to.parts.size();
}

Step plan(const Shape& from, const Shape& to, const Place& place);

Step plan_record(const Shape& from, const Shape& to, const Place& place) {
  Step step{.from = &from, .origins = std::vector<std::optional<std::size_t>>(to.parts.size())};
  std::map<std::string_view, std::size_t> wanted;
  for (std::size_t i = 0; i < to.parts.size(); ++i) wanted.emplace(to.parts[i].field, i);

  for (const Shape& field : from.parts) {
    const Place inner = place.inside(field.field);
    if (const auto match = wanted.find(field.field); match != wanted.end()) {
      step.origins[match->second] = step.parts.size();
      step.parts.push_back(plan(field, to.parts[match->second], inner));
    } else {
      if (field.kind != Kind::optional) inner.refuse("is only in what was written, and is not optional");
      if (place.in_key)
        inner.refuse("is only in what was written, and keys that differ in it would be merged");
      step.parts.push_back({.from = &field, .copies = true});
    }
  }
  for (std::size_t i = 0; i < to.parts.size(); ++i) {
    if (!step.origins[i] && to.parts[i].kind != Kind::optional) {
      place.inside(to.parts[i].field).refuse("is only in what reads it, and is not optional");
    }
  }
  return step;
}

/// Throws `Malformed` with the reason if they do not fit.
Step plan(const Shape& from, const Shape& to, const Place& place) {
  if (from.text == to.text) return {.from = &from, .copies = true};
  if (!may_differ_inside(from, to)) {
    place.refuse("is " + brief(from) + " in what was written, and " + brief(to) + " in what reads it");
  }
  if (from.kind == Kind::record) return plan_record(from, to, place);

  Step step{.from = &from};
  for (std::size_t i = 0; i < from.parts.size(); ++i) {
    const bool is_key = from.word == "set" || (place.is_entry && i == 0);
    const Place inner{place.path, place.in_key || is_key, from.word == "map"};
    step.parts.push_back(plan(from.parts[i], to.parts[i], inner));
  }
  return step;
}

void skip(const Shape& shape, Reader& in);

void skip_items(const Shape& item, std::size_t count, Reader& in) {
  if (item.kind == Kind::number && count <= in.rest().size()) {
    in.take(count * item.size);
  } else {
    for (std::size_t i = 0; i < count; ++i) skip(item, in);
  }
}

void skip(const Shape& shape, Reader& in) {
  switch (shape.kind) {
    case Kind::number:
      in.take(shape.size);
      return;
    case Kind::flag:
      in.choice(2);
      return;
    case Kind::text:
      in.text();
      return;
    case Kind::list:
      return skip_items(shape.parts[0], in.count(0), in);
    case Kind::array:
      if (shape.size == 0) in.choice(1);
      return skip_items(shape.parts[0], shape.size, in);
    case Kind::optional:
      return skip_items(shape.parts[0], in.choice(2), in);
    case Kind::variant:
      return skip(shape.parts[in.choice(shape.parts.size())], in);
    case Kind::tuple:
    case Kind::record:
      if (shape.parts.empty()) in.choice(1);
      for (const Shape& part : shape.parts) skip(part, in);
  }
}

void translate(const Step& step, Reader& in, std::string& out);

/// Appends the fields as they come, then those that are wanted in their order, and erases the first lot.
void translate_record(const Step& step, Reader& in, std::string& out) {
  std::vector<std::size_t> bounds;
  bounds.reserve(step.parts.size() + 1);
  bounds.push_back(out.size());
  if (step.parts.empty()) in.choice(1);
  for (const Step& field : step.parts) {
    translate(field, in, out);
    bounds.push_back(out.size());
  }

  if (step.origins.empty()) out += '\0';
  for (const std::optional<std::size_t>& origin : step.origins) {
    if (origin) {
      out.append(out, bounds[*origin], bounds[*origin + 1] - bounds[*origin]);
    } else {
      in.claim(1, 1);
      out += '\0';
    }
  }
  out.erase(bounds.front(), bounds.back() - bounds.front());
}

void translate_items(const Step& item, std::size_t count, Reader& in, std::string& out) {
  for (std::size_t i = 0; i < count; ++i) translate(item, in, out);
}

/// Passes a tag on, and returns it.
std::size_t translate_choice(std::size_t choices, Reader& in, std::string& out) {
  const std::size_t chosen = in.choice(choices);
  out += static_cast<char>(chosen);
  return chosen;
}

void translate(const Step& step, Reader& in, std::string& out) {
  const Shape& from = *step.from;
  if (step.copies) {
    const char* const start = in.rest().data();
    skip(from, in);
    out.append(start, static_cast<std::size_t>(in.rest().data() - start));
  } else if (from.kind == Kind::record) {
    translate_record(step, in, out);
  } else if (from.kind == Kind::list) {
    const std::size_t count = in.count(0);
    put_size(out, count);
    translate_items(step.parts[0], count, in, out);
  } else if (from.kind == Kind::array) {
    if (from.size == 0) translate_choice(1, in, out);
    translate_items(step.parts[0], from.size, in, out);
  } else if (from.kind == Kind::optional) {
    translate_items(step.parts[0], translate_choice(2, in, out), in, out);
  } else if (from.kind == Kind::variant) {
    translate(step.parts[translate_choice(step.parts.size(), in, out)], in, out);
  } else {
    for (const Step& part : step.parts) translate(part, in, out);
  }
}

}  // namespace translating

/// It does not move, since the steps point into the shape, and the shape into the text.
struct Translation::Plan {
  Plan(std::string_view from_shape, std::string_view to_shape)
      : text(from_shape),
        from(Shape::parse(text)),
        step(translating::plan(from, Shape::parse(to_shape), {})) {}

  std::string text;
  Shape from;
  translating::Step step;
};

std::optional<Translation> Translation::between(std::string_view from_shape, std::string_view to_shape) try {
  return Translation{std::make_shared<const Plan>(from_shape, to_shape)};
} catch (const Malformed&) {
  return std::nullopt;
}

std::string Translation::misfit(std::string_view from_shape, std::string_view to_shape) try {
  const Plan tried{from_shape, to_shape};
  return {};
} catch (const Malformed& reason) {
  return reason.what();
}

bool Translation::changes_nothing() const { return plan_->step.copies; }

void Translation::apply(Reader& in, std::string& out) const { translating::translate(plan_->step, in, out); }

std::string Translation::applied_to(Bytes value) const {
  Reader in{std::move(value)};
  std::string out;
  apply(in, out);
  in.expect_end();
  return out;
}

}  // namespace penstock::detail
