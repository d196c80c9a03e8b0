#include "convert/ctf2.h"

#include <errno.h>

#include "base/interrupt.h"
#include "convert/cut_range.h"
#include "convert/rewrite.h"
#include "parser/json/ctf2.h"
#include "trace/packet_content.h"

#define NOT_REWRITTEN UINT32_MAX

/* Bytes of the original file as they are, or one packet rewritten. */
struct part {
	uint64_t end; /* in the file that we show */
	uint64_t offset; /* in the original */
	uint32_t packet; /* or NOT_REWRITTEN */
};

struct ctf2_file {
	struct data_file *original;
	const struct packet_list *list;
	VECTOR(struct part) parts;

	pthread_mutex_t mutex; /* over the packet that was rewritten last */
	const struct part *rewritten;
	struct buffer bytes;
};

void ctf2_metadata(const struct trace *trace, struct conversion conversion, struct buffer *out)
{
	AUTO(arena) arena = { 0 };
	const struct trace_class *class = trace->schema->class;
	if (conversion.is_cut)
		class = cut_layout_trace_class(class, conversion.form, &arena);
	ctf2_write(class, out, trace->main_chunk->metadata_name, NULL);
}

uint64_t ctf2_file_size(const struct ctf2_file *file)
{
	return file->parts.count ? vector_last(&file->parts)->end : 0;
}

/* Packets that lie one after another in the original make one part. */
static void add_part(struct ctf2_file *file, struct part part)
{
	size_t count = file->parts.count;
	if (part.end == ctf2_file_size(file))
		return;
	if (count && part.packet == NOT_REWRITTEN) {
		struct part *last = vector_last(&file->parts);
		uint64_t size = last->end - (count > 1 ? last[-1].end : 0);
		if (last->packet == NOT_REWRITTEN && last->offset + size == part.offset) {
			last->end = part.end;
			return;
		}
	}
	vector_push(&file->parts, part);
}

/* In a file that grows, what follows its last whole packet may yet change. */
static struct error *add_bytes(struct ctf2_file *file, struct trace_index *trace_index)
{
	uint64_t size = file->original->file.state.size;
	if (trace_index->trace_set->growing) {
		TRY(trace_index_find_packets(trace_index));
		size = trace_index->packets_by_file[file->original->index].next_offset;
	}
	add_part(file, (struct part){ size, 0, NOT_REWRITTEN });
	return NULL;
}

static struct error *add_packets(struct ctf2_file *file, const struct selection *selection,
				 bool rewrites)
{
	TRY(trace_index_find_packets(selection->trace_index));
	const struct packet_list *list = file->list;
	struct packet_range range = selection->trace_index->ranges_by_file[file->original->index];
	struct packet_reader reader = { list->encoded };
	for (uint32_t i = range.first; i < range.end; i++) {
		const struct packet packet = *packet_reader_get(&reader, i);
		if (packet.file != &file->original->file)
			continue;
		struct part part = { ctf2_file_size(file) + packet.size, packet.offset,
				     NOT_REWRITTEN };
		if (rewrites && rewrite_is_needed(list->schema, &packet)) {
			TRY(interrupt_check());
			TRY(rewrite_packet(list, i, &file->bytes, NULL));
			part = (struct part){ ctf2_file_size(file) + file->bytes.length, 0, i };
		}
		add_part(file, part);
	}
	return NULL;
}

struct error *ctf2_file_create(const struct selection *selection, struct data_file *original,
			       enum packet_form form, struct ctf2_file **ret)
{
	struct ctf2_file *file = xcalloc(1, sizeof(*file));
	file->original = original;
	file->list = &stream_of_file(selection, original)->stream_index->list;
	pthread_mutex_init(&file->mutex, NULL);
	bool rewrites =
		form == PACKETS_FOR_CTF2 && rewrite_may_be_needed(original->chunk->trace->schema);
	struct error *err = rewrites || original->claims.list.count > 1
				    ? add_packets(file, selection, rewrites)
				    : add_bytes(file, selection->trace_index);
	if (err)
		ctf2_file_destroy(file);
	else
		*ret = file;
	return err;
}

void ctf2_file_destroy(struct ctf2_file *file)
{
	if (!file)
		return;
	free(file->parts.items);
	buffer_deinit(&file->bytes);
	pthread_mutex_destroy(&file->mutex);
	free(file);
}

static struct error *read_part(struct ctf2_file *file, const struct part *part, uint64_t skipped,
			       size_t size, char *out)
{
	if (part->packet == NOT_REWRITTEN)
		return file_read(&file->original->file, part->offset + skipped, size, out);
	SCOPED_LOCK(&file->mutex);
	if (file->rewritten != part) {
		file->rewritten = NULL;
		TRY(rewrite_packet(file->list, part->packet, &file->bytes, NULL));
		file->rewritten = part;
	}
	if (skipped + size > file->bytes.length)
		return error_create(EIO, "%s: a packet has changed", file->original->file.name);
	memcpy(out, file->bytes.data + skipped, size);
	return NULL;
}

struct error *ctf2_file_read(struct ctf2_file *file, uint64_t offset, size_t size, char *out)
{
	const struct part *parts = file->parts.items;
	size_t index = PARTITION_POINT(i, 0, file->parts.count, parts[i].end <= offset);
	for (uint64_t end = offset + size; offset < end; index++) {
		size_t length = MIN(parts[index].end, end) - offset;
		TRY(read_part(file, &parts[index], offset - (index ? parts[index - 1].end : 0),
			      length, out));
		out += length;
		offset += length;
	}
	return NULL;
}
