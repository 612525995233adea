#include "core/review/edit.h"

#include "core/review/merge.h"
#include "core/workspace/mount.h"
#include "core/workspace/rewind.h"
#include "core/workspace/sync_state.h"

/* The caller holds the sync lock. */
static int commit(const struct jail_fs *jail_fs, struct overlay *overlay,
		  struct transaction *transaction, struct pending_checkpoint *pending,
		  const char *label, struct error *err)
{
	scoped_jail_edit jail_edit = { 0 };

	return jail_edit_begin(&jail_edit, jail_fs, overlay, err) < 0 ||
			       jail_edit_save_all(&jail_edit, err) < 0
		       ? -1
		       : jail_edit_commit(&jail_edit, transaction, pending, label, err);
}

/* The session's status has one line for each conflict, which starts with its path. */
static int forget_conflicts(const struct jail_fs *jail_fs, const struct pending_checkpoint *pending,
			    struct error *err)
{
	scoped_sync_status status = { 0 };
	scoped_strlist all = { 0 };

	sync_status_load(&status, jail_fs->session);
	strlist_extend(&all, &status.conflicts);
	strlist_free(&status.conflicts);
	for (size_t i = 0; i < all.count; i++) {
		bool is_resolved = false;

		array_foreach(const struct pending_file, file, pending->files, pending->count)
			is_resolved |= file->move && text_starts(all.items[i], file->path) &&
				       text_starts(all.items[i] + strlen(file->path), ": ");
		if (!is_resolved)
			strlist_add(&status.conflicts, all.items[i]);
	}
	return sync_status_record(&status, jail_fs, (struct sync_event){ 0 }, err);
}

static int store_of(const struct jail_fs *jail_fs, const struct change *change)
{
	const char *inner;

	return part_locate(jail_fs->session, change->path, &inner)->dir;
}

/* The pending paths and the blobs are those of the change's own directory. */
static int replace_side(const struct jail_fs *whole, const struct change *change,
			const struct file_state *wanted, struct pending_checkpoint *pending,
			const char *label, struct error *err)
{
	const char *path;
	const struct session *directory = part_locate(whole->session, change->path, &path);
	scoped_sync_lock lock = { 0 };
	scoped_jail_fs jail_fs = JAIL_FS_INIT;
	scoped_overlay overlay = OVERLAY_INIT;
	scoped_transaction transaction = { 0 };

	if (sync_lock_take_one(&lock, directory, err) < 0 ||
	    workspace_enter(&jail_fs, whole, directory, err) < 0)
		return -1;
	transaction_init(&transaction, jail_fs.view, directory->dir);
	if (!file_state_same(&change->new.state, wanted))
		transaction_add(&transaction, path, &change->new.state, wanted);
	if (overlay_open(&overlay, directory, err) < 0 ||
	    commit(&jail_fs, &overlay, &transaction, pending, label, err) < 0)
		return -1;
	return forget_conflicts(&jail_fs, pending, err);
}

int review_edit_file(const struct jail_fs *jail_fs, const struct change *change,
		     const struct buffer *bytes, struct error *err)
{
	struct file_state wanted = change->new.state;
	scoped_pending_checkpoint pending = { 0 };

	if (file_state_store_bytes(&wanted, store_of(jail_fs, change), bytes, err) < 0)
		return -1;
	return replace_side(jail_fs, change, &wanted, &pending, "(your edit in review)", err);
}

static int take_workspace_base(struct pending_checkpoint *pending, struct base *base,
			       const struct overlay *overlay, const char *path, struct error *err)
{
	const struct base before = overlay_base(overlay, path);

	overlay = overlay_holding(overlay, &path);
	*base = (struct base){ .exported = true };
	if (file_state_store(&base->state, overlay->workspace, path, overlay->session->dir, err) <
	    0)
		return -1;
	if (!file_state_has_content(&base->state))
		base->state = (struct file_state){ 0 };
	pending_checkpoint_move_base(pending, path, &before, base);
	return 0;
}

int review_resolve_conflict(const struct jail_fs *jail_fs, const struct overlay *overlay,
			    const struct change *change, enum favour favour,
			    const struct buffer *bytes, struct error *err)
{
	scoped_pending_checkpoint pending = { 0 };
	scoped_merge merge = { 0 };
	struct file_state wanted = change->new.state;
	struct base base;

	if (merge_change(&merge, change, overlay, true, favour, err) < 0 ||
	    (change->from &&
	     take_workspace_base(&pending, &base, overlay, change->from, err) < 0) ||
	    take_workspace_base(&pending, &base, overlay, change->path, err) < 0)
		return -1;
	if (!bytes && !merge.conflict && merge.result.text.starts &&
	    file_state_is_file(&merge.result.state))
		bytes = &merge.result.text.bytes;
	if (bytes && file_state_store_bytes(&wanted, store_of(jail_fs, change), bytes, err) < 0)
		return -1;
	if (!bytes && favour == FAVOUR_OURS)
		wanted = base.state;
	return replace_side(jail_fs, change, &wanted, &pending, "(your resolution of a conflict)",
			    err);
}

int review_restore_reverted(const struct jail_fs *jail_fs, const struct table *reverted,
			    struct strlist *notices, struct error *err)
{
	scoped_sync_lock lock = { 0 };
	scoped_overlay overlay = OVERLAY_INIT;
	scoped_pending_checkpoint pending = { 0 };
	scoped_transaction transaction = { 0 };

	transaction_init(&transaction, jail_fs->view, jail_fs->session->dir);
	if (sync_lock_take_one(&lock, jail_fs->session, err) < 0 ||
	    overlay_open(&overlay, jail_fs->session, err) < 0)
		return -1;
	table_foreach(entry, reverted) {
		const char *path = entry->key;
		scoped_free char *shown = part_path(jail_fs->session, path);
		const struct base_move *export = entry->value,
				       reverse = { export->after, export->before };
		struct file_state jail;
		struct base wanted;
		int is_merged;

		if (file_state_store(&jail, jail_fs->view, path, jail_fs->session->dir, err) < 0)
			return -1;
		wanted = (struct base){ .state = jail };
		if ((is_merged = base_undo(&wanted, &overlay, path, &reverse, err)) < 0)
			return -1;
		if (!is_merged && !file_state_same(&jail, &export->after.state))
			strlist_adopt(
				notices,
				xasprintf("%s: you had reverted this change, and the jail has "
					  "changed those lines since; 'fumehood checkpoints' "
					  "lists where it was made",
					  shown));
		else if (!file_state_same(&jail, &wanted.state))
			transaction_add(&transaction, path, &jail, &wanted.state);
	}
	return transaction.count ? commit(jail_fs, &overlay, &transaction, &pending, "(undo)", err)
				 : 0;
}
