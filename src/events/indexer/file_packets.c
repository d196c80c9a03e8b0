/*
 * Every record that is made from a file is keyed by the file's identity, so a stored identity is
 * taken only for the bytes that it stood for:
 *
 * 1. An identity is a hash of the state that the file had when its packets were found. That has the
 *    inode and the status change time, which no program can put back. The same state gives the same
 *    identity, and nothing is read.
 * 2. A file in another state, such as a copy, must match the stored digest, and that must have the
 *    pages of all events. A *voucher* then records that this state has that identity too.
 */
#include "indexer/file_packets.h"

#include <inttypes.h>

#include "base/interrupt.h"
#include "indexer/packet_copies.h"
#include "indexer/record.h"
#include "trace/identify.h"
#include "trace/resync.h"

void file_packets_deinit(struct file_packets *file_packets)
{
	if (!file_packets->sharers || !--*file_packets->sharers) {
		buffer_deinit(&file_packets->packets);
		free(file_packets->sharers);
	}
	free(file_packets->stretches.list.items);
	problems_deinit(&file_packets->problems);
	*file_packets = (struct file_packets){ 0 };
}

static void put_packet(struct file_packets *file_packets, struct packet packet)
{
	packet.min_key = packet.first_time; /* it is not known yet, and this takes no room */
	packet_code_put(&file_packets->last, &file_packets->packets, &packet, packet.class->id);
}

void file_packets_unpack(const struct file_packets *file_packets, struct data_file *data_file,
			 size_t first, struct encoded_packets *out)
{
	const struct trace_class *trace = data_file->chunk->trace->schema->class;
	struct varint_reader in =
		varint_reader(file_packets->packets.data, file_packets->packets.length);
	struct packet_code code = { 0 };
	struct packet before = { 0 };
	for (size_t i = 0; i < file_packets->packet_count; i++) {
		packet_code_next(&code, &in);
		if (i + 1 < first)
			continue;
		struct packet packet = { &data_file->file };
		packet.class = trace_class_stream(trace, packet_code_get(&code, &packet));
		before.gap_after |= packet.gap_before;
		if (i > first)
			encoded_packets_add(out, &before);
		before = packet;
	}
	if (file_packets->packet_count <= first)
		return;
	if (file_packets->stretches.list.count)
		before.stretches = &file_packets->stretches;
	before.gap_after |= file_packets->ends_in_gap;
	encoded_packets_add(out, &before);
}

/* Whether the packet is for @data_file, and not for another part of the same file. */
static bool check_stream(struct file_packets *file_packets, const struct data_file *data_file,
			 const struct packet *packet, const struct head *head)
{
	const struct claims *claims = &data_file->claims;
	size_t claim = claims_index(claims, head);
	if (claim < claims->list.count)
		return claim == data_file->claim;
	if (data_file->class && !data_file->whole && head_makes_claim(head))
		problems_add(&file_packets->problems, data_file->file.name, packet->offset,
			     "read it with the rest of its file",
			     "a packet says it is of another stream: class %" PRIu64
			     ", id %" PRIu64,
			     packet->class->id, head->stream_id);
	return !data_file->whole;
}

static struct error *find_packets(struct file_packets *file_packets, struct data_file *data_file,
				  bool growing)
{
	AUTO(framer) framer;
	identify_start_framer(&framer, data_file, growing,
			      data_file->whole ? NULL : &file_packets->problems);
	framer.offset = file_packets->next_offset;
	framer.last_size = file_packets->last_size;
	framer.clock = file_packets->clock;
	struct packet before = { &data_file->file };
	packet_code_get(&file_packets->last, &before);
	uint64_t end = framer.offset;
	for (struct packet packet; framer_next(&framer, &packet);) {
		packet.gap_before = file_packets->ends_in_gap || packet.offset != end;
		end = packet.offset + packet.size;
		if (!check_stream(file_packets, data_file, &packet, &framer.head)) {
			/* Damage to another stream's packet may have swallowed one of this. */
			file_packets->ends_in_gap = packet.gap_before || packet.gap_after;
			TRY(interrupt_check());
			continue;
		}
		bool repeats;
		TRY(packet_repeats(&before, &packet, &repeats));
		before = packet;
		file_packets->ends_in_gap = repeats && !head_is_whole_content(&framer.head);
		if (file_packets->ends_in_gap) {
			problems_add(&file_packets->problems, data_file->file.name, packet.offset,
				     "read it once", "a packet has the bytes of the one before");
			continue;
		}
		if (!framer.head.total_bits && !packet.packed)
			TRY(resync_packet(framer.schema, &packet, &file_packets->stretches,
					  &file_packets->problems));
		framer_read_times(&framer, &packet);
		put_packet(file_packets, packet);
		if (++file_packets->packet_count % 64 == 0)
			TRY(interrupt_check());
		file_packets->provisional |= !framer.head.total_bits || framer.walker.damaged;
	}
	file_packets->ends_in_gap |= end != framer.offset;
	file_packets->next_offset = framer.offset;
	file_packets->last_size = framer.last_size;
	file_packets->clock = framer.clock;
	return framer_finish(&framer);
}

/* Of what decides which packets of the file are its own. */
static uint64_t claims_hash(const struct data_file *data_file)
{
	uint64_t hash = data_file->claim;
	vector_for_each(claim, &data_file->claims.list)
		hash = hash_u64(hash_u64(hash, claim->class_id), claim->id);
	return hash;
}

/* It has nothing that a copy of the file would lack. */
static uint64_t packets_hash(const struct data_file *data_file, bool growing)
{
	const struct file *file = &data_file->file;
	const uint64_t parts[] = { growing,
				   claims_hash(data_file),
				   data_file->chunk->trace->schema->hash,
				   signature_hash(&data_file->chunk->signature),
				   file->state.size,
				   file->fingerprint };
	return hash_string(hash_bytes(0, parts, sizeof(parts)), file->name);
}

static uint64_t hash_state(uint64_t seed, const struct file *file)
{
	return hash_bytes(seed, &file->state, sizeof(file->state));
}

/* Pages that were read after a change may be of other bytes than the rest. */
static bool vouches_for_copies(const struct file_digest *digest)
{
	return digest->has_all_events && !digest->state_has_changed;
}

static void save(const struct file_packets *file_packets, struct file_digest *digest,
		 struct store *store, uint64_t hash)
{
	AUTO_BUFFER record = { 0 };
	AUTO_BUFFER pages = { 0 };
	digest->saved_all_events = vouches_for_copies(digest);
	digest->saved_pages = page_hashes_count(&digest->pages);
	page_hashes_encode(&digest->pages, &pages);
	varint_put(&record, file_packets->identity);
	varint_put(&record, digest->saved_all_events);
	varint_put_bytes(&record, pages.data, pages.length);
	varint_put(&record, file_packets->packet_count);
	varint_put(&record, file_packets->next_offset);
	varint_put(&record, file_packets->last_size);
	varint_put(&record, file_packets->clock.value);
	varint_put(&record, file_packets->clock.last_step);
	varint_put(&record, file_packets->provisional);
	varint_put(&record, file_packets->ends_in_gap);
	for (size_t i = 0; i < PACKET_CODE_WORDS; i++)
		varint_put(&record, file_packets->last.words[i]);
	varint_put_bytes(&record, file_packets->packets.data, file_packets->packets.length);
	record_put_problems(&record, &file_packets->problems);
	vector_for_each(stretch, &file_packets->stretches.list) {
		varint_put(&record, stretch->start);
		varint_put(&record, stretch->end);
		varint_put(&record, stretch->origin);
		varint_put(&record, stretch->clock);
		varint_put(&record, (uint64_t)stretch->first_time);
		varint_put(&record, stretch->sure_start);
		varint_put(&record, stretch->sure_end);
		varint_put(&record, stretch->follows_text);
	}
	record_put(store, RECORD_PACKETS, hash, file_packets->identity, &record);
}

void file_packets_save_digest(const struct file_packets *file_packets,
			      const struct data_file *data_file, bool growing, struct store *store)
{
	struct file_digest *digest = data_file->file.digest;
	if (page_hashes_count(&digest->pages) > digest->saved_pages ||
	    (vouches_for_copies(digest) && !digest->saved_all_events))
		save(file_packets, digest, store, packets_hash(data_file, growing));
}

/* Whether @file has the bytes of @identity, whose digest is @encoded. */
static struct error *recognize_copy(struct index_context *context, struct file *file,
				    uint64_t identity, struct varint_reader encoded, bool *ret)
{
	struct store *vouchers = index_context_writable_store(context);
	uint64_t voucher = hash_state(identity, file);
	AUTO_BUFFER empty = { 0 };
	if ((*ret = record_get(context->store, RECORD_PACKETS, voucher, &empty) ||
		    record_get(vouchers, RECORD_PACKETS, voucher, &empty)))
		return NULL;
	AUTO(page_hashes) pages;
	page_hashes_init(&pages);
	page_hashes_decode(&pages, encoded);
	TRY(file_matches(file, &pages, ret));
	context->files_hashed++;
	if (*ret && !file->digest->state_has_changed && store_is_writable(vouchers))
		record_put(vouchers, RECORD_PACKETS, voucher, identity, &empty);
	return NULL;
}

static void decode(struct file_packets *file_packets, struct varint_reader in)
{
	file_packets->packet_count = varint_get(&in);
	file_packets->next_offset = varint_get(&in);
	file_packets->last_size = varint_get(&in);
	file_packets->clock.value = varint_get(&in);
	file_packets->clock.last_step = varint_get(&in);
	file_packets->provisional = varint_get(&in);
	file_packets->ends_in_gap = varint_get(&in);
	for (size_t i = 0; i < PACKET_CODE_WORDS; i++)
		file_packets->last.words[i] = varint_get(&in);
	struct varint_reader packets = varint_get_bytes(&in);
	buffer_append(&file_packets->packets, packets.at, (size_t)(packets.end - packets.at));
	record_get_problems(&in, &file_packets->problems);
	while (varint_more(&in)) {
		struct stretch stretch = { varint_get(&in) };
		stretch.end = varint_get(&in);
		stretch.origin = varint_get(&in);
		stretch.clock = varint_get(&in);
		stretch.first_time = (int64_t)varint_get(&in);
		stretch.sure_start = varint_get(&in);
		stretch.sure_end = varint_get(&in);
		stretch.follows_text = varint_get(&in);
		vector_push(&file_packets->stretches.list, stretch);
	}
}

static struct error *load(struct file_packets *file_packets, struct file *file,
			  struct index_context *context, uint64_t hash, bool *ret)
{
	AUTO_BUFFER record = { 0 };
	if (!(*ret = record_get(context->store, RECORD_PACKETS, hash, &record)))
		return NULL;
	struct varint_reader in = varint_reader(record.data, record.length);
	uint64_t identity = varint_get(&in);
	bool has_all_events = varint_get(&in);
	struct varint_reader pages = varint_get_bytes(&in);
	*ret = identity == hash_state(hash, file);
	if (!*ret && has_all_events)
		TRY(recognize_copy(context, file, identity, pages, ret));
	if (!*ret)
		return NULL;
	page_hashes_decode(&file->digest->pages, pages);
	file->digest->has_all_events = file->digest->saved_all_events = has_all_events;
	file->digest->saved_pages = page_hashes_count(&file->digest->pages);
	file_packets->identity = identity;
	decode(file_packets, in);
	return NULL;
}

static bool go_on_from(struct file_packets *file_packets, struct data_file *data_file,
		       const struct data_file *earlier_file, const struct file_packets *earlier)
{
	const struct schema *schema = data_file->chunk->trace->schema;
	const struct schema *earlier_schema = earlier_file->chunk->trace->schema;
	if (schema->lineage != earlier_schema->lineage ||
	    (earlier_file->class && claims_hash(data_file) != claims_hash(earlier_file)) ||
	    !signature_matches(&data_file->chunk->signature, &earlier_file->chunk->signature) ||
	    !data_file->extends_earlier)
		return false;
	file_packets->identity = earlier->identity;
	bool unchanged = data_file->file.state.size == earlier_file->file.state.size &&
			 schema == earlier_schema;
	if (!unchanged && (earlier->provisional || earlier->problems.list.count))
		return true;
	*file_packets = *earlier;
	file_packets->change = unchanged ? FILE_IS_UNCHANGED : FILE_HAS_GROWN;
	file_packets->problems = (struct problems){ 0 };
	file_packets->stretches = (struct stretches){ 0 };
	vector_for_each(stretch, &earlier->stretches.list)
		vector_push(&file_packets->stretches.list, *stretch);
	problems_merge(&file_packets->problems, &earlier->problems);
	if (unchanged) {
		++*file_packets->sharers;
		return true;
	}
	file_packets->sharers = NULL;
	file_packets->packets = (struct buffer){ 0 };
	buffer_append(&file_packets->packets, earlier->packets.data, earlier->packets.length);
	return true;
}

struct error *file_packets_obtain(struct file_packets *file_packets, struct data_file *data_file,
				  bool growing, struct index_context *context,
				  const struct data_file *earlier_file,
				  const struct file_packets *earlier)
{
	bool goes_on = earlier && go_on_from(file_packets, data_file, earlier_file, earlier);
	if (file_packets->change == FILE_IS_UNCHANGED)
		return NULL;
	if (growing)
		*(file_packets->sharers = xmalloc(sizeof(*file_packets->sharers))) = 1;
	if (goes_on)
		return find_packets(file_packets, data_file, growing);
	struct file *file = &data_file->file;
	uint64_t hash = packets_hash(data_file, growing);
	if (context && store_is_open(context->store)) {
		bool is_stored;
		file_await_new_date(file);
		TRY(load(file_packets, file, context, hash, &is_stored));
		if (is_stored)
			return NULL;
	}
	file_packets->identity = hash_state(hash, file);
	TRY(find_packets(file_packets, data_file, growing));
	if (context)
		save(file_packets, file->digest, context->store, hash);
	return NULL;
}
