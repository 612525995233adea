/*
 * Searches a tree on the host for files that hold secrets, by name and by content. The result is
 * stored with the times of the directories and files that were read, so a later search compares
 * those times, and reads only what has changed.
 */
#ifndef CORE_SETUP_SECRET_SEARCH_H
#define CORE_SETUP_SECRET_SEARCH_H

#include "core/setup/assistant_config.h"
#include "core/util/hash.h"

#define SEARCH_FINDS_MAX 500000

/* The values are stored. */
enum find_kind {
	FIND_DIRECTORY = 'd', /* It was listed. */
	FIND_CLEAN = 'c',     /* A file that was read. */
	FIND_TOKEN = 't',     /* A file with a secret. */
	FIND_NAMED = 'n',     /* files.hide matches it. */
	FIND_PRIVATE = 'p',   /* A dot file or a private data file, beside a bin directory. */
};

struct find {
	enum find_kind kind;
	char *path;	/* From the top. */
	uint64_t stamp; /* It changes whenever the file does. 0 is never current. */
};

/* A directory comes just before all that is beneath it. */
struct finds {
	struct find *items;
	size_t count;
};

/* What the searches of one start share. */
struct secret_searcher {
	struct config *config;
	struct digest rules; /* A stored result holds for one version of the rules. */
	int cache;
	struct strlist downloads; /* The real paths of mounts.downloads, once they are needed. */
	bool has_downloads;
};

struct secret_search {
	const char *top;
	const char *name; /* The one file in `top` to search, or "" for the whole tree. */
	bool is_beside;	  /* `top` is beside a bin directory. */
	bool reads_any;	  /* It also reads a file that is neither a script nor settings. */
};

struct secret_searcher secret_searcher_open(struct config *);
void secret_searcher_close(struct secret_searcher *);
/* Returns false if the tree has more than SEARCH_FINDS_MAX directories and files to read. */
bool secret_search(struct secret_searcher *, const struct secret_search *, struct finds *);
void finds_free(struct finds *);

#define scoped_secret_searcher scoped(secret_searcher_close) struct secret_searcher
#define scoped_finds scoped(finds_free) struct finds

#endif
