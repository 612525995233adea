#include "core/session/migrate.h"

#include <fcntl.h>
#include <sys/xattr.h>

#include "core/event/journal.h"
#include "core/git/state.h"
#include "core/policy/layers.h"
#include "core/review/marks.h"
#include "core/review/review.h"
#include "core/sandbox/planner.h"
#include "core/session/client.h"
#include "core/setup/layout.h"
#include "core/setup/persistent_paths.h"
#include "core/store/blob.h"
#include "core/util/file.h"
#include "core/util/path.h"
#include "core/workspace/hidden.h"
#include "core/workspace/mount.h"
#include "core/workspace/snapshot_cache.h"
#include "core/workspace/sync_state.h"
#include "core/workspace/tree.h"

/*
 * The upgrade is built as a draft: a second session directory inside the first, whose upper layer
 * has hard links to the jail's files. Its parts move into place only after it has been verified.
 */
#define DRAFT SETUP_UPGRADE_DIR
#define VERIFIED "verified"
#define LOGINS_MIGRATED "logins-withdrawn"
#define OLD_GIT_LAYER "git/upper" /* The layer of a git directory outside the workspace. */
#define OLD_IGNORE_LOG "ignores.jsonl"
#define OLD_RESOLUTIONS_LOG "resolutions.jsonl"

struct migration {
	const struct session *old;
	struct session draft;
	struct setup_record setup;
	struct host_scan host_scan;
	int upper;
};

struct tree_clone {
	int from, to;
	const char *skipped;
};

static int clone_entry(void *context, const struct tree_entry *entry, struct error *err)
{
	const struct tree_clone *tree_clone = context;
	const char *name = path_base(entry->path);
	scoped_free char *above = path_parent(entry->path);
	scoped_fd int from = tree_find(tree_clone->from, above),
		      to = tree_find(tree_clone->to, above);
	scoped_fd int made = -1;
	bool is_dir = S_ISDIR(entry->status.st_mode);
	int result;

	if (text_equal(entry->path, tree_clone->skipped))
		return 0;
	if (is_dir) {
		made = file_make_dirs(to, name, 0700);
		result = made < 0 || (tree_is_opaque(entry->dir, entry->name) &&
				      setxattr(FD_PATH(made), "user.overlay.opaque", "y", 1, 0) < 0)
				 ? -1
				 : chmod(FD_PATH(made), (entry->status.st_mode & 0777) | S_IRWXU);
	} else if (S_ISCHR(entry->status.st_mode)) {
		result = mknodat(to, name, S_IFCHR, 0);
	} else {
		/* Reflogs are copied and not hard-linked, because git appends to them in place. */
		result = S_ISREG(entry->status.st_mode) && strstr(entry->path, "logs/") &&
					 (tree_clone->skipped || git_path_is_inside(entry->path))
				 ? copy_entry(from, name, to, name)
				 : linkat(from, name, to, name, 0);
	}
	return result < 0 ? error_errno(err, "copy %s", entry->path) : 1;
}

static int clone_tree(const struct migration *self, const char *from, int dir, const char *to,
		      const char *skipped, struct error *err)
{
	scoped_fd int source = tree_find(self->old->dir, from);
	scoped_fd int target = source < 0 ? -1 : file_make_dirs(dir, to, 0755);

	if (target < 0)
		return source < 0 && file_is_missing(errno) ? 0 : error_errno(err, "copy %s", from);
	return tree_walk(source, "", clone_entry, &(struct tree_clone){ source, target, skipped },
			 err);
}

static int clone_layers(const struct migration *self, struct error *err)
{
	const struct host_scan_repo *top = self->host_scan.repos[0];
	const char *within = top->is_plain ? NULL : path_beneath(top->own, top->common);
	scoped_free char *own = within ? path_join(OLD_GIT_LAYER, within) : NULL;

	if (clone_tree(self, SESSION_UPPER, self->upper, "", NULL, err) < 0)
		return -1;
	if (!own || !top->is_relocated)
		return 0;
	if (clone_tree(self, OLD_GIT_LAYER, self->upper, top->git_common_dir,
		       *within ? within : "modules", err) < 0)
		return -1;
	return *within ? clone_tree(self, own, self->upper, top->git_dir, "modules", err) : 0;
}

static bool has_content_in(int dir, const char *path)
{
	struct file_state state;
	struct error unused;

	return file_state_stat(&state, dir, path, &unused) == 0 && file_state_has_content(&state);
}

/* Format 1 recorded a base before each write, also if the write then failed. */
static int upgrade_base(json_t *records, const struct overlay *overlay, const char *path,
			const struct base *base, struct error *err)
{
	const struct base lower = overlay_snapshot_base(overlay, path);
	scoped_fd int parent = -1;
	struct file_state jail;
	int is_from_snapshot = overlay_stat(overlay, path, &jail, err);

	if (is_from_snapshot <= 0)
		return is_from_snapshot;
	/* An exported path was in the upper layer. It is gone now, so the jail has deleted it. */
	if (base->exported && file_state_has_content(&base->state) && jail.kind) {
		parent = file_make_parent(overlay->upper, path, 0755);
		return parent < 0 || mknodat(parent, path_base(path), S_IFCHR, 0) < 0
			       ? error_errno(err, "mark %s as deleted", path)
			       : 0;
	}
	if (jail.kind || !base->exported)
		json_array_append_new(records, base_to_json(path, &lower));
	return 0;
}

struct base_upgrade {
	const struct overlay *overlay;
	json_t *records;
};

/* Without a recorded base, the snapshot's file is the base only if it predates the session. */
static int guess_base(void *context, const char *path, const struct file_state *jail,
		      struct error *err UNUSED)
{
	const struct base_upgrade *base_upgrade = context;
	const struct overlay *overlay = base_upgrade->overlay;
	const struct manifest_entry *lower = snapshot_find(&overlay->snapshot, path);
	const struct base absent = { 0 },
			  unknown = { .state.kind = KIND_FILE, .source = BASE_IN_WORKSPACE };

	if (tree_is_reserved(path))
		return 0;
	if (lower && !S_ISDIR(lower->mode) && !bases_get(&overlay->bases, path) &&
	    (lower->flags & ENTRY_LARGE ? lower->mtime : lower->ctime) > overlay->session->created)
		json_array_append_new(
			base_upgrade->records,
			base_to_json(path, file_state_has_content(jail) ? &unknown : &absent));
	return 1;
}

/*
 * Rewinding to before a resolved conflict drops the user's edit. These two bases let review detect
 * that and require separate approval.
 */
static int note_resolution(void *context, const json_t *record, struct error *err UNUSED)
{
	const struct base_upgrade *base_upgrade = context;
	scoped_free char *path = field_bytes_or_empty(record, "path");
	const struct base earlier = base_from_json(json_object_get(record, "old"));
	struct base now = overlay_base(base_upgrade->overlay, path);

	now.synced = true;
	json_array_append_new(base_upgrade->records, base_to_json(path, &earlier));
	json_array_append_new(base_upgrade->records, base_to_json(path, &now));
	return 0;
}

static int upgrade_bases(const struct migration *self, struct error *err)
{
	scoped_overlay overlay = OVERLAY_INIT;
	scoped_json *records = json_array();

	if (overlay_open(&overlay, &self->draft, err) < 0 ||
	    json_log_read(self->old->dir, OLD_RESOLUTIONS_LOG, NULL, note_resolution,
			  &(struct base_upgrade){ &overlay, records }, err) < 0)
		return -1;
	table_foreach(entry, &overlay.bases.paths)
		if (upgrade_base(records, &overlay, entry->key,
				 &((const struct base_history *)entry->value)->now, err) < 0)
			return -1;
	return overlay_walk(&overlay, "", guess_base, &(struct base_upgrade){ &overlay, records },
			    err) < 0
		       ? -1
		       : bases_advance(self->draft.dir, records, err);
}

/*
 * The jail's index may be older than its HEAD. A staged entry is the jail's own work only if the
 * host lacks its blob, so the other entries are reset.
 */
static int repair_index(const struct repo *jail, const struct repo *host,
			const struct repo_state *now, struct error *err)
{
	scoped_strlist ids = { 0 }, on_host = { 0 };
	scoped_buffer updates = { 0 };

	table_foreach(entry, &now->staged) {
		const struct tree_change *change = entry->value;

		if (*change->after)
			strlist_add(&ids, repo_entry_id(change->after));
	}
	if (repo_filter_present(&on_host, host, &ids, err) < 0)
		return -1;
	table_foreach(entry, &now->staged) {
		const struct tree_change *change = entry->value;

		if (!*change->after || text_starts(change->after, MODE_GITLINK) ||
		    strlist_has(&on_host, repo_entry_id(change->after)))
			index_add_update(&updates, entry->key, change->before, now->head);
	}
	return !updates.length || !*now->head
		       ? 0
		       : repo_run(jail, GIT("update-index", "-z", "--index-info"), &updates, NULL,
				  err);
}

/* Format 1 recorded no starting commit, so the merge base of the two HEADs takes its place. */
static int repair_repository(const struct migration *self, const struct jail_fs *jail_fs,
			     struct followed_repo *last, struct error *err)
{
	scoped_repo jail = repo_in_jail(jail_fs->root, self->draft.workspace, last->path);
	scoped_repo host = repo_on_host(self->draft.workspace, last->path);
	scoped_free char *index = path_join(last->git_dir, "index"),
			 *head = path_join(last->git_dir, "HEAD");
	scoped_repo_state now = { 0 };
	scoped_buffer base = { 0 };
	scoped_fd int written = tree_find(self->upper, last->git_dir);

	if (written < 0 || !has_content_in(jail_fs->view, head))
		return 0;
	if (repo_disable_filters(&jail, err) < 0 || repo_read_state(&now, &jail, err) < 0 ||
	    ((has_content_in(self->upper, index) || !text_equal(now.head, last->state.head)) &&
	     repair_index(&jail, &host, &now, err) < 0))
		return -1;
	if (!*now.head || !*last->state.head)
		return 0;
	/* A git gc in the jail may have hidden the host's later commits, so this can fail. */
	if (repo_ask(&jail, GIT("merge-base", now.head, last->state.head), &base, err) > 0) {
		free(last->state.head);
		last->state.head = xstrndup(base.data, strcspn(base.data, "\n"));
	}
	if (table_has(&last->state.refs, last->state.branch))
		free(table_put(&last->state.refs, last->state.branch, xstrdup(last->state.head)));
	return 0;
}

static int repair_repositories(const struct migration *self, struct error *err)
{
	scoped(workspace_unmount) struct jail_fs jail_fs = JAIL_FS_INIT;
	scoped_sync_state followed = { 0 };

	if (sync_state_load(&followed, &self->draft, err) < 0 ||
	    workspace_mount(&jail_fs, &self->draft, false, err) < 0)
		return -1;
	for (size_t i = 0; i < followed.count; i++)
		if (repair_repository(self, &jail_fs, &followed.repos[i], err) < 0)
			return -1;
	return sync_state_save(&followed, &self->draft, err);
}

static int check_cloned(void *context, const struct tree_entry *entry, struct error *err)
{
	const struct migration *self = context;
	scoped_fd int kept = tree_find(self->upper, entry->path);
	struct stat status;

	if (tree_is_reserved(entry->path))
		return 0;
	if (kept < 0 || fstat(kept, &status) < 0 ||
	    (status.st_mode & S_IFMT) != (entry->status.st_mode & S_IFMT) ||
	    (S_ISREG(status.st_mode) && status.st_ino != entry->status.st_ino))
		return error_set(err, "%s is missing from the upgraded session", entry->path);
	return 1;
}

/* Checks that the draft has all of the jail's files, and that each change can be read. */
static int verify(const struct migration *self, struct error *err)
{
	scoped_fd int old = tree_find(self->old->dir, SESSION_UPPER);
	scoped_review *review = NULL;

	if (tree_walk(old, "", check_cloned, (void *)self, err) < 0 ||
	    review_open(&review, &self->draft, err) < 0)
		return -1;
	for (size_t i = 0; i < review->count; i++) {
		if (!review->changes[i].ignored &&
		    change_open(&review->changes[i], &review->overlay, err) < 0)
			return -1;
		change_close(&review->changes[i]);
	}
	return file_sync_system(self->draft.dir, "") < 0 ||
			       file_write(self->draft.dir, VERIFIED, "", 0600) < 0
		       ? error_errno(err, "sync %s", self->draft.path)
		       : 0;
}

static int migrate_logins_under(const struct session *session, const char *command,
				const struct strlist *profiles, bool is_latest, struct error *err)
{
	scoped_policy policy = { 0 };

	return layers_load(&policy, session->workspace, command, profiles, err) < 0
		       ? 0
		       : persistent_paths_migrate(session, &policy, is_latest, err);
}

/*
 * Only the latest run's profiles are recorded, and any assistant may have run earlier. So this
 * tries every assistant's profile too.
 */
static int migrate_all_logins(const struct session *session, struct error *err)
{
	const char *command = path_base(session->argv.items[0]);
	scoped_json *profiles = layers_list(err);

	if (!profiles || migrate_logins_under(session, command, &session->profiles, true, err) < 0)
		return -1;
	for (size_t i = 0; i < json_array_size(profiles); i++) {
		const json_t *profile = json_array_get(profiles, i);
		char *name = (char *)field_text(profile, "name");

		if (field_is(profile, "kind", "assistant") &&
		    migrate_logins_under(session, command, &(struct strlist){ &name, 1 }, false,
					 err) < 0)
			return -1;
	}
	return 0;
}

/* If the last run's profiles are gone, the usual ones apply. Hidden files stay hidden anyway. */
static int read_rules(struct migration *self, struct error *err)
{
	const struct session *old = self->old;
	const char *command = old->argv.items[0];
	scoped_policy policy = { 0 };
	scoped_layout layout = { 0 };
	char *beside;

	if (layers_load(&policy, old->workspace, path_base(command), &old->profiles, err) < 0) {
		policy_free(&policy);
		if (layers_load(&policy, old->workspace, path_base(command), &(struct strlist){ 0 },
				err) < 0)
			return -1;
	}
	snapshot_rules_from_policy(&self->setup.rules, &policy);
	if (migrate_all_logins(old, err) < 0 ||
	    layout_plan(&layout, &policy, old->workspace, command, err) < 0)
		return -1;
	if ((beside = plan_beside_directory(&layout.plan)))
		strlist_adopt(&self->setup.beside, beside);
	return 0;
}

static int open_draft(struct migration *self, struct error *err)
{
	static const char *const copied[] = { BASES_LOG, HIDDEN_LOG, JOURNAL_FILE };
	const struct session *old = self->old;

	if (file_remove_tree(old->dir, DRAFT, err) < 0)
		return -1;
	self->upper = file_make_dirs(old->dir, DRAFT "/" SESSION_UPPER, 0700);
	self->draft.dir = self->draft.exports =
		file_open_beneath(old->dir, DRAFT, O_RDONLY | O_DIRECTORY, 0);
	if (self->upper < 0 || self->draft.dir < 0)
		return error_errno(err, "make %s", self->draft.path);
	for (size_t i = 0; i < ARRAY_SIZE(copied); i++)
		if (copy_entry(old->dir, copied[i], self->draft.dir, copied[i]) < 0 &&
		    errno != ENOENT)
			return error_errno(err, "copy %s", copied[i]);
	return clone_tree(self, BLOB_DIRECTORY, self->draft.dir, BLOB_DIRECTORY, NULL, err);
}

/*
 * Each move can be repeated after a crash. The setup record moves last, because it marks the
 * session as upgraded.
 */
static int move_into_place(const struct session *session, struct error *err)
{
	static const char *const parts[] = { SESSION_UPPER,   BASES_LOG,    HIDDEN_LOG,
					     FOLLOWED_RECORD, IGNORE_RULES, IGNORE_RECORD };
	static const char *const obsolete[] = {
		"middle", "copy", "git", OLD_IGNORE_LOG, OLD_RESOLUTIONS_LOG, LOGINS_MIGRATED, DRAFT
	};
	scoped_fd int draft = file_open_beneath(session->dir, DRAFT, O_PATH | O_DIRECTORY, 0);

	for (size_t i = 0; i < ARRAY_SIZE(parts); i++) {
		scoped_free char *original = xasprintf("original-%s", parts[i]);

		if (faccessat(draft, parts[i], F_OK, 0) == 0 &&
		    ((renameat(session->dir, parts[i], draft, original) < 0 && errno != ENOENT) ||
		     renameat(draft, parts[i], session->dir, parts[i]) < 0))
			return error_errno(err, "move %s into place", parts[i]);
	}
	if (session_save(session, err) < 0)
		return -1;
	if (renameat(draft, SETUP_RECORD, session->dir, SETUP_RECORD) < 0 ||
	    file_sync(session->dir, "") < 0)
		return error_errno(err, "move " SETUP_RECORD " into place");
	for (size_t i = 0; i < ARRAY_SIZE(obsolete); i++)
		if (file_remove_tree(session->dir, obsolete[i], err) < 0)
			return -1;
	return 0;
}

static void migration_free(struct migration *self)
{
	host_scan_free(&self->host_scan);
	setup_record_free(&self->setup);
	close_fd(&self->upper);
	close_fd(&self->draft.dir);
}

static int make_draft(const struct session *session, struct error *err)
{
	scoped_free char *path = path_join(session->path, DRAFT);
	scoped(migration_free) struct migration self = { session, *session, .upper = -1 };
	struct error later;

	self.draft.path = path;
	self.draft.dir = -1;
	if (read_rules(&self, err) < 0 || open_draft(&self, err) < 0 ||
	    workspace_attach(&self.draft, &self.setup, &self.host_scan, err) < 0 ||
	    clone_layers(&self, err) < 0 || upgrade_bases(&self, err) < 0 ||
	    repair_repositories(&self, err) < 0 || verify(&self, err) < 0) {
		file_remove_tree(session->dir, DRAFT, &later);
		return -1;
	}
	return 0;
}

/*
 * Adds a checkpoint, because format 1 saved neither git's state nor tracked files that match an
 * ignore rule.
 */
static int add_first_checkpoint(const struct session *session, struct error *err)
{
	scoped(workspace_unmount) struct jail_fs jail_fs = JAIL_FS_INIT;
	scoped_overlay overlay = OVERLAY_INIT;
	scoped_jail_edit edit = { 0 };

	jail_fs.recorder = client_record;
	if (workspace_mount(&jail_fs, session, true, err) < 0 ||
	    overlay_open(&overlay, session, err) < 0 ||
	    jail_edit_begin(&edit, &jail_fs, &overlay, err) < 0)
		return -1;
	return jail_edit_save_all(&edit, err);
}

/* Format 1 kept rejections by hunk id. They are converted before a sync can change the ids. */
static int upgrade_marks(const struct session *session, struct error *err)
{
	scoped_review *review = NULL;
	scoped_marks marks = { 0 };
	scoped_fd int lock = -1;

	if (faccessat(session->dir, MARKS_FILE, F_OK, 0) < 0)
		return 0;
	lock = marks_lock(session, err);
	return lock < 0 || review_open(&review, session, err) < 0 ||
			       marks_open(&marks, review, err) < 0
		       ? -1
		       : marks_save(&marks, err);
}

int migrate_logins(int sessions, const char *id, struct error *err)
{
	scoped_fd int dir = file_open_beneath(sessions, id, O_PATH | O_DIRECTORY, 0);
	scoped_session *session = NULL;

	if (faccessat(dir, SETUP_RECORD, F_OK, 0) == 0 ||
	    faccessat(dir, LOGINS_MIGRATED, F_OK, 0) == 0 || session_open(&session, id, err) < 0 ||
	    session->is_damaged || !session->argv.count ||
	    session_lock(session, SESSION_RUNNING, false, err) < 0 || setup_record_exists(session))
		return 0;
	if (migrate_all_logins(session, err) < 0)
		return -1;
	return file_write(dir, LOGINS_MIGRATED, "", 0600) < 0
		       ? error_errno(err, "write " LOGINS_MIGRATED)
		       : 0;
}

static int migrate(const struct session *session, struct error *err)
{
	int result = 0;

	if (setup_record_exists(session) || session_lock(session, SESSION_RUNNING, false, err) < 0)
		return 0;
	if (!setup_record_exists(session) &&
	    faccessat(session->dir, DRAFT "/" VERIFIED, F_OK, 0) < 0 &&
	    (session_check_workspace(session, err) < 0 || make_draft(session, err) < 0))
		result = error_wrap(err, "upgrade session %s, which stays as it was", session->id);
	else if (!setup_record_exists(session) &&
		 (move_into_place(session, err) < 0 || add_first_checkpoint(session, err) < 0 ||
		  upgrade_marks(session, err) < 0))
		result = error_wrap(err, "finish the upgrade of session %s", session->id);
	session_unlock(session, SESSION_RUNNING);
	return result;
}

int migrate_session(const struct session *session, struct error *err)
{
	int result;

	if (session->pack || session->is_damaged ||
	    (setup_record_exists(session) &&
	     !session_is_locked_elsewhere(session, SESSION_UPGRADE)))
		return 0;
	if (session_lock(session, SESSION_UPGRADE, true, err) < 0)
		return -1;
	result = migrate(session, err);
	session_unlock(session, SESSION_UPGRADE);
	return result;
}
