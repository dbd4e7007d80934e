/* The recorder's side of the ring, against senders that stall, die or scribble. */
#include "support/support.h"

#include <string.h>
#include <sys/shm.h>

#include "capture/sources/probe/ring.h"

struct fixture {
	struct ring *ring;
	struct wire_ring *shared;
	struct buffer received;
};

static int attach(void **state)
{
	struct fixture *fixture = xcalloc(1, sizeof(*fixture));

	assert_null(ring_create(WIRE_OVERFLOW_SIZE, &fixture->ring));
	fixture->shared = shmat(ring_id(fixture->ring), NULL, 0);
	*state = fixture;
	return 0;
}

static int detach(void **state)
{
	struct fixture *fixture = *state;

	ring_destroy(fixture->ring);
	shmdt(fixture->shared);
	buffer_deinit(&fixture->received);
	free(fixture);
	return 0;
}

static uint64_t claim(struct fixture *fixture, const char *text)
{
	return atomic_fetch_add(&fixture->shared->head, wire_frame_span(strlen(text)));
}

static void commit(struct fixture *fixture, uint64_t position, const char *text)
{
	struct wire_frame *frame = wire_frame_at(fixture->shared, WIRE_OVERFLOW_SIZE, position);

	frame->size = (uint32_t)strlen(text);
	frame->checksum = WIRE_CHECKSUM_START;
	for (uint32_t i = 0; i < frame->size; i++) {
		fixture->shared->data[(position + sizeof(*frame) + i) % WIRE_OVERFLOW_SIZE] =
			(uint8_t)text[i];
		frame->checksum = wire_checksum_add(frame->checksum, (uint8_t)text[i]);
	}
	frame->stamp = position ^ fixture->shared->salt;
}

static void send_text(struct fixture *fixture, const char *text)
{
	commit(fixture, claim(fixture, text), text);
}

static void receive(void *context, char *message, size_t size)
{
	buffer_append(context, message, size);
}

static const char *drain(struct fixture *fixture)
{
	fixture->received.size = 0;
	ring_drain(fixture->ring, false, receive, &fixture->received);
	return buffer_string(&fixture->received);
}

static void a_stalled_sender_holds_up_nobody_and_is_heard_later(void **state)
{
	struct fixture *fixture = *state;
	uint64_t position = claim(fixture, "slow");

	send_text(fixture, "quick");
	assert_string_equal(drain(fixture), "quick");
	commit(fixture, position, "slow");
	assert_string_equal(drain(fixture), "slow");
	assert_string_equal(drain(fixture), "");
	assert_int_equal(ring_lost(fixture->ring), 0);
}

static void a_sender_killed_in_mid_record_is_counted_and_its_room_reused(void **state)
{
	struct fixture *fixture = *state;
	static char text[50001];

	claim(fixture, "never finished");
	for (int round = 0; round < 800; round++) { /* over two laps */
		memset(text, 'a' + round % 26, sizeof(text) - 1);
		assert_true(fixture->shared->head + sizeof(text) <
			    fixture->shared->tail + WIRE_OVERFLOW_SIZE);
		send_text(fixture, text);
		assert_string_equal(drain(fixture), text);
	}
	assert_int_equal(ring_lost(fixture->ring), 1);
}

static void stray_writes_are_counted_and_survived(void **state)
{
	struct fixture *fixture = *state;

	send_text(fixture, "spoilt");
	fixture->shared->data[sizeof(struct wire_frame)] = 'S';
	assert_string_equal(drain(fixture), "");
	fixture->shared->head = UINT64_MAX / 2;
	assert_string_equal(drain(fixture), "");
	send_text(fixture, "fine");
	assert_string_equal(drain(fixture), "fine");
	assert_int_equal(ring_lost(fixture->ring), 2);
}

static void a_spoilt_header_is_mended_and_counted(void **state)
{
	struct fixture *fixture = *state;

	memset(fixture->shared, 0xa5, offsetof(struct wire_ring, data));
	assert_string_equal(drain(fixture), "");
	assert_true(fixture->shared->magic == WIRE_RING_MAGIC && !fixture->shared->closed);
	send_text(fixture, "fine");
	assert_string_equal(drain(fixture), "fine");
	assert_int_equal(ring_lost(fixture->ring), 3); /* the count, the header and the head */
}

static void a_loss_cannot_be_taken_back(void **state)
{
	struct fixture *fixture = *state;

	fixture->shared->lost = 5;
	drain(fixture);
	fixture->shared->lost = 0;
	assert_int_equal(ring_lost(fixture->ring), 5);
}

static void claims_cannot_pile_up_beyond_one_lap(void **state)
{
	struct fixture *fixture = *state;

	for (int round = 0; round < 3; round++) {
		fixture->shared->head += WIRE_OVERFLOW_SIZE;
		drain(fixture);
		assert_int_equal(fixture->shared->head, WIRE_OVERFLOW_SIZE);
	}
}

static void a_frame_cannot_reach_past_its_claim(void **state)
{
	struct fixture *fixture = *state;

	send_text(fixture, "liar");
	send_text(fixture, "honest");
	wire_frame_at(fixture->shared, WIRE_OVERFLOW_SIZE, 0)->size = UINT32_MAX;
	assert_string_equal(drain(fixture), "honest");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup_teardown(a_stalled_sender_holds_up_nobody_and_is_heard_later,
						attach, detach),
		cmocka_unit_test_setup_teardown(
			a_sender_killed_in_mid_record_is_counted_and_its_room_reused, attach,
			detach),
		cmocka_unit_test_setup_teardown(stray_writes_are_counted_and_survived, attach,
						detach),
		cmocka_unit_test_setup_teardown(a_spoilt_header_is_mended_and_counted, attach,
						detach),
		cmocka_unit_test_setup_teardown(a_loss_cannot_be_taken_back, attach, detach),
		cmocka_unit_test_setup_teardown(claims_cannot_pile_up_beyond_one_lap, attach,
						detach),
		cmocka_unit_test_setup_teardown(a_frame_cannot_reach_past_its_claim, attach,
						detach),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
