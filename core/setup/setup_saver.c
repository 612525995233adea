#include "core/setup/setup_saver.h"

#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/prctl.h>

#include "core/sandbox/stage.h"
#include "core/setup/setup_inputs.h"
#include "core/store/directories.h"
#include "core/util/file.h"
#include "core/util/path.h"
#include "core/workspace/checkpoints.h"
#include "core/workspace/frozen.h"

#define CA_VARIABLE "SSL_CERT_FILE=/"
#define BUNDLE_BYTES_MAX (32 << 20)
#define MARKER_LENGTH_MIN 8

struct setup_saver {
	const struct setup_job *job;
	struct overlay overlay;
	struct input_watch watch;
	struct table populated; /* The status of each path that HOME had before the commands. */
	struct strlist beside;	/* The names that the workspace's parent had then. */
	struct strlist markers; /* Text that is valid only in this run. */
	char *obstacle;		/* Why the result cannot be cached, or NULL. */
	bool is_undone_by_resume;
};

/* One copy of a part of the upper layer or of HOME. */
struct pass {
	struct setup_saver *saver;
	struct table *taken;
	bool takes_ignored;
};

static void object(struct setup_saver *self, const char *verb, const char *path, const char *why)
{
	if (!self->obstacle)
		self->obstacle = xasprintf("it %s %.200s, %s", verb, path, why);
}

static int note_populated(void *context, const struct tree_entry *entry, struct error *err UNUSED)
{
	struct stat *copy = xcalloc(1, sizeof(*copy));

	*copy = entry->status;
	table_put(context, entry->path, copy);
	return 1;
}

/* The run's own CA is the first in the bundle, and its first line has the serial number. */
static void list_markers(struct strlist *markers, const struct helper_populate *jail, int root)
{
	for (size_t i = 0; i < jail->placeholders.count; i++)
		if (strlen(jail->placeholders.items[i]) >= MARKER_LENGTH_MIN)
			strlist_add(markers, jail->placeholders.items[i]);
	for (size_t i = 0; i < jail->environment.count; i++) {
		const char *variable = jail->environment.items[i], *line;
		scoped_buffer pem = { 0 };

		if (text_starts(variable, CA_VARIABLE) &&
		    file_read_regular(root, variable + strlen(CA_VARIABLE), &pem,
				      BUNDLE_BYTES_MAX) == 0 &&
		    (line = strchr(buffer_text(&pem), '\n')))
			strlist_adopt(markers, xstrndup(line + 1, strcspn(line + 1, "\n")));
	}
}

static bool has_marker(const struct setup_saver *self, const struct tree_entry *entry)
{
	const size_t size = (size_t)entry->status.st_size;
	scoped_fd int handle = tree_find(entry->dir, entry->name);
	scoped_fd int fd = handle < 0 ? -1 : tree_read(handle);
	char *data = mmap(NULL, size, PROT_READ, MAP_PRIVATE, fd, 0);
	bool found = data == MAP_FAILED;

	for (size_t i = 0; !found && i < self->markers.count; i++)
		found = memmem(data, size, self->markers.items[i], strlen(self->markers.items[i]));
	if (data != MAP_FAILED)
		munmap(data, size);
	return found;
}

/* No process is left in the jail, so the file stays as it was checked. */
static enum freeze_choice take(struct setup_saver *self, const struct tree_entry *entry)
{
	if (!self->obstacle && S_ISREG(entry->status.st_mode) && entry->status.st_size &&
	    self->markers.count && has_marker(self, entry)) {
		object(self, "wrote", entry->path, "which has a placeholder or the CA of this run");
		self->is_undone_by_resume = true;
	}
	return self->obstacle ? FREEZE_SKIP : FREEZE_TAKE;
}

static enum freeze_choice choose_in_scratch(const void *context, const struct tree_entry *entry)
{
	return take(((const struct pass *)context)->saver, entry);
}

static enum freeze_choice choose_in_home(const void *context, const struct tree_entry *entry)
{
	struct setup_saver *self = ((const struct pass *)context)->saver;
	const struct stat *before = table_get(&self->populated, entry->path), *now = &entry->status;
	scoped_free char *path = NULL;

	if (!before)
		return take(self, entry);
	if (S_ISDIR(now->st_mode))
		return FREEZE_SEARCH;
	if (before->st_ino == now->st_ino && before->st_size == now->st_size &&
	    memcmp(&before->st_mtim, &now->st_mtim, sizeof(now->st_mtim)) == 0)
		return FREEZE_SKIP;
	path = path_join("~", entry->path);
	object(self, "changed", path, "which fumehood writes at each start");
	self->is_undone_by_resume = true;
	return FREEZE_SKIP;
}

/*
 * A directory that is not ignored, and that is new or hides the snapshot's, goes with the changes
 * as a whole, since it would hide a layer beneath it too.
 */
static enum freeze_choice choose_in_workspace(const void *context, const struct tree_entry *entry)
{
	const struct pass *pass = context;
	struct setup_saver *self = pass->saver;
	const char *path = entry->path;
	const struct manifest_entry *lower = snapshot_find(&self->overlay.snapshot, path);
	const bool is_dir = S_ISDIR(entry->status.st_mode), was_dir = lower && S_ISDIR(lower->mode);
	scoped_free char *parent = path_parent(path);

	if (!table_has(pass->taken, parent)) {
		const bool is_ignored = checkpoint_leaves_out(
			&self->overlay.ignore, path,
			is_dir || (S_ISCHR(entry->status.st_mode) && was_dir));
		const bool is_git = !is_ignored && git_path_is_inside(path);

		if (!is_ignored && is_dir && was_dir && !tree_is_opaque(entry->dir, entry->name))
			return FREEZE_SEARCH;
		if (is_ignored != pass->takes_ignored || text_starts(path, STAGING_PREFIX) ||
		    (is_git && text_ends(path, "/index")))
			return FREEZE_SKIP;
		if (is_git && !text_ends(path, "/config") && !path_has_component(path, "hooks"))
			object(self, "changed", path, "which belongs to the session's repository");
		input_watch_add(&self->watch, path);
	}
	if (is_dir)
		table_put(pass->taken, path, NULL);
	return take(self, entry);
}

/* A part that stays empty is removed, so that no jail mounts it. */
static int copy_part(struct pass pass, struct freeze_spec spec, int draft, const char *part,
		     struct error *err)
{
	scoped_fd int to = file_make_dirs(draft, part, 0700);
	scoped_table taken = { 0 };

	if (to < 0)
		return error_errno(err, "make a directory");
	pass.taken = &taken;
	spec.context = &pass;
	spec.upper = to;
	if (frozen_copy(pass.saver->job->session->dir, &spec, err) < 0)
		return -1;
	unlinkat(draft, part, AT_REMOVEDIR);
	return 0;
}

/* The workspace's parent is no overlay, so it has no place for a layer. */
static void check_beside(struct setup_saver *self)
{
	const struct session *session = self->job->session;
	scoped_strlist names = { 0 };

	file_list(session->dir, SESSION_BESIDE, &names);
	for (size_t i = 0; i < names.count; i++)
		if (!strlist_has(&self->beside, names.items[i]))
			object(self, "made", names.items[i], "which is beside the workspace");
}

static int fill_draft(struct setup_saver *self, int draft, struct error *err)
{
	const struct freeze_spec upper = { .name = SESSION_UPPER, .choose = choose_in_workspace };
	const struct mount_plan *plan = &self->job->layout->plan;
	const struct pass pass = { .saver = self }, ignored = { self, .takes_ignored = true };

	for (size_t i = 0; i < plan->steps.count; i++) {
		const struct mount_step *step = &plan->steps.items[i];
		scoped_free char *scratch = xasprintf(STAGE_SCRATCH "/%zu/" SESSION_UPPER, i);
		scoped_free char *part = setup_record_mount_part(step->target);
		struct freeze_spec spec = { .name = scratch, .choose = choose_in_scratch };

		if (step->kind == MOUNT_HOME)
			spec = (struct freeze_spec){ .name = SESSION_HOME,
						     .choose = choose_in_home };
		if ((step->kind == MOUNT_HOME || step->kind == MOUNT_SCRATCH) &&
		    copy_part(pass, spec, draft, part, err) < 0)
			return -1;
	}
	return copy_part(pass, upper, draft, SETUP_CHANGES, err) < 0
		       ? -1
		       : copy_part(ignored, upper, draft, SETUP_FILES, err);
}

static int save_inputs(struct setup_saver *self, int draft, struct error *err)
{
	struct setup_inputs inputs = { 0 };
	scoped_json *object = NULL;

	if (overlay_reload(&self->overlay, err) < 0)
		return -1;
	if (self->overlay.bases.paths.count)
		return error_set(err, "the workspace changed while it ran");
	input_watch_finish(&self->watch, &inputs);
	object = schema_to_json(setup_inputs_schema(), &inputs, json_object());
	schema_free(setup_inputs_schema(), &inputs);
	return json_save(draft, SETUP_INPUTS, object, err);
}

/* Sessions depend on a result for good, so it is on disk before it gets its name. */
static int save(struct setup_saver *self, struct error *err)
{
	scoped_free char *name = setup_cache_new_name(self->job);
	scoped_free char *draft_name = xasprintf(SETUP_DRAFT_PREFIX "%s", name);
	scoped_fd int cache = directory_open_state(SETUP_CACHE, err);
	scoped_fd int draft = -1;

	if (cache < 0)
		return -1;
	if (mkdirat(cache, draft_name, 0700) == 0)
		draft = directory_lock(cache, draft_name, LOCK_EX);
	if (draft < 0)
		return error_errno(err, "make a directory");
	input_watch_read(&self->watch);
	check_beside(self);
	if (fill_draft(self, draft, err) < 0)
		return -1;
	if (self->obstacle)
		return error_set(err, "%s", self->obstacle);
	if (save_inputs(self, draft, err) < 0)
		return -1;
	return file_sync_system(draft, "") < 0 || renameat(cache, draft_name, cache, name) < 0
		       ? error_errno(err, "save it")
		       : 0;
}

/* A resumed session's result is not saved, but its HOME shows whether the next resume undoes it. */
static int check_home(void *context, const struct tree_entry *entry, struct error *err UNUSED)
{
	return choose_in_home(context, entry) == FREEZE_SEARCH;
}

/* A new session's commands saw the snapshot, even if a sync has come since. */
static int mark_done(struct setup_saver *self, struct error *err)
{
	struct setup_inputs inputs = { 0 };
	struct digest synced = { 0 };
	int result;

	input_watch_read(&self->watch);
	input_watch_list(&self->watch, &inputs);
	if (self->job->launch->resume)
		synced = setup_inputs_hash_synced(&inputs, &self->overlay);
	schema_set_text(&inputs.synced, synced.hex);
	result = setup_cache_mark_done(self->job, &inputs, err);
	schema_free(setup_inputs_schema(), &inputs);
	return result;
}

static void finish(struct setup_saver *self, int home, struct strlist *notices)
{
	struct error err;

	/* A result has no place for what the commands read or wrote in a part. */
	if (self->job->launch->resume || self->job->session->part_count)
		tree_walk(home, "", check_home, &(struct pass){ .saver = self }, &err);
	else if (save(self, &err) < 0)
		strlist_adopt(notices,
			      xasprintf("the set-up is not cached, so the next session runs "
					"it again: %s",
					err.message));
	if (!self->is_undone_by_resume && mark_done(self, &err) < 0)
		strlist_add(notices, err.message);
}

static bool await_request(struct setup_saver *self, int channel)
{
	struct pollfd ready[] = { { channel, POLLIN, 0 }, { self->watch.watcher.fd, POLLIN, 0 } };
	scoped_helper_message request = { 0 };

	while (TEMP_FAILURE_RETRY(poll(ready, ARRAY_SIZE(ready), -1)) > 0 && !ready[0].revents)
		input_watch_read(&self->watch);
	return helper_receive(channel, &request) == 0 && request.type == HELPER_SAVE_SETUP;
}

void setup_saver_run(int channel, const struct setup_job *job, const struct helper_populate *jail,
		     int root, int view)
{
	struct setup_saver self = { job, .watch.watcher.fd = -1 };
	struct helper_message reply = { .type = HELPER_DONE };
	const int home = tree_find(job->session->dir, SESSION_HOME);
	struct error err;

	prctl(PR_SET_PDEATHSIG, SIGKILL);
	if (overlay_open(&self.overlay, job->session, &err) < 0 ||
	    tree_walk(home, "", note_populated, &self.populated, &err) < 0)
		reply.error = err.message;
	else
		input_watch_open(&self.watch, &self.overlay, view);
	file_list(job->session->dir, SESSION_BESIDE, &self.beside);
	list_markers(&self.markers, jail, root);
	/* An open descriptor would keep the jail's overlays mounted after the run. */
	close(root);
	close(view);
	if (helper_send(channel, &reply) < 0 || reply.error || !await_request(&self, channel))
		_exit(0);
	finish(&self, home, &reply.notices);
	helper_send(channel, &reply);
	setup_cache_collect();
	_exit(0);
}
