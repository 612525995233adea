#include "core/workspace/sync_merged.h"

#include <fcntl.h>

#include "core/util/path.h"
#include "core/workspace/sync_merge.h"
#include "core/workspace/text_diff.h"

/*
 * Sets *merged to the newest jail commit that is an ancestor of the host's HEAD, if there is one.
 */
static int find_commit(char **merged, const struct repo *jail, const struct host_scan_repo *host,
		       char *last_head, struct error *err)
{
	scoped_strlist own = { 0 }, shared = { 0 };
	scoped_repo_state now = { 0 };
	struct error unused;

	/* Errors are ignored here, because repo_move_plan reports a damaged repository. */
	if (repo_read_head(&now, jail, &unused) < 0 || !*now.head ||
	    text_equal(now.head, last_head))
		return 0;
	if (repo_list_commits(&own, jail, GIT("--topo-order"), now.head,
			      &(struct strlist){ &last_head, 1 }, err) < 0 ||
	    repo_filter_present(&shared, &host->host, &own, err) < 0)
		return -1;
	for (size_t i = 0; i < shared.count; i++) {
		int result = repo_is_ancestor(&host->host, shared.items[i], host->state.head, err);

		if (result > 0 &&
		    (result = repo_is_ancestor(jail, last_head, shared.items[i], err)) > 0)
			*merged = xstrdup(shared.items[i]);
		if (result)
			return MIN(result, 0);
	}
	return 0;
}

/* `entry` is "MODE ID" or "". Returns 0 if it is not a regular file, or is too large. */
static int read_entry(struct text *text, struct file_state *state, const struct repo *repo,
		      const char *entry, struct error *err)
{
	const char *id = strchr(entry, ' ');
	scoped_free char *size = NULL;

	if (id && !text_starts(entry, "100"))
		return 0;
	if (id && !(size = repo_line(repo, GIT("cat-file", "-s", id + 1), NULL, err)))
		return -1;
	if (id && strtoull(size, NULL, 10) > TEXT_SIZE_MAX)
		return 0;
	if (id && repo_run(repo, GIT("cat-file", "blob", id + 1), NULL, &text->bytes, err) < 0)
		return -1;
	text_split(text);
	if (id) {
		state->kind = text_starts(entry, "100755") ? KIND_EXECUTABLE : KIND_FILE;
		state->mode = state->kind == KIND_EXECUTABLE ? 0755 : 0644;
		state->size = (off_t)text->bytes.length;
		state->digest = hash_bytes(buffer_text(&text->bytes), text->bytes.length);
	}
	return 1;
}

/* Whether the jail's file equals the merged file, or contains all of that file's edits. */
static int is_built_on(const struct file_plan *plan, const char *path, const struct text *merged,
		       const struct file_state *state, const struct repo *repo, const char *before,
		       struct error *err)
{
	struct base base = overlay_base(plan->overlay, path);
	scoped_text committed = { 0 }, jail = { 0 };
	struct file_state now, then = { 0 };
	int result;

	if (file_state_hash(&now, plan->jail_fs->view, path, err) < 0)
		return -1;
	if (file_state_same(&now, state))
		return 1;
	if (!file_state_is_file(&now) || !file_state_is_file(state))
		return 0;
	if (overlay_hash_base(plan->overlay, path, &base, err) < 0)
		return err->code == ESTALE ? 0 : -1;
	if ((result = read_entry(&committed, &then, repo, before, err)) <= 0 ||
	    !file_state_same(&then, &base.state))
		return MIN(result, 0);
	result = sync_merge_read_jail(&jail, plan, path, err);
	return result <= 0 ? result : text_contains_edits(&committed, merged, &jail, err);
}

static int add_file(struct table *out, const struct file_plan *plan, const struct repo *repo,
		    const char *path, const struct tree_change *change, struct error *err)
{
	const struct manifest_entry *host = manifest_find(&plan->host_scan->manifest, path);
	struct base merged = { .source = BASE_IN_BLOBS }, *kept;
	struct file_state on_host = { 0 }, in_jail;

	scoped_text text = { 0 };
	int result;

	/* Usually both sides have the same file, and git does not have to be run. */
	if (file_state_hash(&in_jail, plan->jail_fs->view, path, err) < 0 ||
	    (host && file_state_hash(&on_host, plan->overlay->workspace, path, err) < 0))
		return -1;
	if (file_state_same(&in_jail, &on_host))
		return 0;
	if ((result = read_entry(&text, &merged.state, repo, change->after, err)) <= 0 ||
	    (result = is_built_on(plan, path, &text, &merged.state, repo, change->before, err)) <=
		    0)
		return result;
	if (*change->after && file_state_store_bytes(&merged.state, plan->overlay->session->dir,
						     &text.bytes, err) < 0)
		return -1;
	*(kept = xcalloc(1, sizeof(*kept))) = merged;
	free(table_put(out, path, kept));
	return 0;
}

static int add_repo(struct table *out, const struct file_plan *plan,
		    const struct host_scan_repo *host, char *last_head, struct error *err)
{
	scoped_repo jail =
		repo_in_jail(plan->jail_fs->root, plan->overlay->session->workspace, host->path);
	scoped_repo_diff changes = { 0 };
	scoped_free char *merged = NULL;

	if (find_commit(&merged, &jail, host, last_head, err) < 0 ||
	    (merged && repo_diff(&changes, &host->host, last_head, merged, err) < 0))
		return -1;
	table_foreach(entry, &changes) {
		scoped_free char *path = path_join(host->path, entry->key);

		if (add_file(out, plan, &host->host, path, entry->value, err) < 0)
			return -1;
	}
	return 0;
}

int sync_find_merged(struct table *out, const struct file_plan *plan, struct error *err)
{
	for (size_t i = 0; !plan->only_hiding && i < plan->host_scan->repo_count; i++) {
		const struct host_scan_repo *host = plan->host_scan->repos[i];
		const struct followed_repo *last =
			host->is_plain ? NULL : sync_state_find(plan->followed, host->path);

		if (last && *host->state.head && !text_equal(last->state.head, host->state.head) &&
		    add_repo(out, plan, host, last->state.head, err) < 0)
			return -1;
	}
	return 0;
}
