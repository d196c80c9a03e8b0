/* The spans that have begun and not yet ended: all the state that pairing has. One thread's. */
#ifndef CTFFS_SPANS_OPEN_SPANS_H
#define CTFFS_SPANS_OPEN_SPANS_H

#include "select/merge_pos.h"
#include "threads/thread_table.h"

struct open_span {
	int64_t time;
	struct thread_id thread; /* the row's */
	/* A system call's, interrupt's or function's number; a waker's tid; or ID_NONE. */
	int64_t number;
	union {
		int64_t nested_ns; /* in the spans that have ended right above it */
		int64_t asleep_since; /* wakeups: the key from which its thread has not run */
	};
	/* Where its first event is, to be decoded again by whoever wants its values. */
	struct resume_point begin;
	uint32_t stream, class;

	uint32_t table; /* in the plan */
	uint32_t below; /* the span that it nests in: an index plus one, or 0 */
	uint32_t depth; /* how many there are below */
	bool is_doubtful; /* whatever its end is */
	bool is_asleep; /* no span yet: it only keeps @asleep_since until a wake */
};

/* Stacks of them, by what an end must match. A zeroed one is empty. */
struct open_spans {
	struct id_map tops; /* to an index plus one */
	VECTOR(struct open_span) pool;
	uint32_t first_free; /* and on through @below */
	size_t count;
};

void open_spans_deinit(struct open_spans *spans);

static inline struct open_span *open_spans_at(const struct open_spans *spans, uint32_t link)
{
	return link ? &spans->pool.items[link - 1] : NULL;
}

/* Only the place of the new span in its stack is set. Pointers to others end here. */
static inline struct open_span *open_spans_push(struct open_spans *spans, struct id_entry *stack)
{
	uint32_t link = spans->first_free;
	if (link) {
		spans->first_free = spans->pool.items[link - 1].below;
	} else {
		vector_reserve(&spans->pool, 1);
		link = (uint32_t)++spans->pool.count;
	}
	struct open_span *span = &spans->pool.items[link - 1];
	span->below = stack->value;
	span->depth = stack->value ? spans->pool.items[stack->value - 1].depth + 1 : 0;
	id_map_set(&spans->tops, stack, link);
	spans->count++;
	return span;
}

/* Returns the new top. If there is none, @stack is gone. */
static inline struct open_span *open_spans_pop(struct open_spans *spans, struct id_entry *stack)
{
	struct open_span *span = &spans->pool.items[stack->value - 1];
	uint32_t below = span->below;
	span->below = spans->first_free;
	spans->first_free = stack->value;
	id_map_set(&spans->tops, stack, below);
	spans->count--;
	return open_spans_at(spans, below);
}

struct open_span_list {
	VECTOR(const struct open_span *) list;
};

DEFINE_VECTOR_DEINIT(open_span_list, list);

/* Those that are not asleep, in the order in which they began. */
struct open_span_list open_spans_list(const struct open_spans *spans);

void open_spans_encode(const struct open_spans *spans, struct buffer *out);

/* Replaces the contents of @spans. No bytes stand for no spans. */
void open_spans_decode(struct open_spans *spans, struct varint_reader in);

#endif
