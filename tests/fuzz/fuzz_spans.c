/*
 * The input is a list of events, which become a synthetic kernel trace and a user-space trace of
 * one host. Every value is a byte, so that threads, CPUs and addresses often meet again.
 */
#include <inttypes.h>

#include "meanings/tracers.h"
#include "tests/fuzz/fuzz.h"

#define STREAMS_PER_TRACE 3
#define VALUE_COUNT 6
#define MOST_FILES 6 /* that are read of spans/ */

struct record {
	uint8_t stream : 3;
	uint8_t ends_packet : 1;
	uint8_t loses_events : 1, loses_packet : 1; /* as it ends */
	uint8_t class;
	int8_t delay;
	uint8_t values[VALUE_COUNT];
};

struct packet_context {
	uint32_t bits, begin, end;
	uint8_t cpu, sequence, discarded, padding;
};

struct stream_writer {
	struct buffer file, events;
	struct packet_context context;
};

/* Beside those of the tracers' vocabulary. Their fields are ARG_TID and so on, as there. */
static const struct meaning other_events[] = {
	{ "app:work_start", .fields = { "job", "size", "what" } },
	{ "app:work_end", .fields = { "job", "result" } },
	{ "lttng_ust_lib:load", .fields = { "baddr", "memsz", "path" } },
	{ "lttng_ust_lib:unload", .fields = { "baddr" } },
	{ "lttng_ust_statedump:start" },
	{ "lttng_ust_statedump:bin_info", .fields = { "baddr", "memsz", "path" } },
	{ "lttng_ust_statedump:end" },
};

static size_t class_count(void)
{
	size_t count = 0;
	while (tracer_vocabulary.meanings[count].name)
		count++;
	return ARRAY_SIZE(other_events) + count;
}

static const struct meaning *class_at(size_t id)
{
	size_t known = class_count() - ARRAY_SIZE(other_events);
	return id < known ? &tracer_vocabulary.meanings[id] : &other_events[id - known];
}

/* NULL if the argument has no field, or one that an earlier argument has too. */
static const char *field_at(const struct meaning *class, unsigned int argument)
{
	const char *name = class->fields[argument];
	name = name ? name + (*name == '!') : NULL;
	for (unsigned int i = 0; name && i < argument; i++) {
		if (streq_or_null(field_at(class, i), name))
			return NULL;
	}
	return name;
}

static void declare_class(struct buffer *out, size_t id)
{
	const struct meaning *class = class_at(id);
	size_t length = strcspn(class->name, "*"), used = 0;
	const char *rest = class->name + length;
	buffer_printf(out, "event { id = %zu; name = \"%.*s%s%s\"; fields := struct { ", id,
		      (int)length, class->name, *rest ? "read" : "", *rest ? rest + 1 : "");
	for (unsigned int i = 0; i < MOST_ARGUMENTS && used < VALUE_COUNT; i++) {
		const char *name = field_at(class, i);
		if (!name)
			continue;
		bool is_text = tracer_vocabulary.texts & BIT(i);
		buffer_printf(out, "%s %s%s; ", is_text ? "text" : "s8", name,
			      is_text || tracer_vocabulary.arrays & BIT(i) ? "[1]" : "");
		used++;
	}
	if (used < VALUE_COUNT)
		buffer_printf(out, "s8 rest[%zu]; ", VALUE_COUNT - used);
	buffer_puts(out, "}; };\n");
}

/* Only the classes that @occur are declared, since parsing them all would take most of a run. */
static void write_metadata(const char *domain, const char *context, const bool *occur)
{
	AUTO_BUFFER text = { 0 };
	buffer_printf(&text,
		      "/* CTF 1.8 */\n"
		      "trace { major = 1; minor = 8; byte_order = %s; };\n"
		      "env { domain = \"%s\"; tracer_name = \"lttng\"; };\n"
		      "clock { name = c; };\n"
		      "typealias integer { size = 8; } := u8;\n"
		      "typealias integer { size = 8; signed = true; } := s8;\n"
		      "typealias integer { size = 8; encoding = UTF8; } := text;\n"
		      "typealias integer { size = 32; align = 8; } := u32;\n"
		      "typealias integer { size = 32; align = 8; map = clock.c.value; } := time;\n"
		      "stream {\n"
		      "  packet.context := struct { u32 packet_size; time timestamp_begin;\n"
		      "    time timestamp_end; u8 cpu_id; u8 packet_seq_num; u8 events_discarded; "
		      "u8 p; };\n"
		      "  event.header := struct { u8 id; time timestamp; };\n"
		      "  event.context := struct { s8 %s; };\n"
		      "};\n",
		      __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ ? "le" : "be", domain, context);
	for (size_t id = 0; id < class_count(); id++) {
		if (occur[id])
			declare_class(&text, id);
	}
	AUTO_FREE char *name = xasprintf("%s/metadata", domain);
	scratch_write(name, text.data, text.length);
}

static void end_packet(struct stream_writer *stream, uint32_t now)
{
	stream->context.end = now;
	stream->context.bits = 8 * (uint32_t)(sizeof(stream->context) + stream->events.length);
	buffer_append(&stream->file, &stream->context, sizeof(stream->context));
	buffer_append(&stream->file, stream->events.data, stream->events.length);
	stream->events.length = 0;
	stream->context.begin = now;
	stream->context.sequence++;
}

static void add_event(struct stream_writer *stream, const struct record *record, uint32_t now)
{
	buffer_putc(&stream->events, (char)(record->class % class_count()));
	buffer_append(&stream->events, &now, sizeof(now));
	buffer_append(&stream->events, &record->values[VALUE_COUNT - 1], 1);
	buffer_append(&stream->events, record->values, VALUE_COUNT);
	if (!record->ends_packet)
		return;
	stream->context.discarded += record->loses_events;
	end_packet(stream, now);
	stream->context.sequence += record->loses_packet;
}

/* Returns the time at which they end. @choice picks the contexts. */
static uint32_t write_traces(const struct record *records, size_t count, size_t choice)
{
	struct stream_writer streams[2 * STREAMS_PER_TRACE] = { 0 };
	bool occur[2][UINT8_MAX + 1] = { 0 };
	for (size_t i = 0; i < ARRAY_SIZE(streams); i++)
		streams[i].context.cpu = (uint8_t)(i % STREAMS_PER_TRACE);
	uint32_t now = 1024, latest = now;
	for (const struct record *record = records; record < records + count; record++) {
		size_t stream = record->stream % ARRAY_SIZE(streams);
		/* Time seldom runs backwards. */
		now = record->delay < -120 ? latest - 100 : latest + (uint32_t)abs(record->delay);
		latest = MAX(latest, now);
		occur[stream / STREAMS_PER_TRACE][record->class % class_count()] = true;
		add_event(&streams[stream], record, now);
	}
	scratch_clear();
	write_metadata("kernel", choice & 1 ? "tid" : "prio", occur[0]);
	write_metadata("ust", choice & 2 ? "vtid" : "vpid", occur[1]);
	for (size_t i = 0; i < ARRAY_SIZE(streams); i++) {
		end_packet(&streams[i], latest);
		AUTO_FREE char *name =
			xasprintf("%s/c_%zu", i < STREAMS_PER_TRACE ? "kernel" : "ust",
				  i % STREAMS_PER_TRACE);
		scratch_write(name, streams[i].file.data, streams[i].file.length);
		buffer_deinit(&streams[i].file);
		buffer_deinit(&streams[i].events);
	}
	return latest;
}

/* Narrowing changes no row, so two adjacent windows have the rows of the whole. */
static void check_windows(struct volume *volume, const char *path, const struct buffer *whole,
			  uint32_t cut)
{
	AUTO_FREE char *before_path = xasprintf("time/..@%" PRIu32 "/%s", cut, path);
	AUTO_FREE char *after_path = xasprintf("time/@%" PRIu32 "../%s", cut, path);
	AUTO_BUFFER before = { 0 };
	AUTO_BUFFER after = { 0 };
	check_file(volume, before_path, &before);
	check_file(volume, after_path, &after);
	buffer_append(&before, after.data, after.length);
	REQUIRE(before.length == whole->length &&
			(!whole->length || memcmp(before.data, whole->data, whole->length) == 0),
		"%s and %s do not add up", before_path, after_path);
}

static void check_spans(struct volume *volume, uint32_t cut, size_t choice)
{
	static const char *const extensions[] = { "csv", "tsv", "parquet" };
	AUTO_LISTING listing = { 0 };
	check_directory(volume, "spans", &listing);
	AUTO_BUFFER text = { 0 };
	size_t checked = 0;
	vector_for_each(entry, &listing.entries) {
		const char *dot = strrchr(entry->name, '.');
		if (!dot || !streq(dot, ".csv") || checked++ >= MOST_FILES)
			continue;
		int stem = (int)(dot - entry->name);
		AUTO_FREE char *path = xasprintf("spans/%.*s.jsonl", stem, entry->name);
		AUTO_FREE char *other = xasprintf("spans/%.*s.%s", stem, entry->name,
						  extensions[choice % ARRAY_SIZE(extensions)]);
		check_file(volume, other, &text);
		if (check_file(volume, path, &text))
			check_windows(volume, path, &text, cut);
	}
}

static uint64_t cpu_time(struct volume *volume, const char *window)
{
	static const char key[] = "\"cpu_ns\":";
	AUTO_FREE char *path = xasprintf("%sprofile/threads.jsonl", window);
	AUTO_BUFFER text = { 0 };
	check_file(volume, path, &text);
	uint64_t sum = 0;
	for (const char *at = buffer_string(&text); (at = strstr(at, key));)
		sum += strtoull(at += strlen(key), NULL, 10);
	return sum;
}

static void check_profile(struct volume *volume, uint32_t cut, size_t choice)
{
	AUTO_FREE char *before = xasprintf("time/..@%" PRIu32 "/", cut);
	AUTO_FREE char *after = xasprintf("time/@%" PRIu32 "../", cut);
	REQUIRE(cpu_time(volume, before) + cpu_time(volume, after) == cpu_time(volume, ""),
		"the CPU times of %s and %s do not add up", before, after);
	const char *const windows[] = { "", before, after };
	const char *window = windows[choice % ARRAY_SIZE(windows)];
	AUTO_FREE char *spans = xasprintf("%sprofile/spans.csv", window);
	AUTO_FREE char *stacks = xasprintf("%sprofile/stacks.folded", window);
	AUTO_BUFFER text = { 0 };
	check_file(volume, spans, &text);
	check_file(volume, stacks, &text);
	check_timeline(volume, window);
}

/* Whether these exist depends on the input. */
static void check_optional(struct volume *volume, size_t choice)
{
	static const char *const paths[] = {
		"threads/1/all/events.txt",
		"processes/1,2/all/events.csv",
		"processes/a/spans/syscalls.csv",
		"threads/0,1/spans/running.parquet",
		"where/duration_ns:gt:50/spans/calls.csv",
		"spans/running.svg",
		"time/..2us/spans/open/calls.csv",
		"spans/open/by/job/app:work_start..app:work_end.jsonl",
		"threads/1/profile/spans.parquet",
		"spans/by/job/app:work_start..app:work_end.csv",
		"streams/kernel/c_0/spans/by/size:result/app:work_start..app:work_end.parquet",
	};
	const char *path = paths[choice % ARRAY_SIZE(paths)];
	AUTO_CONTENT content = NULL;
	AUTO_BUFFER text = { 0 };
	if (!refused(volume_open_file(volume, path, &content)))
		check_file(volume, path, &text);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	if (!size)
		return 0;
	size_t choice = data[0];
	uint32_t end = write_traces((const struct record *)(data + 1),
				    (size - 1) / sizeof(struct record), choice);
	struct volume *volume = scratch_open(1);
	REQUIRE(volume, "the traces are refused");
	uint32_t cut = (1024 + end) / 2;
	check_spans(volume, cut, choice / 4);
	check_profile(volume, cut, choice / 12);
	check_optional(volume, choice / 23);
	volume_close(volume);
	return 0;
}
