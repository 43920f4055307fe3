#include "functions.hpp"

#include <penstock/flow/limit.hpp>
#include <penstock/graph/group_by.hpp>

#include <algorithm>

namespace conformance {
namespace {

Number plus(Number a, Number b) {
  return static_cast<Number>(static_cast<std::uint64_t>(a) + static_cast<std::uint64_t>(b));
}

Number times(Number a, Number b) {
  return static_cast<Number>(static_cast<std::uint64_t>(a) * static_cast<std::uint64_t>(b));
}

Number mix(Number a, Number x) { return plus(times(a, 31), x); }

Fn modulo(const Spec& spec) {
  const Number k = spec.item(1).number();
  if (k <= 0) throw BadInput{"expected a positive modulus in " + spec.json()};
  return [k](Number x) { return x % k < 0 ? x % k + k : x % k; };
}

Pred multiple_of(const Spec& spec) {
  return [rest = modulo(spec)](Number x) { return rest(x) == 0; };
}

Pred equal_to(const Spec& spec) {
  return [k = spec.item(1).number()](Number x) { return x == k; };
}

/// One of the two functions that throw, or else give their argument.
Fn thrower(const Spec& spec) {
  const std::string name = spec.item(0).text();
  if (name != "throw_at" && name != "throw_multiple") throw BadInput{"unknown function " + spec.json()};
  const Pred throws = name == "throw_at" ? equal_to(spec) : multiple_of(spec);
  return [throws, tag = spec.item(2).text()](Number x) { return throws(x) ? throw Tagged{tag} : x; };
}

}  // namespace

Fn fn(const Spec& spec) {
  const std::string name = spec.item(0).text();
  if (name == "add") return std::bind_front(plus, spec.item(1).number());
  if (name == "mul") return std::bind_front(times, spec.item(1).number());
  return name == "mod" ? modulo(spec) : thrower(spec);
}

Pred pred(const Spec& spec) {
  const std::string name = spec.item(0).text();
  if (name == "lt") return [k = spec.item(1).number()](Number x) { return x < k; };
  if (name == "ge") return [k = spec.item(1).number()](Number x) { return x >= k; };
  if (name == "eq") return equal_to(spec);
  if (name == "multiple_of") return multiple_of(spec);
  return [check = thrower(spec)](Number x) { return check(x) == x; };
}

Agg agg(const Spec& spec) {
  const std::string name = spec.item(0).text();
  if (name == "sum") return plus;
  if (name == "max") return [](Number a, Number x) { return std::max(a, x); };
  if (name == "mix") return mix;
  return [check = thrower(spec)](Number a, Number x) { return plus(a, check(x)); };
}

List list(const Spec& spec) {
  const std::string name = spec.item(0).text();
  if (name == "copies") {
    return [k = penstock::Count{spec.item(1).number()}](Number x) { return Numbers(k.value, x); };
  }
  if (name == "upto") {
    return [length = modulo(spec)](Number x) {
      Numbers run;
      for (Number i = 0; i < length(x); ++i) run.push_back(plus(x, i));
      return run;
    };
  }
  return [check = thrower(spec)](Number x) { return Numbers(2, check(x)); };
}

Number hash(const Numbers& numbers) {
  Number sum = 17;
  for (const Number x : numbers) sum = mix(sum, x);
  return sum;
}

std::string tag_of(const std::exception_ptr& error) {
  using namespace penstock;
  if (holds<LimitReached>(error)) return "limit_reached";
  if (holds<NoSuchElement>(error)) return "no_such_element";
  if (holds<TooManySubstreams>(error)) return "too_many_substreams";
  if (holds<std::invalid_argument>(error)) return "illegal_argument";
  return describe(error);
}

}  // namespace conformance
