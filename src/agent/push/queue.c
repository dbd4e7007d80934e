#include "agent/push/queue.h"

#include <errno.h>
#include <pthread.h>
#include <sys/eventfd.h>

#include "base/containers/buffer.h"
#include "base/units.h"

#define MOST_WAITING 64
#define MOST_WAITING_BYTES (16 * MIB)
#define MOST_ATTEMPTS 10
/* Pyroscope refuses what is an hour old. */
#define LONGEST_WAIT (50 * (60 * SECOND))

struct request {
	struct buffer body;
	int64_t added_ns;
};

struct push_queue {
	struct push_client *client;
	pthread_t thread;
	bool has_thread;
	int status_fd;

	pthread_mutex_t lock; /* for all that follows */
	pthread_cond_t has_work;
	bool must_end;
	struct request requests[MOST_WAITING]; /* the oldest first */
	size_t count;
	size_t bytes;
	struct push_status status;
};

static struct request take_oldest(struct push_queue *queue)
{
	struct request request = queue->requests[0];

	memmove(queue->requests, queue->requests + 1, --queue->count * sizeof(request));
	queue->bytes -= request.body.size;
	return request;
}

static void drop_oldest(struct push_queue *queue)
{
	struct request request = take_oldest(queue);

	buffer_deinit(&request.body);
	queue->status.waiting--;
	queue->status.dropped++;
}

static void note_failure(void *context, const struct error *failure)
{
	struct push_queue *queue = context;
	struct error *copy = error_create(failure->code, "%s", failure->message);

	pthread_mutex_lock(&queue->lock);
	error_destroy(queue->status.failure);
	queue->status.failure = failure->remedy ? error_advise(copy, "%s", failure->remedy) : copy;
	queue->status.failures++;
	queue->status.is_working = false;
	pthread_mutex_unlock(&queue->lock);
	eventfd_write(queue->status_fd, 1);
}

/* The lock is held before and after, but not meanwhile. */
static void send_oldest(struct push_queue *queue)
{
	struct request request = take_oldest(queue);

	pthread_mutex_unlock(&queue->lock);
	struct error *error =
		push_client_send(queue->client, buffer_bytes(&request.body),
				 (struct push_retry_policy){ MOST_ATTEMPTS, note_failure, queue });

	if (error)
		note_failure(queue, error);
	buffer_deinit(&request.body);
	pthread_mutex_lock(&queue->lock);
	queue->status.is_working = !error;
	queue->status.accepted += !error;
	queue->status.dropped += error != NULL;
	queue->status.waiting--;
	error_destroy(error);
}

static void *serve(void *context)
{
	struct push_queue *queue = context;

	pthread_mutex_lock(&queue->lock);
	while (!queue->must_end) {
		if (!queue->count) {
			pthread_cond_wait(&queue->has_work, &queue->lock);
			continue;
		}
		if (clock_ns(CLOCK_BOOTTIME) - queue->requests[0].added_ns > LONGEST_WAIT)
			drop_oldest(queue);
		else
			send_oldest(queue);
		eventfd_write(queue->status_fd, 1);
	}
	pthread_mutex_unlock(&queue->lock);
	return NULL;
}

struct error *push_queue_create(struct push_client *client, struct push_queue **result)
{
	struct push_queue *queue = xcalloc(1, sizeof(*queue));

	queue->client = client;
	pthread_mutex_init(&queue->lock, NULL);
	pthread_cond_init(&queue->has_work, NULL);
	queue->status_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	int errnum =
		queue->status_fd < 0 ? errno : pthread_create(&queue->thread, NULL, serve, queue);

	queue->has_thread = !errnum;
	if (errnum) {
		push_queue_destroy(queue);
		return error_from_errno(errnum, "cannot start the thread that pushes");
	}
	*result = queue;
	return NULL;
}

void push_queue_destroy(struct push_queue *queue)
{
	if (!queue)
		return;
	pthread_mutex_lock(&queue->lock);
	queue->must_end = true;
	pthread_cond_signal(&queue->has_work);
	pthread_mutex_unlock(&queue->lock);
	push_client_cancel(queue->client);
	if (queue->has_thread)
		pthread_join(queue->thread, NULL);
	while (queue->count)
		drop_oldest(queue);
	push_client_destroy(queue->client);
	error_destroy(queue->status.failure);
	close_at(&queue->status_fd);
	pthread_mutex_destroy(&queue->lock);
	pthread_cond_destroy(&queue->has_work);
	free(queue);
}

void push_queue_add(struct push_queue *queue, struct bytes body)
{
	struct request request = { .added_ns = clock_ns(CLOCK_BOOTTIME) };

	buffer_append(&request.body, body.data, body.size);
	pthread_mutex_lock(&queue->lock);
	while (queue->count == MOST_WAITING ||
	       (queue->count && queue->bytes + body.size > MOST_WAITING_BYTES))
		drop_oldest(queue);
	queue->requests[queue->count++] = request;
	queue->bytes += body.size;
	queue->status.waiting++;
	pthread_cond_signal(&queue->has_work);
	pthread_mutex_unlock(&queue->lock);
}

int push_queue_fd(const struct push_queue *queue)
{
	return queue->status_fd;
}

struct push_status push_queue_status(struct push_queue *queue)
{
	eventfd_read(queue->status_fd, &(eventfd_t){ 0 });
	pthread_mutex_lock(&queue->lock);
	struct push_status status = queue->status;

	queue->status.failure = NULL;
	pthread_mutex_unlock(&queue->lock);
	return status;
}
