#include <sched.h>

#include "core/base/file.h"
#include "core/base/path.h"
#include "core/base/process.h"
#include "core/jail/namespaces.h"
#include "core/jail/network.h"
#include "core/store/places.h"
#include "tui/cli/cli.h"
#include "tui/cli/demo_host.h"
#include "tui/cli/output.h"

/* Each demo starts afresh, in a folder with a state and a repository of its own. */
static char *make_scratch(struct error *err)
{
	scoped_free char *state = place_state(err);
	scoped_fd int dir = state ? open(state, O_PATH | O_DIRECTORY | O_CLOEXEC) : -1;
	scoped_fd int made = -1;

	if (!state || file_remove_tree(dir, "demo", err) < 0)
		return NULL;
	made = file_make_dirs(dir, "demo/uploader", 0700);
	if (made >= 0)
		return path_join(state, "demo");
	error_errno(err, "make the demo's folder in %s", state);
	return NULL;
}

static int play(const struct invocation *call, const char *lesson, const char *scratch,
		struct error *err)
{
	scoped_free char *repository = path_join(scratch, "uploader");
	scoped_free char *set_up = path_join(lesson, "set-up");
	scoped_free char *profile = path_join(lesson, "profile.yaml");
	scoped_free char *state = path_join(scratch, "state");
	int status = process_call((char *[]){ "/bin/sh", set_up, (char *)lesson, repository, NULL },
				  err);

	if (status != 0)
		return status < 0 ? -1
				  : error_set(err, "the demo's repository could not be made; is "
						   "git installed?");
	if (namespaces_enter(CLONE_NEWNET, err) < 0 || network_raise_loopback(err) < 0 ||
	    demo_host_start(err) < 0)
		return error_wrap(err, "set up the demo's offline network");
	setenv("XDG_STATE_HOME", state, 1);
	status = process_call((char *[]){ "/proc/self/exe", "run", "-C", repository, "-p", profile,
					  "--name=demo",
					  cli_flag(call, "headless") ? "--headless" : "--",
					  "tools/assistant", NULL },
			      err);
	if (status >= 0 && status != EXIT_OURS)
		say("the demo's repository is %s; 'git diff' there shows what you applied",
		    repository);
	return status;
}

static int demo(struct invocation *call, struct error *err)
{
	const char *name = call->operands.count ? call->operands.items[0] : "tour";
	scoped_free char *shipped = place_shipped("profiles", err);
	scoped_free char *lesson = shipped ? xasprintf("%s/demos/%s", shipped, name) : NULL;
	scoped_free char *scratch = NULL;

	if (!lesson)
		return -1;
	if (strpbrk(name, "/.") || !*name || access(lesson, F_OK) < 0)
		return cli_misuse(call, err, "there is no demo '%s'; there is: tour", name);
	scratch = make_scratch(err);
	return scratch ? play(call, lesson, scratch, err) : -1;
}

const struct subcommand command_demo = {
	.name = "demo",
	.usage = "[NAME]",
	.summary = "Try the workbench on a scratch repository, offline and with no key",
	.options =
		(const struct cli_option[]){
			{ "headless", 0, NULL, "with no screen; what would be asked is denied" },
			{ 0 },
		},
	.operands_max = 1,
	.no_session = true,
	.run = demo,
};
