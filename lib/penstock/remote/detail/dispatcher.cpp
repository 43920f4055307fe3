#include <penstock/remote/detail/dispatcher.hpp>

#include <penstock/core/checkpoint/errors.hpp>
#include <penstock/core/log.hpp>
#include <penstock/remote/errors.hpp>

#include <algorithm>

namespace penstock::remote::detail {
namespace {

constexpr int partition_bits = 10;
constexpr const char* needs_one_each =
    "; to be ordered or repeatable, a flow must give one result for each element";

std::size_t partition_of(std::uint64_t hash) { return (hash * 0x9E3779B97F4A7C15U) >> (64 - partition_bits); }

}  // namespace

void Dispatcher::start(Context& context) {
  context_ = &context;
  is_saved_ = context.is_saved() && !is_forgettable(context);
  plan_.request.wants_report = is_saved_ || plan_.options.repeatable;
  waker_ = std::make_shared<const Waker>(context.waker());
  plan_.workers.watch(waker_);
}

void Dispatcher::stop(const std::exception_ptr& cause) {
  for (Worker& worker : workers) {
    worker.elements.stop();
    if (!cause) worker.stream->relent();
    worker.results.stop(cause);
  }
}

bool Dispatcher::is_past(std::uint64_t count) const {
  if (!waiting_.empty() && waiting_.begin()->first < count) return false;
  return std::ranges::all_of(workers, [count](const Worker& worker) {
    for (std::size_t i = 0; i < worker.owed.size(); ++i) {
      if (worker.owed[i].first < count) return false;
    }
    return true;
  });
}

void Dispatcher::copy_mark(const Mark& mark) {
  has_marks_ = true;
  for (const std::list<Worker>* some : {&workers, &finished_}) {
    for (const Worker& worker : *some) worker.elements.copy_mark(mark);
  }
}

std::function<void()> Dispatcher::acknowledgement() {
  std::function<void()> all;
  for (std::list<Worker>* some : {&workers, &finished_}) {
    for (Worker& worker : *some) all = both(std::move(all), worker.results.acknowledgement());
  }
  return all;
}

void Dispatcher::refuse_state_in_saves() {
  for (const Worker& worker : workers) {
    const std::string stage = worker.stream->stage_with_state();
    if (stage.empty()) continue;
    throw CannotSave{"on " + worker.stream->peer() + ", " + stage + " keeps state, which " +
                     context_->name() +
                     " cannot save (use flow::by_key with the workers, or call forgettable() on this part)"};
  }
}

bool Dispatcher::has_room(std::uint64_t emitted) const {
  const std::size_t in_flight = plan_.options.in_flight.value;
  if (closed_ || waiting_.size() >= in_flight) return false;
  return !counts() || added_ - emitted < 2 * in_flight * std::max<std::size_t>(workers.size(), 1);
}

std::string Dispatcher::blank() {
  std::string bytes = blanks_.empty() ? std::string{} : blanks_.pop();
  bytes.clear();
  return bytes;
}

void Dispatcher::add(std::string element, std::optional<std::size_t> hash) {
  if (waiting_.empty() && std::ranges::all_of(workers, &Worker::newcomer)) alone_since_ = context_->now();
  if (hash) owners_.resize(1U << partition_bits);
  waiting_.emplace(added_++,
                   Job{std::move(element), hash ? std::optional{partition_of(*hash)} : std::nullopt});
}

std::uint64_t Dispatcher::settle(Worker& worker) {
  if (worker.owed.empty()) throw Error{worker.stream->peer() + " gave a result too many" + needs_one_each};
  auto [number, job] = worker.owed.pop();
  if (plan_.options.repeatable) blanks_.push(std::move(job.bytes));
  worker.waiting_since = context_->now();
  return number;
}

void Dispatcher::advance() {
  if (is_saved_) refuse_state_in_saves();
  for (auto next = workers.begin(); next != workers.end();) {
    const auto worker = next++;
    if (!retire(*worker)) continue;
    worker->results.failure() ? void(workers.erase(worker))
                              : finished_.splice(finished_.end(), workers, worker);
  }
  admit();
  if (workers.empty() && last_loss_ && !done()) std::rethrow_exception(last_loss_);
  deal();
  check_patience();

  // Until nothing is owed, any worker may yet have to take over from another.
  const auto owes = [](const Worker& worker) { return !worker.owed.empty(); };
  if (!closed_ || !waiting_.empty() || (plan_.options.repeatable && std::ranges::any_of(workers, owes)))
    return;
  for (Worker& worker : workers) {
    if (!std::exchange(worker.finished, true)) worker.elements.finish(nullptr, *context_);
  }
}

void Dispatcher::admit() {
  if (closed_ && waiting_.empty()) return;
  const bool under_way = std::exchange(under_way_, true);
  for (const std::string& address : plan_.workers.news(seen_)) {
    if (std::ranges::any_of(workers, [&](const Worker& one) { return one.stream->peer() == address; }))
      continue;
    Worker& worker = workers.emplace_back(Worker{Stream::open(plan_.outbox, address, plan_.request)});
    worker.newcomer = under_way;
    worker.elements.start(worker.stream, *context_);
    worker.results.start(worker.stream, *context_);
    if (has_marks_) worker.stream->watch();
    if (plan_.options.repeatable) worker.stream->relent();  // a later mark follows what is repeated
    worker.results.ask();
    worker.results.has_element();  // so that the first one wakes the stage
  }
}

bool Dispatcher::retire(Worker& worker) {
  if (worker.results.has_element() || !worker.results.ended()) return false;
  if (const std::exception_ptr failure = worker.results.failure()) {
    go_on_without(worker, failure);
  } else if (!worker.owed.empty()) {
    throw Error{worker.stream->peer() + " gave too few results" + needs_one_each};
  } else if (!worker.finished) {
    throw Error{"the flow on " + worker.stream->peer() + " completed before its elements did"};
  }
  worker.elements.stop();
  worker.results.stop(nullptr);
  return true;
}

void Dispatcher::go_on_without(Worker& worker, const std::exception_ptr& failure) {
  const bool could_not_join = worker.newcomer && (holds<Refused>(failure) || holds<PeerLost>(failure));
  if (!could_not_join) {
    if (!plan_.options.repeatable || !holds<PeerLost>(failure)) std::rethrow_exception(failure);
    // With no report it has given no result, so all that it had is repeated from the start.
    if (const std::string stage = worker.stream->stage_with_state(); !stage.empty()) {
      throw PeerLost{worker.stream->peer(),
                     "the state of " + stage + " went with it, so its elements cannot be repeated (" +
                         describe(failure) +
                         "; if the state is of no account, call forgettable() on that part)"};
    }
    last_loss_ = failure;
  }
  penstock::detail::log_message(context_->name() + " goes on without a worker: " + describe(failure));
  while (!worker.owed.empty()) waiting_.insert(worker.owed.pop());
  std::ranges::replace(owners_, &worker, nullptr);
}

void Dispatcher::deal() {
  std::vector<const Worker*> full;  // room may come at any moment, but no later element may overtake for it
  for (auto next = waiting_.begin(); next != waiting_.end() && full.size() < workers.size();) {
    auto& [number, job] = *next;
    Worker* const worker = job.partition ? &owner_of(*job.partition) : least_busy();
    if (worker == nullptr) return;
    if (std::ranges::count(full, worker) > 0) {
      ++next;
    } else if (job.partition && !is_free(*worker)) {
      full.push_back(worker);
    } else {
      give(*worker, number, std::move(job));
      next = waiting_.erase(next);
    }
  }
}

void Dispatcher::give(Worker& worker, std::uint64_t number, Job job) {
  std::string bytes =
      plan_.options.repeatable ? std::move(blank().append(job.bytes)) : std::exchange(job.bytes, {});
  worker.stream->put(bytes);
  worker.newcomer = false;
  blanks_.push(std::move(bytes));
  if (!counts()) return;
  if (worker.owed.empty()) worker.waiting_since = context_->now();
  worker.owed.push({number, std::move(job)});
}

bool Dispatcher::is_free(Worker& worker) const {
  return worker.owed.size() < plan_.options.in_flight.value && worker.stream->room() == Ack::more;
}

Dispatcher::Worker& Dispatcher::owner_of(std::size_t partition) {
  Worker*& owner = owners_[partition];
  if (owner == nullptr) {
    owner = &*std::ranges::min_element(workers, {}, &Worker::partitions);
    ++owner->partitions;
  }
  return *owner;
}

Dispatcher::Worker* Dispatcher::least_busy() {
  auto best = workers.end();
  for (auto one = workers.begin(); one != workers.end(); ++one) {
    if ((best == workers.end() || one->owed.size() < best->owed.size()) && is_free(*one)) best = one;
  }
  if (best == workers.end()) return nullptr;
  workers.splice(workers.end(), workers, best);  // so that equals take turns
  return &*best;
}

void Dispatcher::check_patience() {
  const Duration patience = plan_.options.patience;
  const auto in_time = [&] {
    return " in " + std::to_string(patience / std::chrono::milliseconds{1}) + " ms";
  };
  if (workers.empty() && !waiting_.empty() &&
      context_->reached(penstock::detail::later(alone_since_, patience))) {
    throw Error{"no worker joined" + in_time()};
  }
  const Worker* slowest = nullptr;
  for (Worker& worker : workers) {
    if (worker.owed.empty() || worker.results.has_element()) continue;
    if (slowest == nullptr || worker.waiting_since < slowest->waiting_since) slowest = &worker;
  }
  if (slowest != nullptr && context_->reached(penstock::detail::later(slowest->waiting_since, patience))) {
    throw Error{slowest->stream->peer() + " gave no result" + in_time() + " (raise `patience`?)" +
                needs_one_each};
  }
}

}  // namespace penstock::remote::detail
