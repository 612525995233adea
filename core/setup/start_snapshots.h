/* Takes the snapshots of the directories that are new to a session, as it starts or resumes. */
#ifndef CORE_SETUP_START_SNAPSHOTS_H
#define CORE_SETUP_START_SNAPSHOTS_H

#include "core/git/settings.h"
#include "core/ipc/launch_message.h"
#include "core/setup/layout.h"
#include "core/workspace/setup_record.h"

/* Everything is borrowed. The last three get the results. */
struct start_snapshots {
	const struct launch *launch;
	const struct policy *policy;
	struct layout *layout;
	struct session *session;
	struct git_settings *git_settings;
	struct strlist *watched, *notices;
};

int start_take_snapshots(const struct start_snapshots *, struct error *);
/* Gives the workspace's record the rules and the directory beside it of this run. */
void start_update_setup_record(struct setup_record *, const struct layout *, const struct policy *);

#endif
