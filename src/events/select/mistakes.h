/* What to tell someone whose test of where/ names something that the trace does not have. */
#ifndef CTFFS_SELECT_MISTAKES_H
#define CTFFS_SELECT_MISTAKES_H

#include "select/predicate.h"
#include "trace/trace_set.h"

/* The refusals of a column that no class has, and of a value that suits it in none. */
struct error *no_such_column(struct catalog *catalog, const struct predicate *predicate);
struct error *unsuited_value(struct catalog *catalog, const struct predicate *predicate);

/*
 * Classes, streams and labels are declared, so a value that is none of them is a mistake, though
 * no reason to refuse @test. The error describes the first such value.
 */
struct error *test_find_mistake(const struct trace_set *trace_set, const char *test);

#endif
