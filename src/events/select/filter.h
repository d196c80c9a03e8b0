/* The predicates of a where/ path, bound to the fields of each class. Immutable. */
#ifndef CTFFS_SELECT_FILTER_H
#define CTFFS_SELECT_FILTER_H

#include "format/line_formats.h"
#include "select/event_test.h"
#include "trace/trace_set.h"

struct filter;

/*
 * An event passes if it meets all @count @tests, each a predicate as text. Fails with EINVAL if one
 * is malformed, names a column that no class has, or compares only numbers with what is no number.
 */
struct error *filter_create(struct line_formats *formats, const char *const *tests, size_t count,
			    struct filter **ret);
void filter_destroy(struct filter *filter);

/* From now on an event must also pass @test, to which the filter keeps a reference. */
void filter_set_event_test(struct filter *filter, struct event_test *test);

/* That test, or NULL. */
struct event_test *filter_event_test(const struct filter *filter);

/* A hash of its tests. */
uint64_t filter_key(const struct filter *filter);

/* By catalog class: whether some event of it could pass. */
const bool *filter_candidates(const struct filter *filter);

/* The rest of what the index can answer without decoding, and what it cannot. */
bool filter_accepts_stream(const struct filter *filter, const struct stream *stream);
bool filter_tests_times(const struct filter *filter);
bool filter_tests_values(const struct filter *filter);

enum overlap { OVERLAP_NONE, OVERLAP_SOME, OVERLAP_ALL };

/* How many of the times from @first to @last pass the tests on time. */
enum overlap filter_overlap_times(const struct filter *filter, int64_t origin, int64_t first,
				  int64_t last);

/* A hash of what it asks of the values of a catalog class. */
uint64_t filter_class_key(const struct filter *filter, size_t class);

/* A filter at work on one stream. Not thread-safe. Free @scratch afterwards. */
struct filter_state {
	const struct filter *filter;
	const struct stream *stream;
	int64_t origin;
	const struct resume_point *resume; /* where the walker keeps that of its event */
	struct buffer scratch;
};

/* @state is a struct filter_state, and @event is of a candidate class in an accepted stream. */
bool filter_accepts(void *state, struct event *event);

#endif
