
#include "core/detect/learn.h"
#include "core/policy/layers.h"
#include "core/workspace/secret_sources.h"
#include "tui/cli/command.h"

static int learn(struct invocation *call, struct error *err)
{
	const struct strlist strict = { (char *[]){ "strict", NULL }, 1 };
	scoped_session *session = NULL;
	scoped_timeline timeline = { 0 };
	scoped_policy policy = { 0 };
	scoped_needs needs = { 0 };
	scoped_redactor *redactor = NULL;
	scoped_buffer profile = { 0 };

	if (cli_session(call, false, &session, err) < 0 ||
	    timeline_load(&timeline, session->dir, err) < 0 ||
	    layers_load(&policy, session->workspace, session->argv.items[0], &strict, err) < 0 ||
	    secret_sources_new_redactor(&redactor, session, err) < 0 ||
	    needs_read(&needs, session->dir, &timeline, &policy, redactor, err) < 0)
		return -1;
	learn_write(&profile, &needs, &policy);
	fputs(profile.data, stdout);
	for (size_t i = 0; i < session->profiles.count; i++)
		if (!text_equal(session->profiles.items[i], "strict"))
			say("nothing but routes is copied from %s; add its denials, mounts, "
			    "variables and other settings if you want them",
			    session->profiles.items[i]);
	return 0;
}

const struct subcommand command_learn = {
	.name = "learn",
	.summary = "Print the narrowest profile that allows what a session did",
	.details = "Save it, read it, and give it to -p. It leaves out what was denied or raised "
		   "an alert.",
	.run = learn,
};
