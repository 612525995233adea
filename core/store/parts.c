#include "core/store/parts.h"

#include "core/util/file.h"
#include "core/util/path.h"

const struct session *part_locate(const struct session *session, const char *path,
				  const char **inner)
{
	for (size_t i = 0; i < session->part_count; i++)
		if ((*inner = path_beneath(path, session->parts[i]->prefix)))
			return session->parts[i];
	*inner = path;
	return session;
}

char *part_path(const struct session *session, const char *inner)
{
	return path_join(session->prefix ?: "", inner);
}

static struct session *part_new(struct session *session, const char *directory, const char *prefix)
{
	struct session *part = xcalloc(1, sizeof(*part));

	*array_push(session->parts, session->part_count) = part;
	memcpy(part->id, session->id, sizeof(part->id));
	part->parent = session;
	part->index = session->part_count;
	part->path = xasprintf("%s/" SESSION_PARTS "/%zu", session->path, part->index);
	part->workspace = xstrdup(directory);
	part->prefix = xstrdup(prefix);
	part->dir = part->locks = part->exports = -1;
	return part;
}

static int open_subdirectory(int dir, const struct session *part)
{
	scoped_free char *name = xasprintf(SESSION_PARTS "/%zu", part->index);
	scoped_fd int made = file_make_dirs(dir, name, 0700);

	return made < 0 ? -1 : file_open_beneath(made, "", O_RDONLY | O_DIRECTORY, 0);
}

/* The part borrows what it has in common with its session. */
static int open_part(struct session *part, struct error *err)
{
	const struct session *session = part->parent;

	part->key = session->key;
	part->pack = session->pack;
	part->locks = session->locks;
	part->created = session->created;
	part->is_temporary = session->is_temporary;
	/* A pack could name any directory, so none on this machine is ever read or written. */
	part->lacks_workspace = session->pack != NULL;
	part->exports = part->dir = open_subdirectory(session->dir, part);
	if (part->dir < 0 ||
	    (part->pack && mkdirat(part->dir, SESSION_UPPER, 0700) < 0 && errno != EEXIST))
		return error_errno(err, "open %s", part->path);
	return 0;
}

int parts_open(struct session *session, struct error *err)
{
	for (size_t i = 0; i < session->part_count; i++)
		if (open_part(session->parts[i], err) < 0)
			return -1;
	return 0;
}

const struct session *parts_add(struct session *session, const char *directory, struct error *err)
{
	scoped_free char *prefix = path_relative(directory, session->workspace);
	struct session *part;

	for (size_t i = 0; i < session->part_count; i++)
		if (text_equal(session->parts[i]->workspace, directory))
			return session->parts[i];
	part = part_new(session, directory, prefix);
	part->identity = identity_of(directory);
	return open_part(part, err) < 0 ? NULL : part;
}

/* A pack's description is hostile. A prefix climbs out of the workspace, and then only descends. */
static bool is_prefix(const char *prefix)
{
	const char *rest = prefix;

	while (text_starts(rest, "../"))
		rest += strlen("../");
	return rest != prefix && path_is_plain(rest);
}

int parts_from_json(struct session *session, const json_t *description)
{
	const json_t *all = json_object_get(description, "parts");

	for (size_t i = 0; i < json_array_size(all); i++) {
		const json_t *item = json_array_get(all, i);
		scoped_free char *directory = field_bytes_or_empty(item, "directory");
		scoped_free char *prefix = field_bytes_or_empty(item, "path");
		struct session *part;

		if (i >= PARTS_MAX || *directory != '/' || !is_prefix(prefix))
			return -1;
		part = part_new(session, directory, prefix);
		if (!session->pack)
			part->identity = identity_from_json(item);
	}
	return 0;
}

void parts_to_json(const struct session *session, json_t *description, bool with_identities)
{
	json_object_del(description, "parts");
	for (size_t i = 0; i < session->part_count; i++) {
		const struct session *part = session->parts[i];
		json_t *item = json_object();

		field_set_text(item, "path", part->prefix);
		field_set_text(item, "directory", part->workspace);
		if (with_identities)
			identity_to_json(&part->identity, item);
		json_array_append_new(field_child(description, "parts", json_array), item);
	}
}

void parts_free(struct session *session)
{
	for (size_t i = 0; i < session->part_count; i++) {
		struct session *part = session->parts[i];

		close_fd(&part->dir);
		free(part->path);
		free(part->workspace);
		free(part->prefix);
		free(part);
	}
	free(session->parts);
}
