#include "parser/json/emit.h"

#include <inttypes.h>

#include "base/utf8.h"

/* Fills the empty @out, with \xNN for each bad byte; unless there is none. */
static bool respell(struct buffer *out, const char *text, size_t length)
{
	size_t copied = 0;
	for (size_t i = 0, step; i < length; i += MAX(step, 1)) {
		const uint8_t *at = (const uint8_t *)text + i;
		step = utf8_length(at, length - i);
		if (step)
			continue;
		buffer_append(out, text + copied, i - copied);
		buffer_printf(out, "\\x%02x", *at);
		copied = i + 1;
	}
	if (copied)
		buffer_append(out, text + copied, length - copied);
	return copied;
}

char *emit_respelled(const char *text)
{
	struct buffer spelling = { 0 };
	return respell(&spelling, text, strlen(text)) ? buffer_take(&spelling) : NULL;
}

static void put_quoted(struct emitter *emitter, const char *text, size_t length)
{
	AUTO_BUFFER spelling = { 0 };
	if (respell(&spelling, text, length)) {
		if (emitter->on_bad_text)
			emitter->on_bad_text(emitter, text);
		text = spelling.data;
		length = spelling.length;
	}
	struct buffer *out = emitter->out;
	buffer_putc(out, '"');
	for (size_t i = 0; i < length; i++) {
		uint8_t byte = (uint8_t)text[i];
		if (byte == '"' || byte == '\\')
			buffer_printf(out, "\\%c", byte);
		else if (byte < ' ' || byte == 0x7f)
			buffer_printf(out, "\\u%04x", byte);
		else
			buffer_putc(out, text[i]);
	}
	buffer_putc(out, '"');
}

static void break_line(struct emitter *emitter)
{
	buffer_putc(emitter->out, '\n');
	for (unsigned int i = 0; i < emitter->depth; i++)
		buffer_append(emitter->out, "  ", 2);
}

static void begin_item(struct emitter *emitter, const char *key)
{
	if (emitter->has_items)
		buffer_puts(emitter->out, emitter->one_line_depth ? ", " : ",");
	if (emitter->depth && !emitter->one_line_depth)
		break_line(emitter);
	emitter->has_items = true;
	if (key) {
		put_quoted(emitter, key, strlen(key));
		buffer_append(emitter->out, ": ", 2);
	}
}

void emit_open(struct emitter *emitter, const char *key, char bracket, enum layout layout)
{
	begin_item(emitter, key);
	buffer_putc(emitter->out, bracket);
	emitter->has_items = false;
	emitter->depth++;
	if (layout == ONE_LINE && !emitter->one_line_depth)
		emitter->one_line_depth = emitter->depth;
}

void emit_close(struct emitter *emitter, char bracket)
{
	emitter->depth--;
	if (emitter->has_items && !emitter->one_line_depth)
		break_line(emitter);
	if (emitter->one_line_depth > emitter->depth)
		emitter->one_line_depth = 0;
	buffer_putc(emitter->out, bracket);
	emitter->has_items = emitter->depth > 0;
}

void emit_bytes(struct emitter *emitter, const char *key, const char *text, size_t length)
{
	begin_item(emitter, key);
	put_quoted(emitter, text, length);
}

void emit_string(struct emitter *emitter, const char *key, const char *text)
{
	if (text)
		emit_bytes(emitter, key, text, strlen(text));
}

void emit_integer(struct emitter *emitter, const char *key, wide_int value)
{
	begin_item(emitter, key);
	buffer_printf(emitter->out, "%s%" PRIu64, value < 0 ? "-" : "",
		      (uint64_t)(value < 0 ? -value : value));
}

void emit_raw(struct emitter *emitter, const char *key, const char *json)
{
	begin_item(emitter, key);
	buffer_puts(emitter->out, json);
}

void emit_properties_of(struct emitter *emitter, const char *object)
{
	if (!object || !strchr(object, '"'))
		return;
	const char *start = strchr(object, '"');
	begin_item(emitter, NULL);
	buffer_append(emitter->out, start, (size_t)(strrchr(object, '}') - start));
}
