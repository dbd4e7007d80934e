#include "capture/remote/deployment.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "base/io/file.h"
#include "capture/launch/helper_process.h"
#include "capture/launch/supervisor.h"
#include "capture/remote/remover.h"
#include "privacy/core_dump.h"

#define HELPER_LOCATION "lib/longpole/longpole-remote"
#define STATE_VARIABLE "LONGPOLE_REMOTE"
#define MOST_HOSTS_IN_GAP 5

struct deployment {
	char *folder;
	int control; /* to the remover; -1 once it has ended */
};

struct news {
	char packet[1024];
	const char *folder;
	const char *host;
};

/* Returns the remover's socket, or -1 and errno. */
static int fill_folder(const char *path, const char *helper, const char *options)
{
	AUTO_CLOSE int folder = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
	AUTO_CLOSE int file = openat(folder, "options", O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
	struct sockaddr_un address = { AF_UNIX };

	if (file < 0 || !file_write_all(file, bytes_of(options)) ||
	    symlinkat(helper, folder, "helper"))
		return -1;
	int orders = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);

	/* The folder's own path may be too long for an address. */
	snprintf(address.sun_path, sizeof(address.sun_path), "/proc/self/fd/%d/" REMOVER_SOCKET,
		 folder);
	if (orders >= 0 && bind(orders, (struct sockaddr *)&address, sizeof(address)))
		close_at(&orders);
	return orders;
}

/* With no terminal, nothing that it runs can prompt. */
static void become_remover(const char *folder, const struct user *user, int orders, int control)
{
	enum {
		ORDERS = STDERR_FILENO + 1,
		CONTROL
	};
	sigset_t all;

	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, NULL);
	signal(SIGCHLD, SIG_DFL);
	setsid();
	orders = fcntl(orders, F_DUPFD, CONTROL + 1);
	control = fcntl(control, F_DUPFD, CONTROL + 1);
	int null = open("/dev/null", O_RDWR);

	for (int fd = 0; fd <= STDERR_FILENO; fd++)
		dup2(null, fd);
	dup3(orders, ORDERS, O_CLOEXEC);
	dup3(control, CONTROL, O_CLOEXEC);
	closefrom(CONTROL + 1);
	(void)!chdir("/");
	core_dump_omit_memory();
	helper_take_name("lp-remover");
	if (user_become(user))
		remover_serve(folder, ORDERS, CONTROL);
	_exit(EXIT_SUCCESS);
}

static struct error *make_folder(char **result)
{
	AUTO_FREE char *parent = realpath(getenv("TMPDIR") ?: "/tmp", NULL);

	*result = xasprintf("%s/longpole-remote-%d-XXXXXX", parent ?: "/tmp", getpid());
	if (mkdtemp(*result))
		return NULL;
	return error_advise(error_from_errno(errno, "cannot make a folder in %s for --remote",
					     parent ?: "/tmp"),
			    "Set TMPDIR to a folder that can be written.");
}

static struct error *start(struct deployment *deployment, const char *helper, const char *options,
			   const struct user *user)
{
	int ends[2] = { -1, -1 };

	user_enter(user);
	struct error *error = make_folder(&deployment->folder);
	AUTO_CLOSE int orders = error ? -1 : fill_folder(deployment->folder, helper, options);

	if (!error && (orders < 0 || socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends)))
		error = error_from_errno(errno, "cannot set up %s", deployment->folder);
	user_leave(user);
	pid_t remover = error ? -1 : fork();

	if (!remover)
		become_remover(deployment->folder, user, orders, ends[1]);
	if (!error && remover < 0)
		error = error_from_errno(errno, "cannot start the process that cleans up hosts");
	close_at(&ends[1]);
	deployment->control = ends[0];
	if (error) {
		user_enter(user);
		remover_remove_state(deployment->folder);
		user_leave(user);
	}
	return error;
}

struct error *deployment_create(const char *helper_options, const struct user *user,
				struct deployment **result)
{
	AUTO_FREE char *helper = NULL;
	struct error *error = installed_path(HELPER_LOCATION, &helper);

	/* The job then runs unrecorded, and must be the first to be forked there. */
	if (error || supervisor_would_fork_into_other_namespace())
		return error;
	*result = xcalloc(1, sizeof(**result));
	return start(*result, helper, helper_options, user);
}

/* Sets the remover going. False when it has ended, or if it has been stopped. */
static bool take_news(struct deployment *deployment, struct news *news)
{
	struct pollfd ready = { deployment->control, POLLIN };

	*news = (struct news){ 0 };
	if (deployment->control < 0)
		return false;
	shutdown(deployment->control, SHUT_WR);
	if (poll(&ready, 1, 2 * REMOVER_LONGEST_WAIT / MILLISECOND) <= 0 ||
	    recv(deployment->control, news->packet, sizeof(news->packet) - 2, 0) <= 0) {
		close_at(&deployment->control);
		return false;
	}
	news->folder = news->packet + 1;
	news->host = news->folder + strlen(news->folder) + 1;
	return true;
}

void deployment_destroy(struct deployment *deployment)
{
	if (!deployment)
		return;
	for (struct news news; take_news(deployment, &news);)
		continue;
	free(deployment->folder);
	free(deployment);
}

void deployment_announce(const struct deployment *deployment, struct environment *environment)
{
	if (deployment)
		environment_set(environment, xasprintf(STATE_VARIABLE "=%s", deployment->folder));
}

static void warn_of_leftover(const struct news *news, warning_handler *warn)
{
	struct error *warning =
		error_advise(error_create(ERROR_SYSTEM, "could not remove ~/%s from %s",
					  news->folder, news->host),
			     "Delete it there, or the next --remote run from this machine will.");

	warn(warning);
	error_destroy(warning);
}

void deployment_finish(struct deployment *deployment, struct sources *sources,
		       warning_handler *warn)
{
	AUTO(event_queue_deinit) struct event_queue gaps = { 0 };
	AUTO(buffer_deinit) struct buffer places = { 0 };
	const struct tracker *tracker = sources->tracker;
	int64_t time = tracker->now_ns - tracker->origin_ns, left = 0;

	for (struct news news; deployment && take_news(deployment, &news);) {
		event_queue_add_gap(&gaps, time, GAP_REMOTE_UNUSED, *news.packet == REMOVER_UNUSED);
		if (*news.packet != REMOVER_LEFT)
			continue;
		warn_of_leftover(&news, warn);
		if (++left > MOST_HOSTS_IN_GAP)
			continue;
		buffer_printf(&places, "%s~/%s on ", left > 1 ? ", " : "", news.folder);
		mask_text(sources->masker, TEXT_PROSE, bytes_of(news.host), &places);
	}
	event_queue_add_gap_as(&gaps, time, GAP_REMOTE_LEFT, left,
			       "whether the helper is gone: it may be left in %s%s",
			       buffer_string(&places),
			       left > MOST_HOSTS_IN_GAP ? ", and more" : "");
	writer_add_batch(tracker->writer, event_queue_take(&gaps));
}
