/* What the rules say of threads, CPUs and interrupts, put in place of what tracers say. */
#ifndef CTFFS_MEANINGS_RULE_THREADS_H
#define CTFFS_MEANINGS_RULE_THREADS_H

#include "meanings/rule_binder.h"
#include "meanings/tracers.h"

/* The events of a class that have an action, where a rule's tests decide that. */
struct tested_action {
	const struct picked_events *events;
	enum event_action action;
	const struct tested_action *next;
};

/* What the rules say of one class. */
struct ruled_class {
	const struct rule *rule; /* that gives it an action; or NULL */
	struct bound_meaning bound;
	uint64_t actions;
	const struct tested_action *tested;
	const struct field_class *thread, *cpu, *packet_cpu;
	bool stream_is_cpu;
	const int64_t *idle_tids; /* of a switch */
	size_t idle_count;
};

/* Of a binder that has rules: one for each catalog class, in its arena. @hash is of those rules. */
const struct ruled_class *ruled_classes_find(struct rule_binder *binder, uint64_t *hash);

/* Of the first whose tests @event passes; else EVENT_OTHER. */
enum event_action tested_action_of(const struct tested_action *tested, struct event *event);

#endif
