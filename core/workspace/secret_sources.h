/*
 * Finds the secret values that a session redacts from its records, requests, reviews and packs. No
 * value is stored. The session lists the host's files that contain them, and each process reads
 * those files. Values that have since left the files are found by their stored fingerprints.
 */
#ifndef CORE_WORKSPACE_SECRET_SOURCES_H
#define CORE_WORKSPACE_SECRET_SOURCES_H

#include <sys/stat.h>

#include "core/secrets/redact.h"
#include "core/store/session.h"
#include "core/util/table.h"

#define SOURCES_LOG "known-files.jsonl"

/* Sources are read in this order, which matters because the number of values is limited. */
enum secret_source_kind {
	/* A file such as .git/config, whose copy in the jail has no credentials. */
	SECRET_SOURCE_SETTINGS,
	SECRET_SOURCE_ASSISTANT, /* The assistant's settings, whose keys became placeholders. */
	SECRET_SOURCE_TEXT,	 /* A file whose copy in the jail has no tokens or URL passwords. */
	SECRET_SOURCE_LOGS,	 /* A directory of such files: reflogs or reftables. */
	SECRET_SOURCE_HIDDEN,	 /* A hidden file or directory. */
	/* A .gitmodules, a visible .env, or a file that was hidden earlier. */
	SECRET_SOURCE_TRACKED,
	SECRET_SOURCE_KINDS,
};

/* Start with everything but the session zeroed. */
struct secret_sources_reader {
	const struct session *session;
	bool skips_environment;
	struct table files, in_directories;
	struct stat top; /* The workspace directory's status when it was last listed. */
	off_t offset;	 /* How far the session's list has been read. */
	/*
	 * The jail's copies of the assistant's settings. Values that remain in them are not
	 * secrets.
	 */
	struct buffer copies;
	struct secret_sources_reader *parts; /* One for each of the session's, once it has read. */
	size_t part_count;
};

/* `paths` has one list for each kind. A path is absolute, or relative to the workspace. */
int secret_sources_list_files(const struct session *, const struct strlist *paths, struct error *);
/* Adds the listed files outside the workspace that are of one kind. */
int secret_sources_find_outside(const struct session *, enum secret_source_kind,
				struct strlist *out, struct error *);

/*
 * Adds the values of the environment, and of the files that have changed since the last call.
 * Directories are searched only with `in_directories`. The redactor finds the tokens.
 */
int secret_sources_read(struct secret_sources_reader *, struct known_values *, struct redactor *,
			bool in_directories, struct error *);
void secret_sources_reader_free(struct secret_sources_reader *);

/* Makes a redactor that knows all of the session's secret values. */
int secret_sources_new_redactor(struct redactor **out, const struct session *, struct error *);
/* Likewise, but without this process's environment, which a later command may lack. */
int secret_sources_new_lasting_redactor(struct redactor **out, const struct session *,
					struct error *);

#endif
