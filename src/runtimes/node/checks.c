#include "runtimes/node/checks.h"

enum {
	REACH = 1024,	/* how far a check is sought, on each side */
	CHECK_SIZE = 6, /* a conditional jump, with 4 bytes of distance */
	SHORT_JUMP = 0xeb,
	LONG_JUMP = 0xe9,
	LOOP_ALIGNMENT = 64,
	EXIT_SIZE = 4,
	EPILOGUE = 0x5de58b48, /* mov rsp, rbp; pop rbp */

	/* Relocations are written backwards, so they start with those of the last exit. */
	EXIT_RECORD_SIZE = 21,
	EXIT_INDEX = 0,
	EXIT_INLINING = 9,
};

static int64_t record_field(struct node_heap *heap, struct node_checked_code code, int64_t record,
			    int field)
{
	uint32_t value;

	if (record < 0 || (record + 1) * EXIT_RECORD_SIZE > code.relocations_size ||
	    !node_heap_copy(heap, code.relocations + (uint64_t)(record * EXIT_RECORD_SIZE + field),
			    &value, sizeof(value)))
		return -1;
	return (int32_t)__builtin_bswap32(value);
}

static int64_t inlining_of_exit(struct node_heap *heap, struct node_checked_code code, int64_t exit)
{
	int64_t record = record_field(heap, code, 0, EXIT_INDEX) - exit;

	return record_field(heap, code, record, EXIT_INDEX) == exit
		       ? max64(record_field(heap, code, record, EXIT_INLINING), NODE_OUTERMOST)
		       : NODE_OUTERMOST;
}

/* A copy of the instructions from `start` up to `end`, which are offsets. */
struct window {
	int64_t start, end;
	char text[2 * REACH];
};

/* 0 unless it is all in the window. */
static uint64_t number_at(const struct window *window, int64_t at, size_t width)
{
	struct bytes text = { window->text, (size_t)(window->end - window->start) };

	return at < window->start ? 0 : field_at(text, (size_t)(at - window->start), width);
}

/* Either form of call may end there. It errs towards yes. */
static bool may_follow_call(const struct window *window, int64_t at)
{
	uint64_t before = number_at(window, at - 4, 4);

	return number_at(window, at - 5, 1) == 0xe8 || memchr(&before, 0xff, 3);
}

/* From a loop's head to its jump back. */
struct loop {
	int64_t head, end;
};

#define NO_LOOP ((struct loop){ -1, -1 })

/* The innermost around `at`. */
static struct loop loop_around(const struct window *window, int64_t at)
{
	for (int64_t end = at; end < window->end && number_at(window, end, 4) != EPILOGUE; end++) {
		uint64_t opcode = number_at(window, end, 1);
		int64_t head = end + 2 + (int8_t)number_at(window, end + 1, 1);

		if (opcode == LONG_JUMP)
			head = end + 5 + (int32_t)number_at(window, end + 1, 4);
		if ((opcode == SHORT_JUMP || opcode == LONG_JUMP) && head < at &&
		    head >= window->start && head % LOOP_ALIGNMENT == 0)
			return (struct loop){ head, end };
	}
	return NO_LOOP;
}

/*
 * The first check in that direction, going round the loop once. An epilogue is as good as a check
 * of the outermost function.
 */
static int64_t seek(struct node_heap *heap, struct node_checked_code code,
		    const struct window *window, struct loop loop, int64_t at, int step)
{
	for (; at >= window->start && at < window->end; at += step) {
		int64_t target = at + CHECK_SIZE + (int32_t)number_at(window, at + 2, 4);
		int64_t into_exits = target - (int64_t)code.first_exit;
		bool is_conditional_jump = (number_at(window, at, CHECK_SIZE) & 0xf0ff) == 0x800f;

		if (number_at(window, at, 4) == EPILOGUE)
			break;
		if (is_conditional_jump && into_exits >= 0 && into_exits % EXIT_SIZE == 0)
			return inlining_of_exit(heap, code, into_exits / EXIT_SIZE);
		if (at == (step > 0 ? loop.end : loop.head)) {
			at = (step > 0 ? loop.head : loop.end) - step;
			loop = NO_LOOP;
		}
	}
	return NODE_OUTERMOST;
}

struct node_neighbours node_checks_around(struct node_heap *heap, struct node_checked_code code,
					  int64_t offset)
{
	struct window window = { max64(offset - REACH, 0),
				 min64(offset + REACH, (int64_t)code.first_exit) };

	if (window.end <= window.start ||
	    !node_heap_copy(heap, code.start + (uint64_t)window.start, window.text,
			    (size_t)(window.end - window.start)))
		return (struct node_neighbours){ NODE_OUTERMOST, NODE_OUTERMOST };
	/* A loop's only check may be that of a function inlined in it, which did not make the call.
	 */
	struct loop loop =
		may_follow_call(&window, offset) ? NO_LOOP : loop_around(&window, offset);
	/* As with a position, it is the instruction before `offset` that counts. */
	int64_t last = max64(offset - CHECK_SIZE, loop.head);

	return (struct node_neighbours){ seek(heap, code, &window, loop, last, -1),
					 seek(heap, code, &window, loop, last, 1) };
}
