/* The programs that start others, and what each can be told to do differently. */
#pragma once

#include "analysis/process/lookup.h"

/* Patterns for the names of commands. */
#define MAKES "make gmake"
#define PYTEST "pytest* py.test* python*?-m?pytest"
#define MAVEN "mvn*"
#define CONFIGURE_SCRIPTS "configure *sh?configure"
#define COMPILER_DRIVERS "cc c++ *-cc *gcc *gcc-* *g++ *g++-* clang* gfortran*"

#define THREAD_POOL_REMEDY "It likely starts a thread for each small task: keep a pool of threads."

struct runner {
	const char *commands;
	const char *parents; /* if it is this runner only when one of these started it */
	const char *verb; /* if only with this among its first arguments; "" for the other uses */
	const char *jobs_flags; /* that say how many steps it may run at once */
	bool is_scheduler;	/* its steps need not be alike, and it can run them side by side */
	bool is_build_tool;	/* small helpers are an ordinary part of its steps */
	bool is_parallel_by_default;
	int spare_slots;	    /* by default, it then has so many more than there are cores */
	bool has_independent_steps; /* it cannot be told that one needs another */
	bool has_jobserver;	    /* it shares its slots with runs of itself below it */

	const char *side_by_side; /* how to run its steps so; NULL if it cannot */
	const char *held_back;	  /* why it may not, though it is allowed to */
	const char *fewer_starts;
};

/* For a program that is seen to keep a pool of steps running. */
extern const struct runner runner_with_own_pool;
/* For one that runs tests inside its own process, or inside its workers. */
extern const struct runner runner_of_suite;

/* For a pass over many processes. Each command keeps the runner of its first program asked for. */
struct runner_cache {
	const struct report *report;
	const struct runner **by_command;
};

struct runner_cache runner_cache_create(const struct report *report);
void runner_cache_deinit(struct runner_cache *cache);
const struct runner *runner_cache_get(struct runner_cache *cache, struct program program);

/* Never NULL: an unknown program gets general advice. */
const struct runner *runner_of(const struct report *report, struct program program);
/* How many steps its arguments let it run at once: INT64_MAX for any number, or UNKNOWN. */
int64_t runner_jobs(const struct report *report, struct program program);
/* Whether it is a `configure` script or CMake, whose checks look alike and cannot be rearranged. */
bool runner_is_configuring(const struct report *report, struct program program);
