#include "capture/sources/probe/ring.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/shm.h>

#include "base/containers/buffer.h"
#include "base/containers/vector.h"
#include "base/system/seccomp.h"
#include "base/units.h"

/* In drains, not in time, so that it does not run out while job and recorder are stopped. */
#define MOST_HOLE_AGE 40
#define DISCARD_STEP ((uint64_t)(128 * KIB))

/* Positions that were claimed but hold no finished frame. */
struct hole {
	uint64_t start;
	uint64_t end;
	int age;
};

struct ring {
	struct wire_ring *shared;
	int id;
	uint64_t size;
	uint64_t salt;
	struct wire_notice notice;
	uint64_t scanned_until;
	uint64_t discarded_until;
	VECTOR(struct hole) holes; /* in order */
	struct buffer message;
	int64_t lost;

	ring_handler *handler;
	void *context;
};

struct error *ring_create(uint64_t size, struct ring **result)
{
	if (seccomp_is_fatal(SYS_shmget) || seccomp_is_fatal(SYS_shmat) ||
	    seccomp_is_fatal(SYS_shmctl))
		return error_from_errno(EPERM, "cannot create shared memory");
	int id = shmget(IPC_PRIVATE, sizeof(struct wire_ring) + size,
			IPC_CREAT | SHM_NORESERVE | 0600);
	void *shared = id < 0 ? MAP_FAILED : shmat(id, NULL, 0);
	int cause = errno;

	if (id >= 0)
		shmctl(id, IPC_RMID, NULL);
	if (shared == MAP_FAILED)
		return error_from_errno(cause, "cannot create shared memory");
	struct ring *ring = xcalloc(1, sizeof(*ring));

	ring->id = id;
	ring->size = size;
	ring->shared = shared;
	/* No secret: it only has to keep zeros and text from looking like a stamp. */
	ring->salt = (uint64_t)clock_ns(CLOCK_REALTIME) * UINT64_C(0x9e3779b97f4a7c15) | 1;
	ring->shared->salt = ring->salt;
	ring_post(ring, (struct wire_notice){ WIRE_NO_RING });
	ring->shared->magic = WIRE_RING_MAGIC;
	*result = ring;
	return NULL;
}

void ring_destroy(struct ring *ring)
{
	if (!ring)
		return;
	atomic_store(&ring->shared->closed, 1);
	/* A daemon that the job left behind stays attached, and would keep every page. */
	madvise(ring->shared->data, ring->size, MADV_REMOVE);
	shmdt(ring->shared);
	vector_deinit(&ring->holes);
	buffer_deinit(&ring->message);
	free(ring);
}

int ring_id(const struct ring *ring)
{
	return ring ? ring->id : WIRE_NO_RING;
}

void ring_post(struct ring *ring, struct wire_notice notice)
{
	ring->shared->notice = ring->notice = notice;
}

void ring_give_to(struct ring *ring, uid_t uid)
{
	struct shmid_ds segment;

	/* If it fails, senders use the socket. */
	if (shmctl(ring->id, IPC_STAT, &segment))
		return;
	segment.shm_perm.uid = uid;
	shmctl(ring->id, IPC_SET, &segment);
}

static uint32_t put(struct ring *ring, uint64_t position, struct bytes bytes, uint32_t checksum)
{
	for (size_t i = 0; i < bytes.size; i++) {
		ring->shared->data[(position + i) & (ring->size - 1)] =
			(unsigned char)bytes.data[i];
		checksum = wire_checksum_add(checksum, (unsigned char)bytes.data[i]);
	}
	return checksum;
}

/* As the only sender, it can claim the frame last, and so never leaves a hole. */
void ring_send(struct ring *ring, struct bytes head, struct bytes text)
{
	struct wire_ring *shared = ring->shared;
	uint64_t position = atomic_load(&shared->head);
	uint64_t end = position + wire_frame_span(head.size + text.size);
	struct wire_frame *frame = wire_frame_at(shared, ring->size, position);

	if (end > atomic_load(&shared->tail) + ring->size) {
		atomic_fetch_add(&shared->lost, 1);
		return;
	}
	uint32_t checksum = put(ring, position + sizeof(*frame), head, WIRE_CHECKSUM_START);

	frame->checksum = put(ring, position + sizeof(*frame) + head.size, text, checksum);
	frame->size = (uint32_t)(head.size + text.size);
	atomic_store(&frame->stamp, position ^ ring->salt);
	atomic_store(&shared->head, end);
}

/* Messages hold secrets, and every process of the job can read the ring. */
static void wipe(struct ring *ring, uint64_t start, uint64_t end)
{
	for (uint64_t at = start; at < end; at += WIRE_FRAME_ALIGNMENT)
		memset(&ring->shared->data[at & (ring->size - 1)], 0, WIRE_FRAME_ALIGNMENT);
}

/* Delivers the frame at `position`, and returns its span; 0 if no finished frame starts there. */
static uint64_t take_frame(struct ring *ring, uint64_t position, uint64_t end)
{
	struct wire_frame *frame = wire_frame_at(ring->shared, ring->size, position);

	if (atomic_load_explicit(&frame->stamp, memory_order_acquire) != (position ^ ring->salt))
		return 0;
	uint32_t size = __atomic_load_n(&frame->size, __ATOMIC_RELAXED);
	uint32_t checksum = WIRE_CHECKSUM_START;

	if (wire_frame_span(size) > end - position)
		return 0;
	char *message = buffer_reserve(&ring->message, size);

	for (uint32_t i = 0; i < size; i++) {
		message[i] = (char)ring->shared
				     ->data[(position + sizeof(*frame) + i) & (ring->size - 1)];
		checksum = wire_checksum_add(checksum, (unsigned char)message[i]);
	}
	bool is_intact = checksum == frame->checksum;

	wipe(ring, position, position + wire_frame_span(size));
	if (is_intact)
		ring->handler(ring->context, message, size);
	else
		ring->lost++;
	return wire_frame_span(size);
}

/* Delivers the finished frames in `range`, and appends what lies between them to the holes. */
static void scan(struct ring *ring, struct hole range)
{
	bool is_in_hole = false;

	for (uint64_t at = range.start; at < range.end;) {
		uint64_t span = take_frame(ring, at, range.end);

		if (!span && !is_in_hole)
			vector_push(&ring->holes,
				    (struct hole){ .start = at, .age = range.age + 1 });
		is_in_hole = !span;
		at += span ?: WIRE_FRAME_ALIGNMENT;
		if (is_in_hole)
			ring->holes.items[ring->holes.count - 1].end = at;
	}
}

static void give_up_old_holes(struct ring *ring, int patience)
{
	size_t kept = 0;

	vector_for_each(hole, &ring->holes) {
		if (hole->age <= patience) {
			ring->holes.items[kept++] = *hole;
			continue;
		}
		wipe(ring, hole->start, hole->end);
		ring->lost++;
	}
	ring->holes.count = kept;
}

static int64_t as_count(uint64_t from_job)
{
	return from_job > INT32_MAX ? 1 : (int64_t)from_job;
}

/* A stray write here would silence the senders, and nothing else would show it. */
static void repair_header(struct ring *ring)
{
	struct wire_ring *shared = ring->shared;

	if (atomic_load(&shared->lost))
		ring->lost += as_count(atomic_exchange(&shared->lost, 0));
	if (shared->magic == WIRE_RING_MAGIC && shared->salt == ring->salt &&
	    !atomic_load(&shared->closed))
		return;
	shared->magic = WIRE_RING_MAGIC;
	shared->salt = ring->salt;
	shared->notice = ring->notice;
	atomic_store(&shared->closed, 0);
	ring->lost++;
}

void ring_drain(struct ring *ring, bool is_last, ring_handler *handler, void *context)
{
	uint64_t head = atomic_load(&ring->shared->head);
	__typeof__(ring->holes) earlier = ring->holes;
	/* No sender goes past the room that we gave, so one lap bounds our work and our holes. */
	uint64_t room = ring->discarded_until + ring->size - ring->scanned_until;

	repair_header(ring);
	ring->handler = handler;
	ring->context = context;
	ring->holes = (__typeof__(ring->holes)){ 0 };
	vector_for_each(hole, &earlier)
		scan(ring, *hole);
	vector_deinit(&earlier);

	if (head - ring->scanned_until <= room && head % WIRE_FRAME_ALIGNMENT == 0) {
		scan(ring, (struct hole){ .start = ring->scanned_until, .end = head });
		ring->scanned_until = head;
	} else { /* a stray write in the job */
		atomic_store(&ring->shared->head, ring->scanned_until);
		ring->lost++;
	}
	give_up_old_holes(ring, is_last ? 0 : MOST_HOLE_AGE);

	uint64_t tail = ring->holes.count ? ring->holes.items[0].start : ring->scanned_until;

	/* Free the pages behind us, which would count towards the RSS of us and of senders. */
	for (; ring->discarded_until + DISCARD_STEP <= tail; ring->discarded_until += DISCARD_STEP)
		madvise(wire_frame_at(ring->shared, ring->size, ring->discarded_until),
			DISCARD_STEP, MADV_REMOVE);
	atomic_store(&ring->shared->tail, ring->discarded_until);
}

int64_t ring_lost(const struct ring *ring)
{
	return ring ? ring->lost + as_count(atomic_load(&ring->shared->lost)) : 0;
}
