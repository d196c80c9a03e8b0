/* Events' fields as the arguments of track events, named as in spans/. One part has its own. */
#ifndef CTFFS_TIMELINE_FIELDS_H
#define CTFFS_TIMELINE_FIELDS_H

#include "engine/engine.h"
#include "timeline/sequence.h"

/* Of one event. Any after these are left out. */
#define MOST_ANNOTATIONS 256

struct fields {
	struct engine *engine;
	struct sequence *sequence;
	struct class_fields **classes; /* by catalog class and side; NULL until it is needed */
	struct arena arena;
	struct buffer scratch, list_text;
	struct datum values[MOST_ANNOTATIONS];
};

void fields_init(struct fields *fields, struct engine *engine, struct sequence *sequence);
void fields_deinit(struct fields *fields);

/* Writes @shown with the context and payload of @event, or for an end its payload as `end_NAME`. */
void fields_put(struct fields *fields, const struct track_event *shown, struct event *event);

#endif
