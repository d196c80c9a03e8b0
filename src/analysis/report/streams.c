/* info/streams.csv */
#include <inttypes.h>

#include "report/report.h"
#include "report/trace_info.h"

static void put_row(struct buffer *out, const struct stream *stream)
{
	static const char *const entries[] = { "hostname", "domain", "vpid", "procname" };
	escape_string(out, STYLE_CSV, stream->name);
	buffer_putc(out, ',');
	escape_string(out, STYLE_CSV, trace_label(stream->trace));
	buffer_putc(out, ',');
	for (size_t i = 0; i < ARRAY_SIZE(entries); i++) {
		const struct environment_entry *entry =
			trace_class_environment(stream->trace->schema->class, entries[i]);
		if (entry)
			environment_put(out, STYLE_CSV, entry);
		buffer_putc(out, ',');
	}
	char text[UUID_TEXT_SIZE];
	const char *uuid = trace_uuid(stream->trace, text);
	if (uuid)
		escape_string(out, STYLE_CSV, uuid);
	buffer_printf(out, ",%" PRIu64 ",", stream->class->id);
	if (stream->has_id)
		buffer_printf(out, "%" PRIu64, stream->id);
	buffer_putc(out, '\n');
}

struct error *report_streams(struct selection *selection, struct buffer *out)
{
	buffer_puts(out,
		    "stream,trace,hostname,domain,vpid,procname,uuid,stream_class_id,stream_id\n");
	for (size_t i = 0; i < selection->stream_count; i++)
		put_row(out, selection->streams[i].stream);
	return NULL;
}
