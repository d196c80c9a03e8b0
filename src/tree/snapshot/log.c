#include "snapshot/log.h"

#include "base/interrupt.h"

void log_init(struct log *log)
{
	*log = (struct log){ 0 };
	pthread_mutex_init(&log->mutex, NULL);
}

void log_deinit(struct log *log)
{
	for (size_t i = 0; i < log->count; i++)
		free(log->lines[i].text);
	pthread_mutex_destroy(&log->mutex);
}

/* The index of the line that must make way for @line, or the count if none must. */
static size_t line_to_drop(const struct log *log, const struct log_line *line)
{
	size_t oldest_remark = log->count;
	for (size_t i = log->count; i--;) {
		if (streq(log->lines[i].text, line->text))
			return i;
		if (log->lines[i].is_remark)
			oldest_remark = i;
	}
	if (line->is_remark && log->remark_count == LOG_REMARKS)
		return oldest_remark;
	return log->count == LOG_LINES ? 0 : log->count;
}

/* Takes over the text. */
static void add_line(struct log *log, struct log_line line)
{
	SCOPED_LOCK(&log->mutex);
	size_t index = line_to_drop(log, &line);
	if (index < log->count) {
		struct log_line *dropped = &log->lines[index];
		log->remark_count -= dropped->is_remark;
		free(dropped->text);
		memmove(dropped, dropped + 1, (--log->count - index) * sizeof(*dropped));
	}
	log->remark_count += line.is_remark;
	log->lines[log->count++] = line;
}

void log_add(struct log *log, const char *message)
{
	add_line(log, (struct log_line){ xstrdup(message) });
}

void log_error(struct log *log, const char *subject, const struct error *err)
{
	add_line(log, (struct log_line){ xasprintf("%s: %s", subject, err->message) });
}

void log_remark(struct log *log, const char *subject, const char *message)
{
	add_line(log, (struct log_line){ xasprintf("%s: %s", subject, message), true });
}

void log_write(struct log *log, struct buffer *out)
{
	SCOPED_LOCK(&log->mutex);
	for (size_t i = 0; i < log->count; i++) {
		buffer_put_printable(out, log->lines[i].text);
		buffer_putc(out, '\n');
	}
}
