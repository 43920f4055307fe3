/* A hub's writer with the bias, and a thread that withdraws it, as hot/detail/biased_lock.hpp has them.
 *
 * The writer's store to `writing` stays in a buffer until a fence or chance takes it out.
 * Each WITHOUT_ macro leaves out one step, and must make the search fail. */

#define WRITES 3

byte limit = WRITES, tail;
bit writing, buffered_writing;
bit withdrawn;  /* the other thread takes the tail to stand still */

proctype Writer() {
  byte seen;
  do
  :: buffered_writing = 1;
     seen = limit;
     if :: tail < seen -> assert(!withdrawn); tail++ :: else fi;
     atomic { buffered_writing = 0; writing = 0 }
  :: break
  od
}

proctype Withdrawer() {
  limit = 0;
#ifndef WITHOUT_FENCE_OF_ALL_THREADS
  writing = buffered_writing;
#endif
#ifndef WITHOUT_WAIT_FOR_THE_WRITE
  !writing;
#endif
  withdrawn = 1
}

proctype StoreBuffer() {
end: do :: atomic { writing != buffered_writing -> writing = buffered_writing } od
}

init { atomic { run StoreBuffer(); run Writer(); run Withdrawer() } }
