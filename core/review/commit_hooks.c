#include "core/review/commit_hooks.h"

#include <fnmatch.h>

#include "core/review/commit_attempt.h"
#include "core/review/receipt.h"
#include "core/store/blob.h"
#include "core/util/file.h"
#include "core/util/path.h"

#define SCRIPT_BYTES_MAX (1 << 20)
#define LINKS_MAX 40
#define SEPARATORS " \t\r\n\"'`;&|<>(){}[]=,:$"

struct reason {
	const char *text;
	bool runs_without_hooks;
};

static const struct reason is_hook = { "it is a hook, or is in the directory of hooks", false },
			   is_named = { "a hook uses it", false },
			   is_hook_setting = { "it configures hooks", false },
			   is_tool_setting = { "it configures a tool that hooks run", false },
			   is_attributes = { "it chooses git's filters", false },
			   is_git_setting = { "git's configuration includes it", true },
			   is_git_program = { "git's configuration runs it", true };

/* Each pattern is compared with every component of a path. */
static const char *const hook_settings[] = { ".husky",
					     ".huskyrc*",
					     "husky.config.*",
					     ".githooks",
					     ".pre-commit-config.y*ml",
					     ".pre-commit-hooks.yaml",
					     "prek.toml",
					     "*lefthook.*",
					     "*lefthook-local.*",
					     ".lefthook",
					     ".lefthook-local",
					     ".overcommit.yml",
					     ".local-overcommit.yml",
					     ".git-hooks",
					     ".lintstagedrc*",
					     "lint-staged.config.*",
					     "*simple-git-hooks.*",
					     ".commitlintrc*",
					     "commitlint.config.*",
					     NULL };

/* These count only if a hook is installed. */
static const char *const tool_settings[] = { "package.json", "package.yaml", "node_modules",
					     "*.config.*js", "*.config.*ts", ".*rc.*js",
					     ".npmrc",	     ".yarnrc*",     NULL };

/* A hook that names the program also uses the file. */
static const char *const runners[][2] = {
	{ "make", "Makefile" },	 { "make", "makefile" },      { "make", "GNUmakefile" },
	{ "just", "justfile" },	 { "just", "Justfile" },      { "task", "Taskfile.yml" },
	{ "rake", "Rakefile" },	 { "bundle", "Gemfile" },     { "tox", "tox.ini" },
	{ "nox", "noxfile.py" }, { "pytest", "conftest.py" }, { "cargo", "build.rs" },
};

static const char *const commit_hooks[] = { "pre-commit",	 "prepare-commit-msg",
					    "commit-msg",	 "post-commit",
					    "post-index-change", "reference-transaction",
					    "pre-auto-gc",	 NULL };

/* A hook may name such a file, but does not run it. */
static const char *const data_suffixes[] = { ".txt", ".md", ".rst", ".log", ".c", ".h", NULL };

struct finder {
	const char *top;
	char *directory; /* Of the hooks, with its symlinks resolved. */
	bool has_hooks;
	struct table used;	/* Maps an absolute path, which need not exist, to its reason. */
	struct table words;	/* Of every script that was read. */
	struct strlist scripts; /* The used files whose text is followed, in order. */
	size_t scripts_read;
};

static void finder_free(struct finder *self)
{
	free(self->directory);
	table_release(&self->used);
	table_release(&self->words);
	strlist_free(&self->scripts);
}

static int open_regular(const char *absolute)
{
	scoped_fd int root = open("/", O_PATH | O_DIRECTORY | O_CLOEXEC);

	return file_open_regular(root, absolute + strspn(absolute, "/"));
}

/* Notes a path and every symlink on the way to its file. Returns the file's path, to free. */
static char *use_links(struct finder *self, const char *path, const struct reason *reason)
{
	scoped_free char *rest = xstrdup(path);
	struct buffer real = { 0 };
	const char *at = rest;

	for (int links = 0; *(at += strspn(at, "/")) && links < LINKS_MAX;) {
		size_t length = strcspn(at, "/"), parent = real.length;
		scoped_free char *joined =
			xasprintf("%s/%.*s", buffer_text(&real), (int)length, at);
		scoped_free char *next = path_normalise(joined);
		scoped_free char *target = file_read_link(AT_FDCWD, next);
		char *remaining;

		at += length;
		if (!target) {
			buffer_truncate(&real, 0);
			buffer_add_text(&real, next);
			continue;
		}
		if (!table_has(&self->used, next))
			table_put(&self->used, next, (void *)reason);
		buffer_truncate(&real, *target == '/' ? 0 : parent);
		remaining = xasprintf("%s%s", target, at);
		free(rest);
		at = rest = remaining;
		links++;
	}
	return buffer_take(&real);
}

/* Notes a file. The files that it names count too, if it is a hook or in this repository. */
static void use_file(struct finder *self, const char *path, const struct reason *reason)
{
	scoped_free char *real = use_links(self, path, reason);
	bool is_ours = path_beneath(real, self->top) && !path_has_component(real, "node_modules");

	if (table_has(&self->used, real))
		return;
	table_put(&self->used, real, (void *)reason);
	if ((is_ours || reason == &is_hook) && reason != &is_git_setting &&
	    !text_equal(path_base(real), "package.json"))
		strlist_add(&self->scripts, real);
}

static void use_word(struct finder *self, const char *word, const char *directory,
		     const struct reason *reason)
{
	const char *starts[] = { self->top, directory, "/" };
	/* The first name may be a variable's, as in "$root/script". */
	const char *rest = strchr(word, '/');

	table_put(&self->words, word, NULL);
	for (size_t i = 0; i < ARRAY_SIZE(runners); i++)
		if (text_equal(word, runners[i][0])) {
			scoped_free char *path = path_join(self->top, runners[i][1]);

			use_file(self, path, reason);
		}
	for (size_t i = 0; i < ARRAY_SIZE(starts) && !text_ends_any(word, data_suffixes); i++) {
		scoped_free char *path = xasprintf("%s/%s", starts[i], word);
		scoped_free char *shorter = xasprintf("%s/%s", starts[i], rest ? rest : word);

		use_file(self, path, reason);
		use_file(self, shorter, reason);
	}
}

static void use_text(struct finder *self, const char *text, const char *directory,
		     const struct reason *reason)
{
	scoped_strlist lines = { 0 }, words = { 0 };

	strlist_split(&lines, text, "\n");
	for (size_t i = 0; i < lines.count; i++) {
		const char *line = lines.items[i] + strspn(lines.items[i], " \t");

		if (*line == '#' && line[1] != '!')
			continue;
		strlist_split(&words, line, SEPARATORS);
		/* A quoted name may have spaces. */
		if (strpbrk(line, "\"'"))
			strlist_split(&words, line, "\"')}");
	}
	for (size_t i = 0; i < words.count; i++)
		use_word(self, words.items[i], directory, reason);
}

static void follow_scripts(struct finder *self)
{
	while (self->scripts_read < self->scripts.count) {
		const char *path = self->scripts.items[self->scripts_read++];
		const struct reason *reason = table_get(&self->used, path);
		scoped_free char *directory = path_parent(path);
		scoped_fd int fd = open_regular(path);
		scoped_buffer text = { 0 };

		if (fd >= 0 && file_read_all(fd, &text, SCRIPT_BYTES_MAX) == 0)
			use_text(self, buffer_text(&text), directory,
				 reason->runs_without_hooks ? reason : &is_named);
	}
}

static bool matches(const char *const *patterns, const char *path)
{
	scoped_strlist names = { 0 };

	strlist_split(&names, path, "/");
	for (; *patterns; patterns++)
		for (size_t i = 0; i < names.count; i++)
			if (fnmatch(*patterns, names.items[i], 0) == 0)
				return true;
	return false;
}

/* Of its scripts, only those count that a hook or another such script names. */
static void use_package(struct finder *self)
{
	static const char *const keys[] = { "husky", "lint-staged", "simple-git-hooks",
					    "gitHooks" };
	scoped_free char *path = path_join(self->top, "package.json");
	struct error unused;
	scoped_json *package = json_read(AT_FDCWD, path, &unused);
	const char *name;
	json_t *script;

	for (size_t i = 0; i < ARRAY_SIZE(keys); i++) {
		scoped_free char *text = json_dumps(json_object_get(package, keys[i]), 0);

		use_text(self, text ? text : "", self->top, &is_named);
	}
	follow_scripts(self);
	for (size_t known = 0; known < self->words.count;) {
		known = self->words.count;
		json_object_foreach(json_object_get(package, "scripts"), name, script)
			if (table_has(&self->words, name) && json_is_string(script))
				use_text(self, json_string_value(script), self->top, &is_named);
		follow_scripts(self);
	}
}

static void use_hooks(struct finder *self, const char *directory)
{
	scoped_strlist names = { 0 };
	scoped_fd int top = open(self->top, O_PATH | O_DIRECTORY | O_CLOEXEC);

	self->directory = use_links(self, directory, &is_hook);
	for (const char *const *name = commit_hooks; *name; name++) {
		scoped_free char *hook = path_join(directory, *name);
		scoped_free char *husky = xasprintf("%s/.husky/%s", self->top, *name);

		self->has_hooks |= access(hook, X_OK) == 0;
		use_file(self, hook, &is_hook);
		use_file(self, husky, &is_hook);
	}
	if (!self->has_hooks)
		return;
	file_list(top, "", &names);
	for (size_t i = 0; i < names.count; i++) {
		scoped_free char *path = path_join(self->top, names.items[i]);

		if (matches(hook_settings, names.items[i]))
			use_file(self, path, &is_hook_setting);
	}
	use_package(self);
}

static int use_configuration(struct finder *self, const struct repo *repo, struct error *err)
{
	static const char keys[] = "^(include\\.path|includeif\\..*\\.path|filter\\..*|gpg\\..*"
				   "(program|command)|core\\.(editor|fsmonitor)|trailer\\..*\\."
				   "(cmd|command)|hook\\..*\\.command)$";
	const char *home = getenv("HOME");
	scoped_buffer listing = { 0 };
	size_t at = 0;

	if (repo_ask(repo, GIT("config", "-z", "--show-origin", "--get-regexp", keys), &listing,
		     err) < 0)
		return -1;
	for (char *origin, *value; (origin = repo_next_field(&listing, &at, '\0')) &&
				   (value = repo_next_field(&listing, &at, '\0'));) {
		const char *key = strsep(&value, "\n");
		const char *file = origin + (text_starts(origin, "file:") ? strlen("file:") : 0);
		scoped_free char *absolute = path_join(*file == '/' ? "" : self->top, file);
		scoped_free char *directory = path_parent(absolute), *included = NULL;

		if (value && !text_starts(key, "include")) {
			use_text(self, value, self->top, &is_git_program);
		} else if (value) {
			included = home && text_starts(value, "~/")
					   ? path_join(home, value + 2)
					   : path_join(*value == '/' ? "" : directory, value);
			use_file(self, included, &is_git_setting);
		}
	}
	follow_scripts(self);
	return 0;
}

static bool mentions(int fd, const char *word)
{
	scoped_buffer text = { 0 };

	return fd >= 0 && (file_read_all(fd, &text, SCRIPT_BYTES_MAX) < 0 ||
			   memmem(buffer_text(&text), text.length, word, strlen(word)));
}

/* Whether a file has the word now, or will have it after the step, which may be NULL. */
static bool has_word(const struct session *session, const char *absolute, const struct step *step,
		     const char *word)
{
	struct error unused;
	scoped_fd int now = open_regular(absolute);
	scoped_fd int next = step && file_state_has_content(&step->after)
				     ? blob_open(session->dir, &step->after.digest, &unused)
				     : -1;

	return mentions(now, word) || mentions(next, word);
}

static const struct reason *find_reason(const struct finder *self, const struct session *session,
					const char *path, const struct step *step)
{
	scoped_free char *absolute = path_join(session->workspace, path);
	const char *in_repository = path_beneath(absolute, self->top);
	const struct reason *used = table_get(&self->used, absolute);

	if (used)
		return used;
	if (path_beneath(absolute, self->directory) || path_beneath(self->directory, absolute))
		return &is_hook;
	if (!in_repository)
		return NULL;
	if (matches(hook_settings, in_repository))
		return &is_hook_setting;
	if (self->has_hooks && matches(tool_settings, in_repository))
		return &is_tool_setting;
	if (text_equal(path_base(path), "package.json") &&
	    (has_word(session, absolute, step, "\"husky\"") ||
	     has_word(session, absolute, step, "\"lint-staged\"") ||
	     has_word(session, absolute, step, "\"simple-git-hooks\"")))
		return &is_hook_setting;
	if (text_equal(path_base(path), ".gitattributes") &&
	    has_word(session, absolute, step, "filter"))
		return &is_attributes;
	return NULL;
}

static void add_line(struct hook_changes *out, const char *path, const struct reason *reason,
		     const char *when)
{
	strlist_adopt(&out->lines, xasprintf("%s: %s%s", path, reason->text, when));
	out->runs_without_hooks |= reason->runs_without_hooks;
}

/* Keeps the exports that were neither undone nor committed by fumehood. */
static void fold_receipt(void *open_exports, const struct journal_event *receipt)
{
	const struct export_event *export = &receipt->export;
	scoped_free char *key =
		xasprintf("%s %s %jd", export->session, export->pack, (intmax_t) export->number);

	json_object_del(open_exports, key);
	if (receipt->type == EVENT_APPLY && !*export->commit && !export->beside)
		json_object_set(open_exports, key, receipt->json);
}

static int check_earlier(struct hook_changes *out, const struct finder *self,
			 const struct session *session, const char *head,
			 const struct transaction *transaction, struct error *err)
{
	scoped_repo repo = repo_of_user(self->top, false);
	scoped_free char *scratch = commit_scratch_path(session, "files");
	scoped_owning_table committed = { 0 }, working = { 0 };
	scoped_strlist exported = { 0 }, suspects = { 0 };
	scoped_table reasons = { 0 };
	scoped_json *open_exports = json_object();
	const char *key;
	json_t *receipt;

	if (receipts_read(session->workspace, fold_receipt, open_exports, err) < 0)
		return -1;
	json_object_foreach(open_exports, key, receipt) {
		field_list(receipt, "paths", &exported);
	}
	for (size_t i = 0; i < exported.count; i++) {
		const char *path = exported.items[i];
		const struct reason *reason = find_reason(self, session, path, NULL);
		scoped_free char *absolute = path_join(session->workspace, path);
		const char *inside = path_beneath(absolute, self->top);

		/* The export's other directories have receipts of their own. */
		if (!reason || !path_is_plain(path) || table_has(&transaction->by_path, path))
			continue;
		if (!inside)
			add_line(out, path, reason, ", and an earlier export changed it");
		else if (!table_put(&reasons, inside, (void *)reason))
			strlist_add(&suspects, inside);
	}
	if (suspects.count &&
	    (repo_disable_filters(&repo, err) < 0 ||
	     entries_of_commit(&committed, &repo, head, err) < 0 ||
	     entries_of_files(&working, &repo, &suspects, &committed, scratch, err) < 0))
		return -1;
	table_foreach(item, &reasons)
		if (!text_equal(entries_get(&working, item->key),
				entries_get(&committed, item->key)))
			add_line(out, item->key, item->value, ", and an earlier export changed it");
	return 0;
}

int hook_changes_find(struct hook_changes *out, const struct session *session, const char *top,
		      const char *head, const struct transaction *transaction, struct error *err)
{
	scoped(finder_free) struct finder self = { .top = top };
	scoped_repo repo = repo_of_user(top, true);
	/* Git's absolute form of the path would hide the symlinks in it. */
	scoped_free char *hooks =
		repo_line(&repo, GIT("rev-parse", "--git-path", "hooks"), NULL, err);
	scoped_free char *directory = hooks ? path_join(*hooks == '/' ? "" : top, hooks) : NULL;

	if (!directory || use_configuration(&self, &repo, err) < 0)
		return -1;
	use_hooks(&self, directory);
	for (size_t i = 0; i < transaction->count; i++) {
		const struct step *step = transaction->steps[i];
		const struct reason *reason = find_reason(&self, session, step->path, step);

		if (reason &&
		    (file_state_has_content(&step->before) || file_state_has_content(&step->after)))
			add_line(out, step->path, reason, "");
	}
	if (check_earlier(out, &self, session, head, transaction, err) < 0)
		return -1;
	strlist_sort(&out->lines);
	return 0;
}
