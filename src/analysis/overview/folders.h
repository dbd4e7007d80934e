/* The CPU time of a job's steps, by the folder or CMake target that each worked for. */
#pragma once

#include "analysis/steps/steps.h"

/* It has the steps of its subfolders too, except for those that have rows of their own. */
struct folder_use {
	string_id path;	  /* within the target, if it has one; NO_ID for the whole of that */
	string_id target; /* or NO_ID */
	int64_t step_count;
	int64_t cpu_ns;
};

typedef VECTOR(struct folder_use) folder_list;

/* Most CPU first. It interns strings in the report. */
folder_list folders_find(const struct report *report);
/* Whether they divide the CPU time, and yet are more than other names for single steps. */
bool folders_are_telling(const folder_list *folders);
