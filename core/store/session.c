#include "core/store/session.h"

#include <ctype.h>
#include <stdio.h>
#include <sys/file.h>

#include "core/store/directories.h"
#include "core/store/parts.h"
#include "core/util/clock.h"
#include "core/util/file.h"
#include "core/util/hash.h"
#include "core/util/path.h"

#define CLONES "clones"
#define USED "used" /* An empty file, whose modification time is that of the last use. */
/* An empty file in the state directory, with a byte-range lock for each workspace. */
#define STARTS "starts"
#define SWEEP_DUE "sweep" /* An empty file in the state directory. */
#define TRASH_PREFIX "discarded."
#define NAME_LENGTH_MAX 64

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

/* A session that is being created has no description yet, but holds its lock. */
static bool is_being_made(const struct session *session, const struct error *why)
{
	scoped_free char *upper = path_join(session->path, SESSION_UPPER);

	return why->code == ENOENT && (access(upper, F_OK) < 0 || session_is_running(session));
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

void session_set_used(const struct session *session, int64_t time)
{
	const struct timespec when = { time / NS_PER_SECOND, time % NS_PER_SECOND };
	scoped_fd int fd = file_open_beneath(session->dir, USED, O_WRONLY | O_CREAT, 0600);

	if (fd >= 0)
		futimens(fd, (const struct timespec[]){ when, when });
}

static int64_t session_last_used(const struct session *session)
{
	scoped_free char *path = path_join(session->path, USED);
	struct stat status;

	return stat(path, &status) < 0 ? session->created : clock_from_timespec(status.st_mtim);
}

/* This is a POSIX lock and not an OFD lock, so that a supervisor's children do not inherit it. */
static int lock_starts(const char *workspace, short type, int flags)
{
	struct error ignored;
	scoped_fd int state = directory_open_state("", &ignored);
	scoped_fd int fd = openat(state, STARTS, O_RDWR | O_NOFOLLOW | O_CLOEXEC | flags, 0600);
	struct flock range = { .l_type = type, .l_whence = SEEK_SET, .l_len = 1 };
	struct stat status;

	if (fd < 0 || stat(workspace, &status) < 0)
		return -1;
	range.l_start = (off_t)(status.st_ino % INT64_MAX);
	return TEMP_FAILURE_RETRY(fcntl(fd, F_SETLKW, &range)) < 0 ? -1 : take_fd(&fd);
}

int session_mark_start(const char *workspace)
{
	return lock_starts(workspace, F_RDLCK, O_CREAT);
}

void session_await_starts(const char *workspace)
{
	int lock = lock_starts(workspace, F_WRLCK, 0);

	close_fd(&lock);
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

static void set_flag(const char *directory, const char *name, bool is_set)
{
	struct error ignored;
	scoped_fd int dir = directory_open_state(directory, &ignored);

	if (is_set)
		file_write(dir, name, "", 0600);
	else
		unlinkat(dir, name, 0);
}

/* Clients watch the directory. Closing a file that is left from a crash notifies them too. */
void session_set_started(const struct session *session, bool is_started)
{
	set_flag(SESSION_STARTED, session->id, is_started);
}

void session_list_free(struct session_list *list)
{
	for (size_t i = 0; i < list->count; i++)
		session_free(list->items[i]);
	free(list->items);
	strlist_free(&list->unreadable);
	*list = (struct session_list){ 0 };
}

static int check_name(const char *name, struct error *err)
{
	scoped_session_list list = { 0 };
	bool valid = isalnum((unsigned char)*name) && strlen(name) <= NAME_LENGTH_MAX;

	for (const char *at = name; *at; at++)
		valid &= isalnum((unsigned char)*at) || strchr("._-", *at);
	if (!valid)
		return error_set(err,
				 "'%s' cannot be a session name; use up to %d letters, digits, "
				 "'.', '_' and '-', with a letter or digit first",
				 name, NAME_LENGTH_MAX);
	if (session_list(&list, err) < 0)
		return -1;
	for (size_t i = 0; i < list.count; i++)
		if (text_equal(list.items[i]->name, name) || text_equal(list.items[i]->id, name))
			return error_set(err,
					 "a session named '%s' exists; choose another name, or "
					 "run 'fumehood resume -s %s'",
					 name, name);
	return 0;
}

int session_rename(struct session *session, const char *name, struct error *err)
{
	if (!text_equal(session->name, name) && check_name(name, err) < 0)
		return -1;
	free(session->name);
	session->name = xstrdup(name);
	return 0;
}

int session_await_creations(int sessions_dir)
{
	if (TEMP_FAILURE_RETRY(flock(sessions_dir, LOCK_EX)) < 0)
		return -1;
	return flock(sessions_dir, LOCK_UN);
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

int session_create(struct session **out, const char *workspace, const char *name, struct error *err)
{
	scoped_fd int all = directory_open_state(SESSION_ALL, err), lock = -1;
	char id[SESSION_ID_LENGTH + 1];
	scoped_session *session = NULL;

	if (all < 0 || (name && check_name(name, err) < 0))
		return -1;
	hash_random(id, SESSION_ID_LENGTH);
	/* Until the session holds its own lock, this one keeps garbage collection away. */
	lock = directory_lock(all, ".", LOCK_SH);
	if (lock < 0 || mkdirat(all, id, 0700) < 0)
		return error_errno(err, "make a session in the state directory");
	if (session_open_unsaved(&session, id, workspace, err) < 0 ||
	    session_lock(session, SESSION_RUNNING, false, err) < 0)
		return -1;
	session->name = xstrdup_or_null(name);
	session->created = clock_now();
	return hand_over(out, &session);
}

static struct flock lock_range(enum session_lock which, short type)
{
	return (struct flock){ .l_type = type, .l_whence = SEEK_SET, .l_start = which, .l_len = 1 };
}

/* The directory is renamed first, so that an interruption never leaves part of it under its name.
 */
int session_remove(struct session *session, struct error *err)
{
	scoped_free char *parent = path_parent(session->path);
	scoped_fd int dir = open(parent, O_PATH | O_DIRECTORY | O_CLOEXEC), lock = -1;
	const char *name = path_base(session->path);
	scoped_free char *trash = xasprintf(TRASH_PREFIX "%s.%d", name, getpid());
	struct flock shared = lock_range(SESSION_RUNNING, F_RDLCK);

	if (dir < 0)
		return error_errno(err, "open %s", parent);
	/*
	 * A shared lock excludes a supervisor, but not a `stop` that has waited for the session's
	 * end.
	 */
	if (fcntl(session->locks, F_OFD_SETLK, &shared) < 0)
		return error_set(err, "session %s is running; end it with 'fumehood stop -s %s'",
				 session->id, session->id);
	session_set_sweep_due(true);
	if (!session->pack)
		session_set_started(session, false);
	if ((lock = directory_lock(dir, name, LOCK_EX)) >= 0 &&
	    renameat(dir, name, dir, trash) == 0)
		return file_remove_tree(dir, trash, err);
	/* On a full disk the rename can fail, and the user may be deleting this to free space. */
	return lock >= 0 && (errno == ENOSPC || errno == EDQUOT)
		       ? file_remove_tree(dir, name, err)
		       : error_errno(err, "remove %s", name);
}

void session_set_sweep_due(bool is_due)
{
	set_flag("", SWEEP_DUE, is_due);
}

bool session_is_sweep_due(void)
{
	struct error ignored;
	scoped_fd int state = directory_open_state("", &ignored);

	return file_exists(state, SWEEP_DUE);
}

int session_finish_removal(int parent, const char *name, struct error *err)
{
	scoped_fd int lock = -1;

	if (!text_starts(name, TRASH_PREFIX))
		return 0;
	/* The process that is still deleting it holds the lock. */
	lock = directory_lock(parent, name, LOCK_EX | LOCK_NB);
	if (lock >= 0)
		return file_remove_tree(parent, name, err);
	return errno == EWOULDBLOCK || errno == ENOENT ? 0 : error_errno(err, "remove %s", name);
}

static int find_selected(struct session **out, const struct session_list *list,
			 const char *selector, struct error *err)
{
	const struct session *found = NULL;
	size_t matches = 0;

	for (size_t i = 0; i < list->count; i++) {
		const struct session *session = list->items[i];

		if (text_equal(session->id, selector) || text_equal(session->name, selector))
			return session_open(out, session->id, err);
		if (*selector && text_starts(session->id, selector)) {
			found = session;
			matches++;
		}
	}
	if (matches == 1)
		return session_open(out, found->id, err);
	for (size_t i = 0; !matches && *selector && i < list->unreadable.count; i++)
		if (text_starts(list->unreadable.items[i] + strlen("session "), selector))
			return error_set(err, "%s", list->unreadable.items[i]);
	if (!matches && access(selector, R_OK) == 0)
		return error_set(err, "no session is called '%s'; for the pack, write -s ./%s",
				 selector, selector);
	return error_set(err, "%s '%s'; 'fumehood list' shows them",
			 matches ? "several session ids start with" : "no session is called",
			 selector);
}

/* A running session is still recorded at the path that its workspace had when it started. */
bool session_belongs_to(const struct session *session, const char *workspace,
			const struct identity *identity)
{
	return text_equal(session->workspace, workspace)
		       ? !identity_differs(&session->identity, identity)
		       : identity_has_moved(&session->identity, session->workspace, identity);
}

static int explain_none(const struct session_list *list, const char *workspace, struct error *err)
{
	error_set(err,
		  "%s has no session; start one with 'fumehood run', or choose one from 'fumehood "
		  "list' with -s, or a pack with -s ./FILE",
		  workspace);
	for (size_t i = 0; i < list->count; i++) {
		const struct session *session = list->items[i];

		if (identity_presence(&session->identity, session->workspace) != PRESENCE_THERE)
			return error_hint(err,
					  "if this is the repository that was at %s, add '-s %s -C "
					  "%s' once",
					  session->workspace, session->id, workspace);
	}
	return -1;
}

int session_find(struct session **out, const char *selector, const char *workspace, bool changing,
		 struct error *err)
{
	scoped_session_list list = { 0 };
	const struct session *latest = NULL;
	struct identity identity;
	size_t running = 0;

	if (selector && session_is_id(selector) && session_open(out, selector, err) == 0)
		return 0;
	if (session_list(&list, err) < 0)
		return -1;
	if (selector)
		return find_selected(out, &list, selector, err);
	identity = identity_of(workspace);
	for (size_t i = 0; i < list.count; i++) {
		if (!session_belongs_to(list.items[i], workspace, &identity))
			continue;
		if (!latest || session_last_used(list.items[i]) > session_last_used(latest))
			latest = list.items[i];
		running += changing && session_is_running(list.items[i]);
	}
	if (!latest)
		return explain_none(&list, workspace, err);
	if (running > 1)
		return error_set(err,
				 "%zu sessions are running in %s; choose one from 'fumehood "
				 "list' with -s",
				 running, workspace);
	return session_open(out, latest->id, err);
}

int session_lock(const struct session *session, enum session_lock which, bool wait,
		 struct error *err)
{
	struct flock range =
		lock_range(which, wait && which == SESSION_RUNNING ? F_RDLCK : F_WRLCK);

	if (TEMP_FAILURE_RETRY(fcntl(session->locks, wait ? F_OFD_SETLKW : F_OFD_SETLK, &range)) <
	    0)
		return error_errno(err, "lock session %s", session->id);
	return 0;
}

void session_unlock(const struct session *session, enum session_lock which)
{
	struct flock range = lock_range(which, F_UNLCK);

	fcntl(session->locks, F_OFD_SETLK, &range);
}

bool session_is_locked_elsewhere(const struct session *session, enum session_lock which)
{
	struct flock range = lock_range(which, F_WRLCK);

	return fcntl(session->locks, F_OFD_GETLK, &range) == 0 && range.l_type != F_UNLCK;
}

bool session_is_running(const struct session *session)
{
	scoped_free char *path = path_join(session_whole(session)->path, "locks");
	scoped_fd int fd = open(path, O_RDONLY | O_CLOEXEC);
	struct flock range = lock_range(SESSION_RUNNING, F_RDLCK);

	return fd >= 0 && fcntl(fd, F_OFD_GETLK, &range) == 0 && range.l_type != F_UNLCK;
}

const char *session_state(const struct session *session)
{
	return session_is_running(session) ? "running" : session->ended ? "ended" : "interrupted";
}
