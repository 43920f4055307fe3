/* The two threads that sleep until they are needed, and are told by a flag whether to be woken.
 * The clock's thread, of runtime/system_clock.cpp, must not sleep through an alarm. The watchdog, of
 * core/scheduler/watchdog.cpp, must not sleep through a slice.
 * Each WITHOUT_ macro leaves out one step, and must make the search fail. */

#define AWAKE 0
#define NEVER 3

byte earliest = NEVER, sleeping_until = AWAKE;
bit clock_locked, clock_asleep;
bit in_slice, watching, watchdog_locked, watchdog_asleep;

inline lock(mutex) { atomic { !mutex -> mutex = 1 } }

proctype Clock() {
  byte due;
  lock(clock_locked);
  do
  ::
#ifndef WITHOUT_LISTENING_DURING_THE_LOOK
     sleeping_until = NEVER;
#endif
     due = earliest;
     sleeping_until = due;
     atomic { clock_asleep = 1; clock_locked = 0 };
end: !clock_asleep;
     lock(clock_locked);
     sleeping_until = AWAKE
  od
}

proctype Setter(byte when) {
  atomic { if :: when < earliest -> earliest = when :: else fi };
  if :: when < sleeping_until -> !clock_locked; clock_asleep = 0 :: else fi
}

/* It ends where it has seen the slice, since from then on it looks by itself. */
proctype Watchdog() {
  bit was_watching;
  lock(watchdog_locked);
  do
  :: atomic { was_watching = watching; watching = 0 };
     if
     :: in_slice -> break
     :: else ->
        if
        :: was_watching
        :: else ->
           watchdog_locked = 0;  /* it looks for deadlocks */
           lock(watchdog_locked);
#ifndef WITHOUT_LOOK_AT_THE_FLAG
           if :: watching -> goto awake :: else fi;
#endif
           atomic { watchdog_asleep = 1; watchdog_locked = 0 };
end:       !watchdog_asleep;
           lock(watchdog_locked);
awake:     skip
        fi
     fi
  od;
  watchdog_locked = 0
}

proctype Slice() {
  in_slice = 1;
  if :: !watching -> lock(watchdog_locked); watching = 1; watchdog_asleep = 0; watchdog_locked = 0 :: else fi
}

init {
  atomic {
    if
    :: run Clock(); run Setter(1); run Setter(2)
    :: select(watching : 0 .. 1); run Watchdog(); run Slice()
    fi
  };
  timeout;
  assert(!clock_asleep || sleeping_until <= earliest);
  assert(!watchdog_asleep)
}
