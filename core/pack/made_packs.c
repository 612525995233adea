#include "core/pack/made_packs.h"

#include "core/pack/archive.h"
#include "core/util/file.h"

#define PACKS_LOG "packs.jsonl"

void made_pack_add_change(json_t *changes, const struct change *change)
{
	json_t *record = json_pack("{so so}", "old", file_state_to_json(&change->old.state), "new",
				   file_state_to_json(&change->new.state));

	field_set_text(record, "path", change->path);
	field_set_text(record, "from", change->from);
	json_array_append_new(changes, record);
}

int made_pack_remember(const struct session *session, const char *file, int64_t seq,
		       const json_t *changes, const struct table *replaced, struct error *err)
{
	scoped_fd int fd = open(file, O_RDONLY | O_CLOEXEC);
	scoped_json *record = NULL;
	struct digest digest;
	off_t size;

	if (fd < 0 || blob_stream(fd, -1, &digest, &size) < 0)
		return error_errno(err, "read %s back", file);
	record = json_pack("{ss sI}", "sha256", digest.hex, "seq", (json_int_t)seq);
	for (size_t i = 0; i < json_array_size(changes); i++) {
		json_t *change = json_array_get(changes, i);

		if (table_has(replaced, field_text(json_object_get(change, "old"), "sha256")) ||
		    table_has(replaced, field_text(json_object_get(change, "new"), "sha256")))
			json_array_append(field_child(record, "redacted", json_array), change);
	}
	return json_log_add(session->dir, PACKS_LOG, record, err);
}

struct search {
	struct made_pack *found;
	const char *hash;
};

static int match(void *context, const json_t *record, struct error *err UNUSED)
{
	const struct search *search = context;
	const json_t *redacted = json_object_get(record, "redacted");

	if (!field_is(record, "sha256", search->hash))
		return 0;
	search->found->seq = field_number(record, "seq");
	for (size_t i = 0; i < json_array_size(redacted); i++) {
		scoped_free char *path = field_bytes_or_empty(json_array_get(redacted, i), "path");

		json_object_set_nocheck(search->found->redacted, path, json_array_get(redacted, i));
	}
	return 0;
}

int made_pack_find(struct made_pack *pack, const struct session *session, const char *hash,
		   struct error *err)
{
	struct search search = { pack, hash };
	scoped_json *manifest = NULL;

	*pack = (struct made_pack){ .redacted = json_object() };
	if (!text_equal(session->pack, hash))
		return json_log_read(session->dir, PACKS_LOG, NULL, match, &search, err) < 0
			       ? -1
			       : pack->seq > 0;
	manifest = json_read(session->dir, PACK_MANIFEST, err);
	pack->seq = field_number(json_object_get(manifest, "journal"), "seq");
	return manifest ? 1 : -1;
}

bool made_pack_original(struct change *change, const struct made_pack *pack, const char *path)
{
	const json_t *record = json_object_get(pack->redacted, path);

	if (!record)
		return false;
	*change = (struct change){
		.path = xstrdup(path),
		.from = field_bytes(record, "from"),
		.old = { file_state_from_json(json_object_get(record, "old")), .source = IN_BLOBS },
		.new = { file_state_from_json(json_object_get(record, "new")), .source = IN_BLOBS },
	};
	return true;
}

void made_pack_free(struct made_pack *pack)
{
	json_decref(pack->redacted);
}
