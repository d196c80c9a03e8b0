/* Writes a trace class as the fragments of CTF2-SPEC-2.0. */
#include <inttypes.h>

#include "parser/json/ctf2.h"
#include "parser/json/vocabulary.h"
#include "parser/json/writer.h"

void writer_report(struct writer *writer, const char *action, const char *format, ...)
{
	AUTO_BUFFER where = { 0 };
	if (writer->event)
		buffer_printf(&where, "event class `%.80s`: ", event_class_name(writer->event));
	else if (writer->stream)
		buffer_printf(&where, "stream class %" PRIu64 ": ", writer->stream->id);
	if (writer->member)
		buffer_printf(&where, "%s member `%.80s`: ", scope_name(writer->scope),
			      writer->member);
	va_list args;
	va_start(args, format);
	AUTO_FREE char *what = xvasprintf(format, args);
	va_end(args);
	problems_add(writer->problems, writer->file, 0, action, "%s%s", buffer_string(&where),
		     what);
}

static void report_bad_text(struct json_writer *json, const char *text)
{
	writer_report(CONTAINER_OF(json, struct writer, json), "ctf2/ has \\xNN for its bad bytes",
		      "`%.80s` is not UTF-8", text);
}

static void begin_fragment(struct writer *writer, const char *type)
{
	buffer_putc(&writer->fragment, RECORD_SEPARATOR);
	json_open(&writer->json, NULL, '{', JSON_ITEM_A_LINE);
	json_put_string(&writer->json, "type", type);
}

static void end_fragment(struct writer *writer, const char *attributes)
{
	if (attributes)
		json_put_raw(&writer->json, "attributes", attributes);
	json_close(&writer->json);
	buffer_putc(&writer->fragment, '\n');
	if (writer_is_full(writer)) {
		writer_report(writer, "ctf2/ lacks this class and those after it",
			      "CTF 2 metadata would be past the limit of %u MiB",
			      LIMIT_WRITTEN_METADATA_BYTES >> 20);
		return;
	}
	buffer_append(writer->out, writer->fragment.data, writer->fragment.length);
	writer->fragment.length = 0;
}

static void put_identity(struct json_writer *json, const struct identity *identity)
{
	json_put_string(json, "namespace", identity->namespace);
	json_put_string(json, "name", identity->name);
	json_put_string(json, "uid", identity->uid);
}

/* Before CTF 2, a UUID alone identifies a trace or clock; in CTF 2 that takes a name too. */
static void put_whole_identity(struct writer *writer, struct identity identity)
{
	if (writer->trace->dialect != DIALECT_CTF_2 && identity.uid && !identity.name)
		identity.name = "";
	put_identity(&writer->json, &identity);
}

static void put_preamble(struct writer *writer)
{
	begin_fragment(writer, "preamble");
	json_put_integer(&writer->json, "version", 2);
	if (writer->trace->has_uuid) {
		json_open(&writer->json, "uuid", '[', JSON_ONE_LINE);
		for (size_t i = 0; i < UUID_SIZE; i++)
			json_put_integer(&writer->json, NULL, writer->trace->uuid[i]);
		json_close(&writer->json);
	}
	end_fragment(writer, writer->trace->preamble_attributes);
}

static void put_environment(struct writer *writer)
{
	AUTO_MAP seen = { 0 };
	json_open(&writer->json, "environment", '{', JSON_ITEM_A_LINE);
	vector_for_each(entry, &writer->trace->environment) {
		if (map_get(&seen, entry->name))
			writer_report(writer, "ctf2/ has the first",
				      "the environment has `%.80s` twice", entry->name);
		else if (entry->text)
			json_put_string(&writer->json, entry->name, entry->text);
		else
			json_put_integer(&writer->json, entry->name, entry->integer);
		map_put(&seen, entry->name, entry);
	}
	json_close(&writer->json);
}

static void put_trace_class(struct writer *writer)
{
	begin_fragment(writer, "trace-class");
	put_whole_identity(writer, writer->trace->identity);
	if (writer->trace->environment.count)
		put_environment(writer);
	writer_put_scope(writer, "packet-header-field-class", SCOPE_PACKET_HEADER);
	end_fragment(writer, writer->trace->attributes);
}

static void put_clock_origin(struct writer *writer, const struct clock_class *clock)
{
	struct json_writer *json = &writer->json;
	if (clock->origin == CLOCK_ORIGIN_UNIX_EPOCH) {
		json_put_string(json, "origin", "unix-epoch");
	} else if (clock->origin == CLOCK_ORIGIN_NAMED) {
		json_open(json, "origin", '{', JSON_ONE_LINE);
		put_identity(json, &clock->named_origin);
		json_close(json);
	}
}

/* An offset that we ignore, and have reported, is left out so that the times agree. */
static void put_clock_timing(struct writer *writer, struct clock_class clock)
{
	bool drifts = correction_drifts(&clock.correction);
	bool is_exact = clock_class_fold_correction(&clock);
	if (drifts)
		writer_report(writer, "ctf2/ has it as a change of frequency, to the nearest Hz",
			      "CTF 2 cannot express the drift of a clock of about %" PRIu64 " Hz",
			      clock.frequency);
	else if (!is_exact)
		writer_report(writer, "ctf2/ has it rounded to the nearest cycle",
			      "CTF 2 cannot express a shift that is not whole cycles of a clock of "
			      "%" PRIu64 " Hz",
			      clock.frequency);
	struct json_writer *json = &writer->json;
	json_put_integer(json, "frequency", clock.frequency);
	put_clock_origin(writer, &clock);
	if (!clock.offset_seconds && !clock.offset_cycles)
		return;
	json_open(json, "offset-from-origin", '{', JSON_ONE_LINE);
	json_put_integer(json, "seconds", clock.offset_seconds);
	json_put_integer(json, "cycles", clock.offset_cycles);
	json_close(json);
}

static void put_clock_class(struct writer *writer, const struct clock_class *clock)
{
	struct json_writer *json = &writer->json;
	begin_fragment(writer, "clock-class");
	json_put_string(json, "id", clock->id);
	put_whole_identity(writer, clock->identity);
	json_put_string(json, "description", clock->description);
	put_clock_timing(writer, *clock);
	if (clock->has_precision)
		json_put_integer(json, "precision", clock->precision);
	if (clock->has_accuracy)
		json_put_integer(json, "accuracy", clock->accuracy);
	end_fragment(writer, clock->attributes);
}

static void put_stream_class(struct writer *writer, const struct stream_class *stream)
{
	writer->stream = stream;
	begin_fragment(writer, "data-stream-class");
	json_put_integer(&writer->json, "id", stream->id);
	put_identity(&writer->json, &stream->identity);
	if (stream->clock)
		json_put_string(&writer->json, "default-clock-class-id", stream->clock->id);
	writer_put_scope(writer, "packet-context-field-class", SCOPE_PACKET_CONTEXT);
	writer_put_scope(writer, "event-record-header-field-class", SCOPE_EVENT_HEADER);
	writer_put_scope(writer, "event-record-common-context-field-class", SCOPE_COMMON_CONTEXT);
	end_fragment(writer, stream->attributes);
}

/* Whether it has one that its attributes do not give. */
static bool lacks_log_level(const struct event_class *event)
{
	return event->has_log_level && !event->log_level_in_attributes;
}

/* The model URI and log level go in Babeltrace's namespace; a level that it lacks, in ours. */
static void put_event_attributes(struct json_writer *json, const struct event_class *event)
{
	const char *named = lacks_log_level(event) ? log_level_name(event->log_level) : NULL;
	json_open(json, "attributes", '{', JSON_ONE_LINE);
	json_put_properties_of(json, event->attributes);
	if (named || event->emf_uri) {
		json_open(json, BABELTRACE_NAMESPACE, '{', JSON_ONE_LINE);
		json_put_string(json, "log-level", named);
		json_put_string(json, "emf-uri", event->emf_uri);
		json_close(json);
	}
	if (lacks_log_level(event) && !named) {
		json_open(json, OWN_NAMESPACE, '{', JSON_ONE_LINE);
		json_put_integer(json, "log-level", event->log_level);
		json_close(json);
	}
	json_close(json);
}

static void put_event_class(struct writer *writer, const struct event_class *event)
{
	writer->stream = event->stream;
	writer->event = event;
	begin_fragment(writer, "event-record-class");
	json_put_integer(&writer->json, "id", event->id);
	json_put_integer(&writer->json, "data-stream-class-id", event->stream->id);
	put_identity(&writer->json, &event->identity);
	writer_put_scope(writer, "specific-context-field-class", SCOPE_SPECIFIC_CONTEXT);
	writer_put_scope(writer, "payload-field-class", SCOPE_PAYLOAD);
	if (event->attributes || lacks_log_level(event) || event->emf_uri)
		put_event_attributes(&writer->json, event);
	end_fragment(writer, NULL);
}

static void find_all_unsigned(struct writer *writer)
{
	writer_find_unsigned(writer, SCOPE_PACKET_HEADER);
	vector_for_each(stream, &writer->trace->streams) {
		writer->stream = *stream;
		for (int scope = SCOPE_PACKET_CONTEXT; scope <= SCOPE_COMMON_CONTEXT; scope++)
			writer_find_unsigned(writer, scope);
		for (size_t i = 0; i < (*stream)->event_count; i++) {
			writer->event = (*stream)->events[i];
			writer_find_unsigned(writer, SCOPE_SPECIFIC_CONTEXT);
			writer_find_unsigned(writer, SCOPE_PAYLOAD);
		}
	}
	writer->stream = NULL;
	writer->event = NULL;
}

static void writer_deinit(struct writer *writer)
{
	buffer_deinit(&writer->fragment);
	arena_deinit(&writer->scratch);
	map_deinit(&writer->unsigned_targets);
	map_deinit(&writer->wrapped_targets);
	map_deinit(&writer->aliases);
}

void ctf2_write(const struct trace_class *trace, struct buffer *out, const char *file,
		struct problems *problems)
{
	AUTO(writer) writer = { trace, file, problems, out };
	writer.json = (struct json_writer){ &writer.fragment, .on_bad_text = report_bad_text };
	find_all_unsigned(&writer);
	put_preamble(&writer);
	put_trace_class(&writer);
	for (size_t i = 0; i < trace->clocks.count && !writer_is_full(&writer); i++)
		put_clock_class(&writer, trace->clocks.items[i]);
	for (size_t i = 0; i < trace->streams.count && !writer_is_full(&writer); i++)
		put_stream_class(&writer, trace->streams.items[i]);
	/* CTF 2 wants at least one. */
	if (!trace->streams.count)
		put_stream_class(&writer, &(struct stream_class){ 0 });
	for (size_t i = 0; i < trace->events.count && !writer_is_full(&writer); i++)
		put_event_class(&writer, trace->events.items[i]);
}
