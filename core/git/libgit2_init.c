#include "core/git/libgit2_init.h"

#include <pthread.h>

#include "core/base/path.h"

static void start_once(void)
{
	git_libgit2_init();
}

void libgit2_start(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, start_once);
}

void libgit2_describe_error(struct error *err, const char *what)
{
	const git_error *last = git_error_last();

	error_describe(err, 0, "%s: %s", what, last ? last->message : "libgit2 failed");
}

git_repository *git_open_workspace(const char *workspace)
{
	git_repository *repository = NULL;

	libgit2_start();
	if (workspace)
		git_repository_open_ext(&repository, workspace, GIT_REPOSITORY_OPEN_NO_SEARCH,
					NULL);
	return repository;
}

char *git_head_commit(const char *workspace)
{
	git_repository *repository = git_open_workspace(workspace);
	git_oid id;
	bool found = repository && git_reference_name_to_id(&id, repository, "HEAD") == 0;

	git_repository_free(repository);
	return found ? xstrdup(git_oid_tostr_s(&id)) : NULL;
}

bool git_has_commit(const char *workspace, const char *id)
{
	git_repository *repository = git_open_workspace(workspace);
	git_commit *commit = NULL;
	git_oid parsed;
	bool found = repository && git_oid_fromstrp(&parsed, id) == 0 &&
		     git_commit_lookup(&commit, repository, &parsed) == 0;

	git_commit_free(commit);
	git_repository_free(repository);
	return found;
}
