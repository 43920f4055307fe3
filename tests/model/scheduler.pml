/* How workers search, steal, sleep and are woken, step for step as runtime/scheduler.cpp has it.
 *
 * Actors come from outside, and from actors that run. Any turn may block for good in user code.
 * No actor may then be left waiting while a worker sleeps.
 * Each WITHOUT_ macro leaves out one step, and must make the search fail. */

#define WORKERS 3
#define ACTORS 3

byte queue[WORKERS];  /* its size */
byte searching, sleeping;
bit is_asleep[WORKERS], wake[WORKERS], waits[WORKERS];
byte pushed, begun;

inline rouse(who) { is_asleep[who] = 0; searching++; sleeping-- }

inline wake_one() {
  if
  :: searching == 0 ->
     if
     :: sleeping > 0 ->
        atomic {  /* under the lock */
          if
          :: searching == 0 && is_asleep[0] -> i = 0; rouse(0)
          :: searching == 0 && is_asleep[1] -> i = 1; rouse(1)
          :: searching == 0 && is_asleep[2] -> i = 2; rouse(2)
          :: else -> i = WORKERS
          fi
        };
        atomic { if :: i < WORKERS -> assert(!wake[i]); wake[i] = 1 :: else fi; i = 0 }
     :: else
     fi
  :: else
  fi
}

/* Sets `found`. It looks at one queue after another. */
inline any_actor_waits() {
  do
  :: atomic { i < WORKERS && queue[i] > 0 -> found = 1; i = 0; break }
  :: atomic { i < WORKERS && queue[i] == 0 -> i++ }
  :: atomic { i == WORKERS -> found = 0; i = 0; break }
  od
}

/* The actor is in neither queue for a moment. */
inline steal(from) { atomic { from != me && queue[from] > 0 -> queue[from]-- }; queue[me]++ }

inline stop_searching() {
  atomic { searching--; found = searching == 0 }
}

proctype Worker(byte me) {
  bit is_searching, found;
  byte i;
next:
  if
  :: atomic { queue[me] > 0 -> queue[me]--; begun++ };
     if
     :: is_searching ->
        is_searching = 0;
        stop_searching();
#ifdef WITHOUT_LOOK_AFTER_FINDING
        found = 0;
#endif
        if :: found -> any_actor_waits() :: else fi
     :: else ->
#ifndef WITHOUT_CALL_FOR_HELP
        found = queue[me] > 0
#else
        skip
#endif
     fi;
     if :: atomic { found -> found = 0 }; wake_one() :: else fi;
     if  /* the turn */
     :: atomic { pushed < ACTORS -> pushed++; queue[me]++ }; wake_one()
     :: skip
     fi;
     if
     :: goto done  /* it blocks */
     :: goto next
     :: atomic { pushed + 1 < ACTORS -> pushed = pushed + 2; queue[me] = queue[me] + 2 }; goto next  /* alarms ring */
     :: steal((me + 1) % WORKERS); goto next  /* it evens the load out */
     fi
  :: else
  fi;

  if :: atomic { !is_searching -> is_searching = 1; searching++ } :: else fi;
  if  /* Its spin may miss any actor. */
  :: steal((me + 1) % WORKERS); goto next
  :: steal((me + 2) % WORKERS); goto next
  :: queue[me] > 0 -> goto next
  :: skip
  fi;

  atomic { is_asleep[me] = 1; sleeping++ };
  stop_searching();
#ifdef WITHOUT_LOOK_BEFORE_SLEEPING
  found = 0;
#endif
  if :: found -> any_actor_waits() :: else fi;
  if
  :: !found ->
     if
     :: waits[me] = 1;
end:    atomic { wake[me] -> wake[me] = 0; waits[me] = 0 };
        goto next
     :: skip  /* an alarm is due */
     fi
  :: else -> found = 0
  fi;
  if
  :: atomic { is_asleep[me] -> rouse(me) }
  :: !is_asleep[me] -> atomic { wake[me] -> wake[me] = 0 }
  fi;
  goto next;
done:
  skip
}

proctype Outside() {
  byte i;
  do
  :: atomic { pushed < ACTORS -> pushed++; if :: queue[0]++ :: queue[1]++ fi };
#ifndef WITHOUT_WAKE_AFTER_PUSH
     wake_one()
#endif
  :: break
  od
}

init {
  atomic { run Worker(0); run Worker(1); run Worker(2); run Outside() };
  timeout;
  assert(begun == pushed || !(waits[0] || waits[1] || waits[2]))
}
