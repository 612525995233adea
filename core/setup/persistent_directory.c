#include "core/setup/persistent_directory.h"

#include <sys/file.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "core/secrets/redact_transcript.h"
#include "core/setup/persistent_database.h"
#include "core/util/file.h"
#include "core/util/path.h"
#include "core/util/process.h"
#include "core/workspace/file_state.h"
#include "core/workspace/tree.h"

#define FILE_BYTES_MAX (1 << 30)
#define SNIFF_BYTES 4096 /* A file with a NUL among these first bytes is binary. */
#define TIMEOUT_S 300
#define WAL_SUFFIX "-wal"

struct redaction_job {
	struct run_secrets *secrets;
	const struct persistent_path *paths;
	int dir;
	/*
	 * The path of a file beside the directory that holds the databases' state. It is saved
	 * after each successful pass, so its mtime shows which files have changed since.
	 */
	char *record;
	struct file_state recorded;
	struct strlist changed;
};

static bool has_entry(const struct tree_entry *directory, const char *name)
{
	scoped_free char *path = path_join(directory->name, name);

	return faccessat(directory->dir, path, F_OK, AT_SYMLINK_NOFOLLOW) == 0;
}

/* Assistants also keep git worktrees and snapshots here. Redacting those would corrupt work. */
static bool is_repository(const struct tree_entry *directory)
{
	return has_entry(directory, ".git") ||
	       (has_entry(directory, "HEAD") && has_entry(directory, "objects"));
}

static int note_change(void *context, const struct tree_entry *entry, struct error *err UNUSED)
{
	struct redaction_job *self = context;
	size_t length = strlen(entry->path);

	if (S_ISREG(entry->status.st_mode) &&
	    file_state_from_status(&entry->status).ctime >= self->recorded.mtime)
		strlist_adopt(&self->changed,
			      xstrndup(entry->path, length - (text_ends(entry->name, WAL_SUFFIX)
								      ? strlen(WAL_SUFFIX)
								      : 0)));
	return S_ISDIR(entry->status.st_mode) && !is_repository(entry);
}

/* The file keeps its mtime, because an assistant resumes the most recently written conversation. */
static int redact_text_file(const struct redaction_job *self, int fd, const char *path,
			    struct error *err)
{
	scoped_fd int parent = file_open_parent(self->dir, path);
	scoped_buffer content = { 0 };
	struct stat status;

	if (fstat(fd, &status) < 0 || file_read_all(fd, &content, FILE_BYTES_MAX) < 0)
		return error_errno(err, "read it");
	if (!redact_transcript(self->secrets->redactor, &content, path_base(path)))
		return 0;
	if (file_replace_with_mode(parent, path_base(path), content.data, content.length,
				   status.st_mode & 0777, err) < 0)
		return -1;
	return utimensat(parent, path_base(path),
			 (struct timespec[]){ status.st_atim, status.st_mtim },
			 AT_SYMLINK_NOFOLLOW) < 0
		       ? error_errno(err, "set its time")
		       : 0;
}

static int redact_file(const struct redaction_job *self, const char *path, json_t *record,
		       struct error *err)
{
	scoped_free char *inside = path_join(self->paths->inside, path);
	scoped_fd int fd = file_open_regular(self->dir, path);
	char start[SNIFF_BYTES];
	ssize_t length = pread(fd, start, sizeof(start), 0);

	if (length < 0)
		return fd < 0 && faccessat(self->dir, path, F_OK, 0) < 0
			       ? 0
			       : error_set(err, "it cannot be read");
	if ((size_t)length > sizeof(DATABASE_MAGIC) &&
	    memcmp(start, DATABASE_MAGIC, sizeof(DATABASE_MAGIC)) == 0) {
		scoped_free char *directory = file_real_path(self->paths->stored);
		scoped_free char *stored = path_join(directory ?: self->paths->stored, path);

		return persistent_database_redact(
			self->secrets, stored, inside,
			field_child(record, hash_bytes(path, strlen(path)).hex, json_object), err);
	}
	if (memchr(start, 0, (size_t)length) || run_secrets_find_login(self->secrets, inside))
		return 0;
	return redact_text_file(self, fd, path, err);
}

/* A failure in one file does not stop the others from being redacted. */
static int redact_changed(const struct redaction_job *self, struct error *err)
{
	scoped_free char *directory = path_parent(self->record);
	scoped_fd int store = open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	const char *name = path_base(self->record);
	struct error why;
	scoped_json *record = json_read(store, name, &why) ?: json_object();
	int result = 0;

	for (size_t i = 0; i < self->changed.count; i++)
		if (redact_file(self, self->changed.items[i], record, &why) < 0)
			result = error_set(err, "%s: %s", self->changed.items[i], why.message);
	return result < 0 ? -1 : json_save(store, name, record, err);
}

/* The jail wrote these files, so they are parsed in a child that may crash or time out. */
static int redact_in_child(const struct redaction_job *self, struct error *err)
{
	struct error *shared = mmap(NULL, sizeof(*shared), PROT_READ | PROT_WRITE,
				    MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	pid_t child;
	int status = -1;

	if (shared == MAP_FAILED)
		return error_errno(err, "map memory");
	error_set(shared, "the process that masks it did not finish");
	child = fork();
	if (child == 0) {
		process_reset_signals();
		signal(SIGPIPE, SIG_IGN);
		alarm(TIMEOUT_S);
		_exit(redact_changed(self, shared) < 0);
	}
	if (child > 0)
		TEMP_FAILURE_RETRY(waitpid(child, &status, 0));
	*err = *shared;
	munmap(shared, sizeof(*shared));
	return status ? -1 : 0;
}

static void redact_if_unused(const struct persistent_directory *directory,
			     struct run_secrets *secrets, struct strlist *notices)
{
	scoped_fd int dir = open(directory->paths.stored, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	scoped_free char *record = xasprintf("%s.masked", directory->paths.stored);
	struct redaction_job self = { secrets, &directory->paths, dir, .record = record };
	struct stat status;
	struct error err;

	if (flock(directory->lock, LOCK_EX | LOCK_NB) < 0)
		return;
	if (stat(record, &status) == 0)
		self.recorded = file_state_from_status(&status);
	tree_walk_as_is(dir, "", note_change, &self, &err);
	if (self.changed.count &&
	    (run_secrets_update_tokens(secrets, &err) < 0 || redact_in_child(&self, &err) < 0))
		strlist_adopt(notices, xasprintf("secrets in %s are not all masked: %s",
						 directory->paths.inside, err.message));
	strlist_free(&self.changed);
}

int persistent_directory_open(struct persistent_directory *directory, struct run_secrets *secrets,
			      struct strlist *notices, struct error *err)
{
	scoped_free char *lock = xasprintf("%s.lock", directory->paths.stored);

	directory->lock = open(lock, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
	redact_if_unused(directory, secrets, notices);
	return TEMP_FAILURE_RETRY(flock(directory->lock, LOCK_SH)) < 0
		       ? error_errno(err, "lock %s", lock)
		       : 0;
}

void persistent_directory_close(struct persistent_directory *directory, struct run_secrets *secrets,
				struct strlist *notices)
{
	flock(directory->lock, LOCK_UN);
	redact_if_unused(directory, secrets, notices);
	flock(directory->lock, LOCK_UN);
	close_fd(&directory->lock);
}
