#include "tests/fuzz/event_list.h"

#include <fnmatch.h>

#include "analyses/registry.h"
#include "base/ascii.h"
#include "meanings/tracers.h"

#define MOST_CLASSES 32
#define CPUS 3

enum { KERNEL, USER_SPACE, OTHER_KERNEL, TRACE_COUNT };

static const char *const directories[TRACE_COUNT] = { "kernel", "ust", "other" };

/* What is known without a vocabulary. Fields six and seven are text, and eight is an array. */
/* clang-format off */
static const struct meaning others[] = {
	{ "app:*_start", .fields = { "job", "size", [5] = "what" } },
	{ "app:*_end", .fields = { "job", "result" } },
	{ "lttng_ust_[lsd]*:*", .fields = { "baddr", "memsz", [5] = "path" } },
	{ "inet_sock_local_*", .fields = { "seq", "ack_seq", "flags" } },
	{ "lttng_statedump_process_state", .fields = { "file_table_address" } },
	{ "lttng_statedump_file_descriptor",
	  .fields = { "fd", "flags", "pid", "file_table_address", [5] = "filename" } },
	{ "*_entry_open*", .fields = { "flags", [5] = "filename" } },
	{ "*_entry_dup*", .fields = { "fildes", "oldfd", "newfd", "flags" } },
	{ "*_entry_clone", .fields = { "clone_flags" } },
	{ "*_entry_splice", .fields = { "fd_in", "fd_out" } },
	{ "*_entry_connect", .fields = { "fd", "dport", [7] = "v4addr" } },
	{ "*_entry_[crwf]*", .fields = { "fd", "cmd", "arg", "max_fd" } },
	{ "*_exit_pipe*", .fields = { [7] = "fildes" } },
	{ "*sys_enter", .fields = { [7] = "args" } },
	{ NULL },
};
/* clang-format on */

static const struct vocabulary other_vocabulary = { others, BIT(5) | BIT(6), BIT(7) };

struct listed_class {
	char name[64];
	struct listed_field {
		const char *name;
		enum field_kind kind;
	} fields[MOST_FIELDS];
	size_t field_count;
	bool occurs[TRACE_COUNT];
};

struct packet_context {
	uint32_t bits, begin, end;
	uint8_t cpu, sequence, discarded, padding;
};

struct stream_writer {
	struct buffer file, events;
	struct packet_context context;
};

struct writer {
	struct listed_class classes[MOST_CLASSES];
	size_t class_count;
	struct stream_writer streams[2 * CPUS + 2];
	int8_t running[2][CPUS]; /* by host */
};

static void add_field(struct listed_class *class, const char *name, enum field_kind kind)
{
	for (size_t i = 0; i < class->field_count; i++) {
		if (streq(class->fields[i].name, name))
			return;
	}
	if (class->field_count < MOST_FIELDS)
		class->fields[class->field_count++] = (struct listed_field){ name, kind };
}

/* Those of the first meaning with such a name. @vocabulary may be NULL. */
static void add_fields(struct listed_class *class, const struct vocabulary *vocabulary)
{
	const struct meaning *meaning = vocabulary ? vocabulary->meanings : NULL;
	while (meaning && meaning->name && fnmatch(meaning->name, class->name, 0) != 0)
		meaning++;
	for (unsigned int i = 0; meaning && i < MOST_ARGUMENTS; i++) {
		const char *name = meaning->fields[i];
		if (name)
			add_field(class, name + (*name == '!'),
				  vocabulary->texts & BIT(i)	? KIND_TEXT
				  : vocabulary->arrays & BIT(i) ? KIND_ARRAY
								: KIND_INTEGER);
	}
}

static void read_classes(struct writer *writer, const uint8_t *line, size_t size)
{
	size_t length = 0;
	for (size_t i = 0; i <= size && writer->class_count < MOST_CLASSES; i++) {
		struct listed_class *class = &writer->classes[writer->class_count];
		char c = i < size ? (char)line[i] : ' ';
		if ((ascii_is_alpha(c) || ascii_is_digit(c) || c == '_' || c == ':') &&
		    length + 1 < sizeof(class->name))
			class->name[length++] = c;
		if (c != ' ' || !length)
			continue;
		add_fields(class, &tracer_vocabulary);
		for (const struct tracker *const *kind = kinds; *kind; kind++)
			add_fields(class, (*kind)->vocabulary);
		add_fields(class, &other_vocabulary);
		writer->class_count++;
		length = 0;
	}
}

static void declare_class(struct buffer *out, const struct listed_class *class, size_t id)
{
	buffer_printf(out, "event { id = %zu; name = \"%s\"; fields := struct { ", id, class->name);
	for (size_t i = 0; i < class->field_count; i++) {
		enum field_kind kind = class->fields[i].kind;
		buffer_printf(out, "%s %s%s; ", kind == KIND_TEXT ? "text" : "s8",
			      class->fields[i].name, kind == KIND_INTEGER ? "" : "[2]");
	}
	buffer_puts(out, "}; };\n");
}

static void write_metadata(const struct writer *writer, size_t trace, unsigned int choice)
{
	bool is_kernel = trace != USER_SPACE;
	AUTO_BUFFER text = { 0 };
	buffer_printf(&text,
		      "/* CTF 1.8 */\n"
		      "trace { major = 1; minor = 8; byte_order = %s; };\n"
		      "env { domain = \"%s\"; tracer_name = \"lttng\"; hostname = \"%c\"; };\n"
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
		      "  event.context := struct { s8 %s; s8 %s; };\n"
		      "};\n",
		      __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ ? "le" : "be",
		      is_kernel ? "kernel" : "ust", trace == OTHER_KERNEL ? 'b' : 'a',
		      is_kernel	   ? choice & 1 ? "tid" : "prio"
		      : choice & 2 ? "vtid"
				   : "prio",
		      !is_kernel && choice & 4 ? "vpid" : "nice");
	for (size_t id = 0; id < writer->class_count; id++) {
		if (writer->classes[id].occurs[trace])
			declare_class(&text, &writer->classes[id], id);
	}
	AUTO_FREE char *name = xasprintf("%s/metadata", directories[trace]);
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

static int8_t value_of(uint8_t byte)
{
	static const int8_t rare[] = { -128, -115, -4, -2, -1, 4, 5, 6, 7, 8, 9, 16, 32, 64, 127 };
	return (int8_t)(byte < 0xe0 ? byte % 4 : rare[byte % ARRAY_SIZE(rare)]);
}

static bool is_id_of(const char *field, const char *prefix)
{
	const char *rest = skip_prefix(field, prefix);
	return rest && (streq(rest, "tid") || streq(rest, "pid"));
}

static void add_event(struct writer *writer, const struct event_record *record, uint32_t now)
{
	struct stream_writer *stream = &writer->streams[record->stream];
	size_t trace = record->stream / CPUS, id = record->class % writer->class_count;
	struct listed_class *class = &writer->classes[id];
	int8_t *running = &writer->running[trace == OTHER_KERNEL][record->stream % CPUS];
	int8_t thread = (int8_t)(record->strays ? value_of(record->thread) : *running);
	class->occurs[trace] = true;
	buffer_putc(&stream->events, (char)id);
	buffer_append(&stream->events, &now, sizeof(now));
	/* Threads 1 and 3 are one process. */
	buffer_append(&stream->events, (int8_t[]){ thread, (int8_t)(2 - (thread & 1)) }, 2);
	for (size_t i = 0; i < class->field_count; i++) {
		const struct listed_field *field = &class->fields[i];
		int8_t value[2] = { value_of(record->values[i]), value_of(record->values[i] / 4) };
		if (is_id_of(field->name, "prev_"))
			*value = thread;
		if (is_id_of(field->name, "next_"))
			*running = *value;
		for (size_t at = 0; field->kind == KIND_TEXT && at < sizeof(value); at++)
			value[at] = (int8_t)(value[at] & ~3 ? value[at] : "\0aWF"[value[at]]);
		buffer_append(&stream->events, value, field->kind == KIND_INTEGER ? 1 : 2);
	}
	if (!record->ends_packet)
		return;
	stream->context.discarded += record->loses_events;
	end_packet(stream, now);
	stream->context.sequence += record->loses_packet;
}

static void write_files(struct writer *writer, uint32_t end, unsigned int choice)
{
	scratch_clear();
	for (size_t trace = 0; trace < TRACE_COUNT; trace++)
		write_metadata(writer, trace, choice);
	for (size_t i = 0; i < ARRAY_SIZE(writer->streams); i++) {
		struct stream_writer *stream = &writer->streams[i];
		end_packet(stream, end);
		AUTO_FREE char *name = xasprintf("%s/c_%zu", directories[i / CPUS], i % CPUS);
		scratch_write(name, stream->file.data, stream->file.length);
		buffer_deinit(&stream->file);
		buffer_deinit(&stream->events);
	}
}

struct written_events event_list_write(const uint8_t *data, size_t size, unsigned int choice)
{
	struct writer writer = { 0 };
	for (size_t i = 0; i < ARRAY_SIZE(writer.streams); i++)
		writer.streams[i].context.cpu = (uint8_t)(i % CPUS);
	const uint8_t *end = data + size, *at = memchr(data, '\n', size);
	if (at)
		read_classes(&writer, data, (size_t)(at++ - data));
	struct written_events written = { INT64_MAX };
	uint32_t latest = 1024;
	const struct event_record *record;
	for (; writer.class_count && (size_t)(end - at) >= sizeof(*record); at += sizeof(*record)) {
		record = (const struct event_record *)at;
		/* Time seldom runs backwards. */
		uint32_t now =
			record->delay < -120 ? latest - 100 : latest + (uint32_t)abs(record->delay);
		written.runs_backwards |= now < latest;
		written.first = MIN(written.first, now);
		latest = MAX(latest, now);
		add_event(&writer, record, now);
	}
	for (size_t id = 0; id < writer.class_count; id++)
		written.has_execs |= strstr(writer.classes[id].name, "process_exec") != NULL;
	written.first = MIN(written.first, latest);
	written.last = latest;
	write_files(&writer, latest, choice);
	return written;
}
