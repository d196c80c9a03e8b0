#include "trace/borrow.h"

/* More than any packet header. */
#define HEADER_BYTES 4096

/* Of the first data file that has any. Returns how many. */
static size_t read_first_bytes(struct root *root, const struct found_trace *found, uint8_t *ret)
{
	for (size_t i = 0; i < found->file_count; i++) {
		const struct found_file *data = &found->files[i];
		size_t size = MIN(data->state.size, HEADER_BYTES);
		AUTO(file) file;
		struct error *err = file_init(&file, root, data->name, &data->state);
		if (!err)
			err = file_read(&file, 0, size, ret);
		if (!err && size)
			return size;
		error_destroy(err);
	}
	return 0;
}

static bool declares_uuid_of(const struct schema *schema, const uint8_t *bytes, size_t size)
{
	struct signature declared = signature_declared(schema);
	struct values values = { 0 };
	struct decoder decoder = { 0 };
	decoder_prepare(&decoder, schema);
	decoder.values = &values;
	struct head head;
	bool sound = head_decode(&decoder, schema, bytes, size, &head, NULL) == HEAD_GOOD;
	free(decoder.registers);
	free(values.slots.items);
	return sound && declared.has_uuid && head.signature.has_uuid &&
	       signature_matches(&head.signature, &declared);
}

const struct chunk *borrow_find_lender(const struct trace_set *trace_set,
				       const struct found_trace *found,
				       const struct correction *correction)
{
	uint8_t bytes[HEADER_BYTES];
	size_t size = read_first_bytes(trace_set->root, found, bytes);
	const struct chunk *lender = NULL;
	vector_for_each(chunk, &trace_set->chunks) {
		/* Of files that agree, the loader has kept the schema of the fullest alone. */
		const struct metadata_file *file = &(*chunk)->metadata;
		if (!file->schema || !correction_equal(&file->correction, correction) ||
		    !declares_uuid_of(file->schema, bytes, size))
			continue;
		if (lender)
			return NULL;
		lender = *chunk;
	}
	return lender;
}
