#include "core/session/outputs.h"

#include "core/policy/glob.h"
#include "core/session/local_installs.h"
#include "core/store/parts.h"
#include "core/util/file.h"
#include "core/util/path.h"
#include "core/workspace/checkpoints.h"

#define NAMED_MAX 5
#define NAME_BYTES_MAX 100

void outputs_leave_out(struct outputs *self, const struct policy *policy)
{
	if (!self->are_left_out)
		policy_texts(policy, KEY_DEPENDENCIES, &self->dependencies);
	self->are_left_out = true;
}

bool outputs_is_package_directory(const struct tree_entry *entry)
{
	scoped_free char *marker = path_join(entry->name, "pyvenv.cfg");
	struct stat status;

	return text_equal(entry->name, "node_modules") ||
	       file_stat_beneath(entry->dir, marker, &status) == 0;
}

bool outputs_is_ignored(const struct overlay *overlay, const struct tree_entry *entry)
{
	const struct manifest_entry *lower = snapshot_find(&overlay->snapshot, entry->path);
	const mode_t mode = entry->status.st_mode;

	return checkpoint_leaves_out(&overlay->ignore, entry->path,
				     S_ISDIR(mode) ||
					     (S_ISCHR(mode) && lower && S_ISDIR(lower->mode)));
}

/* A rule such as "vendor" with a wildcard ignores every entry, and not the directory. */
static bool holds_only_ignored(const struct outputs *self, const struct overlay *overlay,
			       const char *directory)
{
	scoped_free char *any = path_join(directory, "any-name");

	return globs_match(&self->dependencies, path_base(directory)) &&
	       ignore_matches(&overlay->ignore, any, true);
}

static bool is_dependency(const struct outputs *self, const struct overlay *overlay,
			  const struct tree_entry *entry)
{
	scoped_free char *above = xstrdup(entry->path);

	if (outputs_is_package_directory(entry) || globs_match(&self->dependencies, entry->name))
		return true;
	if (!tree_go_up(above))
		return false;
	/* An ignored directory is entered only if it is a dependency. */
	return ignore_matches(&overlay->ignore, above, true) ||
	       holds_only_ignored(self, overlay, above) ||
	       path_has_component(above, "node_modules") || file_exists(entry->dir, "pyvenv.cfg");
}

static bool skip(struct outputs *self, const struct overlay *overlay,
		 const struct tree_entry *entry)
{
	scoped_free char *path = part_path(overlay->session, entry->path);

	/* The value says whether it is worth naming. A file with a base comes from the user. */
	table_put(&self->left_out, path,
		  S_ISCHR(entry->status.st_mode) || bases_get(&overlay->bases, entry->path) ? NULL
											    : self);
	return true;
}

bool outputs_skips_installed(struct outputs *self, const struct overlay *overlay,
			     const struct tree_entry *entry)
{
	scoped_free char *path = NULL;
	struct tree_entry named = *entry;

	if (!self->are_left_out)
		return false;
	path = xasprintf("%zu/%s", overlay->session->index, entry->path);
	named.path = path;
	local_installs_find(&self->local_installs, &named);
	return table_has(&self->local_installs, path) && skip(self, overlay, entry);
}

bool outputs_skips_in_home(struct outputs *self, const struct tree_entry *entry)
{
	scoped_free char *path = path_join("~", entry->path);
	struct tree_entry named = *entry;

	if (!self->are_left_out)
		return false;
	named.path = path;
	local_installs_find(&self->local_installs, &named);
	if (!table_has(&self->local_installs, path))
		return false;
	table_put(&self->left_out, path, self);
	return true;
}

bool outputs_skips(struct outputs *self, const struct overlay *overlay,
		   const struct tree_entry *entry)
{
	if (!self->are_left_out)
		return false;
	return is_dependency(self, overlay, entry) ? outputs_skips_installed(self, overlay, entry)
						   : skip(self, overlay, entry);
}

bool outputs_has_skipped(const struct outputs *self, const struct overlay *overlay,
			 const char *path)
{
	scoped_free char *above = part_path(overlay->session, path);

	do {
		if (table_has(&self->left_out, above))
			return true;
	} while (tree_go_up(above));
	return false;
}

void outputs_list(const struct outputs *self, struct strlist *out)
{
	scoped_strlist all = { 0 };

	table_foreach(entry, &self->left_out)
		if (entry->value)
			strlist_add(&all, entry->key);
	strlist_sort(&all);
	for (size_t i = 0; i < MIN(all.count, NAMED_MAX); i++)
		strlist_adopt(out, text_shorten(all.items[i], NAME_BYTES_MAX));
	if (all.count > NAMED_MAX)
		strlist_adopt(out, xasprintf("and %zu more", all.count - NAMED_MAX));
}

void outputs_free(struct outputs *self)
{
	strlist_free(&self->dependencies);
	table_free(&self->left_out, NULL);
	table_free(&self->local_installs, NULL);
}
