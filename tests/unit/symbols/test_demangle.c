#include "support/support.h"

#include "base/bytes.h"
#include "symbols/demangle.h"

#define BASE_36 "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"

static void assert_demangles(const char *symbol, const char *expected)
{
	AUTO(buffer_deinit) struct buffer out = { 0 };

	demangle_append(&out, symbol);
	assert_string_equal(buffer_string(&out), expected);
}

/* f<a<a<int, int>, a<int, int>>...>, in which each level names the one below it twice. */
static const char *doubling(struct buffer *symbol, const char *before, int depth)
{
	buffer_printf(symbol, "_Z1fI%s1aI", before);
	for (int level = 1; level < depth; level++)
		buffer_append_string(symbol, "S0_I");
	buffer_append_string(symbol, "iiE");
	for (int level = 1; level < depth; level++)
		buffer_printf(symbol, "S%.*s%c_E", level >= 36, "1", BASE_36[level % 36]);
	buffer_append_string(symbol, "Evv");
	return buffer_string(symbol);
}

static void usual_names_are_demangled(void **state)
{
	assert_demangles("main", "main");
	assert_demangles("_ZN1a1bIiE1cEv", "a::b<int>::c");
	assert_demangles("_ZN1a1b17h0123456789abcdefE", "a::b");
	assert_demangles("_RINvC1a1bFG0_EuE", "a::b::<for<'a, 'b> fn()>");
	assert_demangles("_RNvC3CFG7push_it", "CFG::push_it");
	assert_demangles("_RNvC01b", "::b");
	assert_demangles("_Z14STSTSTSTSTSTSTv", "STSTSTSTSTSTST");
}

static void a_name_of_terabytes_is_cut(void **state)
{
	AUTO(buffer_deinit) struct buffer symbol = { 0 };
	AUTO(buffer_deinit) struct buffer out = { 0 };

	demangle_append(&out, doubling(&symbol, "", 45));
	assert_int_equal(out.size, 1024);
	assert_true(text_starts_with(buffer_bytes(&out), "f<a<a<a<"));
}

/* Under the sanitizers, this shows that the cut leaks nothing. */
static void so_is_a_long_one_in_punycode(void **state)
{
	AUTO(buffer_deinit) struct buffer symbol = { 0 };
	AUTO(buffer_deinit) struct buffer out = { 0 };

	buffer_printf(&symbol, "_RNvNvC1au1104x%01099d_qqa1b", 0);
	demangle_append(&out, buffer_string(&symbol));
	assert_int_equal(out.size, 1024);
	assert_true(text_starts_with(buffer_bytes(&out), "a::x000"));
}

static void names_that_would_take_years_stay_as_they_are(void **state)
{
	const char *rust = "_RNvMINtC1a1bFGzzzzzzzzz_EuEu1c";
	AUTO(buffer_deinit) struct buffer symbol = { 0 };
	const char *cxx = doubling(&symbol, "Dp", 45);

	assert_demangles(rust, rust);
	/* At the full allowance each, these would outlast the test's time limit. */
	for (int i = 0; i < 700; i++)
		assert_demangles(cxx, cxx);
	assert_demangles("_ZN1a1bEv", "a::b");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(usual_names_are_demangled),
		cmocka_unit_test(a_name_of_terabytes_is_cut),
		cmocka_unit_test(so_is_a_long_one_in_punycode),
		cmocka_unit_test(names_that_would_take_years_stay_as_they_are),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
