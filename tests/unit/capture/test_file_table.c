#include "capture/files/table.h"
#include "support/support.h"

static struct file_id inode(int64_t number)
{
	return (struct file_id){ 1, number, UNKNOWN, UNKNOWN };
}

static void test_an_inode_has_one_entry(void **state)
{
	AUTO(file_table_deinit) struct file_table table = { 0 };

	file_table_set_path(&table, file_table_add(&table, inode(7)), bytes_of("/old"));
	assert_string_equal(file_table_find(&table, inode(7))->path, "/old");
	assert_null(file_table_find(&table, (struct file_id){ 2, 7 }));
	assert_null(file_table_add(&table, inode(7))->path);
	assert_int_equal(table.entries.count, 1);
	assert_int_equal(table.path_bytes, 0);
}

static void test_temporary_files_take_no_more_room(void **state)
{
	AUTO(file_table_deinit) struct file_table table = { 0 };

	file_table_add(&table, inode(0));
	for (int number = 1; number <= 10 * KEPT_REMOVALS; number++)
		file_table_remove(&table, file_table_add(&table, inode(number)));
	assert_int_equal(table.entries.count, KEPT_REMOVALS + 2);
	assert_false(file_table_find(&table, inode(0))->is_removed);
	assert_null(file_table_find(&table, inode(1)));
}

static void test_a_full_table_forgets_the_oldest(void **state)
{
	AUTO(file_table_deinit) struct file_table table = { 0 };
	int64_t count = 0;

	while (table.eviction_count < 2)
		file_table_add(&table, inode(count++));
	assert_int_equal(table.entries.count, count - 2);
	assert_null(file_table_find(&table, inode(1)));
	assert_non_null(file_table_find(&table, inode(2)));
	assert_non_null(file_table_find(&table, inode(count - 1)));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_an_inode_has_one_entry),
		cmocka_unit_test(test_temporary_files_take_no_more_room),
		cmocka_unit_test(test_a_full_table_forgets_the_oldest),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
