/*
 * The probe is preloaded into every process of a job, where it wraps a few libc calls and reports
 * them. All of its code may run in a signal handler or in the child of a vfork, on a small stack,
 * under any libc. So it links against nothing, takes no lock, allocates nothing, leaves errno alone
 * and makes its own system calls. A wrapper may even be called before the probe is relocated, so on
 * its way to the next definition it uses no address that is stored in data.
 */
#pragma once

#include <errno.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "probe/entry.h"
#include "probe/wire.h"

#if defined(__x86_64__)
#include "probe/cpu/x86_64.h"
#elif defined(__aarch64__)
#include "probe/cpu/aarch64.h"
#else
#error "The probe has not been ported to this CPU."
#endif

/* A program can have a loader and no libc, as Go's do. There the probe must load, and do nothing.
 */
#pragma weak environ
#pragma weak __errno_location

#define EXPORT __attribute__((visibility("default")))

/* sys(NAME, arguments...) gives the result, or minus the error number. */
#define sys(...) sys_padded(SYS_##__VA_ARGS__, 0, 0, 0, 0, 0, 0, 0)
#define sys_padded(number, a, b, c, d, e, f, ...) \
	raw_syscall(number, (long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f))

/* string.c */
size_t string_length(const char *string);
/* What follows `prefix` in `string`, or NULL if it starts otherwise. */
const char *string_after(const char *string, const char *prefix);
bool string_equals(const char *a, const char *b);
/* Where `needle` first stands in `size` bytes, or NULL. */
const char *string_find(const char *bytes, size_t size, const char *needle);
/* Reads the next run of digits and moves past it; -1 if there is none. */
int64_t string_take_number(const char **text);
/* These write no NUL, and return the end of what they wrote. */
char *string_put(char *out, const char *string);
char *string_put_number(char *out, uint64_t number);
const char *environment_get(char *const *envp, const char *name);

/* next.c: the definitions that our wrappers hide, which are libc's or an interposer's. */
/* clang-format off */
#define PLAIN_CALLS(X) \
	X(fork) X(vfork) X(system) X(popen) X(daemon) \
	X(execve) X(execv) X(execvp) X(execvpe) X(fexecve) X(execl) X(execlp) X(execle) \
	X(wait) X(wait3) X(wait4) X(waitpid) X(waitid) X(pclose) X(kill) X(killpg) \
	X(nanosleep) X(clock_nanosleep) X(sleep) X(usleep) \
	X(prctl) X(syscall) X(mlockall) X(dl_iterate_phdr) X(_exit) X(_Exit)
#define WRAPPED_CALLS(X) PLAIN_CALLS(X) X(posix_spawn) X(posix_spawnp) X(pidfd_spawn) X(pidfd_spawnp)
/* clang-format on */

/* These are written as libc declares them, but linked as wrapped_NAME. NAME is their entry. */
#define PRAGMA(text) _Pragma(#text)
#define RENAME_WRAPPER(name)                         \
	PRAGMA(redefine_extname name wrapped_##name) \
	__asm__(".symver wrapped_" #name ", " #name WRAPPER_VERSION);
PLAIN_CALLS(RENAME_WRAPPER)

#define AS_ENUMERATOR(name) NEXT_##name,
enum wrapped_call {
	WRAPPED_CALLS(AS_ENUMERATOR) WRAPPED_CALL_COUNT
};

void *next_definition(enum wrapped_call call);
#define NEXT(name) ((__typeof__(&(name)))next_definition(NEXT_##name))
/* For a caller that was linked against a version of it that is no longer the default. */
void *next_old_definition(const char *name);
/* For the many that few processes call. It is also stored in `found`, and is never NULL. */
void *next_find(void **found, const char *name);
bool next_is_libc(enum wrapped_call call);

struct symbol {
	void *address;
	size_t size;
};

/* These look in every object that the program started with, and give zeroes if it is in none. */
void *loaded_function(const char *name);
struct symbol loaded_variable(const char *name);

/* How musl publishes its list of objects for debuggers. */
extern struct r_debug *_dl_debug_addr __attribute__((weak));

static inline bool libc_is_gnu(void)
{
	return !&_dl_debug_addr;
}

extern void __asan_init(void) __attribute__((weak));
/* glibc has this from 2.32. It is NULL elsewhere. */
extern char __libc_single_threaded __attribute__((weak));

static inline bool is_single_threaded(void)
{
	return &__libc_single_threaded && __libc_single_threaded;
}

/* The head of the loader's list. */
const struct link_map *first_object(void);
/* The path from which this probe was loaded, as the loader holds it. */
const char *probe_path(void);

/* channel.c */
void channel_open(const char *addresses);
/* Makes no system call, so every wrapper asks this first. */
bool channel_is_open(void);
/* Goes over to the socket. No other thread may be sending. */
void channel_detach_rings(void);
/* While muted the channel counts as closed. */
void channel_set_muted(bool is_muted);
bool channel_is_muted(void);
/* Stamps `message` with the caller and the time; all else is unknown. */
void message_init(struct wire_message *message, enum wire_kind kind);
/* The text is `first` and then `rest`; either may be NULL. False if a recorder missed it. */
bool message_send(struct wire_message *message, const char *first, char *const *rest);
bool message_send_bytes(struct wire_message *message, const char *text, size_t size);
/* Whether messages are costly now, or short of room, so that only the weightiest should be sent. */
bool channel_is_congested(void);
/* A mark outlasts exec. It can be overwritten, and is never found where there is no ring. */
void channel_put_mark(pid_t pid);
bool channel_take_mark(pid_t pid);
/* What the recorders say in their rings; see struct wire_notice. 0 for no group. */
pid_t channel_group_led_by(pid_t leader);
bool channel_has_borrowed_memory(void);
bool channel_has_only_rings(void);
int64_t channel_changes_since(void);
void channel_note_change(int64_t unix_s);
bool channel_has_links(void);
void channel_note_link(void);
bool channel_forbids_statx(void);
bool channel_is_log(int64_t device, int64_t inode);

/* measure.c: each gives -1 for what it cannot find out. */
int64_t measure_clock(clockid_t clock);
int64_t measure_time(void);
int64_t measure_clock_epoch(void);
int64_t measure_cpu(void);
/* Also fills in `rusage`, unless that is NULL. */
struct wire_usage measure_rusage(int who, struct rusage *rusage);
struct wire_usage usage_from_rusage(const struct rusage *rusage);
int64_t measure_runqueue(int64_t process_cpu_ns);
int64_t measure_peak_rss(void);
int64_t measure_pipe_inode(int fd);
void measure_io(bool has_reaped, int64_t values[WIRE_IO_VALUES]);
struct wire_pipes measure_pipes(void);
int64_t measure_pid_of(int pidfd);
/* An entry of the auxiliary vector, or 0. */
uint64_t measure_auxiliary(uint64_t type);
/* False for a pointer at which the kernel would answer EFAULT, where we would crash. */
bool is_readable(const void *pointer);

/* target.c */
/* `file` is looked up in PATH if `search` is set. WIRE_NO_PROGRAM if there is nothing to run. */
enum wire_visibility target_visibility(const char *file, bool search, char *const *envp);

/* fork.c */
struct moment {
	int64_t time_ns;
	int64_t cpu_ns;
};

struct moment fork_begin(void);
void fork_end(enum wire_call call, pid_t child, struct moment began,
	      enum wire_visibility visibility, char *const *argv);

/* variables.c */
/* Takes ours out of `environ`, if the recorder asked for that. */
void variables_hide(void);
bool variables_are_hidden(void);
typedef int launcher(const void *request, char *const *envp);
/* Calls `launch` with `envp`, or with a copy that has or lacks ours as `visibility` requires. */
int launch_safely(launcher *launch, const void *request, char *const *envp,
		  enum wire_visibility visibility);

/* Before a call that starts a shell from inside libc, with `environ`. */
void prepare_for_shell(void);

/* recipes.c */
void recipes_note_spawn(pid_t child, char *const *envp);

/* wait.c */
void report_wait(enum wire_wait reason, int64_t length_ns);

/* sleep.c: also for a timeval, with the unit of its fraction. `from_ns` is what it counts from. */
int64_t sleep_length(const struct timespec *time, int64_t unit_ns, int64_t from_ns);

/* calls/ */
void timing_start(void);
/* Sends what the calling thread has left, before it ends or execs. */
void timing_flush(void);
/* For the child of a fork. */
void timing_forget(void);
/* For the child of a vfork, which runs on its parent's thread. */
void timing_set_paused(bool is_paused);
/* Takes from the thread's allowance of messages, unless that is spent. */
bool timing_may_send(void);
typedef long system_caller(long number, const long *arguments);
long timed_futex_call(const long *arguments, system_caller *call);
long timed_statx_call(const long *arguments, system_caller *call);

/* files/ */
void files_start(char *const *argv);
void files_before_exec(void);
void files_finish(void);
/* For the child of a fork. */
void files_forget(void);
void files_note_system_call(long number);

/* secrets.c: if one of these fails, the argv that goes with that environment must not be sent. */
bool secrets_report_inherited(void);
bool secrets_report(char *const *envp);

/* ansible.c */
void ansible_enable_callback(char *const *argv);

/* lifecycle.c */
char *const *own_argv(void);
/* Whether this is the last part of its first word. */
bool own_name_is(const char *wanted);
