#include "core/policy/layers.h"

#include "core/policy/host_sockets.h"
#include "core/store/directories.h"
#include "core/util/file.h"
#include "core/util/path.h"

#define TRUST_FILE "trusted" /* In the workspace's state directory. */
#define LAYERS_MAX 64

static bool is_trusted(const char *workspace, const struct digest *digest)
{
	struct error ignored;
	scoped_fd int dir = directory_open_workspace_state(workspace, &ignored);
	scoped_buffer pin = { 0 };

	return dir >= 0 && file_read(dir, TRUST_FILE, &pin, HASH_LENGTH) == 0 &&
	       text_equal(pin.data, digest->hex);
}

int layers_trust(const char *workspace, const struct digest *digest, struct error *err)
{
	scoped_fd int dir = directory_open_workspace_state(workspace, err);

	return dir < 0 ? -1
		       : file_replace(dir, TRUST_FILE, digest ? digest->hex : "",
				      digest ? HASH_LENGTH : 0, err);
}

struct layer_loader {
	struct policy *policy;
	const char *shipped, *settings, *repository;
	bool in_default;
	const char
		*open[LAYERS_MAX + 1]; /* The files being loaded, to detect a cycle of `extends`. */
	size_t depth;
};

bool layers_is_file(const char *profile)
{
	return strchr(profile, '/') || text_ends(profile, ".yaml") || text_ends(profile, ".yml");
}

static char *existing(char *path)
{
	struct stat status;

	/* A dangling symlink counts as existing, so that loading it reports an error. */
	if (lstat(path, &status) == 0 || (errno != ENOENT && errno != ENOTDIR))
		return path;
	free(path);
	return NULL;
}

/* The user's profile of a name comes before a toolchain's or an assistant's. */
static char *find_named(const struct layer_loader *loader, const char *name)
{
	char *path = existing(xasprintf("%s/%s.yaml", loader->shipped, name));

	path = path ? path : existing(xasprintf("%s/profiles/%s.yaml", loader->settings, name));
	path = path ? path : existing(xasprintf("%s/toolchains/%s.yaml", loader->shipped, name));
	path = path ? path : existing(xasprintf("%s/assistants/%s.yaml", loader->shipped, name));
	return path ? path
		    : existing(xasprintf("%s/profiles/assistants/%s.yaml", loader->settings, name));
}

static void list_directory(json_t *list, const char *top, const char *directory, const char *kind)
{
	scoped_free char *path = xasprintf("%s%s", top, directory);
	scoped_fd int dir = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
	scoped_strlist files = { 0 };

	file_list(dir, "", &files);
	for (size_t i = 0; i < files.count; i++) {
		scoped_free char *file = path_join(path, files.items[i]);
		json_t *item;

		if (!text_replace(&files.items[i], ".yaml", "") || !text_ends(file, ".yaml"))
			continue;
		item = json_pack("{ss}", "kind", kind);
		field_set_text(item, "name", files.items[i]);
		field_set_text(item, "path", file);
		json_array_append_new(list, item);
	}
}

json_t *layers_list(struct error *err)
{
	scoped_free char *shipped = directory_shipped("profiles", err);
	scoped_free char *settings = shipped ? directory_settings(err) : NULL;
	json_t *list = settings ? json_array() : NULL;

	if (list) {
		list_directory(list, shipped, "", "policy");
		list_directory(list, shipped, "/assistants", "assistant");
		list_directory(list, settings, "/profiles/assistants", "assistant");
		list_directory(list, shipped, "/toolchains", "toolchain");
		list_directory(list, settings, "/profiles", "user");
	}
	return list;
}

static int unknown_name(const char *name, struct error *err)
{
	scoped_json *list = layers_list(err);
	scoped_buffer names = { 0 };

	for (size_t i = 0; i < json_array_size(list); i++)
		buffer_printf(&names, "%s, ", field_text(json_array_get(list, i), "name"));
	return error_set(err, "no profile is called '%s'; use %sor a file such as ./%s.yaml", name,
			 buffer_text(&names), name);
}

static int load_file(struct layer_loader *, const char *path, const char *name, bool untrusted,
		     struct error *);

static int load_reference(struct layer_loader *loader, const char *reference, const char *directory,
			  bool untrusted, struct error *err)
{
	scoped_free char *path = NULL;

	if (!layers_is_file(reference)) {
		path = find_named(loader, reference);
		return path ? load_file(loader, path, reference, untrusted, err)
			    : unknown_name(reference, err);
	}
	if (directory == NULL)
		return error_set(err, "a repository's profile can extend profiles by name only");
	path = text_starts(reference, "~/")
		       ? path_join(loader->policy->home, reference + 2)
		       : path_join(*reference == '/' ? "" : directory, reference);
	return load_file(loader, path, path_base(path), false, err);
}

static int load_bases(struct layer_loader *loader, const struct node *list, bool untrusted,
		      struct error *err)
{
	/* Trust covers only that one file, so it must not extend another file of the repository. */
	scoped_free char *directory =
		text_equal(list->file, loader->repository) ? NULL : path_parent(list->file);

	if (node_expect_scalars(list, err) < 0)
		return -1;
	for (size_t i = 0; i < list->count; i++)
		if (load_reference(loader, list->items[i].text, directory, untrusted, err) < 0)
			return error_wrap(err, "%s:%d", list->file, list->items[i].line);
	return 0;
}

static int load_document(struct layer_loader *loader, const char *path, const struct buffer *text,
			 const char *name, bool untrusted, struct error *err)
{
	struct policy *policy = loader->policy;
	scoped_free char *real = realpath(path, NULL);
	scoped_yaml_file root = { 0 };
	struct profile *profile;
	int result = 0;

	if (yaml_file_parse(&root, path, buffer_text(text), text->length, err) < 0)
		return -1;
	if (text_index(loader->open, real) >= 0)
		return error_set(err, "%s extends itself", path);
	if (policy->count + loader->depth >= LAYERS_MAX)
		return error_set(err, "more than %d profiles are stacked; merge some of them",
				 LAYERS_MAX);
	loader->open[loader->depth++] = real ?: path;
	if (node_get(&root, "extends"))
		result = load_bases(loader, node_get(&root, "extends"), untrusted, err);
	loader->open[--loader->depth] = NULL;
	if (result < 0)
		return -1;
	profile = array_push(policy->layers, policy->count);
	*profile = (struct profile){ xstrdup(name), xstrdup(path), .is_default = loader->in_default,
				     .untrusted = untrusted };
	buffer_add(&profile->source, buffer_text(text), text->length);
	return profile_read(profile, &root, err);
}

static int load_file(struct layer_loader *loader, const char *path, const char *name,
		     bool untrusted, struct error *err)
{
	scoped_buffer text = { 0 };

	return yaml_file_read(&text, path, err) < 0
		       ? -1
		       : load_document(loader, path, &text, name, untrusted, err);
}

static int load_if_there(struct layer_loader *loader, char *path, const char *name,
			 struct error *err)
{
	scoped_free char *found = existing(path);

	return found ? load_file(loader, found, name, false, err) : 0;
}

/* The file is read only once, so that the bytes that are hashed are the ones that are used. */
static int load_repository(struct layer_loader *loader, const char *workspace, struct error *err)
{
	struct policy *policy = loader->policy;
	const char *path = loader->repository;
	scoped_buffer text = { 0 };
	struct stat status;

	if (lstat(path, &status) == 0 && !S_ISREG(status.st_mode))
		return error_set(err, "%s is not a regular file; replace it with one", path);
	if (yaml_file_read(&text, path, err) < 0)
		return -1;
	policy->repository = hash_bytes(buffer_text(&text), text.length);
	return load_document(loader, path, &text, REPOSITORY_PROFILE,
			     !is_trusted(workspace, &policy->repository), err);
}

static void place_mcp_rules(const struct policy *policy, const char *workspace)
{
	array_foreach(const struct profile, layer, policy->layers, policy->count) {
		const struct section *section = &layer->sections[ACTION_MCP];

		array_foreach(const struct rule, rule, section->rules, section->count) {
			rule->mcp->places.workspace = xstrdup(workspace);
			rule->mcp->places.home = xstrdup(policy->home);
		}
	}
}

int layers_load(struct policy *policy, const char *workspace, const char *command,
		const struct strlist *profiles, struct error *err)
{
	const char *name = path_base(command);
	scoped_free char *shipped = directory_shipped("profiles", err);
	scoped_free char *settings = shipped ? directory_settings(err) : NULL;
	scoped_free char *repository = existing(path_join(workspace, REPOSITORY_PROFILE));
	scoped_free char *assistant = xasprintf("assistants/%s", name);
	struct layer_loader loader = { policy, shipped, settings, repository, .in_default = true };

	policy->home = settings ? directory_home(err) : NULL;
	if (!policy->home || load_reference(&loader, "default", "", false, err) < 0)
		return -1;
	loader.in_default = false;
	if (load_if_there(&loader, xasprintf("%s/%s.yaml", shipped, assistant), name, err) < 0 ||
	    load_if_there(&loader, xasprintf("%s/profiles/%s.yaml", settings, assistant), assistant,
			  err) < 0 ||
	    load_if_there(&loader, path_join(settings, "profile.yaml"), "profile.yaml", err) < 0 ||
	    (repository && load_repository(&loader, workspace, err) < 0))
		return -1;
	for (size_t i = 0; i < profiles->count; i++)
		if (load_reference(&loader, profiles->items[i], "", false, err) < 0)
			return -1;
	place_mcp_rules(policy, workspace);
	return 0;
}

bool layers_await_trust(const struct policy *policy)
{
	bool is_looser = false;

	array_foreach(const struct profile, layer, policy->layers, policy->count) {
		if (!layer->untrusted)
			continue;
		is_looser |= layer->gateway.credential_count || layer->gateway.logins.count;
		array_foreach(const struct section, section, layer->sections, SECTIONS) {
			is_looser |= section->has_default && section->fallback == VERDICT_ALLOW;
			for (size_t i = 0; i < section->count; i++)
				is_looser |= section->rules[i].verdict == VERDICT_ALLOW;
		}
		array_foreach(const struct key_entry, entry, layer->entries.items,
			      layer->entries.count)
			is_looser |= entry->key != KEY_FILES_HIDE || entry->rule->path.negated;
	}
	return is_looser;
}

/* Warns about a rule that was pasted from a word processor, or from an assistant's own settings. */
static void lint_pasted(struct strlist *out, const struct rule *rule)
{
	static const char *const curly[] = { "“", "”", "„", "‘", "‚", "«" };
	const char *pattern = rule->pattern;
	size_t tool = strspn(pattern, "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz");
	bool is_curly = text_starts(pattern, "’");

	for (size_t i = 0; i < ARRAY_SIZE(curly); i++)
		is_curly |= strstr(pattern, curly[i]) != NULL;
	if (is_curly)
		strlist_adopt(out, xasprintf("%s: '%s' has curly quotes, which match only "
					     "themselves; write straight ones",
					     rule->origin, pattern));
	else if (tool && pattern[tool] == '(' && text_ends(pattern, ")"))
		strlist_adopt(out,
			      xasprintf("%s: '%s' is in an assistant's own syntax, and matches "
					"nothing; write the pattern alone, like '%s'",
					rule->origin, pattern,
					rule->type == ACTION_EXEC ? "rm *" : "*.pem"));
}

static void lint_command(struct strlist *out, const struct rule *rule)
{
	size_t length = command_pattern_command_length(rule->pattern);

	lint_pasted(out, rule);
	if (rule->pattern[length] && rule->pattern[length - 1] == ' ')
		strlist_adopt(out, xasprintf("%s: '%s' does not match a shell's '%c'; each program "
					     "is judged alone, so write a rule for one of them",
					     rule->origin, rule->pattern, rule->pattern[length]));
}

static void lint_path(struct strlist *out, const struct policy *policy, const struct rule *rule,
		      const char *workspace)
{
	scoped_free char *place =
		rule->in_home ? policy_place(policy, rule->pattern) : xstrdup(rule->pattern);
	const char *inside = place && *place == '/' ? path_beneath(place, workspace) : NULL;

	lint_pasted(out, rule);
	if (rule->names_part && !policy_last(policy, KEY_WRITE))
		strlist_adopt(out, xasprintf("%s: '%s' matches nothing; a path with '..' has to be "
					     "in a directory of mounts.write",
					     rule->origin, rule->pattern));
	if (inside && !text_equal(workspace, policy->home))
		strlist_adopt(out, xasprintf("%s: '%s' matches nothing; a path in the workspace "
					     "starts at its top, so write '/%s'",
					     rule->origin, rule->pattern, *inside ? inside : "*"));
}

static void lint_mcp(struct strlist *out, const struct rule *rule)
{
	lint_pasted(out, rule);
	if (text_starts(rule->mcp->server, "mcp__"))
		strlist_adopt(out,
			      xasprintf("%s: '%s' has an assistant's prefix; write the server's "
					"name as its settings do",
					rule->origin, rule->pattern));
}

static void lint_request(struct strlist *out, const struct gateway_keys *keys,
			 const struct rule *rule)
{
	const struct endpoint *at = rule->endpoint;
	int port = at->port ? at->port : 443;
	bool is_inspected = hosts_match(&keys->inspect, at->host, port);

	for (size_t i = 0; i < keys->credential_count; i++)
		is_inspected |= hosts_match(&keys->credentials[i].hosts, at->host, port);
	for (size_t i = 0; i < keys->logins.count; i++)
		is_inspected |= hosts_match(&keys->logins.items[i].hosts, at->host, port);
	if (rule->target && port == 443 && !is_inspected)
		strlist_adopt(out, xasprintf("%s: '%s' cannot be checked inside TLS, so TLS to "
					     "that host is refused; list it under network.inspect",
					     rule->origin, rule->pattern));
}

bool policy_lint(struct strlist *out, const struct policy *policy, const char *workspace)
{
	scoped_free char *misnamed = path_join(workspace, ".fumehood.yml");
	scoped(gateway_keys_free) struct gateway_keys keys = policy_gateway_keys(policy);
	bool is_fatal = false;

	if (layers_await_trust(policy))
		strlist_add(out, LAYERS_AWAIT_TRUST);
	if (access(misnamed, F_OK) == 0)
		strlist_add(out, ".fumehood.yml is not read; rename it to " REPOSITORY_PROFILE);
	host_sockets_lint(out, policy);
	for (size_t i = 0; i < keys.publish.count; i++) {
		if (!strlist_has(&keys.forward, keys.publish.items[i]))
			continue;
		strlist_adopt(out,
			      xasprintf("port %s is under network.forward and network.publish, "
					"so a session will not start; take it out of one",
					keys.publish.items[i]));
		is_fatal = true;
	}
	array_foreach(const struct profile, layer, policy->layers, policy->count) {
		const struct section *commands = &layer->sections[ACTION_EXEC],
				     *files = &layer->sections[ACTION_WRITE],
				     *hosts = &layer->sections[ACTION_CONNECT];

		if (layer->is_default || layer->remembered)
			continue;
		for (size_t i = 0; i < commands->count; i++)
			lint_command(out, &commands->rules[i]);
		for (size_t i = 0; i < files->count; i++)
			lint_path(out, policy, &files->rules[i], workspace);
		for (size_t i = 0; i < layer->sections[ACTION_MCP].count; i++)
			lint_mcp(out, &layer->sections[ACTION_MCP].rules[i]);
		for (size_t i = 0; i < hosts->count; i++)
			lint_request(out, &keys, &hosts->rules[i]);
		for (size_t i = 0; i < layer->entries.count; i++)
			if (layer->entries.items[i].key == KEY_FILES_HIDE)
				lint_path(out, policy, layer->entries.items[i].rule, workspace);
	}
	return is_fatal;
}
