#include "capture/remote/remover.h"

#include <dirent.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "base/bytes.h"
#include "base/clock.h"
#include "base/containers/buffer.h"
#include "base/containers/vector.h"

/* Each is an ssh, of about 8 MB. */
#define MOST_AT_ONCE 16
/* How long a host may take, beyond the time of a login. */
#define PATIENCE (5 * SECOND)

enum order_field {
	ORDER_FOLDER,
	ORDER_HOST,
	ORDER_LOGIN_NS,
	ORDER_DIRECTORY,
	ORDER_ARGC,
	ORDER_ARGV,
};

struct order {
	char *text;
	VECTOR(char *) fields; /* in `text`, and followed by NULL */
	size_t argc;
	pid_t pid; /* 0 unless its command is running */
	int64_t deadline_ns;
};

struct remover {
	VECTOR(struct order) orders;
	int control;
	int running;
	int64_t progress_ns; /* when a command last ended by itself */
};

static void order_deinit(struct order *order)
{
	free(order->text);
	vector_deinit(&order->fields);
}

static void cancel(struct remover *remover, const char *folder)
{
	vector_for_each(order, &remover->orders) {
		if (!strcmp(order->fields.items[ORDER_FOLDER], folder)) {
			order_deinit(order);
			*order = remover->orders.items[--remover->orders.count];
			return;
		}
	}
}

/* False if none is waiting. */
static bool take_order(struct remover *remover, int socket)
{
	ssize_t size = recv(socket, NULL, 0, MSG_PEEK | MSG_TRUNC | MSG_DONTWAIT);

	if (size < 0)
		return false;
	struct order order = { xcalloc((size_t)size + 1, 1) };

	size = recv(socket, order.text, (size_t)size, MSG_DONTWAIT);
	for (ssize_t at = 0; at < size; at += (ssize_t)strlen(order.text + at) + 1)
		vector_push(&order.fields, order.text + at);
	int64_t count = (int64_t)order.fields.count;
	int64_t argc =
		count > ORDER_ARGV ? text_to_number(bytes_of(order.fields.items[ORDER_ARGC])) : 0;

	cancel(remover, order.text);
	if (argc > 0 && argc <= count - ORDER_ARGV) {
		order.argc = (size_t)argc;
		vector_push(&order.fields, NULL);
		vector_push(&remover->orders, order);
	} else {
		order_deinit(&order);
	}
	return true;
}

static void take_orders(struct remover *remover, int socket)
{
	struct pollfd fds[] = { { remover->control, POLLIN }, { socket, POLLIN } };

	while (!fds[0].revents) {
		poll(fds, ARRAY_SIZE(fds), -1);
		/* A worker that outlives the job then fails to order, and so sends no helper. */
		if (fds[0].revents)
			shutdown(socket, SHUT_RD);
		while (take_order(remover, socket))
			continue;
	}
}

static void tell(const struct remover *remover, enum remover_news news, const struct order *order)
{
	AUTO(buffer_deinit) struct buffer packet = { 0 };

	buffer_append_byte(&packet, news);
	if (news == REMOVER_LEFT)
		buffer_printf(&packet, "%s%c%s%c", order->fields.items[ORDER_FOLDER], '\0',
			      order->fields.items[ORDER_HOST], '\0');
	send(remover->control, packet.data, packet.size, MSG_NOSIGNAL);
}

static void exec_command(const struct order *order)
{
	char **fields = order->fields.items, **argv = xcalloc(order->argc + 1, sizeof(*argv));
	sigset_t none;

	memcpy(argv, fields + ORDER_ARGV, order->argc * sizeof(*argv));
	environ = fields + ORDER_ARGV + order->argc;
	setpgid(0, 0);
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	(void)!chdir(fields[ORDER_DIRECTORY]);
	execvp(argv[0], argv);
	_exit(EXIT_FAILURE);
}

static void start(struct remover *remover, struct order *order)
{
	int64_t now_ns = clock_ns(CLOCK_MONOTONIC);
	int64_t login_ns = text_to_number(bytes_of(order->fields.items[ORDER_LOGIN_NS]));
	int64_t limit_ns = min64(add_known(PATIENCE, login_ns), REMOVER_LONGEST_WAIT);
	/* If two whole rounds have hung, the network is gone, and the rest would hang too. */
	pid_t pid = now_ns - remover->progress_ns < 2 * limit_ns ? fork() : -1;

	if (!pid)
		exec_command(order);
	if (pid < 0) {
		tell(remover, REMOVER_LEFT, order);
		return;
	}
	order->pid = pid;
	order->deadline_ns = now_ns + limit_ns;
	remover->running++;
}

/* Returns when it should be looked at again. */
static int64_t check(struct remover *remover, struct order *order)
{
	int64_t now_ns = clock_ns(CLOCK_MONOTONIC);
	int status = -1;

	if (waitpid(order->pid, &status, WNOHANG))
		remover->progress_ns = now_ns;
	else if (now_ns >= order->deadline_ns)
		kill(-order->pid, SIGKILL);
	else
		return order->deadline_ns;
	tell(remover, status ? REMOVER_LEFT : REMOVER_REMOVED, order);
	order->pid = 0;
	remover->running--;
	return now_ns;
}

static void await_news(struct remover *remover)
{
	int64_t due_ns = INT64_MAX;
	sigset_t child;

	vector_for_each(order, &remover->orders)
		if (order->pid)
			due_ns = min64(due_ns, check(remover, order));
	int64_t wait_ns = max64(due_ns - clock_ns(CLOCK_MONOTONIC), 0);

	sigemptyset(&child);
	sigaddset(&child, SIGCHLD);
	sigtimedwait(&child, NULL, &(struct timespec){ wait_ns / SECOND, wait_ns % SECOND });
}

static void carry_out(struct remover *remover)
{
	remover->progress_ns = clock_ns(CLOCK_MONOTONIC);
	vector_for_each(order, &remover->orders) {
		while (remover->running == MOST_AT_ONCE)
			await_news(remover);
		start(remover, order);
	}
	while (remover->running)
		await_news(remover);
}

void remover_remove_state(const char *path)
{
	DIR *folder = opendir(path);

	if (!folder)
		return;
	for (const struct dirent *entry; (entry = readdir(folder));)
		unlinkat(dirfd(folder), entry->d_name, 0);
	closedir(folder);
	rmdir(path);
}

void remover_serve(const char *state_folder, int orders, int control)
{
	struct remover remover = { .control = control };
	AUTO_FREE char *mark_of_use = xasprintf("%s/used", state_folder);

	take_orders(&remover, orders);
	carry_out(&remover);
	if (!remover.orders.count && access(mark_of_use, F_OK))
		tell(&remover, REMOVER_UNUSED, NULL);
	remover_remove_state(state_folder);
	vector_for_each(order, &remover.orders)
		order_deinit(order);
	vector_deinit(&remover.orders);
}
