#include "core/setup/git_hooks.h"

#include "core/sandbox/planner.h"
#include "core/setup/assistant_scripts.h"
#include "core/util/file.h"
#include "core/util/path.h"

#define SCRIPT_BYTES_MAX (256 << 10)
#define SCRIPTS_MAX 256

struct hook_reader {
	const struct git_carry *spec;
	const char *hooks, *top;
	struct table seen;
};

static void read_script(struct hook_reader *, const char *source, const char *path);

static void carry_named(struct hook_reader *self, const char *source, const char *path,
			const char *by)
{
	const struct git_carry *spec = self->spec;
	scoped_free char *real = realpath(source, NULL);
	const char *why = NULL;
	struct stat status;

	if (!real || stat(real, &status) < 0 || !S_ISREG(status.st_mode) ||
	    path_beneath(source, self->hooks) || path_beneath(real, spec->plan->places.workspace) ||
	    (plan_shows(spec->plan, path) && plan_shows(spec->plan, real)))
		return;
	if (plan_hides(spec->plan, real) || config_is_named_like_secrets(path_base(real)))
		why = "it may have secrets";
	else if (!scripts_is_script(real) || status.st_size > SCRIPT_BYTES_MAX)
		why = "it is not a small script";
	else if (!path_beneath(path, spec->policy->home) && !path_beneath(path, self->top))
		why = "it is outside your home directory";
	if (why) {
		CARRY(spec->carried, CARRIED_LEFT_OUT, .what = source, .from = by, .why = why,
		      .step = STEP_GRANT);
		return;
	}
	spec->copy(spec->context, source, path);
	read_script(self, source, path);
}

static char *beside(const char *file, const char *name)
{
	scoped_free char *directory = path_parent(file), *path = path_join(directory, name);

	return path_normalise(path);
}

/* A variable or a command at the start of a path is taken to give the script's own directory. */
static void read_word(struct hook_reader *self, const char *word, const char *source,
		      const char *path)
{
	const char *home = self->spec->policy->home, *slash = strchr(word, '/');
	scoped_free char *named = NULL, *inside = NULL;

	if (!slash)
		return;
	if (text_starts(word, "~/") || text_starts(word, "$HOME/") ||
	    text_starts(word, "${HOME}/") || path_beneath(word, home)) {
		inside = path_join(*word == '/' ? "" : home, *word == '/' ? word : slash + 1);
		named = path_normalise(inside);
		carry_named(self, named, named, source);
		return;
	}
	word = is_one_of(*word, "$/") ? slash + 1 : word;
	named = beside(source, word);
	inside = beside(path, word);
	if (access(named, F_OK) < 0) {
		/* The hooks may be symlinks into a repository of dotfiles. */
		scoped_free char *real = realpath(source, NULL);

		free(named);
		named = beside(real ?: source, word);
	}
	carry_named(self, named, inside, source);
}

static void read_script(struct hook_reader *self, const char *source, const char *path)
{
	scoped_strlist lines = { 0 }, words = { 0 };
	scoped_buffer text = { 0 };

	if (self->seen.count > SCRIPTS_MAX || table_put(&self->seen, path, self) ||
	    !scripts_is_script(source) || file_read(AT_FDCWD, source, &text, SCRIPT_BYTES_MAX) < 0)
		return;
	strlist_split(&lines, buffer_text(&text), "\r\n");
	for (size_t i = 0; i < lines.count; i++) {
		text_replace(&lines.items[i], "HOME\"/", "HOME/");
		if (lines.items[i][strspn(lines.items[i], " \t")] != '#')
			strlist_split(&words, lines.items[i], " \t\"'`;|&()<>=");
	}
	for (size_t i = 0; i < words.count; i++) {
		/* A script can also get its directory by cutting the end off $0. */
		const char *end = strstr(words.items[i], "*}/");

		read_word(self, end ? end + 2 : words.items[i], source, path);
	}
}

void git_hooks_carry_named(const struct git_carry *spec, const char *source, const char *path,
			   const char *top)
{
	struct hook_reader self = { spec, source, .top = top };
	scoped_fd int dir = open(source, O_PATH | O_DIRECTORY | O_CLOEXEC);
	scoped_strlist names = { 0 };

	file_list(dir, "", &names);
	for (size_t i = 0; i < names.count; i++) {
		scoped_free char *hook = path_join(source, names.items[i]),
				 *inside = path_join(path, names.items[i]);

		if (!text_ends(hook, ".sample"))
			read_script(&self, hook, inside);
	}
	table_free(&self.seen, NULL);
}
