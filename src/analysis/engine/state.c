#include "engine/state.h"

void *state_find_untouched(struct state *state, struct state_key key)
{
	void *value = state_table_find(&state->rest, key);
	if (!value || state->is_frozen)
		return value;
	state_table_encode(&state->rest, value, state->last_noted, &state->checkpoint);
	return state_table_move(&state->touched, &state->rest, value);
}

void state_init(struct state *state, size_t value_size, bool has_bytes)
{
	*state = (struct state){ 0 };
	state_table_init(&state->touched, value_size, has_bytes);
	state_table_init(&state->rest, value_size, has_bytes);
}

void state_deinit(struct state *state)
{
	state_table_deinit(&state->touched);
	state_table_deinit(&state->rest);
	buffer_deinit(&state->checkpoint);
}

void state_begin_chapter(struct state *state)
{
	state_table_move_all(&state->rest, &state->touched);
	state->checkpoint.length = 0;
	memset(state->last_noted, 0, sizeof(state->last_noted));
}

void state_undo_chapter(struct state *state)
{
	state_table_deinit(&state->touched);
	state_table_decode(&state->rest,
			   varint_reader(state->checkpoint.data, state->checkpoint.length));
	state->checkpoint.length = 0;
}

void state_list(struct state *state, void (*visit)(void *arg, void *value), void *arg)
{
	const struct state_table *halves[] = { &state->rest, &state->touched };
	state->is_frozen = true;
	for (size_t half = 0; half < ARRAY_SIZE(halves); half++) {
		for (size_t at = 0; at < halves[half]->capacity; at++) {
			void *value = state_table_at(halves[half], at);
			if (value)
				visit(arg, value);
		}
	}
	state->is_frozen = false;
}

struct encoder {
	const struct state *state;
	struct buffer *out;
	uint64_t before[DELTA_MOST_SIZE / sizeof(uint64_t)];
};

static void encode(void *arg, void *value)
{
	struct encoder *encoder = arg;
	state_table_encode(&encoder->state->rest, value, encoder->before, encoder->out);
}

void state_encode_all(struct state *state, struct buffer *out)
{
	state_list(state, encode, &(struct encoder){ state, out });
}
