#include "core/review/branch.h"

#include "core/base/path.h"
#include "core/base/progress.h"
#include "core/git/libgit2_init.h"
#include "core/review/flags.h"
#include "core/review/git_folder.h"
#include "core/review/objects.h"
#include "core/store/blob.h"

#define TOTAL_SIZE_MAX (1024L << 20)
#define MEMORY_PRIORITY 1000

struct wanted {
	git_oid id;
	git_object_t type;
};

/* New objects stay in memory until all of them have passed. */
struct import {
	struct object_reader reader;
	git_repository *repository;
	git_odb *objects;
	struct wanted *queue, *fetched;
	size_t queued, fetched_count, bytes;
	struct overlay overlay;
	struct flagger *flagger;
};

static void want(struct import *import, const git_oid *id, git_object_t type)
{
	*array_push(import->queue, import->queued) = (struct wanted){ *id, type };
}

static int want_parts(struct import *import, const struct wanted *whole, struct error *err)
{
	git_object *object;

	if (git_object_lookup(&object, import->repository, &whole->id, whole->type) < 0)
		return error_libgit2(err, "read an object");
	if (whole->type == GIT_OBJECT_COMMIT) {
		const git_commit *commit = (const git_commit *)object;

		want(import, git_commit_tree_id(commit), GIT_OBJECT_TREE);
		for (unsigned int i = 0; i < git_commit_parentcount(commit); i++)
			want(import, git_commit_parent_id(commit, i), GIT_OBJECT_COMMIT);
	}
	for (size_t i = 0;
	     whole->type == GIT_OBJECT_TREE && i < git_tree_entrycount((git_tree *)object); i++) {
		const git_tree_entry *entry = git_tree_entry_byindex((git_tree *)object, i);

		if (git_tree_entry_type(entry) != GIT_OBJECT_COMMIT)
			want(import, git_tree_entry_id(entry), git_tree_entry_type(entry));
	}
	git_object_free(object);
	return 0;
}

static int fetch(struct import *import, struct wanted wanted, struct error *err)
{
	scoped_buffer content = { 0 };
	git_object_t type;
	size_t size;
	bool present = git_odb_read_header(&size, &type, import->objects, &wanted.id) == 0;

	if (git_oid_is_zero(&wanted.id))
		return error_set(err, "an object of the jail refers to the null id");
	if (!present && objects_read(&import->reader, &wanted.id, &type, &content, err) < 0)
		return -1;
	if (type != wanted.type)
		return error_set(err, "object %s is not a %s", git_oid_tostr_s(&wanted.id),
				 git_object_type2string(wanted.type));
	if (present)
		return 0;
	if ((import->bytes += content.length) > TOTAL_SIZE_MAX)
		return error_set(err, "the commits hold more than %ld MiB", TOTAL_SIZE_MAX >> 20);
	if (git_odb_write(&wanted.id, import->objects, buffer_text(&content), content.length,
			  type) < 0)
		return error_libgit2(err, "keep an object");
	*array_push(import->fetched, import->fetched_count) = wanted;
	progress_report("reading git objects", import->fetched_count, 0);
	return type == GIT_OBJECT_BLOB ? 0 : want_parts(import, &wanted, err);
}

static int fetch_all(struct import *import, git_oid *tip, struct error *err)
{
	scoped_buffer content = { 0 };
	git_object_t type;

	if (objects_read(&import->reader, tip, &type, &content, err) < 0)
		return -1;
	want(import, tip, GIT_OBJECT_COMMIT);
	for (size_t i = 0; i < import->queued; i++)
		if (fetch(import, import->queue[i], err) < 0)
			return -1;
	return 0;
}

static int side_from_git(struct import *import, struct side *side, const git_diff_file *file,
			 struct error *err)
{
	git_blob *blob;
	int result;

	if (!file->mode || file->mode == GIT_FILEMODE_COMMIT)
		return 0;
	if (git_blob_lookup(&blob, import->repository, &file->id) < 0)
		return error_libgit2(err, file->path);
	side->state = (struct file_state){
		.kind = file->mode == GIT_FILEMODE_LINK		     ? KIND_SYMLINK
			: file->mode == GIT_FILEMODE_BLOB_EXECUTABLE ? KIND_EXECUTABLE
								     : KIND_FILE,
		.size = (off_t)git_blob_rawsize(blob),
	};
	result = blob_store(import->overlay.session->dir, git_blob_rawcontent(blob),
			    (size_t)side->state.size, &side->state.digest, err);
	git_blob_free(blob);
	return result;
}

static int check_delta(struct import *import, const git_diff_delta *delta, const git_oid *commit,
		       struct strlist *held, struct error *err)
{
	scoped(change_free) struct change change = { .path = xstrdup(delta->new_file.path) };
	const struct base_history *known = bases_get(&import->overlay.bases, change.path);
	scoped_buffer names = { 0 };

	change.base.host_changed = known && known->now.host_changed;
	if (side_from_git(import, &change.old, &delta->old_file, err) < 0 ||
	    side_from_git(import, &change.new, &delta->new_file, err) < 0 ||
	    change_open(&change, &import->overlay, err) < 0 ||
	    flagger_check(import->flagger, &change, &import->overlay, err) < 0)
		return -1;
	flags_add_names(&names, change.flags & FLAGS_HELD);
	if (names.length)
		strlist_adopt(held, xasprintf("%s (%s) in %.10s", change.path, names.data,
					      git_oid_tostr_s(commit)));
	return 0;
}

/* Every commit is checked, since a secret that a later one removes is still in the history. */
static int check_commit(struct import *import, const git_oid *id, const struct strlist *released,
			struct strlist *held, struct error *err)
{
	git_commit *commit = NULL, *parent = NULL;
	git_tree *tree = NULL, *before = NULL;
	git_diff *diff = NULL;
	int result = 0;

	if (git_commit_lookup(&commit, import->repository, id) < 0 ||
	    git_commit_tree(&tree, commit) < 0 ||
	    (git_commit_parentcount(commit) &&
	     (git_commit_parent(&parent, commit, 0) < 0 || git_commit_tree(&before, parent) < 0)) ||
	    git_diff_tree_to_tree(&diff, import->repository, before, tree, NULL) < 0)
		result = error_libgit2(err, "compare a commit with its parent");
	for (size_t i = 0; result == 0 && i < git_diff_num_deltas(diff); i++)
		if (!strlist_has(released, git_diff_get_delta(diff, i)->new_file.path))
			result = check_delta(import, git_diff_get_delta(diff, i), id, held, err);
	git_diff_free(diff);
	git_tree_free(before);
	git_tree_free(tree);
	git_commit_free(parent);
	git_commit_free(commit);
	return result;
}

/* One pack, so that the repository has all of the objects or none. */
static int publish(struct import *import, const char *reference, const git_oid *tip,
		   struct error *err)
{
	git_packbuilder *pack = NULL;
	git_reference *made = NULL;
	int result = git_packbuilder_new(&pack, import->repository);

	for (size_t i = 0; result == 0 && i < import->fetched_count; i++)
		result = git_packbuilder_insert(pack, &import->fetched[i].id, NULL);
	if (result < 0 || git_packbuilder_write(pack, NULL, 0, NULL, NULL) < 0 ||
	    git_reference_create(&made, import->repository, reference, tip, 0,
				 "fumehood: apply --branch") < 0)
		result = error_libgit2(err, "write the branch");
	git_reference_free(made);
	git_packbuilder_free(pack);
	return result;
}

static int open_target(struct import *import, const char *workspace, const char *name,
		       const char *reference, struct error *err)
{
	git_odb_backend *memory;
	git_oid existing;
	int valid = 0;

	import->repository = git_open_workspace(workspace);
	if (!import->repository) {
		libgit2_describe_error(err, "open the workspace's repository");
		return error_hint(err, "apply the changes as files instead");
	}
	if (git_branch_name_is_valid(&valid, name) < 0 || !valid)
		return error_set(err, "git does not accept '%s' as the name of a branch", name);
	if (git_reference_name_to_id(&existing, import->repository, reference) == 0)
		return error_set(err, "the branch '%s' exists; choose a new name", name);
	if (git_repository_odb(&import->objects, import->repository) < 0 ||
	    git_mempack_new(&memory) < 0 ||
	    git_odb_add_backend(import->objects, memory, MEMORY_PRIORITY) < 0)
		return error_libgit2(err, "open the workspace's objects");
	return 0;
}

static int start_reader(struct import *import, const struct rewriter *rewriter, struct error *err)
{
	scoped_git_folder git = { 0 };
	scoped_fd int dir = -1;

	if (git_folder_find(&git, rewriter->session->workspace, err) < 0)
		return -1;
	if (!git.common)
		return objects_start(&import->reader,
				     &(struct jailed_repository){ rewriter->view, ".git", ".git" },
				     err);
	dir = rewriter->open_git_folder(rewriter->session, git.common, err);
	return dir < 0 ? -1
		       : objects_start(&import->reader,
				       &(struct jailed_repository){
					       dir, "", path_beneath(git.own, git.common) },
				       err);
}

static void import_free(struct import *import)
{
	objects_stop(&import->reader);
	git_odb_free(import->objects);
	git_repository_free(import->repository);
	free(import->queue);
	free(import->fetched);
	overlay_close(&import->overlay);
	flagger_free(import->flagger);
}

int branch_export(const struct rewriter *rewriter, const char *name, const struct strlist *released,
		  struct branch_result *result, struct error *err)
{
	scoped(import_free) struct import import = { 0 };
	scoped_free char *reference = xasprintf("refs/heads/%s", name);
	scoped_json *event = json_object();
	git_oid tip = { 0 };

	if (overlay_open(&import.overlay, rewriter->session, err) < 0 ||
	    start_reader(&import, rewriter, err) < 0 ||
	    open_target(&import, rewriter->session->workspace, name, reference, err) < 0 ||
	    flagger_load(&import.flagger, err) < 0 || fetch_all(&import, &tip, err) < 0)
		return -1;
	for (size_t i = 0; i < import.fetched_count; i++) {
		if (import.fetched[i].type != GIT_OBJECT_COMMIT)
			continue;
		result->commits++;
		if (check_commit(&import, &import.fetched[i].id, released, &result->held, err) < 0)
			return -1;
	}
	git_oid_tostr(result->tip, sizeof(result->tip), &tip);
	if (!result->commits)
		return error_set(
			err,
			"the workspace has the jail's HEAD already: 'git branch %s %.10s' names it",
			name, result->tip);
	if (result->held.count)
		return error_set(
			err, "the commits have held changes, so no branch was made; to take them "
			     "anyway, add each of their paths to the command");
	field_set_text(event, "branch", name);
	field_set_text(event, "commit", result->tip);
	field_set_number(event, "commits", (int64_t)result->commits);
	return publish(&import, reference, &tip, err) < 0
		       ? -1
		       : rewriter->recorder(rewriter->session, "apply", event, err);
}
