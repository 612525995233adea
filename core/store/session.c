#include "core/store/session.h"

#include <stdio.h>

#include "core/store/directories.h"
#include "core/store/parts.h"
#include "core/util/file.h"
#include "core/util/hash.h"
#include "core/util/path.h"

#define CLONES "clones"

bool session_is_id(const char *text)
{
	return strlen(text) == SESSION_ID_LENGTH &&
	       strspn(text, "0123456789abcdef") == SESSION_ID_LENGTH;
}

static struct session *session_new(const char *state, const char *id)
{
	struct session *session = xcalloc(1, sizeof(*session));

	snprintf(session->id, sizeof(session->id), "%s", id);
	session->path = xasprintf("%s/" SESSION_ALL "/%s", state, session->id);
	session->key = xstrdup(session->id);
	session->dir = session->locks = session->exports = -1;
	return session;
}

void session_free(struct session *session)
{
	if (!session)
		return;
	parts_free(session);
	if (session->exports != session->dir)
		close_fd(&session->exports);
	close_fd(&session->dir);
	close_fd(&session->locks);
	strlist_free(&session->argv);
	strlist_free(&session->profiles);
	free(session->path);
	free(session->pack);
	free(session->key);
	free(session->name);
	free(session->workspace);
	free(session);
}

/* Moves a scoped session to the caller. */
static int hand_over(struct session **out, struct session **session)
{
	*out = *session;
	*session = NULL;
	return 0;
}

static int open_directory(struct session *session, struct error *err)
{
	session->exports = session->dir =
		open(session->path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	if (session->dir >= 0)
		session->locks = file_open_beneath(session->dir, "locks", O_RDWR | O_CREAT, 0600);
	return session->locks < 0 ? error_errno(err, "open %s", session->path) : 0;
}

static int read_description(struct session *session, struct error *err)
{
	scoped_free char *path = path_join(session->path, SESSION_DESCRIPTION);
	scoped_json *json = json_read(AT_FDCWD, path, err);

	session->is_damaged = !json;
	if (!json)
		return -1;
	if (field_number(json, "format") > SESSION_FORMAT)
		return error_set(err, "session %s was made by a newer fumehood; upgrade to open it",
				 session->id);
	if (!session->pack)
		session->identity = identity_from_json(json);
	if (session->pack && session_is_id(field_text(json, "id")))
		memcpy(session->id, field_text(json, "id"), SESSION_ID_LENGTH);
	session->name = field_bytes(json, "name");
	session->workspace = field_bytes(json, "workspace");
	session->is_temporary = field_flag(json, "temporary");
	session->is_solo = field_flag(json, "solo");
	session->created = field_number(json, "created_ns");
	session->ended = json_is_integer(json_object_get(json, "status"));
	session->status = (int)field_number(json, "status");
	field_list(json, "argv", &session->argv);
	field_list(json, "profiles", &session->profiles);
	session->is_damaged = !session->workspace || *session->workspace != '/' ||
			      !session->argv.count || parts_from_json(session, json) < 0;
	return session->is_damaged ? error_set(err, "%s is damaged", path) : 0;
}

static char *clone_name(const char *clone)
{
	const struct digest digest = hash_bytes(clone, strlen(clone));

	return xasprintf(CLONES "/%.16s", digest.hex);
}

/* Each clone has its own exports, so one pack can be applied to several. */
static int adopt_clone(struct session *session, const char *clone, struct error *err)
{
	scoped_free char *directory = clone_name(clone);
	scoped_fd int made = file_make_dirs(session->dir, directory, 0700);

	free(session->workspace);
	free(session->key);
	session->workspace = xstrdup(clone);
	session->key = xasprintf("%s-%s", session->pack, path_base(directory));
	session->exports = file_open_beneath(session->dir, directory, O_RDONLY | O_DIRECTORY, 0);
	if (made < 0 || session->exports < 0)
		return error_errno(err, "make %s/%s", session->path, directory);
	return file_replace(session->exports, "workspace", clone, strlen(clone), err);
}

int session_move_clones(const char *from, const char *to, struct error *err)
{
	scoped_fd int packs = directory_open_state(SESSION_PACKS, err);
	scoped_free char *old = clone_name(from), *new = clone_name(to);
	scoped_strlist names = { 0 };

	file_list(packs, "", &names);
	for (size_t i = 0; i < names.count; i++) {
		scoped_fd int pack = file_open_beneath(packs, names.items[i], O_PATH, 0);
		scoped_fd int clone = file_open_beneath(pack, old, O_PATH | O_DIRECTORY, 0);

		/* If the pack was already opened at the new path, its records there are kept. */
		if (clone < 0 || faccessat(pack, new, F_OK, 0) == 0)
			continue;
		if (file_replace(clone, "workspace", to, strlen(to), err) < 0)
			return -1;
		if (renameat(pack, old, pack, new) < 0)
			return error_errno(err, "rename " SESSION_PACKS "/%s/%s", names.items[i],
					   old);
	}
	return MIN(packs, 0);
}

int session_open_unpacked(struct session **out, const char *pack, const char *clone,
			  struct error *err)
{
	scoped_free char *state = directory_state(err);
	scoped_session *session = state ? session_new(state, pack) : NULL;

	if (!session)
		return -1;
	free(session->path);
	session->path = xasprintf("%s/" SESSION_PACKS "/%s", state, pack);
	session->pack = xstrdup(pack);
	session->lacks_workspace = !clone;
	if (read_description(session, err) < 0 || open_directory(session, err) < 0 ||
	    (clone && adopt_clone(session, clone, err) < 0) || parts_open(session, err) < 0)
		return -1;
	return hand_over(out, &session);
}

static int open_clone(struct session **out, const char *state, const char *key, struct error *err)
{
	scoped_free char *pack = xstrndup(key, strcspn(key, "-"));
	scoped_free char *path = xasprintf("%s/" SESSION_PACKS "/%s/" CLONES "/%s/workspace", state,
					   pack, key + strlen(pack) + 1);
	scoped_buffer clone = { 0 };

	if (file_read(AT_FDCWD, path, &clone, 1 << 20) < 0)
		return error_errno(err, "read %s", path);
	return session_open_unpacked(out, pack, buffer_text(&clone), err);
}

int session_open(struct session **out, const char *key, struct error *err)
{
	scoped_free char *state = directory_state(err);
	scoped_session *session = NULL;

	if (!state || strchr(key, '-'))
		return state ? open_clone(out, state, key, err) : -1;
	session = session_new(state, key);
	if (read_description(session, err) < 0 || open_directory(session, err) < 0 ||
	    parts_open(session, err) < 0)
		return -1;
	return hand_over(out, &session);
}

bool session_open_damaged(struct session **out, const char *id)
{
	struct error why;
	scoped_free char *state = id && session_is_id(id) ? directory_state(&why) : NULL;
	scoped_session *session = state ? session_new(state, id) : NULL;

	if (!session || read_description(session, &why) == 0 || !session->is_damaged ||
	    open_directory(session, &why) < 0)
		return false;
	free(session->workspace);
	session->workspace = xstrdup("");
	return hand_over(out, &session) == 0;
}

json_t *session_to_json(const struct session *session)
{
	json_t *json = json_object();

	field_set_number(json, "format", SESSION_FORMAT);
	field_set_text(json, "id", session->id);
	field_set_text(json, "name", session->name);
	field_set_text(json, "workspace", session->workspace);
	field_set_number(json, "created_ns", session->created);
	field_set_list(json, "argv", &session->argv);
	field_set_list(json, "profiles", &session->profiles);
	if (session->is_temporary)
		field_set_flag(json, "temporary", true);
	if (session->is_solo)
		field_set_flag(json, "solo", true);
	if (session->ended)
		field_set_number(json, "status", session->status);
	parts_to_json(session, json, false);
	return json;
}

int session_save(const struct session *session, struct error *err)
{
	scoped_json *json = session_to_json(session);

	identity_to_json(&session->identity, json); /* Packs leave the identity out. */
	parts_to_json(session, json, true);
	return json_save(session->dir, SESSION_DESCRIPTION, json, err);
}

int session_check_workspace(const struct session *session, struct error *err)
{
	enum presence presence = identity_presence(&session->identity, session->workspace);

	if (session->pack || presence == PRESENCE_THERE)
		return 0;
	if (session->parent)
		return error_set(err,
				 "session %s has %s from mounts.write, which %s. If it has moved, "
				 "put its new path in the profile and resume; to go on with a new "
				 "copy there, add '-s %s -C %s' once. The jail's files are safe in "
				 "%s/" SESSION_UPPER,
				 session->id, session->workspace,
				 presence == PRESENCE_GONE ? "is gone" : "is now another directory",
				 session->id, session->parent->workspace, session->path);
	error_set(err, "the workspace of session %s was at %s, %s", session->id, session->workspace,
		  presence == PRESENCE_GONE ? "which is gone" : "where another directory is now");
	if (session_is_running(session))
		error_hint(err, "end the session with 'fumehood stop -s %s'", session->id);
	return error_hint(err,
			  "say where it is now with '-s %s -C DIR'. The jail's files are safe in "
			  "%s/" SESSION_UPPER,
			  session->id, session->path);
}

/* A session that is being created has no description yet, but holds its lock. */
static bool is_being_made(const struct session *session, const struct error *why)
{
	scoped_free char *upper = path_join(session->path, SESSION_UPPER);

	return why->code == ENOENT && (access(upper, F_OK) < 0 || session_is_running(session));
}

static int newest_first(const void *a, const void *b)
{
	const struct session *left = *(struct session *const *)a;
	const struct session *right = *(struct session *const *)b;

	return (left->created < right->created) - (left->created > right->created);
}

static int list_in(struct session_list *list, const char *directory, struct error *err)
{
	scoped_free char *state = directory_state(err);
	scoped_fd int dir = state ? open(state, O_PATH | O_DIRECTORY | O_CLOEXEC) : -1;
	scoped_strlist ids = { 0 };

	if (!state)
		return -1;
	if (dir < 0 || (file_list(dir, directory, &ids) < 0 && errno != ENOENT))
		return error_errno(err, "list the sessions in %s", state);
	for (size_t i = 0; i < ids.count; i++) {
		struct session *session;
		struct error why;

		if (!session_is_id(ids.items[i]))
			continue;
		session = session_new(state, ids.items[i]);
		if (read_description(session, &why) == 0) {
			if (session->is_temporary)
				session_free(session);
			else
				*array_push(list->items, list->count) = session;
			continue;
		}
		if (session->is_damaged)
			error_prepend(
				&why,
				"session %s is damaged, and 'fumehood discard -s %s' deletes it",
				session->id, session->id);
		if (!is_being_made(session, &why))
			strlist_add(&list->unreadable, why.message);
		session_free(session);
	}
	array_sort(list->items, list->count, sizeof(struct session *), newest_first);
	return 0;
}

int session_list(struct session_list *list, struct error *err)
{
	return list_in(list, SESSION_ALL, err);
}

int session_list_running(struct session_list *list, struct error *err)
{
	int result = list_in(list, SESSION_STARTED, err);
	size_t kept = 0;

	for (size_t i = 0; i < list->count; i++) {
		if (session_is_running(list->items[i]))
			list->items[kept++] = list->items[i];
		else
			session_free(list->items[i]);
	}
	list->count = kept;
	return result;
}

void session_list_free(struct session_list *list)
{
	for (size_t i = 0; i < list->count; i++)
		session_free(list->items[i]);
	free(list->items);
	strlist_free(&list->unreadable);
	*list = (struct session_list){ 0 };
}

struct session *session_describe(const char *id)
{
	struct error ignored;
	scoped_free char *state = directory_state(&ignored);
	struct session *session = state ? session_new(state, id) : NULL;

	if (session && read_description(session, &ignored) == 0 && !session->is_temporary)
		return session;
	session_free(session);
	return NULL;
}

int session_open_unsaved(struct session **out, const char *id, const char *workspace,
			 struct error *err)
{
	scoped_free char *state = directory_state(err);
	scoped_session *session = state ? session_new(state, id) : NULL;

	if (!session)
		return -1;
	session->workspace = xstrdup(workspace);
	session->identity = identity_of(workspace);
	return open_directory(session, err) < 0 ? -1 : hand_over(out, &session);
}
