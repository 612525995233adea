#include "core/workspace/sync_directory.h"

#include "core/store/grant_log.h"
#include "core/store/parts.h"
#include "core/store/pending_exports.h"
#include "core/util/clock.h"
#include "core/util/file.h"
#include "core/util/path.h"
#include "core/workspace/host_rules.h"
#include "core/workspace/sync_behind.h"
#include "core/workspace/sync_git.h"
#include "core/workspace/sync_others.h"
#include "core/workspace/sync_write.h"
#include "core/workspace/tree.h"
#include "core/workspace/withhold.h"

#define QUIET_MS 50 /* HEAD and the index must have been unchanged for this long. */
#define STUCK_LOCK_MS 3000
#define EVENT_PATHS_MAX 32
#define RETRY_US 20000

struct sync {
	const struct jail_fs *jail_fs;
	enum sync_mode mode;
	struct sync_result *result;
	struct strlist *earlier_conflicts; /* Those that attempts before a retry have written. */
	struct overlay overlay;
	struct sync_state followed;
	struct host_scan host_scan;
	struct jail_edit jail_edit;
	struct file_plan files;
	struct repo_move *moves;
	size_t move_count;
	struct sync_facts facts;
	struct sync_event event;
};

static void sync_free(struct sync *self)
{
	for (size_t i = 0; i < self->move_count; i++)
		repo_move_free(&self->moves[i]);
	free(self->moves);
	file_plan_free(&self->files);
	jail_edit_end(&self->jail_edit);
	host_scan_free(&self->host_scan);
	sync_state_free(&self->followed);
	overlay_close(&self->overlay);
	schema_free(sync_event_schema(), &self->event);
}

static PRINTF_LIKE(2, 3) void fall_behind(struct sync *self, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	if (!self->result->status.reason)
		self->result->status.reason = xvasprintf(format, arguments);
	va_end(arguments);
}

static int64_t ctime_of(int dir, const char *git_dir, const char *name)
{
	scoped_free char *path = path_join(git_dir, name);
	struct stat status;

	return (dir == AT_FDCWD ? lstat(path, &status) : file_stat_beneath(dir, path, &status)) < 0
		       ? 0
		       : clock_from_timespec(status.st_ctim);
}

/*
 * git's locks alone do not show that it is idle: `git switch` writes the files and the index, and
 * only then takes HEAD.lock.
 */
static void check_host_is_idle(struct sync *self, const struct host_scan_repo *repo)
{
	scoped_fd int dir = open(repo->own, O_PATH | O_DIRECTORY | O_CLOEXEC);
	scoped_free char *path = part_path(self->jail_fs->session, repo->path);
	const char *operation = repo_operation(dir, "");
	int64_t locked = MAX(ctime_of(dir, "", "index.lock"), ctime_of(dir, "", "HEAD.lock"));
	int64_t changed = MAX(ctime_of(dir, "", "index"), ctime_of(dir, "", "HEAD"));

	if (operation)
		fall_behind(self, "%s is under way in %s", operation,
			    *path ? path : "the workspace");
	else if (locked && llabs(clock_now() - locked) > STUCK_LOCK_MS * NS_PER_MS)
		fall_behind(self, "git holds a lock in %s", repo->own);
	else if (locked ||
		 (changed > self->host_scan.time - QUIET_MS * NS_PER_MS && changed <= clock_now()))
		self->result->needs_retry = true;
}

static int check_host(struct sync *self, struct error *err)
{
	const struct host_scan_repo *top = self->host_scan.repos[0];
	const struct followed_repo *last = sync_state_find(&self->followed, "");
	int is_switched;

	for (size_t i = 0; i < self->host_scan.repo_count; i++)
		if (!self->host_scan.repos[i]->is_plain)
			check_host_is_idle(self, self->host_scan.repos[i]);
	if (!last || top->is_plain || self->result->status.reason)
		return 0;
	if ((is_switched = sync_has_switched(&top->host, &last->state, &top->state, err)) < 0)
		return -1;
	self->facts.host_switched = is_switched;
	if (sync_decide(self->mode, &self->facts) == OUTCOME_BEHIND_SWITCH)
		self->result->status.reason =
			sync_describe_switch(self->jail_fs->session, &last->state, &top->state);
	return 0;
}

static bool jail_has(const struct sync *self, const char *git_dir, const char *name)
{
	return ctime_of(self->jail_fs->view, git_dir, name) != 0;
}

/* If no jail is running, a leftover index.lock is removed, or it would block every sync. */
static void check_jail_is_idle(struct sync *self, const struct followed_repo *repo, bool moves)
{
	int view = self->jail_fs->view;
	const char *prefix = self->jail_fs->session->prefix;
	scoped_free char *git_dir = part_path(self->jail_fs->session, repo->git_dir);
	const char *operation = repo_operation(view, repo->git_dir);
	int64_t locked = moves ? ctime_of(view, repo->git_dir, "index.lock") : 0;
	scoped_fd int dir = file_open_beneath(view, repo->git_dir, O_PATH | O_DIRECTORY, 0);

	if (operation)
		fall_behind(self, "%s is under way in the jail%s%s", operation, prefix ? "'s " : "",
			    prefix ?: "");
	else if (locked && self->jail_fs->mounts >= 0)
		unlinkat(dir, "index.lock", 0);
	else if (locked && llabs(clock_now() - locked) > STUCK_LOCK_MS * NS_PER_MS)
		fall_behind(self, "git holds %s/index.lock in the jail", git_dir);
	else if (locked)
		self->result->needs_retry = true;
	self->result->waits_for_jail |= self->result->status.reason != NULL;
}

static bool has_file_work(const struct sync *self)
{
	for (size_t i = 0; i < self->files.count; i++)
		if (!self->files.steps[i].is_touch)
			return true;
	return false;
}

static int plan_repo(struct sync *self, const struct host_scan_repo *host, struct error *err)
{
	struct followed_repo *last =
		host->is_plain ? NULL : sync_state_find(&self->followed, host->path);
	bool moves = last && !repo_state_equal(&last->state, &host->state);
	struct repo_move *move;

	/* If the jail has deleted the repository, its record stays for a rewind to use. */
	if (!last || !jail_has(self, last->git_dir, "HEAD") || !jail_has(self, last->path, ".git"))
		return 0;
	if (moves || has_file_work(self))
		check_jail_is_idle(self, last, moves);
	if (!moves || self->result->status.reason || self->result->needs_retry)
		return 0;
	move = array_push(self->moves, self->move_count);
	*move = (struct repo_move){ &self->files, host, last,
				    .may_rebase = self->mode != SYNC_FOLLOW };
	/* Fetched objects get a checkpoint now, as the jail has them even if the sync stops. */
	if (jail_edit_begin(&self->jail_edit, self->jail_fs, &self->overlay, err) < 0 ||
	    repo_move_plan(move, err) < 0 ||
	    (move->has_new_objects &&
	     jail_edit_checkpoint(&self->jail_edit, NULL, UNSAVED_GIT, LABEL_LATEST, err) < 0))
		return error_wrap(err, "the jail's repository%s%s", *host->path ? " " : "",
				  host->path);
	self->facts.head_moved |= !text_equal(last->state.head, host->state.head);
	strlist_extend(&self->result->status.conflicts, &move->conflicts);
	self->facts.needs_rebase |= move->needs_rebase;
	if (sync_decide(self->mode, &self->facts) == OUTCOME_BEHIND_COMMITS)
		fall_behind(self, "%s has new commits, and the jail has its own",
			    part_name(self->jail_fs->session));
	return 0;
}

static void collect_conflicts(struct sync *self)
{
	struct strlist *conflicts = &self->result->status.conflicts;

	array_foreach(const struct file_step, step, self->files.steps, self->files.count)
		if (step->conflict && !step->is_ignored && !git_path_is_inside(step->path))
			strlist_adopt(conflicts, xasprintf("%s: %s", step->path, step->conflict));
	sync_others_reword(conflicts, self->jail_fs->session);
	strlist_sort(conflicts);
	self->facts.has_conflicts = conflicts->count > 0;
	if (sync_decide(self->mode, &self->facts) == OUTCOME_BEHIND_CONFLICTS) {
		fall_behind(self, "%s's new commits conflict with the jail's work",
			    part_name(self->jail_fs->session));
		self->result->waits_for_jail = true;
	}
}

static bool is_checkpointed(const struct file_step *step)
{
	return !step->is_touch && !step->is_ignored && step->action != FILE_MAKE_DIRECTORY &&
	       step->action != FILE_REMOVE_DIRECTORY;
}

static int save_before(struct sync *self, struct error *err)
{
	scoped_pending_checkpoint pending = { 0 };

	if (jail_edit_begin(&self->jail_edit, self->jail_fs, &self->overlay, err) < 0)
		return -1;
	array_foreach(const struct file_step, step, self->files.steps, self->files.count)
		if (is_checkpointed(step) && !git_path_is_inside(step->path) &&
		    (step->action != FILE_COPY ||
		     checkpoints_latest(&self->jail_edit.checkpoints, step->path)))
			pending_checkpoint_add(&pending, step->path);
	return jail_edit_checkpoint(&self->jail_edit, &pending,
				    self->move_count ? UNSAVED_GIT : UNSAVED_NONE, LABEL_LATEST,
				    err);
}

static int advance_bases(struct sync *self, struct pending_checkpoint *pending, struct error *err)
{
	scoped_json *records = json_array();

	array_foreach(const struct file_step, step, self->files.steps, self->files.count) {
		json_t *record;

		if (!step->is_done)
			continue;
		record = base_to_json(step->path, &step->base.after);
		field_set_text(record, "renamed_from", step->renamed_from);
		json_array_append_new(records, record);
		if (step->conflict && self->result->needs_retry)
			strlist_adopt(self->earlier_conflicts,
				      xasprintf("%s: %s", step->path, step->conflict));
		if (is_checkpointed(step))
			pending_checkpoint_move_base(pending, step->path, &step->base.before,
						     &step->base.after);
		if ((step->action == FILE_COPY || step->action == FILE_MERGED ||
		     step->action == FILE_DELETE) &&
		    !git_path_is_inside(step->path) && self->result->files++ < EVENT_PATHS_MAX)
			strlist_adopt(&self->event.paths,
				      part_path(self->overlay.session, step->path));
	}
	if (self->event.paths.count || pending->count)
		self->event.files = (struct nullable){ true, (int64_t)self->result->files };
	return json_array_size(records) ? bases_advance(self->overlay.session->dir, records, err)
					: 0;
}

static void forget_removed(struct sync *self)
{
	for (size_t i = self->followed.count; i--;) {
		scoped_free char *link = path_join(self->followed.repos[i].path, ".git");
		const struct file_step *step = file_plan_find(&self->files, link);

		if (step && step->action == FILE_DELETE)
			sync_state_remove(&self->followed, i);
	}
}

static int move_repositories(struct sync *self, struct error *err)
{
	array_foreach(struct repo_move, move, self->moves, self->move_count) {
		if (repo_move_run(move, err) < 0)
			return error_wrap(err, "move the jail's repository");
		sync_state_update(&self->followed, move->host);
		if (move->displaced_commit)
			strlist_adopt(
				&self->result->notices,
				xasprintf("what the jail had staged overlaps your commit, and is "
					  "now its commit %.12s; 'fumehood changes' lists it",
					  move->displaced_commit));
		self->result->moved_git = true;
		self->result->replayed += move->replayed;
		self->result->lost_signatures += move->lost_signatures;
		self->result->dropped += move->dropped;
	}
	for (size_t i = 0; i < self->host_scan.repo_count; i++) {
		const struct host_scan_repo *host = self->host_scan.repos[i];

		if (host->is_plain)
			continue;
		if (!sync_state_find(&self->followed, host->path))
			sync_state_update(&self->followed, host);
		if (ctime_of(AT_FDCWD, host->own, "info/sparse-checkout") &&
		    jail_has(self, host->git_dir, "HEAD") &&
		    sync_sparse_checkout(self->jail_fs, host, err) < 0)
			return -1;
	}
	forget_removed(self);
	if (self->result->moved_git) {
		schema_set_text(&self->event.commit, self->host_scan.repos[0]->state.head);
		self->event.rebased = (int64_t)self->result->replayed;
		self->event.lost_signatures = (int64_t)self->result->lost_signatures;
		self->event.dropped = (int64_t)self->result->dropped;
	}
	return 0;
}

/* Every file that was written gets its base and its checkpoint, even if a later step fails. */
static int execute_plan(struct sync *self, struct error *err)
{
	const struct session *session = self->jail_fs->session;
	bool has_work = self->move_count || has_file_work(self);
	scoped_pending_checkpoint pending = { 0 };
	struct followed_move followed;
	struct error later, *then;
	scoped_fd int lock = -1;
	int result;

	/* The session first reloads its secrets, so that it knows those in the planned files. */
	if (has_work &&
	    (self->jail_fs->recorder(session, NULL, err) < 0 || save_before(self, err) < 0 ||
	     sync_state_store(&self->followed, session, &followed.before, err) < 0))
		return -1;
	if ((lock = bases_lock(session->dir, err)) < 0)
		return -1;
	result = sync_write(&self->files, self->mode == SYNC_KEEP_CONFLICTS, err);
	self->result->needs_retry |= result == 0;
	if (advance_bases(self, &pending, result < 0 ? &later : err) < 0)
		return -1;
	close_fd(&lock);
	if (!has_work)
		return MIN(result, 0);
	if (result > 0 && !self->files.only_hiding)
		result = move_repositories(self, err);
	then = result < 0 ? &later : err;
	if (sync_state_save(&self->followed, session, then) < 0 ||
	    sync_state_store(&self->followed, session, &followed.after, then) < 0)
		return -1;
	if (pending.count || !text_equal(followed.before.hex, followed.after.hex))
		pending.followed = followed;
	if (jail_edit_checkpoint(&self->jail_edit, &pending,
				 self->move_count ? UNSAVED_GIT : UNSAVED_NONE, LABEL_SYNC,
				 then) < 0)
		return -1;
	return MIN(result, 0);
}

static int plan(struct sync *self, struct error *err)
{
	const struct session *session = self->jail_fs->session;
	const struct digest rules = self->overlay.ignore.digest;
	bool is_behind = self->result->status.reason;

	self->files = (struct file_plan){
		&self->jail_edit,	 self->jail_fs,	  &self->overlay,
		&self->host_scan,	 &self->followed, .with_large = self->mode >= SYNC_EXPLICIT,
		.only_hiding = is_behind
	};
	if (host_rules_save_hidden(session, &self->host_scan, err) < 0 ||
	    (!is_behind && host_rules_save_ignored(session, &self->host_scan, err) < 0) ||
	    overlay_reload(&self->overlay, err) < 0)
		return -1;
	/* Files that were ignored under the old rules are not in any checkpoint yet. */
	if (!text_equal(rules.hex, self->overlay.ignore.digest.hex) &&
	    (jail_edit_begin(&self->jail_edit, self->jail_fs, &self->overlay, err) < 0 ||
	     jail_edit_save_all(&self->jail_edit, err) < 0))
		return -1;
	if (file_plan_make(&self->files, err) < 0)
		return -1;
	for (size_t i = 0; !is_behind && i < self->host_scan.repo_count; i++)
		if (plan_repo(self, self->host_scan.repos[i], err) < 0)
			return -1;
	strlist_extend(&self->result->notices, &self->files.notices);
	if (!is_behind)
		collect_conflicts(self);
	return 0;
}

static bool awaits_revealed(const struct sync *self)
{
	const struct strlist *revealed = &self->host_scan.revealed;

	for (size_t i = 0; i < revealed->count; i++)
		if (overlay_base(&self->overlay, revealed->items[i]).state.kind == KIND_ABSENT)
			return true;
	return false;
}

/* A session that is behind still loses what a new profile hides, and gets what is revealed. */
static int plan_hiding_only(struct sync *self, struct error *err)
{
	while (self->move_count)
		repo_move_free(&self->moves[--self->move_count]);
	file_plan_free(&self->files);
	return plan(self, err);
}

/* What would stop an explicit sync is recorded as if it had. */
static int finish_check(struct sync *self, struct error *err)
{
	struct sync_status *status = &self->result->status;

	if (status->reason || sync_decide(self->mode, &self->facts) == OUTCOME_REFUSE)
		return sync_status_record(status, self->jail_fs, self->event, err);
	strlist_free(&status->conflicts);
	return 0;
}

static int attempt(const struct jail_fs *jail_fs, enum sync_mode mode, bool only_checks,
		   struct sync_result *result, struct strlist *earlier_conflicts, struct error *err)
{
	const struct session *session = jail_fs->session;
	scoped_sync_lock lock = { 0 };
	scoped(sync_free) struct sync self = { jail_fs, mode, result, earlier_conflicts,
					       .overlay = OVERLAY_INIT };
	bool updates_hiding;
	struct error later;

	if (sync_lock_take_one(&lock, session, err) < 0 || pending_exports_check(session, err) < 0)
		return -1;
	sync_status_load(&result->status, session);
	if (!result->status.is_rewound || mode != SYNC_FOLLOW)
		sync_status_free(&result->status);
	if (overlay_open(&self.overlay, session, err) < 0 ||
	    sync_state_load(&self.followed, session, err) < 0 ||
	    grant_log_list(&self.overlay.setup.rules.revealed, session, GRANT_REVEAL, err) < 0 ||
	    host_scan_take(&self.host_scan, session->workspace, &self.overlay.setup.rules,
			   mode >= SYNC_EXPLICIT, err) < 0 ||
	    withhold_hidden_blobs(&self.host_scan, &self.followed, err) < 0 ||
	    host_rules_save_secret_sources(session, &self.host_scan, err) < 0 ||
	    check_host(&self, err) < 0)
		return -1;
	strlist_free(&result->directories);
	host_scan_list_watched(&result->directories, &self.host_scan);
	strlist_free(&result->notices);
	strlist_extend(&result->notices, &self.host_scan.notices);
	if (!result->needs_retry && !result->status.reason && plan(&self, err) < 0)
		return -1;
	if (result->needs_retry)
		return 0;
	if (only_checks)
		return finish_check(&self, err);
	updates_hiding = mode == SYNC_RESUME || awaits_revealed(&self);
	if (updates_hiding && result->status.reason && plan_hiding_only(&self, err) < 0)
		return -1;
	if ((result->status.reason ? updates_hiding
				   : sync_decide(mode, &self.facts) != OUTCOME_REFUSE) &&
	    execute_plan(&self, err) < 0) {
		sync_status_record(&result->status, jail_fs, self.event, &later);
		return -1;
	}
	if (mode == SYNC_KEEP_CONFLICTS && !result->status.reason)
		return sync_status_record(&(struct sync_status){ 0 }, jail_fs, self.event, err);
	return sync_status_record(&result->status, jail_fs, self.event, err);
}

int sync_directory(const struct jail_fs *jail_fs, enum sync_mode mode, bool only_checks,
		   struct sync_result *result, struct error *err)
{
	const char *prefix = jail_fs->session->prefix;
	int64_t until = clock_steady_ms() + 2L * STUCK_LOCK_MS;
	scoped_strlist earlier_conflicts = { 0 };
	int status;

	for (;;) {
		sync_status_free(&result->status);
		result->needs_retry = false;
		status = attempt(jail_fs, mode, only_checks, result, &earlier_conflicts, err);
		if (status < 0 || !result->needs_retry || mode == SYNC_FOLLOW)
			break;
		if (clock_steady_ms() > until) {
			status = error_set(
				err, "git is still busy, or a file that you changed is open "
				     "for writing in the jail; try again when that has ended");
			break;
		}
		usleep(RETRY_US);
	}
	strlist_extend(&result->status.conflicts, &earlier_conflicts);
	for (size_t i = 0; status < 0 && i < earlier_conflicts.count; i++)
		error_hint(err, "it left a conflict in %s", earlier_conflicts.items[i]);
	return status < 0 ? error_wrap(err, "sync%s%s", prefix ? " " : "", prefix ?: "") : 0;
}

void sync_result_free(struct sync_result *result)
{
	sync_status_free(&result->status);
	strlist_free(&result->directories);
	strlist_free(&result->notices);
}
