#include "tui/lesson/lesson.h"

#include "core/policy/profile.h"
#include "core/util/file.h"
#include "core/util/path.h"
#include "tui/lesson/debrief.h"
#include "tui/lesson/facts.h"
#include "tui/lesson/hosts.h"
#include "tui/lesson/rehearsal.h"
#include "tui/lesson/repository.h"
#include "tui/lesson/script.h"

#define FILE_BYTES_MAX (1 << 20)
#define NAME_LENGTH_MAX 64

const char *lesson_text(const struct node *map, const char *key)
{
	const struct node *node = node_get(map, key);

	return node ? node->text : NULL;
}

const struct node *lesson_get(const struct lesson *lesson, const char *key)
{
	return node_get(&lesson->root, key);
}

int lesson_require(const struct node *map, const char *const *keys, struct error *err)
{
	for (; *keys; keys++) {
		if (!node_get(map, *keys))
			return node_error(map, err, "'%s' is missing", *keys);
		if (node_expect(node_get(map, *keys), NODE_SCALAR, err) < 0)
			return -1;
	}
	return 0;
}

int lesson_check_number(const struct node *map, const char *key, int min, int max,
			struct error *err)
{
	const struct node *node = node_get(map, key);
	uint64_t number;

	if (!node || (node->text && text_number(node->text, (uint64_t)max, &number) &&
		      number >= (uint64_t)min))
		return 0;
	return node_error(node, err, "'%s' is a whole number from %d to %d", key, min, max);
}

int lesson_number(const struct node *map, const char *key, int fallback)
{
	const char *text = lesson_text(map, key);
	uint64_t number;

	return text && text_number(text, INT32_MAX, &number) ? (int)number : fallback;
}

/* A link could lead to a file of the user's, which an error would then quote. */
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

/* What is allowed is listed, so that a key that profiles gain later is refused here. */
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
	    script_check(lesson, err) < 0 || lesson_facts_check(lesson, err) < 0 ||
	    debrief_check(lesson, err) < 0 || rehearsal_check(lesson, err) < 0)
		return -1;
	return load_profile(lesson, dir, directory, err);
}

void lesson_free(struct lesson *lesson)
{
	yaml_file_free(&lesson->root);
	buffer_free(&lesson->profile);
	free(lesson->path);
	*lesson = (struct lesson){ 0 };
}
