#include "index/connection.h"

#include <fcntl.h>
#include <stdatomic.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/buffer.h"
#include "base/interrupt.h"

/* Raise this when the tables change, which rebuilds the index. Records are versioned apart. */
#define STORE_VERSION 1

/* Another mount's longest write is its table of packets. A longer lock is not worth waiting for. */
#define BUSY_MS 3000

static const char tables_sql[] =
	"CREATE TABLE IF NOT EXISTS subject (hash INTEGER NOT NULL);"
	"CREATE TABLE IF NOT EXISTS records (key INTEGER PRIMARY KEY, owner INTEGER NOT NULL,"
	" checksum INTEGER NOT NULL, data BLOB NOT NULL);"
	"CREATE TABLE IF NOT EXISTS packets (stream TEXT NOT NULL, file TEXT NOT NULL,"
	" offset INTEGER NOT NULL, size INTEGER NOT NULL, content_size INTEGER NOT NULL,"
	" begin_ns INTEGER, end_ns INTEGER, seq_num INTEGER, discarded INTEGER)";

/* A power cut may damage the file, so pages are checked as they are read, and records too. */
static const char settings_sql[] = "PRAGMA synchronous = OFF; PRAGMA cell_size_check = ON;"
				   "PRAGMA trusted_schema = OFF; PRAGMA temp_store = MEMORY";

enum access {
	ACCESS_WRITE,
	ACCESS_READ_LOG, /* also what a writer has not yet moved out of its log */
	ACCESS_READ_FILE, /* without locks, and so even where nothing can be made beside it */
};

static void complain(struct connection *connection, const char *cause, const char *action)
{
	AUTO_FREE char *message =
		xasprintf("index %s: %s; %s", connection->options.path, cause, action);
	if (connection->options.complain)
		connection->options.complain(connection->options.arg, message);
}

/* Of what SQLite says went wrong. */
static char *explain(const struct connection *connection, int status)
{
	const char *path = connection->options.path;
	if (status == SQLITE_SCHEMA)
		return xstrdup("it is not an index of this version");
	char *cause = status == SQLITE_CANTOPEN || status == SQLITE_READONLY
			      ? store_file_refuse_creating(path)
			      : NULL;
	if (cause)
		return cause;
	bool may_be_shared = status != SQLITE_FULL && store_file_is_remote(path);
	return xasprintf("%s%s", sqlite3_errstr(status),
			 may_be_shared ? " (if other hosts share it, choose a local disk with"
					 " XDG_CACHE_HOME or -o index=FILE)"
				       : "");
}

static void complain_of(struct connection *connection, int status, const char *action)
{
	AUTO_FREE char *cause = explain(connection, status);
	complain(connection, cause, action);
}

void connection_refuse_write(struct connection *connection)
{
	AUTO_FREE char *cause = atomic_exchange(&connection->unsaid, NULL);
	if (cause)
		complain(connection, cause, "indexing what it lacks in memory");
}

int connection_execute(struct connection *connection, const char *sql)
{
	return sqlite3_exec(connection->db, sql, NULL, NULL, NULL);
}

int connection_query_integer(struct connection *connection, const char *sql, int64_t *ret)
{
	AUTO_STATEMENT statement = NULL;
	int status = sqlite3_prepare_v2(connection->db, sql, -1, &statement, NULL);
	if (status == SQLITE_OK)
		status = sqlite3_step(statement);
	*ret = status == SQLITE_ROW ? sqlite3_column_int64(statement, 0) : 0;
	return status == SQLITE_ROW || status == SQLITE_DONE ? SQLITE_OK : status;
}

void connection_close(struct connection *connection)
{
	sqlite3_finalize(connection->select_record);
	sqlite3_close(connection->db);
	connection->select_record = NULL;
	connection->db = NULL;
	connection->writable = false;
	free(atomic_exchange(&connection->unsaid, NULL));
}

/*
 * In one transaction and before there is a log, so that store_file_is_index() never sees the file
 * without its id. It is a deferred one, since auto_vacuum must come before the first page.
 */
static int create_tables(struct connection *connection)
{
	AUTO_FREE char *sql =
		xasprintf("BEGIN; PRAGMA auto_vacuum = FULL; PRAGMA application_id = %d;"
			  "PRAGMA user_version = %d; %s; COMMIT",
			  STORE_APPLICATION_ID, STORE_VERSION, tables_sql);
	return connection_execute(connection, sql);
}

/* SQLITE_SCHEMA stands for a database that is not an index of this version. */
static int check_version(struct connection *connection)
{
	int64_t tables, application, version;
	int status =
		connection_query_integer(connection, "SELECT count(*) FROM sqlite_master", &tables);
	if (status == SQLITE_OK && !tables && connection->writable)
		status = create_tables(connection);
	if (status == SQLITE_OK)
		status =
			connection_query_integer(connection, "PRAGMA application_id", &application);
	if (status == SQLITE_OK)
		status = connection_query_integer(connection, "PRAGMA user_version", &version);
	if (status == SQLITE_OK &&
	    (application != STORE_APPLICATION_ID || version != STORE_VERSION))
		return SQLITE_SCHEMA;
	return status;
}

/* Pages out of order hide records silently, and a late rebuild loses those already read. */
static int check_pages(struct connection *connection)
{
	int64_t is_sound;
	int status = connection_query_integer(
		connection, "SELECT quick_check = 'ok' FROM pragma_quick_check", &is_sound);
	return status == SQLITE_OK && !is_sound ? SQLITE_CORRUPT : status;
}

static char *make_uri(const char *path, enum access access)
{
	static const char *const queries[] = { [ACCESS_WRITE] = "?mode=rw",
					       [ACCESS_READ_LOG] = "?mode=ro&readonly_shm=1",
					       [ACCESS_READ_FILE] = "?mode=ro&immutable=1" };
	struct buffer uri = { 0 };
	buffer_puts(&uri, "file:");
	for (; *path; path++) {
		if (strchr("%?#", *path) || (path[0] == '/' && path[1] == '/'))
			buffer_printf(&uri, "%%%02X", *path);
		else
			buffer_putc(&uri, *path);
	}
	buffer_puts(&uri, queries[access]);
	return buffer_take(&uri);
}

/*
 * With a write-ahead log, nobody waits for a writer. But its users agree through shared memory,
 * which two hosts do not have, and they would damage the file. A rollback journal needs only locks.
 */
static int choose_journal(struct connection *connection)
{
	return connection_execute(connection, store_file_is_remote(connection->options.path)
						      ? "PRAGMA journal_mode = DELETE"
						      : "PRAGMA journal_mode = WAL");
}

static int connect_to(struct connection *connection, enum access access)
{
	AUTO_FREE char *uri = make_uri(connection->options.path, access);
	int status = sqlite3_open_v2(uri, &connection->db,
				     SQLITE_OPEN_READWRITE | SQLITE_OPEN_URI | SQLITE_OPEN_NOMUTEX,
				     NULL);
	connection->writable = access == ACCESS_WRITE;
	if (status == SQLITE_OK) {
		sqlite3_busy_timeout(connection->db, connection->writable ? BUSY_MS : 0);
		status = connection_execute(connection, settings_sql);
	}
	if (status == SQLITE_OK)
		status = check_version(connection);
	if (status == SQLITE_OK && connection->writable && connection->options.verifies)
		status = check_pages(connection);
	if (status == SQLITE_OK && connection->writable)
		status = choose_journal(connection);
	if (status == SQLITE_OK)
		status = sqlite3_prepare_v2(connection->db,
					    "SELECT checksum, data FROM records WHERE key = ?", -1,
					    &connection->select_record, NULL);
	if (status != SQLITE_OK)
		connection_close(connection);
	return status;
}

static int connect_to_write(struct connection *connection)
{
	/* SQLite would let everyone read it; its log takes the same mode. */
	int fd = open(connection->options.path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	if (fd >= 0)
		close(fd);
	/* Making tables and changing the journal promote a lock, which never waits by itself. */
	int64_t deadline = monotonic_ns() + BUSY_MS * (NS_PER_S / 1000);
	int status;
	while ((status = connect_to(connection, ACCESS_WRITE)) == SQLITE_BUSY &&
	       monotonic_ns() < deadline)
		sqlite3_sleep(10);
	return status;
}

static int connect_to_read(struct connection *connection)
{
	/* SQLite would make the log if there were none. */
	AUTO_FREE char *log = xasprintf("%s-wal", connection->options.path);
	if (access(log, F_OK) == 0 && connect_to(connection, ACCESS_READ_LOG) == SQLITE_OK)
		return SQLITE_OK;
	return connect_to(connection, ACCESS_READ_FILE);
}

/* A slip in index=FILE must not cost the user some other file. Even opening it could change it. */
static bool may_touch(struct connection *connection)
{
	bool ours = connection->options.in_cache || store_file_is_index(connection->options.path);
	if (!ours)
		complain(connection, "it is unreadable, or something else",
			 "leaving it, and indexing in memory");
	return ours;
}

static bool means_damage(int status)
{
	return status == SQLITE_CORRUPT || status == SQLITE_NOTADB || status == SQLITE_SCHEMA ||
	       status == SQLITE_ERROR;
}

/* The database is closed. Other mounts keep the old file, which is why it is not emptied. */
static void rebuild(struct connection *connection, int status)
{
	if (!may_touch(connection))
		return;
	if (!connection->rebuilt) {
		connection->rebuilt = true;
		complain_of(connection, status, "rebuilding it");
		store_remove(connection->options.path);
		status = connect_to_write(connection);
	}
	if (status != SQLITE_OK)
		complain_of(connection, status, "indexing in memory");
}

void connection_open(struct connection *connection, const struct store_options *options)
{
	*connection = (struct connection){ *options };
	if (!options->path)
		return;
	struct stat file;
	if (stat(options->path, &file) == 0 && !S_ISREG(file.st_mode)) {
		complain(connection, "it is not a regular file", "indexing in memory");
		return;
	}
	if (!may_touch(connection))
		return;
	AUTO_FREE char *cause = store_file_refuse_writing(options);
	int status = cause ? SQLITE_READONLY : connect_to_write(connection);
	if (means_damage(status))
		rebuild(connection, status);
	if (means_damage(status) || status == SQLITE_OK)
		return;
	if (!cause)
		cause = explain(connection, status);
	if (connect_to_read(connection) != SQLITE_OK)
		complain(connection, cause, "indexing in memory");
	else if (!options->write_only) /* which cannot tell what the index lacks */
		connection->unsaid = xstrdup(cause);
}

void connection_fail(struct connection *connection, int status)
{
	if (means_damage(status) && connection->writable) {
		connection_close(connection);
		rebuild(connection, status);
		return;
	}
	connection_execute(connection, "ROLLBACK");
	complain_of(connection, status, "indexing the rest in memory");
	if (!connection->writable)
		connection_close(connection);
	connection->writable = false;
}

void connection_end_transaction(struct connection *connection, int status)
{
	if (status == SQLITE_OK)
		status = connection_execute(connection, "COMMIT");
	if (status != SQLITE_OK)
		connection_fail(connection, status);
}
