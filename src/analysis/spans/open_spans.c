#include "spans/open_spans.h"

void open_spans_deinit(struct open_spans *spans)
{
	id_map_deinit(&spans->tops);
	free(spans->pool.items);
	*spans = (struct open_spans){ 0 };
}

static int compare_beginnings(const void *left, const void *right)
{
	const struct open_span *a = *(const struct open_span *const *)left;
	const struct open_span *b = *(const struct open_span *const *)right;
	int order = merge_pos_compare(&(struct merge_pos){ a->begin.key, a->stream, a->begin.at },
				      &(struct merge_pos){ b->begin.key, b->stream, b->begin.at });
	return order ? order : COMPARE(a->table, b->table);
}

struct open_span_list open_spans_list(const struct open_spans *spans)
{
	struct open_span_list all = { 0 };
	for (size_t i = 0; i < spans->tops.capacity; i++) {
		const struct open_span *span = open_spans_at(spans, spans->tops.entries[i].value);
		for (; span; span = open_spans_at(spans, span->below)) {
			if (!span->is_asleep)
				vector_push(&all.list, span);
		}
	}
	vector_sort(&all.list, compare_beginnings);
	return all;
}

enum { IS_PROCESS = 1, IS_TRUSTED = 2, IS_DOUBTFUL = 4, IS_ASLEEP = 8 };

static void encode_span(struct buffer *out, const struct open_span *span,
			const struct open_span *before)
{
	varint_put_change(out, before->time, span->time);
	varint_put_change(out, span->time, span->begin.key);
	varint_put_change(out, (int64_t)before->begin.clock, (int64_t)span->begin.clock);
	varint_put_change(out, before->thread.tid, span->thread.tid);
	varint_put_change(out, before->number, span->number);
	varint_put_change(out, before->nested_ns, span->nested_ns);
	varint_put(out, span->thread.trace);
	varint_put(out, span->begin.at.packet);
	varint_put(out, span->begin.at.bit);
	varint_put(out, span->stream);
	varint_put(out, span->class);
	varint_put(out, span->table);
	varint_put(out, span->thread.is_process * IS_PROCESS | span->begin.trusted * IS_TRUSTED |
				span->is_doubtful * IS_DOUBTFUL | span->is_asleep * IS_ASLEEP);
}

/* @span is the one before, and becomes the next. */
static void decode_span(struct varint_reader *in, struct open_span *span)
{
	span->time = varint_get_change(in, span->time);
	span->begin.key = varint_get_change(in, span->time);
	span->begin.clock = (uint64_t)varint_get_change(in, (int64_t)span->begin.clock);
	span->thread.tid = varint_get_change(in, span->thread.tid);
	span->number = varint_get_change(in, span->number);
	span->nested_ns = varint_get_change(in, span->nested_ns);
	span->thread.trace = (uint32_t)varint_get(in);
	span->begin.at.packet = (uint32_t)varint_get(in);
	span->begin.at.bit = varint_get(in);
	span->stream = (uint32_t)varint_get(in);
	span->class = (uint32_t)varint_get(in);
	span->table = (uint32_t)varint_get(in);
	uint64_t flags = varint_get(in);
	span->thread.is_process = flags & IS_PROCESS;
	span->begin.trusted = flags & IS_TRUSTED;
	span->is_doubtful = flags & IS_DOUBTFUL;
	span->is_asleep = flags & IS_ASLEEP;
}

/* Each stack is its key, its top's depth, and its spans from the top down. */
void open_spans_encode(const struct open_spans *spans, struct buffer *out)
{
	const struct open_span none = { 0 }, *before = &none;
	/* Put back in the order of a larger map's places, they would all crowd into a few. */
	varint_put(out, spans->tops.count);
	for (size_t i = 0; i < spans->tops.capacity; i++) {
		const struct id_entry *stack = &spans->tops.entries[i];
		const struct open_span *span = open_spans_at(spans, stack->value);
		if (!span)
			continue;
		varint_put(out, stack->key.scope);
		varint_put(out, stack->key.id);
		varint_put(out, span->depth);
		for (; span; before = span, span = open_spans_at(spans, span->below))
			encode_span(out, span, before);
	}
}

void open_spans_decode(struct open_spans *spans, struct varint_reader in)
{
	open_spans_deinit(spans);
	for (uint64_t stack_count = varint_get(&in); spans->tops.capacity <= 2 * stack_count;)
		id_map_grow(&spans->tops);
	for (struct open_span span = { 0 }; varint_more(&in);) {
		struct id_key key = { varint_get(&in) };
		key.id = varint_get(&in);
		id_map_set(&spans->tops, id_map_entry(&spans->tops, key),
			   (uint32_t)spans->pool.count + 1);
		for (uint32_t left = (uint32_t)varint_get(&in) + 1; left--;) {
			decode_span(&in, &span);
			span.depth = left;
			span.below = left ? (uint32_t)spans->pool.count + 2 : 0;
			vector_push(&spans->pool, span);
		}
	}
	spans->count = spans->pool.count;
}
