/*
 * Streams must be known when a trace is opened, which should not read all of a large file. So its
 * first packets and its last are looked at, and all only if those disagree.
 */
#include "trace/claims.h"

#include "base/limits.h"

/* Enough for two packets to tell that the header of a third is damaged. */
#define FEWEST_PACKETS 3
/* For all files of a directory together: a few milliseconds. */
#define MOST_PACKETS 4096

/* What is known of a claim, besides itself. */
struct evidence {
	uint64_t packet_count;
	struct packet before, first, after; /* in the file; without a class if there is none */
};

struct survey {
	struct claims *claims;
	VECTOR(struct evidence) evidence; /* by claim */
	struct packet last;
};

DEFINE_VECTOR_DEINIT(survey, evidence);

size_t claims_index(const struct claims *claims, const struct head *head)
{
	size_t i = 0;
	while (i < claims->list.count && (claims->list.items[i].class_id != head->code->class->id ||
					  claims->list.items[i].id != head->stream_id))
		i++;
	return i;
}

static void add_packet(struct survey *survey, const struct packet *packet, const struct head *head)
{
	struct claims *claims = survey->claims;
	if (claims->list.count && !head_makes_claim(head))
		return;
	if (survey->evidence.count && !vector_last(&survey->evidence)->after.class)
		vector_last(&survey->evidence)->after = *packet;
	size_t index = claims_index(claims, head);
	if (index == claims->list.count && index < LIMIT_FILE_STREAMS) {
		vector_push(&claims->list, (struct claim){ packet->class->id, head->stream_id,
							   head->has_stream_id, packet->begin });
		vector_push(&survey->evidence, (struct evidence){ 0, survey->last, *packet });
	}
	if (index < survey->evidence.count)
		survey->evidence.items[index].packet_count++;
	survey->last = *packet;
}

/* Returns whether the file may have more. */
static bool read_packets(struct survey *survey, struct framer *framer, size_t most)
{
	struct packet packet;
	for (size_t count = 0; count < most; count++) {
		if (!framer_next(framer, &packet))
			return false;
		add_packet(survey, &packet, &framer->head);
	}
	return true;
}

/* Files that were put end to end differ at their ends. */
bool claims_hold_to_end(const struct claims *claims, struct framer *framer)
{
	uint64_t offset = claims->agreed_offset, size = claims->agreed_size;
	uint64_t left = size ? (framer->file->state.size - offset) / size : 0;
	framer->offset = offset + (left - MIN(left, FEWEST_PACKETS)) * size;
	framer->last_size = size;
	bool alike = true;
	struct packet packet;
	for (int i = 0; alike && i < MOST_PACKETS && framer_next(framer, &packet); i++)
		alike = !head_makes_claim(&framer->head) || !claims_index(claims, &framer->head);
	framer->offset = offset;
	framer->last_size = size;
	return alike;
}

static bool may_share_file(const struct trace_class *trace, size_t file_count)
{
	if (file_count > 1 && (trace_class_is_from_lttng(trace) || trace_class_is_from_perf(trace)))
		return false;
	return trace->streams.count > 1 || field_find_role(trace->packet_header, ROLE_STREAM_ID);
}

static bool follows(const struct packet *packet, const struct packet *before)
{
	if (!packet->class || !before->class)
		return true;
	unsigned int bits = MIN(packet->sequence_bits, before->sequence_bits);
	return packet->begin >= before->end &&
	       (!bits || ((packet->sequence - before->sequence) & low_mask(bits)) == 1);
}

/*
 * A claim that one packet makes is a damaged header if that packet fills a hole between those
 * around it. Times alone do not show that in an only file, where streams may take turns.
 */
static bool is_damage(const struct evidence *evidence, size_t file_count)
{
	const struct packet *first = &evidence->first;
	return evidence->packet_count == 1 && (first->sequence_bits || file_count > 1) &&
	       follows(first, &evidence->before) && follows(&evidence->after, first);
}

void claims_find(struct claims *claims, struct framer *framer, size_t file_count)
{
	AUTO(survey) survey = { claims };
	bool may_share = may_share_file(framer->schema->class, file_count);
	size_t most = MAX(may_share ? MOST_PACKETS / file_count : 0, FEWEST_PACKETS);
	if (read_packets(&survey, framer, most) && (may_share || claims->list.count > 1)) {
		claims->agreed_offset = framer->offset;
		claims->agreed_size = framer->last_size;
		if (claims->list.count > 1 || !claims_hold_to_end(claims, framer)) {
			claims->agreed_offset = claims->agreed_size = 0;
			read_packets(&survey, framer, SIZE_MAX);
		}
	}
	size_t kept = 0;
	for (size_t i = 0; i < survey.evidence.count; i++) {
		if (!is_damage(&survey.evidence.items[i], file_count))
			claims->list.items[kept++] = claims->list.items[i];
	}
	/* If all look damaged, the first is still in its place. */
	claims->list.count = MIN(claims->list.count, MAX(kept, 1));
}
