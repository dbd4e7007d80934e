/*
 * The accounting of a process and of the descendants that it starts from the first reading on,
 * which are those that perf would count. /proc forgets a task when it goes, so what each was last
 * seen with is kept, and only growth is added up.
 */
#pragma once

#include "counters/targets/accounting.h"

/* Fill in the first two fields, and zero the rest. */
struct tree_accounting {
	pid_t root;
	bool wants_switches; /* they cost a file for each thread */

	struct process *processes; /* parents come before their children */
	size_t count;
	bool has_base; /* a first reading has been taken */
	struct accounting total;
	/* Since the first reading, less what may have been an older child's. */
	int64_t sure_cpu_ns;
};

void tree_accounting_deinit(struct tree_accounting *tree);

/* The running totals. They are UNKNOWN if the root has been reaped, or a process cannot be read. */
struct accounting tree_accounting_read(struct tree_accounting *tree);

struct id_list {
	pid_t *ids;
	size_t count;
};

/* Returns 0 or an errno value. The caller frees `ids` either way. */
MUST_USE int process_list_threads(pid_t pid, struct id_list *threads);
