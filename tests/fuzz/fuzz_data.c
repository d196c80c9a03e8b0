/* The input is a whole trace: its metadata, then each data file after a SEPARATOR. */
#include "tests/fuzz/fuzz.h"

#define SEPARATOR "\n--next file--\n"
#define MOST_FILES 5
#define MOST_ENTRIES 8 /* that are read of one directory */

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t max_size) __attribute__((weak));
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned int seed);

static size_t first_file_size(const uint8_t *data, size_t size)
{
	const uint8_t *end = size ? memmem(data, size, SEPARATOR, strlen(SEPARATOR)) : NULL;
	return end ? (size_t)(end - data) : size;
}

/* Most changes to the metadata only get it refused, and other targets try those. */
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned int seed)
{
	size_t kept = first_file_size(data, size) + strlen(SEPARATOR);
	if (seed % 4 == 0 || kept >= MIN(size, max_size))
		kept = 0;
	return kept + LLVMFuzzerMutate(data + kept, size - kept, max_size - kept);
}

static void write_trace(const uint8_t *data, size_t size)
{
	static const char *const names[MOST_FILES] = { "metadata", "a_0", "a_1", "b", "c" };
	scratch_clear();
	for (size_t i = 0, at = 0; i < MOST_FILES && at <= size; i++) {
		size_t length = first_file_size(data + at, size - at);
		scratch_write(names[i], data + at, length);
		at += length + strlen(SEPARATOR);
	}
}

static size_t count_lines(const struct buffer *text)
{
	size_t count = 0;
	for (size_t i = 0; i < text->length; i++)
		count += text->data[i] == '\n';
	return count;
}

/* Checks the files of a directory whose names end in @suffix. */
static void check_files(struct volume *volume, const char *directory, const char *suffix)
{
	AUTO_LISTING listing = { 0 };
	check_directory(volume, directory, &listing);
	AUTO_BUFFER text = { 0 };
	size_t checked = 0;
	vector_for_each(entry, &listing.entries) {
		AUTO_FREE char *path = xasprintf("%s/%s", directory, entry->name);
		if (!entry->is_directory && streq(path + strlen(path) - strlen(suffix), suffix) &&
		    checked++ < MOST_ENTRIES)
			check_file(volume, path, &text);
	}
}

static void check_plots(struct volume *volume)
{
	AUTO_LISTING listing = { 0 };
	check_directory(volume, "events", &listing);
	AUTO_BUFFER text = { 0 };
	for (size_t i = 0; i < MIN(listing.entries.count, MOST_ENTRIES); i++) {
		const char *name = listing.entries.items[i].name;
		AUTO_FREE char *path =
			xasprintf("events/%.*s.svg", (int)(strrchr(name, '.') - name), name);
		check_file(volume, path, &text);
	}
}

/* The time of the line that has byte @offset of @whole, which is jsonl; or NULL. */
static char *time_at(struct buffer *whole, size_t offset)
{
	const char *text = buffer_string(whole);
	const char *line = memrchr(text, '\n', offset);
	const char *time = skip_prefix(line ? line + 1 : text, "{\"time_ns\":");
	size_t digits = time ? strspn(time, "-0123456789") : 0;
	return digits ? xstrndup(time, digits) : NULL;
}

/* Divides the trace in two at the time of the line in the middle. */
static void check_windows(struct volume *volume, struct buffer *whole)
{
	const char *text = buffer_string(whole);
	AUTO_FREE char *time = time_at(whole, whole->length / 2);
	if (!time)
		return;
	/* Events without a clock come first, and are in no window. */
	while (skip_prefix(text, "{\"time_ns\":null"))
		text = strchr(text, '\n') + 1;
	AUTO_FREE char *before_path = xasprintf("time/..@%s.jsonl", time);
	AUTO_FREE char *after_path = xasprintf("time/@%s...jsonl", time);
	AUTO_BUFFER before = { 0 };
	AUTO_BUFFER after = { 0 };
	check_file(volume, before_path, &before);
	check_file(volume, after_path, &after);
	buffer_puts(&before, buffer_string(&after));
	REQUIRE(streq(buffer_string(&before), text), "%s and %s do not add up", before_path,
		after_path);
}

/* The middle half of the lines, or NULL. One window would be refused if time runs backwards. */
static char *middle_window(struct buffer *whole)
{
	AUTO_FREE char *from = time_at(whole, whole->length / 4);
	AUTO_FREE char *to = time_at(whole, whole->length / 4 * 3);
	return from && to ? xasprintf("time/@%s../time/..@%s", from, to) : NULL;
}

/* Returns a window to cut, or NULL. */
static char *check_trace(struct volume *volume, size_t choice)
{
	static const struct {
		const char *suffix;
		size_t header_lines;
	} formats[] = { { ".txt", 0 }, { ".csv", 1 }, { ".tsv", 1 } };

	AUTO_BUFFER whole = { 0 };
	if (!check_file(volume, "all/events.jsonl", &whole))
		return NULL;
	AUTO_BUFFER text = { 0 };
	for (size_t i = 0; i < ARRAY_SIZE(formats); i++) {
		AUTO_FREE char *path = xasprintf("all/events%s", formats[i].suffix);
		REQUIRE(!check_file(volume, path, &text) ||
				count_lines(&text) == count_lines(&whole) + formats[i].header_lines,
			"%s: an event is not one line", path);
	}
	check_windows(volume, &whole);
	check_files(volume, "events", ".csv");
	check_files(volume, "events", ".tsv");
	check_files(volume, "parquet", ".parquet");

	/* The rest take turns, for more runs a second. */
	static const char *const others[][2] = {
		{ "streams", ".txt" }, { "info", "" },
		{ "ctf2", "" },	       { "where/rel_ns:ge:1/events", ".csv" },
		{ "time", "0s.txt" },  { "where/rel_ns:ge:1/parquet", ".parquet" },
		{ "spans", "" },       { "profile", "" },
		{ "ctf", "" },	       { "spans/open", "" },
	};
	const char *const *other = others[choice % ARRAY_SIZE(others)];
	/* Without any event class, there is no column to test. */
	if (whole.length || !skip_prefix(other[0], "where/"))
		check_files(volume, other[0], other[1]);
	if (streq(other[0], "profile"))
		check_timeline(volume, "");
	if (streq(other[0], "info"))
		check_plots(volume);
	return middle_window(&whole);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	write_trace(data, size);
	struct volume *volume = scratch_open(1);
	AUTO_FREE char *window = volume ? check_trace(volume, size) : NULL;
	if (window)
		check_cut(volume, window, size % 2 ? "ctf" : "ctf2");
	else
		volume_close(volume);
	return 0;
}
