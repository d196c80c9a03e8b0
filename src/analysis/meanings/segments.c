#include "meanings/segments.h"

/* The inet_sock events have the fields in their payload; the others inside variants. */
static const struct {
	const char *name;
	enum segment_direction direction;
} known_events[] = {
	/* Sending */
	{ "net_dev_queue", SEGMENT_SENT },
	{ "inet_sock_local_out", SEGMENT_SENT },

	/* Receiving */
	{ "net_if_receive_skb", SEGMENT_RECEIVED },
	{ "netif_receive_skb", SEGMENT_RECEIVED },
	{ "inet_sock_local_in", SEGMENT_RECEIVED },
};

static const char *const id_fields[] = { "seq", "ack_seq", "flags" };

/* The variant in @slot must have chosen @option. */
struct guard {
	uint32_t slot, option;
	const struct guard *outer;
};

/* One place where a class has the fields. LTTng has two: in IPv4 and in IPv6. */
struct tcp_header {
	uint32_t slots[ARRAY_SIZE(id_fields)];
	const struct guard *guard;
	const struct tcp_header *next;
};

static bool find_integer(const struct field_class *structure, const char *name, uint32_t *slot)
{
	for (size_t i = 0; i < structure->member_count; i++) {
		const struct member *member = &structure->members[i];
		if (streq(member->name, name) && field_is_integer(member->class)) {
			*slot = member->class->slot;
			return true;
		}
	}
	return false;
}

static void find_headers(struct arena *arena, const struct field_class *class,
			 const struct guard *guard, const struct tcp_header **list)
{
	if (!class || !field_has_members(class))
		return;
	struct tcp_header header = { .guard = guard, .next = *list };
	bool is_header = class->type == FIELD_STRUCT;
	for (size_t i = 0; is_header && i < ARRAY_SIZE(id_fields); i++)
		is_header = find_integer(class, id_fields[i], &header.slots[i]);
	if (is_header) {
		*list = arena_memdup(arena, &header, sizeof(header));
		return;
	}
	for (uint32_t i = 0; i < class->member_count; i++) {
		const struct guard option = { class->slot, i, guard };
		find_headers(arena, class->members[i].class,
			     class->type == FIELD_VARIANT
				     ? arena_memdup(arena, &option, sizeof(option))
				     : guard,
			     list);
	}
}

void segment_classes_init(struct segment_classes *classes, const struct catalog *catalog)
{
	*classes = (struct segment_classes){
		.directions = xcalloc(catalog->class_count, sizeof(*classes->directions)),
		.headers = xcalloc(catalog->class_count, sizeof(const struct tcp_header *)),
	};
	bool seen[SEGMENT_RECEIVED + 1] = { false };
	for (size_t i = 0; i < ARRAY_SIZE(known_events); i++) {
		const struct table *table = catalog_find_table(catalog, known_events[i].name);
		for (const struct catalog_class *class = table ? table->first : NULL; class;
		     class = class->next) {
			size_t index = (size_t)(class - catalog->classes);
			if (class->event->stream->clock)
				find_headers(&classes->arena, class->event->payload, NULL,
					     &classes->headers[index]);
			if (!classes->headers[index])
				continue;
			classes->directions[index] = known_events[i].direction;
			seen[known_events[i].direction] = true;
		}
	}
	classes->has_both = seen[SEGMENT_SENT] & seen[SEGMENT_RECEIVED];
}

void segment_classes_deinit(struct segment_classes *classes)
{
	free(classes->directions);
	free(classes->headers);
	arena_deinit(&classes->arena);
}

/* The outermost first: the slots of an option that was not chosen hold nothing. */
static bool is_chosen(const struct guard *guard, const struct value *slots)
{
	return !guard ||
	       (is_chosen(guard->outer, slots) && slots[guard->slot].number == guard->option);
}

bool segment_of_event(const struct segment_classes *classes, struct event *event,
		      struct segment_id *ret)
{
	for (const struct tcp_header *header = classes->headers[event->class]; header;
	     header = header->next) {
		const struct value *slots = event_slots(event);
		if (is_chosen(header->guard, slots)) {
			*ret = (struct segment_id){ (uint32_t)slots[header->slots[0]].number,
						    (uint32_t)slots[header->slots[1]].number,
						    (uint32_t)slots[header->slots[2]].number };
			return true;
		}
	}
	return false;
}
