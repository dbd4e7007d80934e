#include "capture/sources/proc/operands.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/select.h>

#include "base/bytes.h"
#include "capture/sources/proc/procfs.h"

/* A wait on more descriptors than this is not for any one of them. */
#define MOST_WATCHES 16
#define SMALLEST_PAGE 4096

struct watches {
	struct watch items[MOST_WATCHES];
	size_t count; /* may be more than there are items */
};

static void add_watch(struct watches *watches, struct watch watch)
{
	if (watch.fd < 0 || !(watch.events & (POLLIN | POLLOUT)))
		return;
	if (watches->count < MOST_WATCHES)
		watches->items[watches->count] = watch;
	watches->count++;
}

static void read_pollfds(struct remote_memory *memory, uint64_t address, uint32_t count,
			 struct watches *watches)
{
	struct pollfd fds[4 * MOST_WATCHES]; /* some may be unused */

	if (count > ARRAY_SIZE(fds) ||
	    !remote_memory_read(memory, address, fds, count * sizeof(*fds)))
		return;
	for (uint32_t i = 0; i < count; i++)
		add_watch(watches, (struct watch){ fds[i].fd, (uint16_t)fds[i].events });
}

/* The kernel writes its results to the sets only as the call returns. */
static void read_fd_sets(struct remote_memory *memory, const uint64_t *arguments,
			 struct watches *watches)
{
	uint32_t count = (uint32_t)arguments[0];
	uint8_t sets[2][FD_SETSIZE / 8] = { 0 }; /* to read, and to write */

	if (count > FD_SETSIZE)
		return;
	for (size_t i = 0; i < ARRAY_SIZE(sets); i++)
		if (arguments[1 + i] &&
		    !remote_memory_read(memory, arguments[1 + i], sets[i], (count + 7) / 8))
			return;
	for (uint32_t fd = 0; fd < count; fd++) {
		bool reads = sets[0][fd / 8] >> fd % 8 & 1, writes = sets[1][fd / 8] >> fd % 8 & 1;

		add_watch(watches,
			  (struct watch){ fd, (reads ? POLLIN : 0U) | (writes ? POLLOUT : 0U) });
	}
}

static void read_epoll(pid_t tid, int fd, struct watches *watches)
{
	AUTO(buffer_deinit) struct buffer info = { 0 };
	struct watch watch;

	fdinfo_read(tid, fd, &info);
	for (struct bytes rest = buffer_bytes(&info);
	     watches->count <= MOST_WATCHES && fdinfo_take_watch(&rest, &watch);)
		add_watch(watches, watch);
}

/* Empty unless it can all be read. The page after its end may not be mapped. */
static struct bytes read_string(struct remote_memory *memory, uint64_t address,
				char storage[PATH_MAX])
{
	for (size_t done = 0, part; done < PATH_MAX; done += part) {
		part = (size_t)min64((int64_t)(PATH_MAX - done),
				     SMALLEST_PAGE - (int64_t)((address + done) % SMALLEST_PAGE));
		if (!remote_memory_read(memory, address + done, storage + done, part))
			break;
		if (memchr(storage + done, '\0', part))
			return bytes_of(storage);
	}
	return (struct bytes){ storage, 0 };
}

static struct bytes folder_of(pid_t tid, int fd, char storage[PATH_MAX])
{
	return fd == AT_FDCWD ? procfs_link(tid, "cwd", storage) : fd_link(tid, fd, storage);
}

/* Only the text is made absolute. The file system may be the very thing that hangs. */
static struct descriptor read_path(struct remote_memory *memory, int folder_fd, uint64_t address,
				   struct buffer *name)
{
	char storage[2][PATH_MAX];
	struct bytes path = read_string(memory, address, storage[0]);
	struct descriptor found = NO_DESCRIPTOR;

	if (!path.size)
		return found;
	if (!text_starts_with(path, "/")) {
		struct bytes folder = folder_of(memory->tid, folder_fd, storage[1]);

		if (!text_starts_with(folder, "/"))
			return found;
		buffer_append(name, folder.data, text_without_suffix(folder, "/").size);
	}
	while (path.size) {
		struct bytes part = text_take_until(&path, '/');

		if (part.size && !text_equals(part, "."))
			buffer_printf(name, "/%.*s", BYTES(part));
	}
	found.ref.kind = OBJECT_FILE;
	return found;
}

struct descriptor operand_read(struct fd_inspector *inspector, struct remote_memory *memory,
			       struct syscall_info info,
			       const uint64_t arguments[SYSCALL_ARGUMENTS], struct buffer *name,
			       struct candidates *candidates)
{
	struct watch first = { (int)arguments[0], info.call == CALL_WRITE ? POLLOUT : POLLIN };
	struct watches watches = { 0 };

	switch (info.operand) {
	case OPERAND_FD:
		return fd_inspect(inspector, memory->tid, first, name);
	case OPERAND_FUTEX:
		return (struct descriptor){
			UNKNOWN, { OBJECT_FUTEX, 0, UNKNOWN, (int64_t)arguments[0], UNKNOWN }
		};
	case OPERAND_PATH:
		return read_path(memory, AT_FDCWD, arguments[0], name);
	case OPERAND_PATH_AT:
		return read_path(memory, (int)arguments[0], arguments[1], name);
	case OPERAND_POLLFDS:
		read_pollfds(memory, arguments[0], (uint32_t)arguments[1], &watches);
		break;
	case OPERAND_FD_SETS:
		read_fd_sets(memory, arguments, &watches);
		break;
	case OPERAND_EPOLL:
		read_epoll(memory->tid, (int)arguments[0], &watches);
		break;
	case OPERAND_NONE:
		break;
	}
	return fd_inspect_set(inspector, memory->tid, watches.items,
			      watches.count <= MOST_WATCHES ? watches.count : 0, name, candidates);
}
