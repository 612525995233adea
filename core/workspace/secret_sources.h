/*
 * A session's known secret values: one set for records, outgoing requests, review and packs. No
 * value is stored. The session lists the host's files that have them, and each user reads those.
 * It also has a fingerprint of each value that a run knew, for those that are gone since.
 */
#ifndef CORE_WORKSPACE_SECRET_SOURCES_H
#define CORE_WORKSPACE_SECRET_SOURCES_H

#include "core/secrets/redact.h"
#include "core/store/session.h"
#include "core/util/table.h"

/* In the order in which they are read, since the number of values has a limit. */
enum secret_source_kind {
	SECRET_SOURCE_SETTINGS,	 /* The jail's copy lacks its logins, as of .git/config. */
	SECRET_SOURCE_ASSISTANT, /* The assistant's settings, whose keys became placeholders. */
	SECRET_SOURCE_TEXT,    /* The jail's copy lacks its tokens and the passwords of its URLs. */
	SECRET_SOURCE_LOGS,    /* A directory of such files: reflogs or reftables. */
	SECRET_SOURCE_HIDDEN,  /* It may be a directory. */
	SECRET_SOURCE_TRACKED, /* A .gitmodules, a .env that is not hidden, or a file that was. */
	SECRET_SOURCE_KINDS,
};

/* Start with all but the first field zero. */
struct secret_sources_reader {
	const struct session *session;
	struct table files, in_directories;
	off_t offset; /* In the session's list. */
	/* The jail's copies of the assistant's settings. What they still have was not stripped. */
	struct buffer copies;
};

/* The path is absolute, or relative to the workspace. */
int secret_sources_list_file(const struct session *, const char *path, enum secret_source_kind,
			     struct error *);
/* `paths` is an array with one list for each kind. */
int secret_sources_list_files(const struct session *, const struct strlist *paths, struct error *);

/*
 * Adds the values of the environment, and of the files that have changed since the last call.
 * Directories are searched only with `in_directories`. The redactor finds the tokens.
 */
int secret_sources_read(struct secret_sources_reader *, struct known_values *, struct redactor *,
			bool in_directories, struct error *);
void secret_sources_reader_free(struct secret_sources_reader *);

/* For a client. */
int secret_sources_new_redactor(struct redactor **out, const struct session *, struct error *);
/* The same without uncertain values. */
int secret_sources_new_strict_redactor(struct redactor **out, const struct session *,
				       struct error *);

#endif
