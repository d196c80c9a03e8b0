#include "view/write_events.h"

#include "base/cpu.h"
#include "format/printer.h"

/* What a pipe holds. */
#define OUTPUT_SIZE (64 * KIB)

struct stream_printer {
	size_t stream; /* that it last printed, or SIZE_MAX */
	struct printer printer;
};

struct writer {
	const struct selection *selection;
	enum layout layout;
	struct event_cursor cursor;
	VECTOR(struct stream_printer) printers; /* by the cursor's slot */
	struct buffer text;
};

static void writer_deinit(struct writer *writer)
{
	event_cursor_deinit(&writer->cursor);
	vector_for_each(own, &writer->printers)
		printer_deinit(&own->printer);
	free(writer->printers.items);
	buffer_deinit(&writer->text);
}

static void assign_printer(struct writer *writer, size_t slot, size_t stream)
{
	const struct trace_index *trace_index = writer->selection->trace_index;
	while (writer->printers.count <= slot) {
		vector_push(&writer->printers, (struct stream_printer){ SIZE_MAX });
		printer_init(&vector_last(&writer->printers)->printer, trace_index->formats,
			     writer->layout, trace_index->origin);
	}
	struct stream_printer *own = &writer->printers.items[slot];
	own->stream = stream;
	printer_set_stream(&own->printer, writer->selection->streams[stream].stream->name);
}

static ALWAYS_INLINE struct printer *current_printer(struct writer *writer)
{
	size_t slot = event_cursor_slot(&writer->cursor);
	size_t stream = event_cursor_stream(&writer->cursor);
	if (unlikely(slot >= writer->printers.count ||
		     writer->printers.items[slot].stream != stream))
		assign_printer(writer, slot, stream);
	return &writer->printers.items[slot].printer;
}

/* Returns false if the events end before the text has @size bytes. */
static ALWAYS_INLINE bool fill_inline(struct writer *writer, size_t size)
{
	while (writer->text.length < size) {
		if (!event_cursor_next(&writer->cursor))
			return false;
		printer_put(current_printer(writer), event_cursor_event(&writer->cursor),
			    &writer->text);
	}
	return true;
}

FOR_EACH_CPU(bool, fill, (struct writer * writer, size_t size), (writer, size))

static struct error *flush(struct writer *writer, struct output *output)
{
	size_t size = writer->text.length;
	writer->text.length = 0;
	return output_give(output, writer->text.data, size);
}

struct error *write_events(struct output *output, const struct segment_source *source,
			   const struct event_range *range)
{
	AUTO(writer) writer = { .selection = source->selection, .layout = source->layout };
	event_cursor_init(&writer.cursor, source->selection, source->wanted);
	if (range)
		event_cursor_start(&writer.cursor, range);
	else
		event_cursor_start_all(&writer.cursor);
	while (output->left && fill(&writer, MIN(output->left, OUTPUT_SIZE)))
		TRY(flush(&writer, output));
	output->sink->written->has_events |= writer.printers.count != 0;
	if (!output->left)
		output->sink->written->last_key = event_cursor_pos(&writer.cursor).key;
	TRY(flush(&writer, output));
	return event_cursor_finish(&writer.cursor);
}
