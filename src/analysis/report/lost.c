/* info/lost.csv */
#include <inttypes.h>

#include "report/report.h"
#include "select/losses.h"

static void put_time_cell(struct buffer *out, int64_t time)
{
	if (time != TIME_NONE)
		buffer_printf(out, "%" PRId64, time);
	buffer_putc(out, ',');
}

struct error *report_lost(struct selection *selection, struct buffer *out)
{
	AUTO(losses) losses;
	TRY(losses_find(selection, &losses));
	buffer_puts(out, "begin_ns,end_ns,stream,kind,count\n");
	vector_for_each(loss, &losses.list) {
		put_time_cell(out, loss->begin);
		put_time_cell(out, loss->end);
		escape_string(out, STYLE_CSV, selection->streams[loss->stream].stream->name);
		buffer_puts(out, loss->kind == LOSS_EVENTS ? ",events," : ",packets,");
		if (loss->count)
			buffer_printf(out, "%" PRIu64, loss->count);
		buffer_putc(out, '\n');
	}
	return NULL;
}
