/* Scans the host's workspace for the files that a snapshot would hold, and for its git state. */
#ifndef CORE_WORKSPACE_HOST_SCAN_H
#define CORE_WORKSPACE_HOST_SCAN_H

#include "core/git/settings.h"
#include "core/git/state.h"
#include "core/workspace/manifest.h"
#include "core/workspace/setup_record.h"

/* A host directory, and the path at which the jail sees it. */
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
	char *git_dir;	    /* The path of `own` in the jail's workspace. */
	char *git_common_dir; /* The path of `common` there. */
	/* They are outside the workspace's .git, so the jail gets them in .git. */
	bool is_relocated;
	struct repo_state state;
	struct table ignored; /* Ignored untracked files, and directories that hold nothing else. */
	struct strlist tracked_ignored; /* Tracked files that match an ignore rule. */
	struct strlist tracked;		/* Sorted. */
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
	struct strlist hidden;	 /* Untracked paths that match files.hide. */
	struct strlist shown;	 /* Tracked paths that match files.hide. */
	struct strlist revealed; /* Paths that would be hidden, had the user not granted them. */
	struct strlist dotenvs;	 /* The .env files that are not hidden. */
	struct strlist notices;	 /* Messages about paths that are left out. Not escaped. */
};

/* Large ignored directories are only entered with `with_large`. Always free the scan. */
int host_scan_take(struct host_scan *, const char *workspace, const struct snapshot_rules *,
		   bool with_large, struct error *);
/* Returns 1 if the HEAD, refs and index of every repository are unchanged since the scan, or 0. */
int host_scan_is_current(const struct host_scan *, struct error *);
void host_scan_free(struct host_scan *);

/* Adds the absolute paths of the host directories in which a change triggers a sync. */
void host_scan_list_watched(struct strlist *, const struct host_scan *);
/* Returns the descriptor of the entry's source, and sets the entry's path within it. */
int host_scan_locate(const struct host_scan *, const struct manifest_entry *, const char **path);

#define scoped_host_scan scoped(host_scan_free) struct host_scan

#endif
