#include "core/workspace/sync_write.h"

#include "core/store/blob.h"
#include "core/util/clock.h"
#include "core/util/file.h"
#include "core/util/path.h"
#include "core/util/progress.h"
#include "core/workspace/git_files.h"
#include "core/workspace/tree.h"

#define STAGING STAGING_PREFIX "sync"
#define SLOT "file"

struct sync_writer {
	struct file_plan *plan;
	int view, staging;
};

/* The directory has a .gitignore, so that `git add -A` in the jail skips it. */
static int open_staging(struct sync_writer *writer, struct error *err)
{
	if (writer->staging >= 0)
		return file_remove_tree(writer->staging, SLOT, err);
	if (file_remove_tree(writer->view, STAGING, err) < 0)
		return -1;
	writer->staging = file_make_dirs(writer->view, STAGING, 0700);
	return writer->staging < 0 ? error_errno(err, "make a staging directory in the jail")
				   : file_replace(writer->staging, ".gitignore", "*\n", 2, err);
}

/*
 * An ignored file may be build output, so it keeps the host's mtime. If the jail has edited any
 * source, the mtime is capped at the session's start, so that make still rebuilds it.
 */
static int set_time(const struct sync_writer *writer, const struct file_step *step, int fd)
{
	int64_t limit =
		writer->plan->jail_has_edits ? writer->plan->overlay->session->created : INT64_MAX;
	struct timespec time;

	if (!step->is_ignored && !git_path_is_inside(step->path))
		return 0;
	time = clock_to_timespec(MIN(step->entry->mtime, step->is_ignored ? limit : INT64_MAX));
	return futimens(fd, (struct timespec[]){ time, time });
}

/* Writes the new content to the staging directory. Returns 0 if the host's has changed again. */
static int stage(struct sync_writer *writer, const struct file_step *step, struct error *err)
{
	bool is_stored = step->action == FILE_MERGED || step->base.after.source == BASE_IN_BLOBS;
	scoped_fd int from = is_stored ? blob_open(writer->plan->overlay->session->dir,
						   &step->wanted.digest, err)
				       : git_files_open(writer->plan->host_scan, step->entry);
	scoped_buffer target = { 0 };
	scoped_fd int to = -1;
	struct digest digest;
	off_t size;

	if (from < 0)
		return is_stored ? error_wrap(err, "%s", step->path) : 0;
	if (step->wanted.kind == KIND_SYMLINK)
		return file_read_all(from, &target, PATH_MAX) < 0 ||
				       symlinkat(buffer_text(&target), writer->staging, SLOT) < 0
			       ? error_errno(err, "write %s in the jail", step->path)
			       : 1;
	to = file_open_beneath(writer->staging, SLOT, O_WRONLY | O_CREAT | O_EXCL, 0600);
	if (to < 0 || blob_stream(from, to, &digest, &size) < 0 ||
	    fchmod(to, (step->wanted.mode & 0777) | S_IRUSR) < 0 ||
	    set_time(writer, step, to) < 0 || close(take_fd(&to)) < 0)
		return error_errno(err, "write %s in the jail", step->path);
	return text_equal(digest.hex, step->wanted.digest.hex);
}

static bool is_as_planned(const struct sync_writer *writer, const struct file_step *step,
			  const char *path, int *lease)
{
	return transaction_keep_writers_out(writer->plan->overlay->upper, path, lease) &&
	       file_state_is_at(&step->jail, writer->view, path);
}

static void remove_if_empty(int view, const char *path)
{
	scoped_fd int parent = file_open_parent(view, path);

	unlinkat(parent, path_base(path), AT_REMOVEDIR);
}

static void remove_empty_tree(int view, const char *top)
{
	scoped_strlist directories = { 0 };

	tree_list_directories(&directories, view, top);
	for (size_t i = directories.count; i--;)
		remove_if_empty(view, directories.items[i]);
}

/* The old file is checked again after the exchange, so that a concurrent write is never lost. */
static int replace(struct sync_writer *writer, struct file_step *step, struct error *err)
{
	const char *name = path_base(step->path);
	bool had_file = file_state_has_content(&step->jail), deletes = step->action == FILE_DELETE;
	unsigned int how = had_file && !deletes ? RENAME_EXCHANGE : RENAME_NOREPLACE;
	scoped_fd int parent = -1, lease = -1, slot_lease = -1;
	struct file_state now;
	int result;

	if (open_staging(writer, err) < 0)
		return -1;
	if (!deletes && (result = stage(writer, step, err)) <= 0)
		return result;
	if (step->jail.kind == KIND_DIRECTORY)
		remove_empty_tree(writer->view, step->path);
	if (had_file && !is_as_planned(writer, step, step->path, &lease))
		return 0;
	parent = deletes ? file_open_parent(writer->view, step->path)
			 : file_make_parent(writer->view, step->path, 0755);
	if (parent < 0 || (deletes ? renameat2(parent, name, writer->staging, SLOT, how)
				   : renameat2(writer->staging, SLOT, parent, name, how)) < 0)
		return file_is_missing(errno) || errno == EEXIST
			       ? 0
			       : error_errno(err, "write %s in the jail", step->path);
	if (had_file && !is_as_planned(writer, step, STAGING "/" SLOT, &slot_lease))
		return renameat2(writer->staging, SLOT, parent, name, how) < 0 && errno != EEXIST
			       ? error_errno(err, "restore %s in the jail", step->path)
			       : 0;
	if (step->base.after.source == BASE_IN_WORKSPACE &&
	    file_state_stat(&now, writer->plan->overlay->upper, step->path, err) == 0)
		step->base.after.written = now.ctime;
	return 1;
}

static int take_step(struct sync_writer *writer, struct file_step *step, struct error *err)
{
	scoped_fd int made UNUSED = -1;

	switch (step->action) {
	case FILE_KEEP:
		break;
	case FILE_MAKE_DIRECTORY:
		made = file_make_dirs(writer->view, step->path,
				      (step->entry->mode & 0777) | S_IRWXU);
		break;
	case FILE_REMOVE_DIRECTORY:
		remove_if_empty(writer->view, step->path);
		break;
	case FILE_COPY:
	case FILE_MERGED:
	case FILE_DELETE:
		return replace(writer, step, err);
	}
	return 1;
}

/*
 * Deletions come first, because they can make room for new files. The old name of a renamed file is
 * removed last, so that a failure in between cannot lose its edits. So are directories, deepest
 * first, since they may not be empty until then.
 */
static int pass_of(const struct file_step *step)
{
	if (step->carries_edits || step->action == FILE_REMOVE_DIRECTORY)
		return 2;
	return step->action == FILE_DELETE ? 0 : 1;
}

int sync_write(struct file_plan *plan, bool with_conflicts, struct error *err)
{
	struct sync_writer writer = { plan, plan->jail_fs->view, -1 };
	bool all_done = true;
	struct error later;
	int result = 0;

	for (int pass = 0; pass < 3 && (pass < 2 || all_done); pass++) {
		for (size_t i = 0; i < plan->count && result >= 0; i++) {
			struct file_step *step = &plan->steps[pass == 1 ? i : plan->count - 1 - i];

			if (pass_of(step) != pass || (step->conflict && !with_conflicts))
				continue;
			progress_report("syncing files", i, plan->count);
			result = take_step(&writer, step, err);
			step->is_done = result > 0;
			all_done &= step->is_done;
		}
	}
	if (writer.staging >= 0) {
		close(writer.staging);
		file_remove_tree(writer.view, STAGING, &later);
	}
	return result < 0 ? -1 : all_done;
}
