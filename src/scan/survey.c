#include "scan/survey.h"

#include <inttypes.h>

#include "base/interrupt.h"
#include "scan/record.h"
#include "trace/probe.h"

void survey_deinit(struct survey *survey)
{
	buffer_deinit(&survey->packets);
	problems_deinit(&survey->problems);
	*survey = (struct survey){ 0 };
}

static void put_packet(struct buffer *out, const struct packet *packet)
{
	const uint64_t fields[] = {
		packet->class->id,
		packet->offset,
		packet->size,
		packet->content_bits,
		packet->clock,
		packet->sequence,
		packet->discarded,
		(uint64_t)packet->begin,
		(uint64_t)packet->end - (uint64_t)packet->begin,
		(uint64_t)packet->first_time - (uint64_t)packet->begin,
		packet->head_size,
		packet->sequence_bits,
		packet->discarded_bits,
		packet->has_events,
		packet->packed,
	};
	for (size_t i = 0; i < ARRAY_SIZE(fields); i++)
		varint_put(out, fields[i]);
}

void survey_unpack(const struct survey *survey, struct source *source, struct packet *packets)
{
	const struct trace_class *trace = source->chunk->trace->schema->class;
	struct varint_reader in = varint_reader(survey->packets.data, survey->packets.length);
	for (struct packet *packet = packets; packet < packets + survey->packet_count; packet++) {
		packet->file = &source->file;
		packet->class = trace_class_stream(trace, varint_get(&in));
		packet->offset = varint_get(&in);
		packet->size = varint_get(&in);
		packet->content_bits = varint_get(&in);
		packet->clock = varint_get(&in);
		packet->sequence = varint_get(&in);
		packet->discarded = varint_get(&in);
		packet->begin = (int64_t)varint_get(&in);
		packet->end = (int64_t)((uint64_t)packet->begin + varint_get(&in));
		packet->first_time = (int64_t)((uint64_t)packet->begin + varint_get(&in));
		packet->head_size = (uint32_t)varint_get(&in);
		packet->sequence_bits = (uint8_t)varint_get(&in);
		packet->discarded_bits = (uint8_t)varint_get(&in);
		packet->has_events = varint_get(&in);
		packet->packed = varint_get(&in);
		packet->floor = INT64_MIN;
	}
}

static void check_stream(struct survey *survey, const struct source *source,
			 const struct packet *packet, uint64_t id)
{
	if (source->class && (packet->class != source->class || id != source->id))
		problems_add(&survey->problems, source->file.name, packet->offset,
			     "read it with the rest of its file",
			     "a packet says it is of another stream: class %" PRIu64
			     ", id %" PRIu64,
			     packet->class->id, id);
}

static struct error *find_packets(struct survey *survey, struct source *source, bool growing)
{
	CLEANUP(framer_deinit) struct framer framer;
	probe_start_framer(&framer, source, growing, &survey->problems);
	framer.offset = survey->next_offset;
	framer.last_size = survey->last_size;
	framer.clock = survey->clock;
	for (struct packet packet; framer_next(&framer, &packet);) {
		framer_read_times(&framer, &packet);
		check_stream(survey, source, &packet, framer.head.stream_id);
		put_packet(&survey->packets, &packet);
		if (++survey->packet_count % 64 == 0)
			TRY(interrupt_check());
		survey->provisional |= !framer.head.total_bits || framer.walker.damaged;
	}
	survey->next_offset = framer.offset;
	survey->last_size = framer.last_size;
	survey->clock = framer.clock;
	return framer_finish(&framer);
}

/* By name and date, not by inode, so that the index still serves a faithful copy of the trace. */
static uint64_t record_key(const struct source *source, bool growing)
{
	const struct file *file = &source->file;
	const uint64_t parts[] = { SCAN_VERSION,
				   growing,
				   source->chunk->trace->schema->hash,
				   signature_hash(&source->chunk->signature),
				   file->state.size,
				   (uint64_t)file->state.modified,
				   file->fingerprint };
	return hash_string(hash_bytes(0, parts, sizeof(parts)), file->name);
}

static void save(const struct survey *survey, const struct file_state *state, struct store *store,
		 uint64_t key)
{
	AUTO_BUFFER record = { 0 };
	const uint64_t fields[] = { state->id.device,	      state->id.inode,
				    (uint64_t)state->changed, survey->identity,
				    survey->packet_count,     survey->next_offset,
				    survey->last_size,	      survey->clock,
				    survey->provisional };
	for (size_t i = 0; i < ARRAY_SIZE(fields); i++)
		varint_put(&record, fields[i]);
	varint_put_bytes(&record, survey->packets.data, survey->packets.length);
	record_put_problems(&record, &survey->problems);
	store_put(store, key, survey->identity, record.data, record.length);
}

static bool load(struct survey *survey, const struct file_state *state, struct store *store,
		 uint64_t key)
{
	AUTO_BUFFER record = { 0 };
	if (!store_get(store, key, &record))
		return false;
	struct varint_reader in = varint_reader(record.data, record.length);
	uint64_t device = varint_get(&in), inode = varint_get(&in), changed = varint_get(&in);
	/* The very file that was indexed, changed, with its date put back. */
	if (device == state->id.device && inode == state->id.inode &&
	    (int64_t)changed != state->changed)
		return false;
	survey->identity = varint_get(&in);
	survey->packet_count = varint_get(&in);
	survey->next_offset = varint_get(&in);
	survey->last_size = varint_get(&in);
	survey->clock = varint_get(&in);
	survey->provisional = varint_get(&in);
	struct varint_reader packets = varint_get_bytes(&in);
	buffer_append(&survey->packets, packets.at, (size_t)(packets.end - packets.at));
	record_get_problems(&in, &survey->problems);
	return true;
}

static bool go_on_from(struct survey *survey, struct source *source,
		       const struct source *earlier_source, const struct survey *earlier)
{
	const struct schema *schema = source->chunk->trace->schema;
	const struct schema *earlier_schema = earlier_source->chunk->trace->schema;
	if (schema->lineage != earlier_schema->lineage ||
	    !signature_matches(&source->chunk->signature, &earlier_source->chunk->signature) ||
	    !file_extends(&source->file, &earlier_source->file))
		return false;
	survey->identity = earlier->identity;
	bool unchanged = source->file.state.size == earlier_source->file.state.size &&
			 schema == earlier_schema;
	if (!unchanged && (earlier->provisional || earlier->problems.list.count))
		return true;
	*survey = *earlier;
	survey->packets = (struct buffer){ 0 };
	survey->problems = (struct problems){ 0 };
	buffer_append(&survey->packets, earlier->packets.data, earlier->packets.length);
	problems_merge(&survey->problems, &earlier->problems);
	return true;
}

struct error *survey_take(struct survey *survey, struct source *source, bool growing,
			  struct store *store, const struct source *earlier_source,
			  const struct survey *earlier)
{
	if (earlier && go_on_from(survey, source, earlier_source, earlier))
		return find_packets(survey, source, growing);
	const struct file_state *state = &source->file.state;
	uint64_t key = record_key(source, growing);
	if (store && load(survey, state, store, key))
		return NULL;
	survey->identity = hash_bytes(key, state, sizeof(*state));
	TRY(find_packets(survey, source, growing));
	if (store)
		save(survey, state, store, key);
	return NULL;
}
