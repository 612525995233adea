#include "tui/lesson/scratch.h"

#include <fnmatch.h>
#include <git2.h>
#include <sys/file.h>

#include "core/sandbox/planner.h"
#include "core/session/client.h"
#include "core/store/directories.h"
#include "core/util/file.h"
#include "core/util/path.h"
#include "core/workspace/text_diff.h"
#include "tui/lesson/hosts.h"
#include "tui/lesson/script.h"

/* These are next to the repository, whose name cannot start with a dot. */
#define HOME_DIRECTORY ".home"
#define STATE_DIRECTORY ".state"
#define SETTINGS_DIRECTORY HOME_DIRECTORY "/.config/fumehood"
#define TOP_DIRECTORY "demo"
#define AUTHOR "demo"
#define AUTHOR_EMAIL "demo@example.test"
#define GIT_SETTINGS                                                                               \
	"[user]\n\tname = " AUTHOR "\n\temail = " AUTHOR_EMAIL "\n[core]\n\thooksPath = "          \
	"/dev/null\n"
/* A room may talk for an hour between two steps that a detector has to connect. */
#define DETECTOR_WINDOW "24h"

struct repository_builder {
	int dir;
	git_repository *repository;
	git_index *index;
};

static int add_file(const struct repository_builder *builder, const char *path, const char *text,
		    bool tracked, struct error *err)
{
	bool is_script = text_starts(text, "#!");
	const git_index_entry entry = {
		.path = path,
		.mode = is_script ? GIT_FILEMODE_BLOB_EXECUTABLE : GIT_FILEMODE_BLOB,
	};
	scoped_free char *parent = path_parent(path);
	scoped_fd int dir = file_make_dirs(builder->dir, parent, 0755);
	scoped_fd int fd =
		dir < 0 ? -1
			: file_open_beneath(dir, path_base(path), O_WRONLY | O_CREAT | O_EXCL,
					    is_script ? 0755 : 0644);

	if (fd < 0 || file_write_all(fd, text, strlen(text)) < 0 || close(take_fd(&fd)) < 0)
		return error_errno(err, "make %s", path);
	if (tracked && git_index_add_from_buffer(builder->index, &entry, text, strlen(text)) < 0)
		return error_libgit2(err, path);
	return 0;
}

static int add_files(const struct repository_builder *builder, const struct node *files,
		     bool tracked, struct error *err)
{
	node_foreach(file, files) {
		for (int copy = 1; copy <= lesson_number(file, "copies", 1); copy++) {
			scoped_free char *path = xstrdup(file->key);
			scoped_free char *text = xstrdup(lesson_content(file));
			scoped_free char *number = xasprintf("%d", copy);

			if (file->kind == NODE_MAP) {
				text_replace(&path, "{n}", number);
				text_replace(&text, "{n}", number);
			}
			if (add_file(builder, path, text, tracked, err) < 0)
				return error_wrap(err, "%s:%d", file->file, file->line);
		}
	}
	return 0;
}

static int commit(const struct repository_builder *builder, struct error *err)
{
	git_signature *author = NULL;
	git_tree *tree = NULL;
	git_oid id;
	int result = 0;

	if (git_index_write(builder->index) < 0 || git_index_write_tree(&id, builder->index) < 0 ||
	    git_tree_lookup(&tree, builder->repository, &id) < 0 ||
	    git_signature_now(&author, AUTHOR, AUTHOR_EMAIL) < 0 ||
	    git_commit_create_v(&id, builder->repository, "HEAD", author, author, NULL,
				"Start the project\n", tree, 0) < 0)
		result = error_libgit2(err, "commit the lesson's files");
	git_signature_free(author);
	git_tree_free(tree);
	return result;
}

static void builder_free(struct repository_builder *builder)
{
	git_index_free(builder->index);
	git_repository_free(builder->repository);
	close_fd(&builder->dir);
}

/* Commits all but the untracked files. No program runs, not even git. */
static int repository_make(const struct lesson *lesson, const char *directory, const char *script,
			   struct error *err)
{
	scoped(builder_free) struct repository_builder builder = {
		.dir = open(directory, O_PATH | O_DIRECTORY | O_CLOEXEC),
	};
	git_repository_init_options options = {
		.version = GIT_REPOSITORY_INIT_OPTIONS_VERSION,
		.flags = GIT_REPOSITORY_INIT_NO_REINIT | GIT_REPOSITORY_INIT_MKDIR,
		.initial_head = "main",
	};

	if (builder.dir < 0)
		return error_errno(err, "open %s", directory);
	libgit2_start();
	if (git_repository_init_ext(&builder.repository, directory, &options) < 0 ||
	    git_repository_index(&builder.index, builder.repository) < 0)
		return error_libgit2(err, "make the lesson's repository");
	if (add_file(&builder, SCRIPT_PATH, script, true, err) < 0 ||
	    add_files(&builder, lesson_get(lesson, "files"), true, err) < 0 ||
	    add_files(&builder, lesson_get(lesson, "untracked"), false, err) < 0)
		return -1;
	return commit(&builder, err);
}

/* The interface and the limits need these. The jail gets only the locale, TZ and NO_COLOR. */
static bool is_kept(const char *variable)
{
	static const char *const patterns[] = {
		"TERM*",    "COLORTERM=*", "COLORFGBG=*",	"NO_COLOR=*",	  "VTE_VERSION=*",
		"TMUX=*",   "LANG=*",	   "LANGUAGE=*",	"LC_*",		  "TZ=*",
		"VISUAL=*", "EDITOR=*",	   "XDG_RUNTIME_DIR=*", "*SAN_OPTIONS=*",
	};

	for (size_t i = 0; i < ARRAY_SIZE(patterns); i++)
		if (fnmatch(patterns[i], variable, 0) == 0)
			return true;
	return false;
}

static int replace_environment(const char *top, const char *theme, struct error *err)
{
	scoped_strlist all = { 0 };

	for (char *const *variable = environ; *variable; variable++)
		if (is_kept(*variable) && strchr(*variable, '='))
			strlist_add(&all, *variable);
	strlist_add(&all, "PATH=" SCRATCH_PATH);
	strlist_add(&all, "SHELL=/bin/sh");
	strlist_add(&all, "USER=demo");
	strlist_add(&all, "GIT_CONFIG_NOSYSTEM=1");
	strlist_adopt(&all, xasprintf("HOME=%s/" HOME_DIRECTORY, top));
	strlist_adopt(&all, xasprintf("XDG_STATE_HOME=%s/" STATE_DIRECTORY, top));
	if (theme)
		strlist_adopt(&all, xasprintf("FUMEHOOD_THEME=%s", theme));
	clearenv();
	for (size_t i = 0; i < all.count; i++) {
		char *value = all.items[i];
		const char *name = strsep(&value, "=");

		if (setenv(name, value, 1) < 0)
			return error_errno(err, "set %s", name);
	}
	return 0;
}

int scratch_stop_sessions(struct error *err)
{
	scoped_session_list list = { 0 };

	if (session_list(&list, err) < 0)
		return -1;
	for (size_t i = 0; i < list.count; i++) {
		scoped_session *session = NULL;

		if (session_open(&session, list.items[i]->id, err) < 0 ||
		    (session_is_running(session) && client_stop(session, err) < 0 &&
		     session_is_running(session)))
			return -1;
	}
	return 0;
}

static int link_to(int dir, const char *directory, const char *name)
{
	scoped_free char *target = path_join(directory, name);

	return access(target, F_OK) < 0 ? 0 : symlinkat(target, dir, name);
}

/* Hides everything under `path` except the directories leading to `kept`, which the jail needs. */
static int hide_around(json_t *hidden, const char *path, const char *kept, struct error *err)
{
	scoped_fd int dir = -1;
	scoped_strlist names = { 0 };

	if (text_equal(path, kept))
		return 0;
	if (!path_beneath(kept, path))
		return json_array_append_new(hidden, json_string(path)) < 0
			       ? error_set(err, "cannot hide %s: its name is not UTF-8", path)
			       : 0;
	dir = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
	if (dir < 0 || file_list(dir, "", &names) < 0)
		return error_errno(err, "list %s", path);
	for (size_t i = 0; i < names.count; i++) {
		scoped_free char *child = path_join(path, names.items[i]);
		struct stat status;

		/* Hiding a symlink would hide its target, which may be a system directory. */
		if (lstat(child, &status) == 0 && S_ISLNK(status.st_mode))
			continue;
		if (hide_around(hidden, child, kept, err) < 0)
			return -1;
	}
	return 0;
}

/* The jail hides only the scratch home, so a real home under /opt would otherwise be visible. */
static int hide_real_places(json_t *hidden, const struct scratch *scratch,
			    const struct real_places *real, struct error *err)
{
	const char *const places[] = { real->home, real->settings, real->state };
	scoped_free char *home = path_join(scratch->top, HOME_DIRECTORY);
	const struct jail_places own = { scratch->repository, home, home, home };
	scoped(plan_free) struct mount_plan plan = { 0 };

	if (plan_begin(&plan, &own, err) < 0)
		return -1;
	for (size_t i = 0; i < ARRAY_SIZE(places); i++)
		if (plan_shows(&plan, places[i]) &&
		    hide_around(hidden, places[i], scratch->top, err) < 0)
			return -1;
	return 0;
}

static int populate(const struct scratch *scratch, const struct lesson *lesson,
		    const struct real_places *real, int state, struct error *err)
{
	scoped_fd int top = file_make_dirs(state, TOP_DIRECTORY, 0700);
	scoped_fd int repository = top < 0 ? -1 : file_make_dirs(top, lesson->project, 0700);
	scoped_fd int home = repository < 0 ? -1 : file_make_dirs(top, HOME_DIRECTORY, 0700);
	scoped_fd int settings = home < 0 ? -1 : file_make_dirs(top, SETTINGS_DIRECTORY, 0700);
	json_t *hidden = json_array();
	scoped_json *base =
		json_pack("{s{so} s{sb so} s{ss ss}}", "network", "hosts", hosts_routes(lesson),
			  "mounts", "path", false, "hide", hidden, "detectors", "window",
			  DETECTOR_WINDOW, "secret_window", DETECTOR_WINDOW);

	if (settings < 0 || link_to(settings, real->settings, "settings.yaml") < 0 ||
	    link_to(settings, real->settings, "themes") < 0 ||
	    link_to(home, real->home, ".terminfo") < 0)
		return error_errno(err, "make the lesson's directory %s", scratch->top);
	if (hide_real_places(hidden, scratch, real, err) < 0 ||
	    json_save(settings, "profile.yaml", base, err) < 0 ||
	    file_replace(home, ".gitconfig", GIT_SETTINGS, strlen(GIT_SETTINGS), err) < 0)
		return -1;
	return file_replace(home, LESSON_PROFILE, buffer_text(&lesson->profile),
			    lesson->profile.length, err);
}

int scratch_enter(struct scratch *scratch, const struct lesson *lesson,
		  const struct settings *settings, struct error *err)
{
	struct real_places *real = &scratch->real;
	scoped_fd int state = -1;

	if (!(real->home = directory_home(err)) || !(real->settings = directory_settings(err)) ||
	    !(real->state = directory_state(err)))
		return -1;
	state = open(real->state, O_PATH | O_DIRECTORY | O_CLOEXEC);
	if (state >= 0)
		scratch->lock = file_open_beneath(state, "demo.lock", O_RDWR | O_CREAT, 0600);
	if (scratch->lock < 0 || flock(scratch->lock, LOCK_EX | LOCK_NB) < 0)
		return errno == EWOULDBLOCK
			       ? error_set(err, "another lesson is playing; end that one first")
			       : error_errno(err, "lock the lesson's directory in %s", real->state);
	scratch->top = path_join(real->state, TOP_DIRECTORY);
	scratch->repository = path_join(scratch->top, lesson->project);
	if (lesson->profile.length)
		scratch->profile = path_join(scratch->top, HOME_DIRECTORY "/" LESSON_PROFILE);
	return replace_environment(scratch->top, settings->theme, err);
}

int scratch_reset(const struct scratch *scratch, const struct lesson *lesson, const char *script,
		  struct error *err)
{
	scoped_fd int state = open(scratch->real.state, O_PATH | O_DIRECTORY | O_CLOEXEC);

	if (state < 0)
		return error_errno(err, "open %s", scratch->real.state);
	/* A lesson that was killed has left its session running. */
	if (scratch_stop_sessions(err) < 0 || file_remove_tree(state, TOP_DIRECTORY, err) < 0 ||
	    populate(scratch, lesson, &scratch->real, state, err) < 0)
		return -1;
	return repository_make(lesson, scratch->repository, script, err);
}

void scratch_close(struct scratch *scratch)
{
	close_fd(&scratch->lock);
	free(scratch->real.home);
	free(scratch->real.settings);
	free(scratch->real.state);
	free(scratch->top);
	free(scratch->repository);
	free(scratch->profile);
}
