#include "analysis/process/lookup.h"

#include "analysis/report.h"
#include "base/patterns.h"

int64_t process_end_ns(const struct report *report, process_id id)
{
	return known_or(report->tree->processes.items[id].end_ns, report->job.wall_ns);
}

int64_t process_life_ns(const struct report *report, process_id id)
{
	return max64(process_end_ns(report, id) - report->tree->processes.items[id].start_ns, 0);
}

double process_load(const struct report *report, process_id id)
{
	const struct process *process = &report->tree->processes.items[id];

	return ratio(add_known(process->own.cpu_ns, process->runqueue_ns),
		     process_life_ns(report, id));
}

process_id process_caller(const struct report *report, process_id id)
{
	return requests_caller_of(&report->of_job->requests, report->tree, id);
}

program_id process_starter_id(const struct report *report, process_id id)
{
	return programs_starter_of(report->tree, id);
}

struct program process_starter(const struct report *report, process_id id)
{
	return programs_get(report->tree, process_starter_id(report, id));
}

static bool writes_to(const struct tree *tree, process_id id, int64_t inode)
{
	tree_for_each_pipe(end, tree, id)
		if (end->writes && end->inode == inode)
			return true;
	return false;
}

bool process_output_is_piped(const struct report *report, process_id id)
{
	const struct tree *tree = report->tree;
	process_id parent = tree->processes.items[id].parent;

	tree_for_each_pipe(end, tree, id)
		if (end->writes && parent != NO_ID && !writes_to(tree, parent, end->inode))
			return true;
	return false;
}

string_id command_name(const struct report *report, uint32_t command)
{
	return command == NO_ID ? NO_ID : report->ranking->commands.items[command].name;
}

string_id program_name_beside(const struct report *report, struct program program, string_id other)
{
	return program.label == other ? command_name(report, program.command) : program.label;
}

bool command_matches(const struct report *report, uint32_t command, const char *patterns)
{
	return command != NO_ID &&
	       patterns_match(patterns,
			      strings_get(&report->strings, command_name(report, command)));
}
