/*
 * New files are written to a staging directory first. Then old files move into it, deepest first,
 * and new files move out of it. So everything that needs space happens before anything changes,
 * and rolling back needs only renames. Which of a step's two slots exist shows how far it got.
 * Each phase is synced before the next begins, so that this also holds after a power cut.
 */
#include "core/workspace/transaction.h"

#include <signal.h>
#include <stdio.h>

#include "core/store/blob.h"
#include "core/util/file.h"
#include "core/util/path.h"
#include "core/util/progress.h"
#include "core/workspace/tree.h"

#define NAME_MAX_BYTES 48
#define SYNC_EACH_MAX 64  /* With more files, one sync of the file system is faster. */
#define STAGED "complete" /* Created once every new file is staged. */
#define STAGING(transaction) staging_name((char[NAME_MAX_BYTES]){ 0 }, transaction)
#define TARGET(run, fd)                                                                            \
	(&(struct metadata_target){ fd, (run)->step->path, (run)->transaction->notices })

/* A step that is being run or rolled back. */
struct step_run {
	const struct transaction *transaction;
	const struct step *step;
	const char *name; /* The last part of its path. */
	const char *staging_path;
	int staging;
	char new_slot[NAME_MAX_BYTES], old_slot[NAME_MAX_BYTES]; /* Names in `staging`. */
};

static const char *staging_name(char out[NAME_MAX_BYTES], const struct transaction *transaction)
{
	snprintf(out, NAME_MAX_BYTES, STAGING_PREFIX "%s", transaction->id);
	return out;
}

static uint64_t mount_of(int dir, const char *path)
{
	scoped_fd int fd = file_open_beneath(dir, path, O_PATH | O_DIRECTORY, 0);
	struct statx status;

	return fd < 0 || statx(fd, "", AT_EMPTY_PATH, STATX_MNT_ID, &status) < 0
		       ? 0
		       : status.stx_mnt_id;
}

/* Renames cannot cross mounts, so each mount inside the workspace has its own staging directory. */
static char *staging_for(const struct transaction *transaction, size_t index)
{
	scoped_free char *top = path_parent(transaction->steps[index]->path);
	uint64_t own = 0;

	for (char *above; *top; free(top), top = above) {
		own = own ? own : mount_of(transaction->root, top);
		if (own == mount_of(transaction->root, ""))
			return xstrdup(STAGING(transaction));
		above = path_parent(top);
		if (own && mount_of(transaction->root, above) != own) {
			free(above);
			break;
		}
	}
	return path_join(top, STAGING(transaction));
}

/* The root's staging directory comes first. */
static struct strlist list_staging(const struct transaction *transaction)
{
	struct strlist found = { 0 };
	scoped_table parents = { 0 };

	strlist_add(&found, STAGING(transaction));
	for (size_t i = 0; i < transaction->count; i++) {
		scoped_free char *parent = path_parent(transaction->steps[i]->path);
		scoped_free char *staging =
			table_put(&parents, parent, &parents) ? NULL : staging_for(transaction, i);

		if (staging)
			strlist_add_once(&found, staging);
	}
	return found;
}

/* Syncs each staging directory that exists and the one above it, or their whole file systems. */
static int sync_staging(const struct transaction *transaction, bool whole, struct error *err)
{
	scoped_strlist staging = list_staging(transaction);

	for (size_t i = 0; i < staging.count; i++) {
		const char *path = staging.items[i];
		scoped_free char *top = path_parent(path);

		if (whole ? file_sync_system(transaction->root, top) < 0
			  : (file_sync(transaction->root, path) < 0 && errno != ENOENT) ||
				    file_sync(transaction->root, top) < 0)
			return error_errno(err, "sync %s", path);
	}
	return 0;
}

/* Syncs every directory that the steps create, remove or change an entry of. */
static int sync_changes(const struct transaction *transaction, struct error *err)
{
	scoped_table changed = { 0 };

	for (size_t i = 0; i < transaction->count; i++) {
		const struct step *step = transaction->steps[i];
		scoped_free char *parent = path_parent(step->path);

		table_put(&changed, parent, NULL);
		if (step->before.kind == KIND_DIRECTORY || step->after.kind == KIND_DIRECTORY)
			table_put(&changed, step->path, NULL);
	}
	if (changed.count > SYNC_EACH_MAX)
		return sync_staging(transaction, true, err);
	table_foreach(entry, &changed) {
		if (file_sync(transaction->root, entry->key) == 0 || file_is_missing(errno))
			continue;
		/* A directory can be writable and yet not readable. */
		return errno == EACCES ? sync_staging(transaction, true, err)
				       : error_errno(err, "sync the directory %s",
						     *entry->key ? entry->key : ".");
	}
	return sync_staging(transaction, false, err);
}

static int take_step(int (*phase)(const struct step_run *, struct error *),
		     const struct transaction *transaction, size_t index, struct error *err)
{
	const struct step *step = transaction->steps[index];
	scoped_free char *path = staging_for(transaction, index);
	scoped_fd int staging = file_make_dirs(transaction->root, path, 0700);
	struct step_run run = { transaction, step, path_base(step->path), path,
				.staging = staging };

	if (staging < 0)
		return error_errno(err, "make the staging directory %s", path);
	snprintf(run.new_slot, sizeof(run.new_slot), "new-%zu", index);
	snprintf(run.old_slot, sizeof(run.old_slot), "old-%zu", index);
	return phase(&run, err);
}

/* Some file systems lack RENAME_NOREPLACE. */
static int move_to_free_name(int from_dir, const char *from, int to_dir, const char *to)
{
	if (renameat2(from_dir, from, to_dir, to, RENAME_NOREPLACE) == 0)
		return 0;
	if (errno != EINVAL)
		return -1;
	if (!file_exists(to_dir, to))
		return renameat(from_dir, from, to_dir, to);
	errno = EEXIST;
	return -1;
}

static int stage_symlink(const struct step_run *run, struct error *err)
{
	const struct step *step = run->step;
	scoped_fd int blob = blob_open(run->transaction->session_dir, &step->after.digest, err);
	scoped_buffer text = { 0 };
	scoped_fd int fd = -1;

	if (blob < 0)
		return error_wrap(err, "%s", step->path);
	if (file_read_all(blob, &text, PATH_MAX) < 0 ||
	    symlinkat(buffer_text(&text), run->staging, run->new_slot) < 0)
		return error_errno(err, "write %s", step->path);
	if (step->new_metadata &&
	    ((fd = file_open_beneath(run->staging, run->new_slot, O_PATH, 0)) < 0 ||
	     metadata_write(step->new_metadata, TARGET(run, fd), 0) < 0))
		return error_errno(err, "write %s", step->path);
	return 0;
}

static int stage(const struct step_run *run, struct error *err)
{
	const struct step *step = run->step;
	scoped_fd int fd = -1;

	if (step->after.kind == KIND_SYMLINK)
		return stage_symlink(run, err);
	fd = file_open_beneath(run->staging, run->new_slot, O_WRONLY | O_CREAT | O_EXCL, 0600);
	if (fd < 0)
		return error_errno(err, "write %s", step->path);
	if (step->new_metadata)
		metadata_write_flags(step->new_metadata, TARGET(run, fd));
	if (blob_copy(run->transaction->session_dir, &step->after.digest, fd, err) < 0)
		return error_wrap(err, "write %s", step->path);
	if ((step->new_metadata
		     ? metadata_write(step->new_metadata, TARGET(run, fd), step->after.mode)
		     : fchmod(fd, step->after.mode & 0777)) < 0 ||
	    (run->transaction->count <= SYNC_EACH_MAX && fsync(fd) < 0) || close(take_fd(&fd)) < 0)
		return error_errno(err, "write %s", step->path);
	return 0;
}

static int changed_meanwhile(const struct step *step, struct error *err)
{
	return error_set(err, "%s changed while it was being replaced; try again", step->path);
}

bool transaction_keep_writers_out(int upper, const char *path, int *lease)
{
	*lease = file_open_regular(upper, path);
	/* A new writer breaks the lease, and the default signal, SIGIO, would kill this process. */
	return *lease < 0 || fcntl(*lease, F_SETSIG, SIGURG) < 0 ||
	       fcntl(*lease, F_SETLEASE, F_RDLCK) == 0 || errno != EAGAIN;
}

static bool is_old_in_use(const struct step_run *run)
{
	scoped_free char *path = path_join(run->staging_path, run->old_slot);
	scoped_fd int lease = -1;

	return run->transaction->upper >= 0 &&
	       !transaction_keep_writers_out(run->transaction->upper, path, &lease);
}

/* The file is checked after it was moved away, so that a concurrent save is never lost. */
static int move_old_out(const struct step_run *run, struct error *err)
{
	const struct step *step = run->step;
	scoped_fd int parent = file_open_parent(run->transaction->root, step->path);

	if (step->before.kind == KIND_DIRECTORY) {
		if (step->after.kind == KIND_DIRECTORY ||
		    (parent >= 0 && unlinkat(parent, run->name, AT_REMOVEDIR) == 0) ||
		    step->after.kind == KIND_ABSENT)
			return 0;
		return error_errno(err, "remove the directory %s", step->path);
	}
	if (parent < 0 || renameat(parent, run->name, run->staging, run->old_slot) < 0)
		return file_is_missing(errno) ? changed_meanwhile(step, err)
					      : error_errno(err, "replace %s", step->path);
	if (is_old_in_use(run))
		return error_set(
			err,
			"a program in the jail has %s open for writing; end it, or try again later",
			step->path);
	return file_state_is_at(&step->before, run->staging, run->old_slot)
		       ? 0
		       : changed_meanwhile(step, err);
}

/* Creates the step's directory with its new metadata, or for a rollback with its old metadata. */
static int make_directory(const struct step_run *run, int parent, bool as_before)
{
	const struct step *step = run->step;
	const struct metadata *metadata = as_before ? step->old_metadata : step->new_metadata;
	mode_t mode = as_before ? step->before.mode : step->after.mode;
	scoped_fd int made = -1;

	if (mkdirat(parent, run->name, metadata ? 0700 : 0777) < 0) {
		if (errno != EEXIST)
			return -1;
		/* A rollback may have been interrupted right after it created the directory. */
		if (!as_before || !metadata)
			return 0;
	}
	if (!mode)
		return 0;
	made = file_open_beneath(parent, run->name, O_RDONLY | O_DIRECTORY, 0);
	if (made < 0)
		return as_before && file_is_missing(errno) ? 0 : -1;
	if (!metadata)
		return fchmod(made, mode | S_IRWXU);
	metadata_write_flags(metadata, TARGET(run, made));
	/* A directory that was never removed may belong to another user. */
	return metadata_write(metadata, TARGET(run, made), mode | S_IRWXU) == 0 ||
			       (as_before && errno == EPERM)
		       ? 0
		       : -1;
}

static int move_new_in(const struct step_run *run, struct error *err)
{
	const struct step *step = run->step;
	scoped_fd int parent = file_open_parent(run->transaction->root, step->path);

	if (parent >= 0 &&
	    (step->after.kind == KIND_DIRECTORY
		     ? make_directory(run, parent, false)
		     : move_to_free_name(run->staging, run->new_slot, parent, run->name)) == 0)
		return 0;
	return errno == EEXIST ? changed_meanwhile(step, err)
			       : error_errno(err, "write %s", step->path);
}

int transaction_stage(const struct transaction *transaction, struct error *err)
{
	scoped_strlist staging = list_staging(transaction);
	scoped_free char *mark = path_join(STAGING(transaction), STAGED);
	scoped_fd int marked = -1;

	for (size_t i = 0; i < staging.count; i++) {
		scoped_fd int top = file_open_parent(transaction->root, staging.items[i]);

		if (top < 0 || mkdirat(top, STAGING(transaction), 0700) < 0)
			return error_errno(err, "make a staging directory in the workspace");
	}
	for (size_t i = 0; i < transaction->count; i++) {
		progress_report("writing files", i, transaction->count);
		if (file_state_has_content(&transaction->steps[i]->after) &&
		    take_step(stage, transaction, i, err) < 0)
			return -1;
	}
	if (sync_staging(transaction, transaction->count > SYNC_EACH_MAX, err) < 0)
		return -1;
	marked = file_open_beneath(transaction->root, mark, O_WRONLY | O_CREAT | O_EXCL, 0600);
	if (marked < 0 || fsync(marked) < 0 ||
	    file_sync(transaction->root, STAGING(transaction)) < 0)
		return error_errno(err, "write the staging directory");
	return 0;
}

int transaction_replace(const struct transaction *transaction, struct error *err)
{
	size_t count = transaction->count;

	for (size_t i = count; i--;) {
		progress_report("replacing files", count - i, count);
		if (transaction->steps[i]->before.kind != KIND_ABSENT &&
		    take_step(move_old_out, transaction, i, err) < 0)
			return -1;
	}
	for (size_t i = 0; i < count; i++)
		if (transaction->steps[i]->after.kind != KIND_ABSENT &&
		    take_step(move_new_in, transaction, i, err) < 0)
			return -1;
	return sync_changes(transaction, err);
}

int transaction_run(const struct transaction *transaction, struct error *err)
{
	return transaction_stage(transaction, err) < 0 ? -1 : transaction_replace(transaction, err);
}

/* Moves a new file back to the staging directory, unless the user has edited it since. */
static int move_new_out(const struct step_run *run, struct error *err)
{
	const struct step *step = run->step;
	scoped_fd int parent = file_open_parent(run->transaction->root, step->path);
	struct file_state found;

	if (parent < 0)
		return file_is_missing(errno)
			       ? 0
			       : error_errno(err, "open the directory of %s", step->path);
	if (step->after.kind == KIND_DIRECTORY && step->before.kind != KIND_DIRECTORY)
		unlinkat(parent, run->name, AT_REMOVEDIR);
	if (!file_state_has_content(&step->after) || file_exists(run->staging, run->new_slot))
		return 0;
	/* Only EACCES shows that the user has changed the file. Other errors stop the rollback. */
	if (file_state_hash(&found, parent, run->name, err) < 0)
		return err->code == EACCES ? 0 : error_wrap(err, "roll back %s", step->path);
	if (file_state_same(&found, &step->after) &&
	    renameat(parent, run->name, run->staging, run->new_slot) < 0)
		return error_errno(err, "roll back %s", step->path);
	return 0;
}

static int restore(const struct step_run *run, struct error *err)
{
	const struct step *step = run->step;
	scoped_free char *directory = path_parent(step->path);
	scoped_free char *spare = xasprintf("%.200s.before-%s", run->name, run->transaction->id);
	scoped_fd int parent = -1;

	if (step->before.kind != KIND_DIRECTORY && !file_exists(run->staging, run->old_slot))
		return 0;
	parent = file_make_dirs(run->transaction->root, directory, 0777);
	if (parent >= 0 && step->before.kind == KIND_DIRECTORY &&
	    make_directory(run, parent, true) == 0)
		return 0;
	if (parent >= 0 && step->before.kind != KIND_DIRECTORY &&
	    (move_to_free_name(run->staging, run->old_slot, parent, run->name) == 0 ||
	     (errno == EEXIST &&
	      move_to_free_name(run->staging, run->old_slot, parent, spare) == 0)))
		return 0;
	return error_errno(err, "restore %s", step->path);
}

int transaction_roll_back(const struct transaction *transaction, struct error *err)
{
	scoped_fd int staging =
		file_open_beneath(transaction->root, STAGING(transaction), O_PATH | O_DIRECTORY, 0);

	if (staging < 0)
		return errno == ENOENT ? 0 : error_errno(err, "open %s", STAGING(transaction));
	if (!file_exists(staging, STAGED))
		return transaction_clean_up(transaction, err);
	for (size_t i = transaction->count; i--;)
		if (take_step(move_new_out, transaction, i, err) < 0)
			return -1;
	for (size_t i = 0; i < transaction->count; i++)
		if (take_step(restore, transaction, i, err) < 0)
			return -1;
	if (sync_changes(transaction, err) < 0)
		return -1;
	if (unlinkat(staging, STAGED, 0) < 0 || file_sync(staging, "") < 0)
		return error_errno(err, "empty %s", STAGING(transaction));
	return transaction_clean_up(transaction, err);
}

/* The root's staging directory goes last, since a roll-back does nothing without it. */
int transaction_clean_up(const struct transaction *transaction, struct error *err)
{
	scoped_strlist staging = list_staging(transaction);

	for (size_t i = staging.count; i--;) {
		scoped_fd int top = file_open_parent(transaction->root, staging.items[i]);

		if (top >= 0 && file_remove_tree(top, STAGING(transaction), err) < 0)
			return -1;
	}
	return sync_staging(transaction, false, err);
}
