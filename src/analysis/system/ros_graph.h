/*
 * What the handles of ROS 2 stand for: nodes, publishers, subscriptions, timers and callbacks. A
 * handle is an address, so it means something only in its process, and until it is defined again.
 *
 * Definitions come in any order: /rosout's publisher is there before its node. So a link from one
 * to another is followed when it is used, at which time both are alive.
 */
#ifndef CTFFS_SYSTEM_ROS_GRAPH_H
#define CTFFS_SYSTEM_ROS_GRAPH_H

#include "engine/reducer.h"
#include "meanings/ros.h"

/* The kinds of handle that a lookup takes, besides those of enum ros_action. */
enum { ROS_CALLBACK = 1, ROS_RMW_PUBLISHER, ROS_RMW_SUBSCRIPTION };

struct ros_object {
	uint32_t kind, process;
	int64_t handle, key;
	uint32_t action, trace; /* of the event that defines it */
	int64_t owner, rmw_handle, number;
	struct text name; /* a node's has its namespace */
	/* Of a publisher or a subscription. */
	uint32_t topic; /* the same number for the same name; not 0 */
	uint32_t deepest_queue; /* on that topic; UINT32_MAX if one keeps all messages */
};

/* A process at some moment. */
struct ros_place {
	const struct ros_graph *graph;
	uint32_t process;
	int64_t key;
};

/* Its facts are a struct ros_graph. Loading it logs why callbacks have no names. */
extern const struct prescan ros_graph_prescan;

/* A trace that tells no processes counts as one. */
static inline uint32_t ros_process(const struct thread_table *threads,
				   const struct chapter_event *event, uint32_t trace)
{
	uint32_t process = event_process(threads, event);
	return process ? process : ~trace;
}

static inline struct ros_place ros_place_at(struct run *run, uint32_t process, int64_t key)
{
	return (struct ros_place){ run_facts(run, &ros_graph_prescan, NULL), process, key };
}

static inline struct ros_place ros_place_at_hand(struct run *run)
{
	return ros_place_at(run, ros_process(run->threads, run->event, run->trace), run->key);
}

/* Each of these is NULL where the trace does not tell, and those that take an object take NULL. */
const struct ros_object *ros_find(struct ros_place at, unsigned int kind, int64_t handle);

/* The subscription, service or timer that calls @callback. */
const struct ros_object *ros_caller(struct ros_place at, const struct ros_object *callback);

/* The node of one of those, or of a publisher. */
const struct ros_object *ros_node(struct ros_place at, const struct ros_object *object);

const struct ros_object *ros_symbol(struct ros_place at, int64_t callback);

static inline struct text ros_name(const struct ros_object *object)
{
	return object ? object->name : (struct text){ 0 };
}

/* Whether lost events may have given the handle of @object to another, by the event at hand. */
bool ros_may_be_replaced(struct run *run, const struct ros_object *object);

/* For a prescan: runs @reducer over the events of @actions. See ros_meaning(). */
struct error *ros_scan(struct engine *engine, const struct reducer *reducer, uint64_t actions,
		       const void *settings, uint64_t settings_hash, struct sum *ret);

struct ros_scan {
	const struct bound_meaning **meanings; /* by catalog class */
	const void *settings;
};

/* Its action is 0 unless the scan asked for it. */
static inline const struct bound_meaning *ros_meaning(const struct sum *sum,
						      const struct chapter_event *event)
{
	const struct ros_scan *scan = sum->reduction->settings;
	return event->flags & (EVENT_IS_DEATH | EVENT_IS_VOID) ? &no_meaning
							       : scan->meanings[event->class];
}

#endif
