#include "core/base/walk.h"

#include "core/base/file.h"
#include "core/base/listings.h"

struct walk {
	walk_fn *visit;
	void *context;
	struct listings *listings; /* Or NULL. */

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
	enum walk_step step;
	struct stat status;

	if (text_equal(entry.name, ".") || text_equal(entry.name, ".."))
		return WALK_ON;
	if (entry.type == DT_UNKNOWN) {
		if (fstatat(dir, entry.name, &status, AT_SYMLINK_NOFOLLOW) < 0)
			return WALK_ON;
		entry.type = IFTODT(status.st_mode);
	}
	step = visit_entry(walk, entry);
	if (walk->listings && step != WALK_FORGET)
		listings_note(walk->listings, entry.type, entry.name);
	return step;
}

static enum walk_step read_folder(struct walk *walk, int dir)
{
	_Alignas(struct dirent64) char chunk[32768];
	enum walk_step step = WALK_ON;
	ssize_t length = -1;
	size_t names = 0;

	while (dir >= 0 && step != WALK_STOP &&
	       (length = getdents64(dir, chunk, sizeof(chunk))) > 0) {
		for (ssize_t at = 0; at < length && step != WALK_STOP; names++) {
			const struct dirent64 *found = (const void *)(chunk + at);

			step = visit_found(walk, dir, found);
			at += found->d_reclen;
		}
	}
	walk->unread += length < 0 && !file_is_missing(errno);
	if (walk->listings && dir >= 0)
		listings_end_folder(walk->listings, length == 0, names);
	return step;
}

static enum walk_step visit_folder(struct walk *walk, int top, const char *folder)
{
	scoped_fd int dir = file_open_beneath(top, folder, O_RDONLY | O_DIRECTORY, 0);
	const char *known =
		walk->listings && dir >= 0 ? listings_find(walk->listings, dir, folder) : NULL;
	enum walk_step step = WALK_ON;

	buffer_truncate(&walk->path, 0);
	buffer_add_text(&walk->path, folder);
	buffer_add_text(&walk->path, *folder ? "/" : "");
	if (!known)
		return read_folder(walk, dir);
	for (; *known && step != WALK_STOP; known += strlen(known) + 1)
		step = visit_entry(walk, (struct walk_entry){ dir, .name = known + 1,
							      .type = (unsigned char)*known });
	return step;
}

long walk_listed(int top, const char *start, struct listings *listings, walk_fn *visit,
		 void *context)
{
	struct walk walk = { .visit = visit, .context = context, .listings = listings };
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

long walk_tree(int top, const char *start, walk_fn *visit, void *context)
{
	return walk_listed(top, start, NULL, visit, context);
}
