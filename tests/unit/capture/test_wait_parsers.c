#include "support/support.h"

#include <sys/sysmacros.h>

#include "base/bytes.h"
#include "capture/sources/fds/inspector.h"
#include "capture/sources/fds/job_slots.h"
#include "capture/sources/peers/file_locks.h"
#include "capture/sources/peers/program_name.h"
#include "capture/sources/proc/syscalls.h"

#define LIST(literal) ((struct bytes){ literal, sizeof(literal) })

static void an_outsider_has_only_its_programs_or_scripts_name(void **state)
{
	const struct {
		const char *comm;
		struct bytes argv;
		const char *name;
	} cases[] = {
		{ "postgres", LIST("postgres: ann shop [local] idle"), "postgres" },
		{ "npm run secret", LIST("npm run secret"), "npm" },
		{ "python3.11", LIST("python3\0-IS\0/srv/server.py\0key.py"), "server.py" },
		{ "python3", LIST("python3\0-m\0http.server\0secret"), "http.server" },
		{ "python3", LIST("python3\0-c\0secret.py"), "python3" },
		{ "python3", LIST("python3\0-\0secret.py"), "python3" },
		{ "python3", LIST("python3\0secret"), "python3" },
		{ "node", LIST("node\0--stack-size=99\0app.js"), "app.js" },
		{ "node", LIST("node\0--title\0secret.js\0app.js"), "node" },
		{ "java", LIST("java\0-Xmx1g\0-Dkey=secret\0-jar\0/srv/app.jar"), "app.jar" },
		{ "java",
		  LIST("java\0--add-opens\0a/b=C\0-cp\0Secret\0org.gradle.GradleDaemon\0Key"),
		  "GradleDaemon" },
		{ "java", LIST("java\0--unknown\0Secret\0Main"), "java" },
		{ "java", LIST("java\0-cp"), "java" },
		{ "java", LIST("bazel(secret)\0-Xss1m\0-jar\0/x/A-server.jar"), "bazel" },
		{ "cat", LIST("cat\0secret.py"), "cat" },
		{ "a-long-script-n", LIST("/bin/sh\0./a-long-script-name\0x"),
		  "a-long-script-name" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct bytes name = program_name_in(bytes_of(cases[i].comm), cases[i].argv);
		AUTO_FREE char *text = xasprintf("%.*s", BYTES(name));

		assert_string_equal(text, cases[i].name);
	}
}

static void locks_are_read_from_either_file(void **state)
{
	struct bytes text = bytes_of("pos:\t0\n"
				     "lock:\t1: FLOCK  ADVISORY  WRITE 42 fe:01:77 0 EOF\n"
				     "2: LEASE  ACTIVE    READ 9 fe:01:78 0 EOF\n"
				     "3:  -> OFDLCK ADVISORY  READ -1 00:1a:5 0 9\n");
	struct file_lock lock;

	assert_true(file_lock_take(&text, &lock));
	assert_true(lock.is_flock && lock.is_exclusive && !lock.is_wanted);
	assert_int_equal(lock.pid, 42);
	assert_int_equal(lock.device, makedev(0xfe, 1));
	assert_int_equal(lock.inode, 77);
	assert_true(file_lock_take(&text, &lock));
	assert_true(!lock.is_flock && !lock.is_exclusive && lock.is_wanted);
	assert_int_equal(lock.pid, UNKNOWN);
	assert_false(file_lock_take(&text, &lock));
}

static void only_a_listed_file_system_is_local(void **state)
{
	struct bytes text = bytes_of("25 1 254:1 / / rw shared:1 - ext4 /dev/vda rw\n"
				     "26 25 0:50 / /a\\040-\\040ext4 rw - nfs4 server:/a rw\n"
				     "27 25 0:51 / /b rw - fuse.sshfs host: rw\n");

	assert_true(mountinfo_is_local(text, 25));
	for (int id = 26; id <= 28; id++)
		assert_false(mountinfo_is_local(text, id));
}

static void check_socket(const struct inet_sockets *sockets, int64_t inode,
			 const char *expected_name, struct connection expected)
{
	AUTO(buffer_deinit) struct buffer name = { 0 };
	struct connection found;

	assert_true(inet_sockets_describe(sockets, inode, &found, &name));
	assert_string_equal(buffer_string(&name), expected_name);
	assert_int_equal(found.is_listening, expected.is_listening);
	assert_int_equal(found.is_remote, expected.is_remote);
	assert_int_equal(found.peer_inode, expected.peer_inode);
	assert_int_equal(found.listener_inode, expected.listener_inode);
}

#define ANY6 "00000000000000000000000000000000"
#define MAPPED "0000000000000000FFFF0000"
#define ROW(local, remote, inode) " 0: " local " " remote " 01 0:0 00:0 0 1000 0 " #inode " 1\n"

static void both_ends_of_a_connection_have_the_listeners_name(void **state)
{
	static const char *const rows[] = {
		"  sl  local_address rem_address   st tx_queue rx_queue tr tm->when retrnsmt\n",
		ROW(ANY6 ":1538", ANY6 ":0000", 1),
		ROW("0100007F:9C40", "0100007F:1538", 2),
		ROW(MAPPED "0100007F:1538", MAPPED "0100007F:9C40", 3),
		ROW("010200C0:9C41", "020200C0:1538", 4),
	};
	AUTO(inet_sockets_deinit) struct inet_sockets sockets = { 0 };
	struct inet_socket socket;

	for (size_t i = 0; i < ARRAY_SIZE(rows); i++)
		for (struct bytes text = bytes_of(rows[i]); inet_socket_take_line(&text, &socket);)
			vector_push(&sockets.all, socket);
	check_socket(&sockets, 1, "[::]:5432", (struct connection){ .is_listening = true });
	check_socket(&sockets, 2, "127.0.0.1:5432",
		     (struct connection){ .peer_inode = 3, .listener_inode = 1 });
	check_socket(&sockets, 3, "127.0.0.1:5432", (struct connection){ .peer_inode = 2 });
	check_socket(&sockets, 4, "192.0.2.2:5432", (struct connection){ .is_remote = true });
	assert_int_equal(
		inet_sockets_find_listener(&sockets, bytes_of("[::1]:5432")).listener_inode, 1);
	assert_true(inet_sockets_find_listener(&sockets, bytes_of("192.0.2.2:80")).is_remote);
	assert_false(inet_sockets_find_listener(&sockets, bytes_of("192.0.2.9:5432")).is_remote);
}

static void the_last_jobserver_counts(void **state)
{
	struct jobserver server = jobserver_in(LIST("X=--jobserver-auth=1,2\0MAKEFLAGS= -j4 "
						    "--jobserver-auth=3,4 --jobserver-auth=5,6"));

	assert_true(server.fds[0] == 5 && server.fds[1] == 6 && !server.fifo.size);
	server = jobserver_in(LIST("MAKEFLAGS=-j4 --jobserver-auth=fifo:/tmp/slots"));
	assert_true(text_equals(server.fifo, "/tmp/slots") && !is_known(server.fds[0]));
}

static void a_syscall_line_has_three_forms(void **state)
{
	struct syscall_line line;

	assert_false(syscall_line_parse(bytes_of("running\n"), &line));
	assert_true(syscall_line_parse(bytes_of("-1 0x7ffc00000000 0x401000\n"), &line));
	assert_true(line.number == -1 && line.pc == 0x401000);
	assert_true(syscall_line_parse(bytes_of("7 0xa 0x1 0x2 0x3 0x4 0x5 0x6 0x7\n"), &line));
	assert_true(line.number == 7 && line.arguments[0] == 10 && line.sp == 6);
	assert_int_equal(syscall_info_of_restart(bytes_of("do_sys_poll"), line.arguments).call,
			 CALL_POLL);
	assert_int_equal(
		syscall_info_of_restart(bytes_of("__do_sys_restart_syscall"), line.arguments)
			.reason,
		WAIT_TIMER);
	assert_int_equal(syscall_info_of_restart(bytes_of("0"), line.arguments).reason,
			 WAIT_UNKNOWN);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(an_outsider_has_only_its_programs_or_scripts_name),
		cmocka_unit_test(locks_are_read_from_either_file),
		cmocka_unit_test(only_a_listed_file_system_is_local),
		cmocka_unit_test(both_ends_of_a_connection_have_the_listeners_name),
		cmocka_unit_test(the_last_jobserver_counts),
		cmocka_unit_test(a_syscall_line_has_three_forms),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
