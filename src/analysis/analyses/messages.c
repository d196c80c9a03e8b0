/*
 * spans/messages: from publishing a ROS 2 message to the start of each callback that gets it.
 *
 * A message goes from value to value: from its publishing thread, to where it waits under its stamp
 * or in a ring buffer, to each taking thread. Nothing tells that its last subscriber has had it, or
 * that it has none. So it is a span only once it is delivered, and each publisher keeps its latest
 * messages: more of them than any queue of its topic holds.
 */
#include "base/limits.h"
#include "system/ros_clocks.h"
#include "system/ros_graph.h"

/* What a publisher keeps beyond the deepest queue, for the messages that are on their way. */
#define MESSAGES_IN_TRANSIT 1024

#define HOW_TO_GET_STAMPS \
	"before Jazzy, ros2:rmw_publish has no timestamp, so enable dds:write of an instrumented " \
	"DDS too, or record with CARET"

enum {
	SCOPE_OF_PUBLISHING, /* by thread */
	SCOPE_OF_TAKING, /* likewise */
	SCOPE_OF_STAMPS, /* the index is 0; or its topic, if another has the same stamp */
	SCOPE_OF_PUBLISHERS, /* by process and handle */
	SCOPE_OF_ADDRESSES, /* by process and address */
	SCOPE_OF_RINGS, /* by process, and a hash of the buffer and the index */
};

/* The key of a message in SCOPE_OF_STAMPS. */
struct __attribute__((packed)) link {
	int64_t stamp; /* 0 for none */
	uint32_t index;
};

struct message {
	struct span span;
	int64_t handle; /* its publisher's */
	uint16_t kind; /* of that handle; 0 if the publishing is not known */
	uint16_t action; /* of the last event that has moved it */
	uint32_t process, topic;
	uint32_t is_shared; /* another has its stamp */
	union {
		struct link next; /* of its publisher */
		struct link taken;
	};
	uint32_t subscriber_process;
	int64_t subscriber; /* a handle: the callback's, or after ROS_TAKE the middleware's */
};

struct publisher {
	struct link oldest, latest;
	uint32_t count;
};

extern const struct tracker messages_tracker;

/* Iron shows delivery within a process, and no other. */
static struct error *load(struct engine *engine, void **facts, uint64_t *hash)
{
	uint64_t actions = engine_table_of(engine, &messages_tracker)->actions;
	if (actions & BIT(ROS_PUBLISH) && !(actions & BIT(ROS_STAMP)))
		engine_log(
			engine,
			"spans/messages has only deliveries within a process: " HOW_TO_GET_STAMPS);
	return ros_clocks_load(engine, facts, hash);
}

static const struct prescan prescan = { load, ros_clocks_destroy };

static struct message *of_thread(struct run *run, uint32_t scope)
{
	return state_find(run->state, key_of_emitter(run, scope));
}

static void drop(struct run *run, void *value)
{
	if (value)
		state_remove(run->state, value);
}

static struct state_key key_in_process(const struct run *run, uint32_t scope, int64_t id)
{
	return (struct state_key){ scope, ros_process(run->threads, run->event, run->trace),
				   (uint64_t)id };
}

/* Makes the value of @key a copy of @message, or removes it if that is NULL. */
static void put(struct run *run, struct state_key key, const struct message *message)
{
	if (message)
		*(struct message *)state_obtain(run->state, key) = *message;
	else
		drop(run, state_find(run->state, key));
}

static const struct ros_object *publisher_of(struct run *run, const struct message *message)
{
	return ros_find(ros_place_at(run, message->process, message->span.begin.key), message->kind,
			message->handle);
}

/* 0 stands for any. */
static bool may_be_one_topic(uint32_t a, uint32_t b)
{
	return !a || !b || a == b;
}

/* Publishing */

/* Returns the publisher. */
static const struct ros_object *name_publisher(struct run *run, struct message *message,
					       uint16_t kind, int64_t handle)
{
	message->kind = kind;
	message->handle = handle;
	const struct ros_object *publisher = publisher_of(run, message);
	message->topic = publisher ? publisher->topic : 0;
	if (ros_may_be_replaced(run, publisher))
		message->span.flags |= SPAN_IS_DOUBTFUL;
	return publisher;
}

static void take_publish(struct run *run)
{
	struct message message = { .action = (uint16_t)run->own->action,
				   .process = ros_process(run->threads, run->event, run->trace) };
	span_start(run, &message.span);
	span_doubt_emitter(run, &message.span);
	name_publisher(run, &message, ROS_PUBLISHER, run_own_integer(run, ROS_HANDLE));
	put(run, key_of_emitter(run, SCOPE_OF_PUBLISHING), &message);
	if (message.action == ROS_INTRA_PUBLISH && run->table->actions & BIT(ROS_INTRA_DISPATCH))
		put(run, key_in_process(run, SCOPE_OF_ADDRESSES, run_own_integer(run, ROS_MESSAGE)),
		    &message);
}

static struct state_key key_of_link(struct link link)
{
	return (struct state_key){ SCOPE_OF_STAMPS, link.index, (uint64_t)link.stamp };
}

static struct message *follow(struct run *run, struct link link)
{
	return state_find(run->state, key_of_link(link));
}

/* Two that share a stamp are told apart by their topics, or else both are doubtful. */
static bool find_room(struct run *run, struct message *message, struct link *link)
{
	struct message *rival = follow(run, *link);
	if (!rival)
		return true;
	rival->is_shared = true;
	if (!may_be_one_topic(rival->topic, message->topic)) {
		link->index = message->topic;
		if (!(rival = follow(run, *link)))
			return true;
	}
	rival->span.flags |= SPAN_IS_DOUBTFUL;
	return false;
}

static void keep(struct run *run, struct message *message, int64_t stamp, uint32_t deepest_queue)
{
	struct link link = { stamp };
	if (!find_room(run, message, &link))
		return;
	put(run, key_of_link(link), message);
	struct publisher *publisher =
		state_obtain(run->state, key_in_process(run, SCOPE_OF_PUBLISHERS, message->handle));
	*(publisher->count++ ? &follow(run, publisher->latest)->next : &publisher->oldest) = link;
	publisher->latest = link;
	uint32_t most = MIN(deepest_queue, LIMIT_ROS_QUEUE) + MESSAGES_IN_TRANSIT;
	for (; publisher->count > most; publisher->count--) {
		struct message *oldest = follow(run, publisher->oldest);
		publisher->oldest = oldest->next;
		state_remove(run->state, oldest);
	}
}

static void take_stamp(struct run *run)
{
	struct message *message = of_thread(run, SCOPE_OF_PUBLISHING);
	int64_t stamp = run_own_integer(run, ROS_NUMBER);
	if (!message || message->action != ROS_PUBLISH || !stamp)
		return;
	/* The middleware's handle is the surer: rcl publishes /rosout through a copy of its own. */
	int64_t rmw_handle = run_own_integer(run, ROS_RMW_HANDLE);
	const struct ros_object *publisher =
		ros_find(ros_place_at_hand(run), ROS_RMW_PUBLISHER, rmw_handle)
			? name_publisher(run, message, ROS_RMW_PUBLISHER, rmw_handle)
			: publisher_of(run, message);
	keep(run, message, stamp, publisher ? publisher->deepest_queue : 0);
	state_remove(run->state, message);
}

static struct state_key key_in_ring(const struct run *run)
{
	return key_in_process(run, SCOPE_OF_RINGS,
			      (int64_t)hash_u64((uint64_t)run_own_integer(run, ROS_HANDLE),
						(uint64_t)run_own_integer(run, ROS_NUMBER)));
}

static void take_enqueue(struct run *run)
{
	const struct message *message = of_thread(run, SCOPE_OF_PUBLISHING);
	put(run, key_in_ring(run),
	    message && message->action == ROS_INTRA_PUBLISH ? message : NULL);
}

/* Taking */

static struct message *at_address(struct run *run)
{
	return state_find(run->state, key_in_process(run, SCOPE_OF_ADDRESSES,
						     run_own_integer(run, ROS_MESSAGE)));
}

/* The thread's next callback may be for @message, which is NULL if it is not known yet. */
static struct message *start_taking(struct run *run, const struct message *message,
				    enum ros_argument subscriber)
{
	struct message *taking = state_obtain(run->state, key_of_emitter(run, SCOPE_OF_TAKING));
	*taking = message ? *message : (struct message){ 0 };
	span_doubt_emitter(run, &taking->span);
	taking->action = (uint16_t)run->own->action;
	taking->subscriber = run_own_integer(run, subscriber);
	return taking;
}

static bool is_intra_process(const struct message *taking)
{
	return taking->action == ROS_DEQUEUE || taking->action == ROS_INTRA_DISPATCH;
}

/* A take need not lead to a callback: a program may poll, and rclcpp drops its own messages. */
static bool is_for_callback(struct run *run, const struct message *taking,
			    const struct ros_object *callback,
			    const struct ros_object *subscription)
{
	if (taking->action == ROS_DISPATCH || taking->action == ROS_INTRA_DISPATCH)
		return taking->subscriber == run_own_integer(run, ROS_HANDLE);
	int64_t is_intra = run_own_integer(run, ROS_FLAG);
	if ((is_intra != ID_NONE && !is_intra == is_intra_process(taking)) ||
	    (callback && callback->action != ROS_SUBSCRIPTION_CALLBACK))
		return false;
	return !subscription || taking->action == ROS_DEQUEUE ||
	       subscription->rmw_handle == taking->subscriber;
}

static struct message find_published(struct run *run, const struct message *taking, uint32_t topic)
{
	int64_t stamp = taking->taken.stamp;
	const struct message *found = topic ? follow(run, (struct link){ stamp, topic }) : NULL;
	found = found ? found : follow(run, (struct link){ stamp });
	struct message message = found ? *found : *taking;
	message.span.flags |= taking->span.flags;
	if (message.is_shared && !topic)
		message.span.flags |= SPAN_IS_DOUBTFUL;
	return message;
}

static void deliver(struct run *run, const struct message *taking)
{
	struct ros_place at = ros_place_at_hand(run);
	int64_t handle = run_own_integer(run, ROS_HANDLE);
	const struct ros_object *callback = ros_find(at, ROS_CALLBACK, handle);
	const struct ros_object *subscription = ros_caller(at, callback);
	if (!is_for_callback(run, taking, callback, subscription))
		return;
	uint32_t topic = subscription ? subscription->topic : 0;
	struct message message =
		is_intra_process(taking) ? *taking : find_published(run, taking, topic);
	message.subscriber_process = at.process;
	message.subscriber = handle;
	if (!message.kind || !may_be_one_topic(message.topic, topic)) {
		message.kind = 0;
		span_start(run, &message.span);
		run_stray_end(run, &message.span);
		return;
	}
	struct span *span = &message.span;
	uint32_t trace = span_trace(run, span);
	span->waker = span->thread;
	span->thread = run->event->thread;
	run_begin(run, span);
	run_end(run, span,
		doubt_in_trace(run, trace, span->begin.key) ||
			doubt_in_trace(run, run->trace, span->begin.key) ||
			ros_may_be_replaced(run, callback) ||
			ros_clocks_disagree(run_facts(run, &prescan, NULL), trace, run->trace));
}

/* The thread has gone on to something else than what it was publishing or taking. */
static void move_on(struct run *run)
{
	drop(run, of_thread(run, SCOPE_OF_PUBLISHING));
	struct message *taking = of_thread(run, SCOPE_OF_TAKING);
	if (taking && run->own->action == ROS_CALLBACK_START)
		deliver(run, taking);
	/* An executor dequeues as it picks its next work, before it starts that. */
	if (taking && (run->own->action != ROS_EXECUTOR || !is_intra_process(taking)))
		state_remove(run->state, taking);
}

static void step(struct run *run, const struct chapter_event *event)
{
	(void)event;
	switch (run->own->action) {
	case ROS_PUBLISH:
	case ROS_INTRA_PUBLISH:
		take_publish(run);
		break;
	case ROS_STAMP:
		take_stamp(run);
		break;
	case ROS_ENQUEUE:
		take_enqueue(run);
		break;
	case ROS_COPY:
		put(run, key_in_process(run, SCOPE_OF_ADDRESSES, run_own_integer(run, ROS_HANDLE)),
		    at_address(run));
		break;
	case ROS_TAKE:
		if (run_own_integer(run, ROS_FLAG))
			start_taking(run, NULL, ROS_RMW_HANDLE)->taken.stamp =
				run_own_integer(run, ROS_NUMBER);
		else
			move_on(run);
		break;
	case ROS_DISPATCH:
		start_taking(run, NULL, ROS_HANDLE)->taken.stamp = run_own_integer(run, ROS_NUMBER);
		break;
	case ROS_DEQUEUE: {
		struct message *queued = state_find(run->state, key_in_ring(run));
		start_taking(run, queued, ROS_HANDLE);
		drop(run, queued);
		break;
	}
	case ROS_INTRA_DISPATCH:
		start_taking(run, at_address(run), ROS_HANDLE);
		break;
	default:
		move_on(run);
	}
}

static void forget(struct run *run, const struct chapter_event *death)
{
	for (uint32_t session = 0; session < run->meanings->session_count; session++) {
		put(run, key_of_thread(SCOPE_OF_PUBLISHING, death->thread, session), NULL);
		put(run, key_of_thread(SCOPE_OF_TAKING, death->thread, session), NULL);
	}
}

/* What nobody has taken by the trace's end is no span. */
static void finish(struct run *run, void *value)
{
	(void)run;
	(void)value;
}

/* Rows */

static const struct message *message_of(const struct span_row *row)
{
	return CONTAINER_OF(row->span, const struct message, span);
}

static struct ros_place subscriber_place(const struct span_row *row)
{
	return ros_place_at(row->run, message_of(row)->subscriber_process, row->end_key);
}

static const struct ros_object *subscription_of(const struct span_row *row)
{
	struct ros_place at = subscriber_place(row);
	return ros_caller(at, ros_find(at, ROS_CALLBACK, message_of(row)->subscriber));
}

static struct text name_row(const struct span_row *row)
{
	const struct ros_object *subscription = subscription_of(row);
	return ros_name(subscription ? subscription : publisher_of(row->run, message_of(row)));
}

static const struct span_column columns[] = {
	{ { "publisher", ROW_TEXT } },
	{ { "subscriber", ROW_TEXT } },
	{ { NULL } },
};

static void fill_row(const struct span_row *row, struct datum *own)
{
	const struct message *message = message_of(row);
	struct ros_place source = ros_place_at(row->run, message->process, row->span->begin.key);
	own[0] = datum_text(ros_name(ros_node(source, publisher_of(row->run, message))));
	own[1] = datum_text(ros_name(ros_node(subscriber_place(row), subscription_of(row))));
}

const struct tracker messages_tracker = {
	.name = "messages",
	.version = 2,
	.columns = columns,
	.shown = SHOWN_AS_ARROWS,
	.begins = BIT(ROS_STAMP) | BIT(ROS_INTRA_PUBLISH),
	.ends = BIT(ROS_TAKE) | BIT(ROS_DISPATCH) | BIT(ROS_DEQUEUE) | BIT(ROS_INTRA_DISPATCH),
	.others = ~(BIT(EVENT_FIRST_OWN) - 1),
	.vocabulary = &ros_vocabulary,
	.events = { [TRACER_LTTNG_UST] = "ros2:*; " HOW_TO_GET_STAMPS },
	.prescans = { &ros_graph_prescan, &prescan },
	.value_size = sizeof(struct message),
	.step = step,
	.forget = forget,
	.finish = finish,
	.name_row = name_row,
	.fill_row = fill_row,
};
