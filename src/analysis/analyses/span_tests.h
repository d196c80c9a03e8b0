/* Which tests of where/ suit the tables of spans/. Needs only metadata. */
#ifndef CTFFS_ANALYSES_SPAN_TESTS_H
#define CTFFS_ANALYSES_SPAN_TESTS_H

#include "engine/engine.h"

/* Whether @count tests can pick rows of @table. */
bool span_tests_suit(const struct trace_set *trace_set, const struct span_table *table,
		     const char *const *tests, size_t count);

/*
 * Takes the @refusal of a @test that suits no event. Returns NULL if the test could pick rows of
 * some table of spans, and else the better reason why not.
 */
struct error *span_tests_admit(const struct trace_index *trace_index, struct engine *engine,
			       const char *test, struct error *refusal);

#endif
