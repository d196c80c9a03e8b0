/* The part of a file that was read last. Not thread-safe. Zeroed, it is empty. */
#ifndef CTFFS_TRACE_READ_BUFFER_H
#define CTFFS_TRACE_READ_BUFFER_H

#include "base/buffer.h"
#include "trace/file.h"

struct read_buffer {
	struct file *file;
	uint64_t offset;
	struct buffer bytes;
	bool rereads; /* with file_reread() */
	/* The first failure to read. The buffer's owner takes it. */
	struct error *error;
};

void read_buffer_deinit(struct read_buffer *input);

/* The bytes from @offset on that it holds. */
static inline size_t read_buffer_holds(const struct read_buffer *input, const struct file *file,
				       uint64_t offset)
{
	uint64_t skipped = offset - input->offset;
	return file == input->file && skipped < input->bytes.length ? input->bytes.length - skipped
								    : 0;
}

/*
 * The byte at @offset, followed by @needed in all or as many as the file has, and by BUFFER_SLACK.
 * If it has to read, it reads @wanted. NULL after an error.
 */
const uint8_t *read_buffer_get(struct read_buffer *input, struct file *file, uint64_t offset,
			       size_t needed, size_t wanted);

struct error *read_buffer_take_error(struct read_buffer *input);

#endif
