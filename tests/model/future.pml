/* A future that is published while one thread goes to sleep on it and another subscribes, as
 * core/future/outcome.cpp has it. The sleeper must wake, and the callback must be called once.
 * Each WITHOUT_ macro leaves out one step, and must make the search fail. */

bit is_ready, is_slept_on, has_callbacks;  /* one atomic byte */
bit room_locked, callbacks_locked, asleep, listed;
byte calls;

inline lock(mutex) { atomic { !mutex -> mutex = 1 } }

proctype Publisher() {
  bit was_slept_on, had_callbacks, due;
  atomic { is_ready = 1; was_slept_on = is_slept_on; had_callbacks = has_callbacks };
  if
  :: had_callbacks ->
#ifndef WITHOUT_LOCK_OF_CALLBACKS
     !callbacks_locked;
#endif
     atomic { due = listed; listed = 0 }
  :: else
  fi;
  if
  :: was_slept_on ->
#ifndef WITHOUT_LOCK_BEFORE_NOTIFYING
     !room_locked;
#endif
     asleep = 0
  :: else
  fi;
  calls = calls + due
}

proctype Sleeper() {
  lock(room_locked);
  is_slept_on = 1;
  do
  :: is_ready -> break
  :: else -> atomic { asleep = 1; room_locked = 0 };
end: !asleep;
     lock(room_locked)
  od;
  room_locked = 0
}

proctype Subscriber() {
  bit was_ready;
  lock(callbacks_locked);
  atomic { has_callbacks = 1; was_ready = is_ready };
  listed = !was_ready;
  callbacks_locked = 0;
  calls = calls + was_ready
}

init {
  atomic { run Publisher(); run Sleeper(); run Subscriber() };
  timeout;
  assert(!asleep && calls == 1)
}
