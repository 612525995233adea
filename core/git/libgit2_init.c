#include "core/git/libgit2_init.h"

#include <pthread.h>

#include "core/util/path.h"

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
