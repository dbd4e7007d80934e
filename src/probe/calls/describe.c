/* Finds out what the operand of a call is. */
#include <fcntl.h>
#include <netinet/in.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include "probe/calls/calls.h"

#define FIRST_EPHEMERAL_PORT 32768
#define LISTENERS 16

union address {
	struct sockaddr_in ipv4; /* its family and port lie where IPv6 has them */
	struct sockaddr_in6 ipv6;
	struct sockaddr_un local;
};

/* The latest ports that this process listened on, or a parent did before forking it. */
static in_port_t listening_ports[LISTENERS];
static atomic_uint listener_count;

/*
 * Only from what the kernel has cached. fstat() would ask the server of a remote file system, which
 * may never answer, and would make NFS write back the file's dirty pages.
 */
static bool status_of(int fd, struct statx *status)
{
	return !sys(statx, fd, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC,
		    STATX_TYPE | STATX_NLINK | STATX_INO | STATX_SIZE, status);
}

int64_t describe_pipe_inode(int fd)
{
	struct statx status = { 0 };

	return status_of(fd, &status) && S_ISFIFO(status.stx_mode) ? (int64_t)status.stx_ino : -1;
}

int64_t describe_device(const struct statx *status)
{
	int64_t major = status->stx_dev_major, minor = status->stx_dev_minor;

	return minor >> 8 << 20 | major << 8 | (minor & 0xff);
}

/* This option, unlike getpeername(), also answers while a connection is being made. */
static socklen_t peer_address(int fd, union address *address, socklen_t own_size)
{
	socklen_t size = sizeof(*address);

	if (!sys(getpeername, fd, address, &size))
		return size;
	return sys(getsockopt, fd, SOL_SOCKET, SO_PEERNAME, address, &own_size) ? 0 : own_size;
}

static socklen_t own_address(int fd, union address *address)
{
	socklen_t size = sizeof(*address);

	return sys(getsockname, fd, address, &size) ? 0 : size;
}

static bool is_internet(const union address *address)
{
	return address->ipv4.sin_family == AF_INET || address->ipv4.sin_family == AF_INET6;
}

void describe_note_listener(int fd)
{
	union address own = { 0 };

	if (own_address(fd, &own) && is_internet(&own))
		listening_ports[listener_count++ % LISTENERS] = own.ipv4.sin_port;
}

/* The kernel does not say which end of a connection was accepted. */
static bool is_listening_end(in_port_t own, in_port_t peer)
{
	for (int i = 0; i < LISTENERS; i++)
		if (listening_ports[i] == own)
			return true;
	return __builtin_bswap16(own) < FIRST_EPHEMERAL_PORT &&
	       __builtin_bswap16(peer) >= FIRST_EPHEMERAL_PORT;
}

/* By a size that was checked, since another thread could make a string of the job's longer. */
static size_t put_bytes(char *name, const void *bytes, size_t size)
{
	__builtin_memcpy(name, bytes, size);
	return size;
}

static size_t put_address(char *name, const void *address, size_t size)
{
	return put_bytes(name, address,
			 size < sizeof(union address) ? size : sizeof(union address));
}

static size_t describe_socket(const struct timed_call *call, struct wire_calls *calls, char *name)
{
	union address own = { 0 }, peer = { 0 };
	socklen_t own_size = own_address(call->fd, &own);
	socklen_t peer_size = peer_address(call->fd, &peer, own_size);
	struct ucred credentials = { 0 };
	int type = 0;
	bool is_own;

	sys(getsockopt, call->fd, SOL_SOCKET, SO_TYPE, &type, &(socklen_t){ sizeof(type) });
	if (own.local.sun_family == AF_UNIX) {
		calls->kind = OBJECT_UNIX;
		sys(getsockopt, call->fd, SOL_SOCKET, SO_PEERCRED, &credentials,
		    &(socklen_t){ sizeof(credentials) });
		/* A listener would be given as its own peer. */
		calls->peer = peer_size && credentials.pid ? credentials.pid : -1;
		is_own = peer_size <= sizeof(sa_family_t);
	} else if (is_internet(&own) && (type == SOCK_STREAM || type == SOCK_DGRAM)) {
		calls->kind = type == SOCK_STREAM ? OBJECT_TCP : OBJECT_UDP;
		is_own = !peer_size || is_listening_end(own.ipv4.sin_port, peer.ipv4.sin_port);
	} else {
		return 0;
	}
	if (call->operand == OPERAND_ADDRESS)
		return put_address(name, call->pointer, call->size);
	return is_own ? put_address(name, &own, own_size) : put_address(name, &peer, peer_size);
}

/* By the numbers in the kernel's devices.txt. The master of a pty, which is 5:2, is not one. */
static bool is_terminal(unsigned int major, unsigned int minor)
{
	return major == 4 || (major == 5 && minor < 2) || (major >= 136 && major <= 143) ||
	       major == 166 || major == 188 || major == 204 || major == 229;
}

/* Gives a string, which is empty if the path is unknown or does not fit. */
static size_t path_of(int fd, char *name)
{
	char link[32];

	*string_put_number(string_put(link, "/proc/self/fd/"), (unsigned int)fd) = '\0';
	long size = fd == AT_FDCWD ? sys(getcwd, name, LONGEST_NAME) - 1
				   : sys(readlinkat, AT_FDCWD, link, name, LONGEST_NAME);

	size = size > 0 && size < LONGEST_NAME ? size : 0;
	name[size] = '\0';
	return (size_t)size;
}

static size_t cut_to_folder(struct wire_calls *calls, const char *name, size_t size)
{
	while (size > 1 && name[--size] != '/')
		continue;
	calls->kind = OBJECT_FOLDER;
	calls->device = calls->inode = calls->size_bytes = -1;
	return size;
}

static enum object_kind kind_of(const struct statx *status, const char *link)
{
	if (string_equals(link, "anon_inode:[eventfd]"))
		return OBJECT_EVENTFD;
	if (string_equals(link, "anon_inode:[timerfd]"))
		return OBJECT_TIMERFD;
	if (string_equals(link, "anon_inode:[pidfd]"))
		return OBJECT_PIDFD;
	if (string_after(link, "anon_inode:"))
		return OBJECT_UNKNOWN;
	if (S_ISFIFO(status->stx_mode))
		return link[0] == '/' ? OBJECT_FIFO : OBJECT_PIPE;
	if (S_ISCHR(status->stx_mode) &&
	    is_terminal(status->stx_rdev_major, status->stx_rdev_minor))
		return OBJECT_TERMINAL;
	if (S_ISCHR(status->stx_mode) || S_ISBLK(status->stx_mode))
		return OBJECT_DEVICE;
	if (S_ISDIR(status->stx_mode))
		return OBJECT_FOLDER;
	return S_ISREG(status->stx_mode) ? OBJECT_FILE : OBJECT_UNKNOWN;
}

static size_t describe_descriptor(const struct timed_call *call, bool paths_vary,
				  struct wire_message *message, char *name)
{
	static const char deleted[] = " (deleted)";
	struct wire_calls *calls = &message->calls;
	struct statx status = { 0 };

	if (!status_of(call->fd, &status))
		return 0;
	calls->fd = call->fd;
	calls->device = describe_device(&status);
	calls->inode = (int64_t)status.stx_ino;
	calls->writes = call->writes && (S_ISSOCK(status.stx_mode) || S_ISFIFO(status.stx_mode));
	if (S_ISSOCK(status.stx_mode))
		return describe_socket(call, calls, name);
	size_t size = path_of(call->fd, name);

	calls->kind = kind_of(&status, name);
	if (calls->kind == OBJECT_FILE)
		calls->size_bytes = (int64_t)status.stx_size;
	/* These all share one inode. */
	if (calls->kind == OBJECT_EVENTFD || calls->kind == OBJECT_TIMERFD) {
		calls->device = message->pid;
		calls->inode = call->fd;
	}
	if (name[0] != '/')
		return 0;
	if (paths_vary && calls->kind == OBJECT_FILE)
		return cut_to_folder(calls, name, size);
	if (!status.stx_nlink && size >= sizeof(deleted) &&
	    string_equals(name + size - (sizeof(deleted) - 1), deleted))
		size -= sizeof(deleted) - 1;
	return size;
}

/* The file system is not asked again, as it may be what is slow. */
size_t describe_absolute_path(int folder, const char *path, char name[LONGEST_NAME])
{
	size_t size = path[0] == '/' ? 0 : path_of(folder, name);

	if (path[0] != '/' && name[0] != '/')
		return 0;
	while (string_after(path, "./"))
		path += 2;
	size_t length = string_length(path);

	if (size + 1 + length >= LONGEST_NAME)
		return 0;
	if (size > 1 && length)
		name[size++] = '/';
	return size + put_bytes(name + size, path, length);
}

static size_t describe_path(const struct timed_call *call, bool paths_vary,
			    struct wire_calls *calls, char *name)
{
	size_t size = call->pointer ? describe_absolute_path(call->fd, call->pointer, name) : 0;

	if (!size)
		return 0;
	calls->kind = call->call == CALL_MKDIR ? OBJECT_FOLDER : OBJECT_FILE;
	return paths_vary ? cut_to_folder(calls, name, size) : size;
}

/* A program may pass a whole URL by mistake, with a password in it. */
static size_t describe_host(const char *host, struct wire_calls *calls, char *name)
{
	size_t size = string_length(host);

	calls->kind = OBJECT_HOST;
	if (size > LONGEST_NAME || string_find(host, size, "@") || string_find(host, size, "/"))
		return 0;
	return put_bytes(name, host, size);
}

size_t describe_operand(const struct timed_call *call, bool paths_vary,
			struct wire_message *message, char name[LONGEST_NAME])
{
	message->calls.writes = false;
	switch (call->operand) {
	case OPERAND_DESCRIPTOR:
	case OPERAND_ADDRESS:
	case OPERAND_OPENED:
	case OPERAND_LISTING:
		return describe_descriptor(call, paths_vary, message, name);
	case OPERAND_PATH:
		return describe_path(call, paths_vary, &message->calls, name);
	case OPERAND_HOST:
		return describe_host(call->pointer, &message->calls, name);
	case OPERAND_FUTEX:
	case OPERAND_GIL:
		message->calls.kind = call->operand == OPERAND_GIL ? OBJECT_GIL : OBJECT_FUTEX;
		message->calls.device = message->pid;
		message->calls.inode = (int64_t)(uintptr_t)call->pointer;
		return 0;
	default:
		return 0;
	}
}
