#include "spans/details.h"

#include <inttypes.h>

#include "symbols/caller.h"

/* Events that are decoded again lie far apart. */
#define READ_SIZE KIB

struct kept_values {
	struct buffer bytes;
	bool is_known;
};

void span_details_init(struct span_details *details, const struct pairing *pairing,
		       bool wants_values)
{
	*details = (struct span_details){ pairing, wants_values };
	stream_cursor_init(&details->cursor, pairing->plan->schedule->selection, NULL);
	stream_cursor_limit_reads(&details->cursor, READ_SIZE);
}

void span_details_deinit(struct span_details *details)
{
	vector_for_each(kept, &details->kept)
		buffer_deinit(&kept->bytes);
	free(details->kept.items);
	free(details->values.items);
	stream_cursor_deinit(&details->cursor);
	symbol_cache_deinit(&details->symbols);
	buffer_deinit(&details->name);
	buffer_deinit(&details->scratch);
	error_destroy(details->error);
}

size_t pair_first_column(const struct columns *columns, enum span_side side)
{
	enum section first = side == SIDE_BEGIN ? SECTION_CONTEXT : SECTION_PAYLOAD;
	return PARTITION_POINT(i, 0, columns->count, columns->items[i].section < first);
}

static void encode_columns(struct span_details *details, const struct span_table *table,
			   struct event *event, struct buffer *out)
{
	const struct span_plan *plan = details->pairing->plan;
	const struct columns *columns =
		catalog_columns(span_plan_trace_set(plan)->catalog, table->classes[SIDE_BEGIN]);
	size_t first = pair_first_column(columns, SIDE_BEGIN), count = columns->count - first;
	vector_reserve(&details->values, count);
	table_reader_read(span_plan_reader(plan, event->class), event, first, columns->count,
			  &details->scratch, details->values.items);
	datums_encode(out, details->values.items, count);
}

static struct kept_values *kept_for(struct span_details *details, const struct open_span *span)
{
	size_t index = (size_t)(span - details->pairing->open.pool.items);
	while (unlikely(details->kept.count <= index))
		vector_push(&details->kept, (struct kept_values){ 0 });
	return &details->kept.items[index];
}

static void keep(struct span_details *details, const struct open_span *span, struct event *event)
{
	const struct span_plan *plan = details->pairing->plan;
	const struct span_table *table = &plan->tables[span->table].table;
	struct kept_values *kept = kept_for(details, span);
	kept->bytes.length = 0;
	kept->is_known = true;
	if (!event)
		return;
	if (table->kind == SPAN_SYSCALLS) {
		table_reader_put_payload(span_plan_reader(plan, event->class), event, &kept->bytes);
	} else if (table->kind == SPAN_INTERRUPTS) {
		struct text name = event_text(
			event, plan->schedule->meanings->classes[event->class].arguments[ARG_NAME]);
		buffer_append(&kept->bytes, name.bytes, name.length);
	} else if (table->kind == SPAN_CALLS) {
		const struct meanings *meanings = plan->schedule->meanings;
		const struct class_meaning *meaning = &meanings->classes[event->class];
		int64_t pid = event_pid(event, meaning, &meanings->traces[meaning->trace]);
		buffer_append(&kept->bytes, &pid, sizeof(pid));
	} else {
		encode_columns(details, table, event, &kept->bytes);
	}
}

/* Whether a call names its process, while its thread is the kernel's and may not know it. */
static bool has_pid_apart(const struct span_details *details, const struct open_span *span)
{
	const struct class_meaning *meaning =
		&details->pairing->plan->schedule->meanings->classes[span->class];
	return meaning->pid != SLOT_NONE && span->thread.trace != meaning->trace;
}

void span_details_keep(struct span_details *details, const struct open_span *span)
{
	enum span_kind kind = details->pairing->plan->tables[span->table].table.kind;
	if (kind == SPAN_INTERRUPTS || (kind == SPAN_CALLS && has_pid_apart(details, span)) ||
	    (details->wants_values && (kind == SPAN_SYSCALLS || kind >= BUILT_IN_KIND_COUNT)))
		keep(details, span, details->pairing->cursor.event);
}

struct event *span_details_first_event(struct span_details *details, const struct open_span *span)
{
	const struct selected_stream *stream = &details->cursor.selection->streams[span->stream];
	struct stream_pos end = { span->begin.at.packet, span->begin.at.bit + 1 };
	if (details->error)
		return NULL;
	stream_cursor_start(&details->cursor, stream->stream_index, &span->begin, end, INT64_MIN,
			    INT64_MAX);
	if (stream_cursor_next(&details->cursor) &&
	    stream_cursor_event(&details->cursor)->class == span->class)
		return stream_cursor_event(&details->cursor);
	details->error = stream_cursor_finish(&details->cursor);
	if (!details->error)
		details->error = stream_index_mismatch(stream->stream_index);
	return NULL;
}

struct text span_details_values(struct span_details *details, const struct open_span *span)
{
	if (unlikely(!kept_for(details, span)->is_known))
		keep(details, span, span_details_first_event(details, span));
	const struct buffer *bytes = &kept_for(details, span)->bytes;
	return (struct text){ bytes->data, bytes->length };
}

static struct text numbered(struct span_details *details, const char *word, int64_t number)
{
	if (number == ID_NONE)
		return text_of(word);
	details->name.length = 0;
	buffer_printf(&details->name, "%s_%" PRId64, word, number);
	return (struct text){ details->name.data, details->name.length };
}

static struct text interrupt_name(struct span_details *details, const struct open_span *span,
				  enum event_action action, int64_t number)
{
	if (action == EVENT_SOFTIRQ_ENTRY || action == EVENT_SOFTIRQ_EXIT) {
		const char *name = softirq_name((uint64_t)number);
		return name ? text_of(name) : numbered(details, "softirq", number);
	}
	struct text handler = span ? span_details_values(details, span) : (struct text){ 0 };
	return handler.length ? handler
			      : numbered(details, number == ID_NONE ? "isr" : "irq", number);
}

static int64_t process_of_call(struct span_details *details, const struct open_span *span)
{
	const struct schedule *schedule = details->pairing->plan->schedule;
	const struct class_meaning *meaning = &schedule->meanings->classes[span->class];
	int64_t pid = schedule->meanings->traces[meaning->trace].pid;
	if (unlikely(has_pid_apart(details, span))) {
		struct text kept = span_details_values(details, span);
		if (kept.length)
			memcpy(&pid, kept.bytes, sizeof(pid));
	} else if (meaning->pid != SLOT_NONE) {
		pid = ID_NONE;
	}
	return pid != ID_NONE ? pid
			      : process_of_thread(schedule, &details->threads, span->thread,
						  span->begin.key);
}

const struct symbol *span_details_symbol(struct span_details *details, const struct open_span *span)
{
	const struct span_plan *plan = details->pairing->plan;
	const struct code_address at =
		span ? (struct code_address){ plan->schedule->meanings->classes[span->class].trace,
					      process_of_call(details, span),
					      (uint64_t)span->number, span->begin.key }
		     : code_address_at_hand(&details->pairing->cursor, &details->threads);
	return at.address == (uint64_t)ID_NONE
		       ? NULL
		       : symbols_find(plan->symbols, &details->symbols, &at);
}

struct text span_details_name(struct span_details *details, size_t table,
			      const struct open_span *span, int64_t key)
{
	const struct span_plan *plan = details->pairing->plan;
	const struct thread_cursor *cursor = &details->pairing->cursor;
	const struct class_meaning *meaning =
		span ? &plan->schedule->meanings->classes[span->class] : cursor->meaning;
	int64_t number =
		span ? span->number : event_integer(cursor->event, meaning->arguments[ARG_NUMBER]);
	switch (plan->tables[table].table.kind) {
	case SPAN_RUNNING:
	case SPAN_WAKEUPS:
		return thread_name_text(
			&plan->schedule->threads,
			span ? span_details_thread(details, span, key)
			     : thread_table_find(&plan->schedule->threads, cursor->thread, key));
	case SPAN_SYSCALLS:
		return meaning->syscall.length ? meaning->syscall
					       : numbered(details, "syscall", number);
	case SPAN_INTERRUPTS:
		return interrupt_name(details, span, meaning->action, number);
	case SPAN_CALLS:
		return number == ID_NONE ? text_of(NULL) : span_details_symbol(details, span)->name;
	default:
		return text_of(plan->tables[table].table.row_name);
	}
}
