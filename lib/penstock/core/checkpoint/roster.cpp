#include <penstock/core/checkpoint/roster.hpp>

#include <penstock/core/checkpoint/errors.hpp>
#include <penstock/core/protocol/link_base.hpp>

#include <algorithm>

namespace penstock::detail {

namespace {

bool is_forgettable(const Attributes* attributes) { return attributes != nullptr && attributes->forgettable; }

bool holds_elements(const SavedStage& stage) {
  return std::ranges::any_of(stage.fields, [](const SavedField& field) { return field.count != 0; });
}

// The mark is part of the id, so that a stage of this kind is numbered among its like.
constexpr std::string_view transit_mark = " (in transit)";

bool is_transit(const SavedStage& stage) { return stage.id.find(transit_mark) != std::string::npos; }

[[noreturn]] void refuse_save(const std::string& why) {
  throw SaveDoesNotFit{"the last save does not fit this program: " + why +
                       " (run the program that made it, or move the save away to start afresh)"};
}

bool is_settled(const SaveSlot& slot) {
  const StageTable& table = *slot.stage.table;
  if (table.settled != nullptr) return table.settled(slot.stage.stage);
  if (slot.is_recorded || slot.is_forgettable || slot.link == nullptr || table.commit != nullptr) return true;
  return table.backlog != nullptr ? table.backlog(slot.stage.stage) == 0 : !slot.link->holds_output();
}

}  // namespace

Roster::Roster(std::optional<Save> last, const Clock& clock)
    : clock_(clock), is_restored_(last.has_value()), last_(std::move(last).value_or(Save{})) {
  for (const SavedStage& stage : last_.stages) saved_[{stage.shard.group, stage.id}].push_back(&stage);
  for (auto& [key, shards] : saved_) {
    std::ranges::sort(shards, {}, [](const SavedStage* stage) { return stage->shard.index; });
  }
}

void Roster::check(const Stage& stage) {
  const StageTable& table = *stage.stage.table;
  const std::string name = describe(stage.label, stage.attributes);
  if (table.closes_a_cycle) {
    throw CannotSave{name +
                     " closes a cycle, which never comes to rest for a save (put the loop inside one stage)"};
  }
  if (table.persist == nullptr && !table.stateless && !is_forgettable(stage.attributes)) {
    throw CannotSave{
        name +
        " may keep state that cannot be saved, as a mutable lambda, a std::function, a coroutine "
        "or a substream does (keep the state in an operator such as flow::scan, give your own "
        "stage a persist hook, or call forgettable() on this part)"};
  }
}

bool Roster::keeps_state(const Stage& stage) {
  const StageTable& table = *stage.stage.table;
  if (is_forgettable(stage.attributes)) return false;
  // A connection only waits for its peer.
  if (table.commit != nullptr && table.receives == nullptr) return true;
  if (table.persist == nullptr) return !table.stateless;
  Archive fresh;
  table.persist(stage.stage.stage, fresh);
  return !fresh.refusal_.empty() || std::ranges::any_of(fresh.written_, [](const Archive::Writing& field) {
    return field.kind != SavedField::Kind::elements;
  });
}

std::string Roster::next_id(const ShardPlace& shard, std::string kind, const Attributes* attributes) {
  if (attributes != nullptr && !attributes->name.empty()) kind = attributes->name + '/' + kind;
  return kind + " #" + std::to_string(++counts_[{shard.group, shard.index, kind}]);
}

std::string Roster::new_group(const ShardPlace& outer, const Label& label, const Attributes* attributes) {
  std::string own = next_id(outer, std::string{"the shards of "} + label.kind, attributes);
  if (outer.group.empty()) return own;
  return own + " in shard " + std::to_string(outer.index) + '/' + std::to_string(outer.count) + " of " +
         outer.group;
}

SaveSlot& Roster::enlist(const Stage& stage) {
  check(stage);
  const StageTable& table = *stage.stage.table;
  SaveSlot& slot = slots_.emplace_back(SaveSlot{describe(stage.label, stage.attributes), stage.stage});
  slot.is_forgettable = is_forgettable(stage.attributes);
  slot.is_on_event_time = stage.is_on_event_time;
  slot.begins_input = table.is_origin || table.receives != nullptr;
  slot.is_recorded = table.persist != nullptr && !slot.is_forgettable;
  if (!slot.is_recorded) return slot;

  slot.shard = stage.shard;
  Archive fresh = archive_for(slot);
  table.persist(stage.stage.stage, fresh);
  if (!fresh.refusal_.empty()) {
    throw CannotSave{slot.name + ' ' + fresh.refusal_ +
                     "; to go on without its state, call forgettable() on this part"};
  }
  slot.needs_its_sink_to_go_back = fresh.was_asked_if_it_replays_ && !stage.encodes_a_file;
  const auto count = [&](SavedField::Kind kind) {
    return std::ranges::count(fresh.written_, kind, &Archive::Writing::kind);
  };
  slot.is_recorded = !fresh.written_.empty() || table.ends_for_good;
  if (!slot.is_recorded) return slot;
  slot.is_transit = !table.ends_for_good && count(SavedField::Kind::elements) == std::ssize(fresh.written_);
  const bool has_keys = count(SavedField::Kind::by_key) != 0;
  slot.id = next_id(slot.shard, stage.label.kind + std::string{slot.is_transit ? transit_mark : ""},
                    stage.attributes);
  slot.entry = record(slot, fresh);
  if (is_restored_) restore(slot, has_keys);
  return slot;
}

void Roster::restore(SaveSlot& slot, bool has_keys) {
  const auto found = saved_.find({slot.shard.group, slot.id});
  if (found == saved_.end()) {
    if (!slot.is_transit) refuse_save("it has no state for " + slot.name);
    new_transit_ = slot.name;
    return;
  }
  taken_.insert(found->first);
  std::span<const SavedStage* const> shards = found->second;
  if (shards.size() != shards.front()->shard.count) malformed("the save lacks a shard of " + slot.id);

  Archive archive = archive_for(slot);
  archive.replays_ = last_.replays;
  archive.deals_out_ = shards.size() != slot.shard.count;
  if (archive.deals_out_) {
    if (!slot.is_transit) slot.entry.reset();  // none of those has held any element
    if (!has_keys && !slot.is_transit && !slot.stage.table->same_in_all_shards) {
      refuse_save(slot.name + " has no state by key, so it needs the " + std::to_string(shards.size()) +
                  " shards that it had");
    }
  } else {
    shards = shards.subspan(slot.shard.index, 1);
    slot.entry = *shards.front();
  }
  if (const auto ended = std::ranges::count_if(shards, &SavedStage::has_ended); ended != 0) {
    if (ended != std::ssize(shards)) refuse_save(slot.name + " had ended in only some of its shards");
    slot.had_ended = !slot.is_transit && !slot.stage.table->restarts_when_ended;
    return;
  }

  archive.saved_ = shards;
  try {
    slot.stage.table->persist(slot.stage.stage, archive);
    if (archive.next_field_ != shards.front()->fields.size())
      throw SaveDoesNotFit{"it saved more than it restores"};
  } catch (const SaveDoesNotFit& misfit) {
    refuse_save("for " + slot.name + ", " + misfit.what());
  }
}

// Stages in transit are told apart only by their order, so one that held elements needs all in their places.
void Roster::close() {
  std::string moved = new_transit_;
  bool has_transit = false;
  for (const auto& [key, shards] : saved_) {
    const bool is_in_transit = is_transit(*shards.front());
    const bool holds =
        std::ranges::any_of(shards, [](const SavedStage* stage) { return holds_elements(*stage); });
    has_transit = has_transit || (is_in_transit && holds);
    if (taken_.contains(key)) continue;
    if (!is_in_transit || holds) refuse_save("no stage takes the state of " + shards.front()->id);
    moved = shards.front()->id;
  }
  if (has_transit && !moved.empty())
    refuse_save("elements were on their way, and " + moved + " has been added or taken out");
  saved_.clear();
  last_ = {};
}

Archive Roster::archive_for(const SaveSlot& slot) const {
  Archive archive;
  archive.replays_ = replays_;
  archive.shard_ = slot.shard;
  if (!slot.is_on_event_time) archive.calendar_offset_ = clock_.calendar_offset().value_or(Duration::zero());
  return archive;
}

std::optional<SavedStage> Roster::record(SaveSlot& slot, Archive& archive) const {
  if (archive.is_postponed_ || !archive.refusal_.empty()) return std::nullopt;
  SavedStage entry{slot.shard, slot.id};
  for (Archive::Writing& field : archive.written_) {
    entry.fields.push_back(
        {field.kind, field.count != 0 ? field.shape() : "", field.count, Bytes{std::move(field.bytes)}});
  }
  return entry;
}

void Roster::keep_last_state(SaveSlot& slot) {
  Archive archive = archive_for(slot);
  slot.stage.table->persist(slot.stage.stage, archive);
  slot.entry = record(slot, archive);
  slot.phase = SaveSlot::Phase::unstarted;
}

// A run is built from its sinks up, so the slots that follow one are upstream of it, as far as a source.
void Roster::look_upstream(std::size_t index, const std::vector<bool>& holds, Archive& archive) const {
  if (replays_ || slots_[index].begins_input) return;
  while (++index < slots_.size()) {
    const SaveSlot& slot = slots_[index];
    if (slot.begins_input) {
      archive.input_breaks_ = !slot.can_be_asked_again;
      return;
    }
    const bool has_link = slot.phase == SaveSlot::Phase::running && slot.link != nullptr;
    if (holds[index] || (has_link && slot.link->holds_output())) archive.has_input_in_transit_ = true;
  }
}

std::variant<Save, const SaveSlot*> Roster::take_save() {
  // All are asked, as that may be what sets one going.
  const SaveSlot* unsettled = nullptr;
  for (const SaveSlot& slot : slots_) {
    if (slot.phase == SaveSlot::Phase::running && !is_settled(slot)) unsettled = &slot;
  }
  if (unsettled != nullptr) return unsettled;

  Save save{replays_};
  std::vector<bool> holds(slots_.size());
  for (const bool transit : {true, false}) {  // those are small, and the likeliest to postpone it
    for (std::size_t index = 0; index < slots_.size(); ++index) {
      SaveSlot& slot = slots_[index];
      if (!slot.is_recorded || slot.is_transit != transit) continue;
      std::optional<SavedStage> entry = slot.entry;
      if (slot.phase == SaveSlot::Phase::ended || (slot.is_at_its_end && slot.stage.table->ends_for_good)) {
        entry = SavedStage{slot.shard, slot.id, true};
      } else if (slot.phase == SaveSlot::Phase::running) {
        Archive archive = archive_for(slot);
        if (!transit) look_upstream(index, holds, archive);
        slot.stage.table->persist(slot.stage.stage, archive);
        entry = record(slot, archive);
        save.replays = replays_ = archive.replays_;
      }
      if (!entry) return &slot;
      holds[index] = transit && holds_elements(*entry);
      save.stages.push_back(*std::move(entry));
    }
  }
  return save;
}

}  // namespace penstock::detail
