#include "core/session/derive.h"

#include "core/policy/layers.h"
#include "core/policy/remembered.h"
#include "core/secrets/fingerprint_log.h"
#include "core/session/derive_git.h"
#include "core/setup/persistent_paths.h"
#include "core/store/grant_log.h"
#include "core/util/clock.h"
#include "core/util/file.h"
#include "core/util/path.h"
#include "core/workspace/hidden.h"
#include "core/workspace/mount.h"
#include "core/workspace/secret_sources.h"

/* A new time makes the overlay copy the file, so a directory of data is not freshened whole. */
#define NEIGHBOURS_BYTES_MAX (64 << 20)
#define FILE_COST_BYTES 4096

static int copy_record(int from, int to, const char *path, struct error *err)
{
	scoped_fd int parent = file_make_parent(to, path, 0700);

	return parent < 0 || (copy_entry(from, path, parent, path_base(path)) < 0 &&
			      errno != ENOENT)
		       ? error_errno(err, "copy %s", path)
		       : 0;
}

static int copy_entry_beneath(void *dirs, const struct tree_entry *entry, struct error *err)
{
	const int *from_to = dirs;

	return S_ISDIR(entry->status.st_mode)
		       ? 1
		       : copy_record(from_to[0], from_to[1], entry->path, err);
}

int derive_copy_record(const struct session *from, const struct session *to, const char *name,
		       struct error *err)
{
	int dirs[] = { from->dir, to->dir };
	struct stat status;

	if (file_stat_beneath(from->dir, name, &status) == 0 && S_ISDIR(status.st_mode))
		return tree_walk_as_is(from->dir, name, copy_entry_beneath, dirs, err);
	return copy_record(from->dir, to->dir, name, err);
}

int derive_copy_rules(const struct session *from, const struct session *to, struct error *err)
{
	static const char *const names[] = { HIDDEN_LOG,  IGNORE_RECORD,    IGNORE_RULES,
					     SOURCES_LOG, FINGERPRINTS_LOG, ANSWERS_FILE,
					     MASKS_LOG,	  FOLLOWED_RECORD,  GRANTS_LOG };

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (derive_copy_record(from, to, names[i], err) < 0)
			return -1;
	return 0;
}

/* Returns the derivation of the part that has this path, or `self`, and makes the path relative. */
static struct derivation *find_part(const struct derivation *self, const char **path)
{
	const struct session *part = part_locate(self->target, *path, path);

	return part == self->target ? (struct derivation *)self : &self->parts[part->index - 1];
}

bool derive_is_installed(const struct derivation *self, const char *path)
{
	scoped_free char *above = NULL;

	self = find_part(self, &path);
	above = xstrdup(path);
	do {
		if (table_has(&self->installed, above))
			return true;
	} while (tree_go_up(above));
	return false;
}

/* Git's objects are taken because a sync may have added the user's commits to them. */
static enum freeze_choice choose_in_workspace(const void *context, const struct tree_entry *entry)
{
	struct derivation *self = *(struct derivation *const *)context;
	const struct overlay *origin = self->origin;
	const struct manifest_entry *lower = snapshot_find(&origin->snapshot, entry->path);
	const mode_t mode = entry->status.st_mode;

	if (text_starts(entry->path, STAGING_PREFIX))
		return FREEZE_SKIP;
	if (!derive_is_installed(self, entry->path) && outputs_is_ignored(origin, entry))
		return outputs_skips(self->outputs, origin, entry) ? FREEZE_SKIP : FREEZE_TAKE;
	/* The user's rules often lack these, because a project is new or the tool has its own. */
	if (S_ISDIR(mode) && !lower && !git_path_is_inside(entry->path) &&
	    outputs_is_package_directory(entry))
		table_put(&self->installed, entry->path, NULL);
	if (derive_is_installed(self, entry->path))
		return outputs_skips_installed(self->outputs, origin, entry) ? FREEZE_SKIP
									     : FREEZE_TAKE;
	return S_ISREG(mode) && !lower && git_path_is_object(entry->path) ? FREEZE_TAKE
									  : FREEZE_SEARCH;
}

struct home_choice {
	const struct table *run_files;
	struct outputs *outputs;
};

static enum freeze_choice choose_in_home(const void *context, const struct tree_entry *entry)
{
	const struct home_choice *self = context;

	return table_has(self->run_files, entry->path) ||
			       outputs_skips_in_home(self->outputs, entry)
		       ? FREEZE_SKIP
		       : FREEZE_TAKE;
}

static void leave_out(struct table *paths, const struct policy *policy, const char *path)
{
	const char *inside = path ? path_beneath(path, policy->home) : NULL;

	if (inside)
		table_put(paths, inside, NULL);
}

/* Reading a decoy could raise an alert in the origin, and its logins may have real tokens. */
int derive_list_run_files(struct table *paths, const struct policy *policy, const char *workspace,
			  struct error *err)
{
	policy_foreach(entry, policy, KEY_DECOY_FILES) {
		scoped_free char *path = policy_place(policy, entry->name);

		leave_out(paths, policy, policy_number(policy, KEY_DECOYS, false) ? path : NULL);
	}
	policy_foreach(entry, policy, KEY_KEEP) {
		scoped_persistent_path kept = { 0 };

		if (persistent_path_locate(&kept, policy, entry, workspace, err) < 0)
			return -1;
		leave_out(paths, policy, kept.inside);
	}
	return 0;
}

static int freeze_home(struct derivation *self, struct error *err)
{
	const struct session *origin = self->origin->session;
	scoped_fd int upper = file_make_dirs(self->target->dir, SESSION_HOME, 0700);
	scoped_policy policy = { 0 };
	scoped_table left_out = { 0 };
	const struct home_choice choice = { &left_out, self->outputs };
	const struct freeze_spec spec = { origin, SESSION_HOME, choose_in_home, &choice,
					  .upper = upper };

	if (upper < 0)
		return error_errno(err, "make the home directory");
	if (layers_load(&policy, origin->workspace, path_base(origin->argv.items[0]),
			&origin->profiles, err) < 0 ||
	    derive_list_run_files(&left_out, &policy, origin->workspace, err) < 0)
		return -1;
	/* The HOME of a jail that may nest others is not an overlay. */
	if (policy_number(&policy, KEY_USER_NAMESPACES, false))
		return frozen_copy(origin->dir, &spec, err);
	return frozen_take(&self->home, &spec, err);
}

static int mount_target(struct derivation *self, struct error *err)
{
	if (self->jail_fs.view >= 0)
		return 0;
	if (!self->whole)
		return workspace_mount(&self->jail_fs, self->target, false, err);
	return mount_target(self->whole, err) < 0
		       ? -1
		       : workspace_enter(&self->jail_fs, &self->whole->jail_fs, self->target, err);
}

static int write_content(int parent, const char *name, const struct file_state *state, int fd)
{
	const mode_t mode = (state->mode & 0777) ?: 0644;
	scoped_buffer target = { 0 };
	scoped_fd int to = -1;

	if (state->kind == KIND_SYMLINK)
		return file_read_from_start(fd, &target, PATH_MAX) < 0
			       ? -1
			       : symlinkat(buffer_text(&target), parent, name);
	to = file_open_beneath(parent, name, O_WRONLY | O_CREAT | O_EXCL, 0600);
	if (to < 0 || lseek(fd, 0, SEEK_SET) < 0 || copy_bytes(fd, to) < 0 ||
	    fchmod(to, state->kind == KIND_EXECUTABLE ? mode | S_IXUSR | (mode & 0044) >> 2
						      : mode & ~0111U) < 0)
		return -1;
	return close(take_fd(&to));
}

int derive_hash(struct derivation *self, const char *path, struct file_state *state,
		struct error *err)
{
	self = find_part(self, &path);
	return mount_target(self, err) < 0 ? -1
					   : file_state_hash(state, self->jail_fs.view, path, err);
}

int derive_put(struct derivation *self, const char *path, const struct file_state *state, int fd,
	       struct error *err)
{
	scoped_free char *above = NULL;
	scoped_fd int parent = -1;
	struct stat status;

	self = find_part(self, &path);
	above = xstrdup(path);
	if (mount_target(self, err) < 0)
		return -1;
	if (!file_state_has_content(state)) {
		/* A directory of that name holds other paths, which have their own states. */
		if (file_stat_beneath(self->jail_fs.view, path, &status) < 0 ||
		    S_ISDIR(status.st_mode))
			return 0;
		parent = file_open_parent(self->jail_fs.view, path);
		if (unlinkat(parent, path_base(path), 0) < 0)
			return error_errno(err, "remove %s", path);
		/* As in an export, a directory goes with its last file. */
		while (tree_go_up(above) && unlinkat(self->jail_fs.view, above, AT_REMOVEDIR) == 0)
			continue;
		return 0;
	}
	parent = file_make_parent(self->jail_fs.view, path, 0755);
	if (parent >= 0 && file_remove_tree(parent, path_base(path), err) < 0)
		return -1;
	if (parent < 0 || write_content(parent, path_base(path), state, fd) < 0)
		return error_errno(err, "write %s", path);
	do
		table_put(&self->written, above, NULL);
	while (tree_go_up(above));
	return 0;
}

static int put_base(struct derivation *self, const char *path, const struct base *base,
		    struct error *err)
{
	struct file_state state = base->state;
	scoped_fd int fd = -1;

	/* The host's own git files may have credentials, which the origin's copies lack. */
	if (base->source == BASE_IN_WORKSPACE && git_path_is_inside(path)) {
		if (file_state_open(&state, &fd, self->origin->upper, path, err) < 0)
			return -1;
		return fd < 0 ? 0 : derive_put(self, path, &state, fd, err);
	}
	if (file_state_has_content(&state))
		fd = overlay_open_base(self->origin, path, base, err);
	if (file_state_has_content(&state) && fd < 0)
		return err->code == ESTALE ? error_hint(err, "run 'fumehood sync' first") : -1;
	return derive_put(self, path, &state, fd, err);
}

/* Removals come first, because they make room. An ignored file that was copied stays as it is. */
static int put_bases(struct derivation *self, bool has_content, struct error *err)
{
	const struct overlay *origin = self->origin;

	table_foreach(entry, &origin->bases.paths) {
		const struct base *base = &((const struct base_history *)entry->value)->now;
		bool is_ignored;

		if (base->source == BASE_IN_SNAPSHOT || text_starts(entry->key, BESIDE_PREFIX) ||
		    file_state_has_content(&base->state) != has_content ||
		    git_path_is_object(entry->key))
			continue;
		is_ignored = checkpoint_leaves_out(&origin->ignore, entry->key, false);
		if ((!is_ignored || outputs_has_skipped(self->outputs, origin, entry->key)) &&
		    put_base(self, entry->key, base, err) < 0 &&
		    !(is_ignored && err->code == ESTALE))
			return -1;
	}
	return 0;
}

/* Index 0 is the derivation itself, and its parts follow. */
static struct derivation *directory_at(struct derivation *self, size_t index)
{
	return index ? &self->parts[index - 1] : self;
}

static int add_layers(struct derivation *self, struct error *err)
{
	const struct overlay *origin = self->origin;
	scoped_fd int upper = file_make_dirs(self->target->dir, SESSION_UPPER, 0700);
	const struct freeze_spec spec = { origin->session, SESSION_UPPER, choose_in_workspace,
					  &self, .upper = upper };
	struct setup_record setup = { .snapshot = origin->setup.snapshot,
				      .result = origin->setup.result,
				      .rules = origin->setup.rules };

	if (upper < 0)
		return error_errno(err, "make the upper layer");
	if (frozen_take(&self->files, &spec, err) < 0 ||
	    (!self->whole && freeze_home(self, err) < 0))
		return error_wrap(err, "copy the session's ignored files and HOME");
	setup.files_layer = self->files.path;
	setup.home_layer = self->home.path;
	return setup_record_save(&setup, self->target, err);
}

int derive_begin(struct derivation *self, const struct overlay *origin,
		 const struct session *target, struct sync_lock *locks, struct error *err)
{
	self->origin = origin;
	self->target = target;
	for (size_t i = 0; i < target->part_count; i++) {
		struct derivation part = DERIVATION_INIT;

		part.origin = origin->parts[i];
		part.target = target->parts[i];
		part.whole = self;
		part.outputs = self->outputs;
		*array_push(self->parts, self->part_count) = part;
	}
	session_foreach_directory(each, origin->session)
		if (derive_copy_rules(each, session_directory(target, each->index), err) < 0)
			return -1;
	sync_lock_release(locks);
	for (size_t i = 0; i <= self->part_count; i++)
		if (add_layers(directory_at(self, i), err) < 0)
			return -1;
	for (size_t i = 0; i <= self->part_count; i++)
		if (put_bases(directory_at(self, i), false, err) < 0 ||
		    put_bases(directory_at(self, i), true, err) < 0)
			return -1;
	return 0;
}

/* The source files that the origin has written or deleted, whatever their content is now. */
struct touched {
	const struct derivation *derivation;
	struct strlist paths;
	int64_t newest_second; /* Of their mtimes, apart from those in the future. */
};

static int add_touched(void *context, const char *path, const struct file_state *jail,
		       struct error *err UNUSED)
{
	struct touched *touched = context;
	const struct overlay *origin = touched->derivation->origin;
	const struct base base = overlay_base(origin, path);

	if (tree_is_reserved(path) || derive_is_installed(touched->derivation, path) ||
	    ignore_matches(&origin->ignore, path, jail->kind == KIND_DIRECTORY))
		return 0;
	if (jail->kind == KIND_DIRECTORY && !file_state_has_content(&base.state))
		return 1;
	strlist_add(&touched->paths, path);
	if (jail->mtime <= clock_now())
		touched->newest_second = MAX(touched->newest_second, jail->mtime / NS_PER_SECOND);
	return 1;
}

/* Returns 1, or 0 if there is no such file. */
static int freshen(int view, const char *path, struct error *err)
{
	const struct timespec now = clock_to_timespec(clock_now());
	const struct timespec times[] = { now, now };
	scoped_fd int parent = file_open_parent(view, path);
	struct stat status;

	if (file_stat_beneath(view, path, &status) < 0 || S_ISDIR(status.st_mode))
		return 0;
	return utimensat(parent, path_base(path), times, AT_SYMLINK_NOFOLLOW) < 0
		       ? error_errno(err, "set the time of %s", path)
		       : 1;
}

/*
 * A program that was linked from all the files of a directory looks up to date when one of them is
 * gone. So the others with the same extension get a new time instead.
 */
static int freshen_neighbours(struct derivation *self, const char *path, struct table *done,
			      struct error *err)
{
	const char *extension = strrchr(path_base(path), '.');
	scoped_free char *directory = path_parent(path);
	scoped_free char *key = xasprintf("%s/%s", directory, extension ?: "");
	scoped_strlist names = { 0 };
	off_t cost = 0;

	if (!extension || table_put(done, key, self))
		return 0;
	file_list(self->jail_fs.view, directory, &names);
	for (size_t i = 0; i < names.count && cost < NEIGHBOURS_BYTES_MAX; i++) {
		scoped_free char *other = path_join(directory, names.items[i]);
		struct stat status;

		if (!text_ends(other, extension) || tree_is_reserved(other) ||
		    ignore_matches(&self->origin->ignore, other, false) ||
		    file_stat_beneath(self->jail_fs.view, other, &status) < 0)
			continue;
		if (freshen(self->jail_fs.view, other, err) < 0)
			return -1;
		cost += FILE_COST_BYTES + status.st_size;
	}
	return 0;
}

/* A new directory that has none of its sources would remain for the sake of its build outputs. */
static int remove_new_directory(struct derivation *self, const char *path, struct error *err)
{
	scoped_free char *above = xstrdup(path), *top = NULL;
	scoped_fd int parent = -1;

	while (tree_go_up(above) && !snapshot_find(&self->origin->snapshot, above) &&
	       !table_has(&self->written, above)) {
		free(top);
		top = xstrdup(above);
	}
	parent = top ? file_open_parent(self->jail_fs.view, top) : -1;
	return parent < 0 ? 0 : file_remove_tree(parent, path_base(top), err);
}

/* This walk follows the freezing, so it finds every source of the frozen outputs. */
static int freshen_sources(struct derivation *self, struct touched *touched, struct error *err)
{
	scoped_table done = { 0 };
	int64_t wait;

	if (overlay_walk(self->origin, "", add_touched, touched, err) < 0 ||
	    (touched->paths.count && mount_target(self, err) < 0))
		return -1;
	/* Python and others compare only whole seconds with the time that they recorded. */
	wait = (touched->newest_second + 1) * NS_PER_SECOND - clock_now();
	if (wait > 0)
		usleep((useconds_t)(MIN(wait, NS_PER_SECOND) / 1000 + 1));
	for (size_t i = 0; i < touched->paths.count; i++) {
		const char *path = touched->paths.items[i];
		int exists = freshen(self->jail_fs.view, path, err);

		if (exists < 0 || (!exists && (remove_new_directory(self, path, err) < 0 ||
					       freshen_neighbours(self, path, &done, err) < 0)))
			return -1;
	}
	return 0;
}

static int finish_directory(struct derivation *self, struct error *err)
{
	scoped_sync_state followed = { 0 };
	struct touched touched = { .derivation = self };
	int result = sync_state_load(&followed, self->target, err);

	for (size_t i = 0; i < followed.count && result == 0; i++) {
		const struct followed_repo *repo = &followed.repos[i];

		/* Otherwise no sync has moved it, and the snapshot's state is the user's. */
		if (!file_exists(self->origin->upper, repo->git_common_dir))
			continue;
		if (mount_target(self, err) < 0 || derive_git(&self->jail_fs, repo, err) < 0)
			result = error_wrap(err, "move git to your commit");
	}
	if (result == 0)
		result = freshen_sources(self, &touched, err);
	strlist_free(&touched.paths);
	return result;
}

int derive_finish(struct derivation *self, struct error *err)
{
	int result = 0;

	for (size_t i = 0; i <= self->part_count && result == 0; i++)
		result = finish_directory(directory_at(self, i), err);
	for (size_t i = 0; i <= self->part_count; i++)
		workspace_unmount(&directory_at(self, i)->jail_fs);
	return result;
}

void derive_free(struct derivation *self)
{
	if (self->outputs && !self->whole) {
		outputs_free(self->outputs);
		free(self->outputs);
		self->outputs = NULL;
	}
	while (self->part_count)
		derive_free(&self->parts[--self->part_count]);
	free(self->parts);
	self->parts = NULL;
	workspace_unmount(&self->jail_fs);
	frozen_release(&self->files);
	frozen_release(&self->home);
	table_free(&self->written, NULL);
	table_free(&self->installed, NULL);
}
