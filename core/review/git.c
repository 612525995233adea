#include "core/review/git.h"

#include <pthread.h>

static void start_once(void)
{
	git_libgit2_init();
}

void git_start(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, start_once);
}

void git_describe_error(struct error *err, const char *what)
{
	const git_error *last = git_error_last();

	error_describe(err, 0, "%s: %s", what, last ? last->message : "libgit2 failed");
}

git_repository *git_open_workspace(const char *workspace)
{
	git_repository *repository = NULL;

	git_start();
	git_repository_open_ext(&repository, workspace, GIT_REPOSITORY_OPEN_NO_SEARCH, NULL);
	return repository;
}
