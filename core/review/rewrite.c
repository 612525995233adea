#include "core/review/rewrite.h"

#include "core/review/merge.h"
#include "core/store/blob.h"
#include "core/workspace/followed.h"

static int replace_side(const struct rewriter *rewriter, const struct change *change,
			const struct file_state *wanted, struct checkpoint_draft *draft,
			const char *label, struct error *err)
{
	scoped_fd int lock = followed_lock(rewriter->session, err);
	scoped_overlay overlay = OVERLAY_INIT;
	scoped_rewrite rewrite = { 0 };
	scoped_transaction transaction = { 0 };

	transaction_init(&transaction, rewriter->view, rewriter->session->dir);
	if (!file_state_same(&change->new.state, wanted))
		transaction_add(&transaction, change->path, &change->new.state, wanted);
	if (lock < 0 || overlay_open(&overlay, rewriter->session, err) < 0 ||
	    rewrite_begin(&rewrite, rewriter, &overlay, err) < 0 ||
	    rewrite_save_present(&rewrite, err) < 0)
		return -1;
	return rewrite_commit(&rewrite, &transaction, draft, label, err);
}

static int store_bytes(struct file_state *state, int session_dir, const struct buffer *bytes,
		       struct error *err)
{
	state->size = (off_t)bytes->length;
	return blob_store(session_dir, buffer_text(bytes), bytes->length, &state->digest, err);
}

int rewrite_file(const struct rewriter *rewriter, const struct change *change,
		 const struct buffer *bytes, struct error *err)
{
	struct file_state wanted = change->new.state;
	scoped_checkpoint_draft draft = { 0 };

	if (store_bytes(&wanted, rewriter->session->dir, bytes, err) < 0)
		return -1;
	return replace_side(rewriter, change, &wanted, &draft, "(your edit in review)", err);
}

static int take_workspace_base(struct checkpoint_draft *draft, struct base *base,
			       const struct overlay *overlay, const char *path, struct error *err)
{
	const struct base before = overlay_base(overlay, path);

	*base = (struct base){ .exported = true };
	if (file_state_store(&base->state, overlay->workspace, path, overlay->session->dir, err) <
	    0)
		return -1;
	if (!file_state_has_content(&base->state))
		base->state = (struct file_state){ 0 };
	checkpoint_draft_move(draft, path, &before, base);
	return 0;
}

int rewrite_resolve(const struct rewriter *rewriter, const struct overlay *overlay,
		    const struct change *change, enum favour favour, const struct buffer *bytes,
		    struct error *err)
{
	scoped_checkpoint_draft draft = { 0 };
	scoped_merge merge = { 0 };
	struct file_state wanted = change->new.state;
	struct base base;

	if (merge_change(&merge, change, overlay, true, favour, err) < 0 ||
	    (change->from && take_workspace_base(&draft, &base, overlay, change->from, err) < 0) ||
	    take_workspace_base(&draft, &base, overlay, change->path, err) < 0)
		return -1;
	if (!bytes && !merge.conflict && merge.result.in_memory &&
	    file_state_is_file(&merge.result.state))
		bytes = &merge.result.bytes;
	if (bytes && store_bytes(&wanted, rewriter->session->dir, bytes, err) < 0)
		return -1;
	if (!bytes && favour == FAVOUR_OURS)
		wanted = base.state;
	return replace_side(rewriter, change, &wanted, &draft, "(your resolution of a conflict)",
			    err);
}
