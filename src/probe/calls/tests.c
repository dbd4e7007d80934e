/*
 * Tells which test pytest is in. It sets PYTEST_CURRENT_TEST to "ID (setup)", "ID (call)" and
 * "ID (teardown)" in turn, and then removes it. Tests also remove that variable, put old values
 * back, and run other sessions in their own process, so only a change that follows pytest's order
 * counts. No two threads may change the environment at once, so the state needs no lock.
 */
#include "probe/calls/calls.h"

#define VARIABLE "PYTEST_CURRENT_TEST"
#define LONGEST_ID (WIRE_SOCKET_MESSAGE_LIMIT / 4)

static struct {
	enum wire_test_phase phase;
	uint32_t hash; /* of its id */
	int64_t began_ns;
	bool is_unset;	  /* the variable has gone since its last phase began */
	bool was_cleared; /* with the rest of the environment */
	bool has_inner;	  /* a test of a session inside this one is under way */
} test;

static void enter(enum wire_test_phase phase, const char *id, size_t size)
{
	struct wire_message message;

	message_init(&message, WIRE_TEST);
	if (message.cpu_ns < 0)
		message.cpu_ns = measure_cpu();
	if (phase == WIRE_TEST_SETUP)
		test.began_ns = message.time_ns;
	message.test.phase = phase;
	message.test.began_ns = test.began_ns;
	message.test.age_ns = message.time_ns - test.began_ns;
	message_send_bytes(&message, id, size < LONGEST_ID ? size : LONGEST_ID);
	test.phase = phase;
	test.is_unset = test.was_cleared = test.has_inner = false;
}

/* Ours is older than pytest's, so it is the first of the two to be cleared, and to be restored. */
static bool environment_is_cleared(void)
{
	return !environment_get(environ, WIRE_VARIABLE);
}

/* WIRE_TEST_OVER for a value that is not pytest's. `size` is that of the id. */
static enum wire_test_phase phase_in(const char *value, size_t *size)
{
	static const char suffixes[][sizeof(" (teardown)")] = {
		[WIRE_TEST_SETUP] = " (setup)",
		[WIRE_TEST_CALL] = " (call)",
		[WIRE_TEST_TEARDOWN] = " (teardown)",
	};
	size_t length = string_length(value);

	for (int phase = WIRE_TEST_SETUP; phase <= WIRE_TEST_TEARDOWN; phase++) {
		*size = length - string_length(suffixes[phase]);
		if (*size < length && string_equals(value + *size, suffixes[phase]))
			return phase;
	}
	return WIRE_TEST_OVER;
}

static void begin(const char *id, size_t size, uint32_t hash)
{
	if (test.phase != WIRE_TEST_OVER && !test.is_unset) {
		/* A fixture has put back the value that it found. */
		if (hash == test.hash)
			return;
		if (test.phase != WIRE_TEST_TEARDOWN) {
			test.has_inner = true;
			return;
		}
		/* pytest leaves the variable in place if a teardown raises. */
		enter(WIRE_TEST_FAILED, NULL, 0);
	}
	test.hash = hash;
	enter(WIRE_TEST_SETUP, id, size);
}

static void note_value(const char *value)
{
	uint32_t hash = WIRE_CHECKSUM_START;
	size_t size;
	enum wire_test_phase phase = phase_in(value, &size);

	if (phase == WIRE_TEST_OVER)
		return;
	if (test.was_cleared && !environment_is_cleared()) {
		test.is_unset = test.was_cleared = false;
		return;
	}
	for (size_t i = 0; i < size; i++)
		hash = wire_checksum_add(hash, (unsigned char)value[i]);
	/* A test that a mark skips has only its teardown. */
	if (phase == WIRE_TEST_SETUP ||
	    (phase == WIRE_TEST_TEARDOWN && (test.phase == WIRE_TEST_OVER || hash != test.hash)))
		begin(value, size, hash);
	if (test.phase != WIRE_TEST_OVER && hash == test.hash && phase > test.phase)
		enter(phase, NULL, 0);
}

static void note_removal(void)
{
	if (test.phase == WIRE_TEST_OVER)
		return;
	if (test.has_inner) {
		test.has_inner = false;
		return;
	}
	test.is_unset = true;
	test.was_cleared = environment_is_cleared();
	if (test.phase == WIRE_TEST_TEARDOWN && !test.was_cleared)
		enter(WIRE_TEST_OVER, NULL, 0);
}

/* As putenv() takes it. glibc's removes a variable that is given with no value. */
static void note_entry(const char *entry)
{
	const char *rest = string_after(entry, VARIABLE);

	if (rest && *rest == '=')
		note_value(rest + 1);
	else if (rest && !*rest)
		note_removal();
}

/* The recording of a command on another host has no spans. */
static bool is_watching(void)
{
	return channel_is_open() && !variables_are_hidden();
}

TIMED(int, setenv, (const char *name, const char *value, int replaces), (name, value, replaces),
      is_watching(), if (!result && replaces && string_equals(name, VARIABLE)) note_value(value))
TIMED(int, unsetenv, (const char *name), (name), is_watching(),
      if (!result && string_equals(name, VARIABLE)) note_removal())
/* Python uses this up to 3.8. */
TIMED(int, putenv, (char *entry), (entry), is_watching(), if (!result) note_entry(entry))
