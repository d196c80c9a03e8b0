#include "timeline/counters.h"

#include <math.h>

#include "analyses/allocations.h"
#include "engine/event_columns.h"
#include "format/number.h"

/* Of every table of counters. */
static const struct span_column columns[] = { { { "value", ROW_DOUBLE } }, { { NULL } } };

/* The counters of the rules */

struct sample {
	struct span span; /* its lane is the index of its rule */
	struct datum value; /* a number */
};

static const struct bound_meaning *bind(const struct span_table *table,
					const struct meanings *meanings, uint32_t class)
{
	static const struct bound_meaning sampling = { EVENT_FIRST_OWN };
	(void)table;
	vector_for_each(rule, &meanings->ruled.counters) {
		if (rule->events->table == meanings->catalog->classes[class].table)
			return &sampling;
	}
	return &no_meaning;
}

static double real_of(const struct datum *number)
{
	return number->type == DATUM_FLOAT ? float_value(number->number, number->bits)
					   : (double)datum_integer(number);
}

static void take_sample(struct run *run, const struct counter_rule *rule, struct event *event)
{
	struct datum value;
	table_reader_read(run_reader(run, event->class), event, rule->value_column,
			  rule->value_column + 1, &run->scratch, &value);
	uint64_t id;
	if (value.type == DATUM_ABSENT || !isfinite(real_of(&value)) ||
	    !run_hash_columns(run, rule->key_columns, rule->key_count, &id))
		return;
	struct state_key key = { 0, run->trace, hash_string(id, rule->name) };
	struct sample *sample = state_find(run->state, key);
	if (sample)
		run_end(run, &sample->span, false);
	else
		sample = state_add(run->state, key);
	span_start(run, &sample->span);
	/* Any thread may set it, so one thread's samples would mislead. */
	sample->span.thread = THREAD_NONE;
	sample->span.lane = (uint32_t)(rule - run->meanings->ruled.counters.items);
	sample->value = value;
	run_begin(run, &sample->span);
}

static void step(struct run *run, const struct chapter_event *own)
{
	const struct table *table = run->meanings->catalog->classes[own->class].table;
	vector_for_each(rule, &run->meanings->ruled.counters) {
		if (rule->events->table != table)
			continue;
		struct event *event = event_finder_take(run->finder, own, FOUND_LAST);
		if (picked_events_pass(rule->events, event))
			take_sample(run, rule, event);
	}
}

static void finish(struct run *run, void *sample)
{
	run_abandon(run, sample, false);
}

static const struct counter_rule *rule_of(const struct span_row *row)
{
	return &row->run->meanings->ruled.counters.items[row->span->lane];
}

static struct text name_row(const struct span_row *row)
{
	struct run *run = row->run;
	const struct counter_rule *rule = rule_of(row);
	run->name.length = 0;
	buffer_puts(&run->name, rule->name);
	struct event *event = rule->key_count ? row_first_event(row) : NULL;
	for (size_t i = 0; event && i < rule->key_count; i++) {
		buffer_putc(&run->name, ' ');
		run_put_column(run, event, row->span->begin.stream, rule->key_columns[i]);
	}
	/* A descriptor has a field for the unit, which older viewers ignore. */
	if (rule->unit)
		buffer_printf(&run->name, " (%s)", rule->unit);
	return text_in(&run->name);
}

static void fill_row(const struct span_row *row, struct datum *own)
{
	*own = CONTAINER_OF(row->span, const struct sample, span)->value;
}

static const struct tracker samples_tracker = {
	.name = "counters",
	.version = 1,
	.columns = columns,
	.shown = SHOWN_AS_COUNTERS,
	.begins = BIT(EVENT_FIRST_OWN),
	.ends = BIT(EVENT_FIRST_OWN),
	.value_size = sizeof(struct sample),
	.step = step,
	.finish = finish,
	.name_row = name_row,
	.fill_row = fill_row,
	.bind = bind,
};

void counter_tables_find(struct span_tables *tables, struct engine *engine)
{
	const struct span_table description = { &samples_tracker, samples_tracker.name,
						samples_tracker.name,
						.settings_hash =
							engine->meanings->ruled.counters_hash };
	struct span_table *const all[] = { engine_table(engine, &description, &(struct arena){ 0 }),
					   engine_table_of(engine, &heap_bytes_tracker) };
	for (size_t i = 0; i < ARRAY_SIZE(all); i++) {
		if (span_table_is_declared(all[i]) &&
		    span_table_beginnings(all[i], engine->meanings,
					  engine->schedule->selection->table_counts))
			vector_push(&tables->list, all[i]);
	}
}

/* Writing */

void counters_deinit(struct counters *counters)
{
	id_map_deinit(&counters->described);
}

/* Where there are several traces, each has its own counters, and their names say so. */
static void describe(struct counters *counters, uint64_t uuid, uint32_t trace, struct text name)
{
	const struct meanings *meanings = counters->numbering->schedule->meanings;
	const char *directory = meanings->traces[trace].trace->name;
	AUTO_BUFFER title = { 0 };
	buffer_append(&title, name.bytes, name.length);
	if (meanings->trace_count > 1 && *directory)
		buffer_printf(&title, " in %s", directory);
	struct buffer *out = counters->sequence->out;
	struct packet_frame frame;
	char *at = proto_text(descriptor_open(&frame, out, 0, uuid), TRACK_NAME, text_in(&title));
	char *counter = proto_open(at, TRACK_COUNTER);
	packet_close(&frame, out, proto_close(counter, counter));
}

void counters_put(struct counters *counters, const struct span_row *row)
{
	uint32_t trace =
		counters->numbering->schedule->meanings->classes[row->span->begin.class].trace;
	struct text name = span_row_name(row);
	struct datum value;
	span_row_columns(row, &value, 1);
	/* A multiple of four, like that of any other named track. */
	uint64_t uuid = hash_u64(text_hash(name), trace) >> 3 << 2;
	struct id_entry *entry = id_map_entry(&counters->described, (struct id_key){ 0, uuid });
	if (!entry->value) {
		id_map_set(&counters->described, entry, true);
		describe(counters, uuid, trace, name);
	}
	int64_t key = MAX(row->span->begin.key, counters->from);
	const struct track_event sample = { COUNTER, numbering_time(counters->numbering, key),
					    uuid };
	struct packet_frame frame;
	char *at = sequence_open(&frame, counters->sequence, &sample, 0);
	at = proto_double(at, TRACK_EVENT_DOUBLE_COUNTER_VALUE, real_of(&value));
	sequence_close(&frame, counters->sequence, &sample, at);
}
