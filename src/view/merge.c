/*
 * A tournament. Who wins a match cannot be guessed, so it has no branch: a contender is one word,
 * with a line's key above its pile's number, and a match is a minimum and a maximum. The winner
 * then gives all its lines that come before the runner-up's.
 *
 * Keys count from the round's first, to leave room for the number. A line too late to fit, by
 * hours even with a million streams, waits for another round.
 */
#include "view/merge.h"

#include "format/number.h"

struct round {
	struct pile *piles;
	size_t count;
	unsigned int pile_bits;
	int64_t first_key;
	uint64_t late; /* the first key that does not fit */
	uint64_t *losers; /* a binary tree from index 1, whose leaves would be the piles */
};

static ALWAYS_INLINE uint64_t contender(const struct round *round, size_t number)
{
	const struct pile *pile = &round->piles[number];
	uint64_t key = likely(pile->next != pile->end)
			       ? (uint64_t)pile->next->key - (uint64_t)round->first_key
			       : UINT64_MAX;
	return MIN(key, round->late) << round->pile_bits | number;
}

/* Plays the matches below @node, and returns their winner. */
static uint64_t play(const struct round *round, size_t node)
{
	if (node >= round->count)
		return contender(round, node - round->count);
	uint64_t left = play(round, 2 * node), right = play(round, 2 * node + 1);
	round->losers[node] = MAX(left, right);
	return MIN(left, right);
}

static bool find_first_key(struct round *round)
{
	bool any = false;
	for (const struct pile *pile = round->piles; pile < round->piles + round->count; pile++) {
		if (pile->next != pile->end && (!any || pile->next->key < round->first_key)) {
			round->first_key = pile->next->key;
			any = true;
		}
	}
	return any;
}

/* The best of those that @number has beaten, which is the best of all the others. */
static ALWAYS_INLINE uint64_t runner_up(const struct round *round, size_t number)
{
	uint64_t best = round->late << round->pile_bits;
	for (size_t node = (number + round->count) / 2; node; node /= 2)
		best = MIN(best, round->losers[node]);
	return best;
}

/* Adds to the @used slices, and returns how many there are then. */
static size_t play_round(struct round round, uint64_t winner, struct slice *slices, size_t used)
{
	uint64_t size = used ? slices[used - 1].end : 0;
	const uint64_t over = round.late << round.pile_bits,
		       number_mask = low_mask(round.pile_bits);
	while (winner < over) {
		size_t number = winner & number_mask;
		struct pile *pile = &round.piles[number];
		/* The first key with which this pile would lose. */
		uint64_t beaten = ((runner_up(&round, number) - number - 1) >> round.pile_bits) + 1;
		const struct rendered_line *line = pile->next + 1;
		while (line != pile->end &&
		       (uint64_t)line->key - (uint64_t)round.first_key < beaten)
			line++;
		pile->next = line;
		size += line[-1].end - pile->start;
		pile->start = line[-1].end;
		slices[used++] = (struct slice){ pile->start, size };

		winner = contender(&round, number);
		for (size_t node = (number + round.count) / 2; node; node /= 2) {
			uint64_t rival = round.losers[node], least = MIN(rival, winner);
			round.losers[node] = rival ^ winner ^ least;
			winner = least;
		}
	}
	return used;
}

size_t merge_piles(struct pile *piles, size_t count, struct slice *slices)
{
	if (count == 1) {
		*slices = (struct slice){ piles->end[-1].end, piles->end[-1].end - piles->start };
		return 1;
	}
	AUTO_FREE uint64_t *losers = xcalloc(count, sizeof(*losers));
	struct round round = { piles, count, bit_width(count), .losers = losers };
	round.late = UINT64_MAX >> round.pile_bits;
	size_t used = 0;
	while (find_first_key(&round))
		used = play_round(round, play(&round, 1), slices, used);
	return used;
}
