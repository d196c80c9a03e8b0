#include "trace/read_buffer.h"

void read_buffer_deinit(struct read_buffer *input)
{
	buffer_deinit(&input->bytes);
	error_destroy(input->error);
}

const uint8_t *read_buffer_get(struct read_buffer *input, struct file *file, uint64_t offset,
			       size_t needed, size_t wanted)
{
	if (input->error)
		return NULL;
	uint64_t left = file->state.size - MIN(offset, file->state.size);
	if (read_buffer_holds(input, file, offset) < MAX(MIN(needed, left), 1)) {
		size_t size = MIN(MAX(needed, wanted), left);
		/* Growing would copy bytes that we are about to replace. */
		if (size >= input->bytes.capacity)
			buffer_deinit(&input->bytes);
		input->bytes.length = 0;
		char *bytes = buffer_reserve(&input->bytes, size);
		input->error =
			(input->rereads ? file_reread : file_read)(file, offset, size, bytes);
		if (input->error)
			return NULL;
		input->file = file;
		input->offset = offset;
		input->bytes.length = size;
	}
	return (const uint8_t *)input->bytes.data + (offset - input->offset);
}

struct error *read_buffer_take_error(struct read_buffer *input)
{
	struct error *err = input->error;
	input->error = NULL;
	return err;
}
