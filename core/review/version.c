#include "core/review/version.h"

#include <stdio.h>
#include <sys/mman.h>

#include "core/base/clock.h"
#include "core/base/file.h"
#include "core/review/tree.h"
#include "core/store/blob.h"

static const char *const kind_names[] = {
	"absent", "file", "executable", "link", "folder", "special", NULL,
};

struct version version_from_status(const struct stat *status)
{
	mode_t mode = status->st_mode;

	if (S_ISCHR(mode) && status->st_rdev == 0)
		return (struct version){ 0 };
	return (struct version){
		.kind = S_ISDIR(mode)	 ? KIND_FOLDER
			: S_ISLNK(mode)	 ? KIND_LINK
			: !S_ISREG(mode) ? KIND_SPECIAL
			: mode & S_IXUSR ? KIND_EXECUTABLE
					 : KIND_FILE,
		.mode = mode & 07777,
		.size = status->st_size,
		.mtime = clock_from_timespec(status->st_mtim),
		.ctime = clock_from_timespec(status->st_ctim),
	};
}

static int look(struct version *version, int *handle, int dir, const char *path, struct error *err)
{
	struct stat status;

	*version = (struct version){ 0 };
	*handle = tree_find(dir, path);
	if (*handle < 0 && file_is_missing(errno))
		return 0;
	if (*handle < 0 || fstat(*handle, &status) < 0)
		return error_errno(err, "look at %s", path);
	*version = version_from_status(&status);
	return 0;
}

int version_look(struct version *version, int dir, const char *path, struct error *err)
{
	scoped_fd int handle = -1;

	return look(version, &handle, dir, path, err);
}

static int open_link_text(int handle)
{
	scoped_free char *text = file_read_link(handle, "");
	scoped_fd int fd = text ? memfd_create("link", MFD_CLOEXEC) : -1;

	return fd < 0 || pwrite(fd, text, strlen(text), 0) < 0 ? -1 : take_fd(&fd);
}

int version_open(struct version *version, int *fd, int dir, const char *path, struct error *err)
{
	scoped_fd int handle = -1;

	*fd = -1;
	if (look(version, &handle, dir, path, err) < 0)
		return -1;
	if (!version_has_content(version))
		return 0;
	*fd = version->kind == KIND_LINK ? open_link_text(handle) : tree_read(handle);
	return *fd < 0 ? error_errno(err, "read %s", path) : 0;
}

int version_hash(struct version *version, int dir, const char *path, struct error *err)
{
	scoped_fd int fd = -1;

	if (version_open(version, &fd, dir, path, err) < 0)
		return -1;
	if (fd >= 0 && blob_stream(fd, -1, &version->digest, &version->size) < 0)
		return error_errno(err, "read %s", path);
	return 0;
}

int version_store(struct version *version, int dir, const char *path, int session_dir,
		  struct error *err)
{
	scoped_fd int fd = -1;

	if (version_open(version, &fd, dir, path, err) < 0)
		return -1;
	if (fd >= 0 && blob_store_fd(session_dir, fd, &version->digest, &version->size, err) < 0)
		return error_wrap(err, "%s", path);
	return 0;
}

bool version_same(const struct version *a, const struct version *b)
{
	return a->kind == b->kind && (!version_has_content(a) ||
				      (*a->digest.hex && text_equal(a->digest.hex, b->digest.hex)));
}

bool version_untouched(const struct version *a, const struct version *b)
{
	return a->kind == b->kind && a->size == b->size && a->mtime == b->mtime &&
	       a->ctime == b->ctime;
}

json_t *version_to_json(const struct version *version)
{
	json_t *object = json_object();

	field_set_text(object, "kind", kind_names[version->kind]);
	if (version->kind == KIND_ABSENT)
		return object;
	field_set_number(object, "mode", version->mode);
	field_set_number(object, "size", version->size);
	field_set_number(object, "mtime", version->mtime);
	field_set_number(object, "ctime", version->ctime);
	field_set_text(object, "sha256", *version->digest.hex ? version->digest.hex : NULL);
	return object;
}

struct version version_from_json(const json_t *object)
{
	int kind = text_index(kind_names, field_text(object, "kind"));
	struct version version = {
		.kind = kind < 0 ? KIND_SPECIAL : (enum kind)kind,
		.mode = (mode_t)field_number(object, "mode"),
		.size = field_number(object, "size"),
		.mtime = field_number(object, "mtime"),
		.ctime = field_number(object, "ctime"),
	};

	if (hash_is_digest(field_text(object, "sha256")))
		memcpy(version.digest.hex, field_text(object, "sha256"), HASH_LENGTH);
	return version;
}
