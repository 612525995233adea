#include "tui/lesson/repository.h"

#include <git2.h>

#include "core/policy/layers.h"
#include "core/util/file.h"
#include "core/util/path.h"
#include "core/workspace/text_diff.h"
#include "tui/lesson/script.h"

#define FILES_MAX 2000
#define BYTES_MAX (16 << 20)

struct repository_builder {
	int dir;
	git_repository *repository;
	git_index *index;
};

/* A HEAD file would make its directory look like a bare repository, whose config git obeys. */
static bool is_plain_path(const char *path)
{
	return path_is_plain(path) && !path_has_component(path, ".git") &&
	       !path_has_component(path, "HEAD") && !path_has_component(path, REPOSITORY_PROFILE) &&
	       !path_beneath(path, SCRIPT_PATH);
}

static const char *text_of(const struct node *file)
{
	const char *text = file->kind == NODE_MAP ? lesson_text(file, "text") : file->text;

	return text ? text : "";
}

static int check_file(const struct node *file, struct error *err)
{
	if (!is_plain_path(file->key))
		return node_error(
			file, err,
			"a lesson cannot make '%s'; use a plain relative path, other than "
			".git, HEAD, " REPOSITORY_PROFILE " and " SCRIPT_PATH,
			file->key);
	if (file->kind != NODE_MAP)
		return file->kind == NODE_NULL ? 0 : node_expect(file, NODE_SCALAR, err);
	if (node_expect_keys(file, NAMES("text", "copies"), err) < 0 ||
	    lesson_require(file, NAMES("text", "copies"), err) < 0 ||
	    lesson_check_number(file, "copies", 1, FILES_MAX, err) < 0)
		return -1;
	return strstr(file->key, "{n}") ? 0
					: node_error(file, err, "copies need {n} in their path");
}

int repository_check(const struct lesson *lesson, struct error *err)
{
	size_t count = 0, bytes = 0;

	for (const char *const *key = NAMES("files", "untracked"); *key; key++) {
		const struct node *files = lesson_get(lesson, *key);

		if (files && node_expect(files, NODE_MAP, err) < 0)
			return -1;
		node_foreach(file, files) {
			size_t copies = (size_t)lesson_number(file, "copies", 1);

			if (check_file(file, err) < 0)
				return -1;
			count += copies;
			bytes += copies * strlen(text_of(file));
			if (count > FILES_MAX || bytes > BYTES_MAX)
				return node_error(file, err, "more than %d files or %d MiB",
						  FILES_MAX, BYTES_MAX >> 20);
		}
	}
	return 0;
}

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
			scoped_free char *text = xstrdup(text_of(file));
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
	    git_signature_now(&author, "demo", "demo@example.test") < 0 ||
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

int repository_make(const struct lesson *lesson, const char *directory, const char *script,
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
