/* parts_write_all(): a ring of parts, each rendered by a worker while those before are written. */
#include "base/interrupt.h"
#include "rows/part_file.h"

/* Parts are a few MiB each, and one sink does not keep up with more workers than this. */
#define MOST_PARTS_AHEAD 16

struct pending_part {
	struct task task;
	struct part_writer *writer;
	size_t part;
	struct error *error;
	struct buffer bytes;
};

struct part_writer {
	const struct parts *parts;
	struct output output;
	struct pool *pool;
	atomic_bool ended;
	struct pending_part *ring;
	size_t ring_size;
};

static bool has_ended(void *writer)
{
	return ((struct part_writer *)writer)->ended;
}

static void render(struct task *task)
{
	struct pending_part *pending = CONTAINER_OF(task, struct pending_part, task);
	const struct parts *parts = pending->writer->parts;
	interrupt_watch((struct interrupt){ has_ended, pending->writer });
	pending->bytes.length = 0;
	pending->error = parts->ops->render(parts, pending->part, &pending->bytes);
}

static struct error *give(struct part_writer *writer, const struct buffer *bytes)
{
	return output_give(&writer->output, bytes->data, bytes->length);
}

static struct error *write_parts(struct part_writer *writer)
{
	size_t count = writer->parts->count, submitted = 0;
	TRY(give(writer, &writer->parts->header));
	for (size_t part = 0; part < count && writer->output.left; part++) {
		TRY(interrupt_check());
		for (; submitted < MIN(part + writer->ring_size, count); submitted++) {
			struct pending_part *next = &writer->ring[submitted % writer->ring_size];
			next->task.run = render;
			next->writer = writer;
			next->part = submitted;
			pool_submit(writer->pool, &next->task);
		}
		struct pending_part *pending = &writer->ring[part % writer->ring_size];
		pool_join(writer->pool, &pending->task);
		TRY(pending->error ? error_copy(pending->error) : give(writer, &pending->bytes));
	}
	return give(writer, &writer->parts->trailer);
}

struct error *parts_write_all(const struct parts *parts, const struct sink *sink)
{
	struct pool *pool = parts->trace_index->context->pool;
	struct part_writer writer = { .parts = parts,
				      .output = { sink, sink->limit },
				      .pool = pool,
				      .ring_size = MIN(pool_threads(pool), MOST_PARTS_AHEAD) + 1 };
	writer.ring = xcalloc(writer.ring_size, sizeof(*writer.ring));
	struct error *err = write_parts(&writer);
	writer.ended = true;
	for (size_t i = 0; i < writer.ring_size; i++) {
		pool_cancel(pool, &writer.ring[i].task);
		error_destroy(writer.ring[i].error);
		buffer_deinit(&writer.ring[i].bytes);
	}
	free(writer.ring);
	return err;
}
