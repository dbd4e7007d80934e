#include "agent/metrics/server.h"

#include <errno.h>
#include <microhttpd.h>
#include <netdb.h>

#include "agent/metrics/metrics.h"
#include "base/bytes.h"
#include "base/containers/vector.h"
#include "base/units.h"

#define MOST_CLIENTS 32
#define IDLE_SECONDS 30
#define PLAIN_TEXT "text/plain; charset=utf-8"

struct server {
	struct MHD_Daemon *daemon;
	struct server_pages pages;
	VECTOR(struct MHD_Connection *) clients; /* the oldest first */
};

static enum MHD_Result reply(struct MHD_Connection *client, unsigned int status, const char *type,
			     struct bytes body)
{
	struct MHD_Response *response = MHD_create_response_from_buffer(
		body.size, (void *)body.data, MHD_RESPMEM_MUST_COPY);

	if (!response)
		return MHD_NO;
	MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE, type);
	if (status == MHD_HTTP_METHOD_NOT_ALLOWED)
		MHD_add_response_header(response, MHD_HTTP_HEADER_ALLOW, "GET, HEAD");
	enum MHD_Result result = MHD_queue_response(client, status, response);

	MHD_destroy_response(response);
	return result;
}

/* Answering before any body has been read makes the library close the connection afterwards. */
static enum MHD_Result answer(void *context, struct MHD_Connection *client, const char *path,
			      const char *method, const char *version, const char *upload,
			      size_t *upload_size, void **state)
{
	const struct server_pages *pages = &((struct server *)context)->pages;
	AUTO(buffer_deinit) struct buffer text = { 0 };

	if (!text_is_one_of(bytes_of(method), "GET HEAD"))
		return reply(client, MHD_HTTP_METHOD_NOT_ALLOWED, PLAIN_TEXT,
			     bytes_of("use GET\n"));
	if (!strcmp(path, "/healthz") && pages->is_healthy(pages->context))
		return reply(client, MHD_HTTP_OK, PLAIN_TEXT, bytes_of("ok\n"));
	if (!strcmp(path, "/healthz"))
		return reply(client, MHD_HTTP_SERVICE_UNAVAILABLE, PLAIN_TEXT,
			     bytes_of("the last cycle failed; the agent's log says why\n"));
	if (strcmp(path, "/metrics") != 0)
		return reply(client, MHD_HTTP_NOT_FOUND, PLAIN_TEXT,
			     bytes_of("there are /metrics and /healthz\n"));
	pages->append_metrics(pages->context, &text);
	return reply(client, MHD_HTTP_OK, METRICS_CONTENT_TYPE, buffer_bytes(&text));
}

/* One that trickles its request never times out, so the oldest makes way for a new one. */
static void note_client(void *context, struct MHD_Connection *client, void **state,
			enum MHD_ConnectionNotificationCode change)
{
	struct server *server = context;
	struct MHD_Connection *leaving = client;
	size_t kept = 0;

	if (change == MHD_CONNECTION_NOTIFY_STARTED) {
		if (vector_push(&server->clients, client) < MOST_CLIENTS)
			return;
		leaving = server->clients.items[0];
		shutdown(MHD_get_connection_info(leaving, MHD_CONNECTION_INFO_CONNECTION_FD)
				 ->connect_fd,
			 SHUT_RDWR);
	}
	vector_for_each(other, &server->clients)
		if (*other != leaving)
			server->clients.items[kept++] = *other;
	server->clients.count = kept;
}

static struct error *resolve(const char *address, struct addrinfo **result)
{
	const char *colon = strrchr(address, ':'), *port = colon ? colon + 1 : address;
	struct bytes host = { address, colon ? (size_t)(colon - address) : 0 };
	int64_t number = text_to_number(bytes_of(port));
	bool is_bracketed = text_starts_with(host, "[") && text_ends_with(host, "]");

	if (is_bracketed)
		host = (struct bytes){ host.data + 1, host.size - 2 };
	if (!host.size || text_equals(host, "localhost"))
		host = bytes_of("127.0.0.1");
	AUTO_FREE char *name = xasprintf("%.*s", BYTES(host));
	struct addrinfo hints = { AI_NUMERICHOST | AI_NUMERICSERV,
				  is_bracketed ? AF_INET6 : AF_INET, SOCK_STREAM };

	if (is_known(number) && number <= UINT16_MAX && !getaddrinfo(name, port, &hints, result))
		return NULL;
	return error_advise(
		error_create(ERROR_USAGE, "--listen takes PORT or ADDR:PORT, not \"%s\"", address),
		"Give a number, as in 9477 for loopback, 0.0.0.0:9477 or [::1]:9477.");
}

struct error *server_check_address(const char *address)
{
	struct addrinfo *found = NULL;
	struct error *error = resolve(address, &found);

	if (found)
		freeaddrinfo(found);
	return error;
}

static struct error *open_listener(const char *address, int *fd)
{
	struct addrinfo *found = NULL;
	struct error *error = resolve(address, &found);

	if (!found)
		return error;
	*fd = socket(found->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	if (*fd < 0 || setsockopt(*fd, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int)) ||
	    bind(*fd, found->ai_addr, found->ai_addrlen) || listen(*fd, SOMAXCONN))
		error = error_from_errno(errno, "cannot listen on %s", address);
	freeaddrinfo(found);
	return error;
}

struct error *server_create(const char *address, struct server_pages pages, struct server **result)
{
	AUTO_CLOSE int fd = -1;
	struct error *error = open_listener(address, &fd);

	if (error)
		return error;
	struct server *server = xcalloc(1, sizeof(*server));

	server->pages = pages;
	/* Twice as many, because those that make way take a turn of the loop to go. */
	server->daemon = MHD_start_daemon(MHD_USE_EPOLL, 0, NULL, NULL, answer, server,
					  MHD_OPTION_LISTEN_SOCKET, fd, MHD_OPTION_CONNECTION_LIMIT,
					  2U * MOST_CLIENTS, MHD_OPTION_CONNECTION_TIMEOUT,
					  (unsigned int)IDLE_SECONDS, MHD_OPTION_NOTIFY_CONNECTION,
					  note_client, server, MHD_OPTION_END);
	if (!server->daemon) {
		free(server);
		return error_create(ERROR_SYSTEM, "cannot start the HTTP server on %s", address);
	}
	fd = -1;
	*result = server;
	return NULL;
}

void server_destroy(struct server *server)
{
	if (!server)
		return;
	MHD_stop_daemon(server->daemon);
	vector_deinit(&server->clients);
	free(server);
}

char *server_address(const struct server *server)
{
	int fd = MHD_get_daemon_info(server->daemon, MHD_DAEMON_INFO_LISTEN_FD)->listen_fd;
	struct sockaddr_storage address = { 0 };
	socklen_t size = sizeof(address);
	char host[NI_MAXHOST] = "", port[NI_MAXSERV] = "";

	getsockname(fd, (struct sockaddr *)&address, &size);
	getnameinfo((struct sockaddr *)&address, size, host, sizeof(host), port, sizeof(port),
		    NI_NUMERICHOST | NI_NUMERICSERV);
	return xasprintf(address.ss_family == AF_INET6 ? "[%s]:%s" : "%s:%s", host, port);
}

int server_fd(const struct server *server)
{
	return MHD_get_daemon_info(server->daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd;
}

int64_t server_timeout_ns(const struct server *server)
{
	MHD_UNSIGNED_LONG_LONG milliseconds;

	if (MHD_get_timeout(server->daemon, &milliseconds) != MHD_YES)
		return INT64_MAX;
	return scale64((int64_t)milliseconds, MILLISECOND, 1);
}

void server_run(struct server *server)
{
	MHD_run(server->daemon);
}
