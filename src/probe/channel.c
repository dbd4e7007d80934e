/* The sending side of the channel that wire.h describes. */
#include <errno.h>
#include <sys/mman.h>
#include <sys/shm.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "probe/probe.h"

struct recorder {
	struct wire_ring *ring; /* NULL: use the socket */
	uint64_t pid_namespace;
	uid_t uid;
	pid_t pid;
	pid_t lost_by; /* so that a forked child does not report its parent's losses again */
	uint32_t lost;
	bool is_gone;
};

static struct recorder recorders[WIRE_MAX_RECORDERS];
static int recorder_count;
static bool muted;

/* Once a recorder has ended, anyone could take its names and would then read every argv. */
static bool is_trusted(const struct recorder *recorder, uid_t uid)
{
	return uid == recorder->uid || uid == (uid_t)sys(geteuid);
}

static struct wire_ring *attach_ring(const struct recorder *recorder, int64_t id, uint64_t size)
{
	struct shmid_ds segment = { 0 };

	/* The creator's pid is given as we see it, so it matches only in its own pid namespace. */
	if (id == WIRE_NO_RING || sys(shmctl, id, IPC_STAT, &segment) ||
	    segment.shm_cpid != recorder->pid ||
	    segment.shm_segsz != sizeof(struct wire_ring) + size ||
	    !is_trusted(recorder, segment.shm_perm.cuid))
		return NULL;
	long address = sys(shmat, id);
	struct wire_ring *ring = (struct wire_ring *)address;

	if (address < 0)
		return NULL;
	/* It holds every argv of the job, unmasked, which no core file should. */
	if (!sys(madvise, ring, sizeof(*ring) + size, MADV_DONTDUMP) &&
	    ring->magic == WIRE_RING_MAGIC)
		return ring;
	sys(shmdt, ring);
	return NULL;
}

void channel_open(const char *addresses)
{
	while (addresses && recorder_count < WIRE_MAX_RECORDERS) {
		if (string_take_number(&addresses) == WIRE_VERSION) {
			struct recorder *recorder = &recorders[recorder_count++];

			recorder->uid = (uid_t)string_take_number(&addresses);
			recorder->pid = (pid_t)string_take_number(&addresses);
			recorder->pid_namespace = (uint64_t)string_take_number(&addresses);
			recorder->ring = attach_ring(recorder, string_take_number(&addresses),
						     WIRE_RING_SIZE);
		}
		addresses = string_find(addresses, string_length(addresses), ",");
		addresses = addresses ? addresses + 1 : NULL;
	}
}

bool channel_is_open(void)
{
	for (int i = 0; i < recorder_count && !muted; i++)
		if (!recorders[i].is_gone)
			return true;
	return false;
}

void channel_detach_rings(void)
{
	for (int i = 0; i < recorder_count; i++) {
		struct wire_ring *ring =
			__atomic_exchange_n(&recorders[i].ring, NULL, __ATOMIC_SEQ_CST);

		if (ring)
			sys(shmdt, ring);
	}
}

void channel_set_muted(bool is_muted)
{
	muted = is_muted;
}

bool channel_is_muted(void)
{
	return muted;
}

/*
 * Only a new process can be in a new time namespace. A fork reads the epoch each time, since three
 * system calls cost less than the page that it would have to copy in order to keep it.
 */
static int64_t clock_epoch_of(pid_t pid)
{
	static pid_t measured_in;
	static int64_t epoch_ns;

	if (!measured_in) {
		epoch_ns = measure_clock_epoch();
		measured_in = pid;
	}
	return pid == measured_in ? epoch_ns : measure_clock_epoch();
}

void message_init(struct wire_message *message, enum wire_kind kind)
{
	message->version = WIRE_VERSION;
	message->kind = kind;
	message->pid = (int32_t)sys(getpid);
	message->tid = is_single_threaded() ? message->pid : (int32_t)sys(gettid);
	message->ppid = (int32_t)sys(getppid);
	message->clock_epoch_ns = clock_epoch_of(message->pid);
	/* This clock costs time in proportion to the number of threads, so only one reads it. */
	message->cpu_ns = message->tid == message->pid ? measure_cpu() : -1;
	for (int i = 0; i < WIRE_VALUES; i++)
		message->values[i] = -1;
	if (kind != WIRE_EXIT && !is_single_threaded())
		message->thread_cpu_ns = measure_clock(CLOCK_THREAD_CPUTIME_ID);
	/* Last, because reading a CPU clock may end our turn on the CPU. */
	message->time_ns = measure_time();
	/* We were forked into another pid namespace, and only the socket translates pids. */
	for (int i = 0; !message->ppid && i < recorder_count; i++)
		recorders[i].ring = NULL;
}

struct outgoing {
	struct wire_message *message;
	const char *first;
	size_t first_size;
	char *const *rest;
};

/* Writes into a circular array, and stops at `end` even if a string has grown meanwhile. */
struct ring_writer {
	unsigned char *data;
	uint64_t mask;
	uint64_t position;
	uint64_t end;
	uint32_t checksum;
};

static void ring_write(struct ring_writer *ring_writer, const void *bytes, size_t size)
{
	struct ring_writer local = *ring_writer;

	for (const unsigned char *in = bytes; size && local.position < local.end; size--, in++) {
		local.data[local.position++ & local.mask] = *in;
		local.checksum = wire_checksum_add(local.checksum, *in);
	}
	*ring_writer = local;
}

static uint64_t outgoing_size(const struct outgoing *outgoing)
{
	uint64_t size = sizeof(*outgoing->message) + outgoing->first_size;

	for (char *const *string = outgoing->rest; string && *string; string++)
		size += string_length(*string) + 1;
	return size;
}

/* Returns the checksum of what it wrote. */
static uint32_t outgoing_write(const struct outgoing *outgoing, void *data, uint64_t mask,
			       uint64_t position)
{
	struct ring_writer ring_writer = { data, mask, position, position + outgoing->message->size,
					   WIRE_CHECKSUM_START };

	ring_write(&ring_writer, outgoing->message, sizeof(*outgoing->message));
	ring_write(&ring_writer, outgoing->first, outgoing->first_size);
	for (char *const *string = outgoing->rest; string && *string; string++)
		ring_write(&ring_writer, *string, string_length(*string) + 1);
	return ring_writer.checksum;
}

/* An argv that cannot be carried whole is left out, and the recorder counts it as missed. */
static void outgoing_fit(struct outgoing *outgoing, uint64_t limit)
{
	uint64_t size = outgoing_size(outgoing);

	if (size > limit) {
		outgoing->rest = NULL;
		size = outgoing_size(outgoing);
	}
	outgoing->message->size = (uint32_t)size;
}

static bool send_by_ring(struct wire_ring *ring, uint64_t size, const struct outgoing *outgoing)
{
	/* A flood of waits, files or tests must not crowd out the starts and ends of processes. */
	enum wire_kind kind = outgoing->message->kind;
	bool may_flood = kind == WIRE_WAIT || kind == WIRE_CALLS || kind == WIRE_FILE ||
			 kind == WIRE_SNAPSHOTS || kind == WIRE_TEST;
	uint64_t room = may_flood ? size / 2 : size;
	uint64_t position = atomic_load(&ring->head);
	uint64_t span = wire_frame_span(outgoing->message->size);

	do {
		if (position + span > atomic_load(&ring->tail) + room)
			return false;
	} while (!atomic_compare_exchange_weak(&ring->head, &position, position + span));

	struct wire_frame *frame = wire_frame_at(ring, size, position);

	frame->size = outgoing->message->size;
	frame->checksum = outgoing_write(outgoing, ring->data, size - 1, position + sizeof(*frame));
	atomic_store_explicit(&frame->stamp, position ^ ring->salt, memory_order_release);
	return true;
}

static bool connect_to(struct recorder *recorder, long fd)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	char *end = string_put(address.sun_path + 1, WIRE_SOCKET_PREFIX);
	struct ucred peer = { .uid = (uid_t)-1 };
	socklen_t peer_size = sizeof(peer);

	end = string_put(string_put_number(end, recorder->pid_namespace), "/");
	end = string_put_number(end, (uint64_t)recorder->pid);
	long result = sys(connect, fd, &address, end - (char *)&address);

	if (!result)
		sys(getsockopt, fd, SOL_SOCKET, SO_PEERCRED, &peer, &peer_size);
	/* Its pid reads as 0 from inside another pid namespace. */
	bool is_genuine =
		is_trusted(recorder, peer.uid) && (!peer.pid || peer.pid == recorder->pid);

	recorder->is_gone = result ? result != -EAGAIN : !is_genuine;
	return !result && !recorder->is_gone;
}

/* In one call, so that the message arrives whole or not at all. */
static bool send_whole(long fd, const struct outgoing *outgoing)
{
	long size = outgoing->message->size;
	long memory = sys(mmap, 0, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1);

	if (memory < 0)
		return false;
	outgoing_write(outgoing, (void *)memory, UINT64_MAX, 0);
	long sent = sys(sendto, fd, memory, size, MSG_NOSIGNAL);

	sys(munmap, memory, size);
	return sent == size;
}

/* A connection for each message: a descriptor that we kept would be the job's to trip over. */
static bool send_by_socket(struct recorder *recorder, struct outgoing outgoing)
{
	struct wire_message *message = outgoing.message;
	long fd = sys(socket, AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC);

	message->lost_before = recorder->lost_by == message->pid ? recorder->lost : 0;
	outgoing_fit(&outgoing, WIRE_SOCKET_MESSAGE_LIMIT);
	bool sent = fd >= 0 && connect_to(recorder, fd) && send_whole(fd, &outgoing);

	if (fd >= 0)
		sys(close, fd);
	recorder->lost = sent ? 0 : message->lost_before + 1;
	recorder->lost_by = message->pid;
	return sent || recorder->is_gone;
}

/* Even for a moment, the overflow ring could take the room that another thread needs. */
static bool has_address_space_to_spare(void)
{
	struct rlimit limit = { 0 };

	return is_single_threaded() ||
	       (!sys(prlimit64, 0, RLIMIT_AS, NULL, &limit) && limit.rlim_cur == RLIM_INFINITY);
}

static bool send_by_rings(struct recorder *recorder, struct wire_ring *ring,
			  struct outgoing outgoing)
{
	outgoing.message->lost_before = 0;
	outgoing_fit(&outgoing, WIRE_OVERFLOW_SIZE / 2);
	if (send_by_ring(ring, WIRE_RING_SIZE, &outgoing))
		return true;
	struct wire_ring *overflow =
		has_address_space_to_spare()
			? attach_ring(recorder, ring->notice.overflow_id, WIRE_OVERFLOW_SIZE)
			: NULL;

	if (!overflow)
		return send_by_socket(recorder, outgoing);
	bool is_sent = send_by_ring(overflow, WIRE_OVERFLOW_SIZE, &outgoing);

	sys(shmdt, overflow);
	if (!is_sent)
		atomic_fetch_add(&ring->lost, 1);
	return is_sent;
}

static bool send_to_all(struct outgoing outgoing)
{
	bool is_sent = true;

	for (struct recorder *to = recorders; to < recorders + recorder_count; to++) {
		struct wire_ring *ring = to->ring;

		if (ring && atomic_load_explicit(&ring->closed, memory_order_relaxed))
			to->is_gone = true;
		if (!to->is_gone)
			is_sent &= ring ? send_by_rings(to, ring, outgoing)
					: send_by_socket(to, outgoing);
	}
	return is_sent;
}

bool message_send(struct wire_message *message, const char *first, char *const *rest)
{
	return send_to_all(
		(struct outgoing){ message, first, first ? string_length(first) + 1 : 0, rest });
}

bool message_send_bytes(struct wire_message *message, const char *text, size_t size)
{
	return send_to_all((struct outgoing){ message, text, size });
}

bool channel_is_congested(void)
{
	for (struct recorder *to = recorders; to < recorders + recorder_count; to++) {
		struct wire_ring *ring = to->ring;

		if (!to->is_gone && (!ring || ring->head - ring->tail > WIRE_RING_SIZE * 3 / 8))
			return true;
	}
	return false;
}

void channel_put_mark(pid_t pid)
{
	for (struct recorder *to = recorders; to < recorders + recorder_count; to++)
		if (to->ring)
			atomic_store(&to->ring->marks[pid % WIRE_MARKS], pid);
}

bool channel_take_mark(pid_t pid)
{
	bool is_marked = true;

	for (struct recorder *to = recorders; to < recorders + recorder_count; to++) {
		int32_t mark = pid;

		is_marked &= to->ring && atomic_compare_exchange_strong(
						 &to->ring->marks[pid % WIRE_MARKS], &mark, 0);
	}
	return is_marked;
}

pid_t channel_group_led_by(pid_t leader)
{
	for (struct recorder *to = recorders; to < recorders + recorder_count; to++)
		if (to->ring && to->ring->notice.would_be_leader == leader)
			return to->ring->notice.group;
	return 0;
}

bool channel_has_borrowed_memory(void)
{
	for (struct recorder *to = recorders; to < recorders + recorder_count; to++)
		if (to->ring && !to->is_gone && to->ring->notice.is_memory_borrowed)
			return true;
	return false;
}

bool channel_has_only_rings(void)
{
	for (struct recorder *to = recorders; to < recorders + recorder_count; to++)
		if (!to->is_gone && !to->ring)
			return false;
	return true;
}

int64_t channel_changes_since(void)
{
	uint32_t since_s = UINT32_MAX;

	for (struct recorder *to = recorders; to < recorders + recorder_count; to++) {
		struct wire_ring *ring = to->ring;

		if (ring && ring->notice.changes_since_s < since_s)
			since_s = ring->notice.changes_since_s;
	}
	return since_s;
}

void channel_note_change(int64_t unix_s)
{
	for (struct recorder *to = recorders; to < recorders + recorder_count; to++) {
		struct wire_ring *ring = to->ring;

		if (ring && unix_s >= 0 && unix_s < ring->notice.changes_since_s)
			ring->notice.changes_since_s = (uint32_t)unix_s;
	}
}

bool channel_has_links(void)
{
	for (struct recorder *to = recorders; to < recorders + recorder_count; to++) {
		struct wire_ring *ring = to->ring;

		if (ring && ring->has_links)
			return true;
	}
	return false;
}

void channel_note_link(void)
{
	for (struct recorder *to = recorders; to < recorders + recorder_count; to++) {
		struct wire_ring *ring = to->ring;

		if (ring)
			ring->has_links = true;
	}
}

bool channel_forbids_statx(void)
{
	for (struct recorder *to = recorders; to < recorders + recorder_count; to++) {
		struct wire_ring *ring = to->ring;

		if (ring && ring->notice.is_statx_fatal)
			return true;
	}
	return false;
}

/* That of an inner job may be a file of the outer one. */
bool channel_is_log(int64_t device, int64_t inode)
{
	uint32_t hash = wire_file_hash(device, inode);

	for (struct recorder *to = recorders; to < recorders + recorder_count; to++) {
		struct wire_ring *ring = to->ring;

		if (ring && ring->notice.logs[0] != hash && ring->notice.logs[1] != hash)
			return false;
	}
	return true;
}
