#pragma once

#include <penstock/core/checkpoint/save.hpp>
#include <penstock/core/label.hpp>
#include <penstock/core/marks/stage_table.hpp>

#include <deque>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <tuple>
#include <variant>
#include <vector>

namespace penstock::detail {

class LinkBase;

/// A stage of a run that is saved. Only its own island touches it, and the saver while all stand still.
struct SaveSlot {
  enum class Phase : unsigned char { unstarted, running, ended };

  std::string name;  ///< for messages
  AnyStagePointer stage{};
  LinkBase* link = nullptr;  ///< null for a bare chain, or a sink's result
  Phase phase = Phase::unstarted;
  bool is_recorded = false;  ///< a save has an entry for it
  bool is_transit = false;   ///< it saves nothing but elements on their way
  bool is_forgettable = false;
  bool is_on_event_time = false;
  bool begins_input = false;  ///< its elements come from outside the run
  bool can_be_asked_again = false;
  /// In a run that replays it leaves out its header, and it may feed something other than a file.
  bool needs_its_sink_to_go_back = false;
  bool had_ended = false;  ///< when the save was made that the run begins from
  bool hosts_bare_source = false;
  bool is_open_origin = false;
  bool is_at_its_end = false;  ///< it waits for a last save

  /// What a save says of it unless it is running. There is none if its state was dealt out.
  std::optional<SavedStage> entry{};
  ShardPlace shard{};
  std::string id{};
};

/// The stages of a run that is saved. It gives each its id and its saved state, and makes a `Save` of them.
///
/// An id is a stage's name, its kind, and its number among those with state that have the same. So it stays
/// as it is when a line moves, or a stage without state is added.
class Roster {
 public:
  struct Stage {
    AnyStagePointer stage;
    const Label& label;
    const Attributes* attributes;
    const ShardPlace& shard;
    bool is_on_event_time;
    bool encodes_a_file = false;
  };

  Roster(std::optional<Save> last, const Clock& clock);

  /// Restores the stage. Throws `CannotSave`, `SaveDoesNotFit` or `Malformed`.
  SaveSlot& enlist(const Stage& stage);
  /// Throws `CannotSave` for a stage that says nothing of its state.
  static void check(const Stage& stage);
  /// Whether it may keep more than elements on their way, or has effects to commit.
  static bool keeps_state(const Stage& stage);
  /// A name for a new set of shards inside `outer`.
  std::string new_group(const ShardPlace& outer, const Label& label, const Attributes* attributes);
  /// After the last stage. Throws `SaveDoesNotFit` if the save has state that none has taken.
  void close();

  [[nodiscard]] bool is_restored() const { return is_restored_; }
  [[nodiscard]] std::deque<SaveSlot>& slots() { return slots_; }
  /// Says that the run has a source that cannot be asked again, or that none has.
  void set_replays(bool replays) { replays_ = replays; }
  [[nodiscard]] bool replays() const { return replays_; }

  /// While all stand still. Gives the save, or else the stage that is in the way.
  std::variant<Save, const SaveSlot*> take_save();
  /// Keeps the state that a stage has now, for the saves after it has gone.
  void keep_last_state(SaveSlot& slot);

 private:
  using Key = std::tuple<std::string, std::string>;  // a group, and an id

  [[nodiscard]] Archive archive_for(const SaveSlot& slot) const;
  /// Nothing if the stage has postponed it.
  std::optional<SavedStage> record(SaveSlot& slot, Archive& archive) const;
  /// Tells `archive` of what lies between a slot and its source.
  void look_upstream(std::size_t index, const std::vector<bool>& holds, Archive& archive) const;
  std::string next_id(const ShardPlace& shard, std::string kind, const Attributes* attributes);
  void restore(SaveSlot& slot, bool has_keys);

  const Clock& clock_;
  bool is_restored_;
  bool replays_ = true;
  Save last_;
  std::map<Key, std::vector<const SavedStage*>> saved_;  // by shard
  std::set<Key> taken_;
  std::string new_transit_;  // the name of such a stage that the save does not know
  std::map<std::tuple<std::string, std::uint32_t, std::string>, std::uint32_t> counts_;
  std::deque<SaveSlot> slots_;
};

}  // namespace penstock::detail
