/* Numbers and names as people read them. Each function returns text that lives in @arena. */
#ifndef CTFFS_PLOTS_WORDING_H
#define CTFFS_PLOTS_WORDING_H

#include "base/arena.h"
#include "base/vector.h"
#include "select/losses.h"

/* "967,700" */
const char *word_count(struct arena *arena, uint64_t count);

/* "1 class", "1,200 classes" */
const char *word_count_of(struct arena *arena, uint64_t count, const char *noun);

/* "5 events and 1 packet", without what is 0; NULL if both are. */
const char *word_lost(struct arena *arena, const struct loss_totals *totals);

/* "0.25", "967k", "1.5G": three digits at most. */
const char *word_rounded(struct arena *arena, double value);

/* "1.25ms": exact, as a WINDOW takes it, in the unit that suits @scale. */
const char *word_time(struct arena *arena, uint64_t ns, uint64_t scale);

/* "279.6ms", "8m 30s", "5d 21h": cut to four digits, or to two units. */
const char *word_duration(struct arena *arena, uint64_t ns);

/* @text with \xNN for each byte that a terminal, XML or SQL cannot be given. */
const char *word_printable(struct arena *arena, const char *text);

/* Likewise, and with "..." for its middle if it has more than @width > 3 characters. */
const char *word_fitted(struct arena *arena, const char *text, size_t width);

struct word_list {
	VECTOR(const char *) list; /* from word_printable() */
};

/*
 * Likewise, but where it could then be taken for another of @names, it is cut so as to show where
 * they differ. That comes before @width.
 */
const char *word_fitted_among(struct arena *arena, const char *text, size_t width,
			      const struct word_list *names);

/* Of valid UTF-8. */
size_t character_count(const char *text);

#endif
