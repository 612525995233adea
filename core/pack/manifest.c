#include "core/pack/manifest.h"

#include "core/event/journal.h"
#include "core/event/recording.h"
#include "core/review/marks.h"
#include "core/review/saved.h"
#include "core/workspace/checkpoints.h"

const char *const pack_files[] = {
	SESSION_DESCRIPTION,   JOURNAL_FILE, JOURNAL_HEAD_FILE, RECORDING_FILE,
	PACK_POLICY,	       BASES_LOG,    SAVED_CHANGES_LOG, CHECKPOINTS_LOG,
	PACKED_REJECTIONS_LOG, NULL,
};

static bool is_member(const char *name, const json_t *entry)
{
	if (!hash_is_digest(field_text(entry, "sha256")) || field_number(entry, "size") < 0)
		return false;
	return text_starts(name, PACK_BLOBS) ? field_is(entry, "sha256", name + strlen(PACK_BLOBS))
					     : text_index(pack_files, name) >= 0;
}

int manifest_check(const json_t *manifest, int64_t *bytes, struct error *err)
{
	json_t *members = json_object_get(manifest, "members"), *entry;
	const char *name;

	if (field_number(manifest, "format") > PACK_FORMAT)
		return error_set(err, "it was made by a newer fumehood; upgrade to open it");
	if (field_number(manifest, "format") < 1 || !json_object_get(members, JOURNAL_FILE) ||
	    !json_object_get(members, SESSION_DESCRIPTION))
		return error_set(err, PACK_MANIFEST " is damaged");
	if (json_object_size(members) > PACK_MEMBERS_MAX)
		return error_set(err, "a pack holds at most %d files", PACK_MEMBERS_MAX);
	*bytes = 0;
	json_object_foreach(members, name, entry) {
		if (!is_member(name, entry))
			return error_set(err,
					 "it lists %.100s, which is not a valid member of a pack",
					 name);
		if (field_number(entry, "size") > PACK_BYTES_MAX - *bytes)
			return error_set(err, "a pack holds at most %lld GiB",
					 PACK_BYTES_MAX >> 30);
		*bytes += field_number(entry, "size");
	}
	return 0;
}

bool manifest_names_blob(const char *name, struct digest *digest)
{
	if (!text_starts(name, PACK_BLOBS) || !hash_is_digest(name + strlen(PACK_BLOBS)))
		return false;
	memcpy(digest->hex, name + strlen(PACK_BLOBS), sizeof(digest->hex));
	return true;
}
