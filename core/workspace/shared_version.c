#include "core/workspace/shared_version.h"

#include "core/workspace/rewind.h"

int base_merge(struct base *ours, const struct overlay *overlay, const char *path,
	       const struct base *ancestor, const struct base *theirs, struct error *err)
{
	const struct base_move reversed = { .before = *theirs, .after = *ancestor };

	if (file_state_same_content(&theirs->state, &ancestor->state) ||
	    file_state_same_content(&theirs->state, &ours->state))
		return 1;
	return base_undo(ours, overlay, path, &reversed, err);
}

int64_t shared_version_find(struct base *out, const struct overlay *overlay,
			    const struct checkpoints *ours, const struct checkpoints *theirs,
			    const char *path, struct error *err)
{
	const struct saved_file *own = checkpoints_latest(ours, path);
	const struct saved_file *other = NULL;
	scoped_table versions = { 0 };
	struct base now = overlay_base(overlay, path), then;
	int result;

	if (overlay_hash_base(overlay, path, &now, err) < 0)
		return err->code == ESTALE ? 0 : -1;
	for (const struct saved_file *each = checkpoints_latest(theirs, path); each;
	     each = each->previous)
		if (!table_has(&versions, each->after.digest.hex))
			table_put(&versions, each->after.digest.hex, (void *)each);
	for (then = now; own; own = own->previous) {
		if ((other = table_get(&versions, own->after.digest.hex)) &&
		    file_state_same(&own->after, &other->after))
			break;
		if (own->move)
			then = own->move->before;
	}
	if (!own || !file_state_is_saved(&own->after))
		return 0;
	*out = (struct base){ .state = own->after };
	result = base_merge(out, overlay, path, &then, &now, err);
	return result > 0 ? other->checkpoint : result;
}
