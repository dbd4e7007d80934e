/*
 * What a comparison keeps of its runs: the totals of each, and an entry for each span, command,
 * function and counter. An entry has the same name in every run, and a measurement from each.
 */
#pragma once

#include "analysis/diff/tasks.h"
#include "analysis/steps/triggers.h"

/* The name under which a cgroup's samples are kept among its counters. */
#define SAMPLED_CPU "sampled CPU"
/* Follows the name of a file, as that of a function. */
#define NO_SYMBOL " (no symbol)"

enum side {
	SIDE_OLD,
	SIDE_NEW,
	SIDE_COUNT
};

/* The first three are the metrics that a comparison can be judged on. */
enum total {
	TOTAL_WALL,
	TOTAL_CPU,
	TOTAL_PROCESSES,
	TOTAL_PATH_RUNNING,
	TOTAL_PATH_QUEUED,
	TOTAL_PATH_BLOCKED,
	TOTAL_COUNT
};

enum measure {
	MEASURE_WALL, /* summed over the times that it occurs */
	MEASURE_CPU,
	MEASURE_PROCESSES,
	MEASURE_PATH,
	MEASURE_TIMES, /* that it occurs, or was sampled */
	MEASURE_EVENTS,
	MEASURE_MILLIONTHS, /* of all the events that were sampled */
	MEASURE_UNQUEUED,   /* time on the path, but for waiting for a core */
	MEASURE_COUNT
};

enum entry_kind {
	ENTRY_SPAN,
	ENTRY_COMMAND,
	ENTRY_FUNCTION,
	ENTRY_COUNTER,
	ENTRY_KIND_COUNT
};

/* The ways to divide a run into entries. */
enum breakdown {
	BREAKDOWN_SPANS, /* each with all that is below it */
	BREAKDOWN_COMMANDS,
	/*
	 * These do not overlap, so none changes only because another did: spans without the
	 * activities below them, and commands that are in no activity. Playbooks, plays and roles
	 * only hold activities, and a loop item is a part of its task.
	 */
	BREAKDOWN_ACTIVITIES,
	BREAKDOWN_PARTS, /* the commands and loop items of an activity */
	BREAKDOWN_FUNCTIONS,
	BREAKDOWN_COUNTERS,
};

typedef uint32_t entry_id;

/* What identifies an entry across runs. It is hashed, so it has no padding. */
struct entry_key {
	enum breakdown breakdown;
	enum entry_kind kind;
	enum span_kind span_kind;
	string_id name;
	string_id qualifier; /* a span's host or a counter's cgroup, or NO_ID */
	entry_id activity;   /* of a part, or NO_ID */
};

struct entry {
	struct entry_key key;
	string_id family; /* a command's program, a span's name on all hosts, a counter's unit */
	uint32_t latest;  /* measurement */
};

struct measurement {
	uint32_t run;
	uint32_t earlier; /* of the same entry, or NO_ID */
	int64_t values[MEASURE_COUNT];
};

struct run {
	enum side side;
	string_id path;
	string_id format;
	string_id flaw; /* why it cannot be judged, as in "was cut short"; or NO_ID */
	int64_t totals[TOTAL_COUNT];
	struct step_tally steps;
	int64_t sample_ns; /* if its CPU time is that of its samples, what one adds to it; else 0 */
	int64_t cores;
	int sources;
	string_id sampled; /* the event, or NO_ID */
	bool is_export;	   /* a trace that we made from some other file */
	bool knows_path;   /* and so how much of it each entry has */
	bool may_lack_processes;
	bool is_only_samples;
	bool is_merged; /* from windows: its wall time is the time that they measured */
	bool is_window; /* it began and ended when it was told to, and not with a job */
	bool is_of_vms;
	bool is_user_only;
	bool has_timed_samples;		 /* they stand for CPU time */
	bool observes[ENTRY_KIND_COUNT]; /* only then does the absence of an entry mean zero */
};

/* One of the command lines that have a label. It is never shown. */
struct example {
	string_id label;
	string_id argv;
	enum side side;
};

/* A run that had fewer files of some name, and so needed less of a path to tell them apart. */
struct short_label {
	uint64_t identity; /* see struct labelling */
	string_id label;
};

/* A zeroed set is empty. */
struct run_set {
	struct strings strings;
	struct strings keys;
	VECTOR(struct run) runs;
	VECTOR(struct entry) entries;
	VECTOR(struct measurement) measurements;
	VECTOR(struct example) examples;
	struct map longest_labels; /* by identity */
	VECTOR(struct short_label) short_labels;
	struct known_tasks tasks;
	gap_list gaps;		/* of all runs */
	gap_list repeated_gaps; /* those that some run had more than once */
	bool is_normalised;
};

void run_set_deinit(struct run_set *set);

/* The report can be destroyed afterwards. */
void run_set_add(struct run_set *set, enum side side, const char *path,
		 const struct report *report);
/*
 * Gives tasks their latest labels. Then joins entries that only one side has, if their names differ
 * only in random parts.
 */
void run_set_match_random_names(struct run_set *set);
/*
 * If every run is a window, or is merged from some, scales them all to the time that the shortest
 * covers. Single windows are left as they are if their wall time is what is judged.
 */
void run_set_normalise(struct run_set *set, enum total metric);

struct entry_key entry_key_for(enum breakdown breakdown, enum entry_kind kind, string_id name);
void run_set_note_label(struct run_set *set, uint64_t identity, string_id label);
/* Adds the entry if it is new. */
entry_id run_set_entry_for(struct run_set *set, struct entry_key key, string_id family);
/* Adds to the entry's measurement in the latest run. */
void run_set_measure(struct run_set *set, entry_id id, const int64_t values[MEASURE_COUNT]);
