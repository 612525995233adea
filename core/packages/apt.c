#include "core/packages/apt.h"

#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "core/store/package_layers.h"
#include "core/util/file.h"
#include "core/util/lines.h"
#include "core/util/path.h"
#include "core/util/process.h"
#include "core/util/progress.h"

#define APT_GET "/usr/bin/apt-get"
#define SYSTEM_LISTS "/var/lib/apt/lists"
#define SETTINGS PACKAGES_DRAFT "/apt.conf"
#define NO_ARCHIVES PACKAGES_DRAFT "/none"
#define LINE_BYTES_MAX (1 << 20)
#define PROBLEM_BYTES_MAX 400

/* The system's hooks expect root. Pattern-Only keeps a name from being read as a regex. */
static const char settings[] = "#clear APT::Update::Pre-Invoke;\n"
			       "#clear APT::Update::Post-Invoke;\n"
			       "#clear APT::Update::Post-Invoke-Success;\n"
			       "#clear APT::Update::Post-Invoke-Stats;\n"
			       "#clear APT::Install::Pre-Invoke;\n"
			       "#clear APT::Install::Post-Invoke-Success;\n"
			       "#clear AptCli::Hooks;\n"
			       "APT::Cmd::Pattern-Only \"true\";\n"
			       "APT::Get::AllowUnauthenticated \"false\";\n"
			       "APT::Get::Assume-Yes \"true\";\n"
			       "APT::Get::AutomaticRemove \"false\";\n"
			       "APT::Install-Recommends \"false\";\n"
			       "APT::Install-Suggests \"false\";\n"
			       "APT::Status-Fd \"1\";\n"
			       "APT::Update::Error-Mode \"any\";\n"
			       "Acquire::Languages \"none\";\n"
			       "Debug::NoLocking \"true\";\n"
			       "Dir::Cache::pkgcache \"\";\n"
			       "Dir::Cache::srcpkgcache \"\";\n"
			       "Dir::Log::Planner \"\";\n";

struct apt {
	const char *cache_path;
	int cache;
	bool has_own_lists;
};

static _Noreturn void exec_apt(const struct strlist *argv, int output)
{
	process_reset_signals();
	if (prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && dup2(output, STDOUT_FILENO) >= 0 &&
	    dup2(output, STDERR_FILENO) >= 0 && setenv("LC_ALL", "C", 1) == 0)
		execv(APT_GET, argv->items);
	_exit(127);
}

static void read_output(int fd, const char *what, struct strlist *output)
{
	scoped_lines lines = { fd, .limit = LINE_BYTES_MAX };
	const char *line;
	size_t length;

	while (lines_next(&lines, &line, &length) > 0) {
		scoped_free char *text = xstrndup(line, length);
		/* A status line is dlstatus:ITEM:PERCENT:TEXT. */
		const char *percent =
			text_starts(text, "dlstatus:") ? strchr(strchr(text, ':') + 1, ':') : NULL;

		if (percent)
			progress_report(what, strtoul(percent + 1, NULL, 10), 100);
		else
			strlist_add(output, text);
	}
}

static int describe_failure(const struct strlist *output, int status, struct error *err)
{
	scoped_buffer text = { 0 };

	for (size_t i = 0; i < output->count && text.length < PROBLEM_BYTES_MAX; i++) {
		const char *line = output->items[i];

		if (text_starts(line, "E: ") || strstr(line, " Depends: "))
			buffer_printf(&text, "%s%.*s", text.length ? "; " : "", PROBLEM_BYTES_MAX,
				      line + strspn(line, "E: "));
	}
	return text.length ? error_set(err, "apt: %s", text.data)
			   : error_set(err, "apt-get failed with status %d", status);
}

/* `archives` is a directory in the cache, and `what` describes the progress. */
static int run_apt(const struct apt *self, const char *verb, const char *archives,
		   const struct strlist *names, const char *what, struct strlist *output,
		   struct error *err)
{
	scoped_strlist argv = { 0 };
	int ends[2], status = 0;
	pid_t child;

	strlist_split(&argv, "apt-get -qq -c", " ");
	strlist_adopt(&argv, path_join(self->cache_path, SETTINGS));
	strlist_adopt(&argv, xasprintf("-oDir::Cache::archives=%s/%s", self->cache_path, archives));
	if (self->has_own_lists)
		strlist_adopt(&argv, xasprintf("-oDir::State::lists=%s/" PACKAGES_LISTS,
					       self->cache_path));
	strlist_split(&argv, verb, " ");
	strlist_extend(&argv, names);
	progress_report(what, 0, 100);
	if (pipe2(ends, O_CLOEXEC) < 0)
		return error_errno(err, "start apt-get");
	if ((child = fork()) == 0)
		exec_apt(&argv, ends[1]);
	close(ends[1]);
	read_output(ends[0], what, output);
	if (child < 0 || TEMP_FAILURE_RETRY(waitpid(child, &status, 0)) < 0)
		return error_errno(err, "run apt-get");
	return status ? describe_failure(output, process_exit_code(status), err) : 0;
}

/* apt verifies a package of a file: source where it is, and does not copy it. */
static int copy_local(int archives, const char *uri, const char *name, struct error *err)
{
	scoped_buffer path = { 0 };
	scoped_fd int from = -1, to = -1;

	for (const char *at = uri + strlen("'file:"); *at && *at != '\''; at++) {
		const bool is_escape = *at == '%' && at[1] && at[2];
		const char digits[] = { is_escape ? at[1] : '0', is_escape ? at[2] : '0', 0 };

		buffer_add_byte(&path, is_escape ? (int)strtol(digits, NULL, 16) : *at);
		at += is_escape ? 2 : 0;
	}
	from = open(buffer_text(&path), O_RDONLY | O_CLOEXEC);
	to = file_open_beneath(archives, name, O_WRONLY | O_CREAT | O_TRUNC, 0644);
	return from < 0 || to < 0 || copy_bytes(from, to) < 0
		       ? error_errno(err, "copy %s", buffer_text(&path))
		       : 0;
}

/* With empty archives, apt lists every file that is needed, as 'URI' FILE SIZE HASH. */
static int download(const struct apt *self, const struct strlist *names, struct strlist *files,
		    struct error *err)
{
	scoped_fd int archives = file_make_dirs(self->cache, PACKAGES_ARCHIVES, 0700);
	scoped_strlist listed = { 0 }, output = { 0 };

	if (run_apt(self, "install --no-upgrade --print-uris --", NO_ARCHIVES, names,
		    "resolving packages", &listed, err) < 0 ||
	    run_apt(self, "install --no-upgrade --download-only --", PACKAGES_ARCHIVES, names,
		    "downloading packages", &output, err) < 0)
		return -1;
	for (size_t i = 0; i < listed.count; i++) {
		scoped_strlist words = { 0 };

		strlist_split(&words, listed.items[i], " ");
		if (words.count < 3 || *words.items[0] != '\'' || strchr(words.items[1], '/'))
			continue;
		if (text_starts(words.items[0], "'file:") &&
		    copy_local(archives, words.items[0], words.items[1], err) < 0)
			return -1;
		/* This also marks the file as used. */
		if (fchmodat(archives, words.items[1], 0644, 0) < 0)
			return error_errno(err, "find the download %s", words.items[1]);
		strlist_add(files, words.items[1]);
	}
	return 0;
}

static time_t modified(int dir, const char *path)
{
	struct stat status;

	return fstatat(dir, path, &status, 0) == 0 ? status.st_mtime : 0;
}

/* One source that cannot be reached matters only if the others lack the packages. */
static int update_and_download(struct apt *self, const struct strlist *names, struct strlist *files,
			       struct error *err)
{
	scoped_fd int partial = file_make_dirs(self->cache, PACKAGES_LISTS "/partial", 0700);
	scoped_strlist output = { 0 };
	struct error update;
	bool is_updated;

	if (partial < 0)
		return error_errno(err, "make a directory for apt's lists");
	self->has_own_lists = true;
	is_updated = run_apt(self, "update", NO_ARCHIVES, &(struct strlist){ 0 },
			     "updating the lists of packages", &output, &update) == 0;
	strlist_free(files);
	if (download(self, names, files, err) == 0)
		return 0;
	if (!is_updated)
		return error_hint(err,
				  "the lists of packages could not be updated (%.400s); check "
				  "the network, and apt's sources and proxy",
				  update.message);
	return error_hint(err, "%s",
			  strstr(err->message, "Failed to fetch")
				  ? "check the network, and apt's sources and proxy"
				  : "check the name with 'apt-cache search WORD'");
}

int apt_fetch(const char *cache_path, const struct strlist *names, struct strlist *files,
	      struct error *err)
{
	scoped_fd int cache = open(cache_path, O_PATH | O_DIRECTORY | O_CLOEXEC);
	scoped_fd int none = file_make_dirs(cache, NO_ARCHIVES "/partial", 0700);
	scoped_fd int partial = file_make_dirs(cache, PACKAGES_ARCHIVES "/partial", 0700);
	struct apt self = { cache_path, cache,
			    modified(cache, PACKAGES_LISTS) > modified(AT_FDCWD, SYSTEM_LISTS) };

	if (access(APT_GET, X_OK) < 0 || access(DPKG_STATUS, R_OK) < 0)
		return error_set(err,
				 "this needs the apt of Debian or Ubuntu; install the packages "
				 "with your own package manager, and remove the key");
	if (none < 0 || partial < 0 || file_write(cache, SETTINGS, settings, 0600) < 0)
		return error_errno(err, "prepare %s", cache_path);
	/* Lists that are missing or stale lack a name, or lead to a file that is gone. */
	return download(&self, names, files, err) == 0
		       ? 0
		       : update_and_download(&self, names, files, err);
}
