/*
 * Reads git objects out of the jail's repository in a process that sees nothing else, has no
 * network, and reads no configuration. It hands over only what it has checked.
 */
#ifndef CORE_REVIEW_OBJECTS_H
#define CORE_REVIEW_OBJECTS_H

#include "core/base/buffer.h"
#include "core/git/libgit2_init.h"

#define OBJECT_SIZE_MAX (256 << 20)

struct object_reader {
	pid_t pid;
	int socket;
};

/*
 * A repository as the jail sees it: a folder, and the paths in it that have the objects and HEAD.
 */
struct jailed_repository {
	int dir;
	const char *common, *own;
};

int objects_start(struct object_reader *, const struct jailed_repository *, struct error *);
/* A zero id asks for the jail's HEAD, and is replaced by its id. */
int objects_read(const struct object_reader *, git_oid *, git_object_t *, struct buffer *content,
		 struct error *);
void objects_stop(struct object_reader *);
bool objects_name_is_safe(const char *name); /* For an entry of a tree. */

#endif
