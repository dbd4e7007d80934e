#include "support/support.h"

#include "symbols/symbol_table.h"

/* Each mask lets other bytes of the addresses differ, for an odd or an even number of passes. */
static void sorting_is_by_address_and_keeps_the_order_of_equals(void **state)
{
	static const uint64_t masks[] = { 0, 0x70, 0xff000300, UINT64_MAX };
	struct symbol symbols[1000];

	for (size_t m = 0; m < ARRAY_SIZE(masks); m++) {
		for (uint32_t i = 0; i < ARRAY_SIZE(symbols); i++)
			symbols[i] = (struct symbol){ i * UINT64_C(0x9e3779b97f4a7c15) & masks[m],
						      ~i, i };
		sort_by_start(symbols, ARRAY_SIZE(symbols), sizeof(*symbols));
		for (size_t i = 1; i < ARRAY_SIZE(symbols); i++) {
			struct symbol a = symbols[i - 1], b = symbols[i];

			assert_true(a.start < b.start || (a.start == b.start && a.name < b.name));
			assert_int_equal(b.size, ~b.name);
		}
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(sorting_is_by_address_and_keeps_the_order_of_equals),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
