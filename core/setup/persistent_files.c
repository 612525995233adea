#include "core/setup/persistent_files.h"

#include <sys/file.h>

#include "core/policy/glob.h"
#include "core/secrets/redact_transcript.h"
#include "core/setup/home.h"
#include "core/setup/persistent_directory.h"
#include "core/setup/persistent_merge.h"
#include "core/store/directories.h"
#include "core/supervisor/logins.h"
#include "core/supervisor/network.h"
#include "core/util/file.h"
#include "core/util/loop.h"
#include "core/util/path.h"

#define FILE_BYTES_MAX (16 << 20)
#define SYNC_MS 1000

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
	struct supervisor *supervisor;
	struct persistent_file *files;
	size_t count;
	struct persistent_directory *directories; /* Those that are masked. */
	size_t directory_count;
	struct event *timer;
	bool complained;
};

static bool is_file(const struct persistent_path *place, const char *text)
{
	struct stat status;

	if (stat(place->stored, &status) == 0 ||
	    (!text_ends(text, "/") && stat(place->inside, &status) == 0))
		return !S_ISDIR(status.st_mode);
	return !text_ends(text, "/") && strchr(path_base(place->inside) + 1, '.');
}

static bool is_overruled(const struct policy *policy, const struct key_entry *entry,
			 const char *path)
{
	while ((entry = policy_next(policy, KEY_KEEP, entry))) {
		scoped_free char *other = policy_place(policy, entry->text);

		if (text_equal(other, path))
			return true;
	}
	return false;
}

int persistent_files_locate(struct persistent_path *place, const struct policy *policy,
			    const struct key_entry *entry, const char *workspace, struct error *err)
{
	scoped_free char *path = policy_place(policy, entry->text);
	scoped_free char *top =
		entry->is_shared ? directory_state(err) : directory_workspace_state(workspace, err);
	scoped_free char *directory = top ? path_join(top, "kept") : NULL;
	const char *name = path_beneath(path, policy->home);

	if (!directory)
		return -1;
	if (path_beneath(path, workspace) || is_overruled(policy, entry, path))
		return 0;
	place->inside = xstrdup(path);
	/* Side by side, so that no link that the jail left in one can lead to another. */
	place->stored = xasprintf("%s/%.16s-%.64s", directory, hash_bytes(name, strlen(name)).hex,
				  path_base(path));
	place->is_file = is_file(place, entry->text);
	if ((mkdir(directory, 0700) < 0 && errno != EEXIST) ||
	    (!place->is_file && mkdir(place->stored, 0700) < 0 && errno != EEXIST))
		return error_errno(err, "make %s", place->stored);
	return 0;
}

void persistent_path_free(struct persistent_path *place)
{
	free(place->inside);
	free(place->stored);
}

/* An empty stored file stands for one that was deleted, as by logging out. */
static int read_stored(const struct persistent_file *file, struct buffer *content,
		       struct error *err)
{
	return file_read(AT_FDCWD, file->place.stored, content, FILE_BYTES_MAX) < 0 &&
			       errno != ENOENT
		       ? error_errno(err, "read %s", file->place.stored)
		       : 0;
}

/* Stores `content` in place of `before`, with placeholders if it is a login's. */
static int store_content(const struct persistent_files *kept, struct persistent_file *file,
			 int store, const struct buffer *before, struct buffer *content,
			 struct login_file_outcome *outcome, struct error *err)
{
	const char *name = path_base(file->place.stored);

	if (file->login && logins_redact(kept->supervisor->network->logins, file->login, before,
					 content, outcome, err) < 0)
		return -1;
	if (file->is_masked && !file->login)
		redact_transcript(kept->supervisor->redactor, content, "");
	if (content->length > FILE_BYTES_MAX)
		return error_set(err, "it is over %d MiB", FILE_BYTES_MAX >> 20);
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
	struct login_file_outcome outcome = { 0 };

	if (home_read(kept->supervisor->sandbox->root, file->place.inside, &ours, FILE_BYTES_MAX) <
		    0 &&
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
	int root = kept->supervisor->sandbox->root;
	struct login_file_outcome outcome = { 0 };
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
	int root = kept->supervisor->sandbox->root;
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
	       file_state_stat(&now, kept->supervisor->sandbox->root, file->place.inside + 1,
			       &ignored) == 0 &&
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
		recorder_notice(kept->supervisor->recorder, "%s is not kept: %s",
				file->place.inside, err.message);
		kept->complained = true;
	}
}

void persistent_files_sync(struct persistent_files *kept)
{
	sync_all(kept, MOMENT_RUNNING);
}

void persistent_files_learn_tokens(struct persistent_files *kept)
{
	if (kept && kept->timer)
		sync_all(kept, MOMENT_GLANCE);
}

static void on_timer(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
	persistent_files_sync(context);
}

/* An assistant's copies of its login files may have a secret that the files no longer have. */
static void remove_backups(const struct session *session, const struct login_sources *logins)
{
	for (size_t i = 0; i < logins->count; i++)
		for (size_t j = 0; j < logins->items[i].backups.count; j++) {
			scoped_free char *glob = path_join(
				SESSION_HOME, logins->items[i].backups.items[j] + strlen("~/"));
			scoped_fd int parent = file_open_parent(session->dir, glob);
			scoped_strlist names = { 0 };

			file_list(parent, "", &names);
			for (size_t k = 0; k < names.count; k++)
				if (glob_matches(path_base(glob), names.items[k]))
					unlinkat(parent, names.items[k], 0);
		}
}

int persistent_files_open(struct persistent_files **out, struct supervisor *supervisor,
			  struct error *err)
{
	struct persistent_files *kept = *out = xcalloc(1, sizeof(*kept));

	kept->supervisor = supervisor;
	policy_foreach(entry, &supervisor->policy, KEY_KEEP) {
		struct persistent_path place = { 0 };
		int result = persistent_files_locate(&place, &supervisor->policy, entry,
						     supervisor->session->workspace, err);

		if (result == 0 && place.is_file)
			*array_push(kept->files, kept->count) = (struct persistent_file){
				place, .is_shared = entry->is_shared, .is_masked = entry->is_masked,
				.login = logins_of_file(supervisor->network->logins, place.inside)
			};
		else if (result == 0 && place.inside && entry->is_masked)
			array_push(kept->directories, kept->directory_count)->place = place;
		else
			persistent_path_free(&place);
		if (result < 0)
			return -1;
	}
	sync_all(kept, MOMENT_START);
	remove_backups(supervisor->session, &supervisor->network->keys.logins);
	for (size_t i = 0; i < kept->directory_count; i++)
		if (persistent_directory_open(&kept->directories[i], supervisor, err) < 0)
			return -1;
	kept->timer = kept->count ? loop_every(supervisor->loop, SYNC_MS, on_timer, kept) : NULL;
	return 0;
}

void persistent_files_close(struct persistent_files *kept)
{
	loop_drop(&kept->timer);
	sync_all(kept, MOMENT_END);
	remove_backups(kept->supervisor->session, &kept->supervisor->network->keys.logins);
	for (size_t i = 0; i < kept->directory_count; i++)
		persistent_directory_close(&kept->directories[i], kept->supervisor);
}

static bool is_login_file(const struct login_sources *logins, const char *file)
{
	for (size_t i = 0; i < logins->count; i++)
		if (text_equal(logins->items[i].file, file))
			return true;
	return false;
}

static int withdraw(const struct persistent_path *place, int session, const char *path,
		    bool may_store, struct error *err)
{
	scoped_fd int parent = file_open_parent(session, path),
		      fd = file_open_regular(session, path);
	scoped_free char *directory = path_parent(place->stored);
	scoped_fd int store = open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	scoped_buffer content = { 0 };

	/* What is too large to be kept stays where it is. */
	if (fd < 0 || file_read_all(fd, &content, FILE_BYTES_MAX) < 0)
		return 0;
	if (!may_store && access(place->stored, F_OK) < 0)
		return 0;
	if (TEMP_FAILURE_RETRY(flock(store, LOCK_EX)) < 0)
		return error_errno(err, "lock %s", directory);
	if (access(place->stored, F_OK) < 0 &&
	    file_replace(store, path_base(place->stored), buffer_text(&content), content.length,
			 err) < 0)
		return -1;
	return unlinkat(parent, path_base(path), 0) < 0 ? error_errno(err, "remove %s", path) : 0;
}

int persistent_files_withdraw(const struct session *session, const struct policy *policy,
			      bool is_latest, struct error *err)
{
	scoped(gateway_keys_free) struct gateway_keys keys = policy_gateway_keys(policy);

	remove_backups(session, &keys.logins);
	policy_foreach(entry, policy, KEY_KEEP) {
		scoped_free char *inside = policy_place(policy, entry->text);
		scoped_free char *path =
			path_join(SESSION_HOME, path_beneath(inside, policy->home));
		scoped_persistent_path place = { 0 };
		struct stat status;

		if (!(entry->is_masked || is_login_file(&keys.logins, entry->text)) ||
		    file_stat_beneath(session->dir, path, &status) < 0 || !S_ISREG(status.st_mode))
			continue;
		if (persistent_files_locate(&place, policy, entry, session->workspace, err) < 0 ||
		    (place.is_file && withdraw(&place, session->dir, path, is_latest, err) < 0))
			return -1;
	}
	return 0;
}
