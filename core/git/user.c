#include "core/git/user.h"

#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "core/util/process.h"

static _Noreturn void exec_unconfined(const struct repo *repo, const char *const *arguments)
{
	/* These are set if a hook or an alias started fumehood, and may name another repository. */
	static const char *const dropped[] = { "GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE",
					       "GIT_COMMON_DIR", "GIT_PREFIX" };
	struct strlist argv = { 0 };

	process_reset_signals();
	for (size_t i = 0; i < ARRAY_SIZE(dropped); i++)
		unsetenv(dropped[i]);
	for (size_t i = 0; i < repo->variables.count; i++)
		putenv(repo->variables.items[i]);
	strlist_split(&argv, "git -C", " ");
	strlist_add(&argv, repo->path);
	for (size_t i = 0; i < repo->settings.count; i++) {
		strlist_add(&argv, "-c");
		strlist_add(&argv, repo->settings.items[i]);
	}
	while (*arguments)
		strlist_add(&argv, *arguments++);
	execvp("git", argv.items);
	_exit(127);
}

struct repo repo_of_user(const char *directory, bool runs_hooks)
{
	struct repo repo = { .path = xstrdup(directory), .exec = exec_unconfined };

	if (!runs_hooks)
		strlist_split(&repo.settings, "core.hooksPath=/dev/null core.fsmonitor=false", " ");
	return repo;
}

int repo_call(const struct repo *repo, const char *const *argv, struct error *err)
{
	static const int signals[] = { SIGINT, SIGQUIT, SIGHUP };
	const struct sigaction ignore = { .sa_handler = SIG_IGN };
	struct sigaction saved[ARRAY_SIZE(signals)];
	int status, result;
	pid_t child;

	for (size_t i = 0; i < ARRAY_SIZE(signals); i++)
		sigaction(signals[i], &ignore, &saved[i]);
	if ((child = fork()) == 0) {
		prctl(PR_SET_PDEATHSIG, SIGTERM);
		exec_unconfined(repo, argv);
	}
	if (child < 0 || TEMP_FAILURE_RETRY(waitpid(child, &status, 0)) < 0)
		result = error_errno(err, "run git %s", argv[0]);
	else
		result = process_exit_code(status);
	for (size_t i = 0; i < ARRAY_SIZE(signals); i++)
		sigaction(signals[i], &saved[i], NULL);
	return result;
}

char *repo_git_path(const struct repo *repo, const char *name, struct error *err)
{
	return repo_line(repo, GIT("rev-parse", "--path-format=absolute", "--git-path", name), NULL,
			 err);
}
