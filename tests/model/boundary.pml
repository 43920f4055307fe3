/* The park and wake protocol of a boundary, step for step as core/channel/ring.cpp has it.
 *
 * The writer's store to `written` is the one access that is not sequentially consistent and is
 * followed by a load that matters. Here it stays in a buffer until a fence or chance takes it out.
 * Either side may start late, stop, or block for good in user code, and may be woken for nothing.
 * Each WITHOUT_ macro leaves out one step, and must make the search fail. */

#define ELEMENTS 5
#define LARGEST_WINDOW 3

mtype = { unfenced, fenced, parked, gone, more, pause, stop };

mtype reader = fenced;
byte written, released, window;
bit writer_parked, closed, writer_started, reader_started;
bit writer_woken, reader_woken;     /* the island's inbox, which is under a lock */

byte write_count, checkpoint;       /* `write_count` is also what the store buffer holds */
byte read_count, known_written;
bit writer_asleep, reader_asleep;
bit writer_rests;                   /* its slice has ended for another reason */

inline flush() { written = write_count }

inline find_room() {
  used = write_count - released;
  if
  :: atomic { used < window -> checkpoint = write_count + window - used; answer = more }
  :: atomic { used < window -> checkpoint = write_count + 1; answer = more }  /* a segment ends */
  :: else -> answer = pause
  fi
}

inline writable() {
  if
  :: reader == gone -> answer = stop
  :: else ->
     if
     :: write_count < checkpoint -> answer = more
     :: else -> find_room()
     fi;
     if
     :: answer == pause ->
        atomic { if :: reader == unfenced -> flush(); reader = fenced :: else fi };
        writer_parked = 1;
#ifndef WITHOUT_SECOND_LOOK_FOR_ROOM
        find_room()
#endif
     :: else
     fi
  fi
}

inline wake_reader() {
  atomic {
    seen = reader;
    if
    :: seen == gone
    :: else ->
#ifndef WITHOUT_WRITER_FENCE
       flush();
#endif
       if :: seen == fenced -> reader = unfenced :: reader = fenced fi
    fi
  };
  if :: seen == parked -> reader_woken = 1 :: else fi
}

proctype Writer() {
  mtype answer, seen;
  byte used;
  writer_started = 1;
poll:
  writable();
  do
  :: answer == more && write_count < ELEMENTS ->
     atomic { write_count++; assert(write_count - released <= LARGEST_WINDOW) };
     if
     :: write_count == checkpoint || reader != unfenced ->
        if :: reader != unfenced -> wake_reader() :: else fi;
        writable()
     :: else
     fi
  :: answer == more -> break  /* it blocks in user code */
  :: answer == more -> atomic { flush(); writer_rests = 1 }; writer_rests = 0
  :: answer != stop ->
     atomic { flush(); closed = 1 };
     if :: reader_started -> reader_woken = 1 :: else fi;
     break
  :: answer == pause ->
     atomic { flush(); writer_asleep = 1 };
end: atomic { writer_woken -> writer_woken = 0; writer_asleep = 0 };
     goto poll
  :: answer == stop -> break
  od
}

inline look() { atomic { known_written = written; found = known_written != read_count } }

inline release(count) {
  released = count;
  if :: writer_parked -> writer_parked = 0; writer_woken = 1 :: else fi
}

inline park_reader() {
  atomic { before = reader; reader = parked };
#ifndef WITHOUT_FENCE_OF_ALL_THREADS
  if :: before == unfenced && !writer_asleep && !writer_rests -> flush() :: else fi;
#endif
#ifndef WITHOUT_SECOND_LOOK_FOR_ELEMENTS
  if
  :: written != read_count ->
     atomic { if :: reader == parked -> reader = fenced :: else fi };
     look()
  :: else
  fi
#endif
}

proctype Reader() {
  mtype before;
  bit found;
  reader_started = 1;
  do
  :: found = known_written != read_count;
     if :: !found -> look() :: else fi;
     if :: !found && !closed -> park_reader() :: else fi;
     if
     :: found ->
        if :: release(read_count + 1) :: skip fi;  /* early, in the smallest windows */
        atomic { if :: read_count++ :: read_count = known_written fi; assert(read_count <= written) };
        if :: window < LARGEST_WINDOW -> window++ :: window > 1 -> window-- :: skip fi;
        release(read_count)
     :: else ->
        if
        :: closed && written == read_count -> assert(read_count == write_count); break
        :: else ->
           reader_asleep = 1;
end:       atomic { reader_woken -> reader_woken = 0; reader_asleep = 0 }
        fi
     fi
  :: reader = gone;
     if :: writer_started -> writer_woken = 1 :: else fi;
     break
  :: break  /* it blocks in user code */
  od
}

proctype StoreBuffer() {
end: do :: atomic { written != write_count -> flush() } od
}

proctype NeedlessWakes() {
  if :: writer_woken = 1 :: skip fi;
  if :: reader_woken = 1 :: skip fi
}

init {
  atomic {
    select(window : 1 .. LARGEST_WINDOW);
    run StoreBuffer(); run Writer(); run Reader(); run NeedlessWakes()
  };
  timeout;  /* Nothing more can happen, so no side may be asleep that has cause to go on. */
  assert(!reader_asleep || (read_count == write_count && !closed));
  assert(!writer_asleep || (write_count - released >= window && reader != gone))
}
