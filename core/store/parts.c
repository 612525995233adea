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

const char *part_settings_directory(const struct session *session)
{
	return session->lacks_workspace ? "/" : session->workspace;
}

const char *part_name(const struct session *session)
{
	return session->prefix ?: "the workspace";
}

void part_add_notices(struct strlist *out, const struct session *session,
		      const struct strlist *notices)
{
	for (size_t i = 0; i < notices->count; i++)
		strlist_adopt(out, session->prefix ? xasprintf("in %s, %s", session->prefix,
							       notices->items[i])
						   : xstrdup(notices->items[i]));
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

int parts_add_all(struct session *session, const struct session *other, struct error *err)
{
	for (size_t i = 0; i < other->part_count; i++) {
		if (!parts_add(session, other->parts[i]->workspace, err))
			return -1;
		session->parts[i]->identity = other->parts[i]->identity;
	}
	return 0;
}

/* A pack's description is hostile. A prefix climbs out of the workspace, and then only descends. */
static bool is_prefix(const char *prefix)
{
	const char *rest = prefix;

	while (text_starts(rest, "../"))
		rest += strlen("../");
	return rest != prefix && path_is_plain(rest);
}

bool part_has_moved_to(const struct session *part, const char *directory)
{
	const struct identity now = identity_of(directory);

	return identity_has_moved(&part->identity, part->workspace, &now);
}

/* A part that now overlaps the workspace keeps its prefix. No jail starts with it. */
static void place_part(struct session *part, const char *directory)
{
	char *copy = xstrdup(directory);
	scoped_free char *prefix = path_relative(directory, part->parent->workspace);

	free(part->workspace);
	part->workspace = copy;
	if (!is_prefix(prefix))
		return;
	free(part->prefix);
	part->prefix = xstrdup(prefix);
}

const struct session *parts_add(struct session *session, const char *directory, struct error *err)
{
	scoped_free char *prefix = path_relative(directory, session->workspace);
	struct session *part;

	for (size_t i = 0; i < session->part_count; i++) {
		part = session->parts[i];
		if (part_has_moved_to(part, directory))
			place_part(part, directory);
		if (text_equal(part->workspace, directory))
			return part;
	}
	part = part_new(session, directory, prefix);
	part->identity = identity_of(directory);
	return open_part(part, err) < 0 ? NULL : part;
}

void parts_follow_workspace(struct session *session)
{
	for (size_t i = 0; i < session->part_count; i++) {
		struct session *part = session->parts[i];
		scoped_free char *joined = path_join(session->workspace, part->prefix);
		scoped_free char *real = realpath(joined, NULL);
		bool is_gone = identity_presence(&part->identity, part->workspace) == PRESENCE_GONE;

		place_part(part, real && (is_gone || part_has_moved_to(part, real))
					 ? real
					 : part->workspace);
	}
}

bool parts_accept_replaced(struct session *session)
{
	bool has_any = false;

	for (size_t i = 0; i < session->part_count; i++) {
		struct session *part = session->parts[i];

		if (identity_presence(&part->identity, part->workspace) != PRESENCE_REPLACED)
			continue;
		part->identity = identity_of(part->workspace);
		has_any = true;
	}
	return has_any;
}

int parts_list_stored(struct strlist *out, int dir, const char *session_path)
{
	scoped_free char *parts = path_join(session_path, SESSION_PARTS);
	scoped_strlist names = { 0 };

	strlist_add(out, session_path);
	if (file_list(dir, parts, &names) < 0 && !file_is_missing(errno))
		return -1;
	for (size_t i = 0; i < names.count; i++)
		strlist_adopt(out, path_join(parts, names.items[i]));
	return 0;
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
