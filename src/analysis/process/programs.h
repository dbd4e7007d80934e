/*
 * The programs that processes ran. A process begins as a copy of its parent's program, and each
 * exec replaces that with another. The last is described in struct process itself, and these
 * functions give it an id after those of all the replaced ones.
 */
#pragma once

#include "analysis/process/tree.h"

typedef uint32_t program_id;

/* Ends the present program of a process, at an exec. */
void programs_replace(struct tree *tree, struct process *process, int64_t time_ns);
/* Takes that back. */
void programs_restore(struct tree *tree, struct process *process);
/* Once the accounts are settled: divides each process's CPU among its programs. */
void programs_finish(struct tree *tree);

/* The rest is for after that. */

static inline program_id programs_count(const struct tree *tree)
{
	return (program_id)(tree->replaced.count + tree->processes.count);
}

static inline program_id programs_last_of(const struct tree *tree, process_id process)
{
	return (program_id)tree->replaced.count + process;
}

static inline bool program_is_last(const struct program *program)
{
	return program->end_ns == INT64_MAX;
}

/* For NO_ID, one whose ids are all NO_ID. */
struct program programs_get(const struct tree *tree, program_id id);
void programs_name(struct tree *tree, program_id id, string_id label, uint32_t command);

/* These go process by process, and through each one's in time order. They end with NO_ID. */
program_id programs_first_of(const struct tree *tree, process_id process);
program_id programs_next(const struct tree *tree, program_id id);
#define programs_for_each(id, tree)                                     \
	for (program_id id = programs_first_of(tree, 0); (id) != NO_ID; \
	     (id) = programs_next(tree, id))

/* The one that its process ran before it, or NO_ID. */
program_id programs_previous(const struct tree *tree, program_id id);
/* What its parent ran as it started a process, or NO_ID. */
program_id programs_starter_of(const struct tree *tree, process_id process);
/* The parent's program, if this is a copy that still goes by its name; or else NO_ID. */
program_id programs_model_of(const struct tree *tree, program_id id);
/* What a thread, which may be NO_ID, ran at a time. An exec at that very time has happened. */
program_id programs_id_at(const struct tree *tree, thread_id thread, int64_t time_ns);
struct program programs_at(const struct tree *tree, thread_id thread, int64_t time_ns);
/* The one that a process ran for longest, and so is best known by. */
struct program programs_main_of(const struct tree *tree, process_id process);
/* The time of a process's last exec before `time_ns`, or 0. */
int64_t programs_exec_before(const struct tree *tree, process_id process, int64_t time_ns);

/* The part of a process's CPU that was not its last program's. */
static inline int64_t programs_cpu_before_exec(const struct process *process)
{
	return is_known(process->own.cpu_ns) ? process->own.cpu_ns - process->last_program_cpu_ns
					     : UNKNOWN;
}
