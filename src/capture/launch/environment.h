/* The environment that the job gets: our own, with a few variables set. A zeroed one is ours. */
#pragma once

#include "base/containers/vector.h"
#include "base/error.h"

struct environment {
	VECTOR(char *) added;
	VECTOR(char *) entries;
	bool hides_variables; /* the job must find none of ours; see probe/variables.c */
};

/* Also takes it back to our own. */
void environment_deinit(struct environment *environment);

/* Takes ownership of `entry`, which is NAME=VALUE. */
void environment_set(struct environment *environment, char *entry);
/* Valid until the next change. */
char *const *environment_entries(const struct environment *environment);

/* The absolute path of something that is installed with this program, given from the prefix. */
MUST_USE struct error *installed_path(const char *relative, char **result);

/*
 * Has ansible-playbook load our callback, as probe/ansible.h explains. Without a probe, that can be
 * done only if it is the command itself.
 */
void environment_enable_ansible(struct environment *environment, char *const *argv, bool has_probe);
