#include "support/support.h"

#include <sys/mman.h>
#include <unistd.h>

#include "base/io/file.h"
#include "base/text.h"
#include "import/detect.h"
#include "store/format.h"
#include "store/writer.h"

enum {
	CHUNKS = 4,
	EVENTS_PER_CHUNK = 5
};

struct specimen {
	struct buffer file;
	size_t chunk_ends[CHUNKS];
};

static struct event numbered_event(int number)
{
	struct event event = event_of(EVENT_ARGV, number * INT64_C(1000), (track_id)number);

	event.values[number % EVENT_MAX_VALUES] = INT64_MAX - number;
	event.text = (struct bytes){ "some\0text", (size_t)number % 10 };
	return event;
}

static int write_sample(void **state)
{
	static struct specimen sample;
	AUTO_CLOSE int fd = memfd_create("sample", 0);
	struct writer *writer = writer_create(fd, -1, "sample");

	for (int chunk = 0; chunk < CHUNKS; chunk++) {
		/* A kind from a later version, which this one must skip. */
		struct event later = event_of(EVENT_KIND_END + 40, 0, 1);

		writer_add(writer, &later);
		for (int i = 0; i < EVENTS_PER_CHUNK; i++) {
			struct event event = numbered_event(chunk * EVENTS_PER_CHUNK + i);

			writer_add(writer, &event);
		}
		assert_null(writer_flush(writer));
		sample.file.size = sample.chunk_ends[chunk] = (size_t)lseek(fd, 0, SEEK_CUR);
	}
	writer_destroy(writer);
	assert_int_equal(
		pread(fd, buffer_reserve(&sample.file, 0) - sample.file.size, sample.file.size, 0),
		sample.file.size);
	*state = &sample;
	return 0;
}

static struct error *open_bytes(struct bytes bytes, struct source **source)
{
	int fd = memfd_create("input", 0);

	assert_true(file_write_all(fd, bytes));
	lseek(fd, 0, SEEK_SET);
	return source_open_fd(fd, "input", source);
}

struct contents {
	uint32_t events; /* a bit for each */
	int gaps;
};

static struct contents read_all(struct bytes bytes)
{
	struct contents contents = { 0 };
	struct source *source = NULL;
	struct batch batch;

	assert_null(open_bytes(bytes, &source));
	do {
		assert_null(source->read(source, &batch));
		for (const struct event *event = batch.events; event < batch.events + batch.count;
		     event++) {
			struct event expected = numbered_event((int)event->track);

			contents.gaps += event->kind == EVENT_GAP;
			if (event->kind == EVENT_GAP)
				continue;
			assert_int_equal(event->kind, expected.kind);
			assert_int_equal(event->time, expected.time);
			assert_memory_equal(event->values, expected.values,
					    sizeof(expected.values));
			assert_int_equal(event->text.size, expected.text.size);
			assert_memory_equal(event->text.data, expected.text.data,
					    expected.text.size);
			contents.events |= 1U << event->track;
		}
	} while (batch.count);
	source_destroy(source);
	return contents;
}

static uint32_t events_of_chunks(int count)
{
	return (1U << count * EVENTS_PER_CHUNK) - 1;
}

static void a_cut_at_any_byte_keeps_the_whole_chunks(void **state)
{
	const struct specimen *sample = *state;
	int whole = 0;

	for (size_t size = 1; size <= sample->file.size; size++) {
		struct contents contents = read_all((struct bytes){ sample->file.data, size });
		bool ends_a_chunk = size == sample->chunk_ends[whole];

		whole += ends_a_chunk;
		assert_int_equal(contents.events, events_of_chunks(whole));
		assert_int_equal(contents.gaps, !ends_a_chunk && size != FILE_HEADER_SIZE);
	}
}

static void damage_at_any_byte_costs_only_its_chunk(void **state)
{
	struct specimen *sample = *state;
	int chunk = 0;

	for (size_t at = FILE_HEADER_SIZE; at < sample->file.size; at++) {
		chunk += at == sample->chunk_ends[chunk];
		sample->file.data[at] ^= 0x4b;
		struct contents contents = read_all(buffer_bytes(&sample->file));
		uint32_t lost = events_of_chunks(chunk + 1) & ~events_of_chunks(chunk);

		sample->file.data[at] ^= 0x4b;
		assert_int_equal(contents.events, events_of_chunks(CHUNKS) & ~lost);
		assert_int_equal(contents.gaps, 1);
	}
}

static void a_missing_chunk_is_noticed(void **state)
{
	const struct specimen *sample = *state;
	AUTO(buffer_deinit) struct buffer file = { 0 };

	buffer_append(&file, sample->file.data, sample->chunk_ends[0]);
	buffer_append(&file, sample->file.data + sample->chunk_ends[1],
		      sample->file.size - sample->chunk_ends[1]);
	assert_int_equal(read_all(buffer_bytes(&file)).gaps, 1);
}

static void a_record_with_more_numbers_than_we_know_is_read(void **state)
{
	AUTO(buffer_deinit) struct buffer record = { 0 };
	struct event event;

	buffer_append(&record, (char[]){ EVENT_USAGE, 5, 1, EVENT_MAX_VALUES + 3 }, 4);
	for (int i = 0; i < EVENT_MAX_VALUES + 3; i++)
		buffer_append_signed(&record, i);
	buffer_append_string(&record, "\2hi");
	struct cursor cursor = cursor_over(buffer_bytes(&record));

	assert_true(record_decode(&cursor, 10, &event));
	assert_int_equal(event.time, 15);
	assert_int_equal(event.values[EVENT_MAX_VALUES - 1], EVENT_MAX_VALUES - 1);
	assert_true(text_equals(event.text, "hi"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_cut_at_any_byte_keeps_the_whole_chunks),
		cmocka_unit_test(damage_at_any_byte_costs_only_its_chunk),
		cmocka_unit_test(a_missing_chunk_is_noticed),
		cmocka_unit_test(a_record_with_more_numbers_than_we_know_is_read),
	};

	return cmocka_run_group_tests(tests, write_sample, NULL);
}
