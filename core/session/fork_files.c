#include "core/session/fork_files.h"

#include "core/policy/layers.h"
#include "core/session/derive.h"
#include "core/setup/persistent_paths.h"
#include "core/store/parts.h"
#include "core/util/clock.h"
#include "core/util/file.h"
#include "core/util/path.h"

struct mirror {
	struct fork_files *files;
	char *source, *target; /* Absolute. */
	int copy;
	struct manifest copied;
	struct overlay overlay; /* For an upper layer from which outputs are left out. */
	char *in_home;		/* Its path from the jail's HOME, or NULL. */
	char *shared; /* Its path in the jail if other sessions write to it too, or NULL. */
};

/* The git that made a lock file is not in the fork, so nothing there would ever remove it. */
static bool is_transient(const struct tree_entry *entry)
{
	return text_starts(entry->path, STAGING_PREFIX) ||
	       (S_ISREG(entry->status.st_mode) && text_ends(entry->name, ".lock") &&
		git_path_is_inside(entry->path));
}

/*
 * An assistant continues the newest conversation that it finds, so the fork must not get those that
 * other sessions have had since the origin started. Without files.gate, no write is recorded.
 */
static bool is_others_conversation(const struct mirror *self, const struct tree_entry *entry)
{
	const struct timeline *timeline = self->files->timeline;
	scoped_free char *path = path_join(self->shared, entry->path);

	return (text_ends(entry->name, ".jsonl") || text_ends(entry->name, ".json")) &&
	       timeline->run_period_count && timeline->file_count &&
	       clock_from_timespec(entry->status.st_mtim) > timeline->run_periods[0].started &&
	       !table_has(&timeline->file_index, path);
}

static enum freeze_choice choose(const void *context, const struct tree_entry *entry)
{
	const struct mirror *self = context;
	struct fork_files *files = self->files;
	scoped_free char *in_home = self->in_home ? path_join(self->in_home, entry->path) : NULL;

	if (is_transient(entry) || (in_home && table_has(&files->run_files, in_home)) ||
	    (self->shared && is_others_conversation(self, entry)))
		return FREEZE_SKIP;
	return self->overlay.session && outputs_is_ignored(&self->overlay, entry) &&
			       outputs_skips(&files->outputs, &self->overlay, entry)
		       ? FREEZE_SKIP
		       : FREEZE_TAKE;
}

static struct mirror *add_mirror(struct fork_files *self, const char *source,
				 const struct session *fork, const char *name, struct error *err)
{
	struct mirror *mirror = xcalloc(1, sizeof(*mirror));

	*mirror = (struct mirror){ self, xstrdup(source), path_join(fork->path, name),
				   file_make_dirs(fork->dir, name, 0700), .overlay = OVERLAY_INIT };
	*array_push(self->mirrors, self->count) = mirror;
	if (mirror->copy >= 0)
		return mirror;
	error_errno(err, "make %s", mirror->target);
	return NULL;
}

static struct mirror *add_own(struct fork_files *self, const struct session *origin,
			      const struct session *fork, const char *name, struct error *err)
{
	scoped_free char *source = path_join(origin->path, name);

	return add_mirror(self, source, fork, name, err);
}

/* The kept directories that are masked are those with conversations. The others stay shared. */
static int add_conversations(struct fork_files *self, const struct policy *policy,
			     const struct session *origin, const struct session *fork,
			     struct error *err)
{
	policy_foreach(entry, policy, KEY_KEEP) {
		scoped_persistent_path kept = { 0 };
		scoped_free char *own = NULL, *name = NULL;
		struct mirror *mirror;

		if (persistent_path_locate(&kept, policy, entry, origin->workspace, err) < 0)
			return -1;
		if (!kept.inside || kept.is_file || !entry->is_masked)
			continue;
		own = persistent_path_own(origin, kept.stored);
		name = path_join(SESSION_KEPT, path_base(kept.stored));
		if (!(mirror = add_mirror(self, own ?: kept.stored, fork, name, err)))
			return -1;
		mirror->in_home = xstrdup(path_beneath(kept.inside, policy->home));
		mirror->shared = own ? NULL : xstrdup(kept.inside);
	}
	return 0;
}

int fork_files_open(struct fork_files *self, const struct session *origin,
		    const struct session *fork, bool leaves_outputs_out,
		    const struct timeline *timeline, struct error *err)
{
	scoped_policy policy = { 0 };
	struct mirror *mirror;

	self->timeline = timeline;
	if (layers_load(&policy, origin->workspace, path_base(origin->argv.items[0]),
			&origin->profiles, err) < 0 ||
	    derive_list_run_files(&self->run_files, &policy, origin->workspace, err) < 0)
		return -1;
	if (leaves_outputs_out)
		outputs_leave_out(&self->outputs, &policy);
	session_foreach_directory(each, origin) {
		mirror = add_own(self, each, session_directory(fork, each->index), SESSION_UPPER,
				 err);
		if (!mirror ||
		    (leaves_outputs_out && overlay_open(&mirror->overlay, each, err) < 0))
			return -1;
	}
	if (!(mirror = add_own(self, origin, fork, SESSION_HOME, err)))
		return -1;
	mirror->in_home = xstrdup("");
	if (file_exists(origin->dir, SESSION_BESIDE) &&
	    !add_own(self, origin, fork, SESSION_BESIDE, err))
		return -1;
	return add_conversations(self, &policy, origin, fork, err);
}

int fork_files_update(struct fork_files *self, struct error *err)
{
	bool has_changed = false;

	for (size_t i = 0; i < self->count; i++) {
		struct mirror *mirror = self->mirrors[i];
		scoped_free char *parent = path_parent(mirror->source);
		scoped_fd int dir = open(parent, O_PATH | O_DIRECTORY | O_CLOEXEC);
		const struct freeze_spec spec = {
			.name = path_base(mirror->source), choose, mirror, mirror->copy
		};
		int result = dir < 0 ? error_errno(err, "open %s", parent)
				     : frozen_mirror(&mirror->copied, dir, &spec, err);

		if (result < 0)
			return error_wrap(err, "copy %s", mirror->source);
		has_changed |= result && !mirror->shared;
	}
	return has_changed;
}

/* If the conversations were masked, the copy gets the record of that, with the current time. */
static int copy_masked_record(const struct mirror *mirror, struct error *err)
{
	scoped_free char *from = xasprintf("%s" PERSISTENT_MASKED_SUFFIX, mirror->source);
	scoped_free char *to = xasprintf("%s" PERSISTENT_MASKED_SUFFIX, mirror->target);
	scoped_buffer record = { 0 };
	struct stat status;

	if (stat(from, &status) < 0 || file_read(AT_FDCWD, from, &record, JSON_FILE_MAX) < 0)
		return 0;
	manifest_foreach(entry, &mirror->copied)
		if (S_ISREG(entry->mode) && entry->ctime >= clock_from_timespec(status.st_mtim))
			return 0;
	return file_write(AT_FDCWD, to, buffer_text(&record), 0600) < 0
		       ? error_errno(err, "write %s", to)
		       : 0;
}

int fork_files_finish(const struct fork_files *self, struct error *err)
{
	for (size_t i = 0; i < self->count; i++)
		if (frozen_finish_mirror(&self->mirrors[i]->copied, self->mirrors[i]->copy, err) <
			    0 ||
		    copy_masked_record(self->mirrors[i], err) < 0)
			return -1;
	return 0;
}

int fork_files_open_kept(const struct fork_files *self, const char *path)
{
	/* The kept directories come after HOME, and cover it. */
	for (size_t i = self->count; i--;) {
		const struct mirror *mirror = self->mirrors[i];
		const char *inside = mirror->in_home ? path_beneath(path, mirror->in_home) : NULL;

		if (inside)
			return file_open_regular(mirror->copy, inside);
	}
	return -1;
}

void fork_files_free(struct fork_files *self)
{
	for (size_t i = 0; i < self->count; i++) {
		struct mirror *mirror = self->mirrors[i];

		free(mirror->source);
		free(mirror->target);
		free(mirror->in_home);
		free(mirror->shared);
		close_fd(&mirror->copy);
		manifest_free(&mirror->copied);
		overlay_close(&mirror->overlay);
		free(mirror);
	}
	free(self->mirrors);
	table_free(&self->run_files, NULL);
	outputs_free(&self->outputs);
}
