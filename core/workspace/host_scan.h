/* One look at the host's workspace: what a snapshot of it would hold, and where git stands. */
#ifndef CORE_WORKSPACE_HOST_SCAN_H
#define CORE_WORKSPACE_HOST_SCAN_H

#include "core/git/settings.h"
#include "core/git/state.h"
#include "core/workspace/manifest.h"
#include "core/workspace/snapshot_rules.h"

/* A directory of the host, and the path at which the jail has it. */
struct host_scan_source {
	int dir;
	char *prefix;
};

/* The workspace's own repository, a submodule, or another that is nested in it. */
struct host_scan_repo {
	char *path; /* Relative to the workspace. */
	struct repo host;
	bool is_plain;	    /* The workspace has no repository, and only its ignore files count. */
	char *own, *common; /* Its git directories on the host. They differ in a worktree. */
	char *git_dir;	    /* Where the jail has `own`. */
	char *git_common_dir; /* And `common`. */
	bool is_relocated;    /* They lie outside .git directories, so the jail has them in .git. */
	struct repo_state state;
	struct table ignored;		/* Untracked files, and directories with nothing else. */
	struct strlist tracked_ignored; /* Tracked files that match an ignore rule. */
	struct strlist tracked;		/* Sorted, and read only if it is needed. */
	bool knows_tracked;
};

struct host_scan {
	const char *workspace; /* Borrowed, as are the rules. */
	const struct snapshot_rules *rules;
	int64_t time;
	struct manifest manifest;
	struct host_scan_source *sources; /* The first is the workspace. */
	struct host_scan_repo **repos;	  /* The first is the workspace's own. */
	size_t source_count, repo_count;
	struct git_settings settings;
	struct strlist hidden;	/* What files.hide names, and git does not track. */
	struct strlist shown;	/* What it names, and git tracks. */
	struct strlist dotenvs; /* Those that are not hidden. */
	struct strlist notices; /* About what is left out. Not escaped. */
};

/* Without `is_whole`, nothing is listed inside a large ignored directory. Always free it. */
int host_scan_take(struct host_scan *, const char *workspace, const struct snapshot_rules *,
		   bool is_whole, struct error *);
/* Returns 1 if every repository still stands where it stood, or 0. */
int host_scan_is_current(const struct host_scan *, struct error *);
void host_scan_free(struct host_scan *);

/* Adds the directories on the host, absolute, in which a change calls for a sync. */
void host_scan_list_watched(struct strlist *, const struct host_scan *);
/* The host's directory and the path in it. */
int host_scan_locate(const struct host_scan *, const struct manifest_entry *, const char **path);

#define scoped_host_scan scoped(host_scan_free) struct host_scan

#endif
