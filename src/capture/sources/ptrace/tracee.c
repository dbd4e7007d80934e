#include "capture/sources/ptrace/tracee.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/kcmp.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "base/bytes.h"
#include "base/units.h"
#include "capture/sources/ptrace/exec_stack.h"
#include "privacy/names.h"

/* A peak that is inherited, and no more than this, cannot be far from a program's own. */
#define SMALL_PEAK (3 * MIB)

struct tracee *tracee_create(pid_t tid)
{
	struct tracee *tracee = xcalloc(1, sizeof(*tracee));

	tracee->tid = tid;
	tracee->born_ns = clock_ns(CLOCK_MONOTONIC);
	tracee->peak_rss_bytes = tracee->first_thread_runqueue_ns = UNKNOWN;
	tracee->pipes_at_exit = (struct wire_pipes){ UNKNOWN, UNKNOWN };
	return tracee;
}

/* Empty if it cannot be read. */
static struct bytes read_link(pid_t pid, const char *name, char *target, size_t room)
{
	char path[64];

	snprintf(path, sizeof(path), "/proc/%d/%s", pid, name);
	return (struct bytes){ target, (size_t)max64(readlink(path, target, room), 0) };
}

/* Most often it shares the file with its parent, whose entries in /proc have been made already. */
static int64_t pipe_inode(const struct tracee *process, int fd)
{
	bool is_shared = !syscall(SYS_kcmp, process->pid, process->parent, KCMP_FILE, fd, fd);
	char target[32];
	struct bytes link = read_link(is_shared ? process->parent : process->pid,
				      fd == STDIN_FILENO ? "fd/0" : "fd/1", target, sizeof(target));

	if (!text_equals(text_take_until(&link, '['), "pipe:"))
		return UNKNOWN;
	return text_to_number(text_take_until(&link, ']'));
}

static struct wire_pipes read_pipes(const struct tracee *process)
{
	return (struct wire_pipes){ pipe_inode(process, STDIN_FILENO),
				    pipe_inode(process, STDOUT_FILENO) };
}

/* The kernel withholds it from a program whose tracer has none. */
static bool has_lost_privilege(pid_t pid)
{
	enum {
		EFFECTIVE = 1
	};
	struct stat program;
	char path[64];

	snprintf(path, sizeof(path), "/proc/%d/exe", pid);
	if (stat(path, &program))
		return false;
	return (program.st_mode & S_ISUID &&
		procfs_status_number(pid, "Uid", EFFECTIVE) != program.st_uid) ||
	       (program.st_mode & S_ISGID &&
		procfs_status_number(pid, "Gid", EFFECTIVE) != program.st_gid);
}

void tracee_read_program(struct tracee *process, const struct rusage *rusage,
			 struct tracer_message *message, struct buffer *text,
			 struct buffer *secrets)
{
	AUTO(buffer_deinit) struct buffer argv = { 0 };
	AUTO(buffer_deinit) struct buffer variables = { 0 };
	char room[PATH_MAX];
	struct bytes directory = read_link(process->pid, "cwd", room, sizeof(room));
	bool may_be_setuid = true;

	text->size = 0;
	buffer_append(text, directory.data, directory.size);
	buffer_append_byte(text, '\0');
	if (!exec_stack_read(process->pid, text, &variables, &may_be_setuid) &&
	    procfs_read(process->pid, 0, "cmdline", &argv)) {
		buffer_append(text, argv.data, argv.size);
		procfs_read(process->pid, 0, "environ", &variables);
	}
	for (struct bytes rest = { buffer_string(&variables), variables.size }, entry;
	     text_take_item(&rest, &entry);)
		if (variable_kind_of(entry.data) != NAME_PLAIN)
			buffer_append(secrets, entry.data, entry.size + 1);
	message->exec.pipes = read_pipes(process);
	message->exec.lost_privilege = may_be_setuid && has_lost_privilege(process->pid);
	process->has_execed = true;
	process->inherited_peak_bytes = rusage->ru_maxrss * KIB;
	process->peak_rss_bytes = process->first_thread_runqueue_ns = UNKNOWN;
}

static void add_to_runqueue(struct tracee *process, int64_t runqueue_ns)
{
	bool is_whole = is_known(process->runqueue_ns) && is_known(runqueue_ns);

	process->runqueue_ns = is_whole ? process->runqueue_ns + runqueue_ns : UNKNOWN;
}

void tracee_note_takeover(struct tracee *process)
{
	add_to_runqueue(process, process->first_thread_runqueue_ns);
}

bool tracee_needs_exit_stop(const struct tracee *process)
{
	return process->has_children || process->inherited_peak_bytes > SMALL_PEAK;
}

/* A kernel that keeps no such figures gives three zeros. */
static int64_t read_runqueue(pid_t tid)
{
	char path[64], text[80] = "";

	snprintf(path, sizeof(path), "/proc/%d/schedstat", tid);
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);

	if (fd < 0 || read(fd, text, sizeof(text) - 1) <= 0 || !strcmp(text, "0 0 0\n"))
		return UNKNOWN;
	const char *at = strchr(text, ' ');

	return at ? strtoll(at, NULL, 10) : UNKNOWN;
}

void tracee_read_before_exit(struct tracee *thread)
{
	if (thread->tid != thread->pid)
		return;
	thread->peak_rss_bytes = procfs_peak_rss(thread->pid);
	thread->first_thread_runqueue_ns = read_runqueue(thread->tid);
	if (!thread->has_execed)
		thread->pipes_at_exit = read_pipes(thread);
}

void tracee_add_runqueue(struct tracee *process, pid_t tid)
{
	add_to_runqueue(process, read_runqueue(tid));
}

void tracee_read_zombie(const struct tracee *process, bool is_orphan, struct tracer_exit *exit)
{
	struct procfs_stat stat;

	*exit = (struct tracer_exit){
		.own = USAGE_UNKNOWN,
		.children = USAGE_UNKNOWN,
		.runqueue_ns = process->runqueue_ns,
		.peak_rss_bytes = process->peak_rss_bytes,
		.pipes = process->pipes_at_exit,
	};
	if ((!process->has_children && !is_orphan) || !procfs_read_stat(process->pid, &stat))
		return;
	exit->new_parent = is_orphan ? stat.ppid : 0;
	exit->own = stat.own;
	exit->own.cpu_ns = procfs_cpu_ns(process->pid);
	exit->children = stat.children;
}

/* The rusage includes that of the children that it reaped. */
void tracee_apply_rusage(const struct tracee *process, const struct rusage *rusage,
			 struct tracer_exit *exit)
{
	int64_t cpu_ns = timeval_ns(rusage->ru_utime) + timeval_ns(rusage->ru_stime);
	int64_t peak_bytes = rusage->ru_maxrss * KIB;

	if (process->has_children) {
		if (is_known(exit->own.cpu_ns))
			exit->children.cpu_ns = max64(cpu_ns - exit->own.cpu_ns, 0);
		return;
	}
	exit->own = (struct usage){ cpu_ns, rusage->ru_minflt, rusage->ru_majflt };
	exit->children = (struct usage){ 0 };
	if (peak_bytes > process->inherited_peak_bytes || peak_bytes <= SMALL_PEAK)
		exit->peak_rss_bytes = peak_bytes;
}
