/* Every provider of edges, in the order that they are asked. NAME.c defines NAME_provider. */

/* What is on record, or follows from it. */
EDGE_PROVIDER(signals, LANES_OF_THREADS)
EDGE_PROVIDER(wakers, LANES_OF_THREADS)
EDGE_PROVIDER(idle_wakers, LANES_OF_THREADS)
EDGE_PROVIDER(spawns, LANES_OF_THREADS)
EDGE_PROVIDER(reaps, LANES_OF_THREADS)

/* Guesses, which cost more, and are made only for what is still unexplained. */
EDGE_PROVIDER(pipes, LANES_OF_THREADS)
EDGE_PROVIDER(relatives, LANES_OF_THREADS)

/* Schedulers, which may overrule the best edge of those above. */
EDGE_PROVIDER(ansible, LANES_OF_THREADS)

EDGE_PROVIDER(slices, LANES_OF_SLICES)
