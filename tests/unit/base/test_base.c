#include "support/support.h"

#include "base/containers/keyed_vector.h"
#include "base/containers/paged_map.h"
#include "base/cursor.h"
#include "base/text.h"
#include "base/units.h"
#include "model/reorder.h"

static void map_agrees_with_an_array(void **state)
{
	enum {
		KEYS = 500
	};
	AUTO(map_deinit) struct map map = { 0 };
	uint32_t expected[KEYS];
	uint64_t seed = 1;

	for (int key = 0; key < KEYS; key++)
		expected[key] = NO_ID;
	for (uint32_t round = 0; round < 100000; round++) {
		uint64_t key = (uint64_t)random_below(&seed, KEYS);

		assert_int_equal(map_get(&map, key << 32), expected[key]);
		expected[key] = random_below(&seed, 2) ? round : NO_ID;
		if (expected[key] == NO_ID)
			map_remove(&map, key << 32);
		else
			map_put(&map, key << 32, round);
	}
}

static void keyed_vector_agrees_with_an_array(void **state)
{
	KEYED_VECTOR(int64_t) vector = { 0 };
	int64_t expected[50] = { 0 }, expected_sum = 0; /* 0 where absent */
	uint64_t seed = 1;

	for (int64_t round = 1; round < 10000; round++) {
		uint64_t key = (uint64_t)random_below(&seed, ARRAY_SIZE(expected));
		const int64_t *found = keyed_vector_find(&vector, key);
		int64_t sum = 0;

		assert_int_equal(found ? *found : 0, expected[key]);
		keyed_vector_remove(&vector, key);
		expected_sum -= expected[key];
		expected[key] = random_below(&seed, 2) ? round : 0;
		expected_sum += expected[key];
		if (expected[key])
			keyed_vector_add(&vector, key, round);
		vector_for_each(item, &vector)
			sum += *item;
		assert_int_equal(sum, expected_sum);
	}
	keyed_vector_deinit(&vector);
}

/* Words of every size, which change in every way. */
static void make_item(uint64_t seed, uint64_t *item, size_t word_count)
{
	for (size_t i = 0; i < word_count; i++) {
		seed = seed * UINT64_C(0x9e3779b97f4a7c15) + 1;
		item[i] = seed >> 20 & 3 ? seed >> (seed >> 30 & 63) : 0;
	}
}

static void paged_map_keeps_runs_and_stray_keys(void **state)
{
	AUTO(paged_map_deinit) struct paged_map map = { 0 };

	assert_int_equal(paged_map_get(&map, 0), NO_ID);
	for (uint32_t key = 5; key < 1000; key++)
		paged_map_put(&map, key, key - 5);
	paged_map_put(&map, UINT64_MAX, 1);
	paged_map_put(&map, UINT64_MAX, 2);
	for (uint32_t key = 0; key < 1100; key++)
		assert_int_equal(paged_map_get(&map, key),
				 key >= 5 && key < 1000 ? key - 5 : NO_ID);
	assert_int_equal(paged_map_get(&map, UINT64_MAX), 2);
	assert_int_equal(paged_map_get(&map, UINT64_MAX - 1), NO_ID);
	assert_int_equal(map.pages.count, 64);
}

static void spill_gives_back_more_than_it_holds_in_memory(void **state)
{
	for (size_t words = 1; words <= SPILL_MOST_WORDS; words += SPILL_MOST_WORDS - 1) {
		AUTO(spill_deinit) struct spill spill;
		uint64_t item[SPILL_MOST_WORDS], count = 0;

		spill_init(&spill, words * sizeof(*item));
		while (spill.packed.bytes_on_disk < 6 * MIB) {
			make_item(count++, item, words);
			spill_push(&spill, item);
		}
		assert_true(spill.packed.newest.size <= MIB);
		for (int pass = 0; pass < 2; pass++) {
			AUTO(spill_reader_deinit) struct spill_reader reader = spill_read(&spill);
			uint64_t left = count;

			for (const void *found; (found = spill_reader_next(&reader));) {
				make_item(--left, item, words);
				assert_memory_equal(found, item, spill.item_size);
			}
			assert_int_equal(left, 0);
			assert_null(spill_reader_next(&reader));
		}
	}
}

static void cursor_reads_what_buffer_writes_and_no_further(void **state)
{
	static const int64_t values[] = { 0, -1, 63, 64, -65, INT64_MAX, INT64_MIN };
	AUTO(buffer_deinit) struct buffer buffer = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(values); i++)
		buffer_append_signed(&buffer, values[i]);
	struct cursor cursor = cursor_over(buffer_bytes(&buffer));

	for (size_t i = 0; i < ARRAY_SIZE(values); i++)
		assert_int_equal(cursor_signed(&cursor), values[i]);
	assert_false(cursor.failed);
	assert_int_equal(cursor_le(&cursor, 1), 0);
	assert_true(cursor.failed);
}

static void figures_read_well(void **state)
{
	assert_string_equal(format_duration(UNKNOWN).text, "?");
	assert_string_equal(format_duration(1110).text, "1.11 µs");
	assert_string_equal(format_duration(999600 * MICROSECOND).text, "1.00 s");
	assert_string_equal(format_duration(44700 * MILLISECOND).text, "44.7 s");
	assert_string_equal(format_duration(125 * SECOND).text, "2m 05s");
	assert_string_equal(format_duration(7500 * SECOND).text, "2h 05m");
	assert_string_equal(format_size(63 * MIB / 2).text, "31.5 MiB");
	assert_string_equal(format_count(1234567).text, "1,234,567");
	assert_string_equal(format_share(1, 1000).text, "<1%");
	assert_string_equal(format_share(0, 1000).text, "0%");
	assert_string_equal(format_share(UNKNOWN, 1000).text, "?");
}

static void printable_text_cannot_steer_a_terminal(void **state)
{
	AUTO(buffer_deinit) struct buffer out = { 0 };

	/* Escape, a C1 CSI, a right-to-left override, an overlong slash, a surrogate, a cut é. */
	/* NOLINTNEXTLINE(misc-misleading-bidirectional) */
	text_append_printable(&out, bytes_of("é\033\xc2\x9b\xe2\x80\xae\xc0\xaf\xed\xa0\x80\xc3"));
	assert_string_equal(buffer_string(&out),
			    "é\\x1b\\xc2\\x9b\\xe2\\x80\\xae\\xc0\\xaf\\xed\\xa0\\x80\\xc3");
	assert_int_equal(text_width(bytes_of("a日本é")), 6);
	assert_int_equal(text_prefix(bytes_of("a日本é"), 4).size, sizeof("a日") - 1);
}

static void collect(void *context, int64_t time, uint32_t tag, struct bytes record)
{
	buffer_printf(context, "%.*s@%d ", (int)record.size, record.data, (int)time);
}

static void reorder_sorts_stably_and_holds_late_records_at_the_watermark(void **state)
{
	AUTO(reorder_deinit) struct reorder queue = { 0 };
	AUTO(buffer_deinit) struct buffer out = { 0 };

	reorder_push(&queue, 30, 0, bytes_of("d"), bytes_of("!"));
	reorder_push(&queue, 10, 0, bytes_of("a"), bytes_of(""));
	reorder_push(&queue, 10, 0, bytes_of("b"), bytes_of(""));
	reorder_flush(&queue, 20, collect, &out);
	reorder_push(&queue, 30, 0, bytes_of("e"), bytes_of(""));
	reorder_push(&queue, 5, 0, bytes_of("c"), bytes_of(""));
	reorder_flush(&queue, 99, collect, &out);
	assert_string_equal(buffer_string(&out), "a@10 b@10 c@20 d!@30 e@30 ");
}

struct arrival {
	int64_t time;
	int64_t number;
};

struct departures {
	struct arrival last;
	int64_t count;
};

static void check_order(void *context, int64_t time, uint32_t tag, struct bytes record)
{
	struct departures *departures = context;
	struct arrival arrival = *(const struct arrival *)record.data, last = departures->last;

	assert_int_equal(arrival.time, time);
	assert_int_equal(arrival.number, tag);
	assert_int_equal(record.size, sizeof(arrival) + tag % 5);
	assert_true(time > last.time || (time == last.time && arrival.number > last.number));
	*departures = (struct departures){ arrival, departures->count + 1 };
}

/* By turns nearly in order, in a few runs, and in no order. The first stays for long. */
static void reorder_merges_any_input_in_bounded_room(void **state)
{
	AUTO(reorder_deinit) struct reorder queue = { 0 };
	struct departures departures = { 0 };
	uint64_t seed = 1;
	int64_t count = 0;

	for (int64_t round = 1; round <= 90; round++) {
		for (int64_t i = 0; i < 1000; i++) {
			int64_t offsets[] = { i + random_below(&seed, 3), i * 4 % 1000,
					      random_below(&seed, 1500) };
			struct arrival arrival = { count ? 1000 * round + offsets[round / 3 % 3]
							 : 45000,
						   count };

			reorder_push(&queue, arrival.time, (uint32_t)count,
				     (struct bytes){ (char *)&arrival, sizeof(arrival) },
				     (struct bytes){ "tail", (size_t)count % 5 });
			count++;
		}
		reorder_flush(&queue, 1000 * round - 300, check_order, &departures);
		assert_true(queue.records.size <= 40 * queue.entries.count);
	}
	reorder_flush(&queue, INT64_MAX, check_order, &departures);
	assert_int_equal(departures.count, count);
}

static void only_a_whole_word_is_one_of_a_list(void **state)
{
	static const char *const strangers[] = { "", " ", "s", "ash", "bas", "sh bash", "sh " };

	assert_true(text_is_one_of(bytes_of("sh"), "bash shell sh"));
	assert_true(text_is_one_of(bytes_of("bash"), "bash sh"));
	assert_false(text_is_one_of((struct bytes){ "", 1 }, "sh bash"));
	for (size_t i = 0; i < ARRAY_SIZE(strangers); i++)
		assert_false(text_is_one_of(bytes_of(strangers[i]), "sh bash"));
}

static void histogram_keeps_three_digits_and_counts_overflow(void **state)
{
	for (int64_t value = 1; value <= 60000000; value += value / 7 + 1) {
		AUTO(histogram_deinit) struct histogram histogram;

		histogram_init(&histogram, 60000000, 3);
		histogram_record(&histogram, value);
		assert_in_range(histogram_percentile(&histogram, 50), value, value + value / 1000);
		histogram_record(&histogram, 60000001);
		assert_int_equal(histogram.overflow, 1);
		assert_int_equal(histogram.total, 2);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(map_agrees_with_an_array),
		cmocka_unit_test(keyed_vector_agrees_with_an_array),
		cmocka_unit_test(paged_map_keeps_runs_and_stray_keys),
		cmocka_unit_test(spill_gives_back_more_than_it_holds_in_memory),
		cmocka_unit_test(cursor_reads_what_buffer_writes_and_no_further),
		cmocka_unit_test(figures_read_well),
		cmocka_unit_test(printable_text_cannot_steer_a_terminal),
		cmocka_unit_test(reorder_sorts_stably_and_holds_late_records_at_the_watermark),
		cmocka_unit_test(reorder_merges_any_input_in_bounded_room),
		cmocka_unit_test(only_a_whole_word_is_one_of_a_list),
		cmocka_unit_test(histogram_keeps_three_digits_and_counts_overflow),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
