#include "core/workspace/sync_git.h"

#include "core/git/objects.h"
#include "core/util/file.h"
#include "core/util/path.h"
#include "core/workspace/sync_rebase.h"

static int fetch_objects(struct repo_move *self, struct error *err)
{
	const struct repo_state *host = &self->host->state;
	scoped_strlist all = { 0 }, present = { 0 }, missing = { 0 }, wanted = { 0 }, known = { 0 };
	size_t next = 0;

	if (*host->head)
		strlist_add(&all, host->head);
	table_foreach(entry, &host->refs)
		if (!text_equal(entry->value, table_get(&self->last->state.refs, entry->key)))
			strlist_add(&all, entry->value);
	table_foreach(entry, &host->staged) {
		const char *after = ((const struct tree_change *)entry->value)->after;

		if (*after && !text_starts(after, MODE_GITLINK))
			strlist_add(&all, repo_entry_id(after));
	}
	if (repo_filter_present(&present, &self->jail, &all, err) < 0)
		return -1;
	for (size_t i = 0; i < all.count; i++)
		if (next < present.count && text_equal(all.items[i], present.items[next]))
			next++;
		else
			strlist_add(&missing, all.items[i]);
	self->has_new_objects = missing.count > 0;
	/* The jail can have a stash's commit without its hidden files, which a ref now needs. */
	table_foreach(entry, &host->refs)
		if (!text_equal(entry->value, table_get(&self->last->state.refs, entry->key)) &&
		    !text_equal(entry->value, table_get(&self->now.refs, entry->key)))
			strlist_add(&wanted, entry->value);
	strlist_extend(&wanted, &missing);
	repo_state_list_tips(&known, &self->now);
	if (*self->last->state.head &&
	    repo_filter_present(&known, &self->jail,
				&(struct strlist){ &self->last->state.head, 1 }, err) < 0)
		return -1;
	return transfer_objects(&self->jail, &self->host->host, &wanted, &known, false,
				self->files->overlay->session->dir, err);
}

static int open_scratch(struct repo_move *self, struct repo *scratch, struct error *err)
{
	scoped_free char *objects =
		xasprintf("%s/%s/objects", self->files->overlay->session->workspace,
			  self->last->git_common_dir);

	if (!self->scratch && !(self->scratch = scratch_make(self->jail.root, err)))
		return -1;
	repo_with_quarantine(scratch, &self->jail, self->scratch, objects);
	return 0;
}

/* Fast-forwards or rebases a tip onto the host's new HEAD. Returns its id, to free, or NULL. */
static char *move_tip(struct repo_move *self, const char *tip, struct error *err)
{
	char *old = self->last->state.head, *new = self->host->state.head;
	const struct strlist excluded = { (char *[]){ old, new }, 2 };
	scoped_strlist commits = { 0 };
	scoped_repo scratch = { 0 };
	int is_on_top;

	if (text_equal(old, new) || !*new)
		return xstrdup(tip);
	if (text_equal(tip, old) || text_equal(tip, new))
		return xstrdup(new);
	if ((is_on_top = repo_is_ancestor(&self->jail, new, tip, err)) > 0)
		is_on_top = repo_is_ancestor(&self->jail, old, new, err);
	if (is_on_top)
		return is_on_top < 0 ? NULL : xstrdup(tip);
	if (repo_list_commits(&commits, &self->jail, GIT("--reverse", "--first-parent"), tip,
			      &excluded, err) < 0)
		return NULL;
	self->needs_rebase |= commits.count > 0;
	if (!commits.count || !self->may_rebase)
		return xstrdup(new);
	return open_scratch(self, &scratch, err) < 0
		       ? NULL
		       : sync_rebase_commits(self, &scratch, &commits, tip, err);
}

/* Returns 0 if the jail is on another of the host's branches, or on a branch made from one. */
static int follows_head(const struct repo_move *self, struct error *err)
{
	const struct repo_state *last = &self->last->state, *now = &self->now;
	scoped_strlist tips = { 0 }, own = { 0 }, all = { 0 };
	int result;

	if (text_equal(now->branch, last->branch) ||
	    text_equal(now->branch, self->host->state.branch))
		return 1;
	if (table_has(&last->refs, now->branch) && !strlist_has(&self->last->own_refs, now->branch))
		return text_equal(now->head, last->head);
	if ((result = repo_is_ancestor(&self->jail, last->head, now->head, err)) != 0)
		return result;
	table_foreach(entry, &last->refs)
		if (!strlist_has(&self->last->own_refs, entry->key))
			strlist_add(&tips, entry->value);
	if (repo_list_commits(&own, &self->jail, GIT("--count"), now->head, &tips, err) < 0 ||
	    repo_list_commits(&all, &self->jail, GIT("--count"), now->head,
			      &(struct strlist){ (char *[]){ last->head }, 1 }, err) < 0)
		return -1;
	return own.count && all.count && text_equal(own.items[0], all.items[0]);
}

/* Chooses the branch to check out. A jail branch with the same name is never overwritten. */
static const char *choose_branch(const struct repo_move *self)
{
	const struct repo_state *last = &self->last->state, *host = &self->host->state;
	const char *there = table_get(&self->now.refs, host->branch);

	return text_equal(self->now.branch, last->branch) &&
			       (!there || text_equal(there, host->head) ||
				text_equal(there, self->now.head) ||
				text_equal(there, table_get(&last->refs, host->branch)))
		       ? host->branch
		       : self->now.branch;
}

/* refs/heads/a and refs/heads/a/b cannot both exist. */
static bool collides(const struct repo_move *self, const char *name)
{
	table_foreach(entry, &self->now.refs)
		if ((path_beneath(name, entry->key) || path_beneath(entry->key, name)) &&
		    !text_equal(entry->value, table_get(&self->last->state.refs, entry->key)))
			return true;
	return false;
}

static void add_update(struct repo_move *self, const char *name, const char *new)
{
	const char *old = table_get(&self->now.refs, name);

	if (old && !text_equal(old, new))
		buffer_printf(&self->ref_updates, "update %s %s %s\n", name, new, old);
	else if (!old && *new && !collides(self, name))
		buffer_printf(&self->ref_updates, "create %s %s\n", name, new);
}

static int plan_ref(struct repo_move *self, const char *name, const char *host, struct error *err)
{
	const char *last = table_get(&self->last->state.refs, name);
	const char *jail = table_get(&self->now.refs, name);
	scoped_free char *moved = NULL;

	if (jail && !last && !text_starts(name, "refs/remotes/"))
		strlist_add(&self->own_refs, name);
	if (text_equal(name, self->branch))
		return 0;
	/* The jail's commits have moved to the branch that the user switched to. */
	if (text_equal(name, self->now.branch) && text_equal(name, self->last->state.branch)) {
		add_update(self, name, host);
	} else if (text_equal(host, last)) {
		return 0;
	} else if (text_equal(jail, last) || (!jail && !last) ||
		   text_starts(name, "refs/remotes/")) {
		add_update(self, name, host);
	} else if (jail && text_equal(name, self->last->state.branch) &&
		   text_equal(name, self->host->state.branch)) {
		moved = text_equal(jail, self->now.head) && self->follows_head
				? xstrdup(self->head)
				: move_tip(self, jail, err);
		if (!moved)
			return -1;
		add_update(self, name, moved);
	}
	return 0;
}

int repo_move_plan(struct repo_move *self, struct error *err)
{
	const struct jail_fs *jail_fs = self->files->jail_fs;
	int moved;

	self->jail = repo_in_jail(jail_fs->root, jail_fs->session->workspace, self->host->path);
	if (repo_disable_filters(&self->jail, err) < 0 ||
	    repo_read_state(&self->now, &self->jail, err) < 0 || fetch_objects(self, err) < 0 ||
	    (moved = follows_head(self, err)) < 0)
		return -1;
	self->follows_head = moved;
	self->branch = xstrdup(choose_branch(self));
	if (!(self->head = moved ? move_tip(self, self->now.head, err) : xstrdup(self->now.head)))
		return -1;
	table_foreach(entry, &self->host->state.refs)
		if (plan_ref(self, entry->key, entry->value, err) < 0)
			return -1;
	if (*self->branch)
		add_update(self, self->branch, self->head);
	return 0;
}

/* Deletions run separately, because one transaction cannot delete refs/a and create refs/a/b. */
static int delete_refs(const struct repo_move *self, struct error *err)
{
	scoped_buffer input = { 0 };

	table_foreach(entry, &self->last->state.refs)
		if (!table_has(&self->host->state.refs, entry->key) &&
		    text_equal(entry->value, table_get(&self->now.refs, entry->key)) &&
		    !text_equal(entry->key, self->branch) &&
		    !strlist_has(&self->last->own_refs, entry->key))
			buffer_printf(&input, "delete %s %s\n", entry->key,
				      (const char *)entry->value);
	return input.length ? repo_run(&self->jail, GIT("update-ref", "--stdin"), &input, NULL, err)
			    : 0;
}

static int move_refs(const struct repo_move *self, struct error *err)
{
	static const char reason[] = "fumehood sync";
	const struct repo_state *now = &self->now;

	if (!*self->branch && (*now->branch || !text_equal(self->head, now->head)) &&
	    repo_run(&self->jail,
		     GIT("update-ref", "--no-deref", "-m", reason, "HEAD", self->head, now->head),
		     NULL, NULL, err) < 0)
		return -1;
	if (delete_refs(self, err) < 0 ||
	    (self->ref_updates.length &&
	     repo_run(&self->jail, GIT("update-ref", "-m", reason, "--stdin"), &self->ref_updates,
		      NULL, err) < 0))
		return -1;
	return !*self->branch || text_equal(self->branch, now->branch)
		       ? 0
		       : repo_run(&self->jail,
				  GIT("symbolic-ref", "-m", reason, "HEAD", self->branch), NULL,
				  NULL, err);
}

/* The index moves first, because the old index on the new HEAD would revert the user's commit. */
int repo_move_run(struct repo_move *self, struct error *err)
{
	scoped_strlist known = { 0 };
	scoped_repo scratch = { 0 };

	strlist_add(&known, self->host->state.head);
	strlist_extend(&known, &self->superseded);
	if (self->rebased.count &&
	    (open_scratch(self, &scratch, err) < 0 ||
	     transfer_objects(&self->jail, &scratch, &self->rebased, &known, false,
			      self->files->overlay->session->dir, err) < 0))
		return -1;
	if ((self->follows_head && sync_rebase_index(self, err) < 0) || move_refs(self, err) < 0)
		return -1;
	strlist_extend(&self->last->own_refs, &self->own_refs);
	/* After a conflict, the old commits stay listed: only they may have the jail's side. */
	if (self->conflicts.count || self->lost_to_conflict)
		return 0;
	strlist_extend(&self->last->superseded, &self->superseded);
	for (size_t i = 0; i < self->superseded.count; i++)
		strlist_adopt(&self->last->rebases, xasprintf("%s %s", self->superseded.items[i],
							      self->host->state.head));
	return 0;
}

void repo_move_free(struct repo_move *self)
{
	scratch_remove(self->jail.root, self->scratch);
	free(self->scratch);
	repo_free(&self->jail);
	repo_state_free(&self->now);
	free(self->branch);
	free(self->head);
	buffer_free(&self->ref_updates);
	buffer_free(&self->displaced);
	free(self->displaced_commit);
	strlist_free(&self->own_refs);
	strlist_free(&self->superseded);
	strlist_free(&self->rebased);
	strlist_free(&self->conflicts);
}

int sync_sparse_checkout(const struct jail_fs *jail_fs, const struct host_scan_repo *host,
			 struct error *err)
{
	scoped_repo jail = repo_in_jail(jail_fs->root, jail_fs->session->workspace, host->path);
	scoped_buffer hosts = { 0 }, jails = { 0 }, to_skip = { 0 }, to_show = { 0 };
	scoped_table skipped = { 0 };
	size_t at = 0;

	if (repo_disable_filters(&jail, err) < 0 ||
	    repo_run(&host->host, GIT("ls-files", "-z", "-t"), NULL, &hosts, err) < 0 ||
	    repo_run(&jail, GIT("ls-files", "-z", "-t"), NULL, &jails, err) < 0)
		return -1;
	for (const char *line; (line = repo_next_field(&hosts, &at, '\0'));)
		if (text_starts(line, "S "))
			table_put(&skipped, line + 2, NULL);
	at = 0;
	for (const char *line; (line = repo_next_field(&jails, &at, '\0')) && strlen(line) > 2;) {
		bool is_skipped = *line == 'S';
		scoped_free char *file = NULL;

		if (is_skipped == table_has(&skipped, line + 2))
			continue;
		file = path_join(host->path, line + 2);
		if ((file_stat_beneath(jail_fs->view, file, &(struct stat){ 0 }) == 0) ==
		    is_skipped)
			buffer_add(is_skipped ? &to_show : &to_skip, line + 2,
				   strlen(line + 2) + 1);
	}
	if (to_skip.length &&
	    repo_run(&jail, GIT("update-index", "--skip-worktree", "-z", "--stdin"), &to_skip, NULL,
		     err) < 0)
		return -1;
	return !to_show.length
		       ? 0
		       : repo_run(&jail, GIT("update-index", "--no-skip-worktree", "-z", "--stdin"),
				  &to_show, NULL, err);
}
