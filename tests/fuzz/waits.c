/* What /proc and sock_diag say about a wait. Each parser is given the whole input. */
#include "fuzz.h"

#include "base/bytes.h"
#include "capture/machine/fields.h"
#include "capture/sources/fds/inspector.h"
#include "capture/sources/fds/job_slots.h"
#include "capture/sources/fds/unix_sockets.h"
#include "capture/sources/peers/file_locks.h"
#include "capture/sources/peers/program_name.h"
#include "capture/sources/proc/syscalls.h"

static bool lies_in(struct bytes part, struct bytes whole)
{
	return !part.size ||
	       (part.data >= whole.data && part.data + part.size <= whole.data + whole.size);
}

static void parse_descriptors(struct bytes input)
{
	struct file_lock lock;
	struct watch watch;

	for (struct bytes rest = input; fdinfo_take_watch(&rest, &watch);)
		REQUIRE(is_known(watch.fd));
	for (struct bytes rest = input; file_lock_take(&rest, &lock);)
		REQUIRE(is_known(lock.inode) && lock.pid && lock.pid == (pid_t)lock.pid);
	fd_link_inode(input, "pipe:");
	mountinfo_is_local(input, fields_number(input, "mnt_id"));
}

/* A socket's name must lead back to its address. */
static void parse_inet_sockets(struct bytes input,
			       bool (*take)(struct bytes *, struct inet_socket *))
{
	AUTO(inet_sockets_deinit) struct inet_sockets sockets = { 0 };
	AUTO(buffer_deinit) struct buffer name = { 0 };
	struct connection connection;
	struct inet_socket socket;
	struct endpoint named;

	for (struct bytes rest = input; take(&rest, &socket);)
		vector_push(&sockets.all, socket);
	inet_sockets_find_listener(&sockets, input);
	if (!sockets.all.count)
		return;
	socket = sockets.all.items[sockets.all.count - 1];
	if (!inet_sockets_describe(&sockets, socket.inode, &connection, &name) ||
	    !socket.local.port)
		return;
	REQUIRE(endpoint_parse(buffer_bytes(&name), &named));
	REQUIRE(IN6_ARE_ADDR_EQUAL(&named.address, &socket.local.address) ||
		IN6_ARE_ADDR_EQUAL(&named.address, &socket.remote.address));
}

/* No folder or argument may come along with an outsider's name. */
static void parse_program(struct bytes input)
{
	struct bytes argv = input, comm = text_take_until(&argv, '\0');
	struct bytes name = program_name_in(comm, argv);

	REQUIRE(lies_in(name, input));
	for (size_t i = 0; i < name.size; i++)
		REQUIRE(!strchr(" /=:", name.data[i]));
}

void fuzz_waits(struct bytes input)
{
	AUTO(buffer_deinit) struct buffer name = { 0 };
	struct syscall_line line;
	struct unix_socket socket;

	if (syscall_line_parse(input, &line)) {
		REQUIRE(syscall_info_of(line.number, line.arguments).number == line.number);
		REQUIRE(!syscall_info_of_restart(input, line.arguments).timeout);
	}
	for (struct bytes rest = input; unix_socket_take(&rest, &socket);)
		REQUIRE(lies_in(socket.address, input) && lies_in(socket.pending, input));
	REQUIRE(lies_in(jobserver_in(input).fifo, input));
	socket_name_append(&name, input);
	parse_descriptors(input);
	parse_inet_sockets(input, inet_socket_take_reply);
	parse_inet_sockets(input, inet_socket_take_line);
	parse_program(input);
}
