#include "core/setup/persistent_files.h"

#include <sys/file.h>

#include "core/sandbox/home_files.h"
#include "core/secrets/redact_transcript.h"
#include "core/setup/assistant_excerpts.h"
#include "core/setup/persistent_directory.h"
#include "core/util/file.h"
#include "core/util/hash.h"
#include "core/util/json.h"
#include "core/util/path.h"
#include "core/util/table.h"
#include "core/workspace/file_state.h"

/* Appends the lines of `text`. Each line of `without` removes one equal line. */
static void subtract_lines(struct buffer *out, const struct buffer *text,
			   const struct buffer *without)
{
	const struct buffer *const passes[] = { without, text };
	scoped_owning_table counts = { 0 };

	for (size_t pass = 0; pass < ARRAY_SIZE(passes); pass++)
		for (size_t at = 0, length; at < passes[pass]->length; at += length + 1) {
			const char *line = passes[pass]->data + at,
				   *end = memchr(line, '\n', passes[pass]->length - at);
			struct digest key;
			size_t *count;

			length = end ? (size_t)(end - line) : passes[pass]->length - at;
			key = hash_bytes(line, length);
			count = table_get(&counts, key.hex);
			if (pass == 0 && !count)
				table_put(&counts, key.hex, count = xcalloc(1, sizeof(*count)));
			if (pass == 0) {
				++*count;
			} else if (count && *count) {
				--*count;
			} else {
				buffer_add(out, line, length);
				buffer_add_byte(out, '\n');
			}
		}
}

static void merge_lines(struct buffer *out, const struct buffer *base, const struct buffer *ours,
			const struct buffer *stored)
{
	scoped_buffer removed = { 0 };

	subtract_lines(&removed, base, ours);
	subtract_lines(out, stored, &removed);
	subtract_lines(out, ours, base);
}

static void merge_objects(json_t *base, json_t *ours, json_t *stored)
{
	const char *key;
	json_t *value;

	json_object_foreach(base, key, value)
		if (!json_object_get(ours, key))
			json_object_del(stored, key);
	json_object_foreach(ours, key, value) {
		json_t *before = json_object_get(base, key), *theirs = json_object_get(stored, key);

		if (json_equal(before, value))
			continue;
		if (json_is_object(value) && json_is_object(theirs))
			merge_objects(before, value, theirs);
		else
			json_object_set(stored, key, value);
	}
}

static json_t *parse(const struct buffer *text)
{
	return json_loadb(buffer_text(text), text->length, JSON_ALLOW_NUL, NULL);
}

static bool merge_json(struct buffer *out, const struct buffer *base, const struct buffer *ours,
		       const struct buffer *stored)
{
	scoped_json *before = parse(base), *mine = parse(ours), *all = parse(stored);

	if (!json_is_object(mine) || !json_is_object(all))
		return false;
	merge_objects(before, mine, all);
	json_add_line(out, all);
	return true;
}

void persistent_merge(struct buffer *out, const char *name, const struct buffer *base,
		      const struct buffer *ours, const struct buffer *stored)
{
	bool has_others = !buffer_equal(base, stored);

	if (has_others && text_ends(name, ".jsonl"))
		merge_lines(out, base, ours, stored);
	else if (!has_others || !merge_json(out, base, ours, stored))
		buffer_add(out, buffer_text(ours), ours->length);
}

struct persistent_file {
	struct persistent_path paths;
	bool is_shared, is_masked;
	struct file_state inside, stored; /* The two files' states after the last copy. */
	struct buffer base;		  /* The content of the jail's file at that time. */
	const struct login_source *login; /* NULL unless it is a login file. */
	bool is_unfinished;		  /* The jail is still writing its file. */
	bool needs_copy_in;		  /* The stored file has changes that the jail lacks. */
};

struct persistent_files {
	const struct session *session;
	int root;
	struct run_secrets *secrets;
	struct strlist *notices;
	struct persistent_file *files;
	size_t count;
	struct persistent_directory *directories; /* Only those that are redacted. */
	size_t directory_count;
	bool has_reported_failure;
};

/* An empty stored file means that the file was deleted, for example by logging out. */
static int read_stored(const struct persistent_file *file, struct buffer *content,
		       struct error *err)
{
	return file_read(AT_FDCWD, file->paths.stored, content, PERSISTENT_FILE_BYTES_MAX) < 0 &&
			       errno != ENOENT
		       ? error_errno(err, "read %s", file->paths.stored)
		       : 0;
}

/* Stores `content` in place of `before`, after replacing its tokens or redacting it. */
static int store_content(const struct persistent_files *self, struct persistent_file *file,
			 int store, const struct buffer *before, struct buffer *content,
			 struct login_file_outcome *outcome, struct error *err)
{
	const char *name = path_base(file->paths.stored);

	if (file->login && run_secrets_replace_tokens(self->secrets, file->paths.inside, before,
						      content, outcome, err) < 0)
		return -1;
	if (file->is_masked && !file->login)
		redact_transcript(self->secrets->redactor, content, "");
	if (content->length > PERSISTENT_FILE_BYTES_MAX)
		return error_set(err, "it is over %d MiB", PERSISTENT_FILE_BYTES_MAX >> 20);
	if (!buffer_equal(before, content) &&
	    file_replace(store, name, buffer_text(content), content->length, err) < 0)
		return -1;
	return file_state_stat(&file->stored, store, name, err);
}

/* A program that rewrites its login file in place leaves it empty, or cut short, for a moment. */
static bool is_unfinished(const struct persistent_file *file, const struct buffer *content)
{
	scoped_json *json = file->login ? parse(content) : NULL;

	return file->login ? !json && file->inside.kind != KIND_ABSENT
			   : text_ends(file->paths.inside, ".jsonl") && content->length &&
				     content->data[content->length - 1] != '\n';
}

static int copy_out(const struct persistent_files *self, struct persistent_file *file, int store,
		    enum copy_phase phase, struct error *err)
{
	scoped_buffer ours = { 0 }, stored = { 0 }, merged = { 0 };
	struct login_file_outcome outcome = { 0 };

	if (home_read(self->root, file->paths.inside, &ours, PERSISTENT_FILE_BYTES_MAX) < 0 &&
	    errno != ENOENT)
		return error_errno(err, "read it");
	file->is_unfinished = is_unfinished(file, &ours);
	if (file->is_unfinished && (phase == PHASE_RUNNING || phase == PHASE_LOGINS_ONLY))
		return 0;
	if (file->is_unfinished && file->login && !ours.length)
		return error_set(err, "it was left empty");
	excerpt_remove(&ours);
	if (read_stored(file, &stored, err) < 0)
		return -1;
	persistent_merge(&merged, file->paths.inside, &file->base, &ours, &stored);
	if (store_content(self, file, store, &stored, &merged, &outcome, err) < 0)
		return -1;
	file->needs_copy_in |= !buffer_equal(&merged, &ours) &&
			       (file->is_shared || outcome.changes_vault) && !outcome.has_unnamed;
	buffer_truncate(&file->base, 0);
	buffer_add(&file->base, buffer_text(&ours), ours.length);
	return 0;
}

/* The file is stored again first, because an earlier release stored real tokens. */
static int copy_in(const struct persistent_files *self, struct persistent_file *file, int store,
		   enum copy_phase phase, struct error *err)
{
	int root = self->root;
	struct login_file_outcome outcome = { 0 };
	scoped_buffer stored = { 0 }, old = { 0 }, content = { 0 };
	scoped_fd int parent = -1;
	int result = read_stored(file, &stored, err);

	file->needs_copy_in = false;
	buffer_truncate(&file->base, 0);
	buffer_add(&file->base, buffer_text(&stored), stored.length);
	if (result < 0 || store_content(self, file, store, &stored, &file->base, &outcome, err) < 0)
		return -1;
	if (outcome.is_void)
		buffer_truncate(&file->base, 0);
	buffer_add(&content, buffer_text(&file->base), file->base.length);
	if (phase == PHASE_RUNNING &&
	    home_read(root, file->paths.inside, &old, PERSISTENT_FILE_BYTES_MAX) == 0)
		excerpt_transfer(&content, &old);
	if (file->base.length && home_write(root, file->paths.inside, &content, 0600, err) < 0)
		return -1;
	if (!file->base.length && (parent = file_open_parent(root, file->paths.inside + 1)) >= 0)
		unlinkat(parent, path_base(file->paths.inside), 0);
	return file_state_stat(&file->inside, root, file->paths.inside + 1, err);
}

static int sync_file(const struct persistent_files *self, struct persistent_file *file,
		     enum copy_phase phase, struct error *err)
{
	scoped_free char *directory = path_parent(file->paths.stored);
	scoped_fd int store = open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	int root = self->root;
	struct file_state inside, stored;

	if (TEMP_FAILURE_RETRY(flock(store, LOCK_EX)) < 0)
		return error_errno(err, "lock %s", directory);
	if (file_state_stat(&inside, root, file->paths.inside + 1, err) < 0 ||
	    file_state_stat(&stored, store, path_base(file->paths.stored), err) < 0)
		return -1;
	file->needs_copy_in |= stored.kind != KIND_ABSENT &&
			       (phase == PHASE_START || file->is_shared) &&
			       !file_state_untouched(&stored, &file->stored);
	file->stored = stored;
	if ((!file_state_untouched(&inside, &file->inside) ||
	     (file->is_unfinished && phase == PHASE_END)) &&
	    (phase != PHASE_START || stored.kind == KIND_ABSENT)) {
		file->inside = inside;
		if (!home_is_granted(root, file->paths.inside) &&
		    copy_out(self, file, store, phase, err) < 0)
			return -1;
	}
	if (phase == PHASE_LOGINS_ONLY)
		return 0;
	/*
	 * The session's home directory stays on disk after the run, so it must hold no real token.
	 */
	file->needs_copy_in |= (file->login || file->is_masked) && phase != PHASE_RUNNING &&
			       file->stored.kind != KIND_ABSENT;
	return file->needs_copy_in && !file->is_unfinished ? copy_in(self, file, store, phase, err)
							   : 0;
}

static bool is_unsaved_login(const struct persistent_files *self,
			     const struct persistent_file *file)
{
	struct file_state now;
	struct error ignored;

	return file->login &&
	       file_state_stat(&now, self->root, file->paths.inside + 1, &ignored) == 0 &&
	       now.kind != KIND_ABSENT && !file_state_untouched(&now, &file->inside);
}

void persistent_files_sync(struct persistent_files *self, enum copy_phase phase)
{
	array_foreach(struct persistent_file, file, self->files, self->count) {
		struct error err;

		if (phase == PHASE_LOGINS_ONLY && !is_unsaved_login(self, file))
			continue;
		if (sync_file(self, file, phase, &err) == 0 || self->has_reported_failure)
			continue;
		strlist_adopt(self->notices,
			      xasprintf("%s is not kept: %s", file->paths.inside, err.message));
		self->has_reported_failure = true;
	}
}

bool persistent_files_list_logins(const struct persistent_files *self, struct strlist *paths)
{
	for (size_t i = 0; i < self->count; i++)
		if (self->files[i].login)
			strlist_add(paths, self->files[i].paths.inside);
	return self->count;
}

int persistent_files_open(struct persistent_files **out, const struct session *session, int root,
			  struct run_secrets *secrets, struct strlist *notices, struct error *err)
{
	struct persistent_files *self = *out = xcalloc(1, sizeof(*self));

	*self = (struct persistent_files){ session, root, secrets, .notices = notices };
	policy_foreach(entry, secrets->policy, KEY_KEEP) {
		struct persistent_path paths = { 0 };
		int result = persistent_path_locate(&paths, secrets->policy, entry,
						    session->workspace, err);
		scoped_free char *own =
			paths.stored ? persistent_path_own(session, paths.stored) : NULL;

		if (own) {
			free(paths.stored);
			paths.stored = xstrdup(own);
		}
		if (result == 0 && paths.is_file)
			*array_push(self->files, self->count) = (struct persistent_file){
				paths, .is_shared = entry->is_shared, .is_masked = entry->is_masked,
				.login = run_secrets_find_login(secrets, paths.inside)
			};
		else if (result == 0 && paths.inside && entry->is_masked)
			array_push(self->directories, self->directory_count)->paths = paths;
		else
			persistent_path_free(&paths);
		if (result < 0)
			return -1;
	}
	persistent_files_sync(self, PHASE_START);
	persistent_paths_remove_backups(session, &secrets->keys.logins);
	for (size_t i = 0; i < self->directory_count; i++)
		if (persistent_directory_open(&self->directories[i], secrets, notices, err) < 0)
			return -1;
	return 0;
}

/* A fork may have copied conversations that were not masked yet, and may never be started. */
static void redact_forks(const struct persistent_files *self, const struct persistent_path *paths)
{
	scoped_session_list all = { 0 };
	struct error ignored;

	session_list(&all, &ignored);
	for (size_t i = 0; i < all.count; i++) {
		scoped_free char *stored = xasprintf("%s/" SESSION_KEPT "/%s", all.items[i]->path,
						     path_base(paths->stored));
		scoped_free char *record = xasprintf("%s" PERSISTENT_MASKED_SUFFIX, stored);
		struct persistent_directory copy = { .paths = { paths->inside, .stored = stored } };

		if (text_equal(all.items[i]->workspace, self->session->workspace) &&
		    access(stored, F_OK) == 0 && access(record, F_OK) < 0) {
			persistent_directory_open(&copy, self->secrets, self->notices, &ignored);
			close_fd(&copy.lock);
		}
	}
}

void persistent_files_close(struct persistent_files *self)
{
	persistent_files_sync(self, PHASE_END);
	persistent_paths_remove_backups(self->session, &self->secrets->keys.logins);
	for (size_t i = 0; i < self->directory_count; i++) {
		persistent_directory_close(&self->directories[i], self->secrets, self->notices);
		redact_forks(self, &self->directories[i].paths);
	}
}
