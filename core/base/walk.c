#include "core/base/walk.h"

#include "core/base/file.h"

struct walk {
	walk_fn *visit;
	void *context;

	struct strlist folders;
	struct buffer path;
	long unread;
};

static enum walk_step visit_entry(struct walk *walk, struct walk_entry entry)
{

	size_t length = walk->path.length;
	enum walk_step step;

	buffer_add_text(&walk->path, entry.name);
	entry.path = walk->path.data;
	step = walk->visit(walk->context, &entry);
	if (step == WALK_INTO && entry.type == DT_DIR)
		strlist_add(&walk->folders, entry.path);
	buffer_truncate(&walk->path, length);
	return step;
}

static enum walk_step visit_found(struct walk *walk, int dir, const struct dirent64 *found)
{
	struct walk_entry entry = { dir, .name = found->d_name, .type = found->d_type };
	struct stat status;

	if (text_equal(entry.name, ".") || text_equal(entry.name, ".."))
		return WALK_ON;
	if (entry.type == DT_UNKNOWN) {
		if (fstatat(dir, entry.name, &status, AT_SYMLINK_NOFOLLOW) < 0)
			return WALK_ON;
		entry.type = IFTODT(status.st_mode);
	}
	return visit_entry(walk, entry);
}

static enum walk_step read_folder(struct walk *walk, int dir)
{
	_Alignas(struct dirent64) char chunk[32768];
	enum walk_step step = WALK_ON;
	ssize_t length = -1;

	while (dir >= 0 && step != WALK_STOP &&
	       (length = getdents64(dir, chunk, sizeof(chunk))) > 0) {
		for (ssize_t at = 0; at < length && step != WALK_STOP;) {
			const struct dirent64 *found = (const void *)(chunk + at);

			step = visit_found(walk, dir, found);
			at += found->d_reclen;
		}
	}
	walk->unread += length < 0 && !file_is_missing(errno);

	return step;
}

static enum walk_step visit_folder(struct walk *walk, int top, const char *folder)
{
	scoped_fd int dir = file_open_beneath(top, folder, O_RDONLY | O_DIRECTORY, 0);

	buffer_truncate(&walk->path, 0);
	buffer_add_text(&walk->path, folder);
	buffer_add_text(&walk->path, *folder ? "/" : "");
	return read_folder(walk, dir);
}

long walk_tree(int top, const char *start, walk_fn *visit, void *context)
{
	struct walk walk = { .visit = visit, .context = context };
	enum walk_step step = WALK_ON;
	int code;

	strlist_add(&walk.folders, start);
	for (size_t next = 0; step != WALK_STOP && next < walk.folders.count; next++)
		step = visit_folder(&walk, top, walk.folders.items[next]);
	code = errno;
	strlist_free(&walk.folders);
	buffer_free(&walk.path);
	errno = code;
	return step == WALK_STOP ? -1 : walk.unread;
}
