/* Calls that would go wrong because we are here, unless we first get out of the way. */
#include <errno.h>
#include <link.h>
#include <linux/perf_event.h>
#include <linux/seccomp.h>
#include <stdarg.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "probe/probe.h"

#define YIELD_TIMEOUT_MS 2000

#ifndef PR_SET_SYSCALL_USER_DISPATCH
#define PR_SET_SYSCALL_USER_DISPATCH 59
#endif

/*
 * A seccomp filter may kill a process for any system call that it does not expect, so from here on
 * we make none. Filters installed through seccomp() need no_new_privs first, unless one is root.
 */
static void enter_sandbox(void)
{
	struct wire_message message;

	if (!channel_is_open())
		return;
	message_init(&message, WIRE_SANDBOXED);
	message_send(&message, NULL, NULL);
	channel_set_muted(true);
}

/* After the last two, to read the clock or to make a system call outside libc raises a signal. */
static bool starts_sandbox(long prctl_option)
{
	return prctl_option == PR_SET_SECCOMP || prctl_option == PR_SET_NO_NEW_PRIVS ||
	       prctl_option == PR_SET_TSC || prctl_option == PR_SET_SYSCALL_USER_DISPATCH;
}

EXPORT int prctl(int option, ...)
{
	unsigned long arguments[4];
	va_list list;

	va_start(list, option);
	for (int i = 0; i < 4; i++)
		arguments[i] = va_arg(list, unsigned long);
	va_end(list);
	if (starts_sandbox(option))
		enter_sandbox();
	return NEXT(prctl)(option, arguments[0], arguments[1], arguments[2], arguments[3]);
}

/* This is the one place where a job waits for its recorder. False if there is nothing to gain. */
static bool ask_for_locked_memory(void)
{
	struct wire_message message;

	if (!channel_is_open() || !channel_has_borrowed_memory())
		return false;
	message_init(&message, WIRE_PERF_WANTED);
	message_send(&message, NULL, NULL);
	for (int ms = 0; ms < YIELD_TIMEOUT_MS && channel_has_borrowed_memory(); ms++)
		sys(nanosleep, &(struct timespec){ .tv_nsec = 1000000 });
	return true;
}

static bool samples(const struct perf_event_attr *attr)
{
	return channel_is_open() && is_readable(&attr->sample_period) && attr->sample_period;
}

/* libseccomp asks what the kernel supports by passing flags or no filter. */
static bool installs_filter(const long *arguments)
{
	return (int)arguments[0] == SECCOMP_SET_MODE_FILTER
		       ? arguments[2]
		       : (int)arguments[0] == SECCOMP_SET_MODE_STRICT && !(int)arguments[1];
}

static long pass_on(long number, const long *arguments)
{
	return NEXT(syscall)(number, arguments[0], arguments[1], arguments[2], arguments[3],
			     arguments[4], arguments[5]);
}

EXPORT long syscall(long number, ...)
{
	long arguments[6];
	va_list list;

	va_start(list, number);
	for (int i = 0; i < 6; i++)
		arguments[i] = va_arg(list, long);
	va_end(list);
	if (number == SYS_futex)
		return timed_futex_call(arguments, pass_on);
	if (number == SYS_statx)
		return timed_statx_call(arguments, pass_on);
	if ((number == SYS_prctl && starts_sandbox((int)arguments[0])) ||
	    (number == SYS_seccomp && installs_filter(arguments)))
		enter_sandbox();
	/* It is the mmap() after this that would fail. */
	if (number == SYS_perf_event_open && samples((const void *)arguments[0]))
		ask_for_locked_memory();
	files_note_system_call(number);
	long result = pass_on(number, arguments);

	if ((number == SYS_io_uring_setup || number == SYS_io_uring_register) && result < 0 &&
	    errno == ENOMEM && ask_for_locked_memory())
		return pass_on(number, arguments);
	return result;
}

/* The ring would count against the limit. Another thread could be writing to it. */
EXPORT int mlockall(int flags)
{
	if (channel_is_open() && is_single_threaded())
		channel_detach_rings();
	return NEXT(mlockall)(flags);
}

typedef int object_visitor(struct dl_phdr_info *object, size_t size, void *context);

struct listing {
	object_visitor *visit;
	void *context;
	bool wants_probe;
};

static int visit_if_wanted(struct dl_phdr_info *object, size_t size, void *context)
{
	const struct listing *listing = context;

	return (object->dlpi_name == probe_path()) == listing->wants_probe
		       ? listing->visit(object, size, listing->context)
		       : 0;
}

/* AddressSanitizer refuses to start unless its runtime is the first library listed. */
EXPORT int dl_iterate_phdr(object_visitor *visit, void *context)
{
	__typeof__(&dl_iterate_phdr) next = NEXT(dl_iterate_phdr);

	if (!__asan_init)
		return next(visit, context);
	return next(visit_if_wanted, &(struct listing){ visit, context, false })
		       ?: next(visit_if_wanted, &(struct listing){ visit, context, true });
}
