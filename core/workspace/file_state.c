#include "core/workspace/file_state.h"

#include "core/store/blob.h"
#include "core/util/clock.h"
#include "core/util/file.h"
#include "core/workspace/tree.h"

static const char *const kind_names[] = {
	"absent", "file", "executable", "link", "folder", "special", NULL,
};

enum file_kind file_kind_from_git(const char *mode)
{
	return text_starts(mode, "120000")   ? KIND_SYMLINK
	       : text_starts(mode, "100755") ? KIND_EXECUTABLE
					     : KIND_FILE;
}

struct file_state file_state_from_status(const struct stat *status)
{
	mode_t mode = status->st_mode;

	if (S_ISCHR(mode) && status->st_rdev == 0)
		return (struct file_state){ 0 };
	return (struct file_state){
		.kind = S_ISDIR(mode)	 ? KIND_DIRECTORY
			: S_ISLNK(mode)	 ? KIND_SYMLINK
			: !S_ISREG(mode) ? KIND_SPECIAL
			: mode & S_IXUSR ? KIND_EXECUTABLE
					 : KIND_FILE,
		.mode = mode & 07777,
		.size = status->st_size,
		.mtime = clock_from_timespec(status->st_mtim),
		.ctime = clock_from_timespec(status->st_ctim),
	};
}

static int open_link_text(int handle)
{
	scoped_free char *text = file_read_link(handle, "");

	return text ? file_from_bytes(text, strlen(text)) : -1;
}

int file_open_content(int dir, const char *path, bool is_symlink)
{
	scoped_fd int handle = is_symlink ? file_open_beneath(dir, path, O_PATH, 0) : -1;

	if (!is_symlink)
		return file_open_regular(dir, path);
	return handle < 0 ? -1 : open_link_text(handle);
}

int file_state_open(struct file_state *state, int *fd, int dir, const char *path, struct error *err)
{
	scoped_fd int handle = tree_find(dir, path);
	struct stat status;

	*state = (struct file_state){ 0 };
	if (fd)
		*fd = -1;
	if (handle < 0 || fstat(handle, &status) < 0)
		return file_is_missing(errno) ? 0 : error_errno(err, "stat %s", path);
	*state = file_state_from_status(&status);
	if (!fd || !file_state_has_content(state))
		return 0;
	*fd = state->kind == KIND_SYMLINK ? open_link_text(handle) : tree_read(handle);
	return *fd < 0 ? error_errno(err, "read %s", path) : 0;
}

int file_state_stat(struct file_state *state, int dir, const char *path, struct error *err)
{
	return file_state_open(state, NULL, dir, path, err);
}

int file_state_hash(struct file_state *state, int dir, const char *path, struct error *err)
{
	scoped_fd int fd = -1;

	if (file_state_open(state, &fd, dir, path, err) < 0)
		return -1;
	if (fd >= 0 && blob_stream(fd, -1, &state->digest, &state->size) < 0)
		return error_errno(err, "read %s", path);
	return 0;
}

int file_state_store(struct file_state *state, int dir, const char *path, int session_dir,
		     struct error *err)
{
	scoped_fd int fd = -1;

	if (file_state_open(state, &fd, dir, path, err) < 0)
		return -1;
	if (fd >= 0 && blob_store_fd(session_dir, fd, &state->digest, &state->size, err) < 0)
		return error_wrap(err, "%s", path);
	return 0;
}

int file_state_store_bytes(struct file_state *state, int session_dir, const struct buffer *bytes,
			   struct error *err)
{
	state->size = (off_t)bytes->length;
	return blob_store(session_dir, buffer_text(bytes), bytes->length, &state->digest, err);
}

bool file_state_same(const struct file_state *a, const struct file_state *b)
{
	return a->kind == b->kind && (!file_state_has_content(a) ||
				      (*a->digest.hex && text_equal(a->digest.hex, b->digest.hex)));
}

bool file_state_same_content(const struct file_state *a, const struct file_state *b)
{
	return file_state_has_content(a) ? file_state_same(a, b) : !file_state_has_content(b);
}

bool file_state_is_at(const struct file_state *expected, int dir, const char *path)
{
	struct file_state found;
	struct error unused;

	return file_state_hash(&found, dir, path, &unused) == 0 &&
	       file_state_same(&found, expected);
}

bool file_state_untouched(const struct file_state *a, const struct file_state *b)
{
	return a->kind == b->kind && a->size == b->size && a->mtime == b->mtime &&
	       a->ctime == b->ctime;
}

json_t *file_state_to_json(const struct file_state *state)
{
	json_t *object = json_object();

	field_set_text(object, "kind", kind_names[state->kind]);
	if (state->kind == KIND_ABSENT)
		return object;
	field_set_number(object, "mode", state->mode);
	field_set_number(object, "size", state->size);
	field_set_number(object, "mtime", state->mtime);
	field_set_number(object, "ctime", state->ctime);
	field_set_text(object, "sha256", *state->digest.hex ? state->digest.hex : NULL);
	return object;
}

struct digest digest_from_json(const json_t *object, const char *key)
{
	struct digest digest = { 0 };

	if (hash_is_digest(field_text(object, key)))
		memcpy(digest.hex, field_text(object, key), HASH_LENGTH);
	return digest;
}

struct file_state file_state_from_json(const json_t *object)
{
	int kind = text_index(kind_names, field_text(object, "kind"));

	return (struct file_state){
		.kind = kind < 0 ? KIND_SPECIAL : (enum file_kind)kind,
		.mode = (mode_t)field_number(object, "mode"),
		.size = field_number(object, "size"),
		.mtime = field_number(object, "mtime"),
		.ctime = field_number(object, "ctime"),
		.digest = digest_from_json(object, "sha256"),
	};
}
