#include <stdio.h>
#include <sys/mman.h>

#include "support/support.h"
#include "symbols/kallsyms.h"

/* Enough lines that some endings fall across two reads. */
#define SYMBOL_COUNT 20000

static struct error *read_with_endings(const char *ending, const char *last_lines,
				       struct kallsyms *kallsyms)
{
	int fd = memfd_create("kallsyms", 0);
	FILE *file = fdopen(fd, "w");
	AUTO_FREE char *path = xasprintf("/proc/self/fd/%d", fd);

	for (int i = 1; i <= SYMBOL_COUNT; i++)
		fprintf(file, "%x T f%d%s", i * 16, i, ending);
	fputs(last_lines, file);
	fflush(file);
	struct error *error = kallsyms_read(path, kallsyms);

	fclose(file);
	return error;
}

static void lines_may_end_in_any_way(void **state)
{
	const char *endings[] = { "\n", "\r\n", "\r" };

	for (size_t i = 0; i < ARRAY_SIZE(endings); i++) {
		struct kallsyms whole = { 0 }, broken = { 0 };

		assert_null(read_with_endings(endings[i], "", &whole));
		assert_int_equal(whole.table.symbols.count, SYMBOL_COUNT);
		assert_string_equal(symbol_table_find(&whole.table, 12345 * 16 + 1), "f12345");
		struct error *error = read_with_endings(endings[i], "what?\n1 T f\n", &broken);

		assert_non_null(strstr(error->message, "line 20001:"));
		error_destroy(error);
		symbol_table_deinit(&whole.table);
		symbol_table_deinit(&broken.table);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(lines_may_end_in_any_way) };

	return cmocka_run_group_tests(tests, NULL, NULL);
}
