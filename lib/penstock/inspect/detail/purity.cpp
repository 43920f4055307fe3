#include <penstock/inspect/detail/purity.hpp>

#include <penstock/sink/fold.hpp>
#include <penstock/sink/for_each.hpp>

#include <set>
#include <sstream>
#include <string>

namespace penstock::detail::survey {
namespace {

using Kinds = std::set<std::string, std::less<>>;

struct Family {
  const char* prefix;
  const char* names;
};

constexpr Family pure_families[] = {
    {"source::",
     "amb concat cycle empty failed fan_in from from_optional interleave iota iterate lazy_source merge "
     "merge_latest merge_prioritized never range repeat restart restart_on_failure single tick unfold "
     "zip_n zip_with_n "},
    {"flow::",
     "aggregate_with_boundary also_to backpressure_timeout batch batch_weighted buffer by_key collect "
     "collect_first collect_type collect_while combine_latest completion_timeout concat "
     "concat_all_lazy concat_lazy concat_map_eager concat_substreams conflate conflate_with_seed "
     "debounce default_if_empty delay delay_with dematerialize detach distinct distinct_until_changed "
     "divert_to drop drop_until drop_while drop_within exhaust_map expand extrapolate fan_in filter "
     "filter_data filter_not flat_map_concat flat_map_merge flat_map_prefix flatten_merge "
     "flatten flatten_optional fold fold_while from_graph group_by grouped grouped_adjacent_by "
     "grouped_adjacent_by_weighted grouped_until grouped_weighted grouped_weighted_within "
     "grouped_within identity idle_timeout ignore_elements initial_delay initial_timeout interleave "
     "intersperse join_by_key keep_alive kill_switch lasting_views lazy_flow limit limit_weighted map "
     "grouped_ready map_concat map_data map_option "
     "map_error map_parallel map_parallel_unordered materialize merge merge_preferred "
     "merge_prioritized merge_sorted merge_substreams on_error_complete on_event_time optional_via or_else "
     "pairwise prefix_and_tail prepend recover recover_with recover_with_retries reduce reorder restart "
     "restart_on_failure retry sample scan skip_last sliding split_after split_when stateful_map "
     "switch_map take take_last take_until take_while take_within throttle throttle_first "
     "time_interval timestamp watch_termination window_by_time wire_tap with_context with_latest_from zip "
     "zip_all zip_latest zip_latest_with zip_with zip_with_index "
     "join_latest join_within merge_by_time outer_join_within stateful_by_key "},
    {"sink::",
     "average broadcast cancelled collection count element_at exists first first_optional fold fold_while "
     "forall "
     "from_graph ignore last last_optional lazy_sink max min none reduce sum take_last to_map "
     "to_vector "},
    {"graph::",
     "balance broadcast concat fan_in fan_out interleave join merge merge_latest merge_preferred "
     "merge_prioritized "
     "merge_sequence merge_sorted or_else partition unzip unzip_with zip zip_latest zip_n zip_with "},
    {"framing::",
     "cobs delimiter encode_cobs encode_length_prefix encode_slip json_objects length_field "
     "length_prefix lines slip "},
    {"format::", "apache csv decode json_lines parse_lines to_csv w3c"},
    {"compression::", "deflate gunzip gzip inflate "},
    {"", "repeat repeat_when retry retry_when"}};

Kinds pure_kinds() {
  Kinds kinds{"a side output", "the feedback edge", "the source added"};
  for (const auto& [prefix, names] : pure_families) {
    std::istringstream words{names};
    for (std::string name; words >> name;) kinds.insert(prefix + name);
  }
  return kinds;
}

}  // namespace

const char* kind_of(const StageNote& stage) {
  if (stage.chooser == typeid(Generic<ForEach, DoNothing>)) return "sink::ignore";
  if (stage.chooser == typeid(Generic<Fold, std::size_t, CountOne>)) return "sink::count";
  return stage.label.kind;
}

bool is_pure(std::string_view kind) {
  static const Kinds kinds = pure_kinds();
  return kinds.contains(kind);
}

bool is_one_for_one(std::string_view kind) {
  static const Kinds kinds{"Guard::flow",        "flow::buffer",
                           "flow::delay",        "flow::detach",
                           "flow::identity",     "flow::map",
                           "flow::map_async",    "flow::map_blocking",
                           "flow::map_parallel", "flow::map_parallel_unordered",
                           "flow::throttle"};
  return kinds.contains(kind);
}

}  // namespace penstock::detail::survey
