/*
 * The input is four bytes of choices, and an event_list. Its traces are opened twice: as usual, in
 * one chapter, and in chapters of a few events. Both must give the same text.
 */
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>

#include "tests/fuzz/event_list.h"
#include "tests/fuzz/fuzz.h"

#define MOST_TABLES 4 /* that are read of spans/ */
#define ABSENT INT64_MIN

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t max_size) __attribute__((weak));
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned int seed);

struct choices {
	uint8_t contexts, chapters, cut, files;
};

/* A change of any other length would spoil all later records. */
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned int seed)
{
	const size_t record = sizeof(struct event_record), head = sizeof(struct choices);
	uint8_t *line_end = size > head ? memchr(data + head, '\n', size - head) : NULL;
	size_t count = line_end ? (size_t)(data + size - line_end - 1) / record : 0;
	if (!count || seed % 32 == 0)
		return LLVMFuzzerMutate(data, size, max_size);
	uint8_t *at = line_end + 1 + hash_u64(1, seed) % count * record;
	size_t rest = (size_t)(data + size - at);
	if (seed % 8 == 1) {
		memmove(at, at + record, rest - record);
		return size - record;
	}
	if (seed % 8 <= 3 && size + record <= max_size) {
		memmove(at + record, at, rest);
		memmove(at, line_end + 1 + hash_u64(2, seed) % count * record, record);
		size += record;
	}
	LLVMFuzzerMutate(at, record, record);
	if (seed % 3 == 0)
		data[seed / 3 % head] = (uint8_t)hash_u64(3, seed);
	return size;
}

enum window { WHOLE, BEFORE, AFTER, WINDOW_COUNT };

struct subject {
	struct volume *usual, *tiny;
	struct written_events events;
	int64_t cut;
	char windows[WINDOW_COUNT][32];
	uint64_t random;
};

static size_t pick(struct subject *subject, size_t count)
{
	return (subject->random = hash_u64(subject->random, count)) % count;
}

/* Leaves @out empty, and returns false, if there is no such file. */
static bool read_file(struct subject *subject, enum window window, const char *name,
		      struct buffer *out)
{
	AUTO_FREE char *path = xasprintf("%s%s", subject->windows[window], name);
	AUTO_CONTENT content = NULL;
	struct error *err = volume_open_file(subject->usual, path, &content);
	out->length = 0;
	REQUIRE(!err || err->code == ENOENT || err->code == EINVAL, "%s: %s", path, err->message);
	if (refused(err) || !check_file(subject->tiny, path, out))
		return false;
	check_same_text(subject->usual, path, out);
	return true;
}

static void check_one(struct subject *subject, const char *name)
{
	AUTO_BUFFER text = { 0 };
	read_file(subject, (enum window)pick(subject, WINDOW_COUNT), name, &text);
}

/* Rows, as jsonl */

#define FOR_EACH_ROW(row, text) \
	for (const char *row = buffer_string(text); *row; row = strchr(row, '\n') + 1)

/* The row must have that column. */
static const char *value_in(const char *row, const char *column)
{
	char key[32];
	snprintf(key, sizeof(key), "\"%s\":", column);
	const char *found = memmem(row, strcspn(row, "\n"), key, strlen(key));
	REQUIRE(found, "a row has no %s", column);
	return found + strlen(key);
}

static int64_t number_in(const char *row, const char *column)
{
	const char *value = value_in(row, column);
	return *value == 'n' ? ABSENT : strtoll(value, NULL, 10);
}

static int64_t end_of(const char *row)
{
	return number_in(row, "time_ns") + number_in(row, "duration_ns");
}

static int64_t sum_of(struct buffer *rows, const char *column)
{
	int64_t sum = 0;
	FOR_EACH_ROW(row, rows)
	{
		int64_t number = number_in(row, column);
		REQUIRE(number >= 0 || number == ABSENT, "%s is negative: %s", column, row);
		sum += MAX(number, 0);
	}
	return sum;
}

/* A file in each window. */
struct windows {
	struct buffer text[WINDOW_COUNT];
};

static void windows_deinit(struct windows *windows)
{
	for (size_t i = 0; i < WINDOW_COUNT; i++)
		buffer_deinit(&windows->text[i]);
}

/* Any may be the first, which finds nothing prepared. */
static bool read_windows(struct subject *subject, const char *name, struct windows *ret)
{
	bool exists = true;
	for (size_t i = 0, first = pick(subject, WINDOW_COUNT); i < WINDOW_COUNT; i++) {
		enum window window = (enum window)((first + i) % WINDOW_COUNT);
		exists &= read_file(subject, window, name, &ret->text[window]);
	}
	return exists;
}

static void require_sums(struct windows *file, const char *name, const char *column)
{
	REQUIRE(sum_of(&file->text[BEFORE], column) + sum_of(&file->text[AFTER], column) ==
			sum_of(&file->text[WHOLE], column),
		"%s of %s does not add up over two windows", column, name);
}

/* spans/ */

static size_t count_begun_at(struct buffer *rows, int64_t time)
{
	size_t count = 0;
	FOR_EACH_ROW(row, rows)
	count += number_in(row, "time_ns") == time;
	return count;
}

/* What began before the cut, and ends after it or never, is open there. */
static void check_open(const struct subject *subject, const char *name, struct buffer *later,
		       struct buffer *open)
{
	int64_t previous = INT64_MIN;
	FOR_EACH_ROW(row, open)
	{
		REQUIRE(number_in(row, "time_ns") >= previous && end_of(row) == subject->cut,
			"%s: out of order, or not up to %" PRId64 ": %s", name, subject->cut, row);
		previous = number_in(row, "time_ns");
	}
	FOR_EACH_ROW(row, later)
	{
		int64_t time = number_in(row, "time_ns");
		REQUIRE(time >= subject->cut ||
				count_begun_at(open, time) >= count_begun_at(later, time),
			"%s at %" PRId64 " lacks %s", name, subject->cut, row);
	}
}

static bool is_same_thread(const char *a, const char *b)
{
	return number_in(a, "tid") == number_in(b, "tid") &&
	       value_in(a, "stream")[1] == value_in(b, "stream")[1];
}

static void check_states(struct buffer *rows)
{
	FOR_EACH_ROW(row, rows)
	{
		int64_t begin = number_in(row, "time_ns"), end = end_of(row);
		for (const char *other = rows->data; other < row; other = strchr(other, '\n') + 1)
			REQUIRE(!is_same_thread(row, other) || end_of(other) <= begin ||
					number_in(other, "time_ns") >= end,
				"two states of a thread overlap at %" PRId64 ": %s", begin, other);
	}
}

static void check_table(struct subject *subject, const char *table)
{
	static const char *const extensions[] = { "csv", "tsv", "parquet", "svg" };
	AUTO_FREE char *name = xasprintf("spans/%s.jsonl", table);
	AUTO_FREE char *open_name = xasprintf("spans/open/%s.jsonl", table);
	AUTO_FREE char *other = xasprintf("spans/%s%s.%s", pick(subject, 4) ? "" : "open/", table,
					  extensions[pick(subject, ARRAY_SIZE(extensions))]);
	AUTO_BUFFER open = { 0 };
	AUTO_BUFFER open_at_end = { 0 };
	AUTO(windows) rows = { 0 };
	bool opens_first = pick(subject, 2);
	if (opens_first)
		read_file(subject, BEFORE, open_name, &open);
	REQUIRE(read_windows(subject, name, &rows), "%s is listed but does not open", name);
	if (!opens_first)
		read_file(subject, BEFORE, open_name, &open);
	read_file(subject, WHOLE, open_name, &open_at_end);
	check_one(subject, other);

	struct buffer *before = &rows.text[BEFORE], *after = &rows.text[AFTER];
	AUTO_FREE char *both = xasprintf("%s%s", buffer_string(before), buffer_string(after));
	REQUIRE(streq(both, buffer_string(&rows.text[WHOLE])), "two windows of %s do not add up",
		name);
	if (subject->events.runs_backwards)
		return;
	buffer_puts(after, buffer_string(&open_at_end));
	check_open(subject, open_name, after, &open);
	if (!streq(table, "states") || subject->events.has_execs)
		return;
	check_states(&rows.text[WHOLE]);
	buffer_puts(before, buffer_string(&open));
	check_states(before);
}

static void check_spans(struct subject *subject)
{
	AUTO_LISTING listing = { 0 };
	check_directory(subject->tiny, "spans", &listing);
	size_t count = listing.entries.count, first = count ? pick(subject, count) : 0;
	for (size_t i = 0, checked = 0; i < count && checked < MOST_TABLES; i++) {
		const char *name = listing.entries.items[(first + i) % count].name;
		const char *dot = strrchr(name, '.');
		if (!dot || !streq(dot, ".csv"))
			continue;
		AUTO_FREE char *table = xstrndup(name, (size_t)(dot - name));
		check_table(subject, table);
		checked++;
	}
}

/* profile/ */

static void check_threads(struct subject *subject)
{
	static const char name[] = "profile/threads.jsonl";
	static const char *const columns[] = { "events",      "cpu_ns",	    "switches",
					       "runnable_ns", "blocked_ns", "interrupt_ns" };
	AUTO(windows) file = { 0 };
	read_windows(subject, name, &file);
	for (size_t i = 0; i < ARRAY_SIZE(columns); i++)
		require_sums(&file, name, columns[i]);
}

static void check_statistics(struct subject *subject)
{
	static const char name[] = "profile/spans.jsonl";
	AUTO(windows) file = { 0 };
	read_windows(subject, name, &file);
	require_sums(&file, name, "count");
	require_sums(&file, name, "doubtful");
	require_sums(&file, name, "unfinished");
}

static void check_cpus(struct subject *subject)
{
	static const char name[] = "profile/cpus.jsonl";
	static const char *const columns[] = { "busy_ns", "interrupt_ns", "idle_ns", "unknown_ns" };
	AUTO(windows) file = { 0 };
	if (!read_windows(subject, name, &file) || subject->events.runs_backwards)
		return;
	for (size_t i = 0; i < ARRAY_SIZE(columns); i++)
		require_sums(&file, name, columns[i]);
	FOR_EACH_ROW(row, &file.text[AFTER])
	{
		int64_t rest = subject->events.last - subject->cut;
		for (size_t i = 0; i < ARRAY_SIZE(columns) && rest >= 0; i++)
			rest -= number_in(row, columns[i]);
		REQUIRE(!rest, "%s does not add up to the window: %s", name, row);
	}
}

static int64_t folded_total(struct buffer *lines)
{
	int64_t sum = 0;
	FOR_EACH_ROW(line, lines)
	sum += strtoll(memrchr(line, ' ', strcspn(line, "\n")), NULL, 10);
	return sum;
}

/* A later window takes the sizes of some parts from an earlier one. */
static void check_timelines_of(struct subject *subject, const char *directory)
{
	for (size_t i = 0, first = pick(subject, WINDOW_COUNT); i < WINDOW_COUNT; i++) {
		const char *window = subject->windows[(first + i) % WINDOW_COUNT];
		AUTO_FREE char *path = xasprintf("%s%s", window, directory);
		check_timeline(subject->tiny, path);
	}
}

static void check_critical_path(struct subject *subject)
{
	AUTO_FREE char *profile = xasprintf("hosts/a/threads/%zu/profile", 1 + pick(subject, 3));
	AUTO_FREE char *name = xasprintf("%s/critical-path.jsonl", profile);
	AUTO_FREE char *folded_name = xasprintf("%s/critical-path.folded", profile);
	AUTO(windows) file = { 0 };
	if (!read_windows(subject, name, &file))
		return;
	require_sums(&file, name, "duration_ns");
	enum window window = (enum window)pick(subject, WINDOW_COUNT);
	int64_t reached = window == AFTER ? subject->cut : INT64_MIN;
	FOR_EACH_ROW(row, &file.text[window])
	{
		REQUIRE(number_in(row, "time_ns") >= reached &&
				(window != BEFORE || end_of(row) <= subject->cut),
			"%s overlaps itself or leaves its window: %s", name, row);
		reached = end_of(row);
	}
	AUTO_BUFFER folded = { 0 };
	read_file(subject, window, folded_name, &folded);
	REQUIRE(folded_total(&folded) == sum_of(&file.text[window], "duration_ns"),
		"%s has another total", folded_name);
	AUTO_FREE char *thread = xstrndup(profile, strlen(profile) - strlen("profile"));
	check_timelines_of(subject, thread);
}

static void check_listed_profile(struct subject *subject)
{
	static const char *const directories[] = { "profile", "hosts/a/profile",
						   "threads/1/profile", "processes/1/profile" };
	const char *directory = directories[pick(subject, ARRAY_SIZE(directories))];
	AUTO_LISTING listing = { 0 };
	if (refused(volume_list(subject->usual, directory, &listing)))
		return;
	vector_for_each(entry, &listing.entries) {
		AUTO_FREE char *name = xasprintf("%s/%s", directory, entry->name);
		if (!strstr(name, ".pftrace"))
			check_one(subject, name);
	}
}

static void check_timelines(struct subject *subject)
{
	check_timelines_of(subject, "");
}

static void check_unlisted(struct subject *subject)
{
	static const char *const names[] = {
		"threads/1/all/events.txt",
		"processes/1,2/all/events.csv",
		"processes/a/spans/syscalls.csv",
		"threads/0,1/spans/running.parquet",
		"threads/2/spans/open/states.csv",
		"threads/1/profile/spans.parquet",
		"hosts/b/spans/states.csv",
		"where/duration_ns:gt:50/spans/calls.csv",
		"events/sched_switch.svg",
		"info/symbols.csv",
		"info/sync.csv",
		"spans/open/by/job/app:work_start..app:work_end.jsonl",
		"spans/by/job/app:work_start..app:work_end.csv",
		"streams/kernel/c_0/spans/by/size:result/app:work_start..app:work_end.csv",
	};
	for (size_t i = 0; i < 3; i++)
		check_one(subject, names[pick(subject, ARRAY_SIZE(names))]);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static void (*const checks[])(struct subject *) = {
		check_spans,	     check_threads,	   check_statistics, check_cpus,
		check_critical_path, check_listed_profile, check_timelines,  check_unlisted,
	};
	const struct choices *choices = (const struct choices *)data;
	if (size < sizeof(*choices))
		return 0;
	struct subject subject = { .random = choices->files };
	subject.events = event_list_write(data + sizeof(*choices), size - sizeof(*choices),
					  choices->contexts);
	subject.cut = subject.events.first +
		      (subject.events.last - subject.events.first) * choices->cut / UINT8_MAX;
	snprintf(subject.windows[BEFORE], sizeof(*subject.windows), "time/..@%" PRId64 "/",
		 subject.cut);
	snprintf(subject.windows[AFTER], sizeof(*subject.windows), "time/@%" PRId64 "../",
		 subject.cut);
	subject.usual = scratch_open(1);
	subject.tiny =
		scratch_open_tiny(NULL, 1 + choices->chapters % 64, choices->chapters >= 192);
	REQUIRE(subject.usual && subject.tiny, "the traces are refused");
	for (size_t i = 0, first = pick(&subject, ARRAY_SIZE(checks)); i < ARRAY_SIZE(checks); i++)
		checks[(first + i) % ARRAY_SIZE(checks)](&subject);
	volume_close(subject.usual);
	volume_close(subject.tiny);
	return 0;
}
