#include "scan/ledger.h"

#include "base/interrupt.h"
#include "scan/record.h"
#include "scan/sizing.h"

struct packet_cursor {
	const struct ledger *ledger;
	size_t track;
	uint32_t packet;
};

static bool next_packet_row(void *arg, struct packet_row *ret)
{
	struct packet_cursor *cursor = arg;
	for (; cursor->track < cursor->ledger->archive->streams.count; cursor->track++) {
		const struct track *track = &cursor->ledger->tracks[cursor->track];
		if (cursor->packet < track->route.packet_count) {
			*ret = track_packet_row(track, cursor->packet++);
			return true;
		}
		cursor->packet = 0;
	}
	return false;
}

static uint64_t problem_count_key(const struct archive *archive)
{
	uint64_t key = SCAN_VERSION;
	vector_for_each(chunk, &archive->chunks)
		key = hash_u64(key, (*chunk)->schema->hash);
	vector_for_each(source, &archive->sources)
		key = hash_bytes(key, &(*source)->file.state, sizeof((*source)->file.state));
	return key;
}

uint64_t ledger_known_problems(const struct archive *archive, struct store *store)
{
	uint64_t count = problems_count(&archive->problems);
	vector_for_each(source, &archive->sources)
		count += !(*source)->stream && !(*source)->unreadable && !archive->growing;
	AUTO_BUFFER record = { 0 };
	if (!store_get(store, problem_count_key(archive), &record))
		return count;
	struct varint_reader in = varint_reader(record.data, record.length);
	uint64_t stored = varint_get(&in);
	return MAX(count, stored);
}

static void note_problem_count(struct ledger *ledger, uint64_t owner)
{
	AUTO_PROBLEMS problems = { 0 };
	ledger_problems(ledger, &problems);
	uint64_t count = problems_count(&problems);
	struct store *store = ledger->office->store;
	if (!count || count <= ledger_known_problems(ledger->archive, store))
		return;
	AUTO_BUFFER record = { 0 };
	varint_put(&record, count);
	store_put(store, problem_count_key(ledger->archive), owner, record.data, record.length);
}

static void write_out(struct task *task)
{
	struct ledger *ledger = CONTAINER_OF(task, struct ledger, flush);
	const struct archive *archive = ledger->archive;
	AUTO_VECTOR(uint64_t) owners = { 0 };
	vector_for_each(source, &archive->sources)
		vector_push(&owners, ledger->surveys[(*source)->index].identity);
	struct packet_cursor cursor = { ledger };
	store_describe(ledger->office->store,
		       &(struct store_subject){
			       hash_bytes(0, owners.items, owners.count * sizeof(*owners.items)),
			       owners.items, owners.count, next_packet_row, &cursor });
	if (owners.count)
		note_problem_count(ledger, owners.items[0]);
	store_flush(ledger->office->store);
}

/* In the background: whoever asked has an answer already. */
static void write_out_soon(struct ledger *ledger)
{
	struct pool *pool = ledger->office->pool;
	if (!ledger->stores || !store_is_writable(ledger->office->store))
		return;
	SCOPED_LOCK(&ledger->flush_mutex);
	pool_cancel(pool, &ledger->flush);
	pool_submit(pool, &ledger->flush);
	if (pool_threads(pool) == 1)
		pool_join(pool, &ledger->flush);
}

void ledger_flush(struct ledger *ledger)
{
	SCOPED_LOCK(&ledger->flush_mutex);
	pool_join(ledger->office->pool, &ledger->flush);
}

struct ledger *ledger_create(struct office *office, struct archive *archive)
{
	struct ledger *ledger = xcalloc(1, sizeof(*ledger));
	ledger->office = office;
	ledger->archive = archive;
	ledger->stores = true;
	ledger->tracks = xcalloc(archive->streams.count, sizeof(*ledger->tracks));
	ledger->surveys = xcalloc(archive->sources.count, sizeof(*ledger->surveys));
	ledger->surveyed = xcalloc(archive->sources.count, sizeof(*ledger->surveyed));
	ledger->flush.run = write_out;
	pthread_mutex_init(&ledger->scan_mutex, NULL);
	pthread_mutex_init(&ledger->flush_mutex, NULL);
	return ledger;
}

void ledger_destroy(struct ledger *ledger)
{
	if (!ledger)
		return;
	ledger_flush(ledger);
	for (size_t i = 0; i < ledger->archive->streams.count; i++) {
		vector_for_each(unit, &ledger->tracks[i].units)
			sizing_put(ledger->office, unit->sizing);
		track_deinit(&ledger->tracks[i]);
	}
	for (size_t i = 0; i < ledger->archive->sources.count; i++)
		survey_deinit(&ledger->surveys[i]);
	free(ledger->tracks);
	free(ledger->surveys);
	free(ledger->surveyed);
	pthread_mutex_destroy(&ledger->scan_mutex);
	pthread_mutex_destroy(&ledger->flush_mutex);
	free(ledger);
}

struct scan {
	struct ledger *ledger;
	const struct ledger *earlier;
	struct map earlier_sources; /* by device and inode */
};

static struct error *survey_source(void *arg, size_t index)
{
	struct scan *scan = arg;
	struct ledger *ledger = scan->ledger;
	struct source *source = ledger->archive->sources.items[index];
	if (ledger->surveyed[index] || source->unreadable)
		return NULL;
	const struct file_id *id = &source->file.state.id;
	const struct source *earlier = map_find(&scan->earlier_sources, id, sizeof(*id));
	struct error *err = survey_take(&ledger->surveys[index], source, ledger->archive->growing,
					ledger->stores ? ledger->office->store : NULL, earlier,
					earlier ? &scan->earlier->surveys[earlier->index] : NULL);
	if (err)
		survey_deinit(&ledger->surveys[index]);
	ledger->surveyed[index] = !err;
	return err;
}

static struct error *lay_track(void *arg, size_t rank)
{
	struct ledger *ledger = arg;
	track_deinit(&ledger->tracks[rank]);
	return track_init(&ledger->tracks[rank], ledger->archive->streams.items[rank],
			  ledger->surveys, ledger->archive->growing);
}

static struct error *run_scan(struct scan *scan)
{
	struct ledger *ledger = scan->ledger;
	size_t count = ledger->archive->streams.count;
	TRY(pool_for(ledger->office->pool, ledger->archive->sources.count, survey_source, scan));
	TRY(pool_for(ledger->office->pool, count, lay_track, ledger));
	ledger->origin = TIME_NONE;
	for (const struct track *track = ledger->tracks; track < ledger->tracks + count; track++) {
		if (track->first_time != TIME_NONE &&
		    (ledger->origin == TIME_NONE || track->first_time < ledger->origin))
			ledger->origin = track->first_time;
	}
	for (struct track *track = ledger->tracks; track < ledger->tracks + count; track++) {
		track_cut_units(track, ledger->surveys, ledger->origin);
		vector_for_each(unit, &track->units)
			ledger->total_bytes += unit->bytes;
	}
	ledger->scanned = true;
	write_out_soon(ledger);
	return NULL;
}

struct error *ledger_scan(struct ledger *ledger)
{
	if (ledger->scanned)
		return NULL;
	SCOPED_LONG_LOCK(&ledger->scan_mutex);
	return ledger->scanned ? NULL : run_scan(&(struct scan){ ledger });
}

static void inherit_sizings(struct ledger *ledger)
{
	for (size_t i = 0; i < ledger->archive->streams.count; i++) {
		vector_for_each(unit, &ledger->tracks[i].units) {
			unit->sizing = sizing_find(ledger->office, unit);
			if (unit->sizing)
				ledger->sized_bytes += unit->bytes;
		}
	}
}

struct error *ledger_scan_after(struct ledger *ledger, struct ledger *earlier)
{
	if (!earlier->scanned)
		return ledger_scan(ledger);
	ledger->stores = false;
	struct scan scan = { ledger, earlier };
	vector_for_each(source, &earlier->archive->sources) {
		const struct file_id *id = &(*source)->file.state.id;
		if (!(*source)->unreadable)
			*map_slot(&scan.earlier_sources, id, sizeof(*id)) = *source;
	}
	struct error *err = run_scan(&scan);
	map_deinit(&scan.earlier_sources);
	if (!err)
		inherit_sizings(ledger);
	return err;
}

struct units {
	struct ledger *ledger;
	VECTOR(struct unit *) list;
};

static struct error *size_unit(void *arg, size_t index)
{
	struct units *units = arg;
	struct unit *unit = units->list.items[index];
	SCOPED_LONG_LOCK(&unit->mutex);
	if (unit->sizing)
		return NULL;
	struct sizing *sizing;
	TRY(sizing_obtain(units->ledger, unit, &sizing));
	unit->sizing = sizing;
	units->ledger->sized_bytes += unit->bytes;
	return NULL;
}

struct error *ledger_size(struct ledger *ledger, struct unit *const *units, size_t count)
{
	struct units missing = { ledger };
	for (size_t i = 0; i < count; i++) {
		if (!units[i]->sizing)
			vector_push(&missing.list, units[i]);
	}
	uint64_t sized_before = ledger->office->units_sized;
	struct error *err = pool_for(ledger->office->pool, missing.list.count, size_unit, &missing);
	free(missing.list.items);
	if (ledger->office->units_sized != sized_before)
		write_out_soon(ledger);
	return err;
}

struct error *ledger_size_all(struct ledger *ledger)
{
	TRY(ledger_scan(ledger));
	AUTO_VECTOR(struct unit *) units = { 0 };
	for (size_t i = 0; i < ledger->archive->streams.count; i++) {
		vector_for_each(unit, &ledger->tracks[i].units)
			vector_push(&units, unit);
	}
	return ledger_size(ledger, units.items, units.count);
}

struct error *ledger_last_key(struct ledger *ledger, int64_t *ret)
{
	TRY(ledger_scan(ledger));
	AUTO_VECTOR(struct unit *) units = { 0 };
	for (size_t i = 0; i < ledger->archive->streams.count; i++) {
		const struct track *track = &ledger->tracks[i];
		size_t first, end;
		track_find_units(track, TIME_FIRST, TIME_LAST, &first, &end);
		if (first < end)
			vector_push(&units, &track->units.items[end - 1]);
	}
	TRY(ledger_size(ledger, units.items, units.count));
	*ret = TIME_NONE;
	vector_for_each(unit, &units) {
		const struct sizing *sizing = (*unit)->sizing;
		if (sizing->spans.list.count)
			*ret = MAX(*ret,
				   span_outline(vector_last(&sizing->spans.list), 0).last_key);
	}
	return NULL;
}

void ledger_problems(struct ledger *ledger, struct problems *ret)
{
	problems_merge(ret, &ledger->archive->problems);
	if (!ledger->scanned)
		return;
	for (size_t i = 0; i < ledger->archive->sources.count; i++)
		problems_merge(ret, &ledger->surveys[i].problems);
	for (size_t i = 0; i < ledger->archive->streams.count; i++) {
		vector_for_each(unit, &ledger->tracks[i].units) {
			const struct sizing *sizing = unit->sizing;
			if (sizing)
				problems_merge(ret, &sizing->problems);
		}
	}
}
