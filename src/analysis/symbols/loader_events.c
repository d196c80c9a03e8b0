#include "symbols/loader_events.h"

/* Its payload's fields, or NULL for those that it lacks. */
struct loader_class {
	enum loader_action action;
	const struct field_class *base, *number, *file_size, *has_build_id, *text, *build_id;
	bool gives_bias;
};

static bool is_text(const struct field_class *class)
{
	return class->type == FIELD_STRING && class->unit == 1;
}

static bool is_bytes(const struct field_class *class)
{
	return class->type == FIELD_BLOB ||
	       (class->type == FIELD_ARRAY && field_is_integer(class->element));
}

static void bind_field(struct loader_class *class, const char *name,
		       const struct field_class *field)
{
	const struct {
		const char *name;
		bool (*fits)(const struct field_class *class);
		const struct field_class **place;
	} known[] = {
		{ "baddr", field_is_integer, &class->base },
		{ "memsz", field_is_integer, &class->number },
		{ "crc", field_is_integer, &class->number },
		{ "size", field_is_integer, &class->file_size },
		{ "has_build_id", field_is_integer, &class->has_build_id },
		{ "path", is_text, &class->text },
		{ "sopath", is_text, &class->text },
		{ "filename", is_text, &class->text },
		{ "build_id", is_bytes, &class->build_id },
	};
	for (size_t i = 0; i < ARRAY_SIZE(known); i++) {
		if (streq(name, known[i].name) && known[i].fits(field))
			*known[i].place = field;
	}
}

static struct loader_class bind_class(const struct event_class *event)
{
	struct loader_class class = { loader_action_named(event_class_name(event)) };
	for (size_t i = 0; class.action && event->payload && i < event->payload->member_count; i++)
		bind_field(&class, event->payload->members[i].name,
			   event->payload->members[i].class);
	class.gives_bias = loader_event_gives_bias(event_class_name(event));
	if (!class.base && class.action != LOADER_DUMP_START && class.action != LOADER_DUMP_END)
		class.action = LOADER_NOTHING;
	return class;
}

void loader_classes_init(struct loader_classes *classes, const struct meanings *meanings,
			 const struct catalog *catalog)
{
	size_t count = meanings->class_count;
	*classes = (struct loader_classes){ meanings, xcalloc(count, sizeof(*classes->classes)),
					    xcalloc(count, sizeof(*classes->wanted)) };
	AUTO_POINTER(bool) is_host = xcalloc(meanings->trace_count, sizeof(*is_host));
	for (size_t i = 0; i < count; i++) {
		classes->classes[i] = bind_class(catalog->classes[i].event);
		if (classes->classes[i].action) {
			is_host[meanings->traces[meanings->classes[i].trace].host] = true;
			classes->has_any = true;
		}
	}
	for (size_t i = 0; i < count; i++) {
		const struct class_meaning *meaning = &meanings->classes[i];
		if (is_host[meaning->trace] && meaning->bound->action == EVENT_FORK)
			classes->classes[i].action = LOADER_FORK;
		if (is_host[meaning->trace] && meaning->bound->action == EVENT_EXEC)
			classes->classes[i].action = LOADER_EXEC;
		classes->wanted[i] = classes->classes[i].action;
	}
}

void loader_classes_deinit(struct loader_classes *classes)
{
	free(classes->classes);
	free(classes->wanted);
}

static uint64_t number_of(struct event *event, const struct field_class *field)
{
	return field ? event_slots(event)[field->slot].number : 0;
}

static struct text put_hexadecimal(struct event *event, const struct field_class *field,
				   struct buffer *out)
{
	const struct value *slots = event_slots(event), *value = &slots[field->slot];
	for (uint64_t i = 0; i < value->size; i++)
		buffer_printf(out, "%02x",
			      field->type == FIELD_BLOB ? value_bytes(value)[i]
							: (uint8_t)slots[value->number + i].number);
	return (struct text){ out->data, out->length };
}

static void read_binary(const struct loader_class *class, struct event *event,
			struct buffer *scratch, struct loader_note *note)
{
	note->base = number_of(event, class->base);
	note->number = number_of(event, class->number ? class->number : class->file_size);
	if (class->build_id)
		note->text = put_hexadecimal(event, class->build_id, scratch);
	else if (class->text)
		note->text = event_text(event, class->text);
	if (class->gives_bias)
		note->flags |= NOTE_BASE_IS_BIAS;
	if (!class->number)
		note->flags |= NOTE_SIZE_IS_OF_FILE;
	/* LTTng-UST 2.8, which lacks this field, rounds each segment up. */
	else if (class->has_build_id)
		note->flags |= NOTE_SIZE_IS_EXACT;
	if (class->has_build_id && !number_of(event, class->has_build_id))
		note->flags |= NOTE_LACKS_BUILD_ID;
}

void loader_note_encode(const struct loader_classes *classes, const struct thread_table *threads,
			const struct chapter_event *event, struct event *decoded,
			struct buffer *out)
{
	const struct loader_class *class = &classes->classes[event->class];
	struct loader_note note = { class->action, classes->meanings->classes[event->class].trace,
				    event->key, loader_process_of(threads, event) };
	AUTO_BUFFER scratch = { 0 };
	if (note.action == LOADER_FORK) {
		note.number = (uint64_t)note.pid;
		note.pid = thread_process(threads, event->other, event->key);
		if (!note.pid || note.pid == (int64_t)note.number)
			return;
	} else if (note.action != LOADER_EXEC) {
		read_binary(class, decoded, &scratch, &note);
	}
	loader_note_put(&note, out);
}

void loader_note_put(const struct loader_note *note, struct buffer *out)
{
	varint_put(out, note->action);
	varint_put(out, note->trace);
	varint_put(out, (uint64_t)note->key);
	varint_put(out, (uint64_t)note->pid);
	varint_put(out, note->base);
	varint_put(out, note->number);
	varint_put(out, note->flags);
	text_put(out, note->text);
}

struct loader_note loader_note_decode(struct varint_reader *in)
{
	struct loader_note note = { varint_get(in) };
	note.trace = (uint32_t)varint_get(in);
	note.key = (int64_t)varint_get(in);
	note.pid = (int64_t)varint_get(in);
	note.base = varint_get(in);
	note.number = varint_get(in);
	note.flags = varint_get(in);
	note.text = text_get(in);
	return note;
}
