/*
 * What a job says to its recorder: through the real ring or socket, the queue and the tracker into
 * a recording, and on to a report of that. The first byte chooses among the ways.
 */
#include "fuzz.h"

#include <sys/shm.h>

#include "base/bytes.h"
#include "base/cursor.h"
#include "capture/sources/probe/source.h"

enum route {
	ROUTE_RING,
	ROUTE_SCRIBBLED_RING, /* that the job has also written over */
	ROUTE_SOCKET,
	ROUTE_COUNT
};

/* The linker puts this in the place of descendants_check(): made-up pids are not looked up in
 * /proc. */
__typeof__(descendants_check) __wrap_descendants_check; /* NOLINT: the linker names it */

enum ancestry __wrap_descendants_check(const struct descendants *descendants,
				       pid_t pid, /* NOLINT */
				       pid_list *line)
{
	return ANCESTRY_VANISHED;
}

static void send_by_socket(enum protocol protocol, struct bytes stream)
{
	AUTO_CLOSE int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0);
	struct sockaddr_un address;
	socklen_t length = listener_address(protocol, getpid(), &address);

	REQUIRE(!connect(fd, (struct sockaddr *)&address, length));
	REQUIRE(write(fd, stream.data, stream.size) >= 0);
}

static struct wire_message first_message(struct bytes stream)
{
	struct wire_message message = { 0 };

	memcpy(&message, stream.data, (size_t)min64(sizeof(message), (int64_t)stream.size));
	return message;
}

static void send_by_ring(struct ring *ring, struct bytes stream)
{
	while (stream.size) {
		int64_t stated = max64(first_message(stream).size, 1);
		size_t size = (size_t)min64(stated, (int64_t)stream.size);

		ring_send(ring, (struct bytes){ stream.data, size }, bytes_of(""));
		stream = text_after(stream, size);
	}
}

/* The last bytes go over the ring's counters, or among its frames. */
static void scribble(const struct ring *ring, struct bytes stream)
{
	struct wire_ring *shared = shmat(ring_id(ring), NULL, 0);
	struct cursor cursor = cursor_over(text_after(stream, stream.size - 5));
	size_t offset = cursor_le(&cursor, 2);
	uint8_t *area = cursor_le(&cursor, 1) % 2 ? shared->data : (uint8_t *)shared;

	memcpy(area + (area == shared->data ? offset : offset % 48), cursor.at, cursor.left);
	shmdt(shared);
}

static void record(struct sources *sources, const struct descendants *descendants, pid_t root,
		   enum argv_policy policy)
{
	const char *path;
	struct writer *writer = writer_create(scratch_emptied(&path), -1, "the recording");
	struct event start = event_of(EVENT_JOB_START, 0, TRACK_JOB);
	struct tracker tracker;

	tracker_init(&tracker, writer, descendants, sources->masker, policy, 0);
	files_begin(&tracker.files, 100 * SECOND);
	tracker.end_ns = clock_ns(CLOCK_MONOTONIC) + SECOND;
	start.job_start.sources = sources->working = CAPTURE_PROBE;
	tracker_emit(&tracker, &start);
	sources_begin(sources, &tracker);
	tracker_start_root(&tracker, root, (struct bytes){ "job", sizeof("job") }, false);
	sources_tick(sources, true);
	sources_flush(sources, INT64_MAX);
	files_name_outputs(&tracker, true);
	sources_write_losses(sources, true);
	struct event end = tracker_event(&tracker, EVENT_JOB_END, NULL);

	tracker_emit(&tracker, &end);
	REQUIRE(!writer_flush(writer));
	tracker_deinit(&tracker);
	writer_destroy(writer);
	report_on_file(path);
}

static void hear(enum protocol protocol, struct bytes input)
{
	if (input.size < 8)
		return;
	uint8_t way = (uint8_t)input.data[0];
	enum route route = protocol == PROTOCOL_SPANS ? ROUTE_SOCKET : way / 3 % ROUTE_COUNT;
	struct bytes stream = text_after(input, 1);
	struct descendants descendants = { .recorder = getpid() };
	AUTO(sources_deinit) struct sources sources;

	sources_init(&sources, 0, &descendants, NULL);
	struct probe_source *probe = probe_source_create(&sources);

	if (route != ROUTE_SOCKET) {
		REQUIRE(!ring_create(WIRE_RING_SIZE, &probe->ring));
		send_by_ring(probe->ring, stream);
	} else if (protocol == PROTOCOL_WIRE) {
		REQUIRE(!listener_create(protocol, &descendants, sources.epoll_fd,
					 &probe->listener));
	}
	if (route == ROUTE_SCRIBBLED_RING)
		scribble(probe->ring, stream);
	if (route == ROUTE_SOCKET)
		send_by_socket(protocol, stream);
	pid_t root = route == ROUTE_SOCKET ? getpid() : (pid_t)max64(first_message(stream).pid, 1);

	record(&sources, &descendants, root, (enum argv_policy)(way % 3));
}

void fuzz_probe(struct bytes input)
{
	hear(PROTOCOL_WIRE, input);
}

void fuzz_spans(struct bytes input)
{
	hear(PROTOCOL_SPANS, input);
}
