/*
 * What the main commands did in the kernel. The kernel gives only one figure for system time, so
 * that is divided among its causes by their counts and their usual costs.
 */
#pragma once

#include "analysis/findings/code.h"
#include "analysis/findings/finder.h"

enum kernel_cause {
	CAUSE_READS, /* this and the next are the calls themselves, whatever they move */
	CAUSE_WRITES,
	CAUSE_COPYING,
	CAUSE_FAULTS,
	CAUSE_LOOKUPS, /* calls that take a path, or list a folder */
	CAUSE_FORKS,
	CAUSE_COUNT
};

struct transfers {
	int64_t count;
	int64_t bytes;
};

/* Of all the runs of one command. */
struct kernel_use {
	uint32_t command;
	string_id name;
	int64_t run_count; /* with forks that made no exec */
	int64_t cpu_ns;
	int64_t system_ns; /* UNKNOWN if most of the CPU was in processes that were not read */
	struct transfers reads;
	struct transfers writes;
	int64_t faults;
	int64_t peak_rss_bytes; /* the sum of each process's */
	int64_t switches;	/* voluntary ones */
	int64_t ns[CAUSE_COUNT];
};

typedef VECTOR(struct kernel_use) kernel_use_list;

static inline void kernel_use_list_deinit(kernel_use_list *uses)
{
	vector_deinit(uses);
}

/* Only for the few commands that could matter. */
kernel_use_list kernel_uses_of(const struct report *report);

/* Whether a command's whole purpose is to move files about. */
bool kernel_use_is_copier(const struct report *report, const struct kernel_use *use);
bool kernel_call_is_lookup(enum call call);
/* The timed calls of one kind that took the command longest, or NULL. */
const struct call_total *kernel_top_total(const struct report *report, const struct kernel_use *use,
					  enum call call);
/* "`data.csv`" or "a pipe"; NULL if nothing is known, or `total` is NULL. The caller frees it. */
char *kernel_object_of(const struct report *report, const struct call_total *total);
/* ", mostly in `f` (a.py:3)", or an empty string. The caller frees it. */
char *kernel_place_of(const struct report *report, const struct kernel_use *use);
char *kernel_describe_place(const struct report *report, const struct hottest *place);

/* What a remedy would take off the CPU time of a command, and of one that works in step with it. */
struct kernel_waste {
	const struct kernel_use *use;
	const struct kernel_use *partner; /* may be NULL */
	int64_t cpu_ns;
	int64_t wall_ns; /* these two are set by kernel_waste_is_worthwhile() */
	int64_t saving_ns;
};

/* A call costs about as much again in the code around it. */
static inline int64_t kernel_with_callers_ns(int64_t kernel_ns)
{
	return scale64(kernel_ns, 2, 1);
}

bool kernel_waste_is_worthwhile(const struct report *report, const struct findings *findings,
				struct kernel_waste *waste);
/* Completes a finding, and claims its share of the path. */
void kernel_waste_claim(const struct report *report, struct findings *findings,
			const struct kernel_waste *waste, struct finding *finding);
