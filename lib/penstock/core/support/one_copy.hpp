#pragma once

/// Marks an inline variable that a program and the shared libraries must all see as one. A program compiled
/// with
/// `-fvisibility=hidden` would otherwise have a copy of its own.
#define PENSTOCK_ONE_COPY [[gnu::visibility("default")]]
