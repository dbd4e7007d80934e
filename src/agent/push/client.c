#include "agent/push/client.h"

#include <curl/curl.h>
#include <errno.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <yajl/yajl_tree.h>

#include "agent/push/headers.h"
#include "base/bytes.h"
#include "base/units.h"

#define PYROSCOPE_PATH "/push.v1.PusherService/Push"
#define OTLP_PATH "/v1/traces"

#define FIRST_PAUSE (500 * MILLISECOND)
#define LONGEST_PAUSE (60 * SECOND)
#define LONGEST_ASKED_PAUSE (300 * SECOND)
#define LARGEST_REPLY (4 * MIB)
#define LONGEST_QUOTE 200

struct push_client {
	const struct push_target *target;
	CURLU *url;
	char *shown_url; /* without its query, which may hold a token */
	CURLM *multi;
	CURL *easy;
	int cancel_fd;
	unsigned short seed[3];
};

struct attempt {
	struct buffer headers;
	struct buffer reply;
	struct error *failure;
	bool may_retry;
	int64_t asked_pause_ns;
};

/* NULL if the URL has none. */
static char *part_of(CURLU *url, CURLUPart which)
{
	char *part = NULL;
	char *copy = curl_url_get(url, which, &part, 0) ? NULL : xstrdup(part);

	curl_free(part);
	return copy;
}

/* Pyroscope may be under a proxy's prefix. A collector's path, if any, is taken as given. */
static void complete_path(struct push_client *client)
{
	AUTO_FREE char *given = part_of(client->url, CURLUPART_PATH);
	struct bytes path = bytes_of(given ?: "");
	bool is_otlp = client->target->protocol == PUSH_OTLP;

	while (text_ends_with(path, "/"))
		path.size--;
	if (is_otlp ? path.size : text_ends_with(path, PYROSCOPE_PATH))
		return;
	AUTO_FREE char *whole =
		xasprintf("%.*s%s", BYTES(path), is_otlp ? OTLP_PATH : PYROSCOPE_PATH);

	curl_url_set(client->url, CURLUPART_PATH, whole, 0);
}

/* A URL that is wrong is not repeated, since it may hold a password. */
static struct error *parse_url(struct push_client *client)
{
	bool is_url = !curl_url_set(client->url, CURLUPART_URL, client->target->url, 0);
	AUTO_FREE char *scheme = part_of(client->url, CURLUPART_SCHEME);
	AUTO_FREE char *user = part_of(client->url, CURLUPART_USER);

	if (!is_url || !scheme || !text_is_one_of(bytes_of(scheme), "http https"))
		return error_advise(error_create(ERROR_USAGE, "--push takes an http or https URL"),
				    "Write it as in http://localhost:%d.",
				    client->target->protocol == PUSH_OTLP ? 4318 : 4040);
	if (user)
		return error_advise(
			error_create(ERROR_USAGE, "--push takes no credentials in its URL, where "
						  "`ps` would show them"),
			"Put an Authorization header in a file, and name it with --push-headers.");
	complete_path(client);
	client->shown_url = part_of(client->url, CURLUPART_URL) ?: xstrdup("the server");
	client->shown_url[strcspn(client->shown_url, "?#")] = '\0';
	return NULL;
}

static size_t keep_reply(char *data, size_t one, size_t size, void *context)
{
	struct buffer *reply = context;

	if (reply->size + size > LARGEST_REPLY)
		return 0;
	buffer_append(reply, data, size);
	return size;
}

/* It follows no redirect, which would take the credentials elsewhere. */
static void configure(const struct push_client *client)
{
	const struct push_target *target = client->target;
	CURL *easy = client->easy;

	curl_easy_setopt(easy, CURLOPT_CURLU, client->url);
	curl_easy_setopt(easy, CURLOPT_USERAGENT, "longpole");
	curl_easy_setopt(easy, CURLOPT_NOSIGNAL, 1L);
	curl_easy_setopt(easy, CURLOPT_TIMEOUT_MS,
			 (long)min64(target->timeout_ns / MILLISECOND, INT32_MAX));
	curl_easy_setopt(easy, CURLOPT_WRITEFUNCTION, keep_reply);
#if LIBCURL_VERSION_NUM >= 0x075700
	/* Otherwise giving up waits for a name lookup that hangs. */
	curl_easy_setopt(easy, CURLOPT_QUICK_EXIT, 1L);
#endif
	if (target->ca_path) {
		curl_easy_setopt(easy, CURLOPT_CAINFO, target->ca_path);
		curl_easy_setopt(easy, CURLOPT_CAPATH, NULL);
	}
}

static struct error *check_files(const struct push_target *target)
{
	AUTO(buffer_deinit) struct buffer headers = { 0 };

	if (target->ca_path && access(target->ca_path, R_OK))
		return error_from_errno(errno, "cannot read %s, given to --push-ca",
					target->ca_path);
	return target->headers_path ? push_headers_read(target->headers_path, &headers) : NULL;
}

struct error *push_client_create(const struct push_target *target, struct push_client **result)
{
	if (curl_global_init(CURL_GLOBAL_DEFAULT))
		return error_create(ERROR_SYSTEM, "cannot start libcurl");
	struct push_client *client = xcalloc(1, sizeof(*client));
	int64_t now_ns = clock_ns(CLOCK_MONOTONIC);

	*client = (struct push_client){ target,
					curl_url(),
					NULL,
					curl_multi_init(),
					curl_easy_init(),
					eventfd(0, EFD_CLOEXEC) };
	memcpy(client->seed, &now_ns, sizeof(client->seed));
	struct error *error = client->url && client->multi && client->easy && client->cancel_fd >= 0
				      ? parse_url(client)
				      : error_from_errno(errno, "cannot start libcurl");

	error = error ?: check_files(target);
	if (error) {
		push_client_destroy(client);
		return error;
	}
	configure(client);
	*result = client;
	return NULL;
}

void push_client_destroy(struct push_client *client)
{
	if (!client)
		return;
	curl_easy_cleanup(client->easy);
	curl_multi_cleanup(client->multi);
	curl_url_cleanup(client->url);
	close_at(&client->cancel_fd);
	free(client->shown_url);
	free(client);
}

void push_client_cancel(struct push_client *client)
{
	eventfd_write(client->cancel_fd, 1);
}

/* False if it is cancelled meanwhile. */
static bool pause_for(const struct push_client *client, int64_t pause_ns)
{
	return poll(&(struct pollfd){ client->cancel_fd, POLLIN }, 1,
		    (int)((pause_ns + MILLISECOND - 1) / MILLISECOND)) <= 0;
}

/* As curl_easy_perform(), but that cannot be woken. */
static CURLcode perform(struct push_client *client)
{
	CURLcode code = CURLE_ABORTED_BY_CALLBACK;
	int count = 1;

	curl_multi_add_handle(client->multi, client->easy);
	while (pause_for(client, 0) && !curl_multi_perform(client->multi, &count) && count)
		curl_multi_poll(client->multi,
				&(struct curl_waitfd){ client->cancel_fd, CURL_WAIT_POLLIN }, 1,
				INT32_MAX, NULL);
	const CURLMsg *message = curl_multi_info_read(client->multi, &count);

	if (message && message->msg == CURLMSG_DONE)
		code = message->data.result;
	curl_multi_remove_handle(client->multi, client->easy);
	return code;
}

static void check_transfer(const struct push_client *client, CURLcode code, struct attempt *attempt)
{
	bool is_bad_certificate =
		code == CURLE_PEER_FAILED_VERIFICATION || code == CURLE_SSL_CACERT_BADFILE;

	attempt->failure = error_create(ERROR_SYSTEM, "cannot push to %s: %s", client->shown_url,
					curl_easy_strerror(code));
	attempt->may_retry = !is_bad_certificate && code != CURLE_WRITE_ERROR;
	if (is_bad_certificate)
		attempt->failure = error_advise(
			attempt->failure,
			"If its certificate is from your own authority, name that with --push-ca.");
}

static bool is_transient(enum push_protocol protocol, long status)
{
	if (status == 429 || (status >= 502 && status <= 504))
		return true;
	return protocol == PUSH_PYROSCOPE && (status == 408 || status == 500);
}

static bool is_about_body(enum push_protocol protocol, long status)
{
	return status / 100 == 2 || status == 400 || status == 413 || status == 422 ||
	       (status == 500 && !is_transient(protocol, status));
}

/* A collector may accept a request and yet refuse some of its spans. */
static bool has_rejections(struct buffer *reply)
{
	yajl_val root = yajl_tree_parse(buffer_string(reply), NULL, 0);
	yajl_val count = yajl_tree_get(
		root, (const char *[]){ "partialSuccess", "rejectedSpans", NULL }, yajl_t_any);
	const char *digits = YAJL_IS_NUMBER(count) ? count->u.number.r : YAJL_GET_STRING(count);
	bool has_any = text_to_number(bytes_of(digits ?: "")) > 0;

	yajl_tree_free(root);
	return has_any;
}

static void check_reply(const struct push_client *client, struct attempt *attempt)
{
	enum push_protocol protocol = client->target->protocol;
	curl_off_t pause_seconds = 0;
	long status = 0;

	curl_easy_getinfo(client->easy, CURLINFO_RESPONSE_CODE, &status);
	curl_easy_getinfo(client->easy, CURLINFO_RETRY_AFTER, &pause_seconds);
	bool is_accepted = status / 100 == 2;

	if (is_accepted && (protocol != PUSH_OTLP || !has_rejections(&attempt->reply)))
		return;
	push_headers_mask(buffer_bytes(&attempt->headers), &attempt->reply);
	attempt->failure = error_create(
		is_about_body(protocol, status) ? ERROR_FORMAT : ERROR_SYSTEM,
		"%s %s HTTP %ld%s%.*s", client->shown_url,
		is_accepted ? "rejected some spans, with" : "answered", status,
		attempt->reply.size ? ": " : "", LONGEST_QUOTE, buffer_string(&attempt->reply));
	attempt->asked_pause_ns = scale64(max64(pause_seconds, 0), SECOND, 1);
	attempt->may_retry =
		is_transient(protocol, status) && attempt->asked_pause_ns <= LONGEST_ASKED_PAUSE;
	if (status == 401 || status == 403)
		attempt->failure = error_advise(attempt->failure,
						"Give its credentials with --push-headers FILE.");
}

/* The file is read each time, so that a token can be replaced while we run. */
static void try_once(struct push_client *client, struct bytes body, struct attempt *attempt)
{
	const char *path = client->target->headers_path;

	attempt->failure = path ? push_headers_read(path, &attempt->headers) : NULL;
	attempt->may_retry = true;
	if (attempt->failure)
		return;
	struct curl_slist *headers = curl_slist_append(
		curl_slist_append(NULL, "Content-Type: application/json"), "Expect:");

	for (struct bytes list = buffer_bytes(&attempt->headers), line;
	     text_take_item(&list, &line);)
		headers = curl_slist_append(headers, line.data);
	curl_easy_setopt(client->easy, CURLOPT_HTTPHEADER, headers);
	curl_easy_setopt(client->easy, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)body.size);
	curl_easy_setopt(client->easy, CURLOPT_POSTFIELDS, body.data);
	curl_easy_setopt(client->easy, CURLOPT_WRITEDATA, &attempt->reply);
	CURLcode code = perform(client);

	curl_slist_free_all(headers);
	if (code)
		check_transfer(client, code, attempt);
	else
		check_reply(client, attempt);
}

struct error *push_client_send(struct push_client *client, struct bytes body,
			       struct push_retry_policy policy)
{
	int64_t pause_ns = FIRST_PAUSE;

	for (int number = 1;; number++, pause_ns = min64(2 * pause_ns, LONGEST_PAUSE)) {
		struct attempt attempt = { 0 };

		try_once(client, body, &attempt);
		buffer_deinit(&attempt.headers);
		buffer_deinit(&attempt.reply);
		bool is_cancelled = attempt.failure && !pause_for(client, 0);

		if (!is_cancelled &&
		    (!attempt.failure || !attempt.may_retry || number >= policy.most_attempts))
			return attempt.failure;
		if (!is_cancelled && policy.observe)
			policy.observe(policy.context, attempt.failure);
		error_destroy(attempt.failure);
		/* At random, so that a fleet does not come back all at once. */
		if (!pause_for(client,
			       max64(attempt.asked_pause_ns,
				     pause_ns / 2 + nrand48(client->seed) * 64 % (pause_ns / 2))))
			return error_from_errno(ECANCELED, "cannot push to %s", client->shown_url);
	}
}
