/*
 * Adds up each thread's calls, and decides when to send them. A signal handler may get in at any
 * point. That can upset a count, and nothing else.
 */
#include "probe/calls/calls.h"

/* Waits for the GIL, and floods of short calls, are all alike, so they are sent less often. */
#define FULL_FLOODED_SLOT_NS (20 * MILLISECOND)
/* A slot that is not full is still worth a message with this much. */
#define NOTABLE_NS (2 * MILLISECOND)
#define NOTABLE_COUNT 256
/* Calls that keep coming to nothing betray polling, though they take no time. */
#define POLLING_COUNT 4
#define POLLING_WINDOW_NS (100 * MILLISECOND)
/* After a gap this long, a slot starts afresh. */
#define IDLE_NS (100 * MILLISECOND)
#define POLLING_IDLE_NS (2500 * MILLISECOND)

/* A key is an identity, such as a descriptor, above these fields. */
#define KEY_OUTCOME_SHIFT 6
#define KEY_WRITES_SHIFT 9
#define KEY_OPERAND_SHIFT 10
#define KEY_IDENTITY_SHIFT 14
_Static_assert(CALL_END <= 1 << KEY_OUTCOME_SHIFT && OUTCOME_END <= 8, "they fit in a key");

struct totals {
	int64_t first_ns;
	int64_t total_ns;
	int64_t bytes;
	uint32_t count;
	uint16_t path_hash;
	bool paths_vary;
	bool paths_varied; /* in the totals before these */
};

struct slot {
	uint64_t key; /* 0 if unused */
	int64_t last_ns;
	struct totals unsent;
};

static THREAD_LOCAL struct {
	struct slot slots[WIRE_SLOTS];
	uint64_t files;	    /* descriptors that an open gave, each at its remainder */
	uint16_t described; /* slots whose object the recorder knows */
	bool is_paused;
	pid_t tid;
} thread;

int64_t timing_begin_on(int fd, bool writes)
{
	if (!timing_is_on() || thread.is_paused || !channel_is_open())
		return 0;
	poll_settle(fd, writes);
	return timing_now();
}

int64_t timing_begin(void)
{
	return timing_begin_on(-1, false);
}

void timing_set_paused(bool is_paused)
{
	if (timing_is_on())
		thread.is_paused = is_paused;
}

void timing_forget(void)
{
	if (!timing_is_on())
		return;
	thread = (__typeof__(thread)){ 0 };
	poll_forget();
	allowance_forget();
	files_forget();
}

/* The child of a vfork must not leave its own in its parent's thread. */
pid_t timing_tid(void)
{
	if (!thread.tid && !thread.is_paused)
		thread.tid = (pid_t)sys(gettid);
	return thread.tid;
}

static uint64_t key_bits(uint64_t key, int shift, int next_shift)
{
	return key >> shift & ((1U << (next_shift - shift)) - 1);
}

static enum call_outcome outcome_in(uint64_t key)
{
	return (enum call_outcome)key_bits(key, KEY_OUTCOME_SHIFT, KEY_WRITES_SHIFT);
}

static uint16_t bit_of(const struct slot *slot)
{
	return (uint16_t)(1U << (slot - thread.slots));
}

/* False if the slots came from a parent, through a fork that we did not see. */
static bool begin_message(struct wire_message *message, const struct slot *slot,
			  const struct totals *totals)
{
	message_init(message, WIRE_CALLS);
	if (thread.tid && thread.tid != message->tid) {
		timing_forget();
		return false;
	}
	thread.tid = message->tid;
	message->calls.call = (uint8_t)key_bits(slot->key, 0, KEY_OUTCOME_SHIFT);
	message->calls.outcome = outcome_in(slot->key);
	message->calls.slot = (uint8_t)(slot - thread.slots);
	message->calls.kind = OBJECT_UNKNOWN;
	message->calls.count = totals->count;
	message->calls.total_ns = totals->total_ns;
	message->calls.age_ns = message->time_ns - totals->first_ns;
	message->calls.bytes = totals->bytes ?: -1;
	return true;
}

/* A thread wakes another by an eventfd, or by the other end of a pipe or pair of sockets. */
static bool is_other_end(const struct wire_message *message, int fd)
{
	return message->calls.kind == OBJECT_PIPE
		       ? describe_pipe_inode(fd) == message->calls.inode
		       : message->calls.kind == OBJECT_UNIX && message->calls.peer == message->pid;
}

/* `call` is the last of them, so its operand is still valid. */
static __attribute__((noinline)) void send_calls(struct slot *slot, struct totals totals,
						 const struct timed_call *call)
{
	bool is_futex = call->operand == OPERAND_FUTEX;
	struct wake wake =
		wake_during(is_futex ? (uintptr_t)call->pointer : (uintptr_t)call->fd, call);
	struct wake next_wake = wake_during((uintptr_t)call->fd + 1, call);
	struct wire_message message;
	char name[LONGEST_NAME];

	if (!begin_message(&message, slot, &totals))
		return;
	size_t size = describe_operand(call, totals.paths_vary, &message, name);

	if (next_wake.tid && !call->writes && is_other_end(&message, call->fd + 1))
		wake = next_wake;
	else if (!is_futex && message.calls.kind != OBJECT_EVENTFD)
		wake.tid = 0;
	if (wake.tid && totals.count == 1) {
		message.calls.waker = wake.tid;
		message.calls.wake_age_ns = message.time_ns - wake.time_ns;
	}
	thread.described |= bit_of(slot);
	message_send_bytes(&message, name, size);
}

static bool is_notable(const struct totals *totals)
{
	return totals->total_ns >= NOTABLE_NS || totals->count >= NOTABLE_COUNT;
}

static bool has_remainder(const struct slot *slot)
{
	return slot->unsent.count && (thread.described & bit_of(slot) || is_notable(&slot->unsent));
}

/* By now the operand may be gone, so the object is that of the slot's last message, if any. */
static __attribute__((noinline)) void send_remainder(struct slot *slot)
{
	struct totals totals = slot->unsent;
	struct wire_message message;

	slot->unsent.count = 0;
	if (!begin_message(&message, slot, &totals))
		return;
	if (thread.described & bit_of(slot))
		message.calls.kind = WIRE_OBJECT_AS_BEFORE;
	message_send(&message, NULL, NULL);
}

static void send_remainder_if_allowed(struct slot *slot, int64_t now_ns)
{
	if (has_remainder(slot) && timing_may_send_calls(slot->unsent.total_ns, now_ns))
		send_remainder(slot);
}

void timing_flush(void)
{
	if (!timing_is_on() || thread.is_paused || !channel_is_open())
		return;
	poll_settle(-1, false);
	for (struct slot *slot = thread.slots; slot < thread.slots + WIRE_SLOTS; slot++)
		if (has_remainder(slot) && !channel_is_congested())
			send_remainder(slot);
}

static uint32_t hash_of(const char *string)
{
	uint32_t hash = WIRE_CHECKSUM_START;

	for (; string && *string; string++)
		hash = wire_checksum_add(hash, (unsigned char)*string);
	return hash;
}

static uint64_t key_of(const struct timed_call *call)
{
	uint64_t identity = 0;

	if (call->operand == OPERAND_DESCRIPTOR || call->operand == OPERAND_ADDRESS)
		identity = (uint32_t)call->fd;
	else if (call->operand == OPERAND_FUTEX)
		identity = (uintptr_t)call->pointer;
	else if (call->operand == OPERAND_HOST)
		identity = hash_of(call->pointer);
	return identity << KEY_IDENTITY_SHIFT | (uint64_t)call->operand << KEY_OPERAND_SHIFT |
	       (uint64_t)call->writes << KEY_WRITES_SHIFT |
	       (uint64_t)call->outcome << KEY_OUTCOME_SHIFT | call->call;
}

static bool differ_only_in_identity(uint64_t key, uint64_t other)
{
	return !key_bits(key ^ other, 0, KEY_IDENTITY_SHIFT);
}

/*
 * Takes the slot that has been idle for longest. A call that goes round many objects takes one of
 * its own and keeps what is in it, so that its time still adds up.
 */
static struct slot *take_slot(uint64_t key, int64_t now_ns)
{
	struct slot *oldest = thread.slots, *oldest_alike = NULL;
	int alike_count = 0;

	for (struct slot *slot = thread.slots; slot < thread.slots + WIRE_SLOTS; slot++) {
		oldest = slot->last_ns < oldest->last_ns ? slot : oldest;
		if (!differ_only_in_identity(slot->key, key))
			continue;
		alike_count++;
		if (!oldest_alike || slot->last_ns < oldest_alike->last_ns)
			oldest_alike = slot;
	}
	struct slot *slot = oldest->key && alike_count >= 2 ? oldest_alike : oldest;

	if (slot != oldest_alike || thread.described & bit_of(slot))
		send_remainder_if_allowed(slot, now_ns);
	if (slot != oldest_alike)
		slot->unsent.count = 0;
	thread.described &= ~bit_of(slot);
	slot->key = key;
	return slot;
}

static struct slot *find_slot(uint64_t key)
{
	for (struct slot *slot = thread.slots; slot < thread.slots + WIRE_SLOTS; slot++)
		if (slot->key == key)
			return slot;
	return NULL;
}

static struct slot *slot_for(const struct timed_call *call)
{
	uint64_t key = key_of(call);

	return find_slot(key) ?: take_slot(key, call->ended_ns);
}

/* Shells close what is not open now and then, and nobody polls that way. */
static bool came_to_nothing(const struct timed_call *call)
{
	return (call->outcome == OUTCOME_FAILED && call->call != CALL_CLOSE) ||
	       call->outcome == OUTCOME_TIMED_OUT;
}

static bool is_persistent(const struct totals *totals, const struct timed_call *call)
{
	return came_to_nothing(call) && totals->count >= POLLING_COUNT &&
	       call->ended_ns - totals->first_ns >= POLLING_WINDOW_NS;
}

static bool is_due(const struct slot *slot, const struct timed_call *call)
{
	const struct totals *totals = &slot->unsent;

	if (thread.described & bit_of(slot) &&
	    (call->operand == OPERAND_GIL || totals->count >= NOTABLE_COUNT))
		return totals->total_ns >= FULL_FLOODED_SLOT_NS ||
		       call->ended_ns - totals->first_ns >= POLLING_WINDOW_NS;
	if (totals->total_ns >= FULL_SLOT_NS || call->sending == SEND_AT_ONCE)
		return true;
	if (!(thread.described & bit_of(slot)) && is_notable(totals))
		return true;
	return is_persistent(totals, call);
}

static bool has_path(const struct timed_call *call)
{
	return call->operand == OPERAND_PATH || call->operand == OPERAND_OPENED;
}

/* To read each path would cost too much, so those of the 1st, 2nd, 4th... calls stand for all. */
static void compare_path(struct slot *slot, const struct timed_call *call)
{
	struct totals *totals = &slot->unsent;

	if (!has_path(call) || totals->paths_vary)
		return;
	uint16_t hash = (uint16_t)hash_of(call->pointer);

	if (hash != totals->path_hash && !totals->paths_varied)
		thread.described &= ~bit_of(slot);
	totals->paths_vary = totals->count > 1 && hash != totals->path_hash;
	totals->path_hash = hash;
}

void timing_add(const struct timed_call *call)
{
	int64_t length_ns = call->ended_ns - call->began_ns;
	struct slot *slot = slot_for(call);
	struct totals *totals = &slot->unsent;
	bool is_alone = call->sending == SEND_ALONE_IF_LONG
				? length_ns >= LONG_CALL_NS
				: call->sending == SEND_AT_ONCE && call->outcome == OUTCOME_DONE;

	if (call->began_ns - slot->last_ns > (came_to_nothing(call) ? POLLING_IDLE_NS : IDLE_NS)) {
		send_remainder_if_allowed(slot, call->ended_ns);
		totals->count = 0;
	}
	slot->last_ns = call->ended_ns;
	if (is_alone && timing_may_send_calls(length_ns, call->ended_ns)) {
		send_calls(slot, (struct totals){ call->began_ns, length_ns, call->bytes, 1 },
			   call);
		if (has_path(call))
			thread.described &= ~bit_of(slot);
		return;
	}
	if (!totals->count)
		*totals = (struct totals){ call->began_ns, .path_hash = totals->path_hash,
					   .paths_varied = totals->paths_vary };
	totals->count++;
	totals->total_ns += length_ns;
	totals->bytes += call->operand == OPERAND_DESCRIPTOR ? call->bytes : 0;
	if (!(totals->count & (totals->count - 1)))
		compare_path(slot, call);
	/* A few misses on various paths are a search, such as of PATH, and no sign of polling. */
	if (has_path(call) && is_persistent(totals, call) && !is_notable(totals)) {
		compare_path(slot, call);
		if ((totals->paths_vary || !call->pointer) && !(thread.described & bit_of(slot))) {
			totals->count = 0;
			return;
		}
	}
	if (is_due(slot, call) && timing_may_send_calls(totals->total_ns, call->ended_ns)) {
		compare_path(slot, call);
		struct totals full = *totals;

		totals->count = 0;
		send_calls(slot, full, call);
	}
}

void timing_end(struct timed_call *call)
{
	call->ended_ns = timing_now();
	timing_add(call);
}

void timing_take_back(const struct timed_call *call)
{
	struct slot *slot = find_slot(key_of(call));

	if (slot && slot->unsent.count)
		slot->unsent.count--;
}

static bool opened_paths_vary(void)
{
	const struct slot *slot =
		find_slot(key_of(&(struct timed_call){ CALL_OPEN, OUTCOME_DONE, OPERAND_OPENED }));

	return slot && slot->unsent.paths_vary;
}

/* Calls on one file after another go on adding up, and so do those on one socket after another. */
void timing_note_descriptor(int fd, bool is_file)
{
	uint64_t bit = UINT64_C(1) << (fd & 63);
	bool is_alike = is_file == !!(thread.files & bit);
	uint64_t wanted =
		(uint64_t)fd << (KEY_IDENTITY_SHIFT - KEY_OPERAND_SHIFT) | OPERAND_DESCRIPTOR;

	thread.files = is_file ? thread.files | bit : thread.files & ~bit;
	for (struct slot *slot = thread.slots; slot < thread.slots + WIRE_SLOTS; slot++) {
		if (slot->key >> KEY_OPERAND_SHIFT != wanted)
			continue;
		bool paths_vary = is_file && opened_paths_vary();

		if (!is_alike ||
		    (thread.described & bit_of(slot) && paths_vary && !slot->unsent.paths_vary))
			send_remainder_if_allowed(slot, timing_now());
		if (!is_alike) {
			slot->unsent.count = 0;
			thread.described &= ~bit_of(slot);
		}
		slot->unsent.paths_vary |= paths_vary;
	}
}
