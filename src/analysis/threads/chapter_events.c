#include "threads/chapter_events.h"

#include "base/interrupt.h"
#include "base/merge_sort.h"

/* With its slack, a block is one huge page. */
#define BLOCK_BYTES (2 * MIB - KIB)

void chapter_events_init(struct chapter_events *events, const struct meanings *meanings,
			 struct index_context *context)
{
	*events = (struct chapter_events){
		.meanings = meanings,
		.context = context,
		.layouts = xcalloc(meanings->class_count, sizeof(struct plain_layout *)),
	};
}

void chapter_events_clear(struct chapter_events *events)
{
	vector_for_each(block, &events->blocks)
		index_context_give_spare(events->context, block);
	index_context_give_spare(events->context, &events->memory);
	events->list.items = NULL;
	events->list.count = events->list.capacity = 0;
	events->order.count = events->stream_ends.count = events->blocks.count = 0;
	events->room = events->room_end = NULL;
}

void chapter_events_deinit(struct chapter_events *events)
{
	chapter_events_clear(events);
	for (size_t i = 0; i < events->meanings->class_count; i++)
		free(events->layouts[i]);
	free(events->layouts);
	free(events->blocks.items);
	free(events->order.items);
	free(events->stream_ends.items);
}

/* Not by realloc(): each event must stay within one cache line, and on a huge page. */
void chapter_events_reserve(struct chapter_events *events, size_t more)
{
	size_t count = events->list.count;
	size_t size = sizeof(struct chapter_event) + 2 * sizeof(struct sort_item);
	if (likely(events->list.capacity - count >= more))
		return;
	struct buffer memory =
		index_context_take_spare(events->context, (count + MAX(more, count / 2)) * size);
	struct chapter_event *list = (void *)memory.data;
	events->list.capacity = memory.capacity / size;
	struct sort_item *keys = (void *)(list + events->list.capacity);
	if (count) {
		memcpy(list, events->list.items, count * sizeof(*list));
		memcpy(keys, events->keys, count * sizeof(*keys));
	}
	index_context_give_spare(events->context, &events->memory);
	events->memory = memory;
	events->list.items = list;
	events->keys = keys;
}

static NOINLINE void take_block(struct chapter_events *events, size_t size)
{
	/* A small trace should not pay for a huge page. */
	size = MAX(size, events->blocks.count ? BLOCK_BYTES : BLOCK_BYTES / 16);
	vector_push(&events->blocks, index_context_take_spare(events->context, size));
	events->room = vector_last(&events->blocks)->data;
	events->room_end = events->room + vector_last(&events->blocks)->capacity;
}

/* It stays put until the next chapter, and may be read for BUFFER_SLACK past its end. */
static ALWAYS_INLINE void *allocate(struct chapter_events *events, size_t size)
{
	size = align_up(size, sizeof(uint64_t));
	if (unlikely(size >= (size_t)(events->room_end - events->room)))
		take_block(events, size);
	events->room += size;
	return events->room - size;
}

/* Slots. These take the @slots of a whole event or packet, and the @frame that @class is in. */

/* How many there are at least, with those of array elements. */
static size_t count_slots(const struct field_class *class, const struct value *slots, size_t frame)
{
	size_t count = frame + class->slot + class->slot_count;
	const struct value *value = &slots[frame + class->slot];
	if (class->type == FIELD_STRUCT) {
		for (size_t i = 0; i < class->member_count; i++) {
			const struct field_class *member = class->members[i].class;
			size_t own = member->type >= FIELD_STRUCT
					     ? count_slots(member, slots, frame)
					     : 0;
			count = MAX(count, own);
		}
	} else if (class->type == FIELD_VARIANT) {
		size_t own = count_slots(class->members[value->number].class, slots, frame);
		count = MAX(count, own);
	} else if (class->type == FIELD_OPTIONAL && value->number) {
		size_t own = count_slots(class->element, slots, frame);
		count = MAX(count, own);
	} else if (class->type == FIELD_ARRAY) {
		const struct field_class *element = class->element;
		count = MAX(count, value->number + value->size * element->slot_count);
		for (size_t i = 0; element->type >= FIELD_STRUCT && i < value->size; i++) {
			size_t own = count_slots(element, slots,
						 value->number + i * element->slot_count);
			count = MAX(count, own);
		}
	}
	return count;
}

/* Copies the bytes that its strings and BLOBs have in the input. */
static void keep_bytes(struct chapter_events *events, const struct field_class *class,
		       struct value *slots, size_t frame)
{
	struct value *value = &slots[frame + class->slot];
	if (class->type == FIELD_STRING || class->type == FIELD_BLOB) {
		void *copy = allocate(events, value->size);
		value->number =
			(uintptr_t)(value->size ? memcpy(copy, value_bytes(value), value->size)
						: copy);
	} else if (class->type == FIELD_STRUCT) {
		for (size_t i = 0; i < class->member_count; i++) {
			if (class->members[i].class->type >= FIELD_STRING)
				keep_bytes(events, class->members[i].class, slots, frame);
		}
	} else if (class->type == FIELD_VARIANT) {
		keep_bytes(events, class->members[value->number].class, slots, frame);
	} else if (class->type == FIELD_OPTIONAL && value->number) {
		keep_bytes(events, class->element, slots, frame);
	} else if (class->type == FIELD_ARRAY && class->element->type >= FIELD_STRING) {
		for (size_t i = 0; i < value->size; i++)
			keep_bytes(events, class->element, slots,
				   value->number + i * class->element->slot_count);
	}
}

/* Of @count @scopes, any of which may be NULL. */
static struct event_body *keep_slots(struct chapter_events *events,
				     const struct field_class *const *scopes, size_t count,
				     const struct value *slots)
{
	size_t slot_count = 0;
	for (size_t i = 0; i < count; i++) {
		size_t own = scopes[i] ? count_slots(scopes[i], slots, 0) : 0;
		slot_count = MAX(slot_count, own);
	}
	struct event_body *body = allocate(events, sizeof(*body) + slot_count * sizeof(*slots));
	body->layout = NULL;
	for (size_t i = 0; slot_count && i < count; i++) {
		if (!i)
			memcpy(body->bytes, slots, slot_count * sizeof(*slots));
		if (scopes[i])
			keep_bytes(events, scopes[i], (struct value *)body_slots(body), 0);
	}
	return body;
}

/* Events */

static const struct event_class *class_of(const struct chapter_events *events,
					  const struct event *event)
{
	return events->meanings->catalog->classes[event->class].event;
}

/* For a body that is not plain, and for the first of each class that is. */
static NOINLINE const struct event_body *keep_unusual(struct chapter_events *events,
						      struct event *event)
{
	const struct event_class *class = class_of(events, event);
	const struct field_run *run = event->unloaded;
	struct plain_layout **layout = &events->layouts[event->class];
	if (run && !*layout) {
		*layout = xcalloc(1, sizeof(**layout) + class->slot_count * sizeof(struct load *));
		(*layout)->run = run;
		(*layout)->slot_count = class->slot_count;
		for (const struct load *load = run->loads; load != run->end; load++)
			(*layout)->by_slot[load->slot] = load;
	}
	const struct field_class *scopes[] = { class->stream->common_context,
					       class->specific_context, class->payload };
	return keep_slots(events, scopes, ARRAY_SIZE(scopes), event_slots(event));
}

static ALWAYS_INLINE const struct event_body *keep_body(struct chapter_events *events,
							struct event *event)
{
	const struct plain_layout *layout = events->layouts[event->class];
	if (unlikely(!layout || !event->unloaded || layout->run != event->unloaded))
		return keep_unusual(events, event);
	size_t size = (layout->run->bits + 7) / 8;
	struct event_body *body = allocate(events, sizeof(*body) + size);
	body->layout = layout;
	/* Both have slack, and a copy of fixed size needs no branch on the length. */
	memcpy(body->bytes, event->bytes, BUFFER_SLACK);
	if (unlikely(size > BUFFER_SLACK))
		memcpy(body->bytes, event->bytes, size);
	return body;
}

static NOINLINE const struct event_packet *keep_packet(struct chapter_events *events, size_t stream,
						       struct stream_cursor *cursor)
{
	const struct resume_point *at = stream_cursor_resume_point(cursor);
	const struct event *event = stream_cursor_event(cursor);
	const struct field_class *context = class_of(events, event)->stream->packet_context;
	struct event_packet *packet = allocate(events, sizeof(*packet));
	*packet = (struct event_packet){ (uint32_t)stream, at->at.packet, at->at.bit, at->trusted,
					 body_slots(keep_slots(events, &context, 1,
							       event->packet_slots)) };
	return packet;
}

/* The list has room for it. */
static ALWAYS_INLINE void keep_event(struct chapter_events *events, struct event *event,
				     const struct event_packet *packet, int64_t key, uint64_t clock,
				     uint64_t bit)
{
	const struct class_meaning *meaning = &events->meanings->classes[event->class];
	const struct event_body *body = keep_body(events, event);
	events->keys[events->list.count] = (struct sort_item){ key, (uint32_t)events->list.count };
	struct chapter_event *kept = &events->list.items[events->list.count++];
	*kept = (struct chapter_event){ .key = key,
					.time = event->time,
					.body = body,
					.packet = packet,
					.clock = clock,
					.bit = (uint32_t)(bit - packet->first_bit),
					.class = event->class,
					.action = (uint16_t)meaning->bound->action };
	if (unlikely(meaning->tested))
		kept->action = (uint16_t)tested_action_of(meaning->tested, event);
	const struct field_class *in_packet = meaning->emitter.packet_cpu;
	uint64_t cpu = in_packet ? packet->slots[in_packet->slot].number
				 : (uint64_t)field_integer(kept, meaning->emitter.cpu);
	kept->cpu = meaning->emitter.stream_is_cpu ? packet->stream : (uint32_t)MIN(cpu, CPU_NONE);
}

/* Those that follow the current event in its packet, are decoded already, and are before @end. */
static void keep_batch(struct chapter_events *events, struct stream_cursor *cursor,
		       const struct event_packet *packet, int64_t end)
{
	struct batch batch = batch_through_time(stream_cursor_batch(cursor), end - 1);
	if (batch.first == batch.end ||
	    stream_cursor_bit_of(cursor, batch.end - 1) - packet->first_bit > UINT32_MAX)
		return;
	chapter_events_reserve(events, batch_size(batch));
	struct event event = *stream_cursor_event(cursor);
	for (const struct event_ref *ref = batch.first; ref != batch.end; ref++) {
		event_set_ref(&event, ref, batch.slots);
		keep_event(events, &event, packet, ref->time, ref->clock,
			   stream_cursor_bit_of(cursor, ref));
	}
	stream_cursor_pass(cursor, batch.end);
}

static bool is_before(const struct stream_cursor *cursor, size_t stream,
		      const struct merge_pos *cut)
{
	struct merge_pos pos = { stream_cursor_key(cursor), stream, stream_cursor_pos(cursor) };
	return merge_pos_compare(&pos, cut) < 0;
}

static struct error *keep_stream(struct chapter_events *events, struct stream_cursor *cursor,
				 const struct stream_range *range, const struct chapter_range *cuts,
				 int64_t until)
{
	size_t stream = range->stream;
	stream_cursor_start(cursor, cursor->selection->streams[stream].stream_index, &range->start,
			    range->end, cuts->begin.key, MIN(cuts->end.key, until));
	const struct event_packet *packet = NULL;
	while (stream_cursor_next(cursor)) {
		const struct resume_point *at = stream_cursor_resume_point(cursor);
		if (unlikely((at->key == cuts->begin.key) | (at->key == cuts->end.key)) &&
		    (is_before(cursor, stream, &cuts->begin) ||
		     !is_before(cursor, stream, &cuts->end)))
			continue;
		if (unlikely(!packet || packet->number != at->at.packet ||
			     packet->is_trusted != at->trusted ||
			     at->at.bit - packet->first_bit > UINT32_MAX))
			packet = keep_packet(events, stream, cursor);
		chapter_events_reserve(events, 1);
		keep_event(events, stream_cursor_event(cursor), packet, at->key, at->clock,
			   at->at.bit);
		if (at->key > cuts->begin.key && stream_cursor_has_batches(cursor))
			keep_batch(events, cursor, packet, cuts->end.key);
	}
	return stream_cursor_finish(cursor);
}

static void merge(struct chapter_events *events)
{
	const struct sort_item *merged =
		merge_runs(events->keys, events->keys + events->list.count,
			   events->stream_ends.items, events->stream_ends.count);
	vector_reserve(&events->order, events->list.count);
	for (size_t i = 0; i < events->list.count; i++)
		events->order.items[i] = merged[i].index;
	events->order.count = events->list.count;
}

struct error *chapter_events_load(struct chapter_events *events, const struct chapters *chapters,
				  size_t index, int64_t until, const bool *wanted)
{
	chapter_events_clear(events);
	TRY(interrupt_check());
	chapter_events_reserve(events, MIN(chapters->list.items[index].event_count, MIB) * 9 / 8);
	AUTO(stream_ranges) ranges = { 0 };
	TRY(chapters_find_ranges(chapters, index, NULL, 0, &ranges));
	AUTO(stream_cursor) cursor;
	stream_cursor_init(&cursor, chapters->selection, wanted);
	vector_for_each(range, &ranges.list) {
		uint32_t first = (uint32_t)events->list.count;
		TRY(keep_stream(events, &cursor, range, &chapters->list.items[index].range, until));
		if (first < events->list.count)
			vector_push(&events->stream_ends, (uint32_t)events->list.count);
	}
	merge(events);
	return NULL;
}

int64_t field_element(const struct chapter_event *event, const struct field_class *field,
		      int64_t index)
{
	if (!field)
		return ID_NONE;
	const struct value *slots = body_slots(event->body), *array = &slots[field->slot];
	uint64_t at = (uint64_t)index + (index < 0 ? array->size : 0);
	return at < array->size ? (int64_t)slots[array->number + at].number : ID_NONE;
}
