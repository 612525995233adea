#include "core/workspace/git_files.h"

#include <pthread.h>

#include "core/secrets/redact.h"
#include "core/secrets/scrub.h"
#include "core/util/file.h"
#include "core/util/path.h"
#include "core/workspace/host_scan_git.h"
#include "core/workspace/reftable.h"

#define REWRITTEN_BYTES_MAX (256 << 20)
#define TEXT_BYTES_MAX (1 << 20) /* Of a file that is not known to be text. */

/* Without these, git rereads every file, as its inode and ctime differ from the index. */
#define COPY_SETTINGS "[core]\n\tcheckStat = minimal\n\ttrustctime = false\n"

/* How the jail's copy of a file differs. */
enum rewrite_kind {
	REWRITE_NOTHING,
	REWRITE_POINTER,
	REWRITE_CONFIG,
	REWRITE_SETTINGS, /* A file that a config includes, or a backup of one. */
	REWRITE_HOOK,
	REWRITE_REFTABLE,
	REWRITE_TEXT, /* Reflogs and FETCH_HEAD repeat the URL that a fetch was given. */
};

/* Whether the file holds only names, object ids or the content of the user's files. */
static bool is_data(const char *path)
{
	static const char *const directories[] = { "/objects/", "/rr-cache/", "/rebase-apply/" };
	const char *name = path_base(path);

	for (size_t i = 0; i < ARRAY_SIZE(directories); i++)
		if (strstr(path, directories[i]))
			return true;
	return strstr(path, "/refs/") || text_equal(name, "index") || text_equal(name, "HEAD") ||
	       text_equal(name, "packed-refs") || text_starts(name, "sharedindex.") ||
	       text_equal(name, "tables.list") || text_ends(name, ".sample");
}

static enum rewrite_kind rewrite_kind_of(const char *path, const struct manifest_entry *entry)
{
	const char *name = path_base(path);

	if (!(entry->flags & ENTRY_GIT) || entry->flags & ENTRY_GIT_OBJECT || !S_ISREG(entry->mode))
		return REWRITE_NOTHING;
	if (entry->flags & ENTRY_RELOCATED && text_ends(path, ".git/commondir"))
		return REWRITE_POINTER;
	if (strstr(path, "/logs/refs/") || text_ends(path, "/logs/HEAD"))
		return REWRITE_TEXT;
	if ((text_equal(name, "config") || text_equal(name, "config.worktree")) &&
	    !strstr(path, "/refs/"))
		return REWRITE_CONFIG;
	if (strstr(path, "/reftable/") && (text_ends(name, ".ref") || text_ends(name, ".log")))
		return REWRITE_REFTABLE;
	if (is_data(path) || entry->size > TEXT_BYTES_MAX)
		return text_equal(name, "FETCH_HEAD") ? REWRITE_TEXT : REWRITE_NOTHING;
	if (strstr(path, "/hooks/"))
		return REWRITE_HOOK;
	return strstr(name, "config") || text_ends(name, ".inc") ? REWRITE_SETTINGS : REWRITE_TEXT;
}

bool git_files_is_rewritten(const char *path, const struct manifest_entry *entry)
{
	return rewrite_kind_of(path, entry) != REWRITE_NOTHING;
}

void git_files_list_scrubbed(struct strlist *settings, struct strlist *texts, struct strlist *logs,
			     const struct host_scan *host_scan)
{
	manifest_foreach(entry, &host_scan->manifest) {
		const char *within, *path = manifest_path(&host_scan->manifest, entry);
		enum rewrite_kind how = rewrite_kind_of(path, entry);
		bool is_settings = how == REWRITE_CONFIG || how == REWRITE_SETTINGS;
		bool is_logs = entry->flags & ENTRY_GIT && S_ISDIR(entry->mode) &&
			       (text_ends(path, "/logs") || text_ends(path, "/reftable")) &&
			       !strstr(path, "/refs/");
		scoped_free char *top = NULL;

		/* Listed files are checked before each connection, so there must be few of them. */
		if (!is_settings && !is_logs && how != REWRITE_HOOK &&
		    !(how == REWRITE_TEXT &&
		      (text_ends(path, "/logs/HEAD") || text_ends(path, "/FETCH_HEAD") ||
		       text_ends(path, "credentials"))))
			continue;
		top = file_read_link(AT_FDCWD,
				     FD_PATH(host_scan_locate(host_scan, entry, &within)));
		if (top)
			strlist_adopt(is_settings ? settings
				      : is_logs	  ? logs
						  : texts,
				      path_join(top, within));
	}
}

/* Removes tokens from URLs and hooks. The lock is needed because several threads copy files. */
static int scrub_tokens(struct buffer *text)
{
	static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
	static struct redactor *redactor;
	scoped_spans spans = { 0 };
	struct error err;
	int result;

	pthread_mutex_lock(&lock);
	result = redactor ? 0 : redactor_open(&redactor, NULL, &err);
	if (result == 0)
		redact_find(redactor, &spans, buffer_text(text), text->length, REDACT_FILE);
	pthread_mutex_unlock(&lock);
	for (size_t i = 0; i < spans.count; i++)
		memset(text->data + spans.finds[i].offset, 'x', spans.finds[i].length);
	errno = EINVAL;
	return result;
}

static int open_rewritten(int fd, const char *path, const struct manifest_entry *entry)
{
	enum rewrite_kind how = rewrite_kind_of(path, entry);
	scoped_buffer text = { 0 }, copy = { 0 };
	bool is_text;

	if (file_read_all(fd, &text, REWRITTEN_BYTES_MAX) < 0 ||
	    (how == REWRITE_REFTABLE && reftable_edit_logs(&text, scrub_logins_in_place) < 0))
		return -1;
	is_text = strlen(buffer_text(&text)) == text.length;
	if (how == REWRITE_POINTER)
		buffer_add_text(&copy, RELOCATED_COMMON "\n");
	else if (how == REWRITE_CONFIG || (how == REWRITE_SETTINGS && is_text))
		scrub_settings(&copy, buffer_text(&text));
	else if (how == REWRITE_TEXT && is_text)
		scrub_urls(&copy, buffer_text(&text));
	else
		buffer_add(&copy, text.data, text.length);
	if (how == REWRITE_TEXT && !is_text) /* A crash can leave NULs in a reflog. */
		scrub_logins_in_place(copy.data, strstr(path, "/logs/") ? copy.length : 0);
	if (how == REWRITE_CONFIG) {
		buffer_add_text(&copy, COPY_SETTINGS);
		if (entry->flags & ENTRY_RELOCATED && strcasestr(copy.data, "worktree ="))
			buffer_add_text(&copy, "\tworktree = ..\n");
	}
	return is_text && scrub_tokens(&copy) < 0
		       ? -1
		       : file_from_bytes(buffer_text(&copy), copy.length);
}

int git_files_open(const struct host_scan *host_scan, const struct manifest_entry *entry)
{
	const char *within, *path = manifest_path(&host_scan->manifest, entry);
	int dir = host_scan_locate(host_scan, entry, &within);
	scoped_fd int fd = file_open_content(dir, within, S_ISLNK(entry->mode));

	return fd >= 0 && git_files_is_rewritten(path, entry) ? open_rewritten(fd, path, entry)
							      : take_fd(&fd);
}
