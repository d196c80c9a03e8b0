/*
 * A k-way merge with a loser tree. Comparisons of keys cannot be predicted, so they have no branch:
 * a run's next key and the run's number are packed into one word, and comparing is a minimum and a
 * maximum. The winning run then gives all its lines that come before the runner-up's; among
 * many runs, only once it has won twice in a row.
 *
 * Keys count from the first of a round, to leave room for the number. A line too late to fit, by
 * hours even with a million streams, waits for another round.
 */
#include "view/merge.h"

#include "format/number.h"

/* Among more, a run seldom has two lines in a row, and finding the runner-up costs more. */
#define FEW_RUNS 16
/* A cache line of them. */
#define LINES_AHEAD 4

struct round {
	struct line_run *runs;
	size_t count;
	unsigned int run_bits;
	int64_t first_key;
	uint64_t late; /* the first key that does not fit */
	uint64_t *losers; /* a binary tree from index 1, whose leaves would be the runs */
};

static ALWAYS_INLINE uint64_t packed_key(const struct round *round, size_t number)
{
	const struct line_run *run = &round->runs[number];
	uint64_t key = likely(run->next != run->end)
			       ? (uint64_t)run->next->key - (uint64_t)round->first_key
			       : UINT64_MAX;
	return MIN(key, round->late) << round->run_bits | number;
}

/* Fills the tree below @node, and returns the winner. */
static uint64_t build_tree(const struct round *round, size_t node)
{
	if (node >= round->count)
		return packed_key(round, node - round->count);
	uint64_t left = build_tree(round, 2 * node), right = build_tree(round, 2 * node + 1);
	round->losers[node] = MAX(left, right);
	return MIN(left, right);
}

static bool find_first_key(struct round *round)
{
	bool any = false;
	for (size_t i = 0; i < round->count; i++) {
		const struct line_run *run = &round->runs[i];
		if (run->next != run->end && (!any || run->next->key < round->first_key)) {
			round->first_key = run->next->key;
			any = true;
		}
	}
	return any;
}

/* The best of those that @number has beaten, which is the best of all the others. */
static ALWAYS_INLINE uint64_t runner_up(const struct round *round, size_t number)
{
	uint64_t best = round->late << round->run_bits;
	for (size_t node = (number + round->count) / 2; node; node /= 2)
		best = MIN(best, round->losers[node]);
	return best;
}

/* Adds to the @used slices, and returns how many there are then. */
static size_t merge_round(struct round round, uint64_t winner, struct slice *slices, size_t used)
{
	uint64_t size = used ? slices[used - 1].end : 0;
	const uint64_t over = round.late << round.run_bits, number_mask = low_mask(round.run_bits);
	for (size_t previous = SIZE_MAX; winner < over;) {
		size_t number = winner & number_mask;
		struct line_run *run = &round.runs[number];
		const struct rendered_line *line = run->next + 1;
		if (round.count <= FEW_RUNS || number == previous) {
			/* The first key with which this run would lose. */
			uint64_t beaten =
				((runner_up(&round, number) - number - 1) >> round.run_bits) + 1;
			while (line != run->end &&
			       (uint64_t)line->key - (uint64_t)round.first_key < beaten)
				line++;
		}
		previous = number;
		__builtin_prefetch(line + MIN(run->end - line, LINES_AHEAD));
		run->next = line;
		size += line[-1].end - run->start;
		run->start = line[-1].end;
		slices[used++] = (struct slice){ run->start, size };

		winner = packed_key(&round, number);
		for (size_t node = (number + round.count) / 2; node; node /= 2) {
			uint64_t other = round.losers[node], least = MIN(other, winner);
			round.losers[node] = other ^ winner ^ least;
			winner = least;
		}
	}
	return used;
}

size_t merge_line_runs(struct line_run *runs, size_t count, struct slice *slices)
{
	if (count == 1) {
		*slices = (struct slice){ runs->end[-1].end, runs->end[-1].end - runs->start };
		return 1;
	}
	AUTO_POINTER(uint64_t) losers = xcalloc(count, sizeof(*losers));
	struct round round = { runs, count, bit_width(count), .losers = losers };
	round.late = UINT64_MAX >> round.run_bits;
	size_t used = 0;
	while (find_first_key(&round))
		used = merge_round(round, build_tree(&round, 1), slices, used);
	return used;
}
