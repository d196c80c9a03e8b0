#include "model/model.h"

#include <errno.h>
#include <stdio.h>

#include "base/ascii.h"
#include "base/limits.h"

#define NAME_BYTES_A_STEP 64

struct trace_class *trace_class_create(enum dialect dialect)
{
	struct trace_class *trace = xcalloc(1, sizeof(*trace));
	trace->dialect = dialect;
	return trace;
}

void trace_class_destroy(struct trace_class *trace)
{
	if (!trace)
		return;
	free(trace->environment.items);
	free(trace->clocks.items);
	free(trace->streams.items);
	free(trace->events.items);
	free(trace->losses.items);
	free(trace->text_pieces.items);
	arena_deinit(&trace->arena);
	free(trace);
}

void trace_class_put_text(const struct trace_class *trace, struct buffer *out)
{
	if (trace->text)
		buffer_append(out, trace->text, trace->text_length);
	vector_for_each(piece, &trace->text_pieces)
		buffer_append(out, piece->text, piece->length);
}

struct clock_class *trace_class_add_clock(struct trace_class *trace)
{
	struct clock_class *clock = ARENA_NEW(&trace->arena, struct clock_class, 1);
	vector_push(&trace->clocks, clock);
	return clock;
}

struct stream_class *trace_class_add_stream(struct trace_class *trace, uint64_t id)
{
	struct stream_class *stream = ARENA_NEW(&trace->arena, struct stream_class, 1);
	stream->id = id;
	vector_push(&trace->streams, stream);
	return stream;
}

struct event_class *trace_class_add_event(struct trace_class *trace, struct stream_class *stream,
					  uint64_t id)
{
	struct event_class *event = ARENA_NEW(&trace->arena, struct event_class, 1);
	event->id = id;
	event->stream = stream;
	event->index = (uint32_t)trace->events.count;
	vector_push(&trace->events, event);
	return event;
}

struct error *field_class_create(struct trace_class *trace, enum field_type type,
				 struct field_class **ret)
{
	if (++trace->field_class_count > LIMIT_FIELD_CLASSES)
		return error_create(EFBIG, "types expand to more than the limit of %u fields",
				    LIMIT_FIELD_CLASSES);
	*ret = ARENA_NEW(&trace->arena, struct field_class, 1);
	(*ret)->type = type;
	(*ret)->base = 10;
	(*ret)->unit = 1;
	return NULL;
}

bool trace_class_count_steps(struct trace_class *trace, size_t options, size_t name_bytes)
{
	trace->name_steps += options + name_bytes / NAME_BYTES_A_STEP;
	return trace->name_steps <= LIMIT_NAME_STEPS;
}

struct error *trace_class_check_steps(const struct trace_class *trace)
{
	if (trace->name_steps <= LIMIT_NAME_STEPS)
		return NULL;
	return error_create(EFBIG, "names and locations take more than the limit of %u steps",
			    LIMIT_NAME_STEPS);
}

struct error *(field_class_too_deep)(void)
{
	return error_create(EFBIG, "types nest deeper than the limit of %d", LIMIT_NESTING);
}

static struct error *copy_at_depth(struct trace_class *trace, const struct field_class *class,
				   int depth, struct field_class **ret)
{
	if (depth > LIMIT_NESTING)
		return field_class_too_deep();
	struct field_class *copy;
	TRY(field_class_create(trace, class->type, &copy));
	*copy = *class;
	*ret = copy;
	if (field_has_element(class))
		return copy_at_depth(trace, class->element, depth + 1, &copy->element);
	if (field_has_members(class)) {
		copy->members = arena_memdup(&trace->arena, class->members,
					     class->member_count * sizeof(*class->members));
		for (size_t i = 0; i < class->member_count; i++)
			TRY(copy_at_depth(trace, class->members[i].class, depth + 1,
					  &copy->members[i].class));
	}
	return NULL;
}

struct error *field_class_copy(struct trace_class *trace, const struct field_class *class,
			       struct field_class **ret)
{
	return copy_at_depth(trace, class, 0, ret);
}

static int compare_stream_id(const void *id, const void *item)
{
	return COMPARE(*(const uint64_t *)id, (*(struct stream_class *const *)item)->id);
}

const struct stream_class *trace_class_stream(const struct trace_class *trace, uint64_t id)
{
	if (!trace->streams.count)
		return NULL;
	struct stream_class **found = bsearch(&id, trace->streams.items, trace->streams.count,
					      sizeof(struct stream_class *), compare_stream_id);
	return found ? *found : NULL;
}

static int compare_event_id(const void *id, const void *item)
{
	return COMPARE(*(const uint64_t *)id, (*(struct event_class *const *)item)->id);
}

const struct event_class *stream_class_event(const struct stream_class *stream, uint64_t id)
{
	struct event_class **found = bsearch(&id, stream->events, stream->event_count,
					     sizeof(struct event_class *), compare_event_id);
	return found ? *found : NULL;
}

struct scopes trace_class_scopes(const struct trace_class *trace, const struct stream_class *stream,
				 const struct event_class *event)
{
	return (struct scopes){ {
		[SCOPE_PACKET_HEADER] = trace->packet_header,
		[SCOPE_PACKET_CONTEXT] = stream ? stream->packet_context : NULL,
		[SCOPE_EVENT_HEADER] = stream ? stream->event_header : NULL,
		[SCOPE_COMMON_CONTEXT] = stream ? stream->common_context : NULL,
		[SCOPE_SPECIFIC_CONTEXT] = event ? event->specific_context : NULL,
		[SCOPE_PAYLOAD] = event ? event->payload : NULL,
	} };
}

struct scopes event_class_scopes(const struct event_class *event)
{
	return trace_class_scopes(event->stream->trace, event->stream, event);
}

const struct field_class *event_class_scope(const struct event_class *event, enum scope scope)
{
	return event_class_scopes(event).of[scope];
}

const struct environment_entry *trace_class_environment(const struct trace_class *trace,
							const char *name)
{
	vector_for_each(entry, &trace->environment) {
		if (streq(entry->name, name))
			return entry;
	}
	return NULL;
}

const char *trace_class_environment_text(const struct trace_class *trace, const char *name)
{
	const struct environment_entry *entry = trace_class_environment(trace, name);
	return entry ? entry->text : NULL;
}

bool trace_class_is_from_lttng(const struct trace_class *trace)
{
	const char *tracer = trace_class_environment_text(trace, "tracer_name");
	return tracer && skip_prefix(tracer, "lttng");
}

bool trace_class_is_from_perf(const struct trace_class *trace)
{
	return streq_or_null(trace_class_environment_text(trace, "tracer_name"), "perf");
}

bool stream_class_carries_clock(const struct trace_class *trace, const struct stream_class *stream)
{
	const struct field_class *begin = field_find_role(stream->packet_context, ROLE_CLOCK);
	return stream->clock && trace_class_carries_clock(trace) && (!begin || begin->bits < 64);
}

static bool offset_fits(const struct clock_class *clock, wide_int seconds, wide_int cycles)
{
	seconds += cycles / (wide_int)clock->frequency;
	return seconds >= INT64_MIN / NS_PER_S && seconds <= INT64_MAX / NS_PER_S;
}

bool clock_class_set_offset(struct clock_class *clock, wide_int seconds, wide_int cycles)
{
	/* Only just below 2^64: a number near 2^63 is as likely to be garbage. */
	const wide_int wrap = (wide_int)1 << 64, least = wrap - wrap / 4;
	wide_int signed_seconds = seconds >= least ? seconds - wrap : seconds;
	wide_int signed_cycles = cycles >= least ? cycles - wrap : cycles;
	bool wrapped = !offset_fits(clock, seconds, cycles) &&
		       offset_fits(clock, signed_seconds, signed_cycles);
	if (wrapped) {
		seconds = signed_seconds;
		cycles = signed_cycles;
	}
	wide_int frequency = clock->frequency;
	wide_int rest = (cycles % frequency + frequency) % frequency;
	seconds += (cycles - rest) / frequency;
	/* What saturates here is past 64-bit nanoseconds, which trace_class_finish() notices. */
	clock->offset_seconds = (int64_t)MAX(MIN(seconds, INT64_MAX), INT64_MIN);
	clock->offset_cycles = (uint64_t)rest;
	return wrapped;
}

static wide_int uncorrected_ns(const struct clock_class *clock, uint64_t cycles)
{
	uint64_t frequency = clock->frequency, sum;
	wide_int seconds = clock->offset_overflows ? 0 : clock->offset_seconds;
	uint64_t offset = clock->offset_overflows ? 0 : clock->offset_cycles;
	/* Dividing 128 bits is several times slower. */
	if (!__builtin_add_overflow(cycles, offset, &sum) && frequency <= UINT64_MAX / NS_PER_S)
		return (seconds + sum / frequency) * NS_PER_S +
		       sum % frequency * NS_PER_S / frequency;
	return seconds * NS_PER_S + ((wide_int)cycles + offset) * NS_PER_S / frequency;
}

wide_int clock_class_ns(const struct clock_class *clock, uint64_t cycles)
{
	return correction_apply(&clock->correction, uncorrected_ns(clock, cycles));
}

static wide_int uncorrected_cycles(const struct clock_class *clock, wide_int ns)
{
	wide_int since =
		ns - (clock->offset_overflows ? 0 : (wide_int)clock->offset_seconds * NS_PER_S);
	wide_int cycles = since / NS_PER_S * clock->frequency +
			  (since % NS_PER_S * clock->frequency + NS_PER_S - 1) / NS_PER_S;
	return cycles - (clock->offset_overflows ? 0 : clock->offset_cycles);
}

wide_int clock_class_cycles(const struct clock_class *clock, int64_t ns)
{
	return uncorrected_cycles(clock, correction_undo(&clock->correction, ns));
}

static bool fits_time(wide_int ns)
{
	return ns > INT64_MIN && ns < INT64_MAX;
}

struct error *trace_class_correct(struct trace_class *trace, const struct correction *correction)
{
	if (llabs(correction->drifts[DRIFT_GIVEN].ppb) > MOST_DRIFT_PPB)
		return error_create(ERANGE, "its drifts add up to more than a tenth");
	vector_for_each(clock, &trace->clocks) {
		if (!fits_time(correction->shift) ||
		    !fits_time(correction_apply(correction, uncorrected_ns(*clock, 0))))
			return error_create(ERANGE,
					    "the shift takes its clock beyond 64-bit nanoseconds");
		(*clock)->correction = *correction;
	}
	return NULL;
}

/* Sets the offset to @seconds, @cycles and @ns. Returns whether that is whole cycles. */
static bool set_corrected_offset(struct clock_class *clock, wide_int seconds, wide_int cycles,
				 wide_int ns)
{
	wide_int whole = floor_divide(ns, NS_PER_S);
	wide_int scaled = (ns - whole * NS_PER_S) * clock->frequency;
	clock_class_set_offset(clock, seconds + whole, cycles + (scaled + NS_PER_S / 2) / NS_PER_S);
	clock->offset_overflows = false;
	clock->correction = (struct correction){ 0 };
	return scaled % NS_PER_S == 0;
}

/* The rounded frequency errs more and more with time, so the times are made right at the anchor. */
static void fold_drifts(struct clock_class *clock)
{
	wide_int frequency = clock->frequency, divisor = 1, anchor = 0;
	for (int i = 0; i < DRIFT_COUNT; i++) {
		const struct drift *drift = &clock->correction.drifts[i];
		frequency *= NS_PER_S;
		divisor *= NS_PER_S + drift->ppb;
		anchor = drift->ppb ? drift->anchor : anchor;
	}
	wide_int cycles = uncorrected_cycles(clock, anchor);
	cycles = MIN(MAX(cycles, 0), UINT64_MAX);
	wide_int time = clock_class_ns(clock, (uint64_t)cycles);
	clock->frequency = (uint64_t)MIN((frequency + divisor / 2) / divisor, UINT64_MAX);
	set_corrected_offset(clock, 0, -cycles, time);
}

bool clock_class_fold_correction(struct clock_class *clock)
{
	if (correction_drifts(&clock->correction)) {
		fold_drifts(clock);
		return false;
	}
	return set_corrected_offset(clock, clock->offset_overflows ? 0 : clock->offset_seconds,
				    clock->offset_overflows ? 0 : clock->offset_cycles,
				    clock->correction.shift);
}

static bool dash_precedes(int byte)
{
	return byte == 4 || byte == 6 || byte == 8 || byte == 10;
}

void uuid_to_text(const uint8_t uuid[UUID_SIZE], char text[UUID_TEXT_SIZE])
{
	for (int i = 0; i < UUID_SIZE; i++) {
		if (dash_precedes(i))
			*text++ = '-';
		text += snprintf(text, 3, "%02x", uuid[i]);
	}
}

const char *uuid_to_arena(const uint8_t uuid[UUID_SIZE], struct arena *arena)
{
	char text[UUID_TEXT_SIZE];
	uuid_to_text(uuid, text);
	return arena_strdup(arena, text);
}

bool uuid_from_text(const char *text, uint8_t uuid[UUID_SIZE])
{
	for (int i = 0; i < UUID_SIZE; i++, text += 2) {
		if (dash_precedes(i) && *text++ != '-')
			return false;
		if (!ascii_is_xdigit(text[0]) || !ascii_is_xdigit(text[1]))
			return false;
		uuid[i] = (uint8_t)strtoul((char[]){ text[0], text[1], '\0' }, NULL, 16);
	}
	return !*text;
}

const char *log_level_name(int64_t level)
{
	static const char *const names[] = {
		"emergency",	"alert",      "critical",	"error",	 "warning",
		"notice",	"info",	      "debug:system",	"debug:program", "debug:process",
		"debug:module", "debug:unit", "debug:function", "debug:line",	 "debug",
	};
	return (uint64_t)level < ARRAY_SIZE(names) ? names[level] : NULL;
}
