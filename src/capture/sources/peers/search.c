#include "capture/sources/peers/search.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>

#include "base/bytes.h"
#include "base/clock.h"
#include "base/io/file.h"
#include "capture/machine/fields.h"
#include "capture/sources/peers/file_locks.h"
#include "capture/tracker/objects.h"

#define JOB_INDEX_LIFETIME (10 * MILLISECOND)
#define HOST_INDEX_LIFETIME SECOND
/* A read of /proc/locks holds up every change to a lock on the machine. */
#define LOCKS_LIFETIME (100 * MILLISECOND)

struct lookup {
	struct peer_search *search;
	const struct peer_query *query;
	int64_t since_ns;
	struct peer_answer answer;
};

void peer_search_init(struct peer_search *search, const struct descendants *descendants,
		      const struct user *user)
{
	*search = (struct peer_search){ descendants };
	fd_inspector_init(&search->inspector, user);
}

void peer_search_deinit(struct peer_search *search)
{
	fd_inspector_deinit(&search->inspector);
	open_files_deinit(&search->job);
	open_files_deinit(&search->host);
	buffer_deinit(&search->locks);
}

bool peer_query_is_for_lock(const struct peer_query *query)
{
	return query->call == CALL_FLOCK || query->call == CALL_FCNTL;
}

bool peer_query_has_far_end(const struct peer_query *query)
{
	int kind = query->ref.kind;

	if (peer_query_is_for_lock(query))
		return is_known(query->ref.inode);
	/* These wait for a far end to come into being. */
	if (query->call == CALL_ACCEPT || query->call == CALL_OPEN)
		return false;
	return object_is_socket(kind) || kind == OBJECT_PIPE || kind == OBJECT_FIFO ||
	       kind == OBJECT_PIDFD;
}

static bool is_in_the_way(const struct file_lock *lock, const struct peer_query *query,
			  struct far_end end)
{
	return !lock->is_wanted && lock->inode == query->ref.inode &&
	       lock->is_flock == (query->call == CALL_FLOCK) &&
	       (lock->is_exclusive || end.mode != END_LOCKED_EXCLUSIVELY);
}

static bool has_lock(const struct peer_query *query, struct far_end end, pid_t pid, int fd)
{
	AUTO(buffer_deinit) struct buffer info = { 0 };
	struct file_lock lock;

	fdinfo_read(pid, fd, &info);
	for (struct bytes rest = buffer_bytes(&info); file_lock_take(&rest, &lock);)
		if (is_in_the_way(&lock, query, end))
			return true;
	return false;
}

static bool holds(const struct peer_query *query, struct far_end end, pid_t pid, int fd)
{
	char storage[PATH_MAX];

	if (end.mode == END_LOCKED || end.mode == END_LOCKED_EXCLUSIVELY)
		return has_lock(query, end, pid, fd);
	struct bytes link = text_without_suffix(fd_link(pid, fd, storage), " (deleted)");

	return open_file_key(link) == end.key &&
	       (query->ref.kind != OBJECT_FIFO || text_same(link, query->name)) &&
	       (end.mode == END_ANY || fd_is_open_for(pid, fd, end.mode == END_WRITING));
}

bool peer_answer_stands(const struct peer_answer *answer, const struct peer_query *query)
{
	for (const struct holder *at = answer->holders; at < answer->holders + answer->count; at++)
		if (at->fd < 0 || !holds(query, answer->end, at->pid, at->fd))
			return false;
	return answer->count;
}

/* One that has ended counts as the job's, and the tracker will know whether it was. */
static bool is_outsider(const struct peer_search *search, pid_t pid)
{
	AUTO(pid_list_deinit) pid_list ancestors = { 0 };

	return descendants_check(search->descendants, pid, &ancestors) == ANCESTRY_OUTSIDER;
}

/* A process may serve its own socket from another thread, but often just keeps a pipe's far end. */
static void add_holder(struct lookup *lookup, pid_t pid, int fd, bool is_of_job)
{
	const struct peer_query *query = lookup->query;
	struct peer_answer *answer = &lookup->answer;

	if (answer->count == MOST_HOLDERS ||
	    (answer->count && answer->holders[answer->count - 1].pid == pid))
		return;
	bool is_outside = !is_of_job && is_outsider(lookup->search, pid);

	if (pid == query->pid ? !object_is_socket(query->ref.kind)
			      : is_outside && procfs_link_is_ours(pid, "exe", false))
		answer->has_own = true;
	else
		answer->holders[answer->count++] = (struct holder){ pid, fd, is_outside };
}

static bool look_in(struct lookup *lookup, const struct open_files *files, size_t first,
		    struct far_end end)
{
	lookup->answer.end = end;
	for (size_t i = first; i < files->all.count; i++) {
		const struct open_file *file = &files->all.items[i];

		if (file->key == end.key && holds(lookup->query, end, file->pid, file->fd))
			add_holder(lookup, file->pid, file->fd, files == &lookup->search->job);
	}
	return lookup->answer.count;
}

static bool look_in_job(struct lookup *lookup, struct far_end end)
{
	struct peer_search *search = lookup->search;
	struct open_files *job = &search->job;
	bool is_pipe = end.mode == END_READING || end.mode == END_WRITING;

	/* An old index will do, unless it may lack some of the many who inherit a pipe. */
	if ((!is_pipe || (job->listed_ns >= lookup->since_ns && !job->unread.count)) &&
	    look_in(lookup, job, 0, end))
		return true;
	if (!job->unread.count &&
	    clock_ns(CLOCK_MONOTONIC) >= job->listed_ns + JOB_INDEX_LIFETIME &&
	    budget_left_ns(&search->inspector.budget) > 0)
		open_files_list_job(job, search->descendants);
	while (open_files_read_next(job, &search->inspector))
		continue;
	lookup->answer.is_provisional |= job->unread.count > 0;
	return look_in(lookup, job, 0, end);
}

static bool look_in_host(struct lookup *lookup, struct far_end end)
{
	struct peer_search *search = lookup->search;
	struct open_files *host = &search->host;
	int64_t oldest_ns =
		max64(lookup->since_ns, clock_ns(CLOCK_MONOTONIC) - HOST_INDEX_LIFETIME);

	if (look_in(lookup, host, 0, end))
		return true;
	if ((!host->unread.count || search->was_host_left_early) && host->listed_ns < oldest_ns &&
	    budget_left_ns(&search->inspector.budget) > 0)
		open_files_list_host(host);
	search->was_host_left_early = true;
	/* One outsider is enough to give the wait a name. */
	for (size_t old = host->all.count; open_files_read_next(host, &search->inspector);
	     old = host->all.count)
		if (look_in(lookup, host, old, end))
			return true;
	search->was_host_left_early = false;
	return false;
}

/* Whether not finding an end in the job means that it is not there. */
static bool has_seen_whole_job(const struct lookup *lookup)
{
	const struct open_files *job = &lookup->search->job;

	return !job->unread.count && !job->has_hidden && job->listed_ns >= lookup->since_ns;
}

static struct far_end end_with_inode(const char *type, int64_t inode)
{
	char link[48];

	snprintf(link, sizeof(link), "%s:[%" PRId64 "]", type, inode);
	return (struct far_end){ open_file_key(bytes_of(link)) };
}

static void search_pipe(struct lookup *lookup)
{
	const struct peer_query *query = lookup->query;
	struct far_end end = query->ref.kind == OBJECT_PIPE
				     ? end_with_inode("pipe", query->ref.inode)
				     : (struct far_end){ open_file_key(query->name) };

	end.mode = query->ref.writes == 1 ? END_READING : END_WRITING;
	if (look_in_job(lookup, end) || lookup->answer.has_own || look_in_host(lookup, end))
		return;
	/* A FIFO may be waited on before anyone has opened its other end. */
	if (query->ref.kind == OBJECT_PIPE && has_seen_whole_job(lookup))
		lookup->answer.outside = OUTSIDE_IF_HELD;
}

/* Whoever listens stands in for a connection that has closed, or has yet to be accepted. */
static bool look_for_connection(struct lookup *lookup, struct connection connection,
				bool (*look)(struct lookup *, struct far_end))
{
	struct peer_answer *answer = &lookup->answer;

	if (connection.peer_inode && look(lookup, end_with_inode("socket", connection.peer_inode)))
		return true;
	if (!connection.listener_inode ||
	    !look(lookup, end_with_inode("socket", connection.listener_inode)))
		return false;
	answer->is_provisional = true;
	/* Then the waiter may be the server, and its client is not to be found. */
	for (size_t i = 0; i < answer->count; i++)
		if (answer->holders[i].pid == lookup->query->pid)
			answer->count = 0;
	return true;
}

static void search_socket(struct lookup *lookup)
{
	const struct peer_query *query = lookup->query;
	struct peer_answer *answer = &lookup->answer;
	struct connection connection = fd_inspect_connection(&lookup->search->inspector, query->pid,
							     query->ref, query->name);

	if (connection.is_listening || look_for_connection(lookup, connection, look_in_job) ||
	    look_for_connection(lookup, connection, look_in_host))
		return;
	/* Those of a socket pair name its maker, who may have neither end. */
	if (query->credentials_pid > 0 && query->name.size)
		add_holder(lookup, query->credentials_pid, -1, false);
	if (connection.is_remote || (connection.listener_inode && has_seen_whole_job(lookup)))
		answer->outside = OUTSIDE_SURELY;
	else if (connection.peer_inode && has_seen_whole_job(lookup))
		answer->outside = OUTSIDE_IF_HELD;
}

static struct bytes read_locks(struct peer_search *search)
{
	if (clock_ns(CLOCK_MONOTONIC) >= search->locks_read_ns + LOCKS_LIFETIME &&
	    budget_left_ns(&search->inspector.budget) > 0) {
		file_read_at(AT_FDCWD, "/proc/locks", &search->locks);
		search->locks_read_ns = clock_ns(CLOCK_MONOTONIC);
	}
	return buffer_bytes(&search->locks);
}

/* On btrfs and overlayfs, a lock's device is not the one that stat() gives. */
static int64_t device_in_locks(struct bytes locks, const struct peer_query *query)
{
	for (struct file_lock lock; file_lock_take(&locks, &lock);)
		if (lock.is_wanted && lock.pid == query->pid && lock.inode == query->ref.inode)
			return lock.device;
	return query->ref.device;
}

/* The process that took a lock may have passed it on. Another user's cannot be checked. */
static void check_taker(struct lookup *lookup, struct far_end end, pid_t pid, bool is_same_file)
{
	AUTO(fd_table_deinit) struct fd_table table = { 0 };
	struct procfs_stat stat;

	for (fd_table_init(&table, lookup->search->inspector.user, pid); fd_table_next(&table);)
		if (open_file_key(table.link) == end.key &&
		    holds(lookup->query, end, pid, table.fd))
			add_holder(lookup, pid, table.fd, false);
	if (table.is_denied && is_same_file && procfs_read_stat(pid, &stat) && !stat.is_exiting)
		add_holder(lookup, pid, -1, false);
}

/* Returns whether the list has such a lock of another process's. */
static bool look_in_locks(struct lookup *lookup, struct far_end end)
{
	struct bytes locks = read_locks(lookup->search);
	int64_t device = device_in_locks(locks, lookup->query);
	bool is_listed = false;

	lookup->answer.end = end;
	for (struct file_lock lock; file_lock_take(&locks, &lock);) {
		if (!is_in_the_way(&lock, lookup->query, end) || lock.pid == lookup->query->pid)
			continue;
		is_listed |= lock.device == device;
		if (is_known(lock.pid))
			check_taker(lookup, end, (pid_t)lock.pid, lock.device == device);
	}
	return is_listed;
}

/* Those who share a lock are in the way only if nobody has it alone. */
static void search_lock(struct lookup *lookup)
{
	struct far_end exclusive = { open_file_key(lookup->query->name), END_LOCKED_EXCLUSIVELY };
	struct far_end ends[] = { exclusive, { exclusive.key, END_LOCKED } };
	struct peer_answer *answer = &lookup->answer;
	bool is_listed = false;

	for (size_t i = 0; i < ARRAY_SIZE(ends) && !is_listed; i++) {
		if (look_in_job(lookup, ends[i]))
			return;
		is_listed = look_in_locks(lookup, ends[i]);
		if (answer->count || (is_listed && look_in_host(lookup, ends[i])))
			return;
	}
	/* In a pid namespace, the list leaves out a lock whose taker has ended or is not in it. */
	if (!is_listed && look_in_host(lookup, ends[1]))
		return;
	if (has_seen_whole_job(lookup))
		answer->outside = OUTSIDE_IF_HELD;
}

static void search_pidfd(struct lookup *lookup)
{
	AUTO(buffer_deinit) struct buffer info = { 0 };

	fdinfo_read(lookup->query->pid, lookup->query->fd, &info);
	int64_t pid = fields_number(buffer_bytes(&info), "Pid");

	if (pid > 0)
		add_holder(lookup, (pid_t)pid, -1, false);
}

struct peer_answer peer_search_run(struct peer_search *search, const struct peer_query *query,
				   int64_t since_ns)
{
	struct lookup lookup = { search, query, since_ns };

	if (peer_query_is_for_lock(query))
		search_lock(&lookup);
	else if (object_is_socket(query->ref.kind))
		search_socket(&lookup);
	else if (query->ref.kind == OBJECT_PIDFD)
		search_pidfd(&lookup);
	else
		search_pipe(&lookup);
	if (lookup.answer.has_own)
		lookup.answer.outside = OUTSIDE_UNKNOWN;
	return lookup.answer;
}
