/* parts_write_all(): a ring of parts, each rendered by a worker while those before are written. */
#include "base/interrupt.h"
#include "base/task_ring.h"
#include "rows/part_file.h"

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
	atomic_bool ended;
	struct task_ring ring;
	struct pending_part slots[MOST_RING_SLOTS];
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
	struct task_ring *ring = &writer->ring;
	TRY(give(writer, &writer->parts->header));
	while (ring->joined < writer->parts->count && writer->output.left) {
		TRY(interrupt_check());
		while (task_ring_has_room(ring) && ring->submitted < writer->parts->count) {
			struct pending_part *next = &writer->slots[task_ring_free_slot(ring)];
			next->task.run = render;
			next->writer = writer;
			next->part = ring->submitted;
			task_ring_submit(ring, &next->task);
		}
		const struct pending_part *pending = &writer->slots[task_ring_join(ring)];
		TRY(pending->error ? error_copy(pending->error) : give(writer, &pending->bytes));
	}
	return give(writer, &writer->parts->trailer);
}

struct error *parts_write_all(const struct parts *parts, const struct sink *sink)
{
	struct part_writer writer = { .parts = parts,
				      .output = { sink, sink->limit },
				      .ring = task_ring_for(parts->trace_index->context->pool, 1) };
	struct error *err = write_parts(&writer);
	writer.ended = true;
	task_ring_cancel(&writer.ring);
	for (size_t i = 0; i < writer.ring.size; i++) {
		error_destroy(writer.slots[i].error);
		buffer_deinit(&writer.slots[i].bytes);
	}
	return err;
}
