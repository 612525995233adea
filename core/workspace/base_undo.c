#include "core/workspace/base_undo.h"

#include "core/workspace/text_diff.h"

static int revert_lines(struct base *base, const struct overlay *overlay, const char *path,
			const struct base_move *move, struct error *err)
{
	const struct base *sides[] = { &move->after, base, &move->before };
	scoped_text ancestor = { 0 }, ours = { 0 }, theirs = { 0 };
	struct text *texts[] = { &ancestor, &ours, &theirs };
	scoped_buffer merged = { 0 };
	int result = 1;

	for (size_t i = 0; result > 0 && i < ARRAY_SIZE(sides); i++)
		result = file_state_is_file(&sides[i]->state)
				 ? overlay_read_base(texts[i], overlay, path, sides[i], err)
				 : 0;
	if (result <= 0 || (result = text_merge(&merged, &ancestor.bytes, &ours.bytes,
						&theirs.bytes, FAVOUR_NONE, err)) <= 0)
		return result;
	if (base->state.kind == move->after.state.kind) {
		base->state.kind = move->before.state.kind;
		base->state.mode = move->before.state.mode;
	}
	base->source = BASE_IN_BLOBS;

	base->state.mtime = base->state.ctime = base->written = 0;
	base->synced = false;
	return file_state_store_bytes(&base->state, overlay->session->dir, &merged, err) < 0 ? -1
											     : 1;
}

int base_undo(struct base *base, const struct overlay *overlay, const char *path,
	      const struct base_move *move, struct error *err)
{
	struct base now = *base, set = move->after;

	if (overlay_hash_base(overlay, path, &now, err) < 0 ||
	    overlay_hash_base(overlay, path, &set, err) < 0)
		return err->code == ESTALE ? 0 : -1;
	if (!file_state_same_content(&now.state, &set.state))
		return revert_lines(base, overlay, path, move, err);
	*base = move->before;
	return 1;
}
