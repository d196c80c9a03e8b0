/* Windows, the round ones, and paths. */
#include <errno.h>

#include "tests/unit/sample.h"
#include "window/time_window.h"

#define US INT64_C(1000)
#define OPEN INT64_MAX

/* Events from 10 us to 99 us after SAMPLE_EPOCH. */
static struct sample late_sample(void)
{
	sample_begin(false);
	AUTO_BUFFER file = { 0 };
	sample_put_packet(&file, 10, 90, 1, false);
	scratch_write("s", file.data, file.length);
	return sample_open(1);
}

/* From SAMPLE_EPOCH; the end is not included. */
static const struct {
	const char *text;
	int64_t from, to;
} windows[] = {
	{ "..", OPEN, OPEN },
	{ "5ns..7us", 10 * US + 5, 17 * US },
	{ "1.5ms..", 1510 * US, OPEN },
	{ "..2s", OPEN, 2000010 * US },
	{ "2m..1h", 120000010 * US, 3600000010 * US },
	{ "0.5ns..1.5ns", 10 * US + 1, 10 * US + 2 },
	{ "start..end", 10 * US, 99 * US + 1 },
	{ "end-5us..", 94 * US + 1, OPEN },
	{ "2us..+3us", 12 * US, 15 * US },
	{ "..+3us", 10 * US, 13 * US },
	{ "20us+-5us", 25 * US, 35 * US },
	{ "@1700000000000000007..@1700000000.5", 7, 500000 * US },
	{ "2023-11-14T22:13:20.00002..2023-11-14 22:13:21Z", 20 * US, NS_PER_S },
	{ "2023-11-14T23:13:20+01:00..[2023-11-14 22:13:20.000000009]", 0, 9 },
	{ "22:13:20.00005..22:14", 50 * US, 40 * NS_PER_S },
	{ "22:13:19..", -NS_PER_S, OPEN },
};

static struct error *keys_of_window(const char *text, bool local, int64_t *from, int64_t *until)
{
	AUTO_SAMPLE sample = late_sample();
	struct time_window window;
	*from = INT64_MIN;
	*until = INT64_MAX;
	TRY(time_window_parse(text, local, &window));
	return time_window_narrow(&window, sample.trace_index, from, until);
}

START_TEST(windows_become_keys)
{
	int64_t from, until;
	assert_ok(keys_of_window(windows[_i].text, false, &from, &until));
	ck_assert_int_eq(from <= TIME_FIRST ? OPEN : from - SAMPLE_EPOCH, windows[_i].from);
	ck_assert_int_eq(until >= TIME_LAST ? OPEN : until + 1 - SAMPLE_EPOCH, windows[_i].to);
}

/* As typed, and as the manual writes it. */
static const char *const spellings[][2] = {
	{ "1,5s..2,25S", "1.5s..2.25s" },
	{ "0,200s..1234,567s", "0.2s..1234.567s" },
	{ ".5s...75s", "0.5s..0.75s" },
	{ ".5s..+.5MS", "0.5s..+0.5ms" },
	{ " 1.5 s .. + 100 \u00b5s ", "1.5s..+100us" },
	{ "100\u202f\u03bcs..1\u00a0sec", "100us..1s" },
	{ "2 msecs..3 Seconds", "2ms..3s" },
	{ "1min30s..1h 2m", "90s..62m" },
	{ "0..1s", "0s..1s" },
	{ "START + 1us..End - 0", "1us..end" },
	{ "20us \u00b1 5us", "20us+-5us" },
	{ "[1700000000.000020000]..[ 1700000001.5 ]", "@1700000000000020000..@1700000001.5" },
	{ "@1700000000,500..", "@1700000000.5.." },
	{ "2023-11-14 22:13:20,5 UTC..2023-11-15 utc", "@1700000000.5..2023-11-15T00:00" },
	{ "2023-11-14t22:13:20z..2023-11-14_22:13:21 GMT", "@1700000000.0..+1s" },
	{ "2023-11-14 23:13:20 +0100..2023-11-14 17:13:21 UTC-5", "@1700000000.0..+1s" },
	{ "2023-11-14 22:13:20 +0000 UTC..10:13:21 PM", "@1700000000.0..+1s" },
};

START_TEST(typed_windows_mean_what_they_seem_to)
{
	struct time_window typed, clean;
	assert_ok(time_window_parse(spellings[_i][0], false, &typed));
	assert_ok(time_window_parse(spellings[_i][1], false, &clean));
	AUTO_SAMPLE sample = late_sample();
	int64_t from[] = { INT64_MIN, INT64_MIN }, until[] = { INT64_MAX, INT64_MAX };
	assert_ok(time_window_narrow(&typed, sample.trace_index, &from[0], &until[0]));
	assert_ok(time_window_narrow(&clean, sample.trace_index, &from[1], &until[1]));
	ck_assert_int_eq(from[0], from[1]);
	ck_assert_int_eq(until[0], until[1]);
}

/* Each begins at SAMPLE_EPOCH, or is refused. November 14 is day 318. */
static const struct {
	const char *zone, *text, *refusal;
} local_windows[] = {
	{ "EST5", "2023-11-14 17:13:20.." },
	{ "EST5", "17:13:20.." },
	{ "EST5", "22:13:20Z.." },
	{ "EST5", "2023-11-14T23:13:20+01:00.." },
	{ "EST5", "@1700000000.0.." },
	{ "EST5", "2023-11-14 17:13:20..2023-11-14 17:13:19", "ends before it starts" },
	{ "LINT-14", "12:13:20.." },
	{ "LINT-14", "[2023-11-15 12:13:20.000000000].." },
	{ "STD0DST,J1,J318/23:30", "2023-11-14 23:13:20.." },
	{ "STD0DST,J1,J318/23", "22:13:20.." },
	{ "STD0DST,J318/22,J360", "2023-11-14 22:13:20..", "skip that time" },
};

START_TEST(times_without_a_zone_may_be_local)
{
	ck_assert_int_eq(setenv("TZ", local_windows[_i].zone, true), 0);
	int64_t from, until;
	struct error *err = keys_of_window(local_windows[_i].text, true, &from, &until);
	if (local_windows[_i].refusal) {
		assert_fails(err, local_windows[_i].refusal);
	} else {
		assert_ok(err);
		ck_assert_int_eq(from, SAMPLE_EPOCH);
	}
}

static const char *const bad_windows[][2] = {
	{ "", "FROM..TO" },
	{ "1s", "FROM..TO" },
	{ "+-1s", "FROM..TO" },
	{ "1..2", "unit is required" },
	{ "1s..2d", "`2d` is not a time" },
	{ "-1s..", "not a time" },
	{ "@..", "not a time" },
	{ "2023-02-30T00:00..", "not a time" },
	{ "24:00:00..", "not a time" },
	{ "[1s..", "not a time" },
	{ "1s..+2", "not a length" },
	{ "1s+-", "not a length" },
	{ "2s..1s", "ends before it starts" },
	{ "1..2s", "as in `1s`" },
	{ "1700000000.5..", "as in `@1700000000.5`" },
	{ "1700000000..", "as in `@1700000000.0`" },
	{ "[1700000000]..", "not a time" },
	{ "1,500ms..", "thousands" },
	{ "0s...5s", "`..5s` or `..0.5s`" },
	{ "1s2m..", "not a time" },
	{ "1m30..", "not a time" },
	{ "1mss..", "not a time" },
	{ "13:00 pm..", "not a time" },
	{ "17:46 CET..", "not a time" },
	{ "1s-2s", "did you mean `1s..2s`?" },
	{ "17:46 to 17:47", "did you mean `17:46..17:47`?" },
	{ "1s+5ms", "did you mean `1s..+5ms`?" },
};

START_TEST(malformed_windows_are_refused)
{
	struct time_window window;
	assert_fails(time_window_parse(bad_windows[_i][0], false, &window), bad_windows[_i][1]);
}

static const uint32_t event_counts[] = { 1, 2, 30, 31, 61, 999, 1001, 7777 };

START_TEST(round_windows_sort_in_time_order_and_add_up)
{
	AUTO_SAMPLE sample = sample_create((struct sample_shape){ 1, 1, event_counts[_i] });
	struct round_windows listed;
	assert_ok(round_windows_find(sample.trace_index, INT64_MIN, INT64_MAX, &listed));
	ck_assert(event_counts[_i] == 1 ? listed.count == 1
					: listed.count >= 10 && listed.count <= 60);
	AUTO_BUFFER sum = { 0 };
	AUTO_FREE char *last = xstrdup("");
	for (uint64_t i = 0; i < listed.count; i++) {
		AUTO_FREE char *name = round_windows_name(&listed, i);
		char *path = xasprintf("time/%s.txt", name);
		ck_assert_str_lt(last, path);
		free(last);
		last = path;
		AUTO_FREE char *part = sample_cat(&sample, path);
		buffer_puts(&sum, part);
	}
	AUTO_FREE char *whole = sample_cat(&sample, "all/events.txt");
	ck_assert(*whole && streq(buffer_string(&sum), whole));
}

static const struct {
	const char *path;
	int error;
	bool is_directory;
} paths[] = {
	{ "", 0, true },
	{ "/./all//events.csv" },
	{ "streams/s", 0, true },
	{ "streams/s/time/1us../where/n:gt:1/events/note.jsonl" },
	{ "all/events.xml", ENOENT },
	{ "events/tock.csv", ENOENT },
	{ "streams/s/README.txt", ENOENT },
	{ "where/n:gt:1/ctf2", ENOENT },
	{ "README.txt/x", ENOTDIR },
	{ "time/soon.txt", EINVAL },
	{ "where/m:eq:1", EINVAL },
	{ "where/n:lt:many", EINVAL },
};

START_TEST(paths_are_looked_up)
{
	AUTO_SAMPLE sample = late_sample();
	struct entry_kind kind = { 0 };
	struct error *err = volume_lookup(sample.volume, paths[_i].path, &kind);
	ck_assert_int_eq(err ? err->code : 0, paths[_i].error);
	ck_assert_int_eq(kind.is_directory, paths[_i].is_directory);
	error_destroy(err);
}

void unit_add_tests(TCase *tests)
{
	add_table_test(tests, windows_become_keys, windows);
	add_table_test(tests, typed_windows_mean_what_they_seem_to, spellings);
	add_table_test(tests, times_without_a_zone_may_be_local, local_windows);
	add_table_test(tests, malformed_windows_are_refused, bad_windows);
	add_table_test(tests, round_windows_sort_in_time_order_and_add_up, event_counts);
	add_table_test(tests, paths_are_looked_up, paths);
}
