#include "indexer/quirks.h"

static int64_t environment_integer(const struct trace_class *trace, const char *name)
{
	const struct environment_entry *entry = trace_class_environment(trace, name);
	return entry && !entry->text ? (int64_t)MIN(MAX(entry->integer, 0), 999) : 0;
}

/* Whether the tracer is @name, in a version from @first to before @end: 2009013 is 2.9.13. */
static bool tracer_is(const struct trace_class *trace, const char *name, int64_t first, int64_t end)
{
	const char *tracer = trace_class_environment_text(trace, "tracer_name");
	if (!tracer || !streq(tracer, name))
		return false;
	int64_t version = environment_integer(trace, "tracer_major") * 1000000 +
			  environment_integer(trace, "tracer_minor") * 1000 +
			  MAX(environment_integer(trace, "tracer_patch"),
			      environment_integer(trace, "tracer_patchlevel"));
	return version >= first && version < end;
}

struct error *packet_end_at_last_event(const struct packet_list *list, uint32_t index, int64_t *end)
{
	AUTO(walker) walker;
	walker_init(&walker);
	walker_start_packets(&walker, list, index, index + 1);
	walker_skip_all(&walker);
	*end = MAX(walker.packet.end, walker.packet.has_events ? walker.key : walker.packet.begin);
	return walker_finish(&walker);
}

struct quirks {
	bool ends_early, begins_late;
};

static bool has_range(const struct packet *packet)
{
	return packet->begin != TIME_NONE && packet->end != TIME_NONE;
}

static bool is_late(struct quirks quirks, const struct packet *packet)
{
	return quirks.begins_late && has_range(packet) && packet->has_events;
}

static bool has_wrong_end(struct quirks quirks, const struct packet *packet)
{
	return has_range(packet) && (quirks.ends_early || packet->end < packet->begin);
}

static bool needs_repair(struct quirks quirks, const struct packet_list *list)
{
	struct packet_reader reader = { list->encoded };
	for (uint32_t i = 0; i < list->packet_count; i++) {
		const struct packet *packet = packet_reader_get(&reader, i);
		if (is_late(quirks, packet) || has_wrong_end(quirks, packet))
			return true;
	}
	return false;
}

static struct error *repair(struct quirks quirks, const struct packet_list *list,
			    struct encoded_packets *out)
{
	struct packet_reader reader = { list->encoded };
	for (uint32_t i = 0; i < list->packet_count; i++) {
		struct packet packet = *packet_reader_get(&reader, i);
		const struct packet *next =
			i + 1 < list->packet_count ? packet_reader_get(&reader, i + 1) : NULL;
		/* After a gap in the sequence, the next packet's begin says nothing of this one. */
		bool adjoins = next && next->sequence - packet.sequence <= 1;
		if (i && is_late(quirks, &packet))
			packet.begin = packet.first_time;
		if (next && is_late(quirks, next))
			packet.end = next->first_time;
		else if (has_wrong_end(quirks, &packet) && adjoins && next->begin >= packet.begin)
			packet.end = next->begin;
		else if (has_wrong_end(quirks, &packet))
			TRY(packet_end_at_last_event(list, i, &packet.end));
		encoded_packets_add(out, &packet);
	}
	return NULL;
}

struct error *quirks_repair_ranges(const struct schema *schema, struct encoded_packets **packets)
{
	const struct trace_class *trace = schema->class;
	struct quirks quirks = { .ends_early = tracer_is(trace, "lttng-ust", 0, 2011000) ||
					       tracer_is(trace, "lttng-modules", 0, 2009013) ||
					       tracer_is(trace, "lttng-modules", 2010000, 2010010),
				 .begins_late = tracer_is(trace, "barectf", 0, 2003001) };
	struct packet_list list = { schema, .packet_count = encoded_packets_count(*packets),
				    .encoded = *packets };
	if (!needs_repair(quirks, &list))
		return NULL;
	struct encoded_packets *repaired = encoded_packets_create();
	struct error *err = repair(quirks, &list, repaired);
	encoded_packets_replace(packets, repaired);
	return err;
}
