#include "base/system/cpu_limit.h"

#include <setjmp.h>

#include "base/system/signals.h"
#include "base/units.h"

/* qemu-user cannot deliver the highest real-time signals. */
#define EXPIRY_SIGNAL (SIGRTMAX - 4)

static __thread sigjmp_buf *way_out;

static void leave(int signal)
{
	if (way_out)
		siglongjmp(*way_out, 1);
}

static void call_on_timer(timer_t timer, int64_t cpu_ns, void (*work)(void *), void *context)
{
	struct itimerspec limit = { .it_value = { cpu_ns / SECOND, cpu_ns % SECOND } };
	sigjmp_buf here;

	if (!sigsetjmp(here, true)) {
		way_out = &here;
		timer_settime(timer, 0, &limit, NULL);
		work(context);
	}
	way_out = NULL;
}

void cpu_limit_call(int64_t cpu_ns, void (*work)(void *context), void *context)
{
	struct sigevent expiry = { .sigev_notify = SIGEV_THREAD_ID, .sigev_signo = EXPIRY_SIGNAL };
	struct sigaction earlier;
	sigset_t own, before;
	timer_t timer;

	expiry._sigev_un._tid = gettid(); /* glibc has no public name for it */
	if (timer_create(CLOCK_THREAD_CPUTIME_ID, &expiry, &timer)) {
		work(context);
		return;
	}
	sigemptyset(&own);
	sigaddset(&own, EXPIRY_SIGNAL);
	sigaction(EXPIRY_SIGNAL, &(struct sigaction){ .sa_handler = leave }, &earlier);
	pthread_sigmask(SIG_UNBLOCK, &own, &before);
	call_on_timer(timer, cpu_ns, work, context);
	timer_delete(timer);
	signals_restore(&before);
	sigaction(EXPIRY_SIGNAL, &earlier, NULL);
}
