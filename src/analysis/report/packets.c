/* info/packets.csv */
#include "report/report.h"

static void put_row(struct buffer *out, const struct packet_row *row)
{
	enum { BEGIN = 3, END = 4 };
	escape_string(out, STYLE_CSV, row->stream);
	buffer_putc(out, ',');
	escape_string(out, STYLE_CSV, row->file);
	char *at = buffer_reserve(out, PACKET_ROW_NUMBERS * (size_t)NUMBER_MAX_LENGTH);
	for (int i = 0; i < PACKET_ROW_NUMBERS; i++) {
		*at++ = ',';
		if (row->numbers[i].present)
			at = put_decimal(at, row->numbers[i].bits,
					 (uint64_t)(i == BEGIN || i == END) << 63);
	}
	*at++ = '\n';
	buffer_end_at(out, at);
}

struct error *report_packets(struct selection *selection, struct buffer *out)
{
	TRY(trace_index_find_packets(selection->trace_index));
	buffer_puts(out,
		    "stream,file,offset,size,content_size,begin_ns,end_ns,seq_num,discarded\n");
	for (size_t i = 0; i < selection->stream_count; i++) {
		const struct selected_stream *stream = &selection->streams[i];
		struct packet_reader reader = { stream->stream_index->list.encoded };
		for (uint32_t packet = 0; packet < stream->stream_index->list.packet_count;
		     packet++) {
			struct packet_row row = stream_index_packet_row(
				stream->stream_index, packet_reader_get(&reader, packet));
			bool selected;
			TRY(selection_overlaps(selection, stream, &reader, packet, &selected));
			if (selected)
				put_row(out, &row);
		}
	}
	return NULL;
}
