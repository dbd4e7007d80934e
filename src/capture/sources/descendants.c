#include "capture/sources/descendants.h"

#include <unistd.h>

/* An ancestor that ends during the walk hands its children on, so the walk starts again. */
#define ATTEMPTS 3
/* A shorter line is cheap to walk again. */
#define SHORTEST_REMEMBERED 16
#define MOST_KNOWN 40000

void family_init(struct family *family)
{
	*family = (struct family){ .recorder = getpid() };
	procfs_list_children(family->recorder, family->recorder, &family->strangers);
}

void family_deinit(struct family *family)
{
	vector_deinit(&family->strangers);
}

bool family_is_stranger(const struct family *family, pid_t child)
{
	vector_for_each(stranger, &family->strangers)
		if (*stranger == child)
			return true;
	return false;
}

/* Pids are reused, so a process is known by its start too. */
static uint64_t identity_of(pid_t pid, const struct procfs_stat *stat)
{
	return (uint64_t)stat->start_ticks << 22 | (uint64_t)pid;
}

typedef VECTOR(uint64_t) identity_list;

static enum kinship walk(const struct family *family, const struct map *known, pid_t pid,
			 pid_list *line, identity_list *identities)
{
	for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
		struct procfs_stat stat;

		line->count = identities->count = 0;
		for (pid_t at = pid; procfs_read_stat(at, &stat); at = stat.ppid) {
			vector_push(line, at);
			vector_push(identities, identity_of(at, &stat));
			if (stat.ppid == family->recorder)
				return family_is_stranger(family, at) ? KIN_OUTSIDER
								      : KIN_DESCENDANT;
			if (stat.ppid <= 1)
				return KIN_OUTSIDER;
			if (at != pid && map_get(known, identity_of(at, &stat)) != NO_ID)
				return KIN_DESCENDANT;
		}
		if (!line->count)
			break;
	}
	return KIN_VANISHED;
}

enum kinship family_trace(const struct family *family, pid_t pid, pid_list *line)
{
	AUTO(map_deinit) struct map none = { 0 };

	return family_trace_briefly(family, &none, pid, line);
}

enum kinship family_trace_briefly(const struct family *family, struct map *known, pid_t pid,
				  pid_list *line)
{
	identity_list identities = { 0 };
	enum kinship kinship = walk(family, known, pid, line, &identities);

	if (kinship == KIN_DESCENDANT && identities.count >= SHORTEST_REMEMBERED) {
		if (known->count > MOST_KNOWN)
			map_deinit(known);
		vector_for_each(identity, &identities)
			map_put(known, *identity, 1);
	}
	vector_deinit(&identities);
	return kinship;
}
