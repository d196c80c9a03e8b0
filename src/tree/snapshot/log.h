/* .ctffs/log: the latest error messages, since a system call returns only a number. Thread-safe. */
#ifndef CTFFS_SNAPSHOT_LOG_H
#define CTFFS_SNAPSHOT_LOG_H

#include <pthread.h>

#include "base/buffer.h"
#include "base/error.h"

#define LOG_LINES 200
/* Of those, the most that are remarks. Programs can cause any number, and errors must stay. */
#define LOG_REMARKS 100

struct log {
	pthread_mutex_t mutex;
	struct log_line {
		char *text;
		bool is_remark;
	} lines[LOG_LINES]; /* the oldest first */
	size_t count, remark_count;
};

void log_init(struct log *log);
void log_deinit(struct log *log);

/* A message that is there already moves to the end. */
void log_add(struct log *log, const char *message);

/* Adds "SUBJECT: MESSAGE". */
void log_error(struct log *log, const char *subject, const struct error *err);

/* Likewise, for what is no failure of ours: a missing file, or a notice. */
void log_remark(struct log *log, const char *subject, const char *message);

void log_write(struct log *log, struct buffer *out);

#endif
