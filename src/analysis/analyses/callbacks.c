/* spans/callbacks: each thread's stack of ROS 2 callbacks, named by their nodes and topics. */
#include <inttypes.h>

#include "system/ros_graph.h"

/* An end gives up at most this many callbacks that lie above its own, as after an exception. */
#define MOST_UNWOUND 64

/* The second is one of many: it has the trace added, since two sessions may record one process. */
enum { SCOPE_OF_STACKS, SCOPE_OF_LAST_STARTS };

struct callback {
	struct span span;
	int64_t handle;
	int64_t interval; /* or ID_NONE */
	uint32_t process, padding;
};

static void describe(struct run *run, struct callback *callback)
{
	span_start(run, &callback->span);
	span_doubt_emitter(run, &callback->span);
	callback->handle = run_own_integer(run, ROS_HANDLE);
	callback->interval = ID_NONE;
	callback->process = ros_process(run->threads, run->event, run->trace);
}

static void take_start(struct run *run)
{
	struct callback *callback = run_push(run, key_of_emitter(run, SCOPE_OF_STACKS));
	describe(run, callback);
	const struct ros_object *defined = ros_find(ros_place_at(run, callback->process, run->key),
						    ROS_CALLBACK, callback->handle);
	if (ros_may_be_replaced(run, defined))
		callback->span.flags |= SPAN_IS_DOUBTFUL;
	struct state_key key = { SCOPE_OF_LAST_STARTS + run->trace, callback->process,
				 (uint64_t)callback->handle };
	struct span *last = state_find(run->state, key);
	if (last && (!defined || defined->key <= last->begin.key) &&
	    !doubt_in_trace(run, run->trace, last->begin.key))
		callback->interval = run_duration(run, last);
	span_start(run, last ? last : state_add(run->state, key));
	run_begin(run, &callback->span);
}

static void take_end(struct run *run)
{
	struct callback *top = state_find(run->state, key_of_emitter(run, SCOPE_OF_STACKS));
	struct callback *own = top;
	size_t above = 0;
	while (own && own->handle != run_own_integer(run, ROS_HANDLE))
		own = ++above <= MOST_UNWOUND ? run_below(run, own) : NULL;
	if (!own) {
		struct callback stray = { 0 };
		describe(run, &stray);
		run_stray_end(run, &stray.span);
		return;
	}
	run_unwind(run, &top->span, above);
}

static void step(struct run *run, const struct chapter_event *event)
{
	(void)event;
	if (run->own->action == ROS_CALLBACK_START)
		take_start(run);
	else if (run->own->action == ROS_CALLBACK_END)
		take_end(run);
}

static void finish(struct run *run, void *value)
{
	if (state_key_of(value).scope == SCOPE_OF_STACKS)
		finish_thread_span(run, value);
}

/* What the graph has of a row's callback as it starts. */
struct description {
	const struct callback *callback;
	struct ros_place at;
	const struct ros_object *defined, *caller, *node;
};

static struct description look_up(const struct span_row *row)
{
	const struct callback *callback = CONTAINER_OF(row->span, const struct callback, span);
	struct ros_place at = ros_place_at(row->run, callback->process, row->span->begin.key);
	const struct ros_object *defined = ros_find(at, ROS_CALLBACK, callback->handle);
	const struct ros_object *caller = ros_caller(at, defined);
	return (struct description){ callback, at, defined, caller, ros_node(at, caller) };
}

static void put_timer(struct buffer *out, int64_t period)
{
	static const char *const units[] = { "ns", "us", "ms", "s" };
	double length = (double)period;
	size_t unit = 0;
	for (; unit + 1 < ARRAY_SIZE(units) && length >= 1000; unit++)
		length /= 1000;
	buffer_printf(out, "timer %g%s", length, units[unit]);
}

static struct text name_row(const struct span_row *row)
{
	struct description found = look_up(row);
	if (!found.caller)
		return run_printf(row->run, "0x%" PRIx64, (uint64_t)found.callback->handle);
	struct buffer *name = &row->run->name;
	name->length = 0;
	if (found.node) {
		buffer_puts(name, found.node->name.bytes);
		buffer_putc(name, ' ');
	}
	if (found.caller->kind == ROS_TIMER)
		put_timer(name, found.caller->number);
	else
		buffer_puts(name, found.caller->name.bytes);
	return text_in(name);
}

static const struct span_column columns[] = {
	{ { "node", ROW_TEXT } },
	{ { "kind", ROW_TEXT } },
	{ { "topic", ROW_TEXT } },
	{ { "period_ns", ROW_INT64 } },
	{ { "interval_ns", ROW_INT64 } },
	{ { "symbol", ROW_TEXT } },
	{ { NULL } },
};

static void fill_row(const struct span_row *row, struct datum *own)
{
	static const char *const kinds[] = { "subscription", "service", "timer" };
	struct description found = look_up(row);
	own[0] = datum_text(ros_name(found.node));
	own[1] = found.defined
			 ? datum_string(kinds[found.defined->action - ROS_SUBSCRIPTION_CALLBACK])
			 : DATUM_NONE;
	own[2] = datum_text(ros_name(found.caller));
	own[3] = found.caller && found.caller->kind == ROS_TIMER
			 ? datum_signed(found.caller->number)
			 : DATUM_NONE;
	own[4] = datum_id(found.callback->interval);
	own[5] = datum_text(ros_name(ros_symbol(found.at, found.callback->handle)));
}

const struct tracker callbacks_tracker = {
	.name = "callbacks",
	.version = 2,
	.columns = columns,
	.shown = SHOWN_ON_THREADS,
	.begins = BIT(ROS_CALLBACK_START),
	.ends = BIT(ROS_CALLBACK_END),
	.others = ROS_DEFINITIONS, /* so that their losses count */
	.vocabulary = &ros_vocabulary,
	.events = { [TRACER_LTTNG_UST] = "ros2:*, before the nodes start" },
	.prescans = { &ros_graph_prescan },
	.value_size = sizeof(struct callback),
	.step = step,
	.forget = forget_thread_stacks,
	.finish = finish,
	.name_row = name_row,
	.fill_row = fill_row,
};
