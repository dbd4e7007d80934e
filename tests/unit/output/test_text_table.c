/* The renderer of text tables, against exact text. */
#include "support/support.h"

#include "output/text/table.h"

#define X10 "xxxxxxxxxx"
#define X50 X10 X10 X10 X10 X10
#define BLANK10 "          "

static void check_with(struct printer printer, const struct text_table *table, const char *expected)
{
	AUTO_FREE char *text = NULL;
	size_t size = 0;

	printer.out = open_memstream(&text, &size);
	print_table(&printer, table);
	assert_int_equal(fclose(printer.out), 0);
	assert_string_equal(text, expected);
}

static void check(const struct text_table *table, int width, const char *expected)
{
	check_with((struct printer){ .terminal_width = width }, table, expected);
}

static struct text_cell text(const char *string)
{
	return text_cell(bytes_of(string));
}

static struct text_cell title(const char *string, const char *suffix)
{
	return title_cell(bytes_of(string), STYLE_RED, suffix);
}

static void names_get_what_the_figures_leave(void **state)
{
	static const int widths[] = { 0, 40, 80, 300 };
	TEXT_TABLE(table, { "Commands" }, { "runs", 8 }, { "CPU" }, { .width = 2 });

	text_table_add_row(&table, 1, STYLE_PLAIN, text("cc1"), count_cell(1200),
			   duration_cell(SECOND));
	text_table_add_row(&table, 2, STYLE_FAINT, more_cell(3), EMPTY_CELL,
			   duration_cell(UNKNOWN));
	for (size_t i = 0; i < ARRAY_SIZE(widths); i++)
		check(&table, widths[i],
		      "\n"
		      "Commands                                                          runs     "
		      "CPU\n"
		      "  cc1                                                            1,200  "
		      "1.00 s\n"
		      "    3 more                                                                  "
		      " ?\n");
}

static void names_grow_as_far_as_they_need_and_can(void **state)
{
	TEXT_TABLE(table, { "Names", 12 }, { "n", 3 });

	text_table_add_row(&table, 1, STYLE_PLAIN, text("abcdefghijklmnop"), count_cell(1));
	text_table_add_row(&table, 1, STYLE_PLAIN, title("abcdefghijklmnop", " (a)"),
			   count_cell(2));
	check(&table, 80,
	      "\n"
	      "Names         n\n"
	      "  abcdefghi…  1\n"
	      "  abc…op (a)  2\n");
	check(&table, 86,
	      "\n"
	      "Names               n\n"
	      "  abcdefghijklmnop  1\n"
	      "  abcdef…lmnop (a)  2\n");
	check(&table, 300,
	      "\n"
	      "Names                   n\n"
	      "  abcdefghijklmnop      1\n"
	      "  abcdefghijklmnop (a)  2\n");
}

static void columns_of_text_share_the_spare_width(void **state)
{
	TEXT_TABLE(table, { .width = 4 }, { .width = 5, .text_margin = 1 });

	text_table_add_row(&table, 0, STYLE_PLAIN, text("abcdefghijkl"), text("ABCDEFG"));
	check(&table, 80, "abc… ABC…\n");
	check(&table, 84, "abcde… ABCDE…\n");
	check(&table, 90, "abcdefghij… ABCDEFG\n");
}

static void a_name_that_may_wrap_widens_its_column_only_to_fit(void **state)
{
	TEXT_TABLE(table, { .width = 10 }, { .width = 3 });

	text_table_add_row(&table, 1, STYLE_PLAIN, wrapping_cell(title("Copy it", " (db)")),
			   count_cell(1));
	text_table_add_row(&table, 1, STYLE_PLAIN, wrapping_cell(title(X50 X50, "!")),
			   count_cell(2));
	check(&table, 80,
	      "  Copy it (db)\n"
	      "            1\n"
	      "  " X10 X10 X10 "xxxxxxxx…xxxxxxxx" X10 X10 X10 "!\n"
	      "            2\n");
	check(&table, 132,
	      "  Copy it (db)  1\n"
	      "  " X50 X50 "!\n"
	      "                2\n");
}

static void a_detail_goes_below_if_there_is_no_room(void **state)
{
	TEXT_TABLE(table, { .width = 12 }, { .width = 3 });
	struct text_cell name = text("Fetch");

	text_cell_set_detail(&name, bytes_of("git pull"));
	text_table_add_row(&table, 1, STYLE_PLAIN, name, count_cell(1));
	check(&table, 85,
	      "  Fetch       1\n"
	      "    > git pull\n");
	check(&table, 86, "  Fetch > git pull  1\n");
}

static void a_suffix_can_be_cut_before_the_name(void **state)
{
	static const char *const names[] = { "f", "parse", "parse_arguments" };
	TEXT_TABLE(table, { .width = 14 }, { .width = 3 });

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		struct text_cell name = title(names[i], "  libfoo.so");

		name.least_suffix = 6;
		text_table_add_row(&table, 0, STYLE_PLAIN, name, count_cell(1));
	}
	check(&table, 80,
	      "f  libfoo.so    1\n"
	      "parse  libfoo…  1\n"
	      "pars…nts  lib…  1\n");
}

static void a_figure_is_never_cut(void **state)
{
	TEXT_TABLE(table, { .width = 10 }, { .width = 4 }, { .width = 4 });

	text_table_add_row(&table, 0, STYLE_PLAIN, text("abcdefghi"), count_cell(12345),
			   count_cell(1));
	check(&table, 80, "abcdef… 12,345   1\n");
	check(&table, 132, "abcdefghi 12,345   1\n");
}

static void wide_figures_keep_a_blank_between_them(void **state)
{
	TEXT_TABLE(table, { .width = 12 }, { .width = 4 }, { .width = 4 });

	text_table_add_row(&table, 0, STYLE_PLAIN, text("a"), text("1234"), text("5678"));
	text_table_add_row(&table, 0, STYLE_PLAIN, text("abc"), text("12562047h 47m"),
			   text("12562047h 47m"));
	text_table_add_row(&table, 0, STYLE_PLAIN, uncut_cell(text("abcdefghijkl")), text("1234"),
			   text("5678"));
	check(&table, 80,
	      "a          1234 5678\n"
	      "… 12562047h 47m 12562047h 47m\n"
	      "abcdefghijkl 1234 5678\n");
}

static void a_line_takes_the_whole_width_and_widens_nothing(void **state)
{
	TEXT_TABLE(table, { .width = 4 }, { .width = 3 });

	text_table_add_row(&table, 0, STYLE_PLAIN, text("a"), count_cell(1));
	text_table_add_line(&table, 2, bytes_of(X50 X50));
	check(&table, 80, "a     1\n    " X50 X10 X10 "xxxxx…\n");
	check(&table, 132, "a     1\n    " X50 X50 "\n");
}

static void wide_and_combining_characters_keep_columns_straight(void **state)
{
	TEXT_TABLE(table, { .width = 8 }, { .width = 2 });

	text_table_add_row(&table, 0, STYLE_PLAIN, text("日本語の名前"), count_cell(1));
	text_table_add_row(&table, 0, STYLE_PLAIN, title("日本語の名前", ""), count_cell(2));
	text_table_add_row(&table, 0, STYLE_PLAIN, text("re\u0301sume\u0301s!"), count_cell(3));
	check(&table, 80,
	      "日本語…  1\n"
	      "日本…前  2\n"
	      "re\u0301sume\u0301s! 3\n");
	check(&table, 132,
	      "日本語の名前 1\n"
	      "日本語の名前 2\n"
	      "re\u0301sume\u0301s!     3\n");
}

static void only_styles_steer_the_terminal(void **state)
{
	TEXT_TABLE(table, { "T\a", 20 }, { .width = 4, .text_margin = 1 },
		   { "n", 2, .style = STYLE_BLUE });
	struct text_cell name = title("\033[2J", "\r"), bar = { 0 };

	text_cell_set_detail(&name, bytes_of("\xff"));
	text_cell_append_bar(&bar, STYLE_GREEN, 2, "#");
	text_cell_append_bar(&bar, STYLE_YELLOW, 1, "=");
	text_table_add_row(&table, 0, STYLE_PLAIN, name, bar, count_cell(1));
	check_with((struct printer){ .has_colour = true }, &table,
		   "\n"
		   "\033[1mT\\x07\033[0m" BLANK10 BLANK10 "\033[34mn\033[0m\n"
		   "\\x1b[2J\033[31m\\x0d\033[0m\033[2m > \033[0m\\xff   "
		   "\033[32m##\033[0m\033[33m=\033[0m 1\n");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(names_get_what_the_figures_leave),
		cmocka_unit_test(names_grow_as_far_as_they_need_and_can),
		cmocka_unit_test(columns_of_text_share_the_spare_width),
		cmocka_unit_test(a_name_that_may_wrap_widens_its_column_only_to_fit),
		cmocka_unit_test(a_detail_goes_below_if_there_is_no_room),
		cmocka_unit_test(a_suffix_can_be_cut_before_the_name),
		cmocka_unit_test(a_figure_is_never_cut),
		cmocka_unit_test(wide_figures_keep_a_blank_between_them),
		cmocka_unit_test(a_line_takes_the_whole_width_and_widens_nothing),
		cmocka_unit_test(wide_and_combining_characters_keep_columns_straight),
		cmocka_unit_test(only_styles_steer_the_terminal),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
