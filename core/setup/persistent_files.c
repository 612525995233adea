#include "core/setup/persistent_files.h"

#include <sys/file.h>

#include "core/sandbox/home_files.h"
#include "core/secrets/redact_transcript.h"
#include "core/setup/persistent_directory.h"
#include "core/setup/persistent_merge.h"
#include "core/util/file.h"
#include "core/util/path.h"
#include "core/workspace/file_state.h"

struct persistent_file {
	struct persistent_path place;
	bool is_shared, is_masked;
	struct file_state inside, stored; /* As they were when they last agreed. */
	struct buffer base;		  /* The jail's content then. */
	const struct login_source *login; /* Or NULL. */
	bool is_unfinished;		  /* The jail's file is being written. */
	bool has_news; /* The stored file has something that the jail is to get. */
};

enum moment {
	MOMENT_START,
	MOMENT_RUNNING,
	MOMENT_GLANCE, /* The jail is busy with its files, so none is copied in. */
	MOMENT_END,
};

struct persistent_files {
	const struct session *session;
	int root;
	struct run_secrets *secrets;
	struct strlist *notices;
	struct persistent_file *files;
	size_t count;
	struct persistent_directory *directories; /* Those that are masked. */
	size_t directory_count;
	bool complained;
};

/* An empty stored file stands for one that was deleted, as by logging out. */
static int read_stored(const struct persistent_file *file, struct buffer *content,
		       struct error *err)
{
	return file_read(AT_FDCWD, file->place.stored, content, PERSISTENT_FILE_BYTES_MAX) < 0 &&
			       errno != ENOENT
		       ? error_errno(err, "read %s", file->place.stored)
		       : 0;
}

/* Stores `content` in place of `before`, with placeholders if it is a login's. */
static int store_content(const struct persistent_files *kept, struct persistent_file *file,
			 int store, const struct buffer *before, struct buffer *content,
			 struct token_replacement *outcome, struct error *err)
{
	const char *name = path_base(file->place.stored);

	if (file->login && run_secrets_replace_tokens(kept->secrets, file->place.inside, before,
						      content, outcome, err) < 0)
		return -1;
	if (file->is_masked && !file->login)
		redact_transcript(kept->secrets->redactor, content, "");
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
	scoped_json *json = file->login ? json_loadb(buffer_text(content), content->length,
						     JSON_ALLOW_NUL, NULL)
					: NULL;

	return file->login ? !json && file->inside.kind != KIND_ABSENT
			   : text_ends(file->place.inside, ".jsonl") && content->length &&
				     content->data[content->length - 1] != '\n';
}

static int copy_out(const struct persistent_files *kept, struct persistent_file *file, int store,
		    enum moment moment, struct error *err)
{
	scoped_buffer ours = { 0 }, stored = { 0 }, merged = { 0 };
	struct token_replacement outcome = { 0 };

	if (home_read(kept->root, file->place.inside, &ours, PERSISTENT_FILE_BYTES_MAX) < 0 &&
	    errno != ENOENT)
		return error_errno(err, "read it");
	file->is_unfinished = is_unfinished(file, &ours);
	if (file->is_unfinished && (moment == MOMENT_RUNNING || moment == MOMENT_GLANCE))
		return 0;
	if (file->is_unfinished && file->login && !ours.length)
		return error_set(err, "it was left empty");
	if (read_stored(file, &stored, err) < 0)
		return -1;
	persistent_merge(&merged, file->place.inside, &file->base, &ours, &stored);
	if (store_content(kept, file, store, &stored, &merged, &outcome, err) < 0)
		return -1;
	file->has_news |= !buffer_equal(&merged, &ours) &&
			  (file->is_shared || outcome.changes_vault) && !outcome.has_unnamed;
	buffer_truncate(&file->base, 0);
	buffer_add(&file->base, buffer_text(&ours), ours.length);
	return 0;
}

/* A file that an earlier release has stored gets its placeholders here. */
static int copy_in(const struct persistent_files *kept, struct persistent_file *file, int store,
		   struct error *err)
{
	int root = kept->root;
	struct token_replacement outcome = { 0 };
	scoped_buffer stored = { 0 };
	scoped_fd int parent = -1;
	int result = read_stored(file, &stored, err);

	file->has_news = false;
	buffer_truncate(&file->base, 0);
	buffer_add(&file->base, buffer_text(&stored), stored.length);
	if (result < 0 || store_content(kept, file, store, &stored, &file->base, &outcome, err) < 0)
		return -1;
	if (outcome.is_void)
		buffer_truncate(&file->base, 0);
	if (file->base.length && home_write(root, file->place.inside, &file->base, 0600, err) < 0)
		return -1;
	if (!file->base.length && (parent = file_open_parent(root, file->place.inside + 1)) >= 0)
		unlinkat(parent, path_base(file->place.inside), 0);
	return file_state_stat(&file->inside, root, file->place.inside + 1, err);
}

static int sync_file(const struct persistent_files *kept, struct persistent_file *file,
		     enum moment moment, struct error *err)
{
	scoped_free char *directory = path_parent(file->place.stored);
	scoped_fd int store = open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	int root = kept->root;
	struct file_state inside, stored;

	if (TEMP_FAILURE_RETRY(flock(store, LOCK_EX)) < 0)
		return error_errno(err, "lock %s", directory);
	if (file_state_stat(&inside, root, file->place.inside + 1, err) < 0 ||
	    file_state_stat(&stored, store, path_base(file->place.stored), err) < 0)
		return -1;
	file->has_news |= stored.kind != KIND_ABSENT &&
			  (moment == MOMENT_START || file->is_shared) &&
			  !file_state_untouched(&stored, &file->stored);
	file->stored = stored;
	if ((!file_state_untouched(&inside, &file->inside) ||
	     (file->is_unfinished && moment == MOMENT_END)) &&
	    (moment != MOMENT_START || stored.kind == KIND_ABSENT)) {
		file->inside = inside;
		if (!home_is_granted(root, file->place.inside) &&
		    copy_out(kept, file, store, moment, err) < 0)
			return -1;
	}
	if (moment == MOMENT_GLANCE)
		return 0;
	/* The session's own home directory outlasts it, and is to hold no real token either. */
	file->has_news |= (file->login || file->is_masked) && moment != MOMENT_RUNNING &&
			  file->stored.kind != KIND_ABSENT;
	return file->has_news && !file->is_unfinished ? copy_in(kept, file, store, err) : 0;
}

static bool is_unsaved_login(const struct persistent_files *kept,
			     const struct persistent_file *file)
{
	struct file_state now;
	struct error ignored;

	return file->login &&
	       file_state_stat(&now, kept->root, file->place.inside + 1, &ignored) == 0 &&
	       now.kind != KIND_ABSENT && !file_state_untouched(&now, &file->inside);
}

static void sync_all(struct persistent_files *kept, enum moment moment)
{
	for (struct persistent_file *file = kept->files; file < kept->files + kept->count; file++) {
		struct error err;

		if (moment == MOMENT_GLANCE && !is_unsaved_login(kept, file))
			continue;
		if (sync_file(kept, file, moment, &err) == 0 || kept->complained)
			continue;
		strlist_adopt(kept->notices,
			      xasprintf("%s is not kept: %s", file->place.inside, err.message));
		kept->complained = true;
	}
}

void persistent_files_sync(struct persistent_files *kept)
{
	sync_all(kept, MOMENT_RUNNING);
}

void persistent_files_save_logins(struct persistent_files *kept)
{
	sync_all(kept, MOMENT_GLANCE);
}

bool persistent_files_list_logins(const struct persistent_files *kept, struct strlist *paths)
{
	for (size_t i = 0; i < kept->count; i++)
		if (kept->files[i].login)
			strlist_add(paths, kept->files[i].place.inside);
	return kept->count;
}

int persistent_files_open(struct persistent_files **out, const struct session *session, int root,
			  struct run_secrets *secrets, struct strlist *notices, struct error *err)
{
	struct persistent_files *kept = *out = xcalloc(1, sizeof(*kept));

	*kept = (struct persistent_files){ session, root, secrets, .notices = notices };
	policy_foreach(entry, secrets->policy, KEY_KEEP) {
		struct persistent_path place = { 0 };
		int result = persistent_path_locate(&place, secrets->policy, entry,
						    session->workspace, err);

		if (result == 0 && place.is_file)
			*array_push(kept->files, kept->count) = (struct persistent_file){
				place, .is_shared = entry->is_shared, .is_masked = entry->is_masked,
				.login = run_secrets_find_login(secrets, place.inside)
			};
		else if (result == 0 && place.inside && entry->is_masked)
			array_push(kept->directories, kept->directory_count)->place = place;
		else
			persistent_path_free(&place);
		if (result < 0)
			return -1;
	}
	sync_all(kept, MOMENT_START);
	persistent_paths_remove_backups(session, &secrets->keys.logins);
	for (size_t i = 0; i < kept->directory_count; i++)
		if (persistent_directory_open(&kept->directories[i], secrets, notices, err) < 0)
			return -1;
	return 0;
}

void persistent_files_close(struct persistent_files *kept)
{
	sync_all(kept, MOMENT_END);
	persistent_paths_remove_backups(kept->session, &kept->secrets->keys.logins);
	for (size_t i = 0; i < kept->directory_count; i++)
		persistent_directory_close(&kept->directories[i], kept->secrets, kept->notices);
}
