#include "core/workspace/sync_state.h"

#include "core/store/blob.h"
#include "core/util/file.h"

#define EVENT_CONFLICTS_MAX 32

SCHEMA_DEFINE(sync_status, SYNC_STATUS_FIELDS)

int sync_state_load(struct sync_state *self, const struct session *session, struct error *err)
{
	scoped_json *record = json_read(session->dir, FOLLOWED_RECORD, err);
	const json_t *repos = json_object_get(record, "repositories");

	for (size_t i = 0; i < json_array_size(repos); i++) {
		const json_t *item = json_array_get(repos, i);
		struct followed_repo *repo = array_push(self->repos, self->count);

		repo->path = field_bytes_or_empty(item, "path");
		repo->git_dir = field_bytes_or_empty(item, "git_dir");
		repo->git_common_dir = field_bytes_or_empty(item, "git_common_dir");
		repo->first_head = field_bytes_or_empty(item, "first_head");
		repo_state_from_json(&repo->state, item);
		field_list(item, "own_refs", &repo->own_refs);
		field_list(item, "superseded", &repo->superseded);
		field_list(item, "rebases", &repo->rebases);
	}
	return record ? 0 : error_wrap(err, "session %s", session->id);
}

static void add_text(struct buffer *out, const struct sync_state *self)
{
	scoped_json *record = json_pack("{s[]}", "repositories");

	for (size_t i = 0; i < self->count; i++) {
		const struct followed_repo *repo = &self->repos[i];
		json_t *item = json_object();

		field_set_text(item, "path", repo->path);
		field_set_text(item, "git_dir", repo->git_dir);
		field_set_text(item, "git_common_dir", repo->git_common_dir);
		field_set_text(item, "first_head", repo->first_head);
		repo_state_to_json(&repo->state, item);
		field_set_list(item, "own_refs", &repo->own_refs);
		field_set_list(item, "superseded", &repo->superseded);
		field_set_list(item, "rebases", &repo->rebases);
		json_array_append_new(json_object_get(record, "repositories"), item);
	}
	json_add_line(out, record);
}

int sync_state_save(const struct sync_state *self, const struct session *session, struct error *err)
{
	scoped_buffer text = { 0 };

	add_text(&text, self);
	return file_replace(session->dir, FOLLOWED_RECORD, text.data, text.length, err);
}

int sync_state_store(const struct sync_state *self, const struct session *session,
		     struct digest *digest, struct error *err)
{
	scoped_buffer text = { 0 };

	add_text(&text, self);
	return blob_store(session->dir, text.data, text.length, digest, err);
}

struct followed_repo *sync_state_find(const struct sync_state *self, const char *path)
{
	for (size_t i = 0; i < self->count; i++)
		if (text_equal(self->repos[i].path, path))
			return &self->repos[i];
	return NULL;
}

void sync_state_update(struct sync_state *self, const struct host_scan_repo *host)
{
	struct followed_repo *repo = sync_state_find(self, host->path);
	scoped_json *copy = json_object();

	if (!repo) {
		repo = array_push(self->repos, self->count);
		*repo = (struct followed_repo){ xstrdup(host->path), xstrdup(host->git_dir),
						xstrdup(host->git_common_dir),
						.first_head = xstrdup(host->state.head) };
	}
	repo_state_to_json(&host->state, copy);
	repo_state_free(&repo->state);
	repo_state_from_json(&repo->state, copy);
}

void sync_state_remove(struct sync_state *self, size_t index)
{
	struct followed_repo *repo = &self->repos[index];

	free(repo->path);
	free(repo->git_dir);
	free(repo->git_common_dir);
	free(repo->first_head);
	repo_state_free(&repo->state);
	strlist_free(&repo->own_refs);
	strlist_free(&repo->superseded);
	strlist_free(&repo->rebases);
	memmove(repo, repo + 1, (--self->count - index) * sizeof(*repo));
}

void sync_state_free(struct sync_state *self)
{
	while (self->count)
		sync_state_remove(self, self->count - 1);
	free(self->repos);
	*self = (struct sync_state){ 0 };
}

int sync_state_rewind(const struct jail_fs *jail_fs, const struct digest *digest, struct error *err)
{
	const struct sync_status status = { "a rewind has undone a sync", .is_rewound = true };
	scoped_fd int fd = blob_open(jail_fs->session->dir, digest, err);
	scoped_buffer text = { 0 };

	if (fd < 0)
		return -1;
	if (file_read_all(fd, &text, JSON_FILE_MAX) < 0)
		return error_errno(err, "read the saved " FOLLOWED_RECORD);
	return file_replace(jail_fs->session->dir, FOLLOWED_RECORD, text.data, text.length, err) < 0
		       ? -1
		       : sync_status_record(&status, jail_fs, (struct sync_event){ 0 }, err);
}

int sync_state_restore_rebased(const struct session *session, const char *commit,
			       struct strlist *tips, struct error *err)
{
	scoped_sync_lock lock = { 0 };
	scoped_sync_state state = { 0 };
	scoped_strlist before = { 0 };
	struct followed_repo *repo;

	if (sync_lock_take_one(&lock, session, err) < 0 ||
	    sync_state_load(&state, session, err) < 0)
		return -1;
	if (!(repo = sync_state_find(&state, "")))
		return 0;
	before = repo->superseded;
	repo->superseded = (struct strlist){ 0 };
	for (size_t i = 0; i < before.count; i++) {
		scoped_free char *rebase = xasprintf("%s %s", before.items[i], commit);

		strlist_add_once(strlist_has(&repo->rebases, rebase) ? tips : &repo->superseded,
				 before.items[i]);
	}
	return tips->count ? sync_state_save(&state, session, err) : 0;
}

void sync_status_load(struct sync_status *status, const struct session *session)
{
	struct error unused;
	scoped_json *record = json_read(session->dir, SYNC_STATUS_RECORD, &unused);

	schema_from_json(sync_status_schema(), status, record);
}

void sync_status_add(struct sync_status *all, const struct sync_status *one,
		     const struct session *directory)
{
	if (one->reason && !text_equal(all->reason, one->reason)) {
		scoped_free char *both =
			all->reason ? xasprintf("%s, and %s", all->reason, one->reason) : NULL;

		schema_set_text(&all->reason, both ?: one->reason);
	}
	all->is_rewound |= one->is_rewound;
	for (size_t i = 0; i < one->conflicts.count; i++)
		strlist_adopt(&all->conflicts, part_path(directory, one->conflicts.items[i]));
}

void sync_status_load_all(struct sync_status *all, const struct session *session)
{
	session_foreach_directory(each, session) {
		scoped_sync_status one = { 0 };

		sync_status_load(&one, each);
		sync_status_add(all, &one, each);
	}
}

int sync_status_record(const struct sync_status *status, const struct jail_fs *jail_fs,
		       struct sync_event done, struct error *err)
{
	const struct session *session = jail_fs->session;
	scoped_json *old = json_read(session->dir, SYNC_STATUS_RECORD, err);
	const struct sync_status shown = { status->reason,
					   status->is_rewound,
					   { status->conflicts.items,
					     MIN(status->conflicts.count, EVENT_CONFLICTS_MAX) } };
	scoped_json *new = schema_to_json(sync_status_schema(), &shown, json_object());
	scoped_sync_status all = { 0 };
	bool is_same = old ? json_equal(old, new) : !json_object_size(new);

	if (!is_same && json_save(session->dir, SYNC_STATUS_RECORD, new, err) < 0)
		return -1;
	if (is_same && !done.files.is_set && !done.commit)
		return 0;
	/* Readers take the latest event for the state of the whole session. */
	sync_status_load_all(&all, session_whole(session));
	done.behind = all.reason;
	done.rewound = all.is_rewound;
	done.conflicts = all.conflicts;
	done.part = done.commit ? session->prefix : NULL;
	return jail_fs->recorder(session, EVENT_OF(EVENT_SYNC, .sync = done), err);
}

void sync_status_free(struct sync_status *status)
{
	schema_free(sync_status_schema(), status);
}
