#pragma once

#include <penstock/core/checkpoint/save.hpp>
#include <penstock/core/clock.hpp>
#include <penstock/core/codec/codec.hpp>
#include <penstock/core/fifo.hpp>
#include <penstock/core/stage.hpp>
#include <penstock/core/stages/key.hpp>

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <typeinfo>
#include <utility>
#include <vector>

namespace penstock {

namespace detail {
class Roster;
}

/// Saves a stage's state, or restores it: the hook `void persist(Archive& archive)` serves both ways. It must
/// make the same calls in the same order, whatever the state.
///
///     void persist(Archive& archive) { archive(total, last); }
class Archive {
 public:
  [[nodiscard]] bool restoring() const { return !saved_.empty(); }
  /// Whether all sources of the run can be asked again. Only then may a sink go back to the save.
  [[nodiscard]] bool replays() const {
    was_asked_if_it_replays_ = true;
    return replays_;
  }

  /// Saves or restores each value. One that is not `Portable` has the run refused.
  template <class... Ts>
  void operator()(Ts&... values) {
    (value(values), ...);
  }

  /// A time on the stream's clock. On real time it keeps its date, though the machine may have been
  /// restarted.
  void time(TimePoint& time);
  void time(std::optional<TimePoint>& time);
  /// The same, for a time that the stage saves inside something else.
  [[nodiscard]] TimePoint to_saved(TimePoint time) const;
  [[nodiscard]] TimePoint from_saved(TimePoint time) const;

  /// Elements that the stage holds on their way. `each(put)` is called to save them, and `add(T&&)` for each
  /// to restore. If they are not `Portable`, a save waits until there are none. A stage that saves nothing
  /// else may be added to a program, or taken out, without spoiling its save.
  template <class T>
  void elements([[maybe_unused]] auto each, [[maybe_unused]] auto add) {
    if constexpr (!Portable<T>) {
      restoring() ? read_field(Kind::elements, nullptr, {}) : void(begin_field(Kind::elements, nullptr));
      if (!restoring()) each([this](const T& /*element*/) { postpone(); });
    } else if (restoring()) {
      read_field(Kind::elements, detail::shape<T>, [&](detail::Reader& in) { add(detail::read<T>(in)); });
    } else {
      Writing& field = begin_field(Kind::elements, detail::shape<T>);
      each([&field](const T& element) { detail::write(field.next(), element); });
    }
  }
  template <class T>
  void elements(std::optional<T>& one) {
    elements<T>([&](auto put) { one ? put(*one) : void(); },
                [&](T&& element) { one.emplace(std::move(element)); });
  }
  template <class T>
  void elements(Fifo<T>& all) {
    const auto each = [&](auto put) {
      for (std::size_t i = 0; i < all.size(); ++i) put(all[i]);
    };
    elements<T>(each, [&](T&& element) { all.push(std::move(element)); });
  }

  /// State by key, which `flow::by_key` can deal to another number of shards if it goes by the same key.
  /// `each(put)` calls `put(key, value)` for all, and `add(Key&&, Value&&)` restores one.
  template <detail::Hashable Key, class Value>
  void by_key([[maybe_unused]] auto each, [[maybe_unused]] auto add) {
    if constexpr (!Portable<Key> || !Portable<Value>) {
      refuse_type(Portable<Key> ? typeid(Value) : typeid(Key));
    } else if (restoring()) {
      read_field(Kind::by_key, detail::shape<std::pair<Key, Value>>, [&](detail::Reader& in) {
        Key key = detail::read<Key>(in);
        Value state = detail::read<Value>(in);
        if (!deals_out_ ||
            is_own(detail::shard_of(key, from_->shard.count), detail::shard_of(key, shard_.count))) {
          add(std::move(key), std::move(state));
        }
      });
    } else {
      Writing& field = begin_field(Kind::by_key, detail::shape<std::pair<Key, Value>>);
      each([&field](const Key& key, const Value& state) {
        detail::write(field.next(), key);
        detail::write(field.bytes, state);
      });
    }
  }

  /// Has the run refused unless `T` is `Portable`, for `elements` of which the stage always has some.
  template <class T>
  void keeps() {
    if (!Portable<T>) refuse_type(typeid(T));
  }
  /// Has the run refused if `F`, a function that the stage calls with `Args`, may keep state of its own.
  template <class F, class... Args>
  void calls() {
    if (!detail::Stateless<F, Args...>) refuse_function();
  }

  /// For state that the stage deals out itself. It saves `own`, and restoring gives what it saved: in this
  /// shard, or in each of the old ones if their number has changed.
  template <Portable T>
  std::vector<T> of_shards(const T& own) {
    std::vector<T> saved;
    if (restoring()) {
      read_field(Kind::by_key, detail::shape<T>,
                 [&](detail::Reader& in) { saved.push_back(detail::read<T>(in)); });
    } else {
      detail::write(begin_field(Kind::by_key, detail::shape<T>).next(), own);
    }
    return saved;
  }
  /// While restoring: the stage's shard, if the number of shards has changed.
  [[nodiscard]] std::optional<detail::ShardPlace> new_shard() const {
    return deals_out_ ? std::optional{shard_} : std::nullopt;
  }
  /// While saving: the stage stands for a source that cannot be asked again.
  void cannot_replay() { replays_ = false; }

  /// For a stage that holds a part of something, such as the start of a line. A restore sets `is_due` if the
  /// input will not go on where the save left it, as that of a socket will not. The stage must then forget
  /// the part before it takes more. Returns whether that is so.
  bool break_in_input(bool& is_due);

  /// The stage cannot be saved just now. The run goes on coming to rest, and tries again.
  void postpone() { is_postponed_ = true; }
  /// It can never be. `reason` follows the stage's name in the error.
  void refuse(std::string reason);

 private:
  friend class detail::Roster;
  using Kind = detail::SavedField::Kind;
  using Shape = std::string (*)();

  struct Writing {
    std::string& next() {
      if (bytes.size() >= nearly_full) grow();
      ++count;
      return bytes;
    }
    void grow();

    Kind kind;
    Shape shape;
    std::uint64_t count = 0;
    std::string bytes{};
    std::size_t nearly_full = std::size_t{1} << 19U;
  };

  /// A function that lives on the caller's stack.
  class ReadOne {
   public:
    ReadOne() = default;
    template <class F>
    ReadOne(const F& f)
        : f_(&f), call_([](const void* own, detail::Reader& in) { (*static_cast<const F*>(own))(in); }) {}
    void operator()(detail::Reader& in) const { call_(f_, in); }

   private:
    const void* f_ = nullptr;
    void (*call_)(const void*, detail::Reader&) = nullptr;
  };

  Archive() = default;

  template <class T>
  void value([[maybe_unused]] T& own) {
    if constexpr (!Portable<T>) {
      refuse_type(typeid(T));
    } else if (restoring()) {
      read_field(Kind::value, detail::shape<T>, [&own](detail::Reader& in) {
        T restored = detail::read<T>(in);
        std::destroy_at(std::addressof(own));  // it may have no assignment
        std::construct_at(std::addressof(own), std::move(restored));
      });
    } else {
      detail::write(begin_field(Kind::value, detail::shape<T>).next(), own);
    }
  }

  Writing& begin_field(Kind kind, Shape shape);
  void read_field(Kind kind, Shape shape, ReadOne read_one);
  void read_values(const detail::SavedField& field, Shape shape, ReadOne read_one) const;
  [[nodiscard]] bool is_own(std::size_t old_shard, std::size_t new_shard) const;
  void refuse_type(const std::type_info& type);
  void refuse_function();

  bool replays_ = false;
  mutable bool was_asked_if_it_replays_ = false;
  bool input_breaks_ = false;
  bool has_input_in_transit_ = false;
  bool is_postponed_ = false;
  Duration calendar_offset_{};
  std::string refusal_;
  std::vector<Writing> written_;

  std::span<const detail::SavedStage* const> saved_;  // one, or one for each old shard
  const detail::SavedStage* from_ = nullptr;
  std::size_t next_field_ = 0;
  detail::ShardPlace shard_;
  bool deals_out_ = false;
};

}  // namespace penstock
