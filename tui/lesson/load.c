#include "tui/lesson/load.h"

#include "core/policy/profile.h"
#include "core/store/directories.h"
#include "core/util/file.h"
#include "core/util/path.h"
#include "tui/lesson/debrief.h"
#include "tui/lesson/hosts.h"
#include "tui/lesson/lesson.h"
#include "tui/lesson/scratch.h"
#include "tui/lesson/script.h"

static void add(struct strlist *directories, const char *top, const char *name)
{
	scoped_free char *file = xasprintf("%s/%s/" LESSON_FILE, top, name);
	struct stat status;

	for (size_t i = 0; i < directories->count; i++)
		if (text_equal(path_base(directories->items[i]), name))
			return;
	if (lstat(file, &status) == 0)
		strlist_adopt(directories, path_parent(file));
}

static void add_all(struct strlist *directories, const char *top)
{
	scoped_fd int dir = open(top, O_PATH | O_DIRECTORY | O_CLOEXEC);
	scoped_strlist names = { 0 };

	add(directories, top, FIRST_LESSON);
	file_list(dir, "", &names);
	for (size_t i = 0; i < names.count; i++)
		add(directories, top, names.items[i]);
}

int lesson_list(struct strlist *directories, struct error *err)
{
	scoped_free char *shipped = directory_shipped("profiles/demos", err);
	scoped_free char *settings = shipped ? directory_settings(err) : NULL;
	scoped_free char *own = settings ? path_join(settings, "profiles/demos") : NULL;

	if (!own)
		return -1;
	add_all(directories, shipped);
	add_all(directories, own);
	return 0;
}

#define FILE_BYTES_MAX (1 << 20)
#define NAME_LENGTH_MAX 64

/* Refuse a symlink. It could lead to one of the user's files, which an error would quote. */
static int read_file(struct buffer *text, int dir, const char *path, struct error *err)
{
	scoped_fd int fd = file_open_regular(dir, path_base(path));

	if (fd >= 0 && file_read_all(fd, text, FILE_BYTES_MAX) == 0)
		return 0;
	if (errno == ELOOP || errno == EINVAL)
		return error_set(err, "%s is not a regular file; replace it with one", path);
	return error_errno(err, "read %s", path);
}

static int check_profile_keys(const struct node *map, const char *const *allowed, struct error *err)
{
	if (!map || node_expect_keys(map, allowed, err) == 0)
		return 0;
	return error_hint(err, "a lesson's profile has only keys that grant nothing of yours");
}

/* This is an allow-list, so that keys that profiles gain later are refused. */
static int load_profile(struct lesson *lesson, int dir, const char *directory, struct error *err)
{
	scoped_free char *path = path_join(directory, LESSON_PROFILE);
	scoped(profile_free) struct profile profile = { .name = xstrdup(LESSON_PROFILE) };
	struct buffer *text = &lesson->profile;
	scoped_yaml_file root = { 0 };

	if (read_file(text, dir, path, err) < 0)
		return err->code == ENOENT ? 0 : -1;
	if (yaml_file_parse(&root, path, buffer_text(text), text->length, err) < 0 ||
	    check_profile_keys(&root,
			       NAMES("version", "description", "commands", "files", "network",
				     "alerts", "detectors", "watch", "limits"),
			       err) < 0 ||
	    check_profile_keys(node_get(&root, "network"), NAMES("default", "allow", "ask", "deny"),
			       err) < 0 ||
	    check_profile_keys(node_get(&root, "watch"), NAMES("reads", "decoys"), err) < 0 ||
	    check_profile_keys(node_get(&root, "limits"), NAMES("time"), err) < 0)
		return -1;
	return profile_read(&profile, &root, err);
}

static int check_name(const struct node *node, struct error *err)
{
	if (text_is_variable(node->text, "-.+") && !strchr("-.", *node->text) &&
	    strlen(node->text) <= NAME_LENGTH_MAX)
		return 0;
	return node_error(node, err, "'%s' is not a plain name, such as my-tool", node->text);
}

static int check_head(const struct node *root, struct error *err)
{
	const struct node *needs = node_get(root, "needs");

	if (node_expect_keys(root,
			     NAMES("version", "title", "project", "needs", "files", "untracked",
				   "hosts", "steps", "facts", "debrief", "rehearsals"),
			     err) < 0 ||
	    node_expect_version(root, err) < 0 ||
	    lesson_require(root, NAMES("title", "project"), err) < 0 ||
	    check_name(node_get(root, "project"), err) < 0 ||
	    (needs && node_expect_scalars(needs, err) < 0))
		return -1;
	node_foreach(program, needs)
		if (check_name(program, err) < 0)
			return -1;
	for (const char *const *key = NAMES("steps", "debrief"); *key; key++)
		if (!node_get(root, *key))
			return node_error(root, err, "'%s' is missing", *key);
	return 0;
}

int lesson_load(struct lesson *lesson, const char *directory, struct error *err)
{
	scoped_fd int dir = open(directory, O_PATH | O_DIRECTORY | O_CLOEXEC);
	scoped_buffer text = { 0 };

	if (dir < 0)
		return error_errno(err, "open the lesson's directory %s", directory);
	*lesson = (struct lesson){ .path = path_join(directory, LESSON_FILE) };
	if (read_file(&text, dir, lesson->path, err) < 0 ||
	    yaml_file_parse(&lesson->root, lesson->path, buffer_text(&text), text.length, err) <
		    0 ||
	    check_head(&lesson->root, err) < 0)
		return -1;
	lesson->title = lesson_text(&lesson->root, "title");
	lesson->project = lesson_text(&lesson->root, "project");
	if (repository_check(lesson, err) < 0 || hosts_check(lesson, err) < 0 ||
	    script_check(lesson, err) < 0 || debrief_check(lesson, err) < 0)
		return -1;
	return load_profile(lesson, dir, directory, err);
}
