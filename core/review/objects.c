#include "core/review/objects.h"

#include <sched.h>
#include <seccomp.h>
#include <signal.h>
#include <strings.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "core/base/file.h"
#include "core/base/process.h"
#include "core/base/table.h"
#include "core/base/utf8.h"
#include "core/jail/filter.h"
#include "core/jail/namespaces.h"
#include "core/jail/privileges.h"

#define PATIENCE_S 60
#define REFS_FILE_MAX (64 << 20)
#define REF_DEPTH_MAX 5

/* Followed by the content, or for type GIT_OBJECT_INVALID by a message. */
struct reply {
	git_oid id;
	int32_t type;
	uint64_t size;
};

/* Other file systems take ".GIT", ".git.", "git~1" and names with hidden marks for ".git". */
bool objects_name_is_safe(const char *name)
{
	scoped_buffer plain = { 0 };
	size_t length = strlen(name);

	if (!*name || text_equal(name, ".") || text_equal(name, "..") || strchr(name, '/'))
		return false;
	for (size_t at = 0, size; at < length && !strchr(":\\", name[at]); at += size) {
		uint32_t c;

		size = utf8_decode(name + at, length - at, &c);
		if (c == UTF8_INVALID || !utf8_is_invisible(c))
			buffer_add(&plain, name + at, size);
	}
	while (plain.length && strchr(". ", plain.data[plain.length - 1]))
		buffer_truncate(&plain, plain.length - 1);
	return strcasecmp(buffer_text(&plain), ".git") != 0 &&
	       strcasecmp(buffer_text(&plain), "git~1") != 0;
}

static int check_tree(const git_tree *tree, struct error *err)
{
	struct table names = { 0 };
	int result = 0;

	for (size_t i = 0; result == 0 && i < git_tree_entrycount(tree); i++) {
		const git_tree_entry *entry = git_tree_entry_byindex(tree, i);
		const char *name = git_tree_entry_name(entry);

		if (!objects_name_is_safe(name) ||
		    (strcasecmp(name, ".gitmodules") == 0 &&
		     git_tree_entry_filemode(entry) == GIT_FILEMODE_LINK))
			result = error_set(err, "a tree has the forbidden entry '%s'", name);
		else if (table_has(&names, name) ||
			 (i && git_tree_entry_cmp(git_tree_entry_byindex(tree, i - 1), entry) >= 0))
			result = error_set(err, "a tree has '%s' twice, or out of order", name);
		else if (git_tree_entry_filemode_raw(entry) != git_tree_entry_filemode(entry))
			result = error_set(err, "a tree gives '%s' a mode that git does not use",
					   name);
		table_put(&names, name, NULL);
	}
	table_free(&names, NULL);
	return result;
}

static int find_head(const struct jailed_repository *place, git_oid *id, struct error *err)
{
	scoped_free char *name = xstrdup("HEAD"),
			 *packed = xasprintf("/%s/packed-refs", place->common);

	for (int depth = 0; depth < REF_DEPTH_MAX; depth++) {
		scoped_free char *path =
			xasprintf("/%s/%s", depth ? place->common : place->own, name);
		scoped_free char *ending = xasprintf(" %s\n", name);
		scoped_buffer text = { 0 };
		const char *found;

		if (file_read(AT_FDCWD, path, &text, 4096) < 0) {
			if (file_read(AT_FDCWD, packed, &text, REFS_FILE_MAX) < 0 ||
			    !(found = strstr(buffer_text(&text), ending)) ||
			    found - text.data < GIT_OID_HEXSZ)
				break;
			buffer_consume(&text, (size_t)(found - text.data) - GIT_OID_HEXSZ);
		}
		if (!text_starts(buffer_text(&text), "ref: ")) {
			if (text.length >= GIT_OID_HEXSZ &&
			    git_oid_fromstrn(id, text.data, GIT_OID_HEXSZ) == 0)
				return 0;
			break;
		}
		free(name);
		name = xstrndup(text.data + 5, strcspn(text.data + 5, "\r\n"));
	}
	return error_set(err, "its HEAD names no commit");
}

/* libgit2 checks each object's hash as it reads it, and its syntax as it looks it up. */
static git_odb_object *read_checked(const struct jailed_repository *place,
				    git_repository *repository, git_odb *objects, git_oid *id,
				    struct error *err)
{
	git_odb_object *raw = NULL;
	git_object *parsed = NULL;
	git_object_t type;
	size_t size;
	int result = git_oid_is_zero(id) ? find_head(place, id, err) : 0;

	if (result == 0 && git_odb_read_header(&size, &type, objects, id) == 0 &&
	    size > OBJECT_SIZE_MAX)
		result = error_set(err, "object %s is over %d MiB", git_oid_tostr_s(id),
				   OBJECT_SIZE_MAX >> 20);
	if (result == 0 && (git_odb_read(&raw, objects, id) < 0 ||
			    git_object_lookup(&parsed, repository, id, GIT_OBJECT_ANY) < 0))
		result = error_libgit2(err, git_oid_tostr_s(id));
	if (result == 0 && git_object_type(parsed) == GIT_OBJECT_TREE)
		result = check_tree((const git_tree *)parsed, err);
	git_object_free(parsed);
	if (result == 0)
		return raw;
	git_odb_object_free(raw);
	return NULL;
}

static int confine(int socket, int view, struct error *err)
{
	static const int needed[] = {
		SCMP_SYS(openat),    SCMP_SYS(newfstatat), SCMP_SYS(access),
		SCMP_SYS(faccessat), SCMP_SYS(getdents64), SCMP_SYS(recvfrom),
	};

	if (namespaces_enter(CLONE_NEWNET, err) < 0)
		return -1;
	if (fchdir(view) < 0 || process_keep_fds(&socket, 1) < 0 ||
	    process_disguise("fumehood-objects") < 0 || chroot(".") < 0)
		return error_errno(err, "confine the reader");
	return privileges_drop(err) < 0 ? -1 : filter_confine(needed, ARRAY_SIZE(needed), err);
}

static _Noreturn void serve(int socket, const struct jailed_repository *place)
{
	scoped_free char *folder = xasprintf("/%s/objects", place->common);
	git_repository *repository = NULL;
	git_odb *objects = NULL;
	struct reply reply = { 0 };
	struct error err;
	int state = confine(socket, place->dir, &err);

	if (state == 0 && (git_odb_open(&objects, folder) < 0 ||
			   git_repository_wrap_odb(&repository, objects) < 0))
		state = error_libgit2(&err, "open .git/objects");
	while (recv(socket, &reply.id, sizeof(reply.id), MSG_WAITALL) == sizeof(reply.id)) {
		git_odb_object *raw =
			state == 0 ? read_checked(place, repository, objects, &reply.id, &err)
				   : NULL;

		reply.type = raw ? git_odb_object_type(raw) : GIT_OBJECT_INVALID;
		reply.size = raw ? git_odb_object_size(raw) : strlen(err.message);
		if (file_write_all(socket, &reply, sizeof(reply)) < 0 ||
		    file_write_all(socket, raw ? git_odb_object_data(raw) : err.message,
				   reply.size) < 0)
			break;
		git_odb_object_free(raw);
	}
	_exit(0);
}

int objects_start(struct object_reader *reader, const struct jailed_repository *place,
		  struct error *err)
{
	int ends[2];

	libgit2_start();
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
		return error_errno(err, "open a channel");
	*reader = (struct object_reader){ .pid = fork(), .socket = ends[0] };
	if (reader->pid == 0)
		serve(ends[1], place);
	close(ends[1]);
	setsockopt(ends[0], SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){ PATIENCE_S, 0 },
		   sizeof(struct timeval));
	return reader->pid < 0 ? error_errno(err, "start the reader of git objects") : 0;
}

static int receive(int socket, struct buffer *out, size_t size)
{
	char chunk[65536];

	buffer_truncate(out, 0);
	while (out->length < size) {
		ssize_t length = TEMP_FAILURE_RETRY(
			recv(socket, chunk, MIN(sizeof(chunk), size - out->length), 0));

		if (length <= 0)
			return -1;
		buffer_add(out, chunk, (size_t)length);
	}
	return 0;
}

int objects_read(const struct object_reader *reader, git_oid *id, git_object_t *type,
		 struct buffer *content, struct error *err)
{
	struct reply reply = { .size = UINT64_MAX };
	git_oid actual;

	if (send(reader->socket, id, sizeof(*id), MSG_NOSIGNAL) > 0 &&
	    receive(reader->socket, content, sizeof(reply)) == 0)
		memcpy(&reply, buffer_text(content), sizeof(reply));
	if (reply.size > OBJECT_SIZE_MAX || receive(reader->socket, content, reply.size) < 0)
		return error_set(err, "read the jail's repository: the reader died or hung");
	if (reply.type == GIT_OBJECT_INVALID)
		return error_set(err, "read the jail's repository: %s", buffer_text(content));
	if (git_oid_is_zero(id))
		*id = reply.id;
	*type = (git_object_t)reply.type;
	if (git_odb_hash(&actual, buffer_text(content), content->length, *type) < 0 ||
	    !git_oid_equal(&actual, id))
		return error_set(err, "read the jail's repository: %s does not match its hash",
				 git_oid_tostr_s(id));
	return 0;
}

void objects_stop(struct object_reader *reader)
{
	if (reader->pid > 0) {
		kill(reader->pid, SIGKILL);
		TEMP_FAILURE_RETRY(waitpid(reader->pid, NULL, 0));
	}
	if (reader->pid)
		close(reader->socket);
	*reader = (struct object_reader){ 0 };
}
