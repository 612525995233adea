#include "core/setup/persistent_directory.h"

#include <sqlite3.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "core/secrets/redact_transcript.h"
#include "core/setup/run_secrets.h"
#include "core/util/file.h"
#include "core/util/path.h"
#include "core/util/process.h"
#include "core/workspace/file_state.h"
#include "core/workspace/tree.h"

#define FILE_BYTES_MAX (1 << 30)
#define SNIFF_BYTES 4096 /* A file with a NUL among these first bytes is binary. */
#define TIMEOUT_S 300
#define WAL_SUFFIX "-wal"
#define LOGIN_ROWS_MAX 512
#define LONG_VALUE 256
#define DIGEST_LENGTH 24
#define scoped_statement scoped(finalize) sqlite3_stmt
#define DATABASE_MAGIC "SQLite format 3"

struct database {
	sqlite3 *handle;
	struct run_secrets *secrets;
	json_t *was_clean, *is_clean; /* Sets of the digests of long values that have no secret. */
	bool has_failed;
	struct error *err;
};

static void finalize(sqlite3_stmt **statement)
{
	sqlite3_finalize(*statement);
}

/* Keeps the first error for the report. Returns whether the code is SQLITE_ROW. */
static bool check(struct database *self, int code)
{
	if (code != SQLITE_OK && code != SQLITE_ROW && code != SQLITE_DONE && !self->has_failed) {
		error_set(self->err, "%s", sqlite3_errmsg(self->handle));
		self->has_failed = true;
	}
	return code == SQLITE_ROW;
}

/* The format is SQLite's, in which %w is a name and %Q a string. */
static sqlite3_stmt *prepare(struct database *self, const char *format, ...)
{
	sqlite3_stmt *statement = NULL;
	va_list arguments;
	char *text;

	va_start(arguments, format);
	text = sqlite3_vmprintf(format, arguments);
	va_end(arguments);
	check(self, sqlite3_prepare_v2(self->handle, text, -1, &statement, NULL));
	sqlite3_free(text);
	return statement;
}

static bool step(struct database *self, sqlite3_stmt *statement)
{
	return statement && check(self, sqlite3_step(statement));
}

static const char *column_text(sqlite3_stmt *statement, int column)
{
	return (const char *)sqlite3_column_text(statement, column) ?: "";
}

/* Runs and frees a statement. Unless `out` is NULL, it gets the first column of each row. */
static void run(struct database *self, sqlite3_stmt *owned, struct strlist *out)
{
	scoped_statement *statement = owned;

	while (step(self, statement))
		if (out)
			strlist_add(out, column_text(statement, 0));
}

/* Returns the rows, keyed by rowid. A column that holds a JSON object is parsed. */
static json_t *read_table(struct database *self, const char *table)
{
	scoped_statement *rows =
		prepare(self, "SELECT rowid, * FROM \"%w\" LIMIT %d", table, LOGIN_ROWS_MAX);
	json_t *all = json_object();

	while (step(self, rows)) {
		json_t *row = field_child(all, column_text(rows, 0), json_object);

		for (int i = 1; i < sqlite3_column_count(rows); i++) {
			const char *text = column_text(rows, i);
			json_t *object = *text == '{' ? json_loads(text, 0, NULL) : NULL;

			json_object_set_new(row, sqlite3_column_name(rows, i),
					    object ?: json_string(text));
		}
	}
	return all;
}

static void write_row(struct database *self, const char *table, const char *id, const json_t *old,
		      json_t *new)
{
	const char *column;
	json_t *value;

	json_object_foreach(new, column, value) {
		scoped_free char *object = json_dumps(value, JSON_COMPACT);

		if (!json_equal(value, json_object_get(old, column)))
			run(self,
			    prepare(self, "UPDATE \"%w\" SET \"%w\" = %Q WHERE rowid = %Q", table,
				    column, object ?: json_string_value(value), id),
			    NULL);
	}
}

/*
 * The broker gets the tables as if they were one login file. `logins` holds their content after the
 * previous call, and is updated.
 */
static int replace_tokens(struct database *self, const char *inside, const json_t *tables,
			  json_t *logins)
{
	scoped_buffer before = { 0 }, content = { 0 };
	scoped_json *replaced = NULL;
	const char *table, *id;
	json_t *rows, *row;

	json_add_line(&before, logins);
	json_add_line(&content, tables);
	if (run_secrets_replace_tokens(self->secrets, inside, &before, &content,
				       &(struct login_file_outcome){ 0 }, self->err) < 0)
		return -1;
	replaced = json_loads(buffer_text(&content), 0, NULL);
	json_object_foreach(replaced, table, rows) {
		json_object_foreach(rows, id, row) {
			write_row(self, table, id,
				  json_object_get(json_object_get(tables, table), id), row);
		}
	}
	json_object_clear(logins);
	json_object_update(logins, replaced);
	return 0;
}

/*
 * The SQL function mask(TEXT, COLUMN) returns the redacted text, or NULL if there is no secret.
 * Long values are remembered by digest, since hashing is much faster than scanning.
 */
static void mask_function(sqlite3_context *context, int count UNUSED, sqlite3_value **values)
{
	const struct database *self = sqlite3_user_data(context);
	const unsigned char *text = sqlite3_value_text(values[0]);
	scoped_buffer content = { 0 };
	struct digest digest = { 0 };

	if (!text)
		return;
	buffer_add(&content, text, (size_t)sqlite3_value_bytes(values[0]));
	if (content.length >= LONG_VALUE)
		digest = hash_bytes(content.data, content.length);
	digest.hex[DIGEST_LENGTH] = '\0';
	if (!json_object_get(self->was_clean, digest.hex) &&
	    redact_transcript(self->secrets->redactor, &content,
			      (const char *)sqlite3_value_text(values[1])))
		sqlite3_result_text(context, content.data, (int)content.length, SQLITE_TRANSIENT);
	else if (*digest.hex)
		field_set_flag(self->is_clean, digest.hex, true);
}

static void redact_table(struct database *self, const char *table)
{
	scoped_strlist columns = { 0 };

	run(self, prepare(self, "SELECT name FROM pragma_table_info(%Q) WHERE pk = 0", table),
	    &columns);
	for (size_t i = 0; i < columns.count; i++) {
		const char *name = columns.items[i];

		run(self,
		    prepare(self,
			    "UPDATE OR IGNORE \"%w\" SET \"%w\" = mask(\"%w\", %Q) "
			    "WHERE typeof(\"%w\") = 'text' AND mask(\"%w\", %Q) IS NOT NULL",
			    table, name, name, name, name, name, name),
		    NULL);
	}
}

/* The jail wrote the schema, so its triggers, views and virtual tables are disabled. */
static void open_database(struct database *self, const char *path)
{
	static const int turned_off[] = { SQLITE_DBCONFIG_ENABLE_TRIGGER,
					  SQLITE_DBCONFIG_ENABLE_VIEW,
					  SQLITE_DBCONFIG_TRUSTED_SCHEMA };

	check(self, sqlite3_open_v2(path, &self->handle,
				    SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOFOLLOW, NULL));
	if (self->has_failed)
		return;
	for (size_t i = 0; i < ARRAY_SIZE(turned_off); i++)
		check(self, sqlite3_db_config(self->handle, turned_off[i], 0, NULL));
	check(self, sqlite3_db_config(self->handle, SQLITE_DBCONFIG_DEFENSIVE, 1, NULL));
	check(self, sqlite3_drop_modules(self->handle, NULL));
	check(self,
	      sqlite3_create_function(self->handle, "mask", 2, SQLITE_UTF8 | SQLITE_DIRECTONLY,
				      self, mask_function, NULL, NULL));
	run(self, prepare(self, "PRAGMA cell_size_check = ON"), NULL);
}

static bool is_login_table(const struct login_sources *sources, const struct login_source *source,
			   const char *table)
{
	for (size_t i = 0; source && i < sources->count; i++)
		if (text_equal(sources->items[i].file, source->file) &&
		    text_equal(sources->items[i].each, table))
			return true;
	return false;
}

static void redact_tables(struct database *self, const char *inside, json_t *logins)
{
	const struct login_source *source = run_secrets_find_login(self->secrets, inside);
	scoped_strlist tables = { 0 }, free_pages = { 0 };
	scoped_json *with_tokens = json_object();

	run(self, prepare(self, "BEGIN IMMEDIATE"), NULL);
	run(self,
	    prepare(self, "SELECT name FROM sqlite_master WHERE type = 'table' AND rootpage > 0 "
			  "AND name NOT GLOB 'sqlite_*'"),
	    &tables);
	for (size_t i = 0; i < tables.count; i++)
		if (is_login_table(&self->secrets->keys.logins, source, tables.items[i]))
			json_object_set_new(with_tokens, tables.items[i],
					    read_table(self, tables.items[i]));
	if (source && !self->has_failed)
		self->has_failed |= replace_tokens(self, inside, with_tokens, logins) < 0;
	for (size_t i = 0; i < tables.count; i++)
		if (!json_object_get(with_tokens, tables.items[i]))
			redact_table(self, tables.items[i]);
	run(self, prepare(self, "COMMIT"), NULL);
	/* Without VACUUM, a row's old content would stay in the file's free space. */
	run(self, prepare(self, "PRAGMA freelist_count"), &free_pages);
	if (sqlite3_total_changes(self->handle) || !strlist_has(&free_pages, "0"))
		run(self, prepare(self, "VACUUM"), NULL);
	run(self, prepare(self, "PRAGMA wal_checkpoint(TRUNCATE)"), NULL);
}

/*
 * Redacts an SQLite database. The tables that a login names get placeholders, and all others are
 * redacted. `path` must contain no symlink, and `inside` is the same file's path in the jail.
 * `record` is a JSON object, empty at first, in which one call leaves its state for the next.
 */
static int redact_database(struct run_secrets *secrets, const char *path, const char *inside,
			   json_t *record, struct error *err)
{
	scoped_json *clean = json_object();
	struct database self = { .secrets = secrets,
				 .was_clean = json_object_get(record, "clean"),
				 .is_clean = clean,
				 .err = err };
	scoped_free char *journal = xasprintf("%s-journal", path);
	struct stat status;

	/* SQLite would delete any file that this one names as its super-journal. */
	if (lstat(journal, &status) == 0 && status.st_size)
		return error_set(err, "a transaction is unfinished; run its program again");
	open_database(&self, path);
	if (!self.has_failed)
		redact_tables(&self, inside, field_child(record, "logins", json_object));
	sqlite3_close(self.handle);
	json_object_set(record, "clean", clean);
	return self.has_failed ? -1 : 0;
}

struct redaction_job {
	struct run_secrets *secrets;
	const struct persistent_path *paths;
	int dir;
	/*
	 * The path of a file beside the directory that holds the databases' state. It is saved
	 * after each successful pass, so its mtime shows which files have changed since.
	 */
	char *record;
	struct file_state recorded;
	struct strlist changed;
};

static bool has_entry(const struct tree_entry *directory, const char *name)
{
	scoped_free char *path = path_join(directory->name, name);

	return faccessat(directory->dir, path, F_OK, AT_SYMLINK_NOFOLLOW) == 0;
}

/* Assistants also keep git worktrees and snapshots here. Redacting those would corrupt work. */
static bool is_repository(const struct tree_entry *directory)
{
	return has_entry(directory, ".git") ||
	       (has_entry(directory, "HEAD") && has_entry(directory, "objects"));
}

static int note_change(void *context, const struct tree_entry *entry, struct error *err UNUSED)
{
	struct redaction_job *self = context;
	size_t length = strlen(entry->path);

	if (S_ISREG(entry->status.st_mode) &&
	    file_state_from_status(&entry->status).ctime >= self->recorded.mtime)
		strlist_adopt(&self->changed,
			      xstrndup(entry->path, length - (text_ends(entry->name, WAL_SUFFIX)
								      ? strlen(WAL_SUFFIX)
								      : 0)));
	return S_ISDIR(entry->status.st_mode) && !is_repository(entry);
}

/* The file keeps its mtime, because an assistant resumes the most recently written conversation. */
static int redact_text_file(const struct redaction_job *self, int fd, const char *path,
			    struct error *err)
{
	scoped_fd int parent = file_open_parent(self->dir, path);
	scoped_buffer content = { 0 };
	struct stat status;

	if (fstat(fd, &status) < 0 || file_read_all(fd, &content, FILE_BYTES_MAX) < 0)
		return error_errno(err, "read it");
	if (!redact_transcript(self->secrets->redactor, &content, path_base(path)))
		return 0;
	if (file_replace_with_mode(parent, path_base(path), content.data, content.length,
				   status.st_mode & 0777, err) < 0)
		return -1;
	return utimensat(parent, path_base(path),
			 (struct timespec[]){ status.st_atim, status.st_mtim },
			 AT_SYMLINK_NOFOLLOW) < 0
		       ? error_errno(err, "set its time")
		       : 0;
}

static int redact_file(const struct redaction_job *self, const char *path, json_t *record,
		       struct error *err)
{
	scoped_free char *inside = path_join(self->paths->inside, path);
	scoped_fd int fd = file_open_regular(self->dir, path);
	char start[SNIFF_BYTES];
	ssize_t length = pread(fd, start, sizeof(start), 0);

	if (length < 0)
		return fd < 0 && faccessat(self->dir, path, F_OK, 0) < 0
			       ? 0
			       : error_set(err, "it cannot be read");
	if ((size_t)length > sizeof(DATABASE_MAGIC) &&
	    memcmp(start, DATABASE_MAGIC, sizeof(DATABASE_MAGIC)) == 0) {
		scoped_free char *directory = realpath(self->paths->stored, NULL);
		scoped_free char *stored = path_join(directory ?: self->paths->stored, path);

		return redact_database(
			self->secrets, stored, inside,
			field_child(record, hash_bytes(path, strlen(path)).hex, json_object), err);
	}
	if (memchr(start, 0, (size_t)length) || run_secrets_find_login(self->secrets, inside))
		return 0;
	return redact_text_file(self, fd, path, err);
}

/* A failure in one file does not stop the others from being redacted. */
static int redact_changed(const struct redaction_job *self, struct error *err)
{
	scoped_free char *directory = path_parent(self->record);
	scoped_fd int store = open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	const char *name = path_base(self->record);
	struct error why;
	scoped_json *record = json_read(store, name, &why) ?: json_object();
	int result = 0;

	for (size_t i = 0; i < self->changed.count; i++)
		if (redact_file(self, self->changed.items[i], record, &why) < 0)
			result = error_set(err, "%s: %s", self->changed.items[i], why.message);
	return result < 0 ? -1 : json_save(store, name, record, err);
}

/* The jail wrote these files, so they are parsed in a child that may crash or time out. */
static int redact_in_child(const struct redaction_job *self, struct error *err)
{
	struct error *shared = mmap(NULL, sizeof(*shared), PROT_READ | PROT_WRITE,
				    MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	pid_t child;
	int status = -1;

	if (shared == MAP_FAILED)
		return error_errno(err, "map memory");
	error_set(shared, "the process that masks it did not finish");
	child = fork();
	if (child == 0) {
		process_reset_signals();
		signal(SIGPIPE, SIG_IGN);
		alarm(TIMEOUT_S);
		_exit(redact_changed(self, shared) < 0);
	}
	if (child > 0)
		TEMP_FAILURE_RETRY(waitpid(child, &status, 0));
	*err = *shared;
	munmap(shared, sizeof(*shared));
	return status ? -1 : 0;
}

static void redact_if_unused(const struct persistent_directory *directory,
			     struct run_secrets *secrets, struct strlist *notices)
{
	scoped_fd int dir = open(directory->paths.stored, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	scoped_free char *record =
		xasprintf("%s" PERSISTENT_MASKED_SUFFIX, directory->paths.stored);
	struct redaction_job self = { secrets, &directory->paths, dir, .record = record };
	struct stat status;
	struct error err;

	if (flock(directory->lock, LOCK_EX | LOCK_NB) < 0)
		return;
	if (stat(record, &status) == 0)
		self.recorded = file_state_from_status(&status);
	tree_walk_as_is(dir, "", note_change, &self, &err);
	if (self.changed.count &&
	    (run_secrets_update_tokens(secrets, &err) < 0 || redact_in_child(&self, &err) < 0))
		strlist_adopt(notices, xasprintf("secrets in %s are not all masked: %s",
						 directory->paths.inside, err.message));
	strlist_free(&self.changed);
}

int persistent_directory_open(struct persistent_directory *directory, struct run_secrets *secrets,
			      struct strlist *notices, struct error *err)
{
	scoped_free char *lock = xasprintf("%s.lock", directory->paths.stored);

	directory->lock = open(lock, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
	redact_if_unused(directory, secrets, notices);
	return TEMP_FAILURE_RETRY(flock(directory->lock, LOCK_SH)) < 0
		       ? error_errno(err, "lock %s", lock)
		       : 0;
}

void persistent_directory_close(struct persistent_directory *directory, struct run_secrets *secrets,
				struct strlist *notices)
{
	flock(directory->lock, LOCK_UN);
	redact_if_unused(directory, secrets, notices);
	flock(directory->lock, LOCK_UN);
	close_fd(&directory->lock);
}
