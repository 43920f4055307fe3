#pragma once

namespace penstock {

/// What has become of an element that was offered to a queue or a subject.
enum class Offer : unsigned char {
  accepted,  ///< it is in the queue
  dropped,   ///< the queue was full
  failed,    ///< the queue was full, and that is an error
  closed,    ///< the queue takes no more, or its stream has ended
};

}  // namespace penstock
