#include "core/policy/layers.h"

#include "core/base/file.h"
#include "core/base/path.h"
#include "core/store/places.h"

#define LAYERS_MAX 64

struct loader {
	struct policy *policy;
	const char *shipped, *settings;
	struct strlist open; /* The files being loaded, to catch a circle of `extends`. */
};

bool layers_is_file(const char *profile)
{
	return strchr(profile, '/') || text_ends(profile, ".yaml") || text_ends(profile, ".yml");
}

static char *existing(char *path)
{
	struct stat status;

	/* A broken link counts, so that loading it fails aloud. */
	if (lstat(path, &status) == 0 || (errno != ENOENT && errno != ENOTDIR))
		return path;
	free(path);
	return NULL;
}

static char *find_named(const struct loader *loader, const char *name)
{
	char *path = existing(xasprintf("%s/%s.yaml", loader->shipped, name));

	return path ? path : existing(xasprintf("%s/profiles/%s.yaml", loader->settings, name));
}

static int unknown_name(const struct loader *loader, const char *name, struct error *err)
{
	scoped_fd int dir = open(loader->shipped, O_PATH | O_DIRECTORY | O_CLOEXEC);
	scoped_strlist files = { 0 };
	scoped_buffer names = { 0 };

	file_list(dir, "", &files);
	for (size_t i = 0; i < files.count; i++)
		if (text_ends(files.items[i], ".yaml"))
			buffer_printf(&names, "%.*s, ", (int)strlen(files.items[i]) - 5,
				      files.items[i]);
	return error_set(err, "no profile is called '%s'; use %sor a file such as ./%s.yaml", name,
			 buffer_text(&names), name);
}

static int load_file(struct loader *, const char *path, const char *name, bool untrusted,
		     struct error *);

static int load_reference(struct loader *loader, const char *reference, const char *folder,
			  bool untrusted, struct error *err)
{
	scoped_free char *path = NULL;

	if (!layers_is_file(reference)) {
		path = find_named(loader, reference);
		return path ? load_file(loader, path, reference, untrusted, err)
			    : unknown_name(loader, reference, err);
	}
	if (untrusted)
		return error_set(err, "a repository's profile can extend profiles by name only");
	path = text_starts(reference, "~/") ? path_join(loader->policy->home, reference + 2)
					    : path_join(*reference == '/' ? "" : folder, reference);
	return load_file(loader, path, path_base(path), false, err);
}

static int load_bases(struct loader *loader, const struct node *list, bool untrusted,
		      struct error *err)
{
	scoped_free char *folder = path_parent(list->file);

	if (node_expect_scalars(list, err) < 0)
		return -1;
	for (size_t i = 0; i < list->count; i++)
		if (load_reference(loader, list->items[i].text, folder, untrusted, err) < 0)
			return error_wrap(err, "%s:%d", list->file, list->items[i].line);
	return 0;
}

static int load_file(struct loader *loader, const char *path, const char *name, bool untrusted,
		     struct error *err)
{
	struct policy *policy = loader->policy;
	scoped_free char *real = realpath(path, NULL);
	scoped_document root = { 0 };
	struct profile *profile;
	int result = 0;

	if (real && strlist_has(&loader->open, real))
		return error_set(err, "%s extends itself", path);
	if (policy->count + loader->open.count >= LAYERS_MAX)
		return error_set(err, "more than %d profiles are stacked", LAYERS_MAX);
	if (document_load(&root, path, err) < 0)
		return -1;
	strlist_add(&loader->open, real ? real : path);
	if (node_get(&root, "extends"))
		result = load_bases(loader, node_get(&root, "extends"), untrusted, err);
	free(loader->open.items[--loader->open.count]);
	loader->open.items[loader->open.count] = NULL;
	if (result < 0)
		return -1;
	profile = array_push(policy->layers, policy->count);
	profile->name = xstrdup(name);
	profile->untrusted = untrusted;
	return profile_read(profile, &root, err);
}

static int load_repository(struct loader *loader, const char *workspace, struct error *err)
{
	scoped_free char *path = existing(path_join(workspace, REPOSITORY_PROFILE));
	struct stat status;

	if (!path)
		return 0;
	if (lstat(path, &status) == 0 && !S_ISREG(status.st_mode))
		return error_set(err, "%s is not a regular file; replace it with one", path);
	return load_file(loader, path, REPOSITORY_PROFILE, true, err);
}

static int load_all(struct loader *loader, const char *workspace, const char *command,
		    const struct strlist *profiles, struct error *err)
{
	scoped_free char *assistant = xasprintf("assistants/%s", path_base(command));
	scoped_free char *assistant_path = find_named(loader, assistant);
	scoped_free char *user_path = existing(path_join(loader->settings, "profile.yaml"));

	if (load_reference(loader, "default", "", false, err) < 0 ||
	    (assistant_path && load_file(loader, assistant_path, assistant, false, err) < 0) ||
	    (user_path && load_file(loader, user_path, "profile.yaml", false, err) < 0) ||
	    load_repository(loader, workspace, err) < 0)
		return -1;
	for (size_t i = 0; i < profiles->count; i++)
		if (load_reference(loader, profiles->items[i], "", false, err) < 0)
			return -1;
	return 0;
}

int layers_load(struct policy *policy, const char *workspace, const char *command,
		const struct strlist *profiles, struct error *err)
{
	scoped_free char *shipped = place_shipped("profiles", err);
	scoped_free char *settings = shipped ? place_settings(err) : NULL;
	struct loader loader = { .policy = policy, .shipped = shipped, .settings = settings };
	int result;

	policy->home = settings ? place_home(err) : NULL;
	if (!policy->home)
		return -1;
	result = load_all(&loader, workspace, command, profiles, err);
	strlist_free(&loader.open);
	return result;
}
