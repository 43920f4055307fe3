#include <penstock/penstock.hpp>

using namespace penstock;

// A program may have these names, which Penstock uses inside. None of them is ambiguous.
struct Accumulator {};
struct Alarm {};
struct Cursor {};
struct Feed {};
struct Label {};
struct Lease {};
using Clock = std::chrono::steady_clock;
std::tuple<Accumulator, Alarm, Cursor, Feed, Label, Lease, Clock> all;

// error: Alarm
using Hidden = penstock::Alarm;
