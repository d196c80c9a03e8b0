/* The wording of numbers and names in reports. */
#include "plots/wording.h"
#include "tests/unit/unit.h"
#include "window/time_window.h"

#define AUTO_WORDS CLEANUP(arena_deinit) struct arena

START_TEST(numbers_read_easily)
{
	AUTO_WORDS arena = { 0 };
	ck_assert_str_eq(word_count(&arena, 1002003), "1,002,003");
	ck_assert_str_eq(word_count(&arena, UINT64_MAX), "18,446,744,073,709,551,615");
	ck_assert_str_eq(word_count_of(&arena, 1, "class"), "1 class");
	ck_assert_str_eq(word_count_of(&arena, 0, "class"), "0 classes");
	ck_assert_str_eq(word_rounded(&arena, 999.4), "999");
	ck_assert_str_eq(word_rounded(&arena, 999600), "1M");
	ck_assert_str_eq(word_duration(&arena, 279651137), "279.6ms");
	ck_assert_str_eq(word_duration(&arena, 100 * NS_PER_S - 1), "99.99s");
	ck_assert_str_eq(word_duration(&arena, 100 * NS_PER_S), "1m 40s");
	ck_assert_str_eq(word_duration(&arena, 3600 * NS_PER_S), "1h 0m");
	ck_assert_str_eq(word_duration(&arena, 510797 * NS_PER_S + 7), "5d 21h");
	ck_assert_str_eq(word_duration(&arena, UINT64_MAX), "213503d 23h");
}
END_TEST

START_TEST(times_read_back_as_windows)
{
	uint64_t state = 1;
	for (int i = 0; i < 10000; i++) {
		AUTO_WORDS arena = { 0 };
		uint64_t ns = unit_random(&state) >> i % 64;
		uint64_t scale = unit_random(&state) >> i % 61;
		const char *name = arena_printf(&arena, "%s..", word_time(&arena, ns, scale));
		struct time_window window;
		assert_ok(time_window_parse(name, false, &window));
		ck_assert_msg(window.from.offset == ns, "%s", name);
	}
}
END_TEST

START_TEST(names_are_cut_between_characters)
{
	AUTO_WORDS arena = { 0 };
	ck_assert_str_eq(word_fitted(&arena, "αβγδεζηθι", 9), "αβγδεζηθι");
	ck_assert_str_eq(word_fitted(&arena, "αβγδεζηθικ", 9), "αβ...ηθικ");
	ck_assert_str_eq(word_fitted(&arena, "\xc2\x9b\xce", 20), "\\xc2\\x9b\\xce");
}
END_TEST

void unit_add_tests(TCase *tests)
{
	tcase_add_test(tests, numbers_read_easily);
	tcase_add_test(tests, times_read_back_as_windows);
	tcase_add_test(tests, names_are_cut_between_characters);
}
