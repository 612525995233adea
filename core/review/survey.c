#include "core/review/survey.h"

#include <mntent.h>

#include "core/base/file.h"
#include "core/base/listings.h"
#include "core/base/path.h"
#include "core/base/table.h"
#include "core/base/walk.h"
#include "core/guard/values.h"
#include "core/review/tracked.h"
#include "core/store/places.h"

#define LISTINGS_FILE "listings"
#define SPECIALS "*?[]\\"

/* Most names fail on a pattern's plain start or end, which is far quicker to try. */
struct sieve {
	const struct path_pattern *pattern;
	const char *last; /* The pattern's last name. */
	size_t length, start_length, end_length;
};

struct survey {
	struct findings *findings;
	struct sieve *sieves;
	size_t count;
	struct table named;  /* Folders that match, and stay for the tracked files in them. */
	struct table exempt; /* Folders that are entered only to find those of another owner. */
	struct tracked tracked;
};

bool survey_is_foreign(const struct stat *status)
{
	return status->st_uid != geteuid() || status->st_gid != getegid();
}

static void add_sieve(struct survey *survey, const struct path_pattern *pattern)
{
	struct sieve *sieve = array_push(survey->sieves, survey->count);
	const char *last = path_base(pattern->glob);

	*sieve = (struct sieve){ pattern, last, strlen(last), strcspn(last, SPECIALS), 0 };
	while (sieve->end_length < sieve->length &&
	       !strchr(SPECIALS, last[sieve->length - sieve->end_length - 1]))
		sieve->end_length++;
}

/* The position of the last pattern that matches, or -1. */
static ssize_t last_match(const struct survey *survey, const struct walk_entry *entry)
{
	size_t length = strlen(entry->name);

	for (size_t i = survey->count; i--;) {
		const struct sieve *sieve = &survey->sieves[i];

		if ((!sieve->start_length || *sieve->last == *entry->name) &&
		    sieve->end_length <= length &&
		    (!sieve->end_length ||
		     sieve->last[sieve->length - 1] == entry->name[length - 1]) &&
		    strncmp(sieve->last, entry->name, sieve->start_length) == 0 &&
		    text_equal(sieve->last + sieve->length - sieve->end_length,
			       entry->name + length - sieve->end_length) &&
		    path_pattern_matches(sieve->pattern, entry->path, entry->type == DT_DIR))
			return (ssize_t)i;
	}
	return -1;
}

/* Whether a later pattern names something in a folder that is exempt. */
static bool is_reopened(const struct survey *survey, size_t exemption, const char *folder)
{
	for (size_t i = exemption + 1; i < survey->count; i++) {
		const struct path_pattern *pattern = survey->sieves[i].pattern;

		if (!pattern->negated && pattern->anchored &&
		    (path_beneath(pattern->glob, folder) ||
		     path_has_component(pattern->glob, path_base(folder))))
			return true;
	}
	return false;
}

static bool note_if_foreign(struct findings *findings, const struct walk_entry *entry)
{
	struct stat status;
	bool is_foreign = entry->type == DT_DIR &&
			  fstatat(entry->dir, entry->name, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
			  survey_is_foreign(&status);

	if (is_foreign)
		strlist_add(&findings->foreign, entry->path);
	return is_foreign;
}

/* A folder of loose objects has no folder and no configuration in it. */
static enum walk_step visit_git(void *context, const struct walk_entry *entry)
{
	struct findings *findings = context;
	size_t start = (size_t)(entry->name - entry->path);

	if (entry->type != DT_DIR && !text_equal(entry->name, "config") &&
	    !text_equal(entry->name, "config.worktree"))
		return WALK_FORGET;
	if (entry->type == DT_REG && faccessat(entry->dir, "HEAD", F_OK, AT_SYMLINK_NOFOLLOW) == 0)
		strlist_add(&findings->configs, entry->path);
	note_if_foreign(findings, entry);
	return strlen(entry->name) == 2 && start >= 8 && text_starts(entry->name - 8, "objects/")
		       ? WALK_ON
		       : WALK_INTO;
}

static bool has_parent_in(const struct table *folders, const struct walk_entry *entry)
{
	scoped_free char *parent = folders->count ? path_parent(entry->path) : NULL;

	return parent && table_has(folders, parent);
}

/* An entry may be forgotten only for what its path, its type and the patterns say. */
static enum walk_step visit(void *context, const struct walk_entry *entry)
{
	struct survey *survey = context;
	bool is_exempt = has_parent_in(&survey->exempt, entry);
	bool is_named;
	ssize_t match;

	if (text_equal(entry->name, ".git") || text_starts(entry->path, ".git/") ||
	    strstr(entry->path, "/.git/"))
		return visit_git(survey->findings, entry);
	match = is_exempt ? -1 : last_match(survey, entry);
	is_named = match >= 0 ? !survey->sieves[match].pattern->negated
			      : has_parent_in(&survey->named, entry);
	if (is_named) {
		if (!tracked_has(&survey->tracked, entry->path, entry->type == DT_DIR)) {
			strlist_add(&survey->findings->to_hide, entry->path);
			return WALK_ON;
		}
		table_put(&survey->named, entry->path, NULL);
	} else if (match >= 0 && entry->type == DT_DIR) {
		is_exempt = !is_reopened(survey, (size_t)match, entry->path);
	}
	if (entry->type == DT_REG && *entry->name == '.' && values_is_dotenv(entry->name))
		strlist_add(&survey->findings->dotenvs, entry->path);
	else if (entry->type != DT_DIR && !is_named)
		return WALK_FORGET;

	if (entry->type != DT_DIR)
		return WALK_ON;
	strlist_add(&survey->findings->folders, entry->path);
	if (!note_if_foreign(survey->findings, entry) && is_exempt)
		return WALK_ON;
	if (is_exempt)
		table_put(&survey->exempt, entry->path, NULL);
	return WALK_INTO;
}

void survey_workspace(struct findings *findings, int workspace, const char *path,
		      const struct policy *policy)
{
	struct survey survey = { .findings = findings, .tracked.workspace = path };
	struct error ignored;
	scoped_fd int state = place_open_workspace_state(path, &ignored);
	scoped_buffer patterns = { 0 };
	struct listings listings;
	bool is_listed;

	policy_foreach(entry, policy, KEY_FILES_HIDE) {
		add_sieve(&survey, &entry->rule->path);
		buffer_printf(&patterns, "%zu %s", strlen(entry->rule->pattern),
			      entry->rule->pattern);
	}
	is_listed =
		listings_open(&listings, workspace, state, LISTINGS_FILE, buffer_text(&patterns));
	strlist_add(&findings->folders, "");
	strlist_add(&findings->folders, ".git");
	walk_listed(workspace, "", is_listed ? &listings : NULL, visit, &survey);
	if (is_listed)
		listings_close(&listings);
	free(survey.sieves);
	table_free(&survey.named, NULL);
	table_free(&survey.exempt, NULL);
	tracked_free(&survey.tracked);
}

void survey_git_folder(struct findings *findings, int folder)
{
	walk_tree(folder, "", visit_git, findings);
}

bool survey_has_mount(const char *workspace)
{
	FILE *mounts = setmntent("/proc/self/mounts", "re");
	scoped_free char *line = xcalloc(8, PATH_MAX);
	struct mntent mount;
	bool found = false;

	while (mounts && !found && getmntent_r(mounts, &mount, line, 8 * PATH_MAX))
		found = path_beneath(mount.mnt_dir, workspace) &&
			!text_equal(mount.mnt_dir, workspace);
	if (mounts)
		endmntent(mounts);
	return found;
}

void findings_free(struct findings *findings)
{
	strlist_free(&findings->to_hide);
	strlist_free(&findings->configs);
	strlist_free(&findings->dotenvs);
	strlist_free(&findings->foreign);
	strlist_free(&findings->folders);
}
