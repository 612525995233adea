#include "core/session/kept.h"

#include "core/base/file.h"
#include "core/base/loop.h"
#include "core/base/path.h"
#include "core/session/home.h"
#include "core/store/places.h"

#define FILE_BYTES_MAX (16 << 20)
#define SYNC_MS 1000

struct kept_file {
	struct kept_place place;
	bool is_shared;
	struct file_state inside, stored; /* As they were when they last agreed. */
};

struct kept {
	struct supervisor *supervisor;
	struct kept_file *files;
	size_t count;
	struct event *timer;
	bool complained;
};

static bool is_file(const struct kept_place *place, const char *text)
{
	struct stat status;

	if (stat(place->stored, &status) == 0 ||
	    (!text_ends(text, "/") && stat(place->inside, &status) == 0))
		return !S_ISDIR(status.st_mode);
	return !text_ends(text, "/") && strchr(path_base(place->inside) + 1, '.');
}

static bool is_overruled(const struct policy *policy, const struct key_entry *entry,
			 const char *path)
{
	while ((entry = policy_next(policy, KEY_KEEP, entry))) {
		scoped_free char *other = policy_place(policy, entry->text);

		if (text_equal(other, path))
			return true;
	}
	return false;
}

int kept_locate(struct kept_place *place, const struct policy *policy,
		const struct key_entry *entry, const char *workspace, struct error *err)
{
	scoped_free char *path = policy_place(policy, entry->text);
	scoped_free char *top =
		entry->is_shared ? place_state(err) : place_workspace_state(workspace, err);
	scoped_free char *folder = top ? path_join(top, "kept") : NULL;
	const char *name = path_beneath(path, policy->home);

	if (!folder)
		return -1;
	if (path_beneath(path, workspace) || is_overruled(policy, entry, path))
		return 0;
	place->inside = xstrdup(path);
	/* Side by side, so that no link that the jail left in one can lead to another. */
	place->stored = xasprintf("%s/%.16s-%.64s", folder, hash_bytes(name, strlen(name)).hex,
				  path_base(path));
	place->is_file = is_file(place, entry->text);
	if ((mkdir(folder, 0700) < 0 && errno != EEXIST) ||
	    (!place->is_file && mkdir(place->stored, 0700) < 0 && errno != EEXIST))
		return error_errno(err, "make %s", place->stored);
	return 0;
}

void kept_place_free(struct kept_place *place)
{
	free(place->inside);
	free(place->stored);
}

/* An empty stored file stands for one that was deleted, as by logging out. */
static int copy_out(const struct kept_file *file, int root, int store, struct error *err)
{
	scoped_buffer content = { 0 };

	if (home_read(root, file->place.inside, &content, FILE_BYTES_MAX) < 0 && errno != ENOENT)
		return error_errno(err, "read it");
	return file_replace(store, path_base(file->place.stored), buffer_text(&content),
			    content.length, err);
}

static int copy_in(const struct kept_file *file, int root, struct error *err)
{
	scoped_fd int parent = -1;
	scoped_buffer content = { 0 };

	if (file_read(AT_FDCWD, file->place.stored, &content, FILE_BYTES_MAX) < 0)
		return error_errno(err, "read %s", file->place.stored);
	if (content.length)
		return home_write(root, file->place.inside, &content, 0600, err);
	parent = file_open_parent(root, file->place.inside + 1);
	unlinkat(parent, path_base(file->place.inside), 0);
	return 0;
}

/* A login that another session has refreshed comes in, since the old one has stopped working. */
static int sync_file(struct kept_file *file, int root, bool is_first, struct error *err)
{
	scoped_free char *folder = path_parent(file->place.stored);
	scoped_fd int store = open(folder, O_PATH | O_DIRECTORY | O_CLOEXEC);
	const char *name = path_base(file->place.stored), *path = file->place.inside + 1;
	struct file_state inside, stored;

	if (file_state_look(&inside, root, path, err) < 0 ||
	    file_state_look(&stored, store, name, err) < 0)
		return -1;
	if (!file_state_untouched(&inside, &file->inside) &&
	    (!is_first || stored.kind == KIND_ABSENT)) {
		file->inside = inside;
		if (home_is_granted(root, file->place.inside))
			return 0;
		return copy_out(file, root, store, err) < 0
			       ? -1
			       : file_state_look(&file->stored, store, name, err);
	}
	if (stored.kind == KIND_ABSENT || file_state_untouched(&stored, &file->stored) ||
	    !(is_first || file->is_shared))
		return 0;
	file->stored = stored;
	return copy_in(file, root, err) < 0 ? -1 : file_state_look(&file->inside, root, path, err);
}

static void sync_all(struct kept *kept, bool is_first)
{
	for (struct kept_file *file = kept->files; file < kept->files + kept->count; file++) {
		struct error err;

		if (sync_file(file, kept->supervisor->jail.fds[JAIL_ROOT], is_first, &err) == 0 ||
		    kept->complained)
			continue;
		supervisor_notice(kept->supervisor, "%s is not kept: %s", file->place.inside,
				  err.message);
		kept->complained = true;
	}
}

static void on_timer(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
	sync_all(context, false);
}

int kept_open(struct kept **out, struct supervisor *supervisor, struct error *err)
{
	struct kept *kept = *out = xcalloc(1, sizeof(*kept));

	kept->supervisor = supervisor;
	policy_foreach(entry, &supervisor->policy, KEY_KEEP) {
		struct kept_place place = { 0 };
		int result = kept_locate(&place, &supervisor->policy, entry,
					 supervisor->session->workspace, err);

		if (result == 0 && place.is_file)
			*array_push(kept->files, kept->count) =
				(struct kept_file){ place, .is_shared = entry->is_shared };
		else
			kept_place_free(&place);
		if (result < 0)
			return -1;
	}
	sync_all(kept, true);
	kept->timer = kept->count ? loop_every(supervisor->loop, SYNC_MS, on_timer, kept) : NULL;
	return 0;
}

void kept_close(struct kept *kept)
{
	loop_drop(&kept->timer);
	sync_all(kept, false);
}
