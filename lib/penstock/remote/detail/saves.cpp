#include <penstock/remote/detail/saves.hpp>

#include <penstock/core/checkpoint/errors.hpp>

#include <algorithm>

namespace penstock::remote::detail {

void Snapshots::persist(Archive& archive) {
  if (head_ && !head_->replays) archive.cannot_replay();
  const std::vector<State> states = archive.of_shards(state_.has_ended ? State{true} : state_);
  if (archive.restoring()) restore(states, archive);
}

void Snapshots::restore(const std::vector<State>& states, const Archive& archive) {
  const auto ended = std::ranges::count_if(states, &State::has_ended);
  if (ended != 0 && ended != std::ssize(states))
    throw SaveDoesNotFit{"it had ended in only some of its shards"};
  state_.has_ended = ended != 0;

  Restoration all{.saves = {}, .replays = archive.replays()};
  for (const State& state : states) all.saves.push_back(state.save);
  if (const auto place = archive.new_shard()) {
    all.shard = place->index;
    all.shards = place->count;
  }
  if (!std::ranges::all_of(all.saves, &Bytes::empty)) restoration_ = Bytes{encode(all)};
}

bool Snapshots::settle(Inflow& results, bool takes_more) {
  if (!are_taken_) return true;
  Stream& stream = results.stream();
  const Inflow::Gathered gathered = results.gather();
  if (gathered.failure) return false;
  if (std::optional<Bytes> snapshot = stream.take_snapshot()) {
    Reader in{*snapshot};
    head_ = read<SnapshotHead>(in);
    state_.save = snapshot->slice(snapshot->size() - in.rest().size());
    asked_with_.reset();
  }
  // Elements that lie in a save cannot be dealt to other shards, so it waits for those that can go on.
  if (takes_more && results.read_count() < gathered.count) return false;

  const bool matches = head_ && head_->received >= stream.sent_count() && head_->sent >= results.read_count();
  state_.has_ended = !matches && gathered.is_all;
  if (matches) return gathered.count >= head_->sent;
  if (state_.has_ended) return true;

  const bool has_more_to_send = takes_more && stream.room() == Ack::pause;
  if (!has_more_to_send && std::exchange(asked_with_, takes_more) != takes_more) {
    stream.send(SaveRequest{takes_more});
  }
  return false;
}

bool Snapshots::settle_paused(Inflow& results) {
  if (settle(results, false)) return true;
  if (const std::exception_ptr failure = results.gather().failure)
    results.context().chain().run->abort(failure);
  return false;
}

}  // namespace penstock::remote::detail
