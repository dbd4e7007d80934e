#include "capture/sources/fds/job_slots.h"

#include "base/bytes.h"
#include "capture/sources/fds/fd_table.h"
#include "capture/sources/proc/procfs.h"

#define VARIABLES "MAKEFLAGS MFLAGS CARGO_MAKEFLAGS"
#define OPTIONS "--jobserver-auth --jobserver-fds"
#define SERVERS "make gmake remake cargo"
#define MOST_ANSWERS 4096

struct jobserver jobserver_in(struct bytes environment)
{
	struct jobserver server = { .fds = { UNKNOWN, UNKNOWN } };

	for (struct bytes flags; text_take_item(&environment, &flags);) {
		if (!text_is_one_of(text_take_until(&flags, '='), VARIABLES))
			continue;
		while (flags.size) {
			struct bytes value = text_take_word(&flags);

			if (!text_is_one_of(text_take_until(&value, '='), OPTIONS))
				continue;
			server.fifo = text_starts_with(value, "fifo:")
					      ? text_after(value, strlen("fifo:"))
					      : (struct bytes){ 0 };
			server.fds[0] = text_to_number(text_take_until(&value, ','));
			server.fds[1] = text_to_number(value);
		}
	}
	return server;
}

/* make closes the descriptors for most recipes, whose own pipes may then get the same numbers. */
static bool is_client(pid_t pid, struct object_ref ref, struct bytes name)
{
	AUTO(buffer_deinit) struct buffer environment = { 0 };
	char link[PATH_MAX];

	procfs_read(pid, 0, "environ", &environment);
	struct jobserver server = jobserver_in(buffer_bytes(&environment));

	if (ref.kind == OBJECT_FIFO)
		return name.size && text_same(server.fifo, name);
	for (size_t i = 0; i < ARRAY_SIZE(server.fds); i++)
		if (!is_known(server.fds[i]) ||
		    fd_link_inode(fd_link(pid, server.fds[i], link), "pipe:") != ref.inode)
			return false;
	return true;
}

/* The first make has no such variable. But it keeps both ends of no other pipe. */
static bool is_server(pid_t pid, struct object_ref ref, struct bytes name)
{
	AUTO(fd_table_deinit) struct fd_table table = { 0 };
	struct procfs_stat stat;
	bool reads = false, writes = false;

	if (ref.kind == OBJECT_FIFO)
		return text_starts_with(text_basename(name), "GMfifo");
	if (!procfs_read_stat(pid, &stat) || !text_is_one_of(bytes_of(stat.name), SERVERS))
		return false;
	for (fd_table_init(&table, NULL, pid); fd_table_next(&table);) {
		if (fd_link_inode(table.link, "pipe:") != ref.inode)
			continue;
		reads |= fd_is_open_for(pid, table.fd, false);
		writes |= fd_is_open_for(pid, table.fd, true);
	}
	return reads && writes;
}

bool job_slots_recognise(struct map *answers, pid_t pid, struct object_ref ref, struct bytes name)
{
	if (ref.kind != OBJECT_FIFO && (ref.kind != OBJECT_PIPE || !is_known(ref.inode)))
		return false;
	uint64_t key = (name.size ? text_hash(name) : (uint64_t)ref.inode) ^ (uint64_t)pid << 32;

	if (answers->count >= MOST_ANSWERS)
		map_deinit(answers);
	if (map_get(answers, key) == NO_ID)
		map_put(answers, key, is_server(pid, ref, name) || is_client(pid, ref, name));
	return map_get(answers, key);
}
