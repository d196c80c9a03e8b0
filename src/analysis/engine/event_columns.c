#include "engine/event_columns.h"

#include "engine/engine.h"

static struct datum read_column(struct run *run, struct event *event, size_t column)
{
	struct datum value = DATUM_NONE;
	if (column != NO_COLUMN)
		table_reader_read(engine_reader(run->engine, event->class), event, column,
				  column + 1, &run->scratch, &value);
	return value;
}

/* A collision among one trace's open spans is beyond chance. */
bool run_hash_columns(struct run *run, const size_t *columns, size_t count, uint64_t *ret)
{
	*ret = 0;
	if (!count)
		return true;
	struct event *event = event_finder_take(run->finder, run->event, FOUND_LAST);
	bool has_all = true;
	run->name.length = 0;
	for (size_t i = 0; i < count; i++) {
		struct datum value = columns[i] == STREAM_COLUMN
					     ? datum_unsigned(run->event->packet->stream)
					     : read_column(run, event, columns[i]);
		has_all &= value.type != DATUM_ABSENT;
		datums_encode(&run->name, &value, 1);
	}
	*ret = text_hash(text_in(&run->name));
	return has_all;
}

void run_put_column(struct run *run, struct event *event, uint32_t stream, size_t column)
{
	if (column == STREAM_COLUMN) {
		buffer_puts(&run->name,
			    run->engine->schedule->selection->streams[stream].stream->name);
		return;
	}
	struct catalog *catalog = run->meanings->catalog;
	struct table *table = catalog->classes[event->class].table;
	struct datum value = read_column(run, event, twin_column(catalog, table, column, true));
	if (value.type == DATUM_ABSENT)
		value = read_column(run, event, column);
	if (value.type == DATUM_TEXT)
		buffer_append(&run->name, value.bytes, value.size);
	else if (value.type != DATUM_ABSENT)
		datum_render(&run->name, STYLE_TSV, &value);
}
