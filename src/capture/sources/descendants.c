#include "capture/sources/descendants.h"

/* An ancestor that ends during the walk hands its children on, so the walk starts again. */
#define ATTEMPTS 3
/* A shorter chain is cheap to walk again. */
#define SHORTEST_REMEMBERED 16
#define MOST_KNOWN 40000
#define PID_BITS 22

void descendants_init(struct descendants *descendants)
{
	*descendants = (struct descendants){ .recorder = getpid() };
	procfs_list_children(descendants->recorder, descendants->recorder, &descendants->excluded);
}

void descendants_deinit(struct descendants *descendants)
{
	vector_deinit(&descendants->excluded);
	vector_deinit(&descendants->roots);
	vector_deinit(&descendants->daemons);
}

static uint64_t identity_of(pid_t pid, const struct procfs_stat *stat)
{
	return (uint64_t)stat->start_ticks << PID_BITS | (uint64_t)pid;
}

static pid_t pid_of(uint64_t identity)
{
	return (pid_t)(identity % (1 << PID_BITS));
}

void descendants_add_daemon(struct descendants *descendants, pid_t pid)
{
	struct procfs_stat stat;

	if (procfs_read_stat(pid, &stat))
		vector_push(&descendants->daemons, identity_of(pid, &stat));
}

bool descendants_has_daemon(const struct descendants *descendants, pid_t pid)
{
	vector_for_each(daemon, &descendants->daemons)
		if (pid_of(*daemon) == pid)
			return true;
	return false;
}

static bool is_daemon(const struct descendants *descendants, uint64_t identity)
{
	vector_for_each(daemon, &descendants->daemons)
		if (*daemon == identity)
			return true;
	return false;
}

void descendants_list_daemons(const struct descendants *descendants, pid_list *pids)
{
	struct procfs_stat stat;

	vector_for_each(daemon, &descendants->daemons)
		if (procfs_read_stat(pid_of(*daemon), &stat) &&
		    identity_of(pid_of(*daemon), &stat) == *daemon)
			vector_push(pids, pid_of(*daemon));
}

static bool is_listed(const pid_list *list, pid_t pid)
{
	vector_for_each(listed, list)
		if (*listed == pid)
			return true;
	return false;
}

bool descendants_excludes(const struct descendants *descendants, pid_t child)
{
	return is_listed(&descendants->excluded, child);
}

void descendants_list_roots(const struct descendants *descendants, pid_list *roots)
{
	AUTO(pid_list_deinit) pid_list children = { 0 };

	procfs_list_children(descendants->recorder, descendants->recorder, &children);
	vector_for_each(child, &children)
		if (!descendants_excludes(descendants, *child))
			vector_push(roots, *child);
	vector_for_each(root, &descendants->roots)
		vector_push(roots, *root);
	descendants_list_daemons(descendants, roots);
}

static enum ancestry walk(const struct descendants *descendants, const struct map *known, pid_t pid,
			  pid_list *ancestors, identity_list *identities)
{
	for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
		struct procfs_stat stat;

		ancestors->count = identities->count = 0;
		for (pid_t at = pid; procfs_read_stat(at, &stat); at = stat.ppid) {
			vector_push(ancestors, at);
			vector_push(identities, identity_of(at, &stat));
			if (stat.ppid == descendants->recorder ||
			    is_listed(&descendants->roots, at) ||
			    is_daemon(descendants, identity_of(at, &stat)))
				return descendants_excludes(descendants, at) ? ANCESTRY_OUTSIDER
									     : ANCESTRY_DESCENDANT;
			if (stat.ppid <= 1)
				return ANCESTRY_OUTSIDER;
			if (at != pid && map_get(known, identity_of(at, &stat)) != NO_ID)
				return ANCESTRY_DESCENDANT;
		}
		if (!ancestors->count)
			break;
	}
	return ANCESTRY_VANISHED;
}

enum ancestry descendants_check(const struct descendants *descendants, pid_t pid,
				pid_list *ancestors)
{
	AUTO(map_deinit) struct map none = { 0 };

	return descendants_check_cached(descendants, &none, pid, ancestors);
}

enum ancestry descendants_check_cached(const struct descendants *descendants, struct map *known,
				       pid_t pid, pid_list *ancestors)
{
	identity_list identities = { 0 };
	enum ancestry ancestry = walk(descendants, known, pid, ancestors, &identities);

	if (ancestry == ANCESTRY_DESCENDANT && identities.count >= SHORTEST_REMEMBERED) {
		if (known->count > MOST_KNOWN)
			map_deinit(known);
		vector_for_each(identity, &identities)
			map_put(known, *identity, 1);
	}
	vector_deinit(&identities);
	return ancestry;
}
