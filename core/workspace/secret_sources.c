#include "core/workspace/secret_sources.h"

#include "core/secrets/fingerprint_log.h"
#include "core/store/parts.h"
#include "core/util/file.h"
#include "core/util/json.h"
#include "core/util/path.h"
#include "core/workspace/hidden.h"
#include "core/workspace/reftable.h"
#include "core/workspace/tree.h"

#define MODULES ".gitmodules"
#define SETTINGS_BYTES_MAX (1 << 20)
#define TEXT_BYTES_MAX (16 << 20)

static const char *const kind_names[] = { "settings", "assistant", "text", "logs",
					  "hidden",   "tracked",   NULL };

struct source_file {
	enum secret_source_kind kind;
	struct stat read; /* The file's status when it was last read. */
};

/* Returns whether the file is new to the table, or has changed its kind. */
static bool put_file(struct table *files, const char *path, enum secret_source_kind kind)
{
	struct source_file *file = table_get(files, path);

	if (file && file->kind == kind)
		return false;
	file = xcalloc(1, sizeof(*file));
	file->kind = kind;
	free(table_put(files, path, file));
	return true;
}

static int read_line(void *files, const json_t *line, struct error *err)
{
	scoped_free char *path = field_bytes(line, "path");
	int kind = text_index(kind_names, field_text(line, "kind"));

	if (!path || kind < 0)
		return error_set(err, "it has no path or no kind");
	put_file(files, path, (enum secret_source_kind)kind);
	return 0;
}

/* A pack is untrusted, so it must not choose which host files are read. */
static int read_list(struct secret_sources_reader *self, struct error *err)
{
	return self->session->pack ? 0
				   : json_log_read(self->session->dir, SOURCES_LOG, &self->offset,
						   read_line, &self->files, err);
}

void secret_sources_reader_free(struct secret_sources_reader *self)
{
	table_free(&self->files, free);
	table_free(&self->in_directories, free);
	buffer_free(&self->copies);
	for (size_t i = 0; i < self->part_count; i++)
		secret_sources_reader_free(&self->parts[i]);
	free(self->parts);
}

static void add_line(json_t *lines, struct secret_sources_reader *listed, const char *path,
		     enum secret_source_kind kind)
{
	const char *inside = *path == '/' ? path_beneath(path, listed->session->workspace) : NULL;
	json_t *line;

	/*
	 * The only tracked sources are .env files, .gitmodules, and files that were hidden earlier.
	 */
	if ((kind == SECRET_SOURCE_TRACKED && !known_values_is_dotenv(path_base(path)) &&
	     !text_equal(path_base(path), MODULES) && !table_has(&listed->files, path)) ||
	    !put_file(&listed->files, inside ?: path, kind))
		return;
	line = json_pack("{ss}", "kind", kind_names[kind]);
	field_set_text(line, "path", inside ?: path);
	json_array_append_new(lines, line);
}

int secret_sources_list_files(const struct session *session, const struct strlist *paths,
			      struct error *err)
{
	scoped(secret_sources_reader_free) struct secret_sources_reader listed = {
		.session = session
	};
	scoped_json *lines = json_array();

	if (read_list(&listed, err) < 0)
		return -1;
	for (enum secret_source_kind kind = 0; kind < SECRET_SOURCE_KINDS; kind++)
		for (size_t i = 0; i < paths[kind].count; i++)
			add_line(lines, &listed, paths[kind].items[i], kind);
	return json_array_size(lines) ? json_log_add(session->dir, SOURCES_LOG, lines, err) : 0;
}

int secret_sources_find_outside(const struct session *session, enum secret_source_kind kind,
				struct strlist *out, struct error *err)
{
	scoped(secret_sources_reader_free) struct secret_sources_reader listed = {
		.session = session
	};

	if (read_list(&listed, err) < 0)
		return -1;
	table_foreach(entry, &listed.files)
		if (*entry->key == '/' && ((struct source_file *)entry->value)->kind == kind)
			strlist_add(out, entry->key);
	return 0;
}

struct source_pass {
	struct secret_sources_reader *reader;
	struct known_values *values;
	struct redactor *redactor;
	int workspace;
	const struct table_entry *directory; /* The one that is being walked. */
};

static void add_finds(const struct source_pass *pass, const char *name, const struct buffer *text,
		      enum redact_form form)
{
	scoped_spans spans = { 0 };

	redact_find(pass->redactor, &spans, buffer_text(text), text->length, form);
	array_foreach(const struct secret, find, spans.finds, spans.count) {
		scoped_free char *value = xstrndup(text->data + find->offset, find->length);

		if (form == REDACT_FILE || !strstr(buffer_text(&pass->reader->copies), value))
			known_values_add_secret(pass->values, name, value);
	}
}

static void add_values(const struct source_pass *pass, const char *path,
		       enum secret_source_kind kind, const struct buffer *text)
{
	scoped_free char *name =
		*path == '/' ? xstrdup(path_base(path)) : part_path(pass->reader->session, path);
	size_t before = pass->values->count;

	if (kind >= SECRET_SOURCE_HIDDEN && !text_equal(path_base(path), MODULES)) {
		known_values_add_text(pass->values, name, buffer_text(text));
	} else {
		if (kind == SECRET_SOURCE_SETTINGS)
			known_values_add_logins(pass->values, name, buffer_text(text));
		if (kind != SECRET_SOURCE_ASSISTANT)
			known_values_add_urls(pass->values, name, buffer_text(text));
		add_finds(pass, name, text,
			  kind == SECRET_SOURCE_ASSISTANT ? REDACT_TEXT : REDACT_FILE);
	}
	for (size_t i = before; i < pass->values->count; i++)
		pass->values->items[i].is_tracked = kind == SECRET_SOURCE_TRACKED;
}

/* A reftable has its reflogs compressed, and a crash can leave NULs in a plain one. */
static void make_text(struct buffer *log)
{
	struct buffer inflated = { 0 };

	if (reftable_read_logs(&inflated, log) == 0) {
		buffer_truncate(log, 0);
		buffer_add(log, inflated.data, inflated.length);
	}
	buffer_free(&inflated);
	for (size_t i = 0; i < log->length; i++)
		log->data[i] = (char)(log->data[i] ?: '\n');
}

/* Returns whether the file has changed since `last` was taken, and updates that. */
static bool has_changed(int fd, mode_t type, struct stat *last)
{
	const struct stat then = *last;

	return fstat(fd, last) == 0 && (last->st_mode & S_IFMT) == type &&
	       (last->st_ino != then.st_ino || last->st_size != then.st_size ||
		memcmp(&last->st_ctim, &then.st_ctim, sizeof(then.st_ctim)) != 0);
}

/* Symlinks are followed outside the workspace, because the user's dotfiles are often symlinks. */
static int open_listed(const struct source_pass *pass, const char *path, int flags)
{
	return *path == '/' ? open(path, flags | O_CLOEXEC)
			    : file_open_beneath(pass->workspace, path, flags, 0);
}

static void read_file(const struct source_pass *pass, const char *path, struct source_file *file)
{
	scoped_fd int fd = open_listed(pass, path, O_PATH);
	scoped_buffer text = { 0 };

	if (fd < 0 || !has_changed(fd, S_IFREG, &file->read) ||
	    file_read(AT_FDCWD, FD_PATH(fd), &text,
		      file->kind < SECRET_SOURCE_HIDDEN ? TEXT_BYTES_MAX : SETTINGS_BYTES_MAX) < 0)
		return;
	if (file->kind == SECRET_SOURCE_LOGS)
		make_text(&text);
	add_values(pass, path, file->kind, &text);
}

static int read_in_directory(void *context, const struct tree_entry *entry,
			     struct error *err UNUSED)
{
	const struct source_pass *pass = context;
	const struct source_file *directory = pass->directory->value;
	scoped_free char *path = path_join(pass->directory->key, entry->path);

	put_file(&pass->reader->in_directories, path, directory->kind);
	read_file(pass, path, table_get(&pass->reader->in_directories, path));
	return known_values_are_full(pass->values) ? -1 : 1;
}

static void read_directories(struct source_pass *pass, enum secret_source_kind kind)
{
	struct error ignored;

	table_foreach(entry, &pass->reader->files) {
		scoped_fd int dir = -1;

		if (((struct source_file *)entry->value)->kind != kind)
			continue;
		pass->directory = entry;
		dir = open_listed(pass, entry->key, O_PATH | O_DIRECTORY);
		if (dir >= 0)
			tree_walk_as_is(dir, "", read_in_directory, pass, &ignored);
	}
}

/* A new .env is read at once, as if it were tracked, until a sync says what it is. */
static void add_new_dotenvs(struct secret_sources_reader *self, int workspace)
{
	scoped_strlist names = { 0 };

	if (has_changed(workspace, S_IFDIR, &self->top))
		file_list(workspace, "", &names);
	for (size_t i = 0; i < names.count; i++)
		if (known_values_is_dotenv(names.items[i]) &&
		    !table_has(&self->files, names.items[i]))
			put_file(&self->files, names.items[i], SECRET_SOURCE_TRACKED);
}

/* Adds the sources that every session has, including a pack, which has no list. */
static int add_default_sources(struct secret_sources_reader *self, struct known_values *values,
			       struct error *err)
{
	scoped_table hidden = { 0 };
	int result = hidden_read(&hidden, self->session, err);

	if (!self->session->parent && !self->skips_environment)
		known_values_add_environment(values, environ);
	put_file(&self->files, ".git/config", SECRET_SOURCE_SETTINGS);
	put_file(&self->files, MODULES, SECRET_SOURCE_TRACKED);
	table_foreach(entry, &hidden)
		if (*entry->key != '/')
			put_file(&self->files, entry->key, SECRET_SOURCE_HIDDEN);
	return result;
}

static int read_directory_sources(struct secret_sources_reader *self, struct known_values *values,
				  struct redactor *redactor, bool in_directories, struct error *err)
{
	scoped_fd int workspace =
		self->session->lacks_workspace
			? -1
			: open(self->session->workspace, O_PATH | O_DIRECTORY | O_CLOEXEC);
	struct source_pass pass = { self, values, redactor, .workspace = workspace };

	if ((!self->files.count && add_default_sources(self, values, err) < 0) ||
	    read_list(self, err) < 0)
		return -1;
	add_new_dotenvs(self, workspace);
	for (enum secret_source_kind kind = 0; kind < SECRET_SOURCE_KINDS; kind++) {
		table_foreach(entry, &self->files)
			if (((struct source_file *)entry->value)->kind == kind)
				read_file(&pass, entry->key, entry->value);
	}
	if (in_directories) {
		read_directories(&pass, SECRET_SOURCE_HIDDEN);
		read_directories(&pass, SECRET_SOURCE_LOGS);
	}
	return 0;
}

static int read_all_sources(struct secret_sources_reader *self, struct known_values *values,
			    struct redactor *redactor, bool in_directories, struct error *err)
{
	int result = read_directory_sources(self, values, redactor, in_directories, err);

	for (size_t i = 0; result == 0 && i < self->part_count; i++)
		result = read_directory_sources(&self->parts[i], values, redactor, in_directories,
						err);
	return result;
}

/* The number of values is limited, so every part's files come before any directory's contents. */
int secret_sources_read(struct secret_sources_reader *self, struct known_values *values,
			struct redactor *redactor, bool in_directories, struct error *err)
{
	for (size_t i = self->part_count; i < self->session->part_count; i++)
		array_push(self->parts, self->part_count)->session = self->session->parts[i];
	if (in_directories && self->part_count &&
	    read_all_sources(self, values, redactor, false, err) < 0)
		return -1;
	return read_all_sources(self, values, redactor, in_directories, err);
}

static int new_redactor(struct redactor **out, const struct session *session,
			bool skips_environment, struct error *err)
{
	scoped(secret_sources_reader_free) struct secret_sources_reader reader = {
		.session = session_whole(session), .skips_environment = skips_environment
	};
	scoped(known_values_free) struct known_values values = { 0 };

	if (redactor_open(out, NULL, err) < 0 ||
	    secret_sources_read(&reader, &values, *out, true, err) < 0 ||
	    fingerprint_log_load(reader.session, &values, true, err) < 0)
		return -1;
	redactor_adopt(*out, &values);
	return 0;
}

int secret_sources_new_redactor(struct redactor **out, const struct session *session,
				struct error *err)
{
	return new_redactor(out, session, false, err);
}

int secret_sources_new_lasting_redactor(struct redactor **out, const struct session *session,
					struct error *err)
{
	return new_redactor(out, session, true, err);
}
