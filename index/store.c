#include "index/store.h"

#include "base/interrupt.h"
#include "base/varint.h"
#include "index/connection.h"

/* One transaction a record would cost a tenth of the time it takes to make them. */
#define FLUSH_BYTES (2 * MIB)

struct store {
	pthread_mutex_t mutex; /* over the connection */
	struct connection connection;

	pthread_mutex_t pending_mutex; /* so that putting does not wait for a flush */
	struct buffer pending; /* each record as its key, its owner and its counted data */
};

struct store *store_open(const struct store_options *options)
{
	struct store *store = xcalloc(1, sizeof(*store));
	pthread_mutex_init(&store->mutex, NULL);
	pthread_mutex_init(&store->pending_mutex, NULL);
	connection_open(&store->connection, options);
	return store;
}

static int insert_records(struct store *store, const struct buffer *records)
{
	AUTO_STATEMENT insert = NULL;
	int status = sqlite3_prepare_v2(store->connection.db,
					"INSERT OR REPLACE INTO records VALUES (?, ?, ?, ?)", -1,
					&insert, NULL);
	struct varint_reader in = varint_reader(records->data, records->length);
	while (status == SQLITE_OK && varint_more(&in)) {
		uint64_t key = varint_get(&in), owner = varint_get(&in);
		struct varint_reader data = varint_get_bytes(&in);
		size_t size = (size_t)(data.end - data.at);
		sqlite3_bind_int64(insert, 1, (int64_t)key);
		sqlite3_bind_int64(insert, 2, (int64_t)owner);
		sqlite3_bind_int64(insert, 3, (int64_t)hash_bytes(key, data.at, size));
		status = sqlite3_bind_blob64(insert, 4, data.at, size, SQLITE_STATIC);
		if (status == SQLITE_OK)
			status = statement_run(insert);
	}
	return status;
}

static void flush_locked(struct store *store)
{
	pthread_mutex_lock(&store->pending_mutex);
	AUTO_BUFFER records = store->pending;
	store->pending = (struct buffer){ 0 };
	pthread_mutex_unlock(&store->pending_mutex);
	if (!records.length || !store->connection.writable)
		return;
	int status = connection_execute(&store->connection, "BEGIN IMMEDIATE");
	connection_end_transaction(&store->connection,
				   status == SQLITE_OK ? insert_records(store, &records) : status);
}

void store_flush(struct store *store)
{
	SCOPED_LOCK(&store->mutex);
	flush_locked(store);
}

void store_close(struct store *store)
{
	if (!store)
		return;
	store_flush(store);
	connection_close(&store->connection);
	pthread_mutex_destroy(&store->mutex);
	pthread_mutex_destroy(&store->pending_mutex);
	free(store);
}

bool store_is_open(struct store *store)
{
	SCOPED_LOCK(&store->mutex);
	return store->connection.db;
}

bool store_is_writable(struct store *store)
{
	return store->connection.writable;
}

bool store_accepts(struct store *store)
{
	if (store->connection.writable)
		return true;
	connection_refuse_write(&store->connection);
	return false;
}

bool store_get(struct store *store, uint64_t key, struct buffer *ret)
{
	SCOPED_LOCK(&store->mutex);
	if (!store->connection.db || store->connection.options.write_only)
		return false;
	sqlite3_stmt *select = store->connection.select_record;
	sqlite3_bind_int64(select, 1, (int64_t)key);
	bool found = sqlite3_step(select) == SQLITE_ROW;
	if (found) {
		const void *data = sqlite3_column_blob(select, 1);
		ret->length = 0;
		buffer_append(ret, data, data ? (size_t)sqlite3_column_bytes(select, 1) : 0);
		found = (uint64_t)sqlite3_column_int64(select, 0) ==
			hash_bytes(key, ret->data, ret->length);
		/* The caller may go on to make the record anew in the same buffer. */
		if (!found)
			ret->length = 0;
	}
	int status = sqlite3_reset(select);
	if (status != SQLITE_OK)
		connection_fail(&store->connection, status);
	return found;
}

void store_put(struct store *store, uint64_t key, uint64_t owner, const void *data, size_t size)
{
	if (!store_accepts(store))
		return;
	pthread_mutex_lock(&store->pending_mutex);
	varint_put(&store->pending, key);
	varint_put(&store->pending, owner);
	varint_put_bytes(&store->pending, data, size);
	bool full = store->pending.length >= FLUSH_BYTES;
	pthread_mutex_unlock(&store->pending_mutex);
	if (full)
		store_flush(store);
}

static int insert_integers(struct store *store, const char *sql, const uint64_t *values,
			   size_t count)
{
	AUTO_STATEMENT insert = NULL;
	int status = sqlite3_prepare_v2(store->connection.db, sql, -1, &insert, NULL);
	for (size_t i = 0; status == SQLITE_OK && i < count; i++) {
		sqlite3_bind_int64(insert, 1, (int64_t)values[i]);
		status = statement_run(insert);
	}
	return status;
}

static int replace_subject(struct store *store, const struct store_subject *subject)
{
	int status = connection_execute(&store->connection,
					"BEGIN IMMEDIATE; DELETE FROM subject;"
					"CREATE TEMP TABLE owners (owner INTEGER PRIMARY KEY)");
	if (status == SQLITE_OK)
		status = insert_integers(store, "INSERT OR IGNORE INTO owners VALUES (?)",
					 subject->owners, subject->owner_count);
	if (status == SQLITE_OK)
		status = connection_execute(&store->connection,
					    "DELETE FROM records WHERE owner NOT IN owners;"
					    "DROP TABLE owners");
	if (status == SQLITE_OK)
		status =
			insert_integers(store, "INSERT INTO subject VALUES (?)", &subject->hash, 1);
	return status == SQLITE_OK
		       ? packet_table_fill(&store->connection, subject->next_packet, subject->arg)
		       : status;
}

void store_describe(struct store *store, const struct store_subject *subject)
{
	SCOPED_LOCK(&store->mutex);
	if (!store->connection.writable)
		return;
	int64_t hash;
	int status =
		connection_query_integer(&store->connection, "SELECT hash FROM subject", &hash);
	if (status != SQLITE_OK)
		connection_fail(&store->connection, status);
	if (store->connection.writable && (uint64_t)hash != subject->hash)
		connection_end_transaction(&store->connection, replace_subject(store, subject));
}
