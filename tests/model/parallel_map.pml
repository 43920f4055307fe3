/* The stage of a parallel map and its one or two workers, as flow/detail/worker_pool.cpp has them.
 * Each element must be worked on once, and its result must reach the stage.
 * Each WITHOUT_ macro leaves out one step, and must make the search fail. */

#define ELEMENTS 3

mtype = { vacant, queued, begun, done };

mtype slot[ELEMENTS] = vacant;
byte published, claimed, taken, resting = 2, sleepers = 2, rousings;
bit awaited = 1, stage_woken, locked;

inline lock() { atomic { !locked -> locked = 1 } }

proctype Stage() {
  do
  :: published < ELEMENTS ->
     slot[published] = queued;
     published++;
     if
     :: resting > 0 ->
        lock();
        if :: sleepers > 0 -> sleepers--; resting--; rousings++ :: else fi;
        locked = 0
     :: else
     fi
  :: taken < published ->
     if
     :: slot[taken] != done ->
        awaited = 1;
#ifndef WITHOUT_SECOND_LOOK_FOR_A_RESULT
        if :: slot[taken] == done -> stage_woken = 1 :: else fi;
#endif
end:    atomic { stage_woken -> stage_woken = 0 }
     :: else -> taken++
     fi
  :: taken == ELEMENTS -> break
  od
}

proctype Worker() {
  byte own;
  bit has_work;
end:
  atomic { rousings > 0 -> rousings-- };
  do
  :: lock();
     has_work = claimed < published;
     if
     :: !has_work ->
        resting++;
#ifndef WITHOUT_SECOND_LOOK_FOR_WORK
        has_work = claimed < published;
#endif
        if :: has_work -> resting-- :: else -> sleepers++; locked = 0; goto end fi
     :: else
     fi;
     own = claimed;
     claimed++;
     locked = 0;
     atomic { assert(slot[own] == queued); slot[own] = begun };
     slot[own] = done;
     if :: awaited -> awaited = 0; stage_woken = 1 :: else fi
  od
}

init {
  atomic {
    if :: resting = 1; sleepers = 1 :: run Worker() fi;
    run Stage(); run Worker()
  };
  timeout;
  assert(taken == ELEMENTS)
}
