#include "core/util/account.h"

#include <grp.h>
#include <pthread.h>
#include <pwd.h>
#include <unistd.h>

#include "core/util/memory.h"

static struct account own;

static void look_up(void)
{
	const struct passwd *user = getpwuid(geteuid());
	const struct group *group;

	if (user)
		own = (struct account){ xstrdup(user->pw_name), xstrdup(user->pw_gecos),
					xstrdup(user->pw_dir), .shell = xstrdup(user->pw_shell) };
	group = getgrgid(getegid());
	own.group = group ? xstrdup(group->gr_name) : NULL;
}

const struct account *account_own(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, look_up);
	return &own;
}

const char *account_shell(void)
{
	const char *shell = getenv("SHELL");

	return shell && *shell ? shell : "/bin/sh";
}
