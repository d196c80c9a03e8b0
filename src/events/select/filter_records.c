#include "select/filter_records.h"

#include "base/interrupt.h"

/*
 * Besides the newest entry. A run is 1 to 4 MiB of input, so this is 3% of a trace at most. For
 * each MiB of a kernel trace, a filter takes from 10 bytes if it selects nothing to 8 KiB.
 */
#define MOST_OLDER_BYTES (32 * KIB)
#define MOST_OLDER_ENTRIES 31

static uint64_t record_key(const struct filter_record *record)
{
	return hash_u64(record->unit->hash, record->run);
}

static uint64_t entry_key(uint64_t key, bool measured)
{
	return record_hash(measured ? RECORD_LENGTHS : RECORD_COUNTS, key);
}

static void replace(struct buffer *buffer, const struct buffer *source)
{
	buffer_deinit(buffer);
	buffer_append(buffer, source->data, source->length);
}

static bool recall(struct filter_record *record)
{
	SCOPED_LOCK(&record->trace_index->context->mutex);
	const struct buffer *kept = record->unit_index->filter_records;
	if (kept)
		replace(&record->entries, &kept[record->run]);
	return record->entries.length;
}

static void remember(const struct filter_record *record)
{
	struct unit_index *unit_index = (struct unit_index *)record->unit_index;
	if (!record->trace_index->trace_set->growing)
		return;
	SCOPED_LOCK(&record->trace_index->context->mutex);
	if (!unit_index->filter_records)
		unit_index->filter_records =
			xcalloc(unit_index->runs.list.count, sizeof(*unit_index->filter_records));
	replace(&unit_index->filter_records[record->run], &record->entries);
}

void filter_record_init(struct filter_record *record, struct trace_index *trace_index,
			const struct packet_unit *unit, const struct unit_index *unit_index,
			size_t run)
{
	*record = (struct filter_record){ trace_index, unit, unit_index, run };
	if (recall(record))
		return;
	if (record_get(trace_index->context->store, RECORD_FILTERED, record_key(record),
		       &record->entries))
		remember(record);
	else
		record->entries.length = 0;
}

void filter_record_deinit(struct filter_record *record)
{
	buffer_deinit(&record->entries);
}

static struct buffer get_buffer(struct varint_reader *in)
{
	struct varint_reader bytes = varint_get_bytes(in);
	struct buffer buffer = { 0 };
	buffer_append(&buffer, bytes.at, (size_t)(bytes.end - bytes.at));
	return buffer;
}

bool filter_record_find(const struct filter_record *record, uint64_t key, bool measured,
			struct block_runs *ret)
{
	uint64_t with_lengths = entry_key(key, true), enough = entry_key(key, measured);
	struct varint_reader in = varint_reader(record->entries.data, record->entries.length);
	while (varint_more(&in)) {
		uint64_t found = varint_get(&in);
		struct varint_reader runs = varint_get_bytes(&in);
		if (found != with_lengths && found != enough)
			continue;
		while (varint_more(&runs)) {
			struct buffer outline = get_buffer(&runs);
			vector_push(&ret->list, (struct block_run){ outline, get_buffer(&runs) });
		}
		return true;
	}
	return false;
}

static void put_older(struct buffer *out, const struct buffer *entries, uint64_t outdated)
{
	struct varint_reader in = varint_reader(entries->data, entries->length);
	size_t most_bytes = out->length + MOST_OLDER_BYTES;
	for (size_t count = 0; count < MOST_OLDER_ENTRIES && varint_more(&in);) {
		const uint8_t *entry = in.at;
		uint64_t key = varint_get(&in);
		varint_get_bytes(&in);
		size_t size = (size_t)(in.at - entry);
		if (key == outdated || out->length + size > most_bytes)
			continue;
		buffer_append(out, entry, size);
		count++;
	}
}

void filter_record_add(struct filter_record *record, uint64_t key, bool measured,
		       const struct block_runs *runs)
{
	AUTO_BUFFER encoded = { 0 };
	vector_for_each(run, &runs->list) {
		varint_put_bytes(&encoded, run->outline.data, run->outline.length);
		varint_put_bytes(&encoded, run->blocks.data, run->blocks.length);
	}
	AUTO_BUFFER older = record->entries;
	record->entries = (struct buffer){ 0 };
	varint_put(&record->entries, entry_key(key, measured));
	varint_put_bytes(&record->entries, encoded.data, encoded.length);
	put_older(&record->entries, &older, entry_key(key, false));
	remember(record);
	if (record->trace_index->stores)
		record_put(record->trace_index->context->store, RECORD_FILTERED, record_key(record),
			   record->unit->owner, &record->entries);
}
